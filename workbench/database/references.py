"""Which stored tables a query reads, as an engine with several namespaces resolves its names."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from workbench.database.schema import Schema, Table, create_statement
from workbench.sql.dialects import Dialect, prefix_of
from workbench.sql.parse import parse_or_none

Tables = tuple[Table, ...]
Place = tuple[str, str]  # a table's prefix, if it needs one, and its name


def stored_sources(tree: exp.Expr) -> Iterator[exp.Table]:
    """The FROM items that name a table or a view, and not a function or a common table expression."""
    for source in tree.find_all(exp.Table):
        if isinstance(source.this, exp.Identifier) and (source.db or source.name.lower() not in _ctes_in_sight(source)):
            yield source


def table_meant(source: exp.Table, schema: Schema, catalog: str = "") -> Table | None:
    """DuckDB takes the name of its file, the `catalog`, in place of a namespace."""
    name = _folded(source.this, schema.dialect)
    namesakes = [table for table in schema.tables if table.name.lower() == name.lower()]
    if source.db:
        found = [table for table in namesakes if table.namespace.lower() == source.db.lower()]
    if not source.db or (not found and source.db.lower() == catalog.lower()):
        found = [table for table in namesakes if not prefix_of(table.name)]
    return min(found, key=lambda table: table.name != name, default=None)


def schema_for(queries: Iterable[str], schema: Schema, tables_with: Callable[[frozenset[str]], Tables]) -> Schema:
    """The schema with the other namespaces that these queries read, directly or through views.

    A view of tables that the user may not read counts as a table.
    """
    wider, namespaces = schema, frozenset[str](filter(None, map(prefix_of, schema.names)))
    read: list[Place] = []
    closed: set[Place | None] = set()
    pending: list[tuple[Place | None, str]] = [(None, sql) for sql in queries]
    while pending:
        view, sql = pending.pop(0)
        for source in stored_sources(tree) if (tree := parse_or_none(sql, schema.names)) else ():
            if source.db and table_meant(source, wider) is None:
                namespaces |= {_folded(source.args["db"], schema.dialect)}
                wider = replace(schema, tables=tables_with(namespaces))
            if (table := table_meant(source, wider)) is None:
                closed.add(view)
            elif (place := _place(table.name)) not in read:
                read.append(place)
                pending.append((place, table.query))
    if wider is schema and closed <= {None}:
        return schema
    # A schema has one table of a name. Those that the queries read come first, then those that need no prefix.
    chosen: dict[str, Place] = {}
    for place in (*read, *sorted(_place(table.name) for table in wider.tables)):
        chosen.setdefault(place[1].lower(), place)
    kept = set(chosen.values())
    tables = []
    for table in (table for table in wider.tables if _place(table.name) in kept):
        if _place(table.name) in closed:
            table = replace(table, is_view=False, definition=create_statement(table))
        tables.append(replace(table, foreign_keys=tuple(k for k in table.foreign_keys if _place(k.parent) in kept)))
    return replace(schema, tables=tuple(tables))


def _place(name: str) -> Place:
    return prefix_of(name) or "", name


def _folded(identifier: exp.Identifier, dialect: Dialect) -> str:
    """The name as the engine's catalog has it."""
    is_folded = dialect.case_matters_in == "quoted names" and not identifier.quoted
    return identifier.name.lower() if is_folded else identifier.name


def _ctes_in_sight(node: exp.Expr) -> Iterator[str]:
    """Without RECURSIVE, a common table expression sees only those before it."""
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.With):
            yield from (cte.alias.lower() for cte in parent.expressions[: None if parent.recursive else node.index])
        elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            yield from (cte.alias.lower() for cte in parent.ctes)
        node = parent
