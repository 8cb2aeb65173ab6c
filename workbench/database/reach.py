"""The tables that some queries read, where the schema that a user sees leaves them out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol, runtime_checkable

from sqlglot import exp

from workbench.database.engines import Engine
from workbench.database.schema import Schema, Table, create_statement
from workbench.sql.columns import is_defined_in_query
from workbench.sql.parse import parse_or_none, render
from workbench.sql.views import view_query


@runtime_checkable
class HasSearchPath(Protocol):
    def searching(self, namespaces: Sequence[str]) -> Engine:
        """The same engine, with these namespaces first on its search path. They are written as in SQL."""


def reach(engine: Engine, queries: Sequence[str]) -> tuple[Engine, Schema]:
    """An engine that runs the queries as this one does, and a schema with all that they read."""
    if not isinstance(engine, HasSearchPath):
        return engine, engine.schema
    wider: Engine = engine
    namespaces: list[str] = []
    while more := {render(each.args["db"]) for each in _missing(queries, wider.schema) if each.db} - {*namespaces}:
        namespaces += sorted(more)
        wider = engine.searching(namespaces)
    bare_names = [source.name for sql in queries for source in _sources(sql, engine.schema) if not source.db]
    if any(_home(name, wider.schema) != _home(name, engine.schema) for name in bare_names):
        wider = engine
    schema = wider.schema
    read = {source.name.lower() for source in _read(queries, schema)}
    tables = (_standing_alone(table, schema) if table.name.lower() in read else table for table in schema.tables)
    return wider, replace(schema, tables=tuple(tables))


def _standing_alone(table: Table, schema: Schema) -> Table:
    """A view of tables that the user may not read counts as a table."""
    if table.is_view and any(_missing([view_query(table.definition)], schema)):
        return replace(table, is_view=False, definition=create_statement(table))
    return table


def _missing(queries: Iterable[str], schema: Schema) -> Iterator[exp.Table]:
    for source in _read(queries, schema):
        home = _home(source.name, schema)
        if home is None or source.db.lower() not in ("", home):
            yield source


def _read(queries: Iterable[str], schema: Schema) -> Iterator[exp.Table]:
    """Through views too."""
    pending, seen = list(queries), set()
    while pending:
        for source in _sources(pending.pop(), schema):
            yield source
            if (table := schema.table(source.name)) and table.is_view and table.name not in seen:
                seen.add(table.name)
                pending.append(view_query(table.definition))


def _sources(sql: str, schema: Schema) -> list[exp.Table]:
    tree = parse_or_none(sql, schema.names)
    named = (each for each in (tree.find_all(exp.Table) if tree else ()) if isinstance(each.this, exp.Identifier))
    return [source for source in named if source.db or not is_defined_in_query(source)]


def _home(name: str, schema: Schema) -> str | None:
    return table.namespace.lower() if (table := schema.table(name)) else None
