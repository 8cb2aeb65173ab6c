import json

import pytest

import workbench as wb
from tests.fakes import Scripted
from workbench.sweeps.step_edits import edits_of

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
    sweep = wb.Sweep(tmp_path / "one.json", kind="edits", method="qdecomp", model=model).run()
    row = sweep.table().iloc[0]
    assert [row[name] for name in ("reword, and continue", "reword, and write SQL", "delete, and write SQL")] == [
        0,
        100,
        100,
    ]
    assert "France" not in model.requests[1].prompt
    (result,) = sweep.runs()[0].results
    assert (result.verdicts["ex"], result.calls) == (1, 5) and wb.plot_sweep(sweep)._repr_png_()
    with pytest.raises(wb.WorkbenchError, match="no steps"):
        wb.Sweep(kind="edits", method="standard", model=model).run()
