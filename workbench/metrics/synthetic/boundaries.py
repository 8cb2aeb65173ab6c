"""The column values at which a comparison turns, where arithmetic or a function stands between the two."""

from collections.abc import Callable, Iterator
from itertools import islice, permutations
from typing import Any

from sqlglot import exp

from workbench.metrics.synthetic.kinds import Dates, as_number
from workbench.metrics.synthetic.values import Profile
from workbench.sql.columns import Pair, pair_of
from workbench.sql.derived import definition_of
from workbench.sql.parse import render
from workbench.sql.signature import referent

Solution = list[tuple[Pair, Any]]

_SOLUTIONS_KEPT = 4
_DEEPEST = 12
_A_YEAR, _A_JULIAN_DAY = 2020, 2459000.5
# For each operator: its left operand from the result and the right one, and its right from the result and the left.
_INVERSES: dict[type[exp.Expr], tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]] = {
    exp.Add: (lambda result, right: result - right, lambda result, left: result - left),
    exp.Sub: (lambda result, right: result + right, lambda result, left: left - result),
    exp.Mul: (lambda result, right: right and result / right, lambda result, left: left and result / left),
    exp.Div: (lambda result, right: result * right, lambda result, left: result and left / result),
}


def boundaries(predicate: exp.Expr, profile: Profile) -> Solution:
    """For `qty / 2.0 > 6`, a qty of 12. For `day >= date('now')`, today."""
    found: Solution = []
    for side, other in permutations(predicate.iter_expressions(), 2):
        is_plain = isinstance(other, exp.Literal) and not _is_computed(side, profile)
        if predicate.this in (side, other) and not is_plain and (target := _value(other, profile)) is not None:
            for solution in islice(_solutions(side, target, profile, 0), _SOLUTIONS_KEPT):
                found += solution
    return found


def _is_computed(node: exp.Expr, profile: Profile) -> bool:
    node = referent(node, profile.blueprint.names)
    return not isinstance(node, exp.Column) or pair_of(node, profile.blueprint.names) is None


def _value(node: exp.Expr, profile: Profile) -> Any:
    """Of an expression that reads no table. The engine works it out, as only it knows its own functions."""
    if node.is_string or (node.is_number and as_number(render(node)) is not None):
        return node.name if node.is_string else as_number(render(node))
    if node.find(exp.Column, exp.Query, exp.AggFunc, exp.Window, exp.Rand):
        return None
    return next((value for (value, *_) in profile.blueprint.ask(f"SELECT {render(node)}")), None)


def _solutions(node: exp.Expr, target: Any, profile: Profile, depth: int) -> Iterator[Solution]:
    """Values for the columns of an expression that give it the value `target`."""
    names = profile.blueprint.names
    node, number = referent(node, names), as_number(target)
    if depth > _DEEPEST or isinstance(node, exp.Count | exp.Query):
        return
    if isinstance(node, exp.Column):
        if pair := pair_of(node, names):
            yield [(pair, int(target) if isinstance(target, float) and target.is_integer() else target)]
        elif defined := definition_of(node, names):
            yield from _solutions(defined, target, profile, depth + 1)
    elif type(node) in _INVERSES and number is not None:
        sides = (node.this, node.expression)
        for free, fixed, inverse in zip(sides, sides[::-1], _INVERSES[type(node)], strict=True):
            for value, settled in _choices(fixed, profile, depth + 1) if free.find(exp.Column) else ():
                for solution in _solutions(free, round(inverse(number, value), 9), profile, depth + 1):
                    yield [*settled, *solution]
    elif isinstance(node, exp.Neg) and number is not None:
        yield from _solutions(node.this, -number, profile, depth + 1)
    elif inner := next((part for part in node.iter_expressions() if part.find(exp.Column)), None):
        # CAST, ROUND, SUM, strftime and the like give back their argument, or a part of it, for some row.
        yield from _solutions(inner, target, profile, depth + 1)


def _choices(node: exp.Expr, profile: Profile, depth: int) -> Iterator[tuple[Any, Solution]]:
    """Values that one operand can be held at while the other is solved for."""
    column = node.find(exp.Column)
    if column is None:
        if (number := as_number(_value(node, profile))) is not None:
            yield number, []
        return
    pair = pair_of(column, profile.blueprint.names)
    is_a_date = pair is not None and isinstance(profile.kind(pair), Dates)
    for value in [_A_JULIAN_DAY if "julianday" in render(node).lower() else _A_YEAR] if is_a_date else [2, 10, 100]:
        for settled in islice(_solutions(node, value, profile, depth), 1):
            yield value, settled
