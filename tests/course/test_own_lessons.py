import json
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

import workbench as wb
from tests.course.conftest import LESSON
from tests.fakes import Scripted, chat_chunks

EVERY_KIND = """
[[exercises]]
kind = "number"
question = "How many tables are there?"
solution = 2

[[exercises]]
kind = "twin"
question = "Write one of this shape."
target = "SELECT name FROM author WHERE author_id > 1"
solution = "SELECT title FROM book WHERE year > 2005"

[[exercises]]
kind = "impostor"
question = "Fool the metric."
target = "SELECT name FROM author WHERE country = 'Peru'"
solution = "SELECT name FROM author WHERE author_id = 3"

[[exercises]]
kind = "decomposition"
question = "How many books appeared in 2011?"
target = "SELECT count(*) FROM book WHERE year = 2011"
solution = [["How many books?", "book (*)"], ["How many books of 2011?", "book (year)"]]
"""


def third(solution, more=""):
    return f'[[exercises]]\nquestion = "Which?"\nsolution = "{solution}"\n{more}\n'


def test_a_lesson_has_every_kind_of_exercise_and_finds_its_database_from_anywhere(write_lesson, monkeypatch):
    path = write_lesson(EVERY_KIND, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(path.parents[1])
    lesson = wb.Lesson(f"{path.parent.name}/mine.toml")
    solutions = lesson.solutions()
    assert [lesson.check(number, answer).correct for number, answer in solutions["solution"].items()] == [True] * 6
    assert "None" not in solutions._repr_markdown_()
    assert not lesson.check(4, "SELECT name FROM author WHERE author_id > 1")


def test_a_lesson_on_a_table_file(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/sales.csv").write_text("town;amount\nMálaga;1,50\nLeón;2,50\n", encoding="cp1252")
    start = "database = 'data\\sales.csv'\n[reading]\nencoding = 'cp1252'\n"
    (tmp_path / "mine.toml").write_text(start + third("SELECT town FROM sales WHERE amount > 2"))
    lesson = wb.Lesson(tmp_path / "mine.toml")
    assert lesson.check(1, "SELECT town FROM sales WHERE NOT amount <= 2")
    assert "'León'" in lesson.check(1, "SELECT town FROM sales WHERE amount > 3").message


@pytest.mark.parametrize(
    ("more", "said"),
    [
        (third("SELECT nme FROM author"), "no such column: nme"),
        (third("DELETE FROM book"), "read-only"),
        (third("SELECT abs(-9223372036854775808) FROM book"), "overflow"),
        (third(" "), "no solution"),
        ('[[exercises]]\nsolution = "SELECT 1"', "no question"),
        (third("SELECT 1", 'hnit = "Look."'), "Did you mean hint"),
        (third("SELECT 1", 'kind = "essay"'), "Choose from query"),
        (third("SELECT 1", "kind = []"), "Choose from query"),
        (third("SELECT 1", 'kind = "twin"'), "no target"),
        (third("2", 'kind = "number"'), "solution must be a number"),
        (third("SELECT 1", 'about = "joins"'), "Choose from NULLs"),
        (third("SELECT 1", 'also = ["SELECT nme"]'), "no such column: nme"),
        (third("SELECT 1", "seconds = 0"), "more than 0"),
        (third("SELECT 1", 'database = "gone.sqlite"'), "does not exist"),
        (third("SELECT name FROM author", 'kind = "impostor"\ntarget = "SELECT name FROM author"'), "does not pass"),
        (third('SELECT "name" FROM author'), "not valid TOML"),
        ("[[exercises]]\nquestion = “Which?”", "straight quotes"),
    ],
)
def test_a_mistake_in_the_file_is_reported_with_its_exercise(write_lesson, more, said):
    with pytest.raises(wb.WorkbenchError, match=f"mine.toml, exercise 3: .*{said}"):
        wb.Lesson(write_lesson(more + "\n" + third("SELECT 1")))


@pytest.mark.parametrize(
    ("text", "how", "said"),
    [
        ("", {}, "no exercises"),
        (LESSON.replace("[[exercises]]", "[[exercise]]"), {}, "Did you mean exercises"),
        (LESSON.replace('database = "books.sqlite"', ""), {}, "exercise 1: It has no database"),
        ("format = 2\nnew = 1" + LESSON, {}, "newer workbench"),
        (LESSON, {"encoding": "utf-16"}, "Save it as UTF-8"),
    ],
)
def test_a_mistake_outside_the_exercises(write_lesson, text, how, said):
    with pytest.raises(wb.WorkbenchError, match=said):
        wb.Lesson(write_lesson(start=text, **how))


@pytest.mark.parametrize(
    ("solution", "answer", "case"),
    [
        ("SELECT count(*) FROM book", "SELECT count(title) FROM book", "NULLs"),
        ("SELECT name FROM author", "SELECT DISTINCT name FROM author", "repeated names"),
    ],
)
def test_a_caution_becomes_a_mistake_where_the_exercise_is_about_it(write_lesson, solution, answer, case):
    feedback = wb.Lesson(write_lesson(third(solution))).check(3, answer)
    assert feedback.correct and case in feedback.caution
    feedback = wb.Lesson(write_lesson(third(solution, f'about = "{case}"'))).check(3, answer)
    assert (feedback.correct, feedback.cause) == (False, case) and feedback.counterexample


def test_a_teacher_can_accept_another_reading(write_lesson):
    query = "SELECT name, count(book_id) FROM author {} JOIN book USING (author_id) GROUP BY author_id"
    answer = "SELECT name, (SELECT count(*) FROM book WHERE author_id = a.author_id) FROM author a"
    assert "only by luck" in wb.Lesson(write_lesson(third(query.format("")))).check(3, answer).message
    lesson = wb.Lesson(write_lesson(third(query.format(""), f'also = ["{query.format("LEFT")}"]')))
    assert lesson.check(3, answer) and lesson.check(3, query.format("INNER"))
    assert not lesson.check(3, "SELECT name, author_id FROM author")


def test_a_rounded_result_is_not_blamed_on_its_column(write_lesson):
    feedback = wb.Lesson(write_lesson(third("SELECT avg(author_id) FROM book"))).check(
        3, "SELECT round(avg(author_id)) FROM book"
    )
    assert "column" not in feedback.message and "(1.75)" in feedback.message


def test_any_row_of_a_tie_at_the_limit_passes_but_a_forgotten_order_does_not(write_lesson):
    lesson = wb.Lesson(write_lesson(third("SELECT title FROM book ORDER BY year DESC LIMIT 1")))
    assert lesson.check(3, "SELECT title FROM book ORDER BY year DESC, title DESC LIMIT 1")
    assert lesson.check(3, "SELECT title FROM book WHERE year = (SELECT max(year) FROM book)")
    assert lesson.check(3, "SELECT title FROM book WHERE year = (SELECT max(year) FROM book) LIMIT 1")
    assert not lesson.check(3, "SELECT title FROM book LIMIT 1")
    assert not lesson.check(3, "SELECT title FROM book ORDER BY title LIMIT 1")
    assert not lesson.check(3, "SELECT title FROM book ORDER BY year DESC LIMIT 2")


def test_recorded_replies_answer_with_the_server_gone(lesson, server, tmp_path, monkeypatch):
    server.respond = lambda body: (200, chat_chunks("SELECT count(*) FROM book"))
    lesson.record("openai:scripted", "standard", ["Who wrote Dust?"])
    lesson.record("openai:scripted", ["cot"])
    sent = len(server.bodies)
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "another home"))
    laptop = tmp_path / "laptop"
    laptop.mkdir()
    for name in ("mine.toml", "mine.replies.jsonl", "books.sqlite"):
        shutil.copy(tmp_path / name, laptop)
    handed = wb.Lesson(laptop / "mine.toml")
    answers = [
        handed.ask(2),
        handed.ask(2, "cot"),
        wb.ask("Who wrote Dust?", handed.database(), "standard", handed.model),
    ]
    assert {(answer.source, answer.sql) for answer in answers} == {("recorded", "SELECT count(*) FROM book")}
    with pytest.raises(wb.ModelError, match="holds no reply"):
        handed.ask("Who wrote Echo?")
    assert len(server.bodies) == sent
    (laptop / "mine.replies.jsonl").write_text("{")
    with pytest.raises(wb.WorkbenchError, match="damaged"):
        handed.ask(2)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--no-checks",)])
def test_the_students_notebook_runs_with_the_files_listed_and_comes_back_graded(
    write_lesson, lesson_command, tmp_path, flags
):
    lesson = wb.Lesson(write_lesson(EVERY_KIND))
    lesson.record(Scripted("SELECT 42"), "standard")
    listed = lesson_command("notebook", lesson.path, *flags).splitlines()[2:]
    assert ("  mine.toml" in listed) == (not flags)
    laptop = tmp_path / "class" / "Ada"
    laptop.mkdir(parents=True)
    for name in listed:
        shutil.copy(tmp_path / name.strip(), laptop)
    notebook, solutions = nbformat.read(tmp_path / "mine.ipynb", 4), lesson.solutions()["solution"]
    assert not any(str(solution) in json.dumps(notebook) for solution in solutions.drop(3))
    for cell in notebook.cells:
        if cell.source.startswith("answer_"):
            number = int(cell.source[7])
            cell.source = f"answer_{number} = {solutions[number]!r}\n{cell.source.splitlines()[-1]}"
        elif cell.source.startswith("%%sql"):
            number = int(cell.source.split()[-1])
            cell.source += "SELECT count(*) FROM boook" if number == 2 else solutions[number]
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": laptop}}).execute()
    assert json.dumps(notebook.cells).count("Right.") == (0 if flags else 5)
    assert "no such table: boook" in json.dumps(notebook.cells)
    nbformat.write(notebook, laptop / "mine.ipynb")
    grades = lesson.grade(laptop.parent)
    assert set(grades["student"]) == {"Ada"} and list(grades["correct"]) == [True, False, True, True, True, True]


def test_a_notebook_that_the_teacher_may_have_edited_is_not_replaced(lesson, tmp_path):
    Path(tmp_path / "mine.ipynb").write_text("edited")
    with pytest.raises(wb.WorkbenchError, match="exists already"):
        lesson.notebook(tmp_path / "mine.ipynb")
