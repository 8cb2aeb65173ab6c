import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_a_click_on_the_map_opens_that_querys_tree(lab):
    explorer = lab.run_notebook("05_graphs_and_clusters.ipynb")
    own = explorer.get_by_role("group", name="Your query")
    own.get_by_role("button", name="Subquery").click()
    expect(own.locator(".wb-spanned")).to_have_text(
        ["(", "", "SELECT", " ", "product_id", " ", "FROM", " ", "sale", "", ")"]
    )
    placed = own.locator("svg > g").get_attribute("transform")
    own.get_by_role("button", name="Zoom in").click()
    expect(own.locator("svg > g")).not_to_have_attribute("transform", placed)
    own.get_by_role("button", name="Fit").click()

    surface, tip = explorer.get_by_role("img", name="Map of the pool"), explorer.locator(".wb-tip")
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    # Some point lies on the left edge of the data.
    for down in range(20, int(box["height"]), 12):
        lab.page.mouse.move(box["x"] + 27, box["y"] + down)
        if tip.is_visible():
            break
    number, sql = re.fullmatch(r"#(\d+) · cluster \d+\n(.*)", tip.text_content()).groups()
    lab.page.mouse.click(box["x"] + 27, box["y"] + down)
    opened = explorer.get_by_role("group", name=f"Query #{number}")
    expect(opened.locator("pre")).to_contain_text(sql)
    expect(opened.get_by_role("button", name="Select").first).to_be_visible()
    expect(explorer.locator(".wb-absent").first).to_be_visible()
    lab.screenshot(explorer, "explorer")

    explorer.get_by_label("SQL", exact=True).fill("SELECT '<img src=x>' FROM (")
    expect(explorer.get_by_role("tabpanel")).to_contain_text(re.compile("cannot be parsed|incomplete"))
    explorer.get_by_label("SQL", exact=True).fill("SELECT name FROM dog WHERE kind = '<img src=x>'")
    expect(explorer.get_by_role("button", name="Literal '<img src=x>'")).to_be_visible()
    explorer.get_by_role("tab", name="Retrievers").click()
    expect(explorer.get_by_role("group", name="AST kernel")).to_contain_text("same skeleton")
    expect(explorer.locator("img")).to_have_count(0)
    lab.screenshot(explorer, "explorer-retrievers")


def test_the_tree_and_the_star_stay_in_view_while_typing(lab):
    lab.page.set_viewport_size({"width": 1280, "height": 768})
    explorer = lab.run_code("typing.ipynb", "import workbench as wb; wb.GraphExplorer()")
    sql, star = explorer.get_by_label("SQL", exact=True), explorer.locator(".wb-star")
    expect(star).to_be_in_viewport(ratio=1)
    sql.fill("SELECT 1")  # far from every query of the pool
    expect(explorer.get_by_role("button", name="Literal 1")).to_be_in_viewport(ratio=1)
    sql.press_sequentially(" FROM (")
    expect(explorer).to_contain_text("Showing your last whole query")
    expect(explorer.get_by_role("button", name="Literal 1")).to_be_in_viewport(ratio=1)
    expect(star).to_be_in_viewport(ratio=1)
    expect(star).to_have_text("★")
    lab.screenshot(lab.page, "explorer-typing")
    for _ in range(10):
        explorer.get_by_role("img", name="Map of the pool").press("ArrowLeft")
    expect(star).to_have_text("★→")
    expect(star).to_be_in_viewport(ratio=1)


def test_two_raters_review_captions_and_get_their_kappa(lab):
    review = lab.run_notebook("07_building_a_caption_set.ipynb")
    review.get_by_role("button", name="Full consistency").click()
    expect(review.get_by_role("alert")).to_contain_text("name")
    for rater in ("first rater", "second rater"):
        review.get_by_label("Your name").fill(rater)
        review.get_by_label("Your name").press("Enter")
        for done, label in enumerate(["Full consistency", "SQL inconsistency"]):
            expect(review).to_contain_text(f"you have labelled {done}")
            review.get_by_role("button", name=label).click()
        expect(review).to_contain_text("you have labelled 2")
        expect(review).not_to_contain_text("kappa")
    review.get_by_role("button", name="Finish here").click()
    expect(review).to_contain_text("Fleiss' kappa 1.00")
    review.get_by_role("button", name="Previous").click()
    expect(review.get_by_role("button", name="SQL inconsistency")).to_have_attribute("aria-pressed", "true")
    lab.screenshot(review, "review")


def test_the_studio_and_the_inspector_draw_trees_and_explain_back(lab):
    settings = "method='qdecomp_intercol', model='hf:HuggingFaceTB/SmolLM2-1.7B-Instruct'"
    code = f"import workbench as wb\ndisplay(wb.Studio({settings}), wb.Inspector(wb.run_questions({settings})))"
    studio = lab.run_code("trees.ipynb", code)
    studio.get_by_label("Sample question").select_option(index=4)
    expect(studio.get_by_label("Question", exact=True)).to_have_value(re.compile("camping"))
    studio.get_by_role("button", name="Ask", exact=True).click()
    for name, widget in {"studio": studio, "inspector": lab.page.locator(".wb-inspector")}.items():
        widget.get_by_role("tab", name="Tree").click()
        expect(widget.get_by_role("button", name="Where").first).to_be_visible()
        widget.get_by_role("button", name="Explain back").click()
        expect(widget.get_by_role("group", name="Explained back")).to_contain_text("recorded reply")
        lab.screenshot(widget, f"{name}-tree")
