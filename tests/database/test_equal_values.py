"""Values that an engine holds equal are judged equal, whatever their types, and others are not."""

import pytest

import workbench as wb
from workbench.datasets import Example
from workbench.metrics.soft_f1 import soft_f1

SALES = """
CREATE TABLE sale (id INT PRIMARY KEY, day DATE, code CHAR(5), weight REAL);
INSERT INTO sale VALUES (1, '2024-01-01', 'ab', 0.1), (2, '2024-03-01', 'abc', 2.7);
"""
WEIGHTS = """
CREATE TABLE parcel (id INT PRIMARY KEY, weight REAL);
INSERT INTO parcel SELECT i, (i * 7919 % 1000 + 1) / 100.0 FROM generate_series(1, 50000) AS n(i);
"""
EQUAL = [
    ("date_trunc('month', day)", "day"),
    ("CAST(day AS TIMESTAMPTZ)", "day"),
    ("CAST(day AS TIMESTAMP)", "CAST(CAST(day AS TIMESTAMP) AS TEXT)"),
    ("TIMESTAMPTZ '2024-01-01 10:00:00.5'", "TIMESTAMP '2024-01-01 10:00:00.5'"),
    ("TIMESTAMPTZ '2024-01-01 10:00:00+02'", "TIMESTAMPTZ '2024-01-01 08:00:00+00'"),
    ("code", "CAST(code AS TEXT)"),
    ("weight", "CASE id WHEN 1 THEN 0.1 ELSE 2.7 END"),
    ("weight", "CAST(weight AS DOUBLE PRECISION)"),
    ("INTERVAL '1 day 2 hours'", "INTERVAL '26 hours'"),
    ("INTERVAL '1 day' - INTERVAL '90 minutes'", "INTERVAL '22 hours 30 minutes'"),
    ("INTERVAL '1 year'", "INTERVAL '12 months'"),
    ("""CAST('{"a": 1.0, "b": 2}' AS JSON)""", """CAST('{"b":2,"a":1}' AS JSON)"""),
]
DIFFERENT = [
    ("day + INTERVAL '1 second'", "day"),
    ("INTERVAL '1 month'", "INTERVAL '30 days'"),
    ("INTERVAL '1 year'", "INTERVAL '360 days'"),
    ("INTERVAL '1 hour'", "INTERVAL '-1 hour'"),
    ("CAST('ab ' AS TEXT)", "CAST('ab' AS TEXT)"),
    ("CAST('2024-01-01 00:00:00' AS TEXT)", "CAST('2024-01-01' AS TEXT)"),
    ("CAST(12345.67 AS REAL)", "12345.68"),
    ("weight, 1234567.01", "weight, 1234567.02"),
    ("CAST(16000001 AS REAL)", "16000002"),
]


@pytest.fixture(params=["duckdb", "postgresql"])
def engine(request):
    return request.param


def judged_equal(pairs, db, mode):
    return [pair for pair in pairs if wb.judge(*(f"SELECT {each} FROM sale" for each in pair), db, mode).correct]


@pytest.mark.parametrize("mode", ["strict", "spider", "bird"])
def test_types_do_not_decide_a_verdict(make_on, engine, mode):
    db = make_on(engine, SALES)
    assert judged_equal(EQUAL, db, mode) == EQUAL
    assert judged_equal(DIFFERENT, db, mode) == []


def test_no_other_judge_tells_a_month_from_its_date(make_on, engine):
    db = make_on(engine, SALES)
    gold = "SELECT date_trunc('month', day) FROM sale"
    prediction = "SELECT CAST(date_trunc('month', day) AS DATE) FROM sale"
    assert soft_f1(Example("Months?", gold, "sales"), prediction, db) == 1
    assert wb.counterexample(gold, prediction, db, timeout=0.5) is None


def test_money_is_a_number(make_on):
    db = make_on("postgresql", "CREATE TABLE t (price MONEY); INSERT INTO t VALUES (1234.5), (-0.07), (3), (NULL)")
    assert db.fetch("SELECT price FROM t").rows == [(1234.5,), (-0.07,), (3.0,), (None,)]
    assert wb.judge("SELECT sum(price) FROM t", "SELECT sum(price::numeric) FROM t", db).correct
    assert wb.counterexample("SELECT price FROM t", "SELECT price FROM t WHERE price > 0::money", db) is not None


def test_the_hour_that_comes_twice_is_two_hours(postgres):
    db = wb.Database(postgres.address(postgres.create(SALES)) + "?options=-cTimeZone%3DEurope/Berlin")
    first, second = (f"SELECT TIMESTAMPTZ '2024-10-27 {hour}:30+00'" for hour in ("00", "01"))
    assert not wb.judge(first, second, db).correct
    assert wb.judge("SELECT date_trunc('month', day) FROM sale", "SELECT day FROM sale", db).correct


@pytest.mark.parametrize(
    ("prediction", "is_right"),
    [
        ("SELECT sum(weight) FROM (SELECT weight FROM parcel ORDER BY weight DESC) AS sorted", True),
        ("SELECT sum(weight ORDER BY weight) FROM parcel", True),
        ("SELECT sum(part) FROM (SELECT sum(weight) AS part FROM parcel GROUP BY id % 7) AS parts", True),
        ("SELECT avg(weight) * count(*) FROM parcel", True),
        ("SELECT sum(weight) FROM parcel WHERE id <> 10", False),
    ],
)
def test_a_sum_of_reals_is_the_same_in_any_order_but_not_without_a_row(make_on, engine, prediction, is_right):
    assert wb.judge("SELECT sum(weight) FROM parcel", prediction, make_on(engine, WEIGHTS)).correct == is_right


def test_duckdb_gives_its_values_whole(make_on):
    db = make_on("duckdb", SALES)
    outputs = {
        "INTERVAL '14 months 3 days'": "1 year 2 months 3 days",
        "weight": 2.7,
        "TIMESTAMP_NS '2024-01-01 00:00:00.123456789'": "2024-01-01 00:00:00.123456789",
        "{'FLOAT': [weight], 'wait': INTERVAL 1 MONTH}": '{"FLOAT": [2.7], "wait": "1 month"}',
        "CAST('FLOAT,' AS ENUM('FLOAT,', 'b'))": "FLOAT,",
    }
    result = db.fetch(f"SELECT {', '.join(outputs)}, CAST(day AS TIMESTAMPTZ) AS at FROM sale ORDER BY id DESC; -- end")
    assert result.rows[0][:-1] == tuple(outputs.values())
    assert result.rows[0][-1].startswith("2024-03-01 00:00:00")
    assert result.columns[-1] == "at"


@pytest.mark.parametrize(("engine", "kind", "digits"), [("duckdb", "HUGEINT", 30), ("postgresql", "NUMERIC", 400)])
def test_a_huge_integer_stands_beside_a_null(make_on, engine, kind, digits):
    db = make_on(engine, f"CREATE TABLE t (n {kind}); INSERT INTO t VALUES ('{10**digits + 1}'), (NULL)")
    assert db.run("SELECT n FROM t")["n"].tolist() == [10**digits + 1, None]
    assert not wb.judge("SELECT n, 0.5 FROM t", "SELECT n + 1, 0.5 FROM t", db).correct
