"""Which stored tables a query reads, as an engine with several namespaces resolves its names."""

from collections.abc import Iterator

from sqlglot import exp

from workbench.database.schema import Schema, Table
from workbench.sql.dialects import Dialect


def stored_sources(tree: exp.Expr) -> Iterator[exp.Table]:
    """The FROM items that name a table or a view, and not a function or a common table expression."""
    for source in tree.find_all(exp.Table):
        if isinstance(source.this, exp.Identifier) and (source.db or source.name.lower() not in _ctes_in_sight(source)):
            yield source


def table_meant(source: exp.Table, schema: Schema, catalog: str = "") -> Table | None:
    """DuckDB takes the name of its file, the `catalog`, in place of a namespace."""
    name = folded(source.this, schema.dialect)
    namespace = folded(source.args["db"], schema.dialect).lower() if source.db else ""
    namesakes = [table for table in schema.tables if table.name.lower() == name.lower()]
    found = [table for table in namesakes if namespace in ("", table.namespace.lower(), catalog.lower())]
    return min(found, key=lambda table: table.name != name, default=None)


def folded(identifier: exp.Identifier, dialect: Dialect) -> str:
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
