import json
import sqlite3
from contextlib import closing

import pytest

import workbench as wb
from workbench.metrics.suites import suite_for

RECENT = "SELECT title FROM book WHERE year > 2010"
PER_AUTHOR = "SELECT name, count(*) FROM author JOIN book USING (author_id) GROUP BY"
NEWEST = "SELECT title FROM book ORDER BY year DESC LIMIT 1"
COUNT = "SELECT count(*) FROM author"

# gold, prediction, the fewest rows that show it, what they need
CASES = [
    (RECENT, RECENT.replace(">", ">="), 2, ()),
    (NEWEST, NEWEST.replace("DESC", "ASC"), 3, ()),
    ("SELECT DISTINCT country FROM author", "SELECT country FROM author", 2, ()),
    (f"{PER_AUTHOR} name HAVING count(*) > 5", f"{PER_AUTHOR} name HAVING count(*) > 6", 7, ()),
    (COUNT, "SELECT count(country) FROM author", 1, ("NULLs",)),
    (NEWEST, "SELECT title FROM book WHERE year = (SELECT max(year) FROM book)", 3, ("ties at a LIMIT",)),
    (f"{PER_AUTHOR} author_id", f"{PER_AUTHOR} name", 4, ("repeated names",)),
    (COUNT, "SELECT sum(1) FROM author", 0, ("an empty table",)),
    (f"{COUNT} WHERE country = 'Peru'", f"{COUNT} WHERE country = 'Peru' GROUP BY country", 0, ("an empty table",)),
    (RECENT, f"{RECENT} LIMIT 2", 4, ()),
]


def assert_proves(found, gold, prediction, path):
    assert wb.judge(gold, prediction, found.save(path)).outcome == "mismatch"
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []


@pytest.mark.parametrize(("gold", "prediction", "rows", "needs"), CASES)
def test_the_example_is_smallest_and_says_what_it_needs(books, tmp_path, gold, prediction, rows, needs):
    found = wb.counterexample(gold, prediction, books)
    assert (found.row_count, found.needs) == (rows, needs)
    assert found.is_weak == ("weaker proof" in found.summary) == bool(needs)
    assert found.difference.gold.marked_rows or found.difference.prediction.marked_rows
    assert_proves(found, gold, prediction, tmp_path / "proof.sqlite")


@pytest.mark.parametrize(
    ("gold", "prediction"),
    [
        ('SELECT "a""b" FROM "order" WHERE twice > 6', 'SELECT "a""b" FROM "order" WHERE total > 6'),
        ("SELECT o FROM heavy", "SELECT o FROM part"),
        (
            "SELECT a.pay FROM staff a JOIN staff b ON a.boss = b.id",
            "SELECT b.pay FROM staff a JOIN staff b ON a.boss = b.id",
        ),
    ],
)
def test_awkward_schemas_are_respected_in_both_saved_forms(awkward, make_database, tmp_path, gold, prediction):
    found = wb.counterexample(gold, prediction, awkward)
    assert_proves(found, gold, prediction, tmp_path / "proof.sqlite")
    rebuilt = make_database(found.save(tmp_path / "proof.sql").read_text())
    assert wb.judge(gold, prediction, rebuilt).outcome == "mismatch"


@pytest.mark.parametrize(
    "prediction",
    [
        *(RECENT, "SELECT title FROM book WHERE 2010 < year", "SELECT nmae FROM book", "DELETE FROM book", None),
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
    ],
)
def test_there_is_none_for_the_same_meaning_or_a_query_that_does_not_run(books, prediction):
    assert wb.counterexample(RECENT, prediction, books) is None


def test_a_difference_on_one_rare_real_row_is_found(make_database, tmp_path):
    db = make_database(
        """
        CREATE TABLE word (id INTEGER PRIMARY KEY, spelling TEXT);
        WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 500) INSERT INTO word SELECT i, 'w' || i FROM n;
        INSERT INTO word VALUES (501, 'incomprehensibilities');
        """
    )
    gold, prediction = (f"SELECT id FROM word WHERE length(spelling) {operator} 21" for operator in (">=", ">"))
    found = wb.counterexample(gold, prediction, db)
    assert found.tables["word"].rows == [(501, "incomprehensibilities")]
    assert_proves(found, gold, prediction, tmp_path / "proof.sqlite")


@pytest.fixture
def playlists(make_database):
    return make_database(
        """
        CREATE TABLE list (list_id INTEGER PRIMARY KEY, name TEXT NOT NULL);
        CREATE TABLE song (song_id INTEGER PRIMARY KEY, title TEXT NOT NULL);
        CREATE TABLE entry (list_id INT REFERENCES list, song_id INT REFERENCES song, PRIMARY KEY (list_id, song_id));
        INSERT INTO list VALUES (1, 'Road'), (2, 'Rain');
        INSERT INTO song VALUES (1, 'Dust'), (2, 'Echo'), (3, 'Fern');
        INSERT INTO entry VALUES (1, 1), (1, 2), (2, 2);
        """
    )


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT list_id FROM entry GROUP BY list_id HAVING count(*) > 5", 11),
        ("SELECT title FROM song JOIN entry USING (song_id) GROUP BY song_id HAVING count(DISTINCT list_id) > 8", 17),
        ("SELECT name FROM list l WHERE (SELECT count(*) FROM entry WHERE list_id = l.list_id) > 12", 25),
    ],
)
def test_a_threshold_on_a_many_to_many_table_is_reached(playlists, query, rows):
    lucky = query.replace(">", ">=")
    assert wb.counterexample(query, lucky, playlists).row_count == rows
    assert not suite_for(playlists, [query]).judge(query, lucky).correct
    assert wb.diagnose(query, lucky, playlists).cause != "correct"


def test_the_seed_fixes_the_rows(books):
    rows = [wb.counterexample(NEWEST, RECENT, books.path, seed=seed).inserts() for seed in (0, 0, 1, 2, 3)]
    assert rows[0] == rows[1]
    assert len(set(rows)) > 1


def test_saving_replaces_only_an_earlier_example(books, tmp_path):
    found, content = wb.counterexample(RECENT, NEWEST, books), books.path.read_bytes()
    for name in ("proof.sqlite", "proof.sql"):
        assert found.save(tmp_path / name).read_bytes() == found.save(tmp_path / name).read_bytes()
    with pytest.raises(wb.WorkbenchError, match="not a saved counter-example"):
        found.save(books.path)
    assert books.path.read_bytes() == content


def test_the_shared_lookalikes(shared, make_database):
    cases = json.loads((shared / "cases/lookalikes.json").read_text())
    db = make_database(cases["database"])
    for case in cases["cases"]:
        assert (wb.counterexample(case["gold"], case["prediction"], db) is None) is case["same"], case["name"]
        if case["same"]:
            assert suite_for(db, [case["gold"]]).judge(case["gold"], case["prediction"]).correct, case["name"]


@pytest.fixture
def sales(make_database):
    return make_database(
        """
        CREATE TABLE sale (id INTEGER PRIMARY KEY, day TEXT, stamp DATETIME, us_day TEXT, month TEXT, qty INT,
            seats REAL, price REAL, code TEXT, land TEXT, paid INT, zip TEXT, note TEXT);
        WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 30), d AS (SELECT i, 2455600 + i * 31.37 AS t FROM n)
        INSERT INTO sale SELECT i, date(t), datetime(t), strftime('%m/%d/%Y', t), strftime('%Y%m', t), i % 9 + 1,
            i * 3, i * 7.25, substr('AABBCC', i % 3 * 2 + 1, 2), iif(i % 2, 'France', 'Peru'), i % 2,
            printf('%05d', i * 411), iif(i % 4, 'Note ' || i, NULL) FROM d;
        """
    )


def proof_of(db, one, other):
    return wb.counterexample(*(f"SELECT id FROM sale WHERE {condition}" for condition in (one, other)), db)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("day BETWEEN '2012-10-01' AND '2012-12-31'", "day >= '2012-10-01' AND day < '2013-01-01'"),
        ("strftime('%m', day) = '03'", "day LIKE '%-03-%'"),
        ("substr(stamp, 1, 7) = '2012-02'", "date(stamp) BETWEEN '2012-02-01' AND '2012-02-29'"),
        ("us_day LIKE '%2012'", "substr(us_day, 7) = '2012'"),
        ("month BETWEEN '201201' AND '201212'", "month LIKE '2012%'"),
        ("seats > 10", "seats >= 11"),
        ("price > 20", "price >= 20.01"),
        ("qty * price > 30 AND qty > 2.5", "price * qty > 30 AND qty >= 3"),
        ("code = 'BB'", "code LIKE '%bb%'"),
        ("land = 'France'", "lower(land) = 'france'"),
        ("land = 'Chad'", "land LIKE 'CHAD'"),
        ("paid = 1", "paid != 0"),
        ("zip = '00411'", "CAST(zip AS INT) = 411"),
    ],
)
def test_no_impossible_value_tells_queries_apart(sales, one, other):
    assert proof_of(sales, one, other) is None


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("stamp BETWEEN '2015-01-01' AND '2015-12-31'", "stamp LIKE '2015%'"),
        ("day > '2019-02-28'", "day > '2019-03-01'"),
        ("strftime('%Y', day) > '1999'", "strftime('%Y', day) >= '1999'"),
        ("2030 - strftime('%Y', day) > 60", "2030 - strftime('%Y', day) >= 60"),
        ("julianday(stamp) - julianday(day) > 400", "julianday(stamp) - julianday(day) > 401"),
        ("(qty + 3) * 2 > 90", "(qty + 3) * 2 >= 90"),
        ("qty * price > 7000", "qty * price >= 7000"),
        ("price / qty < 0.5", "price / qty <= 0.5"),
        ("price > 900", "price > 900.5"),
        ("note LIKE '%gift%'", "note LIKE 'gift%'"),
        ("note != 'x'", "1"),
        ("id IN (SELECT id FROM (SELECT id, qty * 5 AS n FROM sale) WHERE n = 385)", "0"),
    ],
)
def test_a_boundary_that_no_real_row_lies_on_gives_a_strong_proof(sales, one, other):
    assert not proof_of(sales, one, other).is_weak


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ("qty = qty", "1", "a NULL in sale.qty, which has none"),
        ("land = 'France'", "land LIKE '%France%'", "unlike those stored in sale.land"),
        ("qty > 0", "qty != 0", "unlike those stored in sale.qty"),
    ],
)
def test_a_weaker_proof_says_what_the_real_data_lacks(sales, one, other, words):
    assert words in proof_of(sales, one, other).caveat
