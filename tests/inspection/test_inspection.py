import csv
import json

import pytest

import workbench as wb
from tests.runs.scripted import DATA, Scripted
from workbench.diagnosis.causes import family_of

MISTAKES = {
    0: ("SELECT count(*) FROM customer WHERE city = 'denver'", "wrong value"),
    1: ("SELECT name FROM product", "missing condition"),
    12: ("SELECT nme FROM teacher WHERE country = 'France'", "invalid SQL"),
    14: ("SELECT language FROM course", "DISTINCT"),
    15: (None, "no SQL"),
    16: ("SELECT name FROM student WHERE age > 25", "missing condition"),
}


def run_with(folder, changes, name="system"):
    (folder / f"{name}.json").write_text(json.dumps([changes.get(e.index, e.sql) for e in DATA]))
    return wb.run_of_predictions(folder / f"{name}.json", DATA)


@pytest.fixture
def run(tmp_path):
    return run_with(tmp_path, {index: sql for index, (sql, _) in MISTAKES.items()})


def test_a_case_has_a_cause_a_repair_and_a_proof(run, tmp_path):
    case = wb.Inspection(run).case(1)
    db = DATA.database(case.example.db_id)
    assert (case.correct, case.diagnosis.cause, case.departure) == (False, "missing condition", None)
    assert wb.judge(case.example.sql, case.diagnosis.repaired_sql, db).correct
    assert len(case.results.prediction.marked_rows) == 7
    assert not wb.judge(case.example.sql, case.prediction, case.counterexample.save(tmp_path / "proof.sqlite")).correct


def test_filters_and_the_chart_of_causes(run):
    inspection = wb.Inspection(run)
    assert inspection.select() == list(MISTAKES) and len(inspection.select("right")) == 18
    assert inspection.select(cause="missing condition", wait=False) == []
    assert inspection.select(cause="missing condition") == [1, 16]
    assert inspection.select(hardness="medium", db_id="language_school") == [15, 16]
    assert inspection.select("all", text="FRANCE teachers") == [12]
    assert dict(inspection.frame()[["index", "cause"]].values) == {i: cause for i, (_, cause) in MISTAKES.items()}
    assert inspection.select(cause=family_of("missing condition")) == [0, 1, 16]
    (axes,) = wb.plot_causes(inspection.count_causes()).axes
    assert [bar.get_width() for bar in axes.patches] == [2, 1, 1, 1, 1]
    assert axes.get_yticklabels()[0].get_text() == "missing condition"
    assert 14 not in wb.Inspection(run, "ex").select()  # official mode forgives a missing DISTINCT


def test_a_run_with_steps_says_where_they_leave_the_gold():
    inspection = wb.Inspection(wb.run_questions(model=Scripted()))
    assert inspection.case(1).departure.stray == (("region", "name"),)
    assert inspection.frame([0, 1]).first_wrong_step.fillna(0).tolist() == [0, 1]


def test_labels_are_saved_at_once_and_two_kernels_keep_each_others(run):
    one, other = wb.Inspection(run), wb.Inspection(run)
    one.label(0, cause="wrong gold")
    other.label(0, note="Ask the author.")
    other.label(2, note="Right, but odd.")
    restarted = wb.Inspection(run.id)
    assert restarted.select("labelled") == [0, 2] and restarted.select(text="the author") == [0]
    row = restarted.frame().iloc[0]
    assert (row.cause, row.diagnosed_cause, row.note) == ("wrong gold", "wrong value", "Ask the author.")
    restarted.label(0, cause="", note="")
    assert restarted.cause(0) == "wrong value" and list(wb.Inspection(run).labels) == [2]


@pytest.mark.parametrize("note", ["=HYPERLINK(1)", "+1", "-1", "@x", "  =1", "\t1"])
def test_a_spreadsheet_reads_exported_text_as_text(run, tmp_path, note):
    inspection = wb.Inspection(run)
    inspection.label(15, note=note + ',"é"\nmore')
    inspection.to_csv(tmp_path / "errors.csv", [15])
    with (tmp_path / "errors.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["index"], row["note"], row["question"]) == ("15", f'\'{note},"é"\nmore', DATA[15].question)


def test_systems_that_agree_cast_doubt_on_the_gold_and_runs_can_be_compared(run, tmp_path):
    for name in ("second", "third"):
        other = run_with(tmp_path, {1: "SELECT name FROM product", 2: "SELECT 0"}, name)
    inspection = wb.Inspection(run)
    assert inspection.select("doubtful") == [1]
    comparison = inspection.compare(other)
    assert (comparison.fixed, comparison.broken) == ((2,), (0, 12, 14, 15, 16))


def test_prediction_files_of_one_name_get_titles_that_differ_and_stay(tmp_path):
    def opened(folder, sql):
        (tmp_path / folder).mkdir(exist_ok=True)
        return run_with(tmp_path / folder, {0: sql}, "predictions")

    runs = [opened("a", "SELECT 1"), opened("b", "SELECT 2"), opened("b", "SELECT 3")]
    assert [run.title for run in runs[:2]] == ["predictions, teaching dev", "b/predictions, teaching dev"]
    assert len({run.title for run in runs}) == 3
    wb.delete_run(runs[0])
    assert opened("c", "SELECT 2").id == runs[1].id


def test_bad_input_is_named(run):
    inspection = wb.Inspection(run)
    for message, action in {
        "index 99": lambda: inspection.case(99),
        "10,000 characters": lambda: inspection.label(0, note="x" * 10_001),
        "show is one of": lambda: inspection.select("bad"),
        "not a filter": lambda: inspection.select(colour="red"),
        "'em' cannot say": lambda: wb.Inspection(run, "em"),
        "No stored runs": lambda: wb.Inspection("nothing"),
    }.items():
        with pytest.raises(wb.WorkbenchError, match=message):
            action()
