import ast
import re

import pytest

import workbench as wb


@pytest.mark.parametrize("number", range(1, 6))
def test_each_solution_passes_and_each_common_mistake_fails(number):
    lesson = wb.Lesson(number)
    solutions = lesson.solutions()
    assert len(solutions) >= 3
    for exercise, row in solutions.iterrows():
        assert lesson.check(exercise, row["solution"]).correct is True
        wrong = lesson.check(exercise, row["mistake"])
        assert wrong.correct is False
        if isinstance(row["solution"], str):
            assert row["solution"] not in wrong.message + wrong._repr_html_()
        assert lesson.check(exercise, None).correct is None


@pytest.mark.parametrize(
    ("number", "exercise", "answer"),
    [
        (1, 1, "select NAME from Student where not age < 25;"),
        (
            1,
            2,
            "SELECT title FROM course WHERE teacher_id IN (SELECT teacher_id FROM teacher WHERE country = 'France')",
        ),
        (3, 2, "SELECT p.name FROM product p LEFT JOIN sale s USING (product_id) WHERE s.sale_id IS NULL"),
        (2, 1, [("Names of footwear.", "product.name, category"), ("Over 100.", "price")]),
        (5, 3, "SELECT count(*) FROM sale WHERE sale_date BETWEEN '2023-10-01' AND '2023-12-31'"),
    ],
)
def test_other_right_answers_pass(number, exercise, answer):
    feedback = wb.Lesson(number).check(exercise, answer)
    assert feedback.correct, feedback.message


def test_a_lucky_query_gets_a_hint_and_a_database_that_shows_it():
    feedback = wb.Lesson(3).check(3, "SELECT title FROM course WHERE teacher_id = 1")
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
    feedback = wb.Lesson(number).check(exercise, answer)
    assert feedback.correct is False and said in feedback.message


def test_an_answer_stays_text():
    assert "<img" not in wb.Lesson(1).check(1, "SELECT [<img src=x>] FROM student")._repr_html_()


def test_the_instructor_reads_a_decomposition_as_a_learner_would_type_it():
    lesson = wb.Lesson(2)
    solution, mistake, *_ = re.findall(r"```python\n(.*?)```", lesson.solutions()._repr_markdown_(), re.S)
    assert [lesson.check(1, ast.literal_eval(typed)).correct for typed in (solution, mistake)] == [True, False]
