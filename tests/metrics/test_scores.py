import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import workbench as wb
from workbench.errors import DatabaseBusy

RECENT = "SELECT title FROM book WHERE year > 2010"
LUCKY = "SELECT title FROM book WHERE year > 2008"
REWORDED = "SELECT title FROM book WHERE NOT year <= 2010"


def test_each_metric_has_its_own_view_and_a_bad_query_stops_nothing(make_dataset):
    data = make_dataset([RECENT, RECENT, RECENT, RECENT, "SELECT FROM"])
    scores = wb.score(data, [LUCKY, REWORDED, "DROP TABLE book", None, RECENT])
    assert scores[["ex", "em", "ts"]].to_numpy().tolist() == [[1, 1, 0], [1, 0, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert scores["outcome"].tolist() == ["mismatch", "match", "error", "no_sql", "gold_error"]
    assert scores["hardness"].tolist() == ["easy"] * 4 + ["unknown"]
    assert {"mode": "official", "suite": "generated", "seed": 0}.items() <= scores.attrs["settings"].items()
    assert wb.summarize(scores).loc["all"].tolist() == [5, 40, 20, 20]


def test_a_test_suite_pass_makes_every_component_right(make_dataset):
    scores = wb.score(make_dataset([RECENT] * 2), [REWORDED, RECENT.replace(">", ">=")], metrics=["components"])
    assert scores[["ts", "select", "where", "keywords"]].to_numpy().tolist() == [[1, 1, 1, 1], [0, 1, 0, 1]]
    assert scores["group_by"].isna().all()


def test_an_interaction_is_right_only_when_all_its_turns_are(make_dataset):
    scores = wb.score(make_dataset([[RECENT] * 3, [RECENT]]), [RECENT, "", RECENT, RECENT], metrics="ex,em")
    summary = wb.summarize(scores)
    assert summary.loc["all"].tolist() == [4, 75, 75]
    assert summary.loc["interactions"].tolist() == [2, 50, 50]


def test_a_set_without_databases_offers_what_needs_only_a_schema(shared):
    data = wb.load_dataset(shared / "datasets/bird")
    golds = [example.sql for example in data]
    scores = wb.score(data, golds)
    assert list(scores) == ["index", "db_id", "hardness", "em", "difficulty"]
    assert scores["em"].all()
    with pytest.raises(wb.WorkbenchError, match=r"absent.*em or components"):
        wb.score(data, golds, metrics="ex")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(([],), "0 predictions.*1 examples"), (([""], "lax"), "'lax'"), (([""], "strict", "ex,f1"), "'f1'")],
)
def test_bad_arguments_are_named(make_dataset, arguments, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        wb.score(make_dataset([RECENT]), *arguments)


def test_workers_give_the_same_table(make_dataset):
    data, predictions = make_dataset([RECENT] * 2), [LUCKY, REWORDED]
    with ThreadPoolExecutor(2) as executor:
        assert wb.score(data, predictions, executor=executor).equals(wb.score(data, predictions))


def test_a_run_gets_the_verdicts_that_score_gives(make_dataset):
    data, predictions, metrics = make_dataset([RECENT] * 3), [LUCKY, REWORDED, None], ["ex", "ex_strict", "em", "ts"]
    run = wb.run_of_predictions(predictions, data)
    assert run.frame()[metrics].equals(wb.score(data, predictions, metrics=metrics)[metrics])


def test_a_partial_file_is_scored_on_what_it_has_and_says_so(make_dataset, capsys):
    data, predictions = make_dataset([RECENT] * 3), [{"index": 2, "sql": RECENT}, {"index": 0, "sql": "SELECT 1"}]
    summary = wb.summarize(wb.score(data, predictions))
    assert summary.loc["all"].to_dict() == {"count": 3, "executed": 2, "ex": 50, "em": 50, "ts": 50}
    assert "2 of the 3 questions" in capsys.readouterr().err
    run = wb.run_of_predictions(predictions, data)
    assert [result.index for result in run.results] == [0, 2]
    assert "2 of the 3 questions" in run.remark


@pytest.mark.parametrize(
    ("spoilt", "words"),
    [
        (f"```sql {RECENT}```".encode(), "Markdown fence"),
        (RECENT.replace(" ", "\xa0").encode(), "no-break"),
        (f"{RECENT} AND title != \u2018a\u2019".encode(), "curly quote"),
        (RECENT.replace(" FROM", "\\nFROM").encode(), "an escape"),
        (f"{RECENT} AND title = 'é'".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_slip_that_fails_a_whole_file_is_told_once(make_dataset, tmp_path, capsys, spoilt, words):
    (tmp_path / "p.txt").write_bytes(b"\n".join([spoilt] * 3))
    data = make_dataset([RECENT] * 3)
    assert wb.score(data, tmp_path / "p.txt", metrics="ex")["ex"].sum() == 0
    assert capsys.readouterr().err.count(words) == 1
    assert wb.run_of_predictions(tmp_path / "p.txt", data).remark.count(words) == 1


def test_a_no_break_space_in_a_value_is_no_slip(make_dataset):
    scores = wb.score(make_dataset([RECENT]), ["SELECT 'a\xa0b'"], metrics="ex")
    assert scores.attrs["settings"]["notice"] == ""


def written_during(data, before, after):
    def progress(db_ids):
        with closing(sqlite3.connect(data.database_paths["books"])) as connection:
            connection.executescript(before)
            yield from db_ids
            connection.executescript(after)

    return progress


def test_rows_that_vanish_during_scoring_give_no_score(make_dataset):
    data = make_dataset([RECENT])
    gone, back = "CREATE TEMP TABLE kept AS SELECT * FROM book; DELETE FROM book", "INSERT INTO book SELECT * FROM kept"
    with pytest.raises(DatabaseBusy, match="books changed"):
        wb.score(data, ["SELECT name FROM author WHERE 0"], metrics="ex", progress=written_during(data, gone, back))


def test_a_write_that_changes_no_verdict_is_harmless(make_dataset):
    data = make_dataset([RECENT])
    progress = written_during(data, "CREATE TABLE log (line)", "INSERT INTO log VALUES (1)")
    assert wb.score(data, [REWORDED], metrics="ex", progress=progress)["ex"].tolist() == [1]
