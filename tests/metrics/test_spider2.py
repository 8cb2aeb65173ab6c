"""Spider 2.0-lite: its layout, its rule, and golds that are tables."""

import json
import shutil

import pandas as pd
import pytest

import workbench as wb
from tests.fakes import Scripted
from workbench.datasets import GoldTable
from workbench.metrics.gold_tables import judge_table

GOLD = "name,n,note\nAna,1,x\nBo,,y\nCy,2.5,z\n"
COUNTS = "SELECT name, count(*) FROM author JOIN book USING (author_id) GROUP BY name"


@pytest.mark.parametrize(
    ("predicted", "official", "strict"),
    [
        (GOLD, True, True),
        ("b,a\n2.5,Cy\n1,Ana\n,Bo\n", True, True),
        ("a,b\nBo,1\nCy,\nAna,2.5\n", True, False),
        ("a,b,c\nAna,1,y\nBo,,z\nCy,2.5,x\n", True, False),
        ("a,b,more\nAna,1,7\nBo,,7\nCy,2.5,7\n", True, False),
        ("a,b\nAna,1\nBo,0\nCy,2.5\n", True, False),
        ("a,b\nAna,1\nBo,\nCy,2.509\n", True, False),
        ("a,b\nAna,1\nBo,\nCy,2.52\n", False, False),
        ("a\nAna\nBo\nCy\n", False, False),
        (GOLD + "Cy,2.5,z\n", False, False),
        ("name,n\n", False, False),
        ("", False, False),
    ],
)
def test_the_official_rule_and_the_strict_one_on_a_gold_table(predicted, official, strict):
    golds = [GoldTable("other\n0\n"), GoldTable(GOLD, columns=(0, 1))]
    assert [judge_table(golds, predicted, rule).correct for rule in ("spider2", "strict")] == [official, strict]


@pytest.mark.parametrize("rule", ["spider2", "strict"])
def test_order_counts_only_where_the_task_says_so(rule):
    verdicts = [judge_table([GoldTable("n\n1\n2\n", is_ordered=each)], "n\n2\n1\n", rule) for each in (False, True)]
    assert [verdict.correct for verdict in verdicts] == [True, False]


def test_the_rule_also_serves_gold_queries_and_unwraps_a_fence(books):
    assert wb.judge("SELECT year FROM book", "```sql\nSELECT 1, ifnull(year, 0) FROM book\n```", books, "spider2")


@pytest.fixture
def data(books, tmp_path):
    """Two cloud tasks, one on `books`, and one whose database is absent."""
    folder = tmp_path / "spider2-lite"
    tasks = [("bq001", "books", None), ("sf_bq002", "X", None), ("local001", "books", "a.md"), ("local002", "x", None)]
    files = {
        "spider2-lite.jsonl": "\n".join(
            json.dumps({"instance_id": name, "db": db, "question": f"{name}?", "external_knowledge": document})
            for name, db, document in tasks
        ),
        "resource/documents/a.md": "A book has one author.",
        "evaluation_suite/gold/spider2lite_eval.jsonl": "\n".join(
            json.dumps({"instance_id": name, "condition_cols": columns, "ignore_order": True})
            for name, columns in (("local001", [[0], [0, 1]]), ("local002", []))
        ),
        "evaluation_suite/gold/exec_result/local001_a.csv": "total,note\n4,x\n",
        "evaluation_suite/gold/exec_result/local001_b.csv": "name,n\nAna,2\nBo,1\nCy,1\n",
        "evaluation_suite/gold/exec_result/local002.csv": "a,b\n1,x\n2,y\n",
        "evaluation_suite/gold/exec_result/local002_a.csv": "overruled\n9\n",
        "resource/databases/spider2-localdb/books.sqlite": "",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shutil.copy(books.path, folder / "resource/databases/spider2-localdb")
    return wb.load_dataset(folder)


@pytest.fixture
def submission(tmp_path):
    (folder := tmp_path / "submission").mkdir()
    for name, text in {"local001.sql": COUNTS, "local002.csv": "a,b\n1,y\n2,x\n", "bq001.sql": "SELECT 1"}.items():
        (folder / name).write_text(text)
    return folder


def test_a_task_has_its_document_and_cloud_tasks_are_set_aside(data):
    assert data[2].evidence == "A book has one author."
    assert [example.index for example in data.runnable] == [2]
    assert "1 for BigQuery and 1 for Snowflake" in data.notice


def test_a_folder_of_queries_and_results_gets_both_verdicts(data, submission):
    expected = [[2, 1, 1], [3, 1, 0]]
    for table in (wb.score(data, submission), wb.run_of_predictions(submission, data).frame()):
        assert table[["index", "ex", "ex_strict"]].to_numpy().tolist() == expected


def test_the_command_lists_where_the_two_rules_differ(data, submission, command):
    lines = command("score", "--dataset", data.path, "--pred", submission).stdout.splitlines()
    assert lines[-4].split() == ["all", "2", "100.0", "50.0"]
    assert lines[-1].startswith("local002: The strict rule fails it.")


@pytest.mark.parametrize(("tables", "name"), [(False, "local001.sql"), (True, "local001.csv")])
def test_a_run_is_written_as_a_submission_that_scores_the_same(data, tmp_path, tables, name):
    run = wb.run_questions(data, method="standard", model=Scripted(COUNTS))
    assert run.results[0].verdicts == {"ex": 1, "ex_strict": 1}
    run.save_predictions(tmp_path / "out", tables=tables)
    assert [file.name for file in (tmp_path / "out").iterdir()] == [name]
    assert wb.score(data, tmp_path / "out")["ex"].dropna().tolist() == [1]


def test_a_submission_is_not_mixed_with_an_older_one(data, submission):
    with pytest.raises(wb.WorkbenchError, match=r"bq001\.sql, which is not from this run"):
        wb.run_of_predictions({"local001": COUNTS}, data).save_predictions(submission)


@pytest.fixture(scope="module")
def lite(shared):
    return wb.load_dataset(shared / "datasets/spider2-lite")


def test_altered_golds_get_the_official_evaluators_verdicts(shared, lite):
    scores = wb.score(lite, shared / "datasets/predictions/spider2-lite/altered-golds", metrics=["ex"])
    reference = pd.read_csv(shared / "reference/spider2-lite/altered-golds.csv")
    assert scores.dropna(subset="ex")[["instance_id", "ex"]].to_numpy().tolist() == reference.to_numpy().tolist()
    assert "74.8% of 135 tasks" in scores.attrs["settings"]["notice"]


def test_deepeyes_queries_pass_where_their_database_is_here(shared, lite):
    scores = wb.score(lite, shared / "datasets/predictions/spider2-lite/deepeye-deepseek-r1")
    assert scores["ex"].dropna().tolist() == [1, 1, 1, 1]


def test_real_gold_tables_pass_the_strict_rule(lite):
    assert all(judge_table([table], table.csv, "strict").correct for each in lite[::5] for table in each.gold_tables)
