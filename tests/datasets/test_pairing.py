import json
from dataclasses import replace
from random import Random

import pandas as pd
import pytest

import workbench as wb
from workbench.datasets import Example
from workbench.datasets.predictions import load_predictions

IDS, DB_IDS = [40, 2, 17, 3], ["shop", "shop", "zoo", "zoo"]
QUESTIONS = ["Who paid most?", "How many are there?", "How many are there?", "Which animals are older than 5?"]
EXAMPLES = [Example(QUESTIONS[i], "SELECT 1", DB_IDS[i], i, fields={"question_id": IDS[i]}) for i in range(4)]
WITH_IDS = replace(wb.load_dataset("teaching"), examples=tuple(EXAMPLES))
WITHOUT_IDS = replace(WITH_IDS, examples=tuple(replace(example, fields={}) for example in EXAMPLES))
FIELDS = {
    "question_id": IDS,
    "id": IDS,
    "index": range(4),
    "idx": range(1, 5),
    "question": QUESTIONS,
    "db_id": DB_IDS,
    "database": [f"data/{db_id}.sqlite" for db_id in DB_IDS],
}


def rows(order, *names):
    return [{"sql": f"SELECT {i}", **{name: FIELDS[name][i] for name in names}} for i in order]


def found(source, data=WITH_IDS):
    return {index: int(each.sql[7:]) for index, each in load_predictions(source, data).by_index.items()}


@pytest.mark.parametrize("order", [(2, 0, 3, 1), (3, 0, 2)], ids=["whole", "partial"])
@pytest.mark.parametrize(
    "names", ["question_id", "id", "index", "idx", "question db_id", "question database", "question_id question db_id"]
)
def test_rows_in_any_order_find_their_questions(order, names):
    assert found(rows(order, *names.split())) == {index: index for index in order}


@pytest.mark.parametrize(
    "source",
    [
        {str(IDS[i]): f"SELECT {i}" for i in (1, 0, 3, 2)},
        {i: f"SELECT {i}" for i in (1, 0, 3, 2)},
        {"99": "SELECT 9"} | {str(IDS[i]): f"SELECT {i}" for i in range(4)},
        [{"question_id": i, "sql": f"SELECT {i}"} for i in (1, 0, 3, 2)],
        [{"index": place, **row} for place, row in enumerate(rows((3, 2, 1, 0), "question", "db_id"))],
        [{**row, "question": f" {row['question'].upper()[:-1]} ?"} for row in rows((3, 2, 1, 0), "question", "db_id")],
        [{**row, "question": row["question"] + " Hint: none."} for row in rows(range(4), "question")],
        pd.DataFrame(rows((3, 2, 1, 0), "question_id")).astype({"question_id": float}),
        rows((3, 2, 1, 0, 0), "question_id"),
    ],
    ids=["by id", "by position", "of a larger set", "renumbered", "sorted", "respelt", "with hints", "frame", "twice"],
)
def test_other_ways_to_say_which_question(source):
    assert found(source) == {0: 0, 1: 1, 2: 2, 3: 3}


def test_lines_for_one_whole_database_are_paired_with_its_questions():
    assert found(["SELECT 2\tzoo", "SELECT 3\tzoo"]) == {2: 2, 3: 3}


@pytest.mark.parametrize(
    ("source", "data", "message"),
    [
        ([{"question_id": 40, "sql": "SELECT 0", "question": QUESTIONS[3]}], WITH_IDS, "but that example asks"),
        ([{"question_id": 40, "sql": "SELECT 0", "db_id": "zoo"}], WITH_IDS, "for the database 'zoo'"),
        ([{"question_id": 41, "sql": "SELECT 0"}], WITH_IDS, "question_id '41', which is not in"),
        ([{"question_id": 40, "sql": sql} for sql in ("SELECT 0", "SELECT 1")], WITH_IDS, "the same question"),
        ({"2": "SELECT 1", "3": "SELECT 3", "17": "SELECT 2", "41": "SELECT 0"}, WITH_IDS, "'41', which is not in"),
        ({"2": "SELECT 1", "3": "SELECT 3"}, WITH_IDS, "Cannot tell which questions"),
        (rows((3, 2, 1, 0), "question"), WITH_IDS, "fits the examples 1 and 2"),
        ([*rows(range(3), "question", "db_id"), {"sql": "SELECT 3", "question": "Eh?"}], WITH_IDS, "does not ask"),
        (rows((3, 2, 1, 0), "question_id"), WITHOUT_IDS, "out of order"),
        (rows((1, 3), "question_id"), WITHOUT_IDS, "Cannot tell which questions"),
        (rows((2, 3, 0, 1), "database"), WITHOUT_IDS, "another order"),
        (rows(range(3)), WITHOUT_IDS, "3 predictions.*4 examples"),
    ],
)
def test_a_row_that_contradicts_or_leaves_doubt_is_refused(source, data, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        found(source, data)


@pytest.fixture(scope="module")
def mini_dev(shared):
    return wb.load_dataset(shared / "datasets/bird-mini-dev")


@pytest.mark.parametrize("names", [("question_id", "question"), ("question", "db_id")])
def test_birds_questions_in_order_of_completion(shared, mini_dev, tmp_path, names):
    ordered = load_predictions(shared / "datasets/predictions/bird-mini-dev/gpt-4.json", mini_dev).by_index
    examples = Random(0).sample(mini_dev.runnable, 167)
    records = [{"sql": ordered[each.index].sql, **{name: each.fields[name] for name in names}} for each in examples]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, records)))
    given = load_predictions(tmp_path / "p.jsonl", mini_dev)
    assert {index: each.sql for index, each in given.by_index.items()} == {
        e.index: ordered[e.index].sql for e in examples
    }
    assert "167 of the 500" in given.notices[0]


def test_predictions_for_all_of_bird_dev_serve_mini_dev(shared, mini_dev):
    path = shared / "datasets/predictions/bird-dev/deepeye-gemma3-27b.json"
    given, by_id = load_predictions(path, mini_dev).by_index, json.loads(path.read_bytes())
    assert [given[e.index].sql for e in mini_dev] == [by_id[str(e.fields["question_id"])].strip() for e in mini_dev]


def test_a_real_pipelines_shuffled_trace_scores_as_its_last_stage(shared, mini_dev):
    scores = wb.score(mini_dev, shared / "datasets/traces/rsl-sql-gpt-4o.jsonl", metrics="ex")
    stages = json.loads((shared / "reference/traces/rsl-sql-gpt-4o.json").read_bytes())
    assert scores["ex"].sum() == stages["correction"]["right"]
