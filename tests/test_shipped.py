"""The notebooks run, and the wheel carries them."""

import subprocess
import sys
import zipfile
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_run_all_needs_no_data_key_or_download(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no-models"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells), "notebooks are committed with their outputs"
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()


def test_the_wheel_answers_from_its_own_data(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert all((tmp_path / "site/workbench/_shipped/notebooks" / path.name).is_file() for path in NOTEBOOKS)
    code = (
        "import workbench as wb; data = wb.load_dataset('teaching'); db = data.database(data[0].db_id);"
        "print(db.path, wb.ask(data[0].question, db, 'grounded').source, len(wb.Studio().html) > 0)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site", text=True)
    assert printed.startswith(str(tmp_path)) and printed.endswith("recorded True\n")
