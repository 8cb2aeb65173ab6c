import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import SqlParseError
from workbench.sql.columns import columns_used
from workbench.sql.parse import names_read_as_strings, parse, render
from workbench.sql.spans import without_aliases
from workbench.sql.text import close_operators, literal, one_line, with_line_breaks, written_name

SCHEMA = {"Author": ["Id", "Name"], "Book": ["Id", "Title", "Author_Id"]}
WORDS = "SELECT FROM WHERE JOIN ON ( ) , * a book 'x' \"y\" = NOT IN count CASE END AS . 1 UNION ORDER BY ' ;".split()
texts = st.text(st.characters(codec="utf-8"), max_size=20)


@pytest.mark.parametrize(
    ("sql", "pairs"),
    [
        ("SELECT T2.name FROM author T2 INTERSECT SELECT T2.title FROM book T2", ["Author.Name", "Book.Title"]),
        ("SELECT name FROM author WHERE id IN (SELECT id FROM book)", ["Author.Name", "Author.Id", "Book.Id"]),
        ("SELECT 1 FROM author WHERE EXISTS (SELECT 1 FROM book WHERE title = name)", ["Book.Title", "Author.Name"]),
        ("WITH book AS (SELECT name AS title FROM author) SELECT title FROM book", ["Author.Name"]),
        ("SELECT 1 FROM author JOIN book USING (id)", ["Author.Id", "Book.Id"]),
        ('SELECT "name" FROM author GROUP BY 1 HAVING name = "title"', ["Author.Name"]),
    ],
)
def test_names_resolve_scope_by_scope(sql, pairs):
    assert [".".join(pair) for pair in columns_used(parse(sql, SCHEMA), SCHEMA)] == pairs


def test_only_quoted_words_that_name_nothing_become_strings():
    sql = 'SELECT "nmae", "name", id AS "n" FROM author WHERE id > = 2 ORDER BY "n"'
    assert names_read_as_strings(sql, SCHEMA) == ["nmae"]
    assert render(parse(sql, SCHEMA)) == """SELECT 'nmae', "name", id AS "n" FROM author WHERE id >= 2 ORDER BY "n\""""


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("I cannot", "not a single SELECT"),
        ("SELECT 1; SELECT 2", "not a single SELECT"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "nested"),
        ("SELECT " + "NOT " * 5000 + "1", "nested"),
        ("SELECT 1 FROM a" + " JOIN a" * 25, "JOINs without ON"),
        ("SELECT 1" + " + 1" * 5000, "operators"),
        ("SELECT '" + "x" * 200_000 + "'", "characters"),
    ],
    ids=range(7),
)
def test_limits_are_named(sql, cause):
    with pytest.raises(SqlParseError, match=cause):
        parse(sql)


@given(st.lists(st.sampled_from(WORDS), max_size=14))
def test_any_text_parses_or_raises_our_error(words):
    with suppress(SqlParseError):
        pairs = columns_used(parse("SELECT " + " ".join(words), SCHEMA), SCHEMA)
        assert all(column in SCHEMA[table] for table, column in pairs)


@given(texts | st.binary(max_size=5) | st.integers(-(2**63), 2**63 - 1), texts | st.sampled_from(["order", "null"]))
def test_values_and_names_survive_quoting_and_reformatting(value, name):
    name = written_name(name.replace("\0", ""))
    sql = f"SELECT  {name} -- a note\nFROM (SELECT {literal(value)} AS {name}) WHERE 2 > = 1"
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(with_line_breaks(one_line(close_operators(sql)))).fetchall() == [(value,)]


def test_aliases_are_dropped_unless_they_are_needed():
    joined = "SELECT T1.name FROM author AS T1 JOIN book T2 ON T1.id = T2.author_id"
    assert without_aliases(joined, SCHEMA) == "SELECT Author.name FROM Author JOIN Book ON Author.id = Book.author_id"
    for needed in (
        "SELECT a.name FROM author a JOIN author b ON a.id < b.id",
        "SELECT a.name FROM author a WHERE id > (SELECT min(id) FROM author b WHERE b.name = a.name)",
    ):
        assert without_aliases(needed, SCHEMA) == needed
