"""SQL as text: lexing and quoting that work on any string, valid or not.

>>> close_operators("SELECT 1 WHERE a > = 2 AND b = '> ='")
"SELECT 1 WHERE a >= 2 AND b = '> ='"
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from workbench.sql.dialects import COMMON_LEXICON, FLAT_COMMENT, PLAIN_STRING, SQLITE, Dialect, Lexicon, Name, prefix_of

UP_TO_A_SEMICOLON = re.compile(
    rf"(?:[^;'\"`\[/-]++|{FLAT_COMMENT}|{PLAIN_STRING}|{SQLITE.lexicon.quoted}|[^;])*+;", re.DOTALL
)
_SPACED_OPERATOR = re.compile(r"[<>!]\s+=")
_CLAUSE_WORDS = {"SELECT", "FROM", "JOIN", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}
_JOIN_KINDS = {"INNER", "LEFT", "RIGHT", "FULL", "OUTER", "CROSS", "NATURAL"}


class Lexeme(NamedTuple):
    kind: str  # comment, string, quoted, number, word or symbol
    text: str
    start: int
    end: int


def lex(sql: str, start: int = 0, dialect: Dialect | None = None) -> Iterator[Lexeme]:
    """Split text into SQL lexemes, leaving out white space. A quote that is never closed comes as a symbol."""
    for match in _lexeme(dialect.lexicon if dialect else COMMON_LEXICON).finditer(sql, start):
        yield Lexeme(match.lastgroup or "", match.group(), match.start(), match.end())


@cache
def _lexeme(lexicon: Lexicon) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<comment>{lexicon.comment})|(?P<string>{lexicon.string})|(?P<quoted>{lexicon.quoted})"
        r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w))|(?P<word>\w[\w$]*)"
        r"|(?P<symbol><=|>=|<>|!=|==|\|\||\S)",
        re.DOTALL,
    )


def close_operators(sql: str, dialect: Dialect | None = None) -> str:
    """Mend `> =`, `< =` and `! =`, as SParC and CoSQL write them, outside strings."""
    if not _SPACED_OPERATOR.search(sql):
        return sql
    lexemes = pairwise(lex(sql, dialect=dialect))
    gaps = {left.start for left, right in lexemes if left.text in ("<", ">", "!") and right.text.startswith("=")}
    return _SPACED_OPERATOR.sub(lambda found: f"{found[0][0]}=" if found.start() in gaps else found[0], sql)


def one_line(sql: str, dialect: Dialect | None = None) -> str:
    """Drop comments and reduce each gap between lexemes to one space. Strings are left as they are."""
    return joined(lexeme for lexeme in lex(sql, dialect=dialect) if lexeme.kind != "comment")


def joined(lexemes: Iterable[Lexeme]) -> str:
    """Lexemes as text, with one space wherever something stood between them."""
    parts: list[str] = []
    end = 0
    for lexeme in lexemes:
        parts.append(" " + lexeme.text if parts and lexeme.start > end else lexeme.text)
        end = lexeme.end
    return "".join(parts)


def first_word(sql: str, dialect: Dialect | None = None) -> Lexeme | None:
    """What a statement begins with, after any comments."""
    return next((each for each in lex(sql, dialect=dialect) if each.kind != "comment" and each.text != ";"), None)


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
    """In the quotes of the engine that the name came from. Plain text gets standard SQL's."""
    prefix = prefix_of(name)
    return f"{_quoted(prefix)}.{_quoted(name)}" if prefix else _quoted(name)


def written_name(name: str) -> str:
    """A name as a person would write it in SQL: quoted only where its engine would not read it as a name."""
    needs_quotes = isinstance(name, Name) and name.needs_quotes
    written = _quoted(name) if needs_quotes or not _is_bare_in_sqlite(name) else str(name)
    return f"{written_name(prefix)}.{written}" if (prefix := prefix_of(name)) else written


def _quoted(name: str) -> str:
    mark = name.quote if isinstance(name, Name) else '"'
    return mark + name.replace(mark, mark * 2) + mark


@lru_cache(maxsize=4096)
def _is_bare_in_sqlite(name: str) -> bool:
    if not re.fullmatch(r"[^\W\d]\w*", name):
        return False
    # Which keywords may serve as names is SQLite's decision, so ask it.
    with closing(sqlite3.connect(":memory:")) as connection:
        try:
            return connection.execute(f'SELECT {name} FROM (SELECT 7 AS "{name}")').fetchone() == (7,)
        except sqlite3.Error:
            return False


def qualified_name(table: str, column: str) -> str:
    return f"{written_name(table)}.{written_name(column)}"


def literal(value: object, dialect: Dialect = SQLITE) -> str:
    """A stored value as SQL text."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return dialect.blob.format(value.hex())
    if isinstance(value, int | float):
        return repr(value).replace("inf", "9e999")
    text = str(value).replace("\\", "\\\\") if dialect.escapes_with_backslashes else str(value)
    return "'" + text.replace("'", "''").replace("\0", dialect.nul) + "'"
