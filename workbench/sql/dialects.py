"""The SQL dialects. A dialect travels with a schema's names, and from there with the trees that are parsed for them.

>>> dialect_of(SchemaNames({"album": ["title"]}, POSTGRESQL)).name, dialect_of({"album": ["title"]}).name
('PostgreSQL', 'SQLite')
>>> POSTGRESQL.in_sqlite_words('column reference "name" is ambiguous')
'ambiguous column name: name'
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dialect:
    name: str  # as prompts and messages write it
    sqlglot: str = field(repr=False)
    ignores_case: bool = field(default=True, repr=False)  # of a name in quotes
    openings: tuple[str, ...] = field(default=("SELECT", "WITH", "("), repr=False)  # what a query may begin with
    sums_in_single_precision: bool = field(default=False, repr=False)  # where the column is `real`
    # A pattern for each of the engine's complaints that a query can be mended from, and what SQLite says instead.
    complaints: tuple[tuple[str, str], ...] = field(default=(), repr=False, compare=False)

    def in_sqlite_words(self, error: str) -> str:
        for pattern, wording in self.complaints:
            if found := re.search(pattern, error):
                return found.expand(wording).replace('"', "")
        return error

    def __str__(self) -> str:
        return self.name


_UNGROUPED = r'column "(?:[^"]+\.)?(.+?)" must appear in the GROUP BY', r"ungrouped column: \1"

SQLITE = Dialect("SQLite", "sqlite")
DUCKDB = Dialect(
    "DuckDB",
    "duckdb",
    openings=("SELECT", "WITH", "(", "FROM"),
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
    ignores_case=False,
    sums_in_single_precision=True,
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
DIALECTS = (SQLITE, DUCKDB, POSTGRESQL)


class SchemaNames(dict[str, list[str]]):
    """Each table's columns, with the dialect of the queries about them."""

    def __init__(self, names: Mapping[str, list[str]], dialect: Dialect = SQLITE) -> None:
        super().__init__(names)
        self.dialect = dialect


class QuotedName(str):
    """A name that its engine reads only in quotes, as PostgreSQL does `Album` and `user`."""

    __slots__ = ()


def dialect_of(schema: object) -> Dialect:
    """The dialect of a database, a schema or its names. A plain mapping of names has SQLite's."""
    return getattr(schema, "dialect", SQLITE)
