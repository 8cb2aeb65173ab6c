"""Which schema columns a query's names stand for. Aliases are resolved scope by scope, as SQLite does.

>>> from workbench.sql.parse import parse
>>> columns_used(parse("SELECT T1.NAME FROM author AS T1 WHERE born > 1950"), {"Author": ["Name", "Born"]})
[('Author', 'Name'), ('Author', 'Born')]
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlglot import exp

Names = Mapping[str, Sequence[str]]
Pair = tuple[str, str]

_ROW_IDS = {"rowid", "oid", "_rowid_"}


def spelling(name: str, known: Iterable[str]) -> str | None:
    """The known name that equals `name` apart from case."""
    folded = name.lower()
    return next((candidate for candidate in known if candidate.lower() == folded), None)


def sources(select: exp.Select) -> list[exp.Expr]:
    """The tables and subqueries of one SELECT's FROM clause, joins included."""
    clause = select.args.get("from_")
    return [clause.this, *(join.this for join in select.args.get("joins") or [])] if clause else []


def inner_sources(select: exp.Select) -> list[exp.Expr]:
    """The same, looking into joins that stand in parentheses, as a server writes those of a view."""
    return list(_without_parentheses(sources(select)))


def table_of(source: exp.Expr, schema: Names) -> str | None:
    """The schema table that a FROM item reads, or None for a subquery, a common table expression or a wrong name."""
    if not isinstance(source, exp.Table) or _definition(source) is not None:
        return None
    return spelling(source.name, schema)


def is_defined_in_query(table: exp.Table) -> bool:
    return _definition(table) is not None


def source_of(column: exp.Column, schema: Names) -> exp.Expr | None:
    """The FROM item that supplies a column, looking outward from the column's own SELECT."""
    for select in _enclosing_selects(column):
        for source in inner_sources(select):
            if column.table and source.alias_or_name.lower() != column.table.lower():
                continue
            if column.is_star or spelling(column.name, _offered_names(source, schema)):
                return source
    return None


def pair_of(column: exp.Column, schema: Names) -> Pair | None:
    """The (table, column) that a name reads directly, in the schema's spelling."""
    source = source_of(column, schema)
    table = None if source is None else table_of(source, schema)
    name = None if table is None else spelling(column.name, schema[table])
    return None if table is None or name is None else (table, name)


def is_resolvable(column: exp.Column, schema: Names) -> bool:
    """Whether a name stands for a column or an output alias."""
    if source_of(column, schema) is not None or column.name.lower() in _ROW_IDS:
        return True
    query = column.find_ancestor(exp.Select, exp.SetOperation)
    if isinstance(query, exp.SetOperation):
        return spelling(column.name, query.named_selects) is not None
    aliases = (item.alias for select in _enclosing_selects(column) for item in select.expressions)
    return not column.table and spelling(column.name, filter(None, aliases)) is not None


def columns_used(tree: exp.Expr, schema: Names) -> list[Pair]:
    """The distinct schema columns under a node: SELECT list first, then the other clauses. `*` adds none."""
    pairs: list[Pair | None] = []
    for node in tree.walk(bfs=False):
        if isinstance(node, exp.Column):
            pairs.append(pair_of(node, schema))
        elif isinstance(node, exp.Join) and isinstance(node.parent, exp.Select):
            tables = list(filter(None, (table_of(source, schema) for source in sources(node.parent))))
            for shared in node.args.get("using") or []:
                pairs.extend((table, name) for table in tables if (name := spelling(shared.name, schema[table])))
    return list(dict.fromkeys(filter(None, pairs)))


def tables_used(tree: exp.Expr, schema: Names) -> list[str]:
    """The distinct schema tables under a node."""
    return list(dict.fromkeys(filter(None, (table_of(node, schema) for node in tree.find_all(exp.Table, bfs=False)))))


def _without_parentheses(items: Iterable[exp.Expr]) -> Iterator[exp.Expr]:
    """sqlglot reads a join in parentheses as a subquery."""
    for item in items:
        if isinstance(item, exp.Subquery) and not item.alias and isinstance(item.this, exp.Table | exp.Subquery):
            yield from _without_parentheses([item.this])
        else:
            yield item
        yield from _without_parentheses(join.this for join in item.args.get("joins") or [])


def _enclosing_selects(node: exp.Expr) -> Iterator[exp.Select]:
    select = node.find_ancestor(exp.Select)
    while select is not None:
        yield select
        select = select.find_ancestor(exp.Select)


def _definition(table: exp.Table) -> exp.CTE | None:
    query = None if table.db else table.find_ancestor(exp.Select, exp.SetOperation)
    while query is not None:
        for cte in query.ctes:
            if cte.alias.lower() == table.name.lower():
                return cte
        query = query.find_ancestor(exp.Select, exp.SetOperation)
    return None


def _offered_names(source: exp.Expr, schema: Names, visiting: tuple[int, ...] = ()) -> Sequence[str]:
    if table := table_of(source, schema):
        return schema[table]
    derived = _definition(source) if isinstance(source, exp.Table) else source
    if derived is None or id(derived) in visiting:
        return []
    if derived.alias_column_names:
        return derived.alias_column_names
    select = derived.find(exp.Select, bfs=False) if isinstance(derived, exp.Subquery | exp.CTE) else None
    if select is None:
        return []
    names = [item.alias_or_name for item in select.expressions]
    if any(item.is_star for item in select.expressions):
        names += [name for inner in sources(select) for name in _offered_names(inner, schema, (*visiting, id(derived)))]
    return names
