"""Made-up rows on a user's own engine, with nothing written.

A WITH clause holds the rows in stand-ins for the tables, and the query is changed to read those.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlglot import exp

from workbench.database.database import Database
from workbench.database.execution import Rows
from workbench.database.references import stored_sources, table_meant
from workbench.database.schema import Table
from workbench.errors import QueryError, SqlParseError
from workbench.sql.clauses import items
from workbench.sql.columns import inner_sources, source_of, table_of
from workbench.sql.dialects import Dialect, Name
from workbench.sql.parse import parse
from workbench.sql.signature import referent
from workbench.sql.spans import Span, edited, span_of
from workbench.sql.text import close_operators, lex, literal, one_line, quote_name, written_name

_OWN_WITH = re.compile(r"WITH\b( RECURSIVE\b)?", re.I)


class CannotOverlay(QueryError):
    """A query that cannot be made to read made-up rows. It says nothing about whether the query is right."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"It cannot be run on made-up rows. {cause}")


class Overlay:
    """`content` has each table's rows without its generated columns. A table that is left out is empty."""

    def __init__(self, db: Database, content: Mapping[str, Sequence[Sequence[Any]]]) -> None:
        self._db, self._content, self._written = db, content, dict[str, str]()

    def fetch(self, sql: str, timeout: float, max_rows: int) -> Rows:
        query, tables = redirected(sql, self._db)
        if definitions := ", ".join(map(self._definition, tables)):
            if own := _OWN_WITH.match(query):
                query = f"{own[0]} {definitions},{query[own.end() :]}"
            elif re.match(r"[( ]+WITH\b", query, re.I):
                query = f"WITH {definitions} SELECT * FROM ({query}) AS whole"
            else:
                query = f"WITH {definitions} {query}"
        return self._db.fetch(query, timeout, max_rows)

    def _definition(self, table: Table) -> str:
        if table.name not in self._written:
            if table.is_view:
                body = f"({redirected(table.query, self._db)[0]})"
            else:
                body = self._db.dialect.unfolded.format(self._rows_of(table))
            names = ", ".join(map(quote_name, table.column_names))
            self._written[table.name] = f"{_stand_in(table, self._db)} ({names}) AS {body}"
        return self._written[table.name]

    def _rows_of(self, table: Table) -> str:
        dialect, stored = self._db.dialect, [column for column in table.columns if not column.generated]
        names = [quote_name(column.name) for column in stored]
        rows = [[cell(value, dialect) for value in row] for row in self._content.get(table.name, ())]

        def selected(values: list[str]) -> str:
            typed = (dialect.cast(value, column.type) for value, column in zip(values, stored, strict=True))
            return f"SELECT {', '.join(f'{value} AS {name}' for value, name in zip(typed, names, strict=True))}"

        # The real columns lend their types and collations.
        real = ".".join(quote_name(Name(part, dialect)) for part in (table.namespace, table.name))
        if dialect.has_values_lists:
            values = ", ".join(f"({', '.join(row)})" for row in rows or [["NULL"] * len(names)])
            query = f"{selected(names)} FROM (VALUES {values}) AS made ({', '.join(names)}) WHERE {bool(rows)}"
            if dialect.has_default_collations or "COLLATE" in table.definition:
                query = f"SELECT {', '.join(names)} FROM {real} WHERE false UNION ALL {query}"
        else:
            query = " UNION ALL ".join([f"{selected(names)} FROM {real} WHERE false", *map(selected, rows)])
        if len(stored) < len(table.columns):
            whole = (dialect.cast(c.generated, c.type) if c.generated else quote_name(c.name) for c in table.columns)
            query = f"SELECT {', '.join(whole)} FROM ({query}) AS made"
        return query


def cell(value: Any, dialect: Dialect) -> str:
    """A value as SQL that a column of any type accepts."""
    if dialect.casts_from_text and isinstance(value, int | float):
        value = str(value).removesuffix(".0")
    return literal(value, dialect)


@lru_cache(maxsize=512)
def redirected(sql: str, db: Database) -> tuple[str, tuple[Table, ...]]:
    """The query as it reads the stand-ins, and their tables, each view after its own. Raises CannotOverlay."""
    sql = one_line(close_operators(sql, db.dialect), db.dialect).strip("; ")
    try:
        tree = parse(sql, db.schema.names)
    except SqlParseError as error:
        raise CannotOverlay(str(error)) from None
    edits: list[tuple[Span, str]] = []
    tables: dict[str, Table] = {}
    for source in stored_sources(tree):
        start, end = span_of(source.parts[0])[0], span_of(source.this)[1]
        if (table := table_meant(source, db.schema, db.name)) is None:
            has_namesake = db.schema.table(source.name) is not None
            cause = "has the name of another table" if has_namesake else "is not in the schema"
            raise CannotOverlay(f"{sql[start:end]} {cause}.")
        if table.is_view and not table.query:
            raise CannotOverlay(f"This account may not see how the view {table.name} is defined.")
        alias = "" if source.alias else f" AS {sql[slice(*span_of(source.this))]}"
        edits.append(((start, end), _stand_in(table, db) + alias))
        tables |= {each.name: each for each in (*(redirected(table.query, db)[1] if table.is_view else ()), table)}
    for column in (column for column in tree.find_all(exp.Column) if column.db):
        edits.append(((span_of(column.parts[0])[0], span_of(column.args["table"])[0]), ""))
    if db.dialect.groups_by_key:
        edits += _wider_groups(sql, tree, db)
    return edited(sql, edits), tuple(tables.values())


def _stand_in(table: Table, db: Database) -> str:
    return f"made_up_{db.schema.tables.index(table)}"


def _wider_groups(sql: str, tree: exp.Query, db: Database) -> Iterator[tuple[Span, str]]:
    """A group by a primary key may show the table's other columns, but a stand-in has no keys."""
    names = db.schema.names
    for select in (select for select in tree.find_all(exp.Select) if items(select, "group")):
        keys = [key for item in items(select, "group") if isinstance(key := referent(item, names), exp.Column)]
        added = []
        for source in inner_sources(select):
            table = db.schema.table(table_of(source, names) or "")
            grouped = {key.name.lower() for key in keys if source_of(key, names) is source}
            if table and table.primary_key and grouped >= {name.lower() for name in table.primary_key}:
                named = {column.name.lower() for column in select.find_all(exp.Column)}
                alias = source.args["alias"].this if source.alias else source.this
                added += [
                    f"{sql[slice(*span_of(alias))]}.{written_name(name)}"
                    for name in table.column_names
                    if select.is_star or name.lower() in named
                ]
        if added:
            before = lex(sql[: span_of(select.args["group"])[0]], dialect=db.dialect)
            groups = [each for each in before if each.text.upper() == "BY"]
            yield (groups[-1].end, groups[-1].end), f" {', '.join(added)},"
