"""Each screen through a double click, an action while another is under way, a page reload and a kernel restart."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

# The model, and whatever is `held`, waits for as long as the file `shut` exists.
PRELUDE = """
import time
from pathlib import Path
import workbench as wb

def held(function):
    def wait_first(*arguments, **keywords):
        while Path("shut").exists():
            time.sleep(0.02)
        return function(*arguments, **keywords)
    return wait_first

class Model:
    id = "held"
    def complete(self, request, watch):
        watch.on_thought("Let me <think>")
        watch.on_text("1. So far <so good>")
        text = "1. One.\\n2. Two.\\n3. Three.\\n4. Four.\\nSELECT name FROM region"
        return held(wb.Reply)(text, tokens=())
"""


@pytest.fixture
def lab(open_lab):
    """Each test ends with a restart, which gives the next one its new kernel."""
    return open_lab


@pytest.fixture
def shut(lab):
    yield lab.folder / "shut"
    (lab.folder / "shut").unlink(missing_ok=True)


def button(widget, name):
    return widget.get_by_role("button", name=name, exact=True)


def restart(lab, widget, field):
    lab.restart_kernel()
    expect(widget.get_by_role("alert").first).to_contain_text("Disconnected")
    field.fill("typed too late")
    expect(field).to_have_value("typed too late")


def test_the_studio(lab, shut):
    studio = lab.run_code("studio.ipynb", PRELUDE + "wb.Studio(question='Which?', model=Model(), method='qdecomp')")
    sql, question = (studio.get_by_label(name, exact=True) for name in ("SQL", "Question"))
    shut.touch()
    button(studio, "Ask").dblclick()
    expect(studio.get_by_label("The reply so far")).to_have_text("1. So far <so good>")
    expect(studio.get_by_label("Time waited")).to_have_text(re.compile(r"\d+ s"))
    expect(studio.get_by_text("Let me <think>")).to_be_hidden()
    studio.get_by_text("The model's thought").click()
    expect(studio.get_by_text("Let me <think>")).to_be_visible()
    expect(studio).not_to_contain_text("still under way")
    sql.fill("SELECT 'meanwhile'")
    button(studio, "Run SQL").click()
    expect(studio.get_by_role("cell", name="meanwhile", exact=True)).to_be_visible()
    button(studio, "Compare methods").click()
    expect(studio).to_contain_text("“Asking” is still under way")
    lab.screenshot(studio, "studio-streaming")
    shut.unlink()
    expect(sql).to_have_value("SELECT name\nFROM region")

    steps = studio.get_by_label(re.compile("Text of step"))
    button(studio, "Delete step 1").dblclick(delay=120)
    steps.first.fill("Two, reworded.")
    expect(studio).to_contain_text("before your edits")
    expect(steps).to_have_count(3)

    shut.touch()
    button(studio, "Continue from here").first.click()
    question.fill("Half typed")
    lab.reload()
    expect(question).to_have_value("Half typed")
    expect(steps.first).to_have_value("Two, reworded.")
    button(studio, "Stop").click()
    expect(studio).to_contain_text("Stopped.")
    restart(lab, studio, sql)


def test_the_inspector(lab, shut):
    code = """
import workbench.widgets.inspector.run_chooser as chooser
chooser.run_of_predictions = held(chooser.run_of_predictions)
golds = [each.sql for each in wb.load_dataset("teaching")]
Path("three.txt").write_text("\\n".join(["SELECT 1"] * 3 + golds[3:]))
Path("one.txt").write_text("\\n".join(["SELECT 1"] + golds[1:]))
wb.Inspector(wb.run_of_predictions("three.txt", "teaching"))"""
    inspector = lab.run_code("inspector.ipynb", PRELUDE + code)
    example, note = inspector.get_by_role("group", name="Example", exact=True), inspector.get_by_label("Note")
    expect(example).to_contain_text("1 of 3")
    button(inspector, "Next →").dblclick(delay=120)
    expect(example.locator("b").first).to_have_text("#1")
    note.press_sequentially("First line")
    note.press("Enter")
    note.press_sequentially("second line")
    expect(example).to_contain_text("Note · saved")
    expect(example).to_contain_text("2 of 3")
    lab.reload()
    expect(note).to_have_value("First line\nsecond line")

    shut.touch()
    inspector.get_by_text("Open a prediction file").click()
    inspector.get_by_label("File", exact=True).fill("one.txt")
    inspector.get_by_label("Data set").fill("teaching")
    button(inspector, "Open").click()
    inspector.get_by_text("#2 ·").click()
    expect(example.locator("b").first).to_have_text("#2")
    expect(inspector).to_contain_text("Opening one.txt")
    shut.unlink()
    expect(inspector).to_contain_text("1 of 24 wrong")
    expect(example.locator("b").first).to_have_text("#0")
    restart(lab, inspector, note)
    expect(example).to_contain_text("Note · not stored")


def test_the_chat(lab, shut):
    chat = lab.run_code("chat.ipynb", PRELUDE + "wb.Chat(model=Model(), threshold=0)")
    box, turns = chat.get_by_label("Message"), chat.get_by_role("group", name=re.compile(r"Turn \d"))
    box.fill("First.")
    button(chat, "Send").dblclick(delay=120)
    expect(turns).to_have_count(1)
    expect(chat.get_by_role("alert")).to_have_count(0)
    shut.touch()
    box.press_sequentially("Second.\nThird, so far")
    expect(chat).to_contain_text("Writing SQL")
    button(chat, "Undo").dblclick(delay=120)
    expect(chat).to_contain_text("Cancelled: “Second.”")
    expect(box).to_have_value("Third, so far")
    box.press_sequentially("\nFourth")
    box.press("Enter")
    expect(chat).to_contain_text("still under way")
    lab.reload()
    shut.unlink()
    expect(turns).to_have_text([re.compile("First"), re.compile("Third, so far")])
    expect(box).to_have_value("Fourth")
    restart(lab, chat, box)
    box.press("Enter")
    expect(box).to_have_value("typed too late")


def test_the_sweep_runner(lab, shut):
    runner = lab.run_code("runner.ipynb", PRELUDE + "wb.SweepRunner(wb.Sweep(sample=2, model=Model(), seed=[1, 2, 3]))")
    rows = runner.get_by_role("checkbox")
    button(runner, "Remove this row").first.dblclick(delay=120)
    runner.get_by_label("seed 2").check()
    expect(runner).to_contain_text("2 examples")
    expect(rows).to_have_count(2)
    shut.touch()
    runner.get_by_label("Token budget").fill("900000")
    button(runner, "Run the ticked rows").click(delay=300)
    expect(runner).to_contain_text("Running…")
    button(runner, "Run the ticked rows").click()
    expect(runner).to_contain_text("“Running” is still under way")
    lab.reload()
    expect(runner.get_by_label("Token budget")).to_have_value("900000")
    shut.unlink()
    expect(runner.get_by_text("✓ done")).to_have_count(1)
    runner.get_by_text("Add runs").click()
    restart(lab, runner, runner.get_by_label("method", exact=True))


def test_the_explorer(lab, shut):
    code = "import workbench.widgets.explorer as module\nmodule.Atlas = held(module.Atlas)\nwb.GraphExplorer()"
    explorer = lab.run_code("explorer.ipynb", PRELUDE + code)
    sql, seed = explorer.get_by_label("SQL", exact=True), explorer.get_by_label("Seed")
    expect(explorer).to_contain_text("seed 0")
    shut.touch()
    seed.fill("7")
    button(explorer, "Draw").dblclick(delay=120)
    sql.fill("SELECT 'mine'")
    expect(button(explorer, "Literal 'mine'")).to_be_visible()
    expect(explorer).not_to_contain_text("still under way")
    button(explorer, "Draw").click()
    expect(explorer).to_contain_text("still under way")
    shut.unlink()
    expect(explorer).to_contain_text("seed 7")
    lab.reload()
    expect(sql).to_have_value("SELECT 'mine'")
    expect(explorer.get_by_role("img", name="Map of the pool")).to_be_visible()
    restart(lab, explorer, sql)


def test_the_caption_review(lab, shut):
    code = """
captions = wb.CaptionSet("teaching-train-30/caption-set-3b")
captions.rate = held(captions.rate)
wb.CaptionReview(captions)"""
    review = lab.run_code("review.ipynb", PRELUDE + code)
    name = review.get_by_label("Your name")
    name.fill("hurried")
    review.get_by_role("button", name="Full consistency").dblclick(delay=120)
    expect(review).to_contain_text("Query 2 of 30 · you have labelled 1")
    shut.touch()
    review.get_by_role("button", name="Full consistency").click()
    review.get_by_role("button", name="SQL inconsistency").click()
    expect(review).to_contain_text("The kernel has not answered yet")
    shut.unlink()
    expect(review).to_contain_text("Query 3 of 30 · you have labelled 2")
    lab.reload()
    expect(name).to_have_value("hurried")
    button(review, "← Previous").click()
    expect(review.get_by_role("button", name="SQL inconsistency")).to_have_attribute("aria-pressed", "true")
    restart(lab, review, name)


def test_parts_that_are_linked_into_a_tool(lab):
    code = """
import ipywidgets, workbench as wb
shop = wb.load_dataset("teaching").database("outdoor_shop")
editor, tree = wb.SqlEditor(db=shop), wb.TreeView()
steps, picker = wb.StepEditor(["A.", "B.", "C."], shop), wb.MethodPicker()
label = ipywidgets.Label()
ipywidgets.link((editor, "value"), (tree, "value"))
ipywidgets.dlink((picker, "value"), (label, "value"), "Chosen: {}".format)
ipywidgets.VBox([editor, tree, steps, picker, label])"""
    editor, page = lab.run_code("parts.ipynb", code), lab.page
    sql, offered = editor.get_by_label("SQL", exact=True), editor.get_by_role("option")
    sql.press_sequentially("SELECT * FROM prod")
    expect(offered).to_have_text([re.compile("^product")])
    sql.press_sequentially("\n AS p WHERE p.pr")
    expect(offered).to_have_text([re.compile("^product_id"), re.compile("^price")])
    lab.screenshot(page.locator(".widget-vbox"), "parts")
    sql.press("ArrowDown")
    sql.press("Tab")
    sql.press_sequentially(" > 5\n-- pr")
    expect(offered).to_have_count(0)
    expect(sql).to_have_value("SELECT * FROM product AS p WHERE p.price > 5\n-- pr")
    expect(editor.locator(".wb-sql-k")).to_have_text(["SELECT", "FROM", "AS", "WHERE"])
    expect(button(page, "Literal 5")).to_be_visible()
    page.get_by_label("Method", exact=True).select_option("cot")
    expect(page.get_by_text("Chosen: cot")).to_be_visible()
    button(page, "Delete step 1").dblclick(delay=120)
    lab.reload()
    expect(page.get_by_label(re.compile("Text of step"))).to_have_count(2)
    expect(sql).to_have_value(re.compile("p.price > 5"))
    restart(lab, editor, sql)
