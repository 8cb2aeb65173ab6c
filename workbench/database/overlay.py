"""Made-up rows on a user's own DuckDB or PostgreSQL, with nothing written.

A WITH clause gives the query tables of the same names and types that hold these rows, and so hide the real ones.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlglot import exp

from workbench.database.database import Database
from workbench.database.execution import Rows
from workbench.database.schema import Table
from workbench.errors import QueryError, SqlParseError
from workbench.sql.clauses import items
from workbench.sql.columns import is_defined_in_query, source_of, sources, table_of
from workbench.sql.dialects import Dialect
from workbench.sql.parse import parse
from workbench.sql.signature import referent
from workbench.sql.spans import Span, edited, span_of
from workbench.sql.text import close_operators, lex, literal, quote_name, written_name


class Overlay:
    """`content` has each table's rows without its generated columns. A table that is left out is empty."""

    def __init__(self, db: Database, content: Mapping[str, Sequence[Sequence[Any]]]) -> None:
        self._db, self._content, self._written = db, content, dict[str, str]()

    def fetch(self, sql: str, timeout: float, max_rows: int) -> Rows:
        query, tables = _prepared(sql, self._db)
        definitions = ", ".join(f"{quote_name(table.name)} {self._definition(table)}" for table in tables)
        if tables and re.match(r"\(|WITH\b", query, re.I):
            query = f"SELECT * FROM ({query}) AS whole"
        return self._db.fetch(f"WITH {definitions} {query}" if tables else query, timeout, max_rows)

    def _definition(self, table: Table) -> str:
        if table.name not in self._written:
            names = ", ".join(map(quote_name, table.column_names))
            query = _prepared(_query_of(table), self._db)[0] if table.is_view else self._rows_of(table)
            # Without MATERIALIZED a planner folds single rows into expressions that would never be evaluated.
            self._written[table.name] = f"({names}) AS MATERIALIZED ({query})"
        return self._written[table.name]

    def _rows_of(self, table: Table) -> str:
        dialect, rows = self._db.dialect, self._content.get(table.name)
        stored = [(quote_name(column.name), column.type) for column in table.columns if not column.generated]
        values = ", ".join(f"({', '.join(cell(v, dialect) for v in row)})" for row in rows or [[None] * len(stored)])
        query = (
            f"SELECT {', '.join(f'CAST({name} AS {kind}) AS {name}' for name, kind in stored)} FROM (VALUES {values}) "
            f"AS made ({', '.join(name for name, _ in stored)}){'' if rows else ' WHERE false'}"
        )
        if dialect.has_default_collations or "COLLATE" in table.definition:  # the real columns lend their collations
            real = f"{quote_name(table.namespace)}.{quote_name(table.name)}"
            query = f"SELECT {', '.join(name for name, _ in stored)} FROM {real} WHERE false UNION ALL {query}"
        if len(stored) < len(table.columns):
            whole = (f"CAST({c.generated} AS {c.type})" if c.generated else quote_name(c.name) for c in table.columns)
            query = f"SELECT {', '.join(whole)} FROM ({query}) AS made"
        return query


def cell(value: Any, dialect: Dialect) -> str:
    """A value as SQL that a column of any type accepts."""
    if dialect.casts_from_text and isinstance(value, int | float):
        value = str(value).removesuffix(".0")
    return literal(value, dialect)


@lru_cache(maxsize=512)
def _prepared(sql: str, db: Database) -> tuple[str, tuple[Table, ...]]:
    """The query as it has to stand after our WITH, and the tables that it reads, each view after its own."""
    sql, names = close_operators(sql), db.schema.names
    try:
        tree = parse(sql, names)
    except SqlParseError as error:
        raise QueryError(f"It cannot be run on made-up rows. {error}") from None
    edits: list[tuple[Span, str]] = []
    tables: dict[str, Table] = {}
    for source in tree.find_all(exp.Table):
        if not isinstance(source.this, exp.Identifier) or (not source.db and is_defined_in_query(source)):
            continue
        table = next((each for each in db.schema.tables if each.name == source.name), db.schema.table(source.name))
        if table is None or source.db.lower() not in ("", table.namespace.lower(), db.name.lower()):
            raise QueryError(f"It cannot be run on made-up rows, as {source.name} is not in the schema.")
        if source.db:
            edits.append(((span_of(source.parts[0])[0], span_of(source.this)[0]), ""))
        tables |= {each.name: each for each in (*(_prepared(_query_of(table), db)[1] if table.is_view else ()), table)}
    if db.dialect.groups_by_key:
        edits += _wider_groups(sql, tree, db)
    sql = edited(sql, edits)
    lexemes = [each for each in lex(sql) if each.kind != "comment" and each.text != ";"]
    return sql[lexemes[0].start : lexemes[-1].end], tuple(tables.values())


def _wider_groups(sql: str, tree: exp.Query, db: Database) -> Iterator[tuple[Span, str]]:
    """PostgreSQL lets a group by a primary key show the key's other columns, but a WITH has no keys."""
    names = db.schema.names
    for select in (select for select in tree.find_all(exp.Select) if items(select, "group")):
        keys = [key for item in items(select, "group") if isinstance(key := referent(item, names), exp.Column)]
        added = []
        for source in sources(select):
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
            groups = [each for each in lex(sql[: span_of(select.args["group"])[0]]) if each.text.upper() == "BY"]
            yield (groups[-1].end, groups[-1].end), f" {', '.join(added)},"


def _query_of(view: Table) -> str:
    return view.definition[next(each.end for each in lex(view.definition) if each.text.upper() == "AS") :]
