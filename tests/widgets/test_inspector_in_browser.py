import json
import re

import pytest
from playwright.sync_api import expect

import workbench as wb

pytestmark = pytest.mark.browser


def test_a_walk_through_the_inspector(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 1900})
    inspector = lab.run_notebook("03_error_inspector.ipynb")
    example, causes, listed = (
        inspector.get_by_role("group", name=name, exact=True) for name in ("Example", "Causes", "Examples")
    )

    def button(name):
        return inspector.get_by_role("button", name=name, exact=True)

    expect(example).to_contain_text("camping products")
    expect(example.get_by_role("group", name="Gold query").locator("mark").first).to_be_visible()
    expect(example.get_by_role("group", name="Repair query")).to_contain_text("'camping'")
    expect(example.get_by_role("group", name="Counter-example")).to_contain_text("differ on a database of")
    expect(button("Stop")).to_have_count(0)
    lab.screenshot(inspector, "inspector")

    invalid = causes.get_by_role("button", name="invalid SQL")
    invalid.click()
    expect(listed).to_contain_text(f"{invalid.locator('b').inner_text()} examples")
    expect(example).to_contain_text("no such column")
    button("Next →").click()
    expect(example).to_contain_text("2 of")
    lab.page.keyboard.press("ArrowLeft")
    expect(example).to_contain_text("1 of")
    button("Show every cause").click()

    inspector.get_by_label("Search").fill("lucia")
    expect(example).to_contain_text("taught by Lucia Moreno")
    example.get_by_label("Your cause").fill("wrong gold")
    example.get_by_label("Note").fill("=1+1 <b>bold</b>")
    expect(causes).to_contain_text("wrong gold")
    inspector.get_by_label("Search").fill("<b>bold")
    expect(listed).to_contain_text("#17 · wrong gold · labelled")
    button("Export HTML").click()
    expect(inspector).to_contain_text(re.compile(r"Saved .*\.html"))
    lab.screenshot(inspector, "inspector-labelled")

    inspector.get_by_label("Search").fill("camping")
    expect(example).to_contain_text("Leaves the gold here")
    button("Correct this step and continue").click()
    studio = lab.page.locator(".wb-studio")
    step = studio.get_by_role("group", name="Step 1")
    expect(step).to_contain_text("first step that leaves the gold")
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("ORDER BY amount"))
    lab.screenshot(lab.page.locator(".widget-vbox", has=studio), "inspector-studio")
    step.get_by_label("Add a column to step 1").fill("product.category")
    lab.page.keyboard.press("Enter")
    step.get_by_role("button", name="Continue from here").click()
    expect(studio.get_by_label("SQL", exact=True)).to_have_value(re.compile("category = 'camping'"))
    button("← Back to the inspector").click()
    expect(studio).to_have_count(0)

    queries = [each.sql for each in wb.load_dataset("teaching")]
    (lab.folder / "theirs.json").write_text(json.dumps([queries[0].replace("Denver", "denver"), *queries[1:]]))
    inspector.get_by_text("Open a prediction file").click()
    inspector.get_by_label("File", exact=True).fill("theirs.json")
    inspector.get_by_label("Data set").fill("teaching")
    button("Open").click()
    expect(inspector).to_contain_text("1 of 24 wrong")
    expect(example).to_contain_text("Wrong value")
    inspector.get_by_label("Compare with").select_option(index=1)
    expect(inspector).to_contain_text("1 broken")
    lab.screenshot(inspector, "inspector-file")

    inspector.get_by_label("Run", exact=True).select_option(index=1)
    inspector.get_by_text("#17 · wrong gold").click()
    expect(example.get_by_label("Note")).to_have_value("=1+1 <b>bold</b>")

    lab.page.goto(next(lab.folder.glob("inspection-*.html")).as_uri())
    expect(lab.page.locator("#example-17")).to_contain_text("=1+1 <b>bold</b>")
