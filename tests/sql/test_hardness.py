import csv
import json

import pytest

from workbench.errors import SqlParseError
from workbench.sql.hardness import hardness


def test_equals_the_official_evaluator_on_spider_dev(shared):
    examples = json.loads((shared / "datasets/spider/dev.json").read_text())
    with (shared / "reference/spider-dev/hardness.csv").open() as file:
        expected = [row["hardness"] for row in csv.DictReader(file)]
    assert len(expected) == 1034
    assert [hardness(example["query"]) for example in examples] == expected


@pytest.mark.parametrize(
    ("sql", "level"),
    [
        ("SELECT 1", "easy"),
        ("SELECT a FROM t WHERE b > = 2", "easy"),
        ("SELECT a FROM t WHERE b LIKE 'x%'", "medium"),
        ("SELECT a FROM t WHERE b IN (SELECT b FROM u)", "hard"),
        ("SELECT count(*) FROM t WHERE b IN (SELECT b FROM u)", "hard"),
        ("SELECT count(*) FROM t WHERE b NOT IN (SELECT b FROM u)", "extra"),
        ("SELECT a FROM t UNION SELECT a FROM u UNION SELECT a FROM v ORDER BY a LIMIT 1", "hard"),
        ("WITH x AS (SELECT a FROM t) SELECT a FROM x", "hard"),
    ],
)
def test_levels(sql, level):
    assert hardness(sql) == level


def test_text_that_is_no_query_is_refused():
    with pytest.raises(SqlParseError):
        hardness("I cannot say")
