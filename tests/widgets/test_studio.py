import re
from html import unescape

import pytest

import workbench as wb
from tests.fakes import Scripted

REPLY = (
    "1. List the titles.\nSQL table (column): book (title)\n2. List the titles from 2011.\n"
    "SQL table (column): book (yeer)\nSELECT title FROM book WHERE year = 2011"
)


def do(studio, action, argument="", **fields):
    studio.act(action, argument, {name.replace("_", "-"): value for name, value in fields.items()})
    assert studio.task.wait(60)
    return studio.html


@pytest.fixture
def model():
    return Scripted(REPLY, "SELECT title FROM book")


@pytest.fixture
def studio(books, model):
    studio = wb.Studio(
        books, "List the titles from 2011.", gold="SELECT title FROM book WHERE year > 2010", model=model
    )
    do(studio, "ask")
    return studio


def test_nothing_runs_until_asked_and_then_the_gold_stands_beside_it(studio, model):
    assert "Dust" not in studio.html
    html = do(studio, "run")
    assert html.count("Dust") == 2 and "Same as the gold" in html
    assert "year > 2010" not in model.requests[0].prompt


def test_a_deleted_step_stays_deleted_and_the_gold_no_longer_applies(studio, model):
    do(studio, "delete", "1")
    do(studio, "write_sql")
    assert "2011" not in model.requests[-1].prompt.rpartition("### SQLite")[2]
    html = do(studio, "run")
    assert "Gale" in html and "Gold result" not in html


def test_edits_reach_the_prompt_in_their_new_order(studio, model):
    do(studio, "mend_column", "1 0")
    do(studio, "add_column", "0", column_0="country")
    do(studio, "remove_column", "0 0")
    do(studio, "add_step")
    assert "Step 3 is empty" in do(studio, "continue", "2")
    do(studio, "edit", step_2="Mine.")
    do(studio, "move", "2 -1")
    do(studio, "continue", "2")
    assert model.requests[-1].prompt.endswith(
        "1. List the titles.\nSQL table (column): author (country)\n2. Mine.\n"
        "3. List the titles from 2011.\nSQL table (column): book (year)\n"
    )


def test_a_preview_runs_one_step_and_leaves_the_answer_alone(studio):
    before = studio.sql
    assert "Gale" in do(studio, "preview", "0")
    assert studio.sql == before
    assert "Gale" not in do(studio, "preview", "0")


def test_undo_redo_and_an_edit_after_undo_lose_nothing(studio):
    original = studio.sql
    do(studio, "edit", sql="SELECT 1")
    do(studio, "undo")
    assert studio.sql == original
    do(studio, "redo")
    assert studio.sql == "SELECT 1"
    do(studio, "undo")
    do(studio, "edit", sql="SELECT 2")
    do(studio, "restore", "1")
    assert studio.sql == "SELECT 1"


def test_the_python_tab_does_what_the_widget_did(no_live_model):
    studio = wb.Studio(wb.load_dataset("teaching").database("language_school"))
    do(studio, "sample", sample="4")
    do(studio, "ask")
    do(studio, "delete", "2")
    do(studio, "write_sql")
    names = {}
    exec(unescape(re.search(r"user-select: all[^>]*>(.*?)</pre>", do(studio, "tab", "Python"), re.S)[1]), names)
    assert names["answer"] == studio.answer
    assert "Leeds" in studio.sql and "age" not in studio.sql


def test_text_from_anywhere_stays_text(make_database):
    tag = "<script>x</script>"
    db = make_database(f"""CREATE TABLE "{tag}" ("{tag}" TEXT); INSERT INTO "{tag}" VALUES ('{tag}')""")
    studio = wb.Studio(db, tag, model=Scripted(f'1. {tag}\nSQL table (column): {tag} (y)\nSELECT * FROM "{tag}"'))
    pages = [do(studio, action) for action in ("ask", "run", "compare", "run_compared", "add_step")]
    pages += [do(studio, "tab", tab) for tab in ("Prompt", "Reply", "History", "Python")]
    assert all("<script" not in page and "&lt;script&gt;" in page for page in pages)


@pytest.mark.parametrize(
    ("action", "fields", "words"),
    [
        ("ask", {"question": " "}, "The question is empty"),
        ("ask", {"shots": ""}, "whole number"),
        ("ask", {"model": "openai:gpt"}, "OPENAI_API_KEY is not set"),
        ("open", {"path": "nowhere.sqlite"}, "does not exist"),
        ("run", {"sql": "SELECT nope FROM book"}, "no such column: nope"),
        ("edit", {"sql": 'SELECT "titel" FROM book'}, "reads it as text"),
    ],
)
def test_errors_appear_in_words_and_keep_the_answer(studio, action, fields, words):
    assert words in do(studio, action, **fields)
    assert len(studio.answer.steps) == 2


def test_a_reply_without_steps_or_sql_is_shown_as_that(books):
    html = do(wb.Studio(books, "Who?", model=Scripted("No.")), "ask")
    assert "The reply has no steps." in html and "The reply has no SQL." in html


def test_each_database_keeps_its_own_history(studio, books):
    other = wb.load_dataset("teaching").database("outdoor_shop")
    do(studio, "open", path=f'"{other.path}"')
    assert studio.answer is None
    do(studio, "database", database=str(books.path))
    assert "2011" in studio.sql


def test_grounded_shows_what_it_changed(books):
    studio = wb.Studio(
        books, "Who?", method="grounded", model=Scripted("SELECT nope FROM book", "SELECT title FROM book")
    )
    assert "1 change to the model" in do(studio, "ask")
    html = do(studio, "tab", "Reply")
    assert "validate and retry" in html and "<del> nope</del><ins> title</ins>" in html
