import re
import socket
import subprocess
import sys
import threading
import time

import pytest
from playwright.sync_api import expect

from tests.fakes import SMALL_MODEL

pytestmark = pytest.mark.browser

CAMPING = "Show the name and price of the camping products, from cheapest to most expensive. (medium)"
EDITED = 2  # the step that brings in the camping products
RECORDED = (
    "import workbench as wb\nwb.Studio(method='qdecomp_intercol', model='hf:HuggingFaceTB/SmolLM2-1.7B-Instruct')"
)


@pytest.fixture
def lab(open_lab):
    return open_lab


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def marked_sql(lab):
    return lab.page.evaluate("[...CSS.highlights.get('wb-step')].map(String)")


def test_an_edit_of_an_intermediate_step_reaches_the_sql_by_each_button(lab):
    studio = lab.run_code("edit.ipynb", "import workbench as wb\nwb.Studio()")
    question, sql = (studio.get_by_label(name, exact=True) for name in ("Question", "SQL"))
    expect(studio.get_by_label("Method", exact=True)).to_be_hidden()
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    expect(question).to_have_value(CAMPING.removesuffix(" (medium)"))
    press(studio, "Ask")
    expect(studio.get_by_text("recorded reply")).to_be_visible()
    expect(sql).to_have_value(re.compile("'camping'"))
    expect(studio.get_by_role("table")).to_have_count(0)

    step = studio.get_by_role("group", name=f"Step {EDITED}", exact=True)
    text = step.get_by_label(f"Text of step {EDITED}")
    step.hover()
    assert "category = 'camping'" in marked_sql(lab)
    press(step, "Show rows")
    expect(step.get_by_role("table")).to_contain_text("Trail Tent")
    press(studio, "Run SQL")
    expect(studio.get_by_text("Same as the gold")).to_be_visible()
    press(studio, "Prompt and reply")
    expect(studio.get_by_role("group", name="Prompt", exact=True)).to_be_in_viewport()
    expect(studio.get_by_role("group", name="Reply", exact=True)).to_contain_text("category = 'camping'")
    lab.screenshot(studio.get_by_role("tabpanel"), "studio-trace")
    studio.get_by_role("tab", name="Result").click()

    reworded = text.input_value().replace("camping", "footwear")
    text.fill(reworded)
    expect(studio.get_by_text("Same as the gold")).to_be_hidden()
    press(studio, "Run SQL")
    expect(studio).to_contain_text("older than your edits")
    press(studio, "Not now")
    press(studio, "Ask")
    press(studio, "Keep my steps")
    for apply in (lambda: press(step, "Continue from here"), lambda: text.press("Enter")):
        apply()
        expect(sql).to_have_value(re.compile("'footwear'"))
        expect(question).to_have_value(re.compile("footwear"))
        press(studio, "Undo")
        expect(sql).to_have_value(re.compile("'camping'"))
    press(studio, "Apply edits")
    expect(sql).to_have_value(re.compile("'footwear'.*ORDER BY price", re.S))
    expect(text).to_have_value(reworded)
    expect(studio.get_by_label(f"Text of step {EDITED + 1}")).to_have_value(re.compile("footwear"))
    press(studio, "Run SQL")
    expect(studio.get_by_role("group", name="Result", exact=True)).to_contain_text("Boots")
    lab.screenshot(studio, "studio")

    press(studio, "Sample rows of region")
    expect(studio.get_by_role("group", name="Sample of region")).to_contain_text("North")
    for tab, words in [("Trace", "decompose the question"), ("Python", "answer.edit")]:
        studio.get_by_role("tab", name=tab).click()
        expect(studio.get_by_role("tabpanel")).to_contain_text(words)
    studio.get_by_role("tab", name="History").click()
    expect(studio.get_by_role("tabpanel").locator("ins", has_text="footwear").first).to_be_visible()


def test_columns_hand_written_sql_and_keyboard(lab):
    studio = lab.run_code("keyboard.ipynb", RECORDED)
    studio.get_by_label("Question", exact=True).fill("How many customers live in Denver?")
    lab.page.keyboard.press("Enter")
    add = studio.get_by_label("Add a column to step 1")
    add.fill("customer.agee")
    add.press("Enter")
    expect(studio.get_by_text("does not exist")).to_be_visible()
    press(studio, "use customer.age")
    expect(studio.get_by_role("group", name="Schema").locator(".wb-used", has_text="age")).to_contain_text("1")

    sql = studio.get_by_label("SQL", exact=True)
    sql.fill("SELECT '<img src=x onerror=alert(1)>' AS \"<b>name</b>\"")
    sql.press("Control+Enter")
    expect(studio.get_by_role("cell", name="<img src=x onerror=alert(1)>")).to_be_visible()
    expect(studio.locator("img")).to_have_count(0)
    sql.fill("DELETE FROM customer")
    press(studio, "Run SQL")
    expect(studio.get_by_role("alert")).to_contain_text("read-only")


def test_a_press_straight_after_adding_a_column_is_not_lost(lab):
    studio = lab.run_code("column.ipynb", RECORDED)
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Ask")
    first = studio.get_by_role("group", name="Step 1")
    first.get_by_label("Add a column to step 1").fill("product.category")
    lab.page.keyboard.press("Enter")
    expect(first.get_by_role("button", name="Remove product.category")).to_be_visible()
    expect(first.get_by_label("Add a column to step 1")).to_be_focused()
    press(first, "Continue from here")
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("category = 'camping'"))


def test_all_methods_side_by_side(lab):
    studio = lab.run_code("methods.ipynb", RECORDED)
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Compare methods")
    expect(studio.get_by_role("button", name="Edit", exact=True)).to_have_count(6)
    press(studio, "Run all")
    expect(studio.get_by_text("the gold")).to_have_count(6)
    lab.screenshot(studio, "studio-methods")
    press(studio.get_by_role("group", name="Least-to-most"), "Edit")
    expect(studio.get_by_label("Method", exact=True)).to_have_value("least_to_most")


def test_a_server_that_refuses_and_then_hangs(lab, server):
    hung = threading.Event()

    def respond(body):
        return hung.wait(120) if len(server.bodies) > 2 else (429, {"error": {"message": "Slow down."}})

    server.respond = respond
    studio = lab.run_code("hangs.ipynb", "import workbench as wb\nwb.Studio(question='Who?')")
    studio.get_by_text("Settings").click()
    studio.get_by_label("Model", exact=True).fill("openai:any")
    studio.get_by_label("Server address").fill(server.url)
    studio.get_by_label("API key").fill("sk-typed-secret")
    press(studio, "Ask")
    press(studio, "Send it")
    expect(studio).to_contain_text(re.compile(r"429.*Try 3 of \d"))
    expect(studio.get_by_label("Time waited")).to_have_text(re.compile(r"[2-9] s"))
    lab.screenshot(studio, "studio-server")
    press(studio, "Stop")
    expect(studio).to_contain_text("Stopped.")
    hung.set()
    studio.get_by_label("Server address").fill("http://127.0.0.1:9/v1")
    expect(studio.get_by_label("API key")).to_have_value("")
    studio.get_by_label("Server address").fill(server.url)
    studio.get_by_label("API key").fill("sk-typed-secret")
    lab.reload()
    expect(studio.get_by_label("Server address")).to_have_value(server.url)
    assert "sk-typed" not in lab.page.content() + lab.notebook.read_text()


def test_a_result_and_an_error_come_into_view_in_a_low_window(lab):
    studio = lab.run_code("low.ipynb", RECORDED)
    lab.page.set_viewport_size({"width": 1280, "height": 480})
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Ask")
    studio.get_by_label("SQL", exact=True).fill("SELECT name FROM region")
    press(studio, "Run SQL")
    expect(studio.get_by_role("cell", name="North")).to_be_in_viewport()
    press(studio, "Explain back")
    expect(studio.get_by_role("button", name="Run it live")).to_be_in_viewport()
    press(studio, "Not now")
    studio.get_by_label("SQL", exact=True).fill("DELETE FROM region")
    press(studio, "Run SQL")
    expect(studio.get_by_role("alert")).to_be_in_viewport()


PIPELINE = """
from pathlib import Path
import workbench as wb

class Model:
    id = "counted"
    def complete(self, request, watch):
        with Path("calls.txt").open("a") as calls:
            calls.write(request.prompt.split()[0] + " ")
        while Path("shut").exists():
            watch.raise_if_stopped()
            watch.stop.wait(0.02)
        if request.prompt.startswith("Link"):
            return wb.Reply("sale")
        table = "region" if "manager" in request.prompt else "sale"
        return wb.Reply(f"SELECT {'count(*)' if request.draw else 'name'} FROM {table}", prompt_tokens=90)

def pipeline(task, model):
    task = wb.methods.link(task, model, model(f"Link {task.question}").text.split())
    drafts = [model(f"Write {task.schema}", draw=draw).text for draw in (1, 0)]
    return wb.methods.select(task, model, model.note("drafts", candidates=drafts).candidates)

wb.Studio(question="Name the regions.", gold="SELECT name FROM region", method=pipeline, model=Model())"""


def test_a_failure_is_replayed_from_an_edited_stage_and_no_earlier_call_is_made_again(lab):
    studio = lab.run_code("replay.ipynb", PIPELINE)
    sql, calls, shut = studio.get_by_label("SQL", exact=True), lab.folder / "calls.txt", lab.folder / "shut"
    linking, drafts = (studio.get_by_role("group", name=f"Stage {name}") for name in ("linking", "drafts"))
    press(studio, "Ask")
    expect(sql).to_have_value("SELECT count(*)\nFROM sale")
    assert calls.read_text() == "Link Write Write "

    linking.locator("summary").first.click()
    press(linking, "Edit and replay")
    linking.get_by_label("sale", exact=True).uncheck()
    press(linking, "Replay")
    expect(linking.get_by_role("alert")).to_contain_text("Tick at least one table")
    linking.get_by_label("region", exact=True).check()
    lab.screenshot(studio, "studio-linking")
    shut.touch()
    press(linking, "Replay")
    expect(linking.get_by_label("The reply so far")).to_contain_text("Answer")
    press(linking, "Stop")
    expect(linking).to_contain_text("Stopped.")
    shut.unlink()
    press(linking, "Replay")
    expect(linking).to_contain_text("1 call reused, 2 new")
    expect(sql).to_have_value("SELECT count(*)\nFROM region")

    press(studio, "Run the candidates")
    press(drafts.get_by_role("group", name=re.compile("result B.*right")), "Use this one")
    expect(drafts).to_contain_text("3 calls reused, 0 new")
    expect(sql).to_have_value("SELECT name\nFROM region")
    lab.screenshot(studio.get_by_role("tabpanel"), "studio-replay")
    assert calls.read_text() == "Link Write Write " + "Write " + "Write Write "  # asked, stopped, replayed
    press(studio, "Undo")
    expect(sql).to_have_value("SELECT count(*)\nFROM region")


def test_work_is_back_when_the_cell_is_run_again_after_a_reload_without_saving(lab):
    lab.run_code("unsaved.ipynb", "import workbench as wb\ndisplay(wb.Studio(), wb.Chat())")
    studio, chat = lab.page.locator(".wb-studio"), lab.page.locator(".wb-chat")
    screens = [(studio, "Question", "Show rows"), (chat, "Message", "recorded reply")]
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Ask")
    chat.locator("[data-action=suggested]").first.click()
    for screen, field, shown in screens:
        expect(screen).to_contain_text(shown)
        screen.get_by_label(field, exact=True).fill("Half typed")
    lab.page.wait_for_timeout(600)  # typing is sent after a pause
    lab.page.once("dialog", lambda dialog: dialog.accept())
    lab.page.reload()
    lab.run_code("unsaved.ipynb", "import workbench as wb\ndisplay(wb.Studio(), wb.Chat())")
    for screen, field, shown in screens:
        expect(screen).to_contain_text("Your earlier work is back")
        expect(screen).to_contain_text(shown)
        expect(screen.get_by_label(field, exact=True)).to_have_value("Half typed")


@pytest.fixture
def served(tmp_path):
    """The address of `transformers serve`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL, "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, (tmp_path / "log").read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


@pytest.mark.live
def test_a_small_live_model_and_then_a_real_server(lab, served, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = str(tmp_path / "own-model")
    for part in (AutoModelForCausalLM, AutoTokenizer):
        part.from_pretrained(SMALL_MODEL).save_pretrained(folder)
    code = f"import workbench as wb\nwb.Studio(None, 'Name the regions.', model={'hf:' + folder!r}, shots=1)"
    studio, slowly = lab.run_code("live.ipynb", code), {"timeout": 600_000}
    press(studio, "Ask")
    expect(studio.get_by_text("live reply")).to_be_visible(**slowly)
    press(studio, "Run SQL")
    expect(studio.get_by_role("group", name="Result", exact=True)).to_be_visible()

    studio.get_by_text("Settings").click()
    studio.get_by_label("Method", exact=True).select_option("standard")
    studio.get_by_label("Model", exact=True).fill(f"openai-completions:{SMALL_MODEL}")
    studio.get_by_label("Server address").fill(served)
    press(studio, "Apply edits")
    press(studio, "Send it")
    expect(studio.get_by_text(f"from openai-completions:{SMALL_MODEL}")).to_be_visible(**slowly)
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("SELECT", re.I))
