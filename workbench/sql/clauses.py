"""The parts of a query tree: branches of set operations, clauses and single conditions.

>>> from workbench.sql.parse import parse, render
>>> [render(part) for part in conditions(parse("SELECT 1 FROM t WHERE a = 1 AND (b = 2 OR c = 3)").args["where"])]
['a = 1', 'b = 2', 'c = 3']
"""

from sqlglot import exp

AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)


def bare(node: exp.Expr) -> exp.Expr:
    """A node without the alias, sort direction and parentheses around it."""
    while isinstance(node, exp.Alias | exp.Ordered | exp.Paren | exp.Subquery):
        node = node.this
    return node


def branches(query: exp.Expr) -> list[exp.Expr]:
    """The SELECTs that UNION, INTERSECT and EXCEPT combine, left to right. A plain SELECT is its own one branch."""
    query = bare(query)
    return [*branches(query.this), *branches(query.expression)] if isinstance(query, exp.SetOperation) else [query]


def set_operators(query: exp.Expr) -> list[str]:
    """The `union`, `intersect` or `except` between each two of `branches(query)`."""
    query = bare(query)
    if not isinstance(query, exp.SetOperation):
        return []
    return [*set_operators(query.this), query.key, *set_operators(query.expression)]


def items(query: exp.Expr, clause: str) -> list[exp.Expr]:
    """What a query's `group` or `order` clause lists."""
    found = query.args.get(clause)
    return found.expressions if found else []


def join_conditions(select: exp.Expr) -> list[exp.Expr]:
    """Each ON of a SELECT. sqlglot fills a missing ON with TRUE, which is left out."""
    found = [join.args.get("on") for join in select.args.get("joins") or []]
    return [on for on in found if on is not None and not (isinstance(on, exp.Boolean) and on.this)]


def filters(select: exp.Expr) -> list[exp.Expr]:
    """A SELECT's ON conditions, WHERE and HAVING, as far as it has them."""
    return [*join_conditions(select), *(select.args[name] for name in ("where", "having") if select.args.get(name))]


def conditions(node: exp.Expr | None) -> list[exp.Expr]:
    """The predicates that AND and OR combine in a WHERE, HAVING or ON, left to right."""
    return _flattened(node)[::2]


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    """The parts of a condition that must all hold. An OR stays one part."""
    return _flattened(node, (exp.And,))[::2]


def connectors(node: exp.Expr | None) -> list[str]:
    """The `and` or `or` between each two of `conditions(node)`."""
    return [connector.key for connector in _flattened(node)[1::2]]


def without_not(condition: exp.Expr) -> tuple[bool, exp.Expr]:
    """Whether a predicate is negated, and the predicate under any NOT and ESCAPE."""
    negated = False
    while isinstance(condition, exp.Not | exp.Paren | exp.Escape):
        negated ^= isinstance(condition, exp.Not)
        condition = condition.this
    return negated ^ bool(condition.args.get("negate")), condition


def subqueries(node: exp.Expr) -> list[exp.Expr]:
    """The outermost queries strictly below a node."""

    def is_query(found: exp.Expr) -> bool:
        return found is not node and isinstance(found, exp.Select | exp.SetOperation)

    return list(filter(is_query, node.walk(bfs=False, prune=is_query)))


def _flattened(node: exp.Expr | None, kinds: tuple[type[exp.Expr], ...] = (exp.And, exp.Or)) -> list[exp.Expr]:
    while isinstance(node, exp.Where | exp.Having | exp.Paren):
        node = node.this
    if isinstance(node, kinds):
        return [*_flattened(node.this, kinds), node, *_flattened(node.expression, kinds)]
    return [] if node is None else [node]
