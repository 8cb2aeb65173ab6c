import json
import runpy
from pathlib import Path

import pytest

import workbench as wb
from tests.fakes import Scripted

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
edits_of = runpy.run_path(str(BENCHMARKS / "obedience.py"))["edits_of"]
DATA = wb.load_dataset("teaching")
SCHOOL = DATA.database("language_school")
NAMES = "SELECT name FROM student"


def reply(steps, sql):
    return "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1)) + sql


def edits(steps, sql):
    answer = wb.ask(steps[-1], SCHOOL, "qdecomp", Scripted(reply(steps, sql)))
    return {edit.name: edit for edit in edits_of(answer)}


@pytest.mark.parametrize(
    ("step", "sql", "reworded", "obeying", "others"),
    [
        ("Who is over 25?", "WHERE age > 25", "Who is over 26?", "WHERE 26 < age", ["WHERE age > 25 OR age > 26", ""]),
        ("Who is in leeds?", "WHERE city = 'Leeds'", "Who is in Bradford?", "WHERE city LIKE '%bradford%'", [""]),
        ("Who is in Leeds?", 'WHERE city = "Leeds"', "Who is in Bradford?", 'WHERE city = "Bradford"', ["WHERE ("]),
        (
            "Who is the oldest?",
            "ORDER BY age DESC LIMIT 1",
            "Who is the youngest?",
            "WHERE age = (SELECT min(age) FROM student)",
            ["", "WHERE age = (SELECT max(age) FROM student)"],
        ),
    ],
)
def test_a_rewording_is_obeyed_only_by_a_query_that_has_the_new_meaning(step, sql, reworded, obeying, others):
    edit = edits([step], f"{NAMES} {sql}")["reword, and write SQL"]
    assert edit.steps[-1].question == reworded and edit.is_obeyed(f"{NAMES} {obeying}", SCHOOL.schema.names)
    assert not any(edit.is_obeyed(f"{NAMES} {other}", SCHOOL.schema.names) for other in (sql, *others))
    assert not edit.is_obeyed(None, SCHOOL.schema.names)


@pytest.mark.parametrize(
    ("step", "sql"),
    [
        ("Who is over 2.5, or 1,002?", "WHERE age > 2"),
        ("Who is at least as old as Ann?", "WHERE age >= (SELECT age FROM student LIMIT 1)"),
        ("Who is the oldest of the youngest?", "ORDER BY age"),
        ("Who is over 25?", ""),
        ("Who is over 25?", "WHERE age >"),
    ],
)
def test_no_edit_is_made_where_its_effect_could_not_be_checked(step, sql):
    assert edits([step], f"{NAMES} {sql}") == {}


def test_a_deleted_step_is_obeyed_when_what_only_it_asked_for_is_gone():
    steps = ["Who lives in Leeds?", "Who lives in Leeds, with their ages?"]
    made = edits(steps, "SELECT name, age FROM student WHERE city = 'Leeds'")
    deletion, names = made["delete, and write SQL"], SCHOOL.schema.names
    assert (deletion.change, len(deletion.steps), deletion.upto) == ("without age", 1, None)
    assert deletion.is_obeyed(f"{NAMES} WHERE city = 'Leeds'", names)
    assert not deletion.is_obeyed(f"{NAMES} ORDER BY age", names)
    assert [made[f"reword, and {action}"].upto for action in ("continue", "write SQL")] == [1, None]


def test_the_experiment_keeps_the_first_answers_verdict_and_counts_what_was_obeyed(tmp_path):
    example = DATA[12]
    (tmp_path / "one.json").write_text(
        json.dumps([{"question": example.question, "query": example.sql, "database": example.db_id}])
    )
    first = reply(["Name the teachers.", "Name the teachers from France."], example.sql)
    model = Scripted(
        first, example.sql, example.sql, example.sql.replace("France", "Germany"), "SELECT name FROM teacher"
    )
    kind = f"{BENCHMARKS}/obedience.py:edits"
    (run,) = wb.Sweep(tmp_path / "one.json", kind=kind, method="qdecomp", model=model).run().runs()
    (result,) = run.results
    assert [edit["obeyed"] for edit in result.details["edits"]] == [False, True, True]
    assert "France" not in model.requests[1].prompt
    assert (result.verdicts["ex"], result.calls) == (1, 5)
    assert (run.kind, run.settings.get("oracle")) == ("edits", None)


def test_the_oracle_replaces_the_first_wrong_annotation_and_touches_no_right_answer(tmp_path):
    (tmp_path / "two.json").write_text(
        json.dumps([{"question": e.question, "query": e.sql, "database": e.db_id} for e in (DATA[0], DATA[16])])
    )
    steps = "1. List the names of the students.\nSQL table (column): student (name)\n"
    steps += "2. List the names of the students who live in Leeds.\n"
    wrong = f"{steps}SQL table (column): teacher (country)\n3. All.\nSQL table (column): student (age)\nSELECT 1"
    model = Scripted(DATA[0].sql, wrong, DATA[16].sql)
    from_notebook = runpy.run_path(str(BENCHMARKS / "results.py"))["from_notebook"]
    kind = from_notebook("14_does_correcting_a_step_help", "corrections")
    sweep = wb.Sweep(tmp_path / "two.json", kind=kind, method="qdecomp_intercol", model=model)
    (run,) = sweep.run().runs()
    assert model.requests[2].prompt.endswith(f"{steps}SQL table (column): student (city)\n")
    assert run.frame()[["ex_before", "ex", "calls"]].to_numpy().tolist() == [[1, 1, 1], [0, 1, 2]]
    assert "oracle" in run.title
    assert sweep.run().runs()[0].id == run.id
    assert len(model.requests) == 3


def test_a_follow_up_that_returns_something_else_is_told_what_to_return():
    with pytest.raises(wb.WorkbenchError, match="a list of answers and a dict"):
        wb.Sweep(kind=lambda answer, watch: answer, method="standard", sample=1, model=Scripted(NAMES)).run()


@pytest.mark.parametrize(
    ("name", "column"), [("spider-100/oracle", "ex_before"), ("spider-40/grounded-edits-3b", "edits")]
)
def test_shipped_runs_of_both_kinds_open(name, column):
    assert wb.load_run(name).frame()[column].notna().all()
