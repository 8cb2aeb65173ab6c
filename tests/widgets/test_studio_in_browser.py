import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CAMPING = "Show the name and price of the camping products, from cheapest to most expensive. (medium)"


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def test_ask_edit_continue_and_run(lab):
    studio = lab.run_notebook("01_studio.ipynb")
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    expect(studio.get_by_label("Question", exact=True)).to_have_value(CAMPING.removesuffix(" (medium)"))
    press(studio, "Ask")
    expect(studio.get_by_text("recorded reply")).to_be_visible()
    sql = studio.get_by_label("SQL", exact=True)
    assert "camping" not in sql.input_value()
    expect(studio.get_by_role("table")).to_have_count(0)

    first = studio.get_by_role("group", name="Step 1")
    first.get_by_label("Text of step 1").fill("Show the name and price of the products whose category is camping.")
    press(first, "Continue from here")
    expect(sql).to_have_value(re.compile("category = 'camping'"))
    expect(first.get_by_label("Text of step 1")).to_have_value(re.compile("whose category is camping"))

    press(studio, "Run SQL")
    expect(studio.get_by_role("group", name="Result", exact=True)).to_contain_text("Camp Stove")
    expect(studio.get_by_role("group", name="Gold result")).to_contain_text("Trail Tent")
    lab.screenshot(studio, "studio")

    for tab, text in [("Prompt", "decompose the question"), ("Reply", "probability"), ("Python", "answer.revise")]:
        studio.get_by_role("tab", name=tab).click()
        expect(studio.get_by_role("tabpanel")).to_contain_text(text)
    studio.get_by_role("tab", name="History").click()
    expect(
        studio.locator("ins", has_text="'camping'").or_(studio.locator("ins", has_text="camping")).first
    ).to_be_visible()
    lab.screenshot(studio, "studio-history")
    press(studio, "Undo")
    expect(sql).not_to_have_value(re.compile("camping"))


def test_columns_hand_written_sql_and_keyboard(lab):
    studio = lab.run_code("keyboard.ipynb", "import workbench as wb\nwb.Studio()")
    studio.get_by_label("Question", exact=True).fill("How many customers live in Denver?")
    lab.page.keyboard.press("Enter")
    add = studio.get_by_label("Add a column to step 1")
    add.fill("customer.agee")
    add.press("Enter")
    expect(studio.get_by_text("does not exist")).to_be_visible()
    studio.get_by_role("tab", name="Reply").click()
    lab.screenshot(studio, "studio-reply")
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
    studio = lab.run_code("column.ipynb", "import workbench as wb\nwb.Studio()")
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
    studio = lab.run_code("methods.ipynb", "import workbench as wb\nwb.Studio()")
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Compare methods")
    expect(studio.get_by_role("button", name="Edit", exact=True)).to_have_count(6)
    press(studio, "Run all")
    expect(studio.get_by_text("the gold")).to_have_count(6)
    lab.screenshot(studio, "studio-methods")
    press(studio.get_by_role("group", name="Least-to-most"), "Edit")
    expect(studio.get_by_label("Method", exact=True)).to_have_value("least_to_most")


def test_a_reply_streams_and_stop_frees_the_studio(lab):
    code = (
        "import workbench as wb\n"
        "class Slow:\n"
        "    id = 'slow'\n"
        "    def complete(self, request, watch):\n"
        "        watch.on_text('1. So far <so good>')\n"
        "        watch.stop.wait(120)\n"
        "        watch.raise_if_stopped()\n"
        "wb.Studio(question='Who?', model=Slow())"
    )
    studio = lab.run_code("stop.ipynb", code)
    press(studio, "Ask")
    expect(studio.get_by_label("The reply so far")).to_have_text("1. So far <so good>")
    lab.screenshot(studio, "studio-streaming")
    press(studio, "Stop")
    expect(studio.get_by_text("Stopped.")).to_be_visible()


def test_a_result_and_an_error_come_into_view_in_a_low_window(lab):
    studio = lab.run_code("low.ipynb", "import workbench as wb\nwb.Studio()")
    lab.page.set_viewport_size({"width": 1280, "height": 480})
    studio.get_by_label("Sample question").select_option(label=CAMPING)
    press(studio, "Ask")
    studio.get_by_label("SQL", exact=True).fill("SELECT name FROM region")
    press(studio, "Run SQL")
    expect(studio.get_by_role("cell", name="North")).to_be_in_viewport()
    press(studio, "Explain back")
    expect(studio.get_by_role("alert")).to_contain_text("not recorded")
    expect(studio.get_by_role("alert")).to_be_in_viewport()
