import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import Scripted
from workbench.methods.grounded.switches import Switches
from workbench.models import Token

JOIN = "JOIN author ON book.author_id = author.author_id"


def grounded(db, *replies, **switches):
    model = Scripted(*replies, follows_grammars=True)
    return wb.ask("Which books are by authors from chile?", db, "grounded", model, switches=switches), model


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("SELECT title FROM book WHERE country = 'Chile'", f"SELECT title FROM book {JOIN} WHERE country = 'Chile'"),
        (f"SELECT book.name FROM book {JOIN}", f"SELECT author.name FROM book {JOIN}"),
        (f"SELECT author_id FROM book {JOIN}", f"SELECT book.author_id FROM book {JOIN}"),
        (
            "SELECT name FROM book JOIN author ON book.name = author.name LIMIT 1",
            f"SELECT name FROM book {JOIN} LIMIT 1",
        ),
        (
            "SELECT T2.name FROM book AS T1",
            "SELECT T2.name FROM book AS T1 JOIN author AS T2 ON T1.author_id = T2.author_id",
        ),
        (
            "SELECT name FROM author UNION SELECT name FROM book",
            f"SELECT name FROM author UNION SELECT name FROM book {JOIN}",
        ),
    ],
)
def test_a_name_out_of_scope_is_mended_and_the_rest_kept(books, written, mended):
    answer, model = grounded(books, written + "\n")
    assert (answer.sql, len(model.requests)) == (mended, 1)
    assert [(each.kind, each.before, each.after) for each in answer.interventions] == [("backtrack", written, mended)]


@pytest.mark.parametrize(
    ("written", "begun", "rest"),
    [
        ("SELECT year FROM book WHERE count(*) > 1", "SELECT year FROM book GROUP BY", " year HAVING count(*) > 1"),
        ("SELECT year FROM book ORDER BY count(*)", "SELECT year FROM book GROUP BY", " year ORDER BY count(*)"),
        ("SELECT year FROM book UNION SELECT * FROM book", "SELECT year FROM book UNION SELECT year FROM", " book"),
        (
            wb.Reply("SELECT year FROM book WHERE" + " year > 1 AND" * 9, cut_off=True),
            "SELECT year FROM book WHERE",
            " 1",
        ),
    ],
)
def test_otherwise_the_model_writes_again_from_an_earlier_place(books, written, begun, rest):
    answer, model = grounded(books, written, rest)
    assert (model.requests[1].begun, answer.sql) == (begun, begun + rest)


def test_the_reply_stays_unedited_and_the_backtrack_stands_beside_it(books):
    tokens = tuple(Token(text, -0.1) for text in ("SELECT", " book", ".name", " FROM", " book", f" {JOIN}", "\n"))
    answer, _ = grounded(books, wb.Reply("".join(token.text for token in tokens), tokens))
    assert answer.tokens == tokens
    assert answer.interventions[0].after == answer.sql != answer.reply.strip()


def test_a_query_that_cannot_be_mended_is_returned_invalid_and_never_replaced(books):
    answer, model = grounded(books, "SELECT max(count(*)) FROM book", " max(count(*)) FROM book", repair=False)
    assert books.compile_error(answer.sql) and "count(*)" in answer.sql
    assert len(model.requests) <= 17


PIECES = ["book.name", "T1.title", "count(*)", "author_id", "*", "(SELECT * FROM author)", "max(year, sum(1))", '"x"']
SOURCES = [
    "book",
    "book, book",
    "author JOIN book ON T3.year = name",
    "(SELECT year FROM author)",
    "book AS T1 JOIN book",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(PIECES),
    st.sampled_from(SOURCES),
    st.sampled_from(["WHERE", "GROUP BY", "ORDER BY"]),
    st.sampled_from(PIECES),
)
def test_backtracking_always_ends_in_an_answer(books, item, source, clause, operand):
    answer, _ = grounded(books, f"SELECT {item} FROM {source} {clause} {operand}", f" {operand}", values=False)
    assert answer.sql.startswith("SELECT")


def test_each_switch_changes_only_its_own_part(books):
    marks = {
        "foreign_keys": "# Foreign keys: book.author_id = author.author_id\n",
        "values": "# Stored values: author.country = 'Chile'\n",
        "columns": "# Columns in the question:",
    }
    for off in marks:
        prompt = grounded(books, "SELECT 1", **{name: name != off for name in marks})[0].prompt
        assert [name for name, mark in marks.items() if mark not in prompt] == [off]
    assert " AS T1" not in prompt and " AS T1" in grounded(books, "SELECT 1", plain_names=False)[0].prompt
    assert not grounded(books, "SELECT 1", constraints=False)[1].requests[0].grammar
    assert "author" in grounded(books, "SELECT 1", retrieval=True)[0].demonstrations[-1].question


def test_with_every_switch_off_it_is_the_published_method(books):
    switches = dict.fromkeys(vars(Switches()), False)
    answer, model = grounded(books, "SELECT nope FROM book", **switches)
    published = Scripted("")
    wb.ask(answer.question, books, "qdecomp_intercol", published)
    assert model.requests == published.requests


def test_a_model_without_grammars_is_validated_and_retried_with_the_error(books):
    model = Scripted("SELECT nope FROM book", "SELECT titel FROM book", "SELECT title FROM book")
    answer = wb.ask("Which books?", books, "grounded", model)
    assert answer.sql == "SELECT title FROM book"
    assert [each.kind for each in answer.interventions] == ["validate and retry"] * 2
    assert "no such column: titel" in model.requests[2].prompt and not any(each.grammar for each in model.requests)


@pytest.mark.parametrize(
    ("question", "sql", "is_pruned"),
    [
        ("List the titles.", f"SELECT title FROM book {JOIN} ORDER BY year", True),
        ("List the titles by known authors.", f"SELECT title FROM book {JOIN}", False),
        ("List the titles that someone wrote.", f"SELECT title FROM book {JOIN}", False),
        ("List the titles.", f"SELECT title FROM book {JOIN} ORDER BY country", False),
        ("Count them.", f"SELECT count(*) FROM book {JOIN}", False),
    ],
)
def test_only_a_join_that_nothing_asks_for_is_doubted(books, question, sql, is_pruned):
    answer = wb.ask(question, books, "grounded", Scripted(sql))
    assert answer.sql == sql
    assert [each.mended for each in answer.findings] == ([sql.replace(f" {JOIN}", "")] if is_pruned else [])


def test_a_loop_of_subqueries_is_cut_at_its_outer_clause(books):
    loop = wb.Reply("SELECT year" + " FROM book WHERE book_id IN (SELECT book_id" * 9, cut_off=True)
    answer, model = grounded(books, loop, " year > 1")
    assert (answer.sql, model.requests[1].avoid) == ("SELECT year FROM book WHERE year > 1", ("book_id",))
