"""The SQL dialects. Each is one value with all that differs between them, so other code never asks which it has.

A dialect travels with a schema's names, and from there with the trees that are parsed for them.

>>> dialect_of(SchemaNames({"album": ["title"]}, POSTGRESQL)).name, dialect_of({"album": ["title"]}).name
('PostgreSQL', 'SQLite')
>>> POSTGRESQL.in_sqlite_words('column reference "name" is ambiguous')
'ambiguous column name: name'
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

_DEEPEST_COMMENT = 8


class Lexicon(NamedTuple):
    """Patterns for the parts of a text in which words and signs mean nothing."""

    comment: str
    string: str
    quoted: str


def _nested_comment(depth: int) -> str:
    inner = f"|{_nested_comment(depth - 1)}" if depth else ""
    return rf"/\*(?:[^*/]++|\*(?!/)|/(?!\*){inner})*+\*/"


FLAT_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
PLAIN_STRING = r"'(?:[^']|'')*+'"
_ESCAPE_STRING = r"'(?:[^'\\]|\\.|'')*+'"
_DOLLAR_STRING = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"
# It also serves for text of an unknown dialect: a comment is nested only if each of its openings is closed.
COMMON_LEXICON = Lexicon(
    comment=f"{_nested_comment(_DEEPEST_COMMENT)}|{FLAT_COMMENT}",
    string=rf"(?<=\b[eE]){_ESCAPE_STRING}|{PLAIN_STRING}|{_DOLLAR_STRING}",
    quoted=r""""(?:[^"]|"")*+"|`(?:[^`]|``)*+`|\[(?!')[^\[\]]*+\]""",  # ['a'] is a list
)


@dataclass(frozen=True, repr=False)
class Dialect:
    """The defaults are those of standard SQL."""

    name: str  # as prompts and messages write it
    sqlglot: str

    # Reading and writing
    lexicon: Lexicon = COMMON_LEXICON
    openings: tuple[str, ...] = ("SELECT", "WITH", "(")  # what a query may begin with
    limit_words: tuple[str, ...] = ("LIMIT", "OFFSET", "FETCH")  # what may follow ORDER BY
    quotes: str = '"'  # the marks that may enclose a name, the usual one first
    case_matters_in: Literal["nothing", "quoted names", "table names"] = "nothing"
    reads_unknown_names_as_text: bool = False  # if they are in double quotes
    escapes_with_backslashes: bool = False  # in a string
    blob: str = "X'{}'"  # around hexadecimal digits
    nul: str = "' || char(0) || '"  # that character inside a string

    # Types
    is_loosely_typed: bool = False  # any column may hold any value, and a cast knows few types
    sums_in_single_precision: bool = False  # where the column is `real`
    text_type: str = "TEXT"  # in a cast
    position: str = "strpos"  # the function that finds its second argument in its first
    exact_collation: str = ""  # after a sort key, so that only equal texts tie
    stored_order: str = ""  # after a table's name, so that no index decides the order of its rows

    # Made-up rows
    runs_in_memory: bool = False  # otherwise they are put before a query, on the user's own engine
    groups_by_key: bool = False  # a group by a primary key may show the table's other columns
    has_default_collations: bool = False  # a column may have a collation that its definition does not name
    # Around the rows. A planner would otherwise fold single rows into expressions that were never to be evaluated.
    unfolded: str = "MATERIALIZED ({})"
    has_values_lists: bool = True  # `FROM (VALUES (1), (2))`
    casts_from_text: bool = True  # a cell of any type can be written as text
    # A pattern for a column's type, and how to give a value that type. The first that matches counts.
    casts: tuple[tuple[str, str], ...] = ((r".+", r"CAST({} AS \g<0>)"),)

    # Prompts and grammars
    goes_without_saying: bool = False  # it is assumed of a tree, or of CREATE statements, that name no dialect
    grammars: tuple[str, ...] = ("dialects",)  # the files that add to SQLite's grammar

    # A pattern for each of the engine's complaints that a query can be mended from, and what SQLite says instead.
    complaints: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @property
    def ignores_case(self) -> bool:
        return self.case_matters_in == "nothing"

    def cast(self, value: str, column_type: str) -> str:
        """SQL for a value as a column of this type would hold it."""
        found = ((re.match(pattern, column_type, re.S), form) for pattern, form in self.casts)
        return next((match.expand(form).replace("{}", value, 1) for match, form in found if match), value)

    def in_sqlite_words(self, error: str) -> str:
        for pattern, wording in self.complaints:
            if found := re.search(pattern, error):
                return found.expand(wording).replace('"', "")
        return error

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Dialect(name={self.name!r})"


_UNGROUPED = r'column "(?:[^"]+\.)?(.+?)" must appear in the GROUP BY', r"ungrouped column: \1"

SQLITE = Dialect(
    "SQLite",
    "sqlite",
    lexicon=COMMON_LEXICON._replace(comment=FLAT_COMMENT),
    limit_words=("LIMIT",),
    quotes='"`',
    reads_unknown_names_as_text=True,
    is_loosely_typed=True,
    position="instr",
    exact_collation=" COLLATE BINARY",
    stored_order=" NOT INDEXED",
    runs_in_memory=True,
    casts_from_text=False,
    goes_without_saying=True,
    grammars=(),
)
DUCKDB = Dialect(
    "DuckDB",
    "duckdb",
    openings=("SELECT", "WITH", "(", "FROM"),
    blob="unhex('{}')",
    nul="' || chr(0) || '",
    complaints=(
        (r'Referenced column "(.+?)" not found', r"no such column: \1"),
        (r'"(.+?)" does not have a column named "(.+?)"', r"no such column: \1.\2"),
        (r'Referenced table "(.+?)" not found', r"no such column: \1."),
        (r'Ambiguous reference to column name "(.+?)"', r"ambiguous column name: \1"),
        (r'Ambiguous reference to table "(.+?)"', r"ambiguous column name: \1."),
        (r"Table with name (\S+) does not exist", r"no such table: \1"),
        (r"Function with name (\S+) does not exist", r"no such function: \1"),
        _UNGROUPED,
        (r"Subquery returns \d+ columns", "sub-select returns too many columns"),
    ),
)
POSTGRESQL = Dialect(
    "PostgreSQL",
    "postgres",
    case_matters_in="quoted names",
    blob=r"'\x{}'",
    sums_in_single_precision=True,
    groups_by_key=True,
    has_default_collations=True,
    complaints=(
        (r"^column (.+?) does not exist", r"no such column: \1"),
        (r'FROM-clause entry for table "(.+?)"', r"no such column: \1."),
        (r'column reference "(.+?)" is ambiguous', r"ambiguous column name: \1"),
        (r'table name "(.+?)" specified more than once', r"ambiguous column name: \1."),
        (r'relation "(.+?)" does not exist', r"no such table: \1"),
        (r"function (\w+)\(.*\) does not exist", r"no such function: \1"),
        _UNGROUPED,
        (r"must have the same number of columns", "not the same number of result columns"),
        (r"subquery (has too many columns|must return only one column)", "sub-select returns too many columns"),
    ),
)
MYSQL = Dialect(
    "MySQL",  # and MariaDB
    "mysql",
    lexicon=Lexicon(
        comment=r"(?:#|--(?=[\x00-\x20\x7f]|\Z))[^\n]*|/\*.*?(?:\*/|\Z)",
        string=_ESCAPE_STRING + "|" + _ESCAPE_STRING.replace("'", '"'),
        quoted=r"`(?:[^`]|``)*+`",
    ),
    quotes="`",
    case_matters_in="table names",
    escapes_with_backslashes=True,
    nul=r"\0",
    text_type="CHAR",
    position="instr",
    groups_by_key=True,
    unfolded="({} LIMIT 1000000)",
    has_values_lists=False,
    casts_from_text=False,
    # A cast to CHAR would bring a collation of its own.
    casts=(
        (r"(tiny|small|medium|big)?int\b|year|bit", "CAST({} AS SIGNED)"),
        (r"(decimal|datetime|date|time\b)(\([\d,]+\))?|float|double|json", r"CAST({} AS \g<0>)"),
        (r"timestamp(\(\d\))?", r"CAST({} AS datetime\1)"),
        (r"(?:var)?char\((\d+)\)", r"left({}, \1)"),
    ),
    grammars=("mysql",),
    complaints=(
        (r"Unknown column '(.+?)' in", r"no such column: \1"),
        (r"Column '(.+?)' in .+ is ambiguous", r"ambiguous column name: \1"),
        (r"Not unique table/alias: '(.+?)'", r"ambiguous column name: \1."),
        (r"Table '[^.]*\.(.+?)' doesn't exist", r"no such table: \1"),
        (r"(?:FUNCTION |for routine ')[^.]*\.(\w+)", r"no such function: \1"),
        (r"([^.']+)' isn't in GROUP BY", r"ungrouped column: \1"),
        (r"nonaggregated column '[^']*?([^.']+)'", r"ungrouped column: \1"),
        (r"Invalid use of group function", "misuse of aggregate"),
        (r"have a different number of columns", "not the same number of result columns"),
        (r"Operand should contain \d+ column", "sub-select returns too many columns"),
    ),
)
# In the order in which they are tried on text of an unknown dialect.
DIALECTS = (SQLITE, POSTGRESQL, DUCKDB, MYSQL)


class SchemaNames(dict[str, list[str]]):
    """Each table's columns, with the dialect of the queries about them."""

    def __init__(self, names: Mapping[str, list[str]], dialect: Dialect = SQLITE) -> None:
        super().__init__(names)
        self.dialect = dialect


class Name(str):
    """A name that knows how its engine wants it written. PostgreSQL reads `Album` and `user` only in quotes."""

    quote: str
    needs_quotes: bool
    prefix: "Name | None"  # the namespace of a table that its name alone does not find

    def __new__(
        cls, text: str, dialect: Dialect = SQLITE, needs_quotes: bool = False, prefix: "Name | None" = None
    ) -> Self:
        name = super().__new__(cls, text)
        name.quote, name.needs_quotes, name.prefix = dialect.quotes[0], needs_quotes, prefix
        return name


def prefix_of(name: str) -> Name | None:
    return name.prefix if isinstance(name, Name) else None


def dialect_of(schema: object) -> Dialect:
    """The dialect of a database, a schema or its names. A plain mapping of names has SQLite's."""
    return getattr(schema, "dialect", SQLITE)
