"""Installs into an empty environment, outside the checkout, and does lesson 1 there as a student would.

The light install from a wheel is always tried. `ALL_INSTALLS=1` adds the others, which download gigabytes.
"""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

import workbench as wb
from tests.widgets.conftest import TOKEN, serving

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ROOT = Path(__file__).parents[2]
INSTALLS = ["light wheel", "light git", "full wheel", "full git"]
WITHOUT_TORCH = """
import importlib.util, workbench as wb
from workbench import *
assert not any(map(importlib.util.find_spec, ["torch", "transformers", "torch_geometric"]))
data = wb.load_dataset("teaching")
example, db = data[3], data.database(data[3].db_id)
for method in wb.methods.METHODS.keys() - {"explore"}:
    assert wb.ask(example.question, db, method).source == "recorded"
assert wb.ask(example.question, db, "standard", "openai:scripted").sql == "SELECT 1"
assert wb.score(data, [each.sql for each in data])["ts"].all()
assert wb.diagnose("SELECT name FROM product WHERE price > 9", "SELECT name FROM product", db).repaired_sql
for feature in [
    lambda: wb.ask("Is this recorded?", db),
    lambda: wb.Retriever(data, "ast_icl").select(example.sql),
    lambda: wb.finetune("teaching-dialogues", "t5"),
]:
    try:
        feature()
        raise SystemExit("a feature ran without torch")
    except wb.ModelError as error:
        assert 'pip install "torch>=' in str(error), error
"""


@pytest.fixture(params=INSTALLS)
def installed(request, tmp_path, monkeypatch):
    """The folder of the environment's programs."""
    if request.param != INSTALLS[0] and not os.environ.get("ALL_INSTALLS"):
        pytest.skip("set ALL_INSTALLS=1")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    is_light, programs = "light" in request.param, tmp_path / "env/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    pip = [programs / "python", "-m", "pip", "--quiet"]
    source = f"git+{ROOT.as_uri()}{'#subdirectory=light' if is_light else ''}"
    if "wheel" in request.param:
        subprocess.run([*pip, "wheel", "--no-deps", ROOT / "light" if is_light else ROOT], check=True)
        source = next(tmp_path.glob("*.whl"))
    if not is_light:
        subprocess.run([*pip, "install", "torch==2.13.0+cpu"], capture_output=True)  # where it is on offer
    subprocess.run([*pip, "install", "--no-compile", source], check=True)
    return programs


@pytest.fixture
def lab_server(installed, tmp_path):
    with serving(tmp_path, [installed / "workbench"]) as served:
        yield served


def test_the_start_page_opens_and_lesson_1_can_be_done(installed, lab, request, server):
    path = lab.folder / "lessons/1_from_question_to_sql.ipynb"
    notebook, solutions = nbformat.read(path, 4), iter(wb.Lesson(1).solutions()["solution"])
    for cell in (cell for cell in notebook.cells if cell.source.startswith("%%sql --exercise")):
        cell.source += f"{next(solutions)} -- mine"
    notebook.cells.append(nbformat.v4.new_code_cell("print('from', wb.__file__)"))
    nbformat.write(notebook, path)

    lab.page.goto(f"{lab.url}/?token={TOKEN}")
    expect(lab.page.get_by_role("heading", name="Text-to-SQL workbench")).to_be_visible()
    lab.page.get_by_role("link", name="From question to SQL").click()
    expect(lab.page.get_by_role("heading", name="Lesson 1")).to_be_visible()
    expect(lab.page.get_by_text("| Idle").first).to_be_visible()
    lab._choose("Run", "Run All Cells")
    expect(lab.page.get_by_text(f"from {installed.parent}")).to_be_attached()
    expect(lab.page.get_by_text("✓ Right.")).to_have_count(3)

    size = sum(file.lstat().st_size for file in installed.parent.rglob("*") if file.is_file())
    print(f"{request.node.callspec.id}: {size / 1e6:,.0f} MB")
    if "light" in request.node.callspec.id:
        assert size < 1e9
        subprocess.run([installed / "python", "-c", WITHOUT_TORCH], check=True)
