import json
import re
from itertools import chain, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.diagnosis import causes
from workbench.errors import InputError
from workbench.metrics.mutants import mutants

TITLES = "SELECT title FROM book"
CHILEAN = "SELECT name FROM author WHERE country = 'Chile'"
JOINED = "SELECT b.title FROM book AS b JOIN author AS a ON b.author_id = a.author_id"
WROTE = "SELECT name FROM author WHERE author_id IN (SELECT author_id FROM book WHERE year"
BY_COUNTRY = "FROM author GROUP BY country"

# cause, gold, prediction, words of the explanation
ONE_EDIT = [
    ("wrong value", CHILEAN, CHILEAN.replace("Chile", "chile"), "author.country stores 'Chile', and never 'chile'"),
    ("wrong column", CHILEAN, CHILEAN.replace("name", "country"), "Replace country with name"),
    ("wrong table", "SELECT author_id FROM book", "SELECT author_id FROM author", "Read book in place of author"),
    ("missing join", "SELECT name FROM author JOIN book USING (author_id)", "SELECT name FROM author", "Join book"),
    ("extra join", "SELECT name FROM author", "SELECT name FROM author JOIN book USING (author_id)", "not join book"),
    ("wrong join", JOINED, JOINED.replace("b.author_id", "b.book_id"), "book.book_id with book.author_id"),
    ("missing condition", f"{CHILEAN} AND name > 'B'", CHILEAN, "Add the condition name > 'B'"),
    ("extra condition", CHILEAN, f"{CHILEAN} AND name > 'B'", "Remove the condition name > 'B'"),
    ("wrong condition", f"{CHILEAN} OR name = 'Cy'", f"{CHILEAN} AND name = 'Cy'", "Replace AND with OR"),
    ("wrong condition", f"{WROTE} > 2005)", f"{WROTE} >= 2005)", "Replace >= with > in year >= 2005"),
    ("wrong aggregate", "SELECT max(year) FROM book", "SELECT min(year) AS y FROM book", "MIN(year) with MAX(year)"),
    ("wrong grouping", f"SELECT count(*) {BY_COUNTRY}", "SELECT count(*) FROM author", "Add GROUP BY country"),
    ("wrong ordering", f"{TITLES} ORDER BY year DESC", f"{TITLES} ORDER BY year", "descending, not ascending"),
    ("wrong ordering", f"{TITLES} ORDER BY year LIMIT 2", f"{TITLES} ORDER BY year LIMIT 1", "LIMIT 1 with LIMIT 2"),
    ("DISTINCT", "SELECT DISTINCT year FROM book", "SELECT year FROM book", "Add DISTINCT"),
    ("DISTINCT", "SELECT count(DISTINCT year) FROM book", "SELECT count(year) FROM book", "DISTINCT year"),
    ("missing output column", "SELECT year, title FROM book ORDER BY 2", f"{TITLES} ORDER BY 1", "Add the output year"),
    (
        "extra output column",
        f"SELECT country {BY_COUNTRY} ORDER BY count(*)",
        f"SELECT country, count(*) AS n {BY_COUNTRY} ORDER BY n",
        "Remove the output COUNT(*)",
    ),
    ("wrong set operation", f"{CHILEAN} EXCEPT {TITLES}", f"{CHILEAN} UNION {TITLES}", "Replace UNION with EXCEPT"),
    ("wrong set operation", f"{CHILEAN} EXCEPT {TITLES}", f"{TITLES} EXCEPT {CHILEAN}", "Swap the two branches"),
    ("wrong set operation", f"{CHILEAN} UNION {TITLES}", CHILEAN, "Add a branch after"),
    ("wrong set operation", TITLES, f"{CHILEAN} UNION {TITLES}", "Remove the UNION"),
    ("wrong value", f"{TITLES} UNION {CHILEAN}", f"{CHILEAN.replace('Chile', 'Peru')} UNION {TITLES}", "'Peru' with"),
    (
        "wrong value",
        f"{JOINED} WHERE a.country = 'Peru'",
        f"{TITLES} WHERE author_id IN (SELECT author_id FROM author WHERE country = 'PE')",
        "Replace 'PE' with 'Peru'",
    ),
    ("wrong value", CHILEAN, f"WITH c AS ({CHILEAN.replace('Chile', 'CL')}) SELECT name FROM c", "'CL' with 'Chile'"),
    ("wrong value", f"{TITLES} WHERE year > 2010", f"{TITLES} WHERE year > 2008", "but not on others"),
    ("invalid SQL", CHILEAN, CHILEAN.replace("name", "nmae"), "no such column: nmae. Replace nmae with name"),
    ("invalid SQL", JOINED.replace("b.title", "a.author_id"), JOINED.replace("b.title", "author_id"), "which table's"),
]


@pytest.mark.parametrize(("cause", "gold", "prediction", "words"), ONE_EDIT)
def test_one_mistake_gets_one_edit(books, cause, gold, prediction, words):
    diagnosis = wb.diagnose(gold, prediction, books)
    assert (diagnosis.cause, len(diagnosis.changes)) == (cause, 1)
    assert words in diagnosis.explanation
    assert wb.judge(gold, diagnosis.repaired_sql, books).correct


def test_a_repair_keeps_the_predictions_aliases_and_its_harmless_differences(books):
    gold = f"{JOINED} WHERE a.country = 'Peru' AND b.year >= 2000"
    prediction = "SELECT x.title AS t FROM book AS x WHERE x.year > 1999"
    diagnosis = wb.diagnose(gold, prediction, books.path)
    assert [change.cause for change in diagnosis.changes] == ["missing join", "missing condition"]
    assert diagnosis.repaired_sql == (
        "SELECT x.title AS t FROM book AS x JOIN author AS T1 ON x.author_id = T1.author_id "
        "WHERE x.year > 1999 AND T1.country = 'Peru'"
    )


def test_the_cause_is_the_edit_that_the_real_database_calls_for(books):
    diagnosis = wb.diagnose(f"{TITLES} WHERE year > 2010", "SELECT title, year FROM book WHERE year > 2009", books)
    assert [change.cause for change in diagnosis.changes] == ["extra output column", "wrong value"]


@pytest.mark.parametrize(
    ("cause", "gold", "prediction"),
    [
        ("unexplained", CHILEAN, "SELECT max(year) FROM book"),
        ("unexplained", CHILEAN, "SELECT " + "(" * 40 + "1" + ")" * 40),
        ("invalid SQL", CHILEAN, "SELECT name FROM WHERE"),
        ("invalid SQL", CHILEAN, "DROP TABLE author"),
        ("no SQL", CHILEAN, None),
        ("gold fails", "SELECT nmae FROM author", CHILEAN),
        ("correct", CHILEAN, "SELECT name FROM author WHERE country IN ('Chile')"),
    ],
)
def test_some_causes_come_without_a_repair(books, cause, gold, prediction):
    diagnosis = wb.diagnose(gold, prediction, books)
    assert (diagnosis.cause, diagnosis.repaired_sql) == (cause, None)


def test_official_mode_does_not_ask_for_distinct(books):
    assert wb.diagnose("SELECT DISTINCT year FROM book", "SELECT year FROM book", books, "official").cause == "correct"


@settings(max_examples=40)
@given(st.data())
@pytest.mark.slow
def test_any_mutant_of_a_gold_query_is_repaired(data):
    teaching = wb.load_dataset("teaching", "train")
    example = data.draw(st.sampled_from([example for example in teaching if example.hardness != "easy"]))
    db = teaching.database(example.db_id)
    mutant = data.draw(st.sampled_from(mutants(example.sql, db.schema.names)))
    diagnosis = wb.diagnose(example.sql, mutant.sql, db)
    assert wb.judge(example.sql, diagnosis.repaired_sql or mutant.sql, db).correct


def test_the_shared_cases(shared, make_database):
    cases = json.loads((shared / "cases/diagnoses.json").read_text())
    db = make_database(cases["database"])
    for case, mode in product(cases["cases"], ("strict", "bird")):
        diagnosis = wb.diagnose(case["gold"], case["prediction"], db, mode)
        assert diagnosis.cause in case["causes"], (case["name"], diagnosis)
        assert re.search(case["says"], diagnosis.explanation, re.IGNORECASE), (case["name"], diagnosis)
        assert wb.judge(case["gold"], diagnosis.repaired_sql, db, mode).correct


def test_every_cause_has_one_of_six_families():
    assert sorted(chain(*causes.FAMILIES.values(), [causes.CORRECT])) == sorted(causes.CAUSES)
    assert len(causes.FAMILIES) == 6


def test_the_chart_shows_families_and_opens_into_causes():
    counts = {"wrong value": 3, "missing join": 4, "extra condition": 2, "my own": 1}

    def bars(**family):
        (axes,) = wb.plot_causes(counts, **family).axes
        return [(y.get_text(), bar.get_width()) for y, bar in zip(axes.get_yticklabels(), axes.patches, strict=True)]

    assert bars() == [("conditions and values", 5), ("tables and joins", 4), ("my own", 1)]
    assert bars(family="conditions and values") == [("wrong value", 3), ("extra condition", 2)]
    with pytest.raises(InputError, match="tables and joins"):
        bars(family="joins")


def test_the_meaning_is_shown_and_the_edits_are_folded(books):
    diagnosis = wb.diagnose(CHILEAN, CHILEAN.replace("Chile", "Rep. of <Chile>"), books)
    assert diagnosis.meaning == "author.country stores 'Chile', and never 'Rep. of <Chile>'."
    shown, folded = diagnosis._repr_html_().split("<details>")
    assert "of &lt;Chile&gt;" in shown
    assert "Replace" not in shown
    assert "Replace" in folded
