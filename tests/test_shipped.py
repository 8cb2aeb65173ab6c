"""The notebooks run, and the package works where it is installed."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").rglob("*.ipynb"))
# With the data present, one shows a sweep's runner over it and one opens its questions. The others are of these sorts.
ON_BENCHMARKS = [path for path in NOTEBOOKS if path.name.startswith(("13_", "16_"))]


@pytest.fixture(autouse=True)
def no_download(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def executed(path, folder, *more_cells):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "notebooks are committed with their outputs"
    notebook.cells += map(nbformat.v4.new_code_cell, more_cells)
    return nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()


def results_in(cell):
    """How many figures and tables a cell shows, less each "not run"."""
    shown = [output.get("data", {"text/plain": output.get("text", "")}) for output in cell.get("outputs", ())]
    texts = [" ".join(each.get("text/html", each.get("text/plain", "")).split()) for each in shown]
    return {
        "figures": sum("image/png" in each for each in shown),
        "tables": sum("<table" in text for text in texts),
        "results": -sum(text.count("not run") for text in texts),
    }


def lost_results(path, notebook):
    pairs = zip(nbformat.read(path, as_version=4).cells, notebook.cells, strict=True)
    return [
        (what, committed.source)
        for committed, cell in pairs
        for what, count in results_in(committed).items()
        if results_in(cell)[what] < count
    ]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_run_all_needs_no_data_key_or_download_and_loses_no_result(path, tmp_path):
    assert lost_results(path, executed(path, tmp_path)) == []


@pytest.mark.parametrize("path", ON_BENCHMARKS, ids=lambda path: path.stem)
def test_run_all_with_the_benchmarks_present(path, tmp_path, shared, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATASETS", str(shared / "datasets"))
    assert lost_results(path, executed(path, tmp_path)) == []


def installed(source, site):
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-compile", "--target", site]
    subprocess.run([sys.executable, *install, source], check=True)
    return site / "bin/workbench"


def answer_of(command, site):
    shop = site / "workbench/_shipped/data/teaching/database/outdoor_shop/outdoor_shop.sqlite"
    asked = subprocess.check_output([command, "ask", "--db", shop, "--json", "How many customers live in Denver?"])
    return json.loads(asked)


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.slow
def test_a_copy_installed_from_git_answers_and_has_the_notebooks(tmp_path, monkeypatch):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    site = tmp_path / "site"
    command = installed(f"git+{ROOT.as_uri()}", site)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert answer_of(command, site)["source"] == "recorded"
    assert (site / "workbench/_shipped/notebooks/00_start.ipynb").is_file()


@pytest.mark.slow
def test_an_installed_wheel_answers_and_serves_working_notebooks_and_is_never_written_to(tmp_path, monkeypatch):
    site, notebooks = tmp_path / "site", tmp_path / "notebooks"
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    command = installed(next(tmp_path.glob("*.whl")), site)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    before = listing(site)
    answer = answer_of(command, site)
    assert answer["source"] == "recorded"
    assert "Denver" in answer["sql"]

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {name: str(tmp_path / "jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    lab = [command, "lab", notebooks, "--port", str(port), "--no-browser"]
    with subprocess.Popen(lab, env=os.environ | settings | {"JUPYTER_TOKEN": "test"}) as server:
        served, deadline = None, time.monotonic() + 120
        while served is None and server.poll() is None and time.monotonic() < deadline:
            time.sleep(0.3)
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/api/contents?token=test") as page:
                served = [entry["name"] for entry in json.load(page)["content"]]
        server.terminate()
    assert {"00_start.ipynb", "lessons"} <= set(served)
    for name in ("01_studio.ipynb", "lessons/5_structure_and_conversation.ipynb"):
        executed(notebooks / name, notebooks, f"assert wb.__file__.startswith({str(site)!r})")
    assert listing(site) == before
