"""What a student sees: SQL cells, the schema, small databases and a mended step."""

import html
import re

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import workbench as wb

CHILE = "SELECT name FROM author WHERE country = 'Chile'"


def text_of(value):
    return " ".join(
        html.unescape(re.sub(r"<[^>]*>", " ", value if isinstance(value, str) else value._repr_html_())).split()
    )


@pytest.fixture
def shell(books, tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path), user_ns={"db": books})
    shell.run_line_magic("load_ext", "workbench.course")
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


def run(shell, cell):
    done = shell.run_cell(cell)
    done.raise_error()
    return done.result


@pytest.mark.parametrize(
    "cell",
    [
        f"%%sql\n{CHILE};",
        f"%%sql db\n{CHILE}",
        f"%%sql --exercise 1\n{CHILE}",
        "%%sql SELECT\nname FROM author WHERE country = 'Chile'",
        f"%sql {CHILE} AND '{{db}} $db' LIKE '_db_ _db'",
    ],
)
def test_a_cell_shows_its_rows(shell, cell):
    assert text_of(run(shell, cell)) == "2 rows name Ana Bo"


def test_rows_can_be_kept(shell):
    run(shell, f"%%sql kept <<\n{CHILE}")
    run(shell, f"result = %sql {CHILE}")
    assert list(shell.user_ns["kept"]["name"]) == list(shell.user_ns["result"].DataFrame()["name"]) == ["Ana", "Bo"]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("%%sql --exercise 1\nSELECT * FROM auhtor", "no such table: auhtor. Did you mean author?"),
        ("%%sql\nSELECT titel FROM book", "Did you mean title?"),
        ("%%sql\nDELETE FROM book", "not a SELECT"),
        ("%%sql\nSELECT abs(-9223372036854775808)", "overflow"),
        ("%%sql bd\nSELECT 1", "No database is called bd. Start the cell with %%sql db"),
        ("%%sql\nSELECT [<img src=x>]", "no such column: <img src=x>"),
    ],
)
def test_a_mistake_is_a_message(shell, cell, said):
    assert said in text_of(run(shell, cell))


def test_a_mistyped_table_in_an_earlier_notebook_gives_one_line(shell, capsys):
    shell.run_cell("db.run('SELECT * FROM auhtor')")
    assert capsys.readouterr().out.strip() == "QueryError: no such table: auhtor"


def test_of_two_databases_the_one_with_the_tables_is_used(shell, make_database):
    shell.user_ns["other"] = make_database("CREATE TABLE book (a); CREATE TABLE pen (b); INSERT INTO pen VALUES (7)")
    assert text_of(run(shell, "%sql SELECT b FROM pen")) == "1 row b 7"
    assert "More than one database" in text_of(run(shell, "%sql SELECT count(*) FROM book"))
    assert text_of(run(shell, "%%sql other\nSELECT count(*) n FROM book")) == "1 row n 0"


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        (f"%%sql --exercise 1\n{CHILE}", "✓ Right.*2 rows name Ana Bo"),
        ("%%sql --exercise 1\nSELECT * FROM auhtor", "✗ Not yet.*auhtor"),
        ("%%sql --exercise 1\n\n", "Not answered"),
        (f"%%sql --exercise 3\n{CHILE}", "numbered from 1 to 2"),
    ],
)
def test_an_exercise_is_checked(shell, lesson, cell, said):
    shell.user_ns["lesson"] = lesson
    assert re.search(said, text_of(run(shell, cell)))


@pytest.mark.parametrize(
    ("question", "written"),
    [
        ("Over $0.99 but less than $2?", r"Over <span>\$</span>0.99 but less than <span>\$</span>2?"),
        ("From $5-$10 by unit_price", r"From <span>\$</span>5-<span>\$</span>10 by unit_price"),
        ("Is count(*) a*b, or like '_a_'?", r"Is count(\*) a\*b, or like '\_a\_'?"),
        ("Show <name> if a < b", "Show &lt;name> if a < b"),
        (r"*Write* $\sigma_a$, `$1 $2` or \$3<br>", r"*Write* $\sigma_a$, `$1 $2` or \$3<br>"),
    ],
)
def test_a_question_is_shown_as_written(write_lesson, tmp_path, question, written):
    lesson = wb.Lesson(write_lesson(f"[[exercises]]\nquestion = '''{question}'''\nsolution = 'SELECT 1'"))
    lesson.notebook(tmp_path / "mine.ipynb")
    assert nbformat.read(tmp_path / "mine.ipynb", 4).cells[-2].source == f"**Exercise 3**. {written}"
    assert written in lesson.solutions()._repr_markdown_()


def test_the_schema_is_drawn_with_its_keys(books):
    assert "book PK book_id integer title text FK author_id → author" in text_of(books.schema)
    assert books.schema._repr_html_().count("<path") == 1


def test_a_schema_with_cycles_and_odd_names_is_drawn_whole(make_database):
    db = make_database(
        """
        CREATE TABLE a (id INTEGER PRIMARY KEY, b_id REFERENCES B, boss REFERENCES a);
        CREATE TABLE b (id INTEGER PRIMARY KEY, a_id REFERENCES a);
        CREATE TABLE "<img src=x>" (lost REFERENCES gone);
        """
    )
    assert re.findall(r'aria-label="(.*?)"', db.schema._repr_html_()) == ["Schema", "a", "b", "&lt;img src=x&gt;"]


def test_a_small_database_folds_what_neither_query_reads(write_lesson):
    lesson = wb.Lesson(
        write_lesson("[[exercises]]\nquestion = '?'\nsolution = 'SELECT title FROM book WHERE year > 2005'")
    )
    feedback = lesson.check(3, "SELECT title FROM book WHERE year = 2011")
    shown, folded = feedback._repr_html_().split("<details")
    assert re.findall(r"<th>(.*?)</th>", shown) == ["title", "year"]
    assert "<th>author_id</th>" in folded


@pytest.mark.parametrize(
    ("wording", "correct", "said"),
    [
        ("who are not enrolled in any course", None, "Change the wrong step"),
        ("who have no enrollment", False, "not those asked for"),
        ("for whom a LEFT JOIN to enrollment gives a NULL enrollment.student_id", True, "IS NULL"),
        ("who take no course at all", None, "Nothing was downloaded"),
    ],
)
def test_the_sql_follows_a_mended_step(no_live_model, monkeypatch, wording, correct, said):
    monkeypatch.setattr("workbench.models.local.model.LocalModel.download_needed", lambda self: "6 GB")
    questions = wb.load_dataset("teaching")
    answer = wb.ask(questions[22].question, questions.database("language_school"))
    steps = [step.question.replace("who are not enrolled in any course", wording) for step in answer.steps]
    mended = wb.Lesson(3).mend(answer, steps, questions[22].sql)
    assert mended.feedback.correct is correct
    assert said in text_of(mended)
