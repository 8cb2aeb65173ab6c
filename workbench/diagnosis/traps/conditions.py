"""Conditions and limits that keep other rows than they seem to."""

from collections.abc import Iterable, Iterator
from functools import partial

from sqlglot import exp

from workbench.diagnosis import causes, flags
from workbench.diagnosis.traps.subject import Subject, Trap
from workbench.sql.clauses import bare, conjuncts, items
from workbench.sql.columns import Pair, columns_used, source_of
from workbench.sql.parse import render
from workbench.sql.signature import referent


def nulls_on_top(query: Subject) -> Iterator[Trap]:
    for select in query.tree.find_all(exp.Select):
        for ordered in items(select, "order")[:1] if select.args.get("limit") else ():
            key = referent(ordered.this, query.names)
            if ordered.args.get("nulls_first") and not key.find(exp.Window) and not isinstance(key, exp.Count):
                known, clause = key.copy().is_(exp.null()).not_(), "having" if key.find(exp.AggFunc) else "where"
                words = f"NULLs sort first, so the LIMIT keeps rows that have no {render(key)} at all."
                remedy = f"Add the condition {render(key)} IS NOT NULL."
                yield Trap(
                    flags.NULLS_ON_TOP, causes.MISSING_CONDITION, words, select, partial(_add, clause, [known]), remedy
                )


def first_row_only(query: Subject) -> Iterator[Trap]:
    for comparison in query.tree.find_all(exp.EQ, exp.NEQ):
        inner = next((side.this for side in comparison.iter_expressions() if isinstance(side, exp.Subquery)), None)
        if (
            inner is None
            or inner.args.get("limit")
            or (inner.selects[0].find(exp.AggFunc) and not inner.args.get("group"))
        ):
            continue
        rows, (sign, better) = (
            query.rows(inner) or [],
            ("=", "IN") if isinstance(comparison, exp.EQ) else ("<>", "NOT IN"),
        )
        amount = f"returns {len(rows):,} rows" if len(rows) > 1 else "can return several rows"
        words = f"The subquery ({render(inner)}) {amount}, and {sign} compares with only one of them."
        yield Trap(
            flags.FIRST_ROW_ONLY,
            causes.WRONG_CONDITION,
            words,
            comparison,
            _with_in,
            f"Use {better} in place of {sign}.",
        )


def and_before_or(query: Subject) -> Iterator[Trap]:
    # Two foreign keys to one table, such as the two ends of an edge, count as one column.
    keys = ((table.name, key) for table in query.db.schema.tables for key in table.foreign_keys)
    parents = {(table, key.columns[0]): (key.parent, "") for table, key in keys}

    def subjects(part: exp.Expr) -> frozenset[Pair]:
        sides = [test.this for test in part.find_all(exp.Predicate) if test.this.find(exp.Column)] or [part]
        return frozenset(parents.get(pair, pair) for side in sides for pair in columns_used(side, query.names))

    def tested(parts: Iterable[exp.Expr]) -> set[frozenset[Pair]]:
        return set(map(subjects, parts))

    for top in query.tree.find_all(exp.Or):
        groups = _or_groups(top)
        if not isinstance(top.parent, exp.Or) and len(groups) > 1:
            # Alternatives for one column were hardly meant to lie in branches that test different columns.
            is_suspect = all(len(tested(group)) == 1 for group in groups) and len(tested(top.flatten())) > 1
            yield Trap(
                flags.AND_BEFORE_OR if is_suspect else "",
                causes.WRONG_CONDITION,
                "AND binds more tightly than OR, so one branch of the OR escapes the other conditions.",
                top,
                lambda node: node.replace(_regrouped(node)),
                f"Put parentheses around the OR: {render(_regrouped(top))}.",
            )


def unfiltered_extremes(query: Subject) -> Iterator[Trap]:
    """`WHERE city = 'Oslo' AND age = (SELECT max(age) ...)` finds nobody unless the oldest of all lives in Oslo."""
    for comparison in query.tree.find_all(exp.EQ):
        outer, inner = comparison.parent_select, bare(comparison.expression)
        if not isinstance(inner, exp.Select) or not isinstance(bare(inner.selects[0]), exp.Min | exp.Max):
            continue
        parts = conjuncts(outer.args.get("where")) if outer else []
        others = [part for part in parts if part is not comparison]
        is_own_column = isinstance(comparison.this, exp.Column) and source_of(comparison.this, query.names)
        is_same_column = is_own_column and query.pair(comparison.this) == query.pair(bare(inner.selects[0]).this)
        if outer and is_same_column and 0 < len(others) < len(parts) and not inner.args.get("where"):
            narrowed = exp.Select(expressions=[type(bare(inner.selects[0]))(this=comparison.this.copy())])
            narrowed.set("from_", outer.args["from_"].copy())
            narrowed.set("joins", [join.copy() for join in outer.args.get("joins") or []])
            _add("where", others, narrowed)
            words = f"({render(inner)}) is taken over all rows, not over those that the other conditions keep."
            action = partial(lambda new, node: node.replace(new.copy()), narrowed)
            remedy = "Repeat those conditions in the subquery."
            yield Trap(flags.UNFILTERED_EXTREME, causes.MISSING_CONDITION, words, inner, action, remedy)


def _add(clause: str, conditions: list[exp.Expr], select: exp.Expr) -> None:
    getattr(select, clause)(*(condition.copy() for condition in conditions), copy=False)


def _with_in(comparison: exp.Expr) -> None:
    value, subquery = sorted(comparison.iter_expressions(), key=lambda side: isinstance(side, exp.Subquery))
    among = exp.In(this=value, query=subquery)
    comparison.replace(among if isinstance(comparison, exp.EQ) else exp.Not(this=among))


def _or_groups(node: exp.Expr) -> list[list[exp.Expr]]:
    """The conditions as they would group if OR bound more tightly than AND."""
    if not isinstance(node, exp.And | exp.Or):
        return [[node]]
    left, right = _or_groups(node.this), _or_groups(node.expression)
    return [*left, *right] if isinstance(node, exp.And) else [*left[:-1], left[-1] + right[0], *right[1:]]


def _regrouped(node: exp.Expr) -> exp.Expr:
    return exp.and_(*(exp.or_(*group) for group in _or_groups(node)))
