import csv
import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.conftest import PATIENCE, Lab
from workbench.diagnosis.causes import family_of

pytestmark = pytest.mark.browser

GOLDS = [each.sql for each in wb.load_dataset("teaching")]


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def group(widget, name):
    return widget.get_by_role("group", name=name, exact=True)


def write_predictions(path, wrong):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps([wrong.get(index, gold) for index, gold in enumerate(GOLDS)]))


def export(inspector, folder, ending):
    button(inspector, f"Export {ending.upper()}").click()
    expect(inspector).to_contain_text(re.compile(rf"Saved .*\.{ending}"))
    return max(folder.glob(f"inspection-*.{ending}"), key=lambda path: path.stat().st_mtime)


def test_a_walk_through_the_inspector(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 2200})
    inspector = lab.run_notebook("03_error_inspector.ipynb")
    example, causes, listed = (group(inspector, name) for name in ("Example", "Causes", "Examples"))
    expect(example).to_contain_text("camping products")
    expect(group(example, "Gold query").locator("mark").first).to_be_visible()
    expect(group(example, "Repair query")).to_contain_text("'camping'")
    expect(group(example, "Counter-example")).to_contain_text("differ on a database of")
    expect(button(inspector, "Stop")).to_have_count(0)
    lab.screenshot(inspector, "inspector")

    button(inspector, "Next →").click()
    expect(example).to_contain_text("2 of")
    lab.page.keyboard.press("ArrowLeft")
    expect(example).to_contain_text("1 of")

    cause = causes.get_by_role("button", name="missing join")
    expect(cause).to_have_count(0)
    causes.get_by_role("button", name=family_of("missing join")).click()
    cause.click()
    expect(listed).to_contain_text(f"{cause.locator('b').inner_text()} example")
    expect(example).to_contain_text("Missing join")
    lab.screenshot(inspector, "inspector-family")
    button(inspector, "Show every cause").click()

    inspector.get_by_label("Search").fill("lucia")
    expect(example).to_contain_text("taught by Lucia Moreno")
    example.get_by_label("Your cause").fill("wrong gold")
    example.get_by_label("Note").fill("=1+1 <b>bold</b>")
    expect(causes).to_contain_text("wrong gold")
    inspector.get_by_label("Search").fill("<b>bold")
    expect(listed).to_contain_text("#17 · wrong gold · labelled")
    report = export(inspector, lab.folder, "html")

    inspector.get_by_label("Search").fill("camping")
    expect(example).to_contain_text("Leaves the gold here")
    button(inspector, "Correct this step and continue").click()
    studio = lab.page.locator(".wb-studio")
    step = studio.get_by_role("group", name="Step 1")
    expect(step).to_contain_text("first step that leaves the gold")
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("ORDER BY amount"))
    step.get_by_label("Add a column to step 1").fill("product.category")
    lab.page.keyboard.press("Enter")
    step.get_by_role("button", name="Continue from here").click()
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("category = 'camping'"))
    button(inspector, "← Back to the inspector").click()
    expect(studio).to_have_count(0)

    lab.page.goto(report.as_uri())
    expect(lab.page.locator("#example-17")).to_contain_text("=1+1 <b>bold</b>")


def test_choosing_naming_and_comparing_runs_on_a_small_screen(lab):
    lab.page.set_viewport_size({"width": 1024, "height": 768})
    for folder, index in (("a", 0), ("b", 1)):
        write_predictions(lab.folder / folder / "predictions.json", {index: "SELECT 41"})
    inspector = lab.run_code("runs.ipynb", 'import workbench as wb; wb.Inspector("teaching/qdecomp_intercol")')
    example, choice = group(inspector, "Example"), group(inspector, "Choice of runs")
    run, on_show = inspector.get_by_label("Run", exact=True), choice.locator("[name=run] option:checked")
    expect(example.locator(".wb-asked")).to_be_in_viewport(ratio=1)
    expect(button(inspector, "Stop")).to_have_count(0)
    lab.screenshot(lab.page, "inspector-1024")
    question = group(inspector, "Examples").locator(".wb-entry > span")
    assert question.evaluate_all("all => all.every(q => q.scrollHeight <= q.clientHeight + 1)")
    shipped = run.input_value()

    inspector.get_by_text("Open a prediction file").click()
    inspector.get_by_label("Data set").fill("teaching")
    for path, outcome in {"c/predictions.json": choice.get_by_role("alert"), "a/predictions.json": on_show}.items():
        inspector.get_by_label("File", exact=True).fill(path)
        button(inspector, "Open").click()
        expect(outcome).to_contain_text("predictions")
    inspector.get_by_label("File", exact=True).fill("b/predictions.json")
    button(inspector, "Open").click()
    expect(on_show).to_contain_text("b/predictions")
    inspector.get_by_text("Open a prediction file").click()
    inspector.get_by_text("Name this run").click()
    inspector.get_by_label("Name", exact=True).fill("second try")
    lab.page.keyboard.press("Enter")
    expect(run.locator("option").first).to_contain_text("second try")

    inspector.get_by_label("Compare with").select_option(shipped)
    expect(inspector.get_by_label("Comparison")).to_contain_text(re.compile(r"^\s*This run is better than qdecomp"))
    button(inspector, "Explain back").click()
    expect(group(example, "Before you go on")).to_contain_text("loads hf:")
    lab.screenshot(lab.page, "inspector-explain")
    button(inspector, "Not now").click()
    inspector.get_by_label("Find a run").fill("teaching qdecomp")
    expect(group(inspector, "Runs found")).to_contain_text("shipped")
    lab.screenshot(lab.page, "inspector-find")
    group(inspector, "Runs found").get_by_role("button", name=f"({shipped})").click()
    expect(run).to_have_value(shipped)


def test_two_notebooks_share_notes_and_corrected_golds(lab, browser, lab_server, request):
    request.addfinalizer(lambda: shutil.rmtree(lab.home / "corrected-golds"))  # later tests share this home
    write_predictions(lab.folder / "shared.json", {2: "SELECT 42"})
    code = 'import workbench as wb; wb.Inspector(wb.run_of_predictions("shared.json", "teaching"))'
    first = lab.run_code("first.ipynb", code)
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE)
        other_lab = Lab(page, *lab_server)
        second = other_lab.run_code("second.ipynb", code)
        expect(second.get_by_label("Note")).to_be_visible()
        first.get_by_label("Note").fill("From the first")
        expect(second.get_by_label("Note")).to_have_value("From the first")
        second.get_by_label("Note").fill("From the second")
        expect(second).to_contain_text("Note · not stored")
        other_lab.screenshot(second, "inspector-conflict")
        button(second, "Keep both").click()
        expect(first.get_by_label("Note")).to_have_value("From the first\nFrom the second")

    example, listed, editor = (group(first, name) for name in ("Example", "Examples", "Corrected gold"))

    def correct(sql):
        editor.get_by_label("SQL", exact=True).fill(sql)
        button(editor, "Save and rescore").click()

    first.get_by_text("Correct the gold query").click()
    correct("SELECT nope")
    expect(editor.get_by_role("alert")).to_contain_text("no such column")
    correct("SELECT 40 + 2")
    expect(example).to_contain_text("✓ right")
    expect(group(example, "Gold query")).to_contain_text("40 + 2")
    expect(listed).to_contain_text("0 examples")
    first.get_by_label("Show").select_option("right")
    listed.get_by_text("#0 ·").click()
    expect(example.locator("b").first).to_have_text("#0")
    first.get_by_text("Correct the gold query").click()
    correct("SELECT 43")
    expect(example).to_contain_text("corrected gold; was right")
    first.get_by_text("With your 2 corrected golds").click()
    lab.screenshot(first, "inspector-corrected")

    with export(first, lab.folder, "csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["corrected_gold"], row["correct"], "→" in row["rescored"]) for row in csv.DictReader(file)]
    report = export(first, lab.folder, "html")
    assert rows == [("SELECT 43", "0", True), ("SELECT 40 + 2", "1", True)]
    lab.page.goto(report.as_uri())
    expect(lab.page.locator("#example-0")).to_contain_text("SELECT 43")
    expect(lab.page.get_by_role("row", name="strict mode")).to_contain_text("95.8% → 95.8%")
