import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.runs.scripted import DATA, Scripted
from workbench.datasets.predictions import read_predictions
from workbench.runs import connection
from workbench.runs.results_file import apply_edit, as_edit


@pytest.fixture
def run():
    return wb.run_questions(model=Scripted())


def test_a_store_from_a_newer_version_is_refused_untouched(run):
    with closing(sqlite3.connect(connection.store_path())) as store:
        store.execute("PRAGMA user_version = 99")
    before = connection.store_path().read_bytes()
    for action in (wb.list_runs, lambda: wb.run_questions(model=Scripted(), seed=1)):
        with pytest.raises(wb.WorkbenchError, match="format 99"):
            action()
    assert connection.store_path().read_bytes() == before


def test_the_first_format_of_the_store_is_migrated_with_its_runs(monkeypatch, tmp_path):
    run = wb.run_questions(model=Scripted(), sample=2)
    made = connection.store_path()
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path))
    with closing(sqlite3.connect(connection.store_path())) as older:
        older.executescript(";".join([*connection.MIGRATIONS[0], "PRAGMA user_version = 1"]))
        older.execute("ATTACH ? AS made", (str(made),))
        older.execute("INSERT INTO run SELECT id, kind, settings, total, dataset_path, started FROM made.run")
        older.execute("INSERT INTO result SELECT * FROM made.result")
        older.commit()
    assert wb.load_run(run.id) == run and wb.load_run(run.id).version == "0.1.0"
    wb.name_run(run, "first")
    assert wb.load_run("first").id == run.id


def test_a_damaged_store_is_named(private_home):
    (private_home / "runs.sqlite").write_text("not a database" * 20)
    with pytest.raises(wb.WorkbenchError, match=r"runs\.sqlite cannot be used"):
        wb.list_runs()


def test_predictions_come_out_in_the_official_format_and_score_the_same(run, tmp_path):
    run.save_predictions(tmp_path / "mine.txt")
    assert read_predictions(tmp_path / "mine.txt", DATA) == [result.prediction for result in run.results]
    judged = wb.run_of_predictions(tmp_path / "mine.txt", "teaching")
    assert [result.verdicts for result in judged.results] == [result.verdicts for result in run.results]
    metrics = ["index", "db_id", "hardness", "ex", "em", "ts"]
    assert judged.frame()[metrics].equals(wb.score(DATA, tmp_path / "mine.txt")[metrics])
    assert wb.run_of_predictions(tmp_path / "mine.txt", DATA) == judged and judged.title == "mine, teaching dev"


def test_a_results_file_holds_no_question_prompt_or_path_and_reads_back(run, tmp_path):
    run.export(tmp_path / "results/run.json")
    text = (tmp_path / "results/run.json").read_text()
    assert not [e for e in DATA if e.question in text or (e.index % 2 and e.sql in text)]
    assert "Thus" not in text and str(DATA.path.parent) not in text
    loaded = wb.load_run(tmp_path / "results/run.json")
    assert (loaded.id, loaded.results) == (run.id, run.results)


def test_a_results_file_reads_without_its_data_set(tmp_path, command):
    folder = shutil.copytree(DATA.path.parent, tmp_path / "mine")
    wb.run_questions(folder, model=Scripted()).export(tmp_path / "run.json")
    shutil.rmtree(folder)
    loaded = wb.load_run(tmp_path / "run.json")
    assert loaded.frame().ex.mean() == 0.5 and "…" in loaded.results[0].steps[1].question
    assert "mine is not a file" in command("run", "import", tmp_path / "run.json").stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 4}, "newer workbench"), ({"results": [{}]}, "damaged"), ({"format": 1}, "not a")],
)
def test_a_results_file_that_cannot_be_read(run, tmp_path, change, message):
    run.export(tmp_path / "run.json")
    (tmp_path / "run.json").write_text(json.dumps(json.loads((tmp_path / "run.json").read_text()) | change))
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.load_run(tmp_path / "run.json")


@given(*[st.text("ab .?\né'", max_size=25)] * 2)
def test_an_edit_gives_back_its_text(text, question):
    assert apply_edit(json.loads(json.dumps(as_edit(text, question))), question) == text


def test_an_export_never_overwrites_the_data(tmp_path):
    folder = shutil.copytree(DATA.path.parent, tmp_path / "mine")
    run = wb.run_questions(folder, model=Scripted(), sample=1)
    for write, name in [(run.export, "dev.json"), (run.save_predictions, "database/outdoor_shop/outdoor_shop.sqlite")]:
        with pytest.raises(wb.WorkbenchError, match="will not be overwritten"):
            write(folder / name)
        assert (folder / name).read_bytes() == (DATA.path.parent / name).read_bytes()


def test_the_command_runs_on_recorded_replies_and_writes_its_results(command, tmp_path):
    result = command(
        "run", "--dataset", "teaching", "--sample", 3, "--out", tmp_path / "r.json", "--pred", tmp_path / "p"
    )
    assert result.returncode == 0 and "3 of 3 done" in result.stdout
    predictions = [each.prediction for each in wb.load_run(tmp_path / "r.json").results]
    assert (tmp_path / "p").read_text().splitlines() == predictions


def test_the_command_exports_imports_and_lists(run, tmp_path, command, monkeypatch):
    assert command("run", "export", run.id, "--out", tmp_path / "run.json").returncode == 0
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "other"))
    assert "50.0% (12/24" in command("run", "import", tmp_path / "run.json").stdout
    assert run.id in command("run", "list").stdout
