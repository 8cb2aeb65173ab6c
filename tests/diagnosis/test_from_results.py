import pytest

from workbench.database import Rows
from workbench.datasets import GoldTable
from workbench.diagnosis.from_results import from_results

NAMES, SHARES = ["Ana", "Bo", "Cy"], [12.34, 40.06, 47.6]
GOLDS = [GoldTable("total\n7\n"), GoldTable("name,share,note\nAna,12.34,x\nBo,40.06,y\nCy,47.6,z\n", columns=(0, 1))]


def result(*columns):
    return Rows(tuple("abc"[: len(columns)]), list(zip(*columns, strict=True)))


@pytest.mark.parametrize(
    ("columns", "cause", "words"),
    [
        ((SHARES, NAMES), "correct", "match"),
        ((NAMES,), "missing output column", "lacks the gold's column share"),
        ((NAMES, [0.1234, 0.4006, 0.476]), "wrong arithmetic", "share is 100 times the prediction's b"),
        ((NAMES, [3 * share for share in SHARES]), "wrong arithmetic", "the prediction's b divided by 3"),
        ((NAMES, [-share for share in SHARES]), "wrong arithmetic", "-1 times"),
        ((NAMES, [12.3, 40.1, 47.6]), "wrong output format", "rounded to 1 decimal place"),
        ((NAMES, [12, 40, 47]), "wrong arithmetic", "a division of integers"),
        ((["ANA", "BO", "CY "], SHARES), "wrong output format", "letter case"),
        ((NAMES[:2], [12.341, 40.06]), "missing rows", "lacks the row ('Cy', 47.6, 'z')"),
        (([*NAMES, "Di"], [*SHARES, None]), "extra rows", "has the row ('Di', NULL)"),
        (([*NAMES, "Bo"], [*SHARES, 40.06]), "DISTINCT", "repeats the row ('Bo', 40.06)"),
        ((NAMES, [12.34, 9.0, 47.6]), "other rows", "differ in the gold's column share"),
    ],
)
def test_what_sets_a_result_apart_from_the_closest_gold(columns, cause, words):
    found = from_results(GOLDS, result(*columns))
    assert found.cause == cause
    assert words in found.explanation


@pytest.mark.parametrize(
    ("columns", "cause"),
    [((NAMES, SHARES[::-1]), "scrambled rows"), ((NAMES, SHARES, [1, 2, 3]), "extra output column")],
)
def test_what_only_the_strict_rule_minds(columns, cause):
    assert from_results(GOLDS, result(*columns), "strict").cause == cause


@pytest.mark.parametrize(
    ("gold", "predicted", "words"),
    [("12.3", 12.3456, "b is the prediction's a, rounded"), ("50", 0.5, "100 times"), ("50", 37, "lacks the row")],
)
def test_one_number_shows_rounding_or_a_usual_factor_and_no_other(gold, predicted, words):
    assert words in from_results([GoldTable(f"b\n{gold}\n")], result([predicted])).explanation


def test_rows_in_another_order():
    assert from_results([GoldTable("n\n1\n2\n", is_ordered=True)], result([2, 1])).cause == "wrong ordering"


def test_an_empty_result_lacks_every_row():
    assert from_results(GOLDS[1:], result([], [])).explanation.startswith("The prediction lacks 3 rows")


def test_the_rows_that_differ_are_marked():
    marked = from_results(GOLDS, result(NAMES[::-1], [9.0, 40.06, 12.34])).results
    assert (marked.gold.marked_rows, marked.prediction.marked_rows) == ({2}, {0})
