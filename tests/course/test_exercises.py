import ast
import re
from functools import cache

import pytest

import workbench as wb
from tests.course.answers import RIGHT, WITH_A_CAUTION, WRONG

bundled = cache(wb.Lesson)


def each(answers):
    return [(*place, answer) for place, own in answers.items() for answer in own]


@pytest.mark.parametrize("number", range(1, 6))
def test_each_solution_passes_and_each_common_mistake_fails(number):
    lesson = bundled(number)
    solutions = lesson.solutions()
    assert len(solutions) >= 3
    for exercise, row in solutions.iterrows():
        assert lesson.check(exercise, row["solution"]).correct is True
        wrong = lesson.check(exercise, row["mistake"])
        assert wrong.correct is False
        if isinstance(row["solution"], str):
            assert row["solution"] not in wrong.message + wrong._repr_html_()
        assert lesson.check(exercise, None).correct is None


@pytest.mark.parametrize(("number", "exercise", "answer"), each(RIGHT))
@pytest.mark.slow
def test_other_right_answers_pass(number, exercise, answer):
    feedback = bundled(number).check(exercise, answer)
    assert feedback.correct, feedback.message


@pytest.mark.parametrize(("number", "exercise", "answer"), each(WITH_A_CAUTION))
def test_an_answer_that_differs_only_where_names_repeat_passes_with_a_caution(number, exercise, answer):
    feedback = bundled(number).check(exercise, answer)
    assert feedback.correct and "repeated names" in feedback.caution and feedback.caution in feedback.message
    assert 0 < feedback.counterexample.row_count <= 6 and "<table" in feedback._repr_html_()


@pytest.mark.parametrize(("number", "exercise", "case"), each(WRONG))
@pytest.mark.slow
def test_wrong_answers_fail_and_are_told_only_what_is_true(number, exercise, case):
    answer, cause = case
    feedback = bundled(number).check(exercise, answer)
    assert feedback.correct is False and cause in (None, feedback.cause), feedback
    if "a table that you do not read" in feedback.message:
        tables = re.findall(r"(?:FROM|JOIN) (\w+)", bundled(number).solutions()["solution"][exercise])
        assert not all(re.search(rf"\b{table}\b", answer) for table in tables)


def test_every_exercise_has_answers_of_both_sorts():
    assert set(RIGHT) == set(WRONG) == {(number, exercise) for number in range(1, 6) for exercise in (1, 2, 3)}


def test_the_rows_that_differ_are_named():
    feedback = bundled(1).check(1, "SELECT name FROM student WHERE age > 25 OR age = 17")
    assert "lacks 1 row: ('Kate Byrne'), and has 1 row too many: ('Isla Grant')" in feedback.message


def test_a_lucky_query_gets_a_hint_and_a_database_that_shows_it():
    feedback = bundled(3).check(3, "SELECT title FROM course WHERE teacher_id = 1")
    assert "only by luck" in feedback.message
    assert 0 < feedback.counterexample.row_count <= 4
    assert "The question asks for" in feedback._repr_html_()


@pytest.mark.parametrize(
    ("number", "exercise", "answer", "said"),
    [
        (1, 1, "SELECT name FROM student WHERE city = ‘Leeds’", "curly quotes"),
        (1, 1, 25, "as text"),
        (1, 1, "DROP TABLE student", "not a SELECT"),
        (2, 1, "product (name)", "list of steps"),
        (2, 1, [("All.", "product (name, category, price)")], "at least 2 steps"),
        (2, 1, [("a", "product (name)"), ("b", "product (name, price)")], "already"),
        (2, 1, [("a", "product (name)"), ("b", "sale (amount)")], "does not need"),
        (2, 1, [("a", "product (colour)")], "not one column"),
        (3, 1, "two", "a number"),
        (4, 1, "SELECT 'Pierre Girard' UNION SELECT 'Claire Petit'", "from a table"),
    ],
)
def test_slips_are_named(number, exercise, answer, said):
    feedback = bundled(number).check(exercise, answer)
    assert feedback.correct is False and said in feedback.message


def test_an_answer_stays_text():
    assert "<img" not in bundled(1).check(1, "SELECT [<img src=x>] FROM student")._repr_html_()


def test_the_instructor_reads_a_decomposition_as_a_learner_would_type_it():
    lesson = bundled(2)
    solution, mistake, *_ = re.findall(r"```python\n(.*?)```", lesson.solutions()._repr_markdown_(), re.S)
    assert [lesson.check(1, ast.literal_eval(typed)).correct for typed in (solution, mistake)] == [True, False]
