"""Which cause it is when one part of a query has to take another's place."""

import re
from collections import Counter

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.pairing import likeness
from workbench.sql.clauses import AGGREGATES, bare
from workbench.sql.dates import is_date_function

ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Pow, exp.Round, exp.Abs, exp.Floor, exp.Ceil)
CHOICES = (exp.Case, exp.If)
FORMATTING = (*CHOICES, exp.DPipe, exp.Concat, exp.ConcatWs, exp.GroupConcat, exp.Upper, exp.Lower, exp.Format)
_DATE = re.compile(r"\d{4}[-/]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4}")


def cause_of_replacing(before: exp.Expr, after: exp.Expr) -> str:
    clause = before.find_ancestor(
        exp.Window, exp.Order, exp.Limit, exp.Offset, exp.Group, exp.Join, exp.Where, exp.Having, exp.Select
    )
    both = before, after
    if isinstance(clause, exp.Select) and isinstance(after, exp.Window) and not likeness(before, after):
        return causes.WRONG_COLUMN
    if before.find_ancestor(exp.Window) or any(_outside_subqueries(node, exp.Window) for node in both):
        return causes.WRONG_WINDOW
    if isinstance(before, exp.Distinct) != isinstance(after, exp.Distinct):
        return causes.DISTINCT
    if _is_about_dates(before, after):
        return causes.WRONG_DATE
    if all(map(is_a_link, both)) or (isinstance(clause, exp.Join) and not all(map(is_constant, both))):
        return causes.WRONG_JOIN
    if isinstance(clause, exp.Group):
        return causes.GROUPING
    is_output = isinstance(clause, exp.Select) and not isinstance(
        before.find_ancestor(exp.AggFunc, exp.Select), exp.AggFunc
    )
    is_condition = [isinstance(node, exp.Predicate | exp.Connector | exp.Not) for node in both]
    if is_condition[0] and not isinstance(clause, exp.Order) and (is_condition[1] or not is_output):
        return causes.WRONG_CONDITION
    if isinstance(before, exp.Column) and isinstance(after, ARITHMETIC) and not likeness(before, after):
        return causes.WRONG_COLUMN  # a stored column, where the gold works the value out from others
    if any(isinstance(node, (*ARITHMETIC, exp.Cast)) for node in both) or (
        isinstance(before.parent, ARITHMETIC) and (any(map(is_constant, both)) or is_divisor(before))
    ):
        return causes.ARITHMETIC
    if (
        is_output
        and type(before) is not type(after)
        and (any(isinstance(n, FORMATTING) for n in both) or is_condition[0])
    ):
        return causes.OUTPUT_FORMAT
    if _aggregates(before) != _aggregates(after) and not after.find(exp.Select) and not before.find(exp.Select):
        return causes.WRONG_AGGREGATE
    if isinstance(clause, exp.Order | exp.Limit | exp.Offset):
        return causes.ORDERING
    if all(map(is_constant, both)):
        return causes.WRONG_VALUE
    if isinstance(before.parent, (*AGGREGATES, exp.Distinct)) and not all(
        isinstance(node, exp.Column) for node in both
    ):
        return causes.WRONG_AGGREGATE
    return causes.WRONG_COLUMN if is_output or all(isinstance(n, exp.Column) for n in both) else causes.WRONG_CONDITION


def is_a_link(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.EQ) and all(isinstance(side, exp.Column) for side in node.iter_expressions())


def is_constant(node: exp.Expr) -> bool:
    return isinstance(node, exp.Literal | exp.Boolean | exp.Null) or node.is_number


def is_divisor(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.Div) and node.arg_key == "expression" and not isinstance(node, exp.Column)


def _is_about_dates(before: exp.Expr, after: exp.Expr) -> bool:
    def functions(node: exp.Expr) -> list[str]:
        parts = node.walk(prune=lambda part: isinstance(part, exp.Query))
        return sorted(
            part.key for part in parts if is_date_function(part) or (part.is_string and _DATE.match(part.name))
        )

    if is_constant(before) and is_constant(after):
        beside = (
            map(bare, before.parent.iter_expressions()) if isinstance(before.parent, exp.Predicate) else [before.parent]
        )
        return bool(functions(before) or functions(after)) or any(each and is_date_function(each) for each in beside)
    is_one_step = not before.find(exp.Connector, exp.AggFunc) and not after.find(exp.Connector, exp.AggFunc)
    return functions(before) != functions(after) or (is_one_step and bool(functions(before)))


def _outside_subqueries(node: exp.Expr, kind: type[exp.Expr]) -> bool:
    return any(isinstance(part, kind) for part in node.walk(prune=lambda part: isinstance(part, exp.Query)))


def _aggregates(node: exp.Expr) -> Counter[str]:
    return Counter(found.key for found in node.find_all(*AGGREGATES))
