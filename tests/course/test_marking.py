"""What a mark comes with. The marks themselves are in marks.py, and are tried on each engine."""

import pandas as pd
import pytest

from tests.course.marks import CAUTION, CHILE, LONG, RIGHT, SCRIPT, WRONG, lesson_on, marks_on

TOP = "SELECT name FROM genre {} track USING (genre_id) GROUP BY genre_id ORDER BY total(price) {} LIMIT 2"


@pytest.fixture
def shop(make_database):
    return make_database(SCRIPT)


@pytest.mark.parametrize(
    ("solution", "answer", "said"),
    [
        (f"SELECT sum(pay) {CHILE}", f"SELECT coalesce(sum(pay), 0) {CHILE}", "a condition that no row meets"),
        (f"SELECT name {CHILE}", f"SELECT name {CHILE} LIMIT 5", "your LIMIT would cut some off"),
        ("SELECT name FROM staff ORDER BY staff_id", "SELECT name FROM staff", "without ORDER BY"),
        (f"SELECT name {CHILE} ORDER BY pay", f"SELECT * FROM (SELECT name {CHILE} ORDER BY pay)", "outermost query"),
        ("SELECT pay AS a, name AS b FROM staff", "SELECT pay AS b, name AS a FROM staff", "b and a are swapped"),
        (f"{LONG} < 90000", f"{LONG} <= 90000", "could not be tried on other data"),
    ],
)
def test_the_message_names_the_cause(shop, tmp_path, solution, answer, said):
    message = lesson_on(shop, [solution], tmp_path).check(1, answer).message
    assert said in message
    assert "ties" not in message


def test_a_second_sort_key_that_no_real_rows_need_is_a_special_case(shop, tmp_path):
    lesson = lesson_on(shop, ["SELECT name FROM staff ORDER BY pay, name"], tmp_path)
    assert "ties in the order" in lesson.check(1, "SELECT name FROM staff ORDER BY pay").caution


def test_a_condition_that_no_row_meets_is_a_mistake_in_an_exercise_about_empty_tables(shop, tmp_path):
    lesson = lesson_on(shop, [f"SELECT coalesce(sum(pay), 0) {CHILE}"], tmp_path, 'about = "an empty table"')
    assert lesson.check(1, f"SELECT sum(pay) {CHILE}").cause == "an empty table"


def test_marks_for_bare_columns_top_lists_and_large_groups(shop, tmp_path):
    wanted = {
        "SELECT title, price FROM track WHERE price = (SELECT max(price) FROM track)": {
            "SELECT title, max(price) FROM track": CAUTION
        },
        TOP.format("JOIN", "DESC"): {TOP.format("LEFT JOIN", "DESC"): CAUTION},
        TOP.format("LEFT JOIN", "ASC"): {TOP.format("JOIN", "ASC"): WRONG},
        f"{LONG} < 400": {f"{LONG} <= 400": WRONG, f"{LONG} <= 399": RIGHT},
    }
    assert marks_on(shop, wanted, tmp_path) == wanted


def test_sums_that_only_rounding_parts_may_come_in_either_order(make_database, tmp_path):
    db = make_database(
        """
        CREATE TABLE sale (sale_id INTEGER PRIMARY KEY, shop INTEGER NOT NULL, amount REAL NOT NULL);
        INSERT INTO sale VALUES (1, 1, 0.1), (2, 1, 0.2), (3, 2, 0.3), (4, 3, 0.75);
        """
    )
    query = "SELECT shop FROM sale GROUP BY shop ORDER BY {}"
    assert lesson_on(db, [query.format("sum(amount)")], tmp_path).check(1, query.format("round(sum(amount), 2)"))


def test_a_repeated_name_is_a_special_case_even_where_a_small_table_has_one(make_database, tmp_path):
    db = make_database(f"{SCRIPT} UPDATE staff SET name = 'Ana' WHERE staff_id = 5")
    feedback = lesson_on(db, [f"SELECT name {CHILE}"], tmp_path).check(1, f"SELECT DISTINCT name {CHILE}")
    assert "repeated names" in feedback.caution


def test_a_mark_does_not_depend_on_the_rest_of_the_class(shop, tmp_path):
    conditions = [
        *("country = 'Chile' AND pay < 900", "country IN ('Chile', 'Chad')"),
        *("country LIKE 'Ch%'", "country = 'chad' OR country = 'Chile'"),
    ]
    answers = [f"SELECT name FROM staff WHERE {condition}" for condition in conditions]

    def told(some):
        frame = pd.DataFrame({"student": some, "exercise": 1, "sql": some})
        return lesson_on(shop, [f"SELECT name {CHILE}"], tmp_path).grade(frame)["message"].tolist()

    lesson = lesson_on(shop, [f"SELECT name {CHILE}"], tmp_path)
    alone = [told([answer])[0] for answer in answers]
    assert told(answers) == alone
    assert [lesson.check(1, answer).message for answer in answers[::-1]] == alone[::-1]


def test_progress_counts_answers(shop, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("workbench.course.grading.SECONDS_BEFORE_PROGRESS", 0)
    frame = pd.DataFrame({"student": list("abc"), "exercise": 1, "sql": "SELECT 1"})
    lesson_on(shop, ["SELECT 1"], tmp_path).grade(frame)
    assert "0/3 [00:00<?, ? answers/s]" in capsys.readouterr().err
