"""Grading the notebooks that a class hands in."""

import json

import pytest

CHILE, COUNT = "SELECT name\nFROM author WHERE country = 'Chile';", "SELECT count(*) FROM book"
WRONG = "SELECT name FROM author"
OPENING = "lesson = wb.Lesson('mine.toml')"
FIRST = {"cell_type": "markdown", "source": "**Exercise 1**. Name the authors from Chile."}
SECOND = {"cell_type": "markdown", "source": "**Exercise 2**. How many books are there?"}

# An exercise's own cell: as it is handed out today, and in earlier handed-out and bundled notebooks.
OWN_CELLS = {
    "sql": lambda sql: {"cell_type": "code", "id": "exercise-1", "source": f"%%sql --exercise 1\n{sql}"},
    "sql that has lost its id": lambda sql: f"%%sql --exercise 1\n{sql}",
    "answer_1": lambda sql: f"answer_1 = {sql!r}\nlesson.check(1, answer_1)",
    "mine": lambda sql: f"mine = {sql!r}\nlesson.check(1, mine)",
}
SCRATCH_CELLS = [
    lambda sql: f"lesson.check(1, {sql!r})",
    lambda sql: f"lesson.check(1, {sql!r}",
    lambda sql: "lesson.check(1, anwser_1)",
    lambda sql: "print(answer_1",
    lambda sql: f"%%sql\n{sql}",
]


def notebook(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [
        cell if isinstance(cell, dict) else {"cell_type": "code", "source": cell.splitlines(True)} for cell in cells
    ]
    path.write_text(json.dumps({"cells": cells}))


def totals(lesson, folder):
    book = lesson.gradebook(lesson.grade(folder))
    return dict(zip(book["student"], book["total"], strict=True))


def test_notebooks_are_read_and_never_run(lesson, tmp_path):
    folder = tmp_path / "class"
    first, second = f"%time 1\nmine = {CHILE!r}\nlesson.check(1, mine)", f"lesson.check(answer={COUNT!r}, exercise=2)"
    notebook(folder / "ada.ipynb", OPENING, "lesson.check(1, 'SELECT 1')", first, second, "lesson.check(2, '')")
    notebook(folder / ".ipynb_checkpoints/ada-checkpoint.ipynb", first)
    notebook(folder / "Bo B/mine.ipynb", f"answer_2 = open({str(tmp_path / 'ran')!r}, 'w').name", "answer_1 = 'SELECT")
    notebook(folder / "Cy/mine.ipynb", OPENING, f"mine = {COUNT!r}", "print(lesson.check(2, mine))")
    notebook(folder / "Cy/Untitled.ipynb", "1 + 1")
    notebook(folder / "di.ipynb", "lesson = wb.Lesson(1)", first)
    (folder / "ed.ipynb").write_text("<html>")
    grades = lesson.grade(folder).set_index(["student", "exercise"])
    assert grades.groupby("student")["correct"].sum().to_dict() == {"ada": 2, "Bo B": 0, "Cy": 1, "di": 0, "ed": 0}
    said = {("Bo B", 1): "not valid Python", ("Bo B", 2): "never run", ("Cy", 1): "no answer"}
    said |= {("di", 1): "another lesson", ("ed", 2): "cannot be read"}
    assert [place for place, words in said.items() if words not in grades["message"][place]] == []
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("form", OWN_CELLS)
@pytest.mark.parametrize(("answer", "tried"), [(CHILE, WRONG), (WRONG, CHILE)])
def test_the_answer_in_its_own_cell_counts(lesson, tmp_path, form, answer, tried):
    own, copy = OWN_CELLS[form](answer), OWN_CELLS[form](tried)
    copy = copy["source"] if form == "sql" else copy  # Jupyter gives a copy another id
    for number, scratch in enumerate(cell(tried) for cell in SCRATCH_CELLS):
        notebook(tmp_path / f"class/below{number}.ipynb", FIRST, own, scratch, SECOND, scratch)
        notebook(tmp_path / f"class/above{number}.ipynb", scratch, FIRST, scratch, own)
        notebook(tmp_path / f"class/no_text{number}.ipynb", own, scratch)
    notebook(tmp_path / "class/copied.ipynb", copy, FIRST, own, copy)
    grades = lesson.grade(tmp_path / "class").query("exercise == 1")
    assert list(grades["sql"]) == [answer] * 16


@pytest.mark.parametrize(
    "cells",
    [
        [FIRST, f"%%sql --exercise 1\n{WRONG}", OWN_CELLS["sql"](CHILE)],
        [FIRST, {"cell_type": "code", "id": "exercise-1", "source": f"%%sql\n{CHILE}"}, f"%%sql\n{WRONG}"],
        [FIRST, {"cell_type": "code", "id": "exercise-1", "source": CHILE}],
        [FIRST, f"%%sql\n{CHILE}", SECOND],
        [FIRST, OWN_CELLS["sql"]("-- later"), f"lesson.check(1, {CHILE!r})"],
        [f"# mine\r\n%%sql db --exercise=1 {CHILE}"],
    ],
)
def test_an_answer_is_found_in_a_cell_that_the_student_has_changed(lesson, tmp_path, cells):
    notebook(tmp_path / "ada.ipynb", *cells)
    assert totals(lesson, tmp_path / "ada.ipynb") == {"ada": 1}


CONTENTS = {
    2: [OPENING, f"answer_1 = {CHILE!r}", f"answer_2 = {COUNT!r}"],
    1: [OPENING, f"answer_1 = {CHILE!r}", "answer_2 = ''"],
    "blank": [OPENING, "answer_1 = ''", "answer_2 = ''"],
    "wrong": [OPENING, f"answer_1 = {WRONG!r}"],
    "other lesson": ["wb.Lesson(folder / 'other.toml')", f"answer_1 = {WRONG!r}", f"answer_2 = {COUNT!r}"],
}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Dee/mine.ipynb": 2, "Dee/mine-Copy1.ipynb": 2}, {"Dee": 2}),
        ({"Dee/hw.ipynb": "wrong", "Dee/hw (1).ipynb": 2}, {"Dee": 2}),
        ({"Dee/hw.ipynb": "blank", "Dee/done.ipynb": 1}, {"Dee": 1}),
        ({"Dee/hw.ipynb": "blank", "Dee/hw copy.ipynb": "blank"}, {"Dee": 0}),
        ({"Dee/hw.ipynb": 1, "Dee/hw_final.ipynb": 2, "Dee/Untitled1.ipynb": "wrong"}, {"Dee": 2}),
        ({"Dee/mine.ipynb": 1, "Dee/draft.ipynb": 1, "Dee/old/mine.ipynb": "wrong"}, {"Dee": 1}),
        ({"Dee/a.ipynb": 1, "Dee/b.ipynb": "other lesson", "Dee/a.pdf": None}, {"Dee": 1}),
        ({"ada.ipynb": 1, "Copy of ada.ipynb": 2, "ada.html": None, "bo.ipynb.json": 1}, {"ada": 2, "bo": 1}),
        ({"Ada.ipynb": 1, "ada-Copy1.ipynb": 2}, {"Ada": 2}),
        ({"mine.ipynb": 1, "mine (1).ipynb": 2}, {"mine": 1, "mine (1)": 2}),
        ({"ada.ipynb": 1, "mine.ipynb": "blank", "mine.toml": None, "book.xlsx": None}, {"ada": 1}),
        ({"A/ada.ipynb": 1, "A/adam.ipynb": 2, "A/gus.docx": None}, {"A/ada": 1, "A/adam": 2, "A/gus": 0}),
        ({"all/Dee/mine.ipynb": 1, "all/Eve/mine.ipynb": 2}, {"all/Dee": 1, "all/Eve": 2}),
        ({"Dee/work/mine.ipynb": 1, "Gus/mine.pdf": None, "Hal/mine.toml": None}, {"Dee": 1, "Gus": 0, "Hal": 0}),
    ],
)
def test_each_student_is_listed_once(lesson, tmp_path, files, expected):
    for name, content in files.items():
        notebook(tmp_path / "class" / name, *CONTENTS.get(content, ()))
    assert totals(lesson, tmp_path / "class") == expected


def test_the_teacher_is_told_of_unreadable_work_and_of_copies_that_differ(lesson, tmp_path, capsys):
    for name, content in {"Dee/mine.ipynb": 1, "Dee/mine-Copy1.ipynb": "wrong", "Gus/mine.pdf": None}.items():
        notebook(tmp_path / "class" / name, *CONTENTS.get(content, ()))
    grades = lesson.grade(tmp_path / "class")
    assert list(grades["cause"]) == ["", "no answer", "unreadable", "unreadable"]
    assert capsys.readouterr().err.splitlines() == [
        "Dee: the notebooks differ in exercise 1. The first with an answer counts: mine.ipynb, mine-Copy1.ipynb",
        "Gus: mine.pdf cannot be read as a notebook. Ask for the .ipynb file.",
    ]


@pytest.mark.parametrize(
    "opening",
    [
        ["wb.Lesson('mine (1).toml')"],
        [r"wb.Lesson(r'C:\Users\bo\Downloads\Mine - Copy.toml')"],
        ["wb.Lesson(path)"],
        ["wb.Lesson('renamed.toml')", FIRST, SECOND],
    ],
)
def test_a_lesson_file_under_another_name_is_still_this_lesson(lesson, tmp_path, opening):
    notebook(tmp_path / "class/ada.ipynb", *CONTENTS[1])
    notebook(tmp_path / "class/bo.ipynb", *opening, *CONTENTS[2][1:])
    assert totals(lesson, tmp_path / "class") == {"ada": 1, "bo": 2}
