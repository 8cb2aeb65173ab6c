import json
import sqlite3
from contextlib import closing

import pytest

import workbench as wb
from workbench.runs.connection import transaction

GOLD = "SELECT name FROM author WHERE country = 'Peru'"
MISSPELT = GOLD.replace("Peru", "peru")


@pytest.fixture
def run(books, tmp_path):
    """The first prediction is wrong, and the second has a doubtful gold."""
    records = [{"question": "Who is from Peru?", "sql": sql, "database": "books"} for sql in (GOLD, MISSPELT)]
    (tmp_path / "mine.json").write_text(json.dumps(records))
    (tmp_path / "p.txt").write_text(f"SELECT name FROM author\n{GOLD}\n")
    return wb.run_of_predictions(tmp_path / "p.txt", tmp_path / "mine.json")


@pytest.fixture
def diagnosed(run):
    inspection = wb.Inspection(run)
    inspection.frame()
    return inspection


def is_stored(run, **options):
    return wb.Inspection(run, **options).cause(0) is not None


@pytest.mark.slow
def test_what_a_survey_finds_is_there_when_the_run_is_reopened(run):
    first = wb.Inspection(run)
    assert first.count_causes(wait=False) == {}
    list(first.survey())
    reopened = wb.Inspection(run.id)
    assert reopened.count_causes(wait=False) == first.count_causes()
    assert reopened.select("doubtful", wait=False) == [1]
    assert [reopened.diagnosis(index) for index in (0, 1)] == [first.diagnosis(index) for index in (0, 1)]
    assert reopened.doubts(1) == first.doubts(1)


def test_each_rule_has_its_own():
    first = wb.load_dataset("teaching")[0]
    run = wb.run_of_predictions([{"question": first.question, "db_id": first.db_id, "sql": "SELECT 1"}], "teaching")
    wb.Inspection(run).frame()
    assert not is_stored(run, metric="ex")
    wb.Inspection(run, "ex").diagnosis(0)
    assert is_stored(run, metric="ex")
    assert is_stored(run)


def test_other_rows_in_the_database_outdate_it(run, diagnosed, books):
    with closing(sqlite3.connect(books.path)) as connection, connection:
        connection.execute("UPDATE author SET country = 'Peru' WHERE name = 'Bo'")
    assert not is_stored(run)


def test_a_corrected_gold_outdates_only_its_own(run, diagnosed):
    diagnosed.correct_gold(0, "SELECT country FROM author")
    assert not is_stored(run)
    assert wb.Inspection(run).cause(1) == diagnosed.cause(1)


def test_other_code_outdates_it_and_leaves_no_old_rows(run, diagnosed, monkeypatch):
    monkeypatch.setattr("workbench.inspection.stored_findings.code_digest", lambda: "a later version")
    assert not is_stored(run)
    wb.Inspection(run).frame()
    with transaction() as store:
        assert store.execute("SELECT count(*) FROM diagnosis").fetchone() == (4,)


def test_a_damaged_or_forgotten_one_is_worked_out_again(run, diagnosed):
    with transaction(write=True) as store:
        store.execute("UPDATE diagnosis SET record = '{'")
    assert wb.Inspection(run).diagnosis(0) == diagnosed.diagnosis(0)
    assert is_stored(run)
    diagnosed.forget(0)
    assert not is_stored(run)
