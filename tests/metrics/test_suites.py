import json
import sqlite3
import threading
from contextlib import closing

import pytest

import workbench as wb
from workbench.errors import Stopped
from workbench.files import shipped
from workbench.metrics import suites
from workbench.metrics.mutants import mutants
from workbench.metrics.suites import suite_for
from workbench.runs.judging import Judge

RECENT = "SELECT title FROM book WHERE year > 2010"
PERUVIANS = "FROM author WHERE country = 'Peru'"
PROLIFIC = "SELECT name FROM author JOIN book USING (author_id) GROUP BY author_id HAVING count(*) > 40"


def contents(suite):
    return [database.content for database in suite.databases("strict")]


def test_mutants_cover_every_kind_of_mistake(books):
    gold = f"{RECENT} AND title LIKE 'a%' UNION SELECT DISTINCT max(name) FROM author ORDER BY 1 LIMIT 2"
    assert {mutant.kind for mutant in mutants(gold, books.schema.names)} == {
        *("drop predicate", "drop clause", "operator", "constant", "column"),
        *("aggregate", "direction", "limit", "set operator", "distinct"),
    }


def test_a_suite_fails_mutants_that_it_was_not_distilled_with():
    data = wb.load_dataset("teaching")
    verdicts = []
    for db_id in data.db_ids:
        db, golds = data.database(db_id), [example.sql for example in data if example.db_id == db_id]
        suite = suite_for(db, golds)
        for gold in golds:
            unseen = set(mutants(gold, db.schema.names, seed=1)) - set(mutants(gold, db.schema.names))
            verdicts += [suite.judge(gold, mutant.sql).outcome for mutant in unseen]
    assert verdicts.count("mismatch") > 50
    assert verdicts.count("match") <= 0.02 * len(verdicts)


@pytest.mark.parametrize(
    ("gold", "prediction", "official", "strict"),
    [
        (RECENT, RECENT.replace("> 2010", ">= 2011"), True, True),
        (RECENT, RECENT.replace(">", ">="), False, False),
        (PROLIFIC, PROLIFIC.replace(">", ">="), False, False),
        (PROLIFIC.replace("40", "500"), PROLIFIC.replace("> 40", ">= 500"), False, False),
        (PROLIFIC.replace("40", "500"), PROLIFIC.replace("> 40", ">= 501"), True, True),
        ("SELECT count(*) FROM author", "SELECT count(name) FROM author", True, False),
        (f"SELECT count(*) {PERUVIANS}", f"SELECT count(name) {PERUVIANS}", True, False),
        ("SELECT count(*) FROM author", "SELECT count(DISTINCT author_id) FROM author", True, True),
        ("SELECT title FROM book", "SELECT title FROM book JOIN author USING (author_id)", True, False),
    ],
)
def test_queries_that_agree_on_the_original(books, gold, prediction, official, strict):
    suite = suite_for(books, [gold])
    assert wb.judge(gold, prediction, books).correct
    assert [suite.judge(gold, prediction, mode).correct for mode in ("official", "strict")] == [official, strict]


def test_comparing_a_key_with_text_does_not_empty_the_tables(books):
    suite = suite_for(books, ["SELECT title FROM book, author WHERE name = book.author_id OR book_id = 'x'"])
    assert all(database.fetch("SELECT * FROM book").rows for database in suite.databases("official"))


def test_the_original_database_is_part_of_the_suite(books):
    gold, prediction = "SELECT count(*) FROM book", "SELECT count(year) FROM book"
    assert not suite_for(books, [gold]).judge(gold, prediction, "official").correct


def test_a_suite_is_seeded_and_cached_and_a_bad_cache_is_rebuilt(awkward, private_home):
    golds = ['SELECT "a""b" FROM "order" WHERE total > 3', "SELECT weight FROM heavy"]
    first = contents(suite_for(awkward, golds))
    path = min((private_home / "suites").iterdir())
    stored, written = path.read_text(), path.stat().st_mtime_ns
    assert contents(suite_for(awkward, golds[::-1])) == first
    assert path.stat().st_mtime_ns == written
    for damaged in (stored[:100], json.dumps({"version": 0, "databases": []})):
        path.write_text(damaged)
        assert contents(suite_for(awkward, golds)) == first
    assert contents(suite_for(awkward, golds, seed=1)) != first


def test_generated_databases_respect_keys_and_fill_every_kind_of_table(awkward):
    suite = suite_for(awkward, ["SELECT pay FROM staff WHERE pay > 3"])
    orphans = """
        SELECT 1 FROM part WHERE (o, n) NOT IN (SELECT o, n FROM line) AND o NOTNULL AND n NOTNULL
        UNION SELECT 1 FROM line WHERE o NOT IN (SELECT "the id" FROM "order")
        UNION SELECT 1 FROM staff WHERE boss NOT IN (SELECT id FROM staff)
        UNION SELECT 1 FROM staff WHERE team NOT IN (SELECT id FROM team) AND team NOTNULL
    """
    assert not any(database.fetch(orphans).rows for database in suite.databases("strict"))
    for table in ("part", "staff", "team", "heavy", "memo"):
        assert any(database.fetch(f"SELECT * FROM {table}").rows for database in suite.databases("strict"))


@pytest.mark.parametrize("where", ["set/database/books", "datasets/test-suites/database/books"])
def test_an_official_suite_is_used_where_there_is_one(make_dataset, books, tmp_path, monkeypatch, where):
    data = make_dataset([RECENT] * 2)
    monkeypatch.setenv("WORKBENCH_DATASETS", str(tmp_path / "datasets"))
    (tmp_path / where).mkdir(parents=True, exist_ok=True)
    (tmp_path / where / "booksv515patch2.sqlite").write_bytes(books.path.read_bytes())
    with closing(sqlite3.connect(tmp_path / where / "booksv515patch2.sqlite")) as connection:
        connection.executescript("INSERT INTO book VALUES (5, 'Haze', 1, 2007)")
    scores = wb.score(data, [RECENT.replace("2010", "2006"), RECENT.replace("2010", "2008")])
    assert (scores["ex"].tolist(), scores["ts"].tolist()) == ([1, 1], [0, 1])
    assert scores.attrs["settings"]["suite"] == "official"


def test_unrelated_databases_in_one_folder_are_not_a_suite(books, awkward):
    assert books.path.parent == awkward.path.parent
    assert suite_for(books, [RECENT]).kind == "generated"


@pytest.mark.parametrize("name", ["books_backup", "books (copy)", "books.2024-05-01", "books_v2", "old"])
def test_a_copy_beside_a_database_is_not_a_suite(make_dataset, books, name):
    data = make_dataset([RECENT])
    data.database_paths["books"].with_name(f"{name}.sqlite").write_bytes(books.path.read_bytes())
    assert wb.score(data, [RECENT]).attrs["settings"]["suite"] == "generated"


def test_a_failure_that_needs_nulls_says_so(books):
    gold = "SELECT count(*) FROM author"
    assert "weaker proof" in suite_for(books, [gold]).judge(gold, "SELECT count(name) FROM author").reason


def test_a_golds_databases_do_not_depend_on_the_other_golds(books, tmp_path, monkeypatch):
    together = suite_for(books, [f"SELECT name {PERUVIANS} AND name = 'Zed'", PROLIFIC, RECENT])
    among_others = contents(together)
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "another home"))
    assert [content for content in contents(suite_for(books, [RECENT])) if content not in among_others] == []


def test_nothing_is_generated_for_a_question_that_was_not_asked_or_failed(make_dataset, private_home):
    data = make_dataset([RECENT, PROLIFIC, f"SELECT name {PERUVIANS}"])
    judge = Judge(data)
    judge.result(data[1], "SELECT 1")
    assert not (private_home / "suites").exists()
    judge.result(data[0], RECENT.replace("> 2010", ">= 2011"))
    assert len(list((private_home / "suites").iterdir())) == 2  # the common databases, and those of this gold


def test_a_slow_suite_reports_and_stops_when_asked(make_dataset, monkeypatch):
    monkeypatch.setattr(suites, "SECONDS_BETWEEN_NOTICES", -1)
    data, stop, notices = make_dataset([RECENT]), threading.Event(), []
    watch = wb.Watch(on_notice=lambda notice: (notices.append(notice), stop.set()), stop=stop)
    with pytest.raises(Stopped):
        Judge(data).result(data[0], RECENT.replace("> 2010", ">= 2011"), watch=watch)
    assert [notice[:27] for notice in notices] == ["Test suite of books: 0 of 1"]


def test_of_the_bundled_cases_only_a_tie_fools_the_strict_suite():
    cases = json.loads((shipped("data") / "metrics/cases.json").read_bytes())["cases"]
    suite = suite_for(wb.load_dataset("teaching").database("outdoor_shop"))
    fooled = [each["case"] for each in cases if suite.judge(each["gold"], each["prediction"]).correct != each["right"]]
    assert fooled == ["Right, keeps every tied row"]
