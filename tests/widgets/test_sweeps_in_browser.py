import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_estimate_budget_run_add_and_inspect(lab):
    sweep = "wb.Sweep(sample=6, method=['standard', 'cot'], model=model) + wb.Sweep('yelp', model=model)"
    code = f"import workbench as wb\nmodel = 'hf:HuggingFaceTB/SmolLM2-1.7B-Instruct'\nwb.SweepRunner({sweep})"
    runner = lab.run_code("sweep.ipynb", code)
    expect(runner).to_contain_text("workbench data download yelp")
    runner.get_by_label("teaching, standard").check()
    expect(runner).to_contain_text("6 examples: about 6 calls")
    runner.get_by_label("Token budget").fill("1500")
    start = runner.get_by_role("button", name="Run the ticked rows")
    start.click()
    expect(runner).to_contain_text("The token budget is spent")
    expect(runner.get_by_role("row", name="standard")).to_contain_text("2 of 6")

    runner.get_by_label("Token budget").fill("")
    runner.get_by_text("Add runs").click()
    expect(runner.get_by_label("schema_format")).to_be_hidden()
    runner.get_by_label("method", exact=True).fill("qdecmop")
    runner.get_by_role("button", name="Add", exact=True).click()
    expect(runner.get_by_role("alert")).to_contain_text("'qdecmop' is not a method")
    expect(runner.get_by_label("method", exact=True)).to_have_attribute("aria-invalid", "true")
    runner.get_by_text("More settings").click()
    expect(runner.get_by_label("schema_format").get_by_role("option")).to_contain_text(["api_docs", "create_table"])
    lab.screenshot(runner, "sweep-refused")
    runner.get_by_label("method", exact=True).fill("qdecomp")
    runner.get_by_role("button", name="Add", exact=True).click()
    expect(runner).to_contain_text("10 examples")
    lab.screenshot(runner, "sweep")
    start.click()
    expect(runner.get_by_text("✓ done")).to_have_count(2)
    runner.get_by_role("button", name="Inspect").first.click()
    expect(lab.page.locator(".wb-inspector")).to_contain_text("Causes")


SLEEPY = """
import workbench as wb

class Sleepy:
    id, calls = "sleepy", 0

    def complete(self, request, watch):
        self.calls += 1
        if self.calls > 2:
            raise wb.ModelError("The server is asleep.")
        return wb.Reply("SELECT 1")

wb.SweepRunner(wb.Sweep(sample=4, method="standard", model=Sleepy()), workers=1)
"""


def test_causes_are_told_and_an_added_row_outlasts_the_kernel(lab):
    runner = lab.run_code("added.ipynb", SLEEPY)
    runner.get_by_text("Add runs").click()
    runner.get_by_label("shots").fill("1")
    runner.get_by_role("button", name="Add", exact=True).click()
    expect(runner.get_by_label("1 shot")).to_be_checked()
    runner.get_by_label("Token budget").fill("5")
    start = runner.get_by_role("button", name="Run the ticked rows")
    start.click()
    expect(runner.get_by_role("alert")).to_contain_text("The token budget of 5 is too small")
    runner.get_by_label("Token budget").fill("")
    start.click()
    expect(runner.get_by_role("alert")).to_contain_text("2 of 4 examples failed. The server is asleep.")
    runner.get_by_label("1 shot").uncheck()
    runner.get_by_label("4 shots").check()
    start.click()
    expect(runner.get_by_role("alert")).to_contain_text("Every call failed, so there is no result.")
    lab.screenshot(runner, "sweep-failed")

    runner = lab.run_code("another-kernel.ipynb", SLEEPY)
    expect(runner.get_by_role("row", name="1 shot")).to_contain_text("2 of 4")
    runner.get_by_role("button", name="Run the ticked rows").click()
    expect(runner.get_by_role("row", name="1 shot")).to_contain_text("✓ done")
