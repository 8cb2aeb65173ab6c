"""A value for a node that is equal wherever two nodes say the same, whatever their aliases, case and quoting.

>>> from workbench.sql.parse import parse
>>> names = {"book": ["year"]}
>>> one, other = parse("SELECT B.year FROM book AS B WHERE 5 = year"), parse("select YEAR from book where year = 5")
>>> signature(one, names) == signature(other, names)
True
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from sqlglot import exp

from workbench.sql.clauses import bare, branches, conjuncts, join_conditions
from workbench.sql.columns import Names, inner_sources, source_of, sources, table_of
from workbench.sql.parse import render

_UNORDERED = (exp.EQ, exp.NEQ, exp.And, exp.Or)
_CLAUSE_ARGUMENTS = {
    "select": ("distinct", "expressions"),
    "from": ("from_", "joins"),
    **{name: (name,) for name in ("where", "group", "having", "order")},
    "limit": ("limit", "offset"),
}


def signature(node: object, schema: Names, special: Callable[[exp.Expr], Hashable] | None = None) -> Hashable:
    """`special` may give its own signature for any node, and returns None for the rest."""

    def of(value: object) -> Hashable:
        if isinstance(value, list):
            return tuple(map(of, value))
        if not isinstance(value, exp.Expr):
            return value.lower() if isinstance(value, str) else value
        node = referent(value, schema)
        if special is not None and (own := special(node)) is not None:
            return own
        if isinstance(node, exp.Column):
            return "*" if node.is_star and len(_scope_sources(node)) == 1 else _column(node, schema)
        if isinstance(node, exp.Star):
            return "*"
        if isinstance(node, exp.Literal):
            return node.is_string, node.this
        if isinstance(node, exp.Identifier) or (isinstance(node, exp.Table) and node.name):
            return node.name.lower()
        if isinstance(node, _UNORDERED):
            return node.key, bag(
                map(of, node.flatten() if isinstance(node, exp.Connector) else node.iter_expressions())
            )
        parts = {name: of(part) for name, part in node.args.items() if part and name not in ("from_", "joins")}
        if isinstance(node, exp.Select):
            parts["from_"] = from_signature(node, of)
        return node.key, frozenset(parts.items())

    return of(node)


def from_signature(select: exp.Expr, of: Callable[[object], Hashable]) -> tuple[Hashable, Hashable, Hashable]:
    """A SELECT's tables, its join conditions and its joins other than plain inner ones, each in any order."""
    joins = select.args.get("joins") or []
    tables = sources(select) if isinstance(select, exp.Select) else []
    unusual = [(join.side, join.method, of(join.this), of(join.args.get("using") or [])) for join in joins]
    predicates = [predicate for on in join_conditions(select) for predicate in conjuncts(on)]
    return bag(map(of, tables)), bag(map(of, predicates)), bag(way for way in unusual if way[0] or way[1] or way[3])


def clauses_of(select: exp.Expr) -> dict[str, list[exp.Expr]]:
    """The nodes of each clause that a SELECT has."""
    found = {}
    for name, arguments in _CLAUSE_ARGUMENTS.items():
        parts = (select.args.get(argument) or [] for argument in arguments)
        if nodes := [node for part in parts for node in (part if isinstance(part, list) else [part])]:
            found[name] = nodes
    return found


def shared_clauses(one: exp.Expr, other: exp.Expr, schema: Names) -> set[str]:
    """The clauses that two SELECTs write alike, or that say the same in other words."""
    of = partial(signature, schema=schema)

    def forms(select: exp.Expr) -> set[tuple[str, Hashable]]:
        clauses = clauses_of(select)
        meanings = {
            name: from_signature(select, of) if name == "from" else of(nodes) for name, nodes in clauses.items()
        }
        return {*meanings.items(), *((name, " ".join(map(render, nodes))) for name, nodes in clauses.items())}

    return {name for name, _ in forms(one) & forms(other)}


def bag(values: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(values).items())


def referent(node: exp.Expr, schema: Names) -> exp.Expr:
    """What a node stands for: the inside of an alias or parentheses, or the output that a name or position means."""
    node = _unwrapped(node)
    order = node.parent.parent if isinstance(node.parent, exp.Ordered) else None
    is_sort_key = order is not None and isinstance(order.parent, exp.Query)
    is_position = (is_sort_key or isinstance(node.parent, exp.Group)) and isinstance(node, exp.Literal) and node.is_int
    if not is_position and (not isinstance(node, exp.Column) or node.table):
        return node
    query = node.find_ancestor(exp.Select, exp.SetOperation)
    outputs = [] if query is None else branches(query)[0].expressions
    if is_position:
        position = int(node.name)
        is_known = 0 < position <= len(outputs) and not any(output.is_star for output in outputs)
        return _unwrapped(outputs[position - 1]) if is_known else node
    # An alias wins over a column as a sort key, and loses to it elsewhere. Outputs cannot name one another.
    for output in outputs:
        is_named = isinstance(output, exp.Alias) or isinstance(query, exp.SetOperation)
        if is_named and output.alias_or_name.lower() == node.name.lower() and not _is_in_outputs(node, query):
            is_shadowed = not is_sort_key and isinstance(node, exp.Column) and source_of(node, schema) is not None
            return node if is_shadowed else _unwrapped(output)
    return node


def origin(column: exp.Column, schema: Names) -> tuple[str, int, int] | None:
    """A column's table, which mention of that table in its FROM, and how many SELECTs outward that FROM is."""
    source = source_of(column, schema)
    table = None if source is None else table_of(source, schema)
    home = None if source is None else source.parent_select
    if table is None or home is None:
        return None
    mentions = [id(other) for other in inner_sources(home) if table_of(other, schema) == table]
    outward, select = 0, column.parent_select
    while select is not None and select is not home:
        outward, select = outward + 1, select.parent_select
    return table, mentions.index(id(source)), outward


def _column(column: exp.Column, schema: Names) -> Hashable:
    found = origin(column, schema)
    if found is None and source_of(column, schema) is None:
        return "unknown", column.table.lower(), column.name.lower()
    return "column", found, column.name.lower()


def _scope_sources(node: exp.Expr) -> list[exp.Expr]:
    return sources(node.parent_select) if node.parent_select else []


def _unwrapped(node: exp.Expr) -> exp.Expr:
    return node if isinstance(node, exp.Ordered) else bare(node)


def _is_in_outputs(node: exp.Expr, query: exp.Expr | None) -> bool:
    while node.parent is not None and node.parent is not query:
        node = node.parent
    return node.arg_key == "expressions"
