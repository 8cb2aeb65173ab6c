"""The tutorial, as its reader pastes it into JupyterLab. `SCREENSHOTS=docs/images` renews its pictures."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
BLOCKS = re.findall(r"```python\n(.*?)```(?:\n\n!\[.*?\]\(images/(.*?)\))?", TUTORIAL, re.S)
# What the text goes on to say of each block's output.
SHOWN = [
    "not enrolled",
    "differ|returns",
    "12 rows",
    "Repair",
    "region",
    "footwear",
    "Ask",
    "steps_or_plain",
    "wrong",
    "Tom",
]


def test_every_block_runs_and_shows_what_the_text_says(lab):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code.strip()) for code, _ in BLOCKS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, lab.folder / "tutorial.ipynb")
    lab.page.set_viewport_size({"width": 1280, "height": 2200})  # a picture ends where the window does
    lab.run_notebook("tutorial.ipynb")
    outputs = lab.page.locator(".jp-CodeCell .jp-OutputArea")
    for place, (words, _) in enumerate(zip(SHOWN, BLOCKS, strict=True)):
        expect(outputs.nth(place)).to_contain_text(re.compile(words))
    outputs.nth(6).get_by_role("button", name="Ask", exact=True).click()
    expect(outputs.nth(6)).to_contain_text("recorded")
    # The values that are drawn around it bring styles too. Its SQL must still show the highlighting behind it.
    expect(outputs.nth(6).get_by_label("SQL", exact=True)).to_have_css("color", "rgba(0, 0, 0, 0)")
    expect(outputs.nth(8).get_by_text("The database refuses the query")).to_be_visible()
    expect(outputs.nth(8).get_by_role("button", name="Stop")).to_have_count(0)
    expect(outputs.filter(has_text=re.compile("Traceback|Warning"))).to_have_count(0)
    for place, (_, picture) in enumerate(BLOCKS):
        if picture and (folder := os.environ.get("SCREENSHOTS")):
            outputs.nth(place).locator(".jp-OutputArea-output").last.screenshot(path=Path(folder) / picture)
