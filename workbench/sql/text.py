"""SQL as text: lexing and quoting that work on any string, valid or not.

>>> close_operators("SELECT 1 WHERE a > = 2 AND b = '> ='")
"SELECT 1 WHERE a >= 2 AND b = '> ='"
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

from workbench.sql.dialects import QuotedName

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = r"'(?:[^']|'')*+'"
_QUOTED = r""""(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[(?!')[^\[\]]*+\]"""  # ['a'] is a list
# PostgreSQL and DuckDB also have E'it\'s' and $tag$text$tag$.
_ESCAPE_STRING = r"(?<=\b[eE])'(?:[^'\\]|\\.|'')*+'"
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"
_LEXEME = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<string>{_ESCAPE_STRING}|{_STRING}|{_DOLLAR_STRING})|(?P<quoted>{_QUOTED})"
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w))|(?P<word>\w[\w$]*)"
    r"|(?P<symbol><=|>=|<>|!=|==|\|\||\S)",
    re.DOTALL,
)
UP_TO_A_SEMICOLON = re.compile(rf"(?:[^;'\"`\[/-]++|{_COMMENT}|{_STRING}|{_QUOTED}|[^;])*+;", re.DOTALL)
_SPACED_OPERATOR = re.compile(r"[<>!]\s+=")
_TEXT_OR_SPACED_OPERATOR = re.compile(
    rf"({_COMMENT}|{_ESCAPE_STRING}|{_STRING}|{_DOLLAR_STRING}|{_QUOTED})|(?P<operator>[<>!])\s+=", re.DOTALL
)
_CLAUSE_WORDS = {"SELECT", "FROM", "JOIN", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}
_JOIN_KINDS = {"INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS", "NATURAL"}


class Lexeme(NamedTuple):
    kind: str  # comment, string, quoted, number, word or symbol
    text: str
    start: int
    end: int


def lex(sql: str, start: int = 0) -> Iterator[Lexeme]:
    """Split text into SQL lexemes, leaving out white space. A quote that is never closed comes as a symbol."""
    for match in _LEXEME.finditer(sql, start):
        yield Lexeme(match.lastgroup or "", match.group(), match.start(), match.end())


def close_operators(sql: str) -> str:
    """Mend `> =`, `< =` and `! =`, as SParC and CoSQL write them, outside strings."""
    if not _SPACED_OPERATOR.search(sql):
        return sql
    return _TEXT_OR_SPACED_OPERATOR.sub(lambda match: match[1] or f"{match['operator']}=", sql)


def one_line(sql: str) -> str:
    """Drop comments and reduce each gap between lexemes to one space. Strings are left as they are."""
    return joined(lexeme for lexeme in lex(sql) if lexeme.kind != "comment")


def joined(lexemes: Iterable[Lexeme]) -> str:
    """Lexemes as text, with one space wherever something stood between them."""
    parts: list[str] = []
    end = 0
    for lexeme in lexemes:
        parts.append(" " + lexeme.text if parts and lexeme.start > end else lexeme.text)
        end = lexeme.end
    return "".join(parts)


def first_word(sql: str) -> Lexeme | None:
    """What a statement begins with, after any comments."""
    return next((lexeme for lexeme in lex(sql) if lexeme.kind != "comment" and lexeme.text != ";"), None)


def with_line_breaks(sql: str) -> str:
    """A one-line query with each outer clause on a line of its own. Only white space changes."""
    characters = list(sql)
    depth, previous = 0, ""
    for lexeme in lex(sql):
        word = lexeme.text.upper()
        depth += (word == "(") - (word == ")")
        starts_clause = word in _CLAUSE_WORDS | _JOIN_KINDS and previous not in _JOIN_KINDS
        if starts_clause and depth == 0 and sql[lexeme.start - 1 : lexeme.start] == " ":
            characters[lexeme.start - 1] = "\n"
        previous = word
    return "".join(characters)


def has_valid_syntax(sql: str) -> bool:
    """Whether SQLite's parser accepts a statement, whatever tables and columns it names. Nothing is executed."""
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            connection.execute(f"EXPLAIN {sql}")
        except (sqlite3.Error, UnicodeError) as error:
            return not re.search("syntax error|incomplete input|unrecognized token", str(error))
    return True


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def written_name(name: str) -> str:
    """A name as a person would write it in SQL: quoted only where its engine would not read it as a name."""
    return quote_name(name) if isinstance(name, QuotedName) else _written_for_sqlite(name)


@lru_cache(maxsize=4096)
def _written_for_sqlite(name: str) -> str:
    if re.fullmatch(r"[^\W\d]\w*", name):
        # Which keywords may serve as names is SQLite's decision, so ask it.
        with closing(sqlite3.connect(":memory:")) as connection:
            try:
                if connection.execute(f"SELECT {name} FROM (SELECT 7 AS {quote_name(name)})").fetchone() == (7,):
                    return name
            except sqlite3.Error:
                pass
    return quote_name(name)


def qualified_name(table: str, column: str) -> str:
    return f"{written_name(table)}.{written_name(column)}"


def literal(value: object) -> str:
    """A stored value as SQL text."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'"
    if isinstance(value, int | float):
        return repr(value).replace("inf", "9e999")
    return "'" + str(value).replace("'", "''").replace("\0", "' || char(0) || '") + "'"
