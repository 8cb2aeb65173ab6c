"""A student does a handed-out notebook in JupyterLab, and the teacher grades what was saved."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.conftest import TOKEN

pytestmark = [pytest.mark.browser, pytest.mark.slow]

PRICES = "Name the products that cost more than $0.99 but less than $20. Use neither count(*) nor sum(price*2)."
CHEAP = "SELECT name FROM product WHERE price > 0.99 AND price < 20"
LESSON = f"""
database = "shop.sqlite"

[[exercises]]
question = "{PRICES}"
solution = "{CHEAP}"
takeaway = "Between $0.99 and $20."

[[exercises]]
question = "How many sales were made in the North?"
solution = "SELECT count(*) FROM sale JOIN region USING (region_id) WHERE name = 'North'"
"""


def type_and_run(lab, cell, text):
    cell.locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.insert_text(text)
    lab.page.keyboard.press("Shift+Enter")


def colour(cell, word):
    token = cell.locator(".cm-line span").get_by_text(word, exact=True)
    return token.evaluate("token => getComputedStyle(token).color")


def test_plain_sql_is_highlighted_checked_saved_and_graded(lab):
    folder, page = lab.folder / "class", lab.page
    (folder / "Ada").mkdir(parents=True)
    shutil.copy(wb.load_dataset("teaching").database("outdoor_shop").path, lab.folder / "shop.sqlite")
    (lab.folder / "week3.toml").write_text(LESSON)
    lesson = wb.Lesson(lab.folder / "week3.toml")
    path, *_ = lesson.notebook(folder / "Ada/week3.ipynb")

    page.goto(f"{lab.url}/lab/tree/class/Ada/week3.ipynb?reset&token={TOKEN}")
    expect(page.get_by_text(re.compile(r"\| Idle")).first).to_be_visible()
    lab._choose("Run", "Run All Cells")
    expect(page.get_by_text("Not answered.")).to_have_count(2)
    expect(page.get_by_role("group", name="sale")).to_contain_text("→ region")
    first, second, scratch = (page.locator(".jp-CodeCell").nth(place) for place in (2, 3, 4))

    type_and_run(lab, first, f"{CHEAP};")
    expect(first).to_contain_text("✓ Right. Between $0.99 and $20.")
    type_and_run(lab, second, "SELECT count(*) FROM sale WHERE region_id = 1")
    expect(second).to_contain_text("✗ Not yet.")
    type_and_run(lab, scratch, "%%sql\nSELECT name FROM prodcut WHERE category = 'camping'")
    expect(scratch).to_contain_text("Did you mean product?")
    for cell in (first, scratch):
        keyword = colour(page.locator(".jp-CodeCell").first, "import")
        assert colour(cell, "SELECT") == colour(cell, "WHERE") == keyword
    assert colour(scratch, "'camping'") != keyword
    expect(page.locator(".jp-MarkdownOutput").get_by_text(PRICES)).to_be_visible()
    expect(page.locator("mjx-container")).to_have_count(0)
    lab.screenshot(page.locator(".jp-NotebookPanel"), "student")

    with page.expect_response(lambda sent: sent.request.method == "PUT" and "/api/contents/" in sent.url):
        page.keyboard.press("Control+s")
    outputs = [output for cell in json.loads(path.read_bytes())["cells"] for output in cell.get("outputs", ())]
    assert "error" not in {output["output_type"] for output in outputs}
    assert list(lesson.grade(folder)["correct"]) == [True, False]
