import csv
import re

import openpyxl
import pandas as pd
import pytest

import workbench as wb

CHILE, COUNT = "SELECT name\nFROM author WHERE country = 'Chile';", "SELECT count(*) FROM book"
PERU = "SELECT \"name\", country FROM author WHERE country = 'Peru'"
ROWS = [("007", 1, CHILE), ("007", 2, COUNT), ("NA", 1, PERU), ("NA", 2, ""), ("Zoë", 1, PERU), ("Zoë", 2, COUNT)]
HEADER = ("student", "exercise", "sql")
GRADED = [(*row[:2], correct) for row, correct in zip(ROWS, [True, True, False, False, False, True], strict=True)]
WIDE = [("007", CHILE, COUNT), ("NA", PERU, ""), ("Zoë", PERU, COUNT)]


def saved(path, rows, encoding="utf-8", **dialect):
    if path.suffix == ".xlsx":
        pd.DataFrame(rows).to_excel(path, header=False, index=False)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
    return path


def verdicts(grades):
    return list(grades[["student", "exercise", "correct"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("name", "rows", "how", "keywords"),
    [
        ("a.csv", [HEADER, *ROWS], {}, {}),
        ("a.csv", [HEADER, *ROWS], {"encoding": "utf-8-sig", "delimiter": ";"}, {}),
        ("a.csv", [HEADER, *ROWS], {"encoding": "cp1252"}, {"encoding": "cp1252"}),
        ("a.txt", [HEADER, *ROWS], {"encoding": "utf-16", "delimiter": "\t"}, {"encoding": "utf-16"}),
        ("a.xlsx", [HEADER, *ROWS], {}, {}),
        ("a.csv", [("Week 3",), (), (" Student ", "EXERCISE", "SQL"), *ROWS[:2], ("", "", ""), *ROWS[2:]], {}, {}),
        ("a.csv", [HEADER, *ROWS[:2], HEADER, *ROWS[2:]], {"quoting": csv.QUOTE_ALL}, {}),
        ("a.csv", [("sql", "Time", "exercise", "student"), *((c, "9:00", f"Q{b}", a) for a, b, c in ROWS)], {}, {}),
        ("a.csv", [HEADER, *((a, f"{b}.0", c) for a, b, c in ROWS)], {}, {}),
        ("a.csv", [HEADER, *((a, b, f"%%sql --exercise {b}\n{c}") for a, b, c in ROWS)], {}, {}),
        ("a.csv", [("Name", "No.", "Text"), *ROWS], {}, {"student": "name", "exercise": "No.", "sql": "Text"}),
        ("a.csv", [("student", "Response 1", "Response 2"), *WIDE], {}, {}),
        ("a.csv", [("student", "1. Authors, in 2 words", "2. Books"), *WIDE], {}, {}),
        ("a.csv", [("student", "Name the authors from Chile.", "How many books are there?"), *WIDE], {}, {}),
        (
            "a.csv",
            [("student", "Response 1", "Response 2", "Question 1", "Question 2"), *((*row, "?", "?") for row in WIDE)],
            {},
            {"sql": "Response {}"},
        ),
    ],
)
def test_a_sheet_as_it_is_really_saved(lesson, tmp_path, name, rows, how, keywords):
    assert verdicts(lesson.grade(saved(tmp_path / name, rows, **how), **keywords)) == GRADED


def test_a_dataframe(lesson):
    assert verdicts(lesson.grade(pd.DataFrame(ROWS, columns=HEADER).replace("", None))) == GRADED


@pytest.mark.parametrize(
    ("rows", "how", "said"),
    [
        ([("Name", "exercise", "sql"), *ROWS], {}, "no column 'student'. Its columns are 'Name'"),
        ([("student", "exercise", "text"), *ROWS], {}, "no column 'sql'"),
        ([(*HEADER, "SQL"), *((*row, "") for row in ROWS)], {}, "more than one column"),
        ([HEADER, ROWS[0], ("", 2, COUNT)], {}, "row 3, has no student"),
        ([HEADER], {}, "no answers"),
        ([HEADER, *ROWS], {"encoding": "cp1252"}, "encoding"),
        ([("student", "Question 1", "Response 1"), ("a", "?", CHILE)], {}, 'sql="response {}"'),
    ],
)
def test_an_unclear_sheet_is_refused_with_its_cause(lesson, tmp_path, rows, how, said):
    with pytest.raises(wb.WorkbenchError, match=said):
        lesson.grade(saved(tmp_path / "a.csv", rows, **how))


def test_a_runaway_or_destructive_answer_costs_only_itself(write_lesson, books, tmp_path):
    lesson, before = wb.Lesson(write_lesson("seconds = 0.2")), books.path.read_bytes()
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    answers = {
        f"{endless} SELECT count(*) FROM n": "too slow",
        f"{endless} SELECT i FROM n": "far too many rows",
        "SELECT zeroblob(2000000000)": "fails when run",
        "DROP TABLE book": "invalid SQL",
        f"{COUNT}; DELETE FROM book": "invalid SQL",
        "WITH a AS (SELECT 1) DELETE FROM book": "invalid SQL",
        f"SELECT {'(' * 500}4{')' * 500}": "invalid SQL",
        f"SELECT {'(' * 40}4{')' * 40}": "unexplained",
        "SELECT " + "1 + " * 9000: "unreadable",
        COUNT: "",
    }
    rows = [HEADER, *((number, 2, answer) for number, answer in enumerate(answers)), ("x", 3, COUNT), ("y", "", COUNT)]
    grades = lesson.grade(saved(tmp_path / "a.csv", rows))
    assert list(grades["cause"]) == [*answers.values(), "unreadable", "unreadable"]
    assert grades["correct"].sum() == 1 and books.path.read_bytes() == before
    assert list(lesson.gradebook(grades)["total"]) == [0] * 9 + [1, 0, 0]


def test_mistakes_are_counted_by_cause_and_the_last_try_counts(lesson):
    tries = [*ROWS, ("zoe\u0308 ", 2, "SELECT count(*) FROM author"), ("007", 1, "")]
    grades = lesson.grade(pd.DataFrame(tries, columns=HEADER))
    assert len(grades) == 8
    assert lesson.mistakes(grades).iloc[0].tolist() == [1, "extra output column", 2, PERU]
    assert lesson.gradebook(grades).iloc[:, :4].to_numpy().tolist() == [
        ["007", 2, 1, 1],
        ["NA", 0, 0, 0],
        ["Zoë", 0, 0, 0],
    ]


def test_students_text_stays_text_in_a_gradebook(lesson, tmp_path):
    rows = [HEADER, ("=1+1", 1, "-- mine\x0b\nSELECT 1"), ("007", 2, "#N/A")]
    grades = lesson.grade(saved(tmp_path / "a.csv", rows))
    for name in ("book.csv", "book.xlsx"):
        lesson.gradebook(grades, tmp_path / name)
    book = pd.read_csv(tmp_path / "book.csv", dtype=str)
    assert list(book["student"]) == ["'=1+1", "007"] and book["answer 1"][0].startswith("'--")
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "A3", "B2", "G3")] == [
        *[("=1+1", "s"), ("007", "s")],
        *[(0, "n"), ("#N/A", "s")],
    ]
    assert sheet.column_dimensions["F"].width > sheet.column_dimensions["B"].width
    with pytest.raises(wb.WorkbenchError, match="will not be overwritten"):
        lesson.gradebook(grades, tmp_path / "a.csv")


def test_the_command(lesson, lesson_command, tmp_path):
    printed = lesson_command(
        "grade", lesson.path, saved(tmp_path / "a.csv", [HEADER, *ROWS]), "--out", tmp_path / "b.csv"
    )
    assert "Right answers: 3 of 6" in printed and "extra output column" in printed
    assert list(pd.read_csv(tmp_path / "b.csv")["total"]) == [2, 0, 1]


@pytest.mark.slow
def test_a_large_class_is_told_what_each_student_would_be_told_alone(lesson):
    forms = ["{0}.country = 'Chile'", "{0}.country = 'Peru'", "{0}.author_id < 3", "'Chile' = country", "land = 1"]
    answers = [f"SELECT name FROM author a{n} WHERE {forms[n % 5].format(f'a{n}')}" for n in range(250)]
    rows = [*((n, 1, answer) for n, answer in enumerate(answers)), (0, 2, COUNT)]
    grades = lesson.grade(pd.DataFrame(rows, columns=HEADER))
    assert list(grades["correct"]) == [True, False, False, True, False] * 50 + [True]
    assert list(grades["message"][245:250]) == [wb.Lesson(lesson.path).check(1, sql).message for sql in answers[245:]]


def test_queries_that_look_alike_and_give_the_same_rows_do_not_share_a_verdict(write_lesson):
    query = "WITH a AS (SELECT * FROM author), b AS (SELECT 3 author_id) SELECT {}.author_id FROM a, b WHERE name='Cy'"
    lesson = wb.Lesson(write_lesson(f'[[exercises]]\nquestion = "?"\nsolution = "{query.format("a")} AND 1"'))
    assert [lesson.check(3, query.format(table)).correct for table in "ab"] == [True, False]


def test_a_query_that_was_cut_at_its_comma_is_not_graded(lesson, tmp_path):
    (tmp_path / "a.csv").write_text(f"student,exercise,sql\nAda,2,{COUNT}\nBo,1,SELECT name, country FROM author\n")
    with pytest.raises(wb.WorkbenchError, match="row 3, has more cells"):
        lesson.grade(tmp_path / "a.csv")


def test_a_notebook_shows_the_gradebook_as_a_grid_with_the_answers_folded(lesson):
    rows = [*ROWS, ("<img src=x>", 1, "SELECT '<img src=y>'")]
    book = lesson.gradebook(lesson.grade(pd.DataFrame(rows, columns=HEADER)))
    html = book.sort_values("total")._repr_html_()
    assert "".join(re.findall(r">([✓✗–])</td>", html)) == "✗–✗–✗✓✓✓"
    assert html.count("<details>") == 4
    assert "<img" not in html
    assert 'class="dataframe"' in book[["student", "total"]]._repr_html_()
