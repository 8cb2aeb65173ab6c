import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import workbench as wb
from workbench.datasets.schema_files import read_schemas
from workbench.sql.parse import parse, render

TRAIN, DEV = wb.load_dataset("teaching", "train"), wb.load_dataset("teaching")
EXAMPLES = [(data, example) for data in (TRAIN, DEV) for example in data]
DATABASES = [data.database(db_id) for data in (TRAIN, DEV) for db_id in data.db_ids]


@pytest.mark.parametrize(("data", "per_level", "databases"), [(TRAIN, 12, 3), (DEV, 6, 2)])
def test_every_level_has_its_share(data, per_level, databases):
    assert Counter(example.hardness for example in data) == dict.fromkeys(
        ["easy", "medium", "hard", "extra"], per_level
    )
    assert len(data.db_ids) == databases
    assert not data.notice


def test_the_splits_share_no_database():
    assert not set(TRAIN.db_ids) & set(DEV.db_ids)


def test_every_gold_and_partial_query_returns_rows():
    for data, example in EXAMPLES:
        for sql in [example.sql, *(step.sql for step in example.steps)]:
            assert data.database(example.db_id).fetch(sql).rows not in ([], [(None,)]), sql


def test_training_steps_are_distinct_and_end_in_the_whole_example():
    for example in TRAIN:
        assert example.steps[-1] == (example.question, example.sql)
        assert len({step.sql for step in example.steps}) == len(example.steps)


def test_no_gold_depends_on_a_tie():
    for data, example in EXAMPLES:
        tree = parse(example.sql)
        if order := tree.args.get("order"):
            limit = tree.args.get("limit")
            keys = tree.select(order.expressions[0].this.copy(), append=False)
            keys = keys.limit(int(limit.expression.name) + 1) if limit else keys
            rows = data.database(example.db_id).fetch(render(keys)).rows
            assert len(set(rows)) == len(rows), example.sql


@pytest.mark.parametrize("db", DATABASES, ids=lambda db: db.name)
def test_each_database_is_what_its_script_and_tables_json_say(db):
    with closing(sqlite3.connect(":memory:")) as built:
        built.executescript("PRAGMA foreign_keys = ON;" + (db.path.parent / "schema.sql").read_text())
        for table in db.schema.names:
            assert built.execute(f"SELECT * FROM {table}").fetchall() == db.fetch(f"SELECT * FROM {table}").rows
    described = read_schemas(DEV.path.parent / "tables.json")[db.name]
    assert [(t.name, t.column_names, t.primary_key, t.foreign_keys) for t in described.tables] == [
        (t.name, t.column_names, t.primary_key, t.foreign_keys) for t in db.schema.tables
    ]


@pytest.mark.parametrize(("data", "name"), [(TRAIN, "train_gold.sql"), (DEV, "dev_gold.sql")])
def test_the_gold_files_follow_the_examples(data, name):
    assert (data.path.parent / name).read_text().splitlines() == [f"{e.sql}\t{e.db_id}" for e in data]


def test_no_question_is_one_of_spiders(shared):
    spider = {e.question.lower() for s in ("dev", "train") for e in wb.load_dataset(shared / "datasets/spider", s)}
    assert not spider & {example.question.lower() for _, example in EXAMPLES}
