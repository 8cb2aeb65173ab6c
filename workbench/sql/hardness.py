"""Spider's four levels of difficulty, counted as the benchmark counts them so that figures stay comparable.

>>> hardness("SELECT name FROM author"), hardness("SELECT name FROM author EXCEPT SELECT name FROM editor")
('easy', 'hard')
"""

from sqlglot import exp

from workbench.sql.clauses import (
    AGGREGATES,
    bare,
    branches,
    conditions,
    connectors,
    filters,
    items,
    subqueries,
    without_not,
)
from workbench.sql.columns import Names
from workbench.sql.parse import parse

LEVELS = ("easy", "medium", "hard", "extra")


def hardness(sql: str, schema_names: Names | None = None) -> str:
    """One of LEVELS. Raises SqlParseError for SQL that cannot be analysed."""
    tree = parse(sql, schema_names)
    # Only the first SELECT is weighed; all that a set operation adds to it counts as one nested query.
    select, *others = branches(tree)
    predicates = [predicate for clause in filters(select) for predicate in conditions(clause)]

    clauses = sum(bool(select.args.get(name)) for name in ("where", "group", "order", "limit"))
    clauses += len(select.args.get("joins") or [])
    clauses += counted_ors(select)
    clauses += sum(isinstance(without_not(predicate)[1], exp.Like) for predicate in predicates)
    nested = bool(others) + len(tree.ctes) + sum(len(subqueries(predicate)) for predicate in predicates)
    lengths = [len(select.expressions), len(conditions(select.args.get("where"))), len(items(select, "group"))]
    plurals = sum(count > 1 for count in [*lengths, _aggregate_count(select)])
    return _level(clauses, plurals, nested)


def counted_ors(select: exp.Expr) -> int:
    """The ORs that the benchmark sees in a SELECT: it reads past one that follows a comparison of two columns in ON."""
    return sum(
        connector == "or" and not (clause.arg_key == "on" and isinstance(before.args.get("expression"), exp.Column))
        for clause in filters(select)
        for before, connector in zip(conditions(clause), connectors(clause), strict=False)
    )


def _aggregate_count(select: exp.Expr) -> int:
    listed = [*select.expressions, *items(select, "group")]
    for key in map(bare, items(select, "order")):
        listed += [key.this, key.expression] if isinstance(key, exp.Binary) else [key]
    # The benchmark's quirk: in WHERE and HAVING it counts each NOT and each connector of HAVING, but no aggregate.
    having = select.args.get("having")
    negations = sum(without_not(part)[0] for part in [*conditions(select.args.get("where")), *conditions(having)])
    return sum(map(_starts_with_aggregate, listed)) + negations + len(connectors(having))


def _starts_with_aggregate(node: exp.Expr) -> bool:
    node = bare(node)
    return _starts_with_aggregate(node.this) if isinstance(node, exp.Binary) else isinstance(node, AGGREGATES)


def _level(clauses: int, plurals: int, nested: int) -> str:
    plain = clauses <= 1 and plurals == 0
    if nested:
        return "hard" if plain and nested == 1 else "extra"
    if plain:
        return "easy"
    if (clauses <= 1 and plurals <= 2) or (clauses == 2 and plurals <= 1):
        return "medium"
    if (clauses <= 2 and plurals > 2) or (clauses == 3 and plurals <= 2):
        return "hard"
    return "extra"
