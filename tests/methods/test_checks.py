"""What `grounded` and a conversation do with a query that compiles, and that the database has doubts about."""

from dataclasses import replace

import pytest

import workbench as wb
from tests.fakes import Scripted, with_probability
from workbench.methods.grounded.switches import Switches
from workbench.sql.text import close_operators, lex

JOINED = "FROM book JOIN author ON book.author_id = author.author_id"
DOUBTED = [
    (
        "Titles and authors?",
        "SELECT title, name FROM book JOIN author ON book.book_id = author.author_id",
        f"SELECT title, name {JOINED}",
    ),
    (
        "Who is not from Peru?",
        "SELECT name FROM author WHERE country <> 'PE'",
        "SELECT name FROM author WHERE author.country <> 'Peru'",
    ),
    (
        "Who is Peruvian?",
        "SELECT name FROM author WHERE country = 'P'",
        "SELECT name FROM author WHERE country = 'Peru'",
    ),
    (
        "Which books did Ana write?",
        "SELECT title, author_id FROM book WHERE author_id = 'Ana'",
        f"SELECT book.title, book.author_id {JOINED} WHERE author.name = 'Ana'",
    ),
    (
        "Who wrote both Dust and Echo?",
        "SELECT author_id FROM book WHERE title = 'Dust' AND year > 1 AND title = 'Echo'",
        "SELECT author_id FROM book WHERE title = 'Dust' AND year > 1 INTERSECT "
        "SELECT author_id FROM book WHERE year > 1 AND title = 'Echo'",
    ),
    (
        "Who wrote before 2006 and after 2010?",
        "SELECT author_id FROM book WHERE year < 2006 AND year > 2010",
        "SELECT author_id FROM book WHERE year < 2006 INTERSECT SELECT author_id FROM book WHERE year > 2010",
    ),
    ("List the titles.", f"SELECT title {JOINED}", "SELECT title FROM book"),
    (
        "Which year has the most books?",
        "SELECT year, count(*) AS n FROM book GROUP BY year ORDER BY n DESC LIMIT 1",
        "SELECT year FROM book GROUP BY year ORDER BY count(*) DESC LIMIT 1",
    ),
]


@pytest.mark.parametrize("follows_grammars", [False, True])
@pytest.mark.parametrize(("question", "written", "mended"), DOUBTED)
def test_a_query_that_the_model_keeps_stands_with_its_finding(books, question, written, mended, follows_grammars):
    model = Scripted(written, follows_grammars=follows_grammars)
    answer = wb.ask(question, books, model=model)
    (finding,) = answer.findings
    assert answer.sql == written
    assert finding.mended == mended
    assert len(model.requests) == 2
    assert finding.reason in model.requests[1].prompt
    assert "wb-warn" in answer._repr_html_()


@pytest.mark.parametrize(("question", "written", "mended"), DOUBTED)
def test_the_models_second_query_is_taken(books, question, written, mended):
    answer = wb.ask(question, books, model=Scripted(written, mended))
    assert answer.sql == mended
    assert [each.kind for each in answer.interventions] == ["check"]
    assert answer.findings == ()


def test_a_second_query_that_does_not_compile_is_passed_over(books):
    question, written, _ = DOUBTED[0]
    assert wb.ask(question, books, model=Scripted(written, "SELECT nope FROM book")).sql == written


@pytest.mark.parametrize(("question", "written", "mended"), DOUBTED)
def test_with_the_checks_off_the_model_is_asked_once(books, question, written, mended):
    answer = wb.ask(question, books, model=Scripted(written, mended), switches={"repair": False, "pruning": False})
    assert answer.sql == written


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("code = 'apg'", "code = ' APG'"),
        ("'oslo' <> city", "'Oslo ' <> city"),
        ("city IN ('OSLO', 'Lima', 'łódź')", "city IN ('Oslo ', 'Lima', 'Łódź')"),
        ("city = 'bern'", "city = 'bern'"),  # stored in two ways
    ],
)
def test_only_a_values_case_and_padding_in_its_own_column_are_changed_unasked(make_database, written, stored):
    db = make_database(
        "CREATE TABLE port (other TEXT, code TEXT, city TEXT); INSERT INTO port VALUES ('apg', ' APG', 'Oslo '), "
        "('x', 'L', 'Lima'), ('x', 'P', 'Łódź'), ('x', 'B', 'Bern'), ('x', 'C', 'BERN');"
    )
    answer = wb.ask("Which?", db, model=Scripted(f"SELECT code FROM port WHERE {written}"))
    assert answer.sql == f"SELECT code FROM port WHERE {stored}"


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        ("Which are from 2006 to 2010?", "SELECT title FROM book WHERE year > 2006 AND year < 2010"),
        ("Which authors wrote what?", f"SELECT name, title {JOINED}"),
        ("Which share a year?", "SELECT a.title, b.title FROM book AS a JOIN book AS b ON a.year = b.year"),
        ("Both?", "SELECT a.year FROM book AS a, book AS b WHERE a.title = 'Dust' AND b.title = 'Echo'"),
    ],
)
def test_a_sound_query_has_no_finding(books, question, sql):
    answer = wb.ask(question, books, model=Scripted(sql))
    assert answer.findings == ()
    assert len(answer.calls) == 1


def test_stored_values_go_to_the_model_only_with_their_switch(books):
    sql = "SELECT name FROM author WHERE country = 'Andes'"
    with_them, without = Scripted(sql), Scripted(sql)
    wb.ask("Who lives in the Andes?", books, model=with_them)
    wb.ask("Who lives in the Andes?", books, model=without, switches={"values": False})
    assert "'Chile', 'Peru'" in with_them.requests[-1].prompt
    assert not any("'Peru'" in request.prompt.rpartition("### SQLite")[2] for request in without.requests)


@pytest.mark.parametrize(
    ("question", "sql", "rows"),
    [
        ("How many customers live in Calgary?", "SELECT count(*) FROM Customer WHERE City = 'Calgary'", 1),
        (
            "List all managers.",
            "SELECT DISTINCT m.LastName FROM Employee AS m JOIN Employee AS e ON e.ReportsTo = m.EmployeeId",
            3,
        ),
        (
            "Which customers live in the same city as an employee?",
            "SELECT DISTINCT c.LastName FROM Customer AS c JOIN Employee AS e ON c.City = e.City",
            1,
        ),
    ],
)
def test_a_right_query_on_chinook_stands(shared, question, sql, rows):
    db = wb.Database(shared / "datasets/chinook/Chinook_Sqlite.sqlite")
    assert wb.ask(question, db, model=Scripted(sql)).sql == sql
    turn = wb.Conversation(db, Scripted(sql), threshold=0).say(question)
    assert turn.sql == sql
    assert len(turn.rows) == rows


@pytest.mark.parametrize("name", ["spider", "bird-mini-dev"])
def test_no_gold_query_changes_but_in_a_values_case_or_padding(shared, name):
    def folded(sql):
        lexemes = (each for each in lex(close_operators(sql)) if each.kind != "comment" and each.text != ";")
        return [each.text.strip("'\" ").lower() if each.text[0] in "'\"" else each.text for each in lexemes]

    def grounded(task, model):  # looking values up is slow, and a scripted model ignores them
        return wb.methods.grounded(replace(task, values=()), model)

    data, changed = wb.load_dataset(shared / "datasets" / name), []
    for example in data.runnable:
        model = Scripted(f"```sql\n{example.sql}\n```")
        answer = wb.ask(example.question, data.database(example.db_id), grounded, model, shots=0)
        if folded(answer.sql) != folded(example.sql):
            changed.append(example.index)
    assert changed == []


def test_a_conversation_respells_sends_a_finding_back_and_takes_its_mend(books):
    question, written, mended = DOUBTED[0]
    replies = ("SELECT name FROM author WHERE country = 'chile'", written)
    model = Scripted(*(with_probability(text, 0.9) for text in replies))
    chat = wb.Conversation(books, model, threshold=0)
    assert len(chat.say("Who is from chile?").rows) == 2
    (finding,) = chat.say(question).findings
    assert finding.reason in model.requests[-1].prompt
    assert chat.mend(finding.mended).sql == mended
    chat.undo()
    assert chat.turns[-1].sql == written


def test_a_step_stands_once_and_lists_only_new_columns(books):
    reply = (
        "1. List the titles.\nSQL table (column): book (title, title)\n2. List the titles.\n"
        "SQL table (column): book (book_id)\n3. Titles of 2011?\nSQL table (column): book (title, year)\n"
        "SELECT title FROM book WHERE year = 2011"
    )
    assert wb.ask("Titles of 2011?", books, model=Scripted(reply)).steps == (
        wb.Step("List the titles.", [("book", "title"), ("book", "book_id")]),
        wb.Step("Titles of 2011?", [("book", "year")]),
    )


def test_every_model_gets_one_prompt_which_without_switches_is_the_papers(books):
    default = Scripted("SELECT 1")
    default.id = "hf:HuggingFaceTB/SmolLM3-3B@int8"
    assert wb.ask("Who?", books, model=default).prompt == wb.ask("Who?", books, model=Scripted("SELECT 1")).prompt
    all_off = wb.ask("Who?", books, model=default, switches=dict.fromkeys(vars(Switches()), False))
    assert all_off.prompt == wb.ask("Who?", books, "qdecomp_intercol", Scripted("")).prompt
