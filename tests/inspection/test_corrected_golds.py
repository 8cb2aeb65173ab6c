import json

import pytest

import workbench as wb
from workbench.inspection.corrected_golds import correct_gold, corrected_golds, rescore

MISSPELT = "SELECT name FROM author WHERE country = 'peru'"
RIGHT = MISSPELT.replace("peru", "Peru")


@pytest.fixture
def run(books, tmp_path):
    records = [{"question": f"Q{n}?", "sql": sql, "database": "books"} for n, sql in enumerate([MISSPELT, "SELECT 1"])]
    (tmp_path / "mine.json").write_text(json.dumps(records))
    (tmp_path / "p.txt").write_text(f"{RIGHT}\nSELECT 1\n")
    return wb.run_of_predictions(tmp_path / "p.txt", tmp_path / "mine.json", metrics="soft_f1")


def test_a_run_is_rescored_beside_the_original_and_a_correction_can_be_taken_back(run):
    correct_gold(run.dataset(), 0, ["SELECT 7", RIGHT])
    assert corrected_golds(run.dataset()) == {0: ("SELECT 7", RIGHT)}
    assert rescore(run).loc[["ex", "ts", "soft_f1"]].to_numpy().tolist() == [[50, 100, [0]]] * 3
    assert run.dataset()[0].sql == MISSPELT and wb.load_run(run.id).results[0].verdicts["ex"] == 0
    correct_gold(run.dataset(), 0, None)
    assert rescore(run).loc["ex"].tolist() == [50, 50, []]


@pytest.mark.parametrize(("index", "sql", "words"), [(0, "SELECT nmae", "nmae"), (0, [], "empty"), (2, RIGHT, "index")])
def test_a_bad_correction_leaves_the_earlier_one(run, index, sql, words):
    correct_gold(run.dataset(), 0, RIGHT)
    with pytest.raises(wb.WorkbenchError, match=words):
        correct_gold(run.dataset(), index, sql)
    assert corrected_golds(run.dataset()) == {0: (RIGHT,)}
