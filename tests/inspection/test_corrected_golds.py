import csv
import json

import pytest

import workbench as wb

MISSPELT = "SELECT name FROM author WHERE country = 'peru'"
RIGHT = MISSPELT.replace("peru", "Peru")
COUNT = "SELECT count(*) FROM book"
DATED = "SELECT count(year) FROM book"


@pytest.fixture
def predicted(books, tmp_path):
    records = [{"question": f"Q{n}?", "sql": sql, "database": "books"} for n, sql in enumerate([MISSPELT, COUNT])]
    (tmp_path / "mine.json").write_text(json.dumps(records))

    def make(*queries):
        (tmp_path / "p.txt").write_text("\n".join(queries))
        return wb.run_of_predictions(tmp_path / "p.txt", tmp_path / "mine.json", metrics="soft_f1")

    return make


@pytest.fixture
def inspection(predicted):
    """Example 0 is wrong, and example 1 is right."""
    return wb.Inspection(predicted(RIGHT, COUNT))


def test_a_run_is_rescored_beside_the_original_and_a_correction_can_be_taken_back(inspection):
    inspection.correct_gold(0, ["SELECT 7", RIGHT])
    assert inspection.corrected_golds() == {0: ("SELECT 7", RIGHT)}
    assert inspection.rescored().loc[["ex", "ts", "soft_f1"]].to_numpy().tolist() == [[50, 100, [0]]] * 3
    assert inspection.run.dataset()[0].sql == MISSPELT
    assert wb.load_run(inspection.run.id).results[0].verdicts["ex"] == 0
    inspection.correct_gold(0, None)
    assert inspection.rescored().loc["ex"].tolist() == [50, 50, []]
    assert inspection.select() == [0]


@pytest.mark.parametrize(("index", "sql", "words"), [(0, "SELECT nmae", "nmae"), (0, [], "empty"), (2, RIGHT, "index")])
def test_a_bad_correction_leaves_the_earlier_one(inspection, index, sql, words):
    inspection.correct_gold(0, RIGHT)
    with pytest.raises(wb.WorkbenchError, match=words):
        inspection.correct_gold(index, sql)
    assert inspection.corrected_golds() == {0: (RIGHT,)}


def test_the_example_the_list_and_the_advice_follow_a_correction(inspection):
    assert inspection.case(0).doubts
    assert inspection.case(1).correct
    inspection.correct_gold(0, RIGHT)
    inspection.correct_gold(1, DATED)
    for each in (inspection, wb.Inspection(inspection.run.id)):
        assert each.select() == [1]
        assert each.select("corrected") == [0, 1]
        assert (each.case(0).correct, each.case(0).gold, each.case(0).doubts) == (True, RIGHT, ())
        assert wb.judge(DATED, each.case(1).diagnosis.repaired_sql, each.dataset.database("books")).correct


def test_both_exports_hold_the_corrections_of_any_notebook(inspection, tmp_path):
    inspector, other = wb.Inspector(inspection), wb.Inspection(inspection.run)
    other.correct_gold(0, RIGHT)
    inspector.export(tmp_path / "report.html")
    other.correct_gold(1, DATED)
    inspector.export(tmp_path / "table.csv")
    inspector.close()
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    names = ("gold", "corrected_gold", "originally_correct", "correct")
    assert [[row[name] for name in names] for row in rows] == [[MISSPELT, RIGHT, "0", "1"], [COUNT, DATED, "1", "0"]]
    assert "execution, strict mode: 50.0% → 50.0%" in rows[0]["rescored"]
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("corrected gold; was wrong", "✓ right", "Original gold", "50.0% → 100.0%"):
        assert words in report


def test_a_comparison_judges_both_runs_by_the_correction(inspection, predicted):
    earlier = predicted(MISSPELT, COUNT)
    assert inspection.compare(earlier).broken == (0,)
    inspection.correct_gold(0, RIGHT)
    assert inspection.compare(earlier).fixed == (0,)


def test_a_users_metric_is_taken_again(inspection):
    def same_text(example, prediction, db):
        return prediction == example.sql

    own = wb.Inspection(inspection.run, same_text)
    own.correct_gold(0, RIGHT)
    assert own.select() == []
