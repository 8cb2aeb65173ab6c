"""The examples and commands of the README and the manual run, and their links lead somewhere."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import workbench as wb
from workbench.cli import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/teaching/README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def readers_files(page, tmp_path, monkeypatch):
    data = wb.load_dataset("teaching")
    monkeypatch.chdir(tmp_path)
    shutil.copy(data.database("outdoor_shop").path, "shop.sqlite")
    Path("sales.csv").write_text("day;amount\n31.01.2024;1,50\n")
    Path("my_questions.csv").write_text("question,query\nList the products.,SELECT name FROM product\n")
    Path("predictions.txt").write_text("".join(f"{example.sql}\n" for example in data))
    # A page that shows a file names it in the line before.
    for name, content in re.findall(r"`([\w.]+)`[^\n]*\n\n```(?:toml|csv)\n(.*?)```", page.read_text(), re.S):
        Path(name).write_text(content)


@each_page
@pytest.mark.slow
def test_python_examples_run(page, readers_files, monkeypatch, server, no_live_model, request):
    code = "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    if 'load_dataset("spider"' in code:
        monkeypatch.setenv("WORKBENCH_DATASETS", str(request.getfixturevalue("shared") / "datasets"))
    made = []
    monkeypatch.setattr("ipywidgets.Widget._widget_construction_callback", made.append)
    exec(compile(code, page.name, "exec"), {})
    for widget in (widget for widget in made if getattr(widget, "background", None)):
        assert widget.background.wait(120) and not widget.background.error
        getattr(widget, "survey", widget.background).stop()


@each_page
@pytest.mark.slow
def test_commands_run(page, readers_files, monkeypatch, server, no_live_model, request):
    """An experiment goes as far as its estimate. What downloads, trains or takes minutes has its options checked."""
    for line in re.findall(r"(?m)^(?:torchrun .* -m )?workbench (.*?)(?:  .*)?$", page.read_text()):
        words = shlex.split(line)
        if re.match(r"lab|finetune|data \w|run (export|import)|score --dataset (spider|bird)", line):
            words.append("--help")
        elif line.startswith("run --"):
            monkeypatch.setenv("WORKBENCH_DATASETS", str(request.getfixturevalue("shared") / "datasets"))
            words.append("--estimate")
        result = CliRunner().invoke(app, words)
        assert result.exit_code == 0 and result.output, (line, result.exception)


@pytest.mark.parametrize("page", [*PAGES, *sorted((ROOT / "notebooks").rglob("*.ipynb"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text()
    if page.suffix == ".ipynb":
        text = "".join(line for cell in json.loads(text)["cells"] for line in cell["source"])
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert page.suffix != ".ipynb" or linked.suffix == ".ipynb", "`workbench lab` copies notebooks alone"
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_reference_is_that_of_the_code():
    written = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text() == written, "run python docs/reference.py"
    assert [name for name in wb.__all__ if f"### `wb.{name}" not in written] == []


def test_the_readme_leads_to_every_page_and_the_start_page_to_every_notebook():
    readme, start = ((ROOT / name).read_text() for name in ("README.md", "notebooks/00_start.ipynb"))
    assert [path.name for path in (ROOT / "docs").glob("*.md") if f"(docs/{path.name}" not in readme] == []
    assert [path.name for path in (ROOT / "notebooks").rglob("*.ipynb") if path.name not in start] == ["00_start.ipynb"]
