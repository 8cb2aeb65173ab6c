"""What went wrong, in words, for each edit of a repair. Empty where the edit says it all."""

import re
from collections.abc import Callable

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import readable
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.naming import ARITHMETIC, CHOICES, is_constant, is_divisor
from workbench.diagnosis.traps import Subject
from workbench.diagnosis.traps.joins import counted_when
from workbench.diagnosis.traps.subject import stored
from workbench.diagnosis.traps.values import unstored_values
from workbench.sql.clauses import bare, items
from workbench.sql.parse import render
from workbench.sql.text import literal

_RANKINGS = {
    "ROW_NUMBER": "numbers tied rows apart",
    "RANK": "gives tied rows one rank and then skips",
    "DENSE_RANK": "gives tied rows one rank and skips none",
}
_TOTALS = {
    "count": "counts rows",
    "sum": "adds values up",
    "avg": "averages",
    "min": "takes the least",
    "max": "takes the greatest",
}
_BOUNDS = ({exp.GT, exp.GTE}, {exp.LT, exp.LTE})
_LONGEST_VALUE = 40
_TEXT_OR_NUMBER = "One is text and the other a number, and the two are never equal."


def reason(edit: Edit, query: Subject) -> str:
    if edit.why:
        return edit.why
    if edit.before is not None and edit.after is not None:
        return _REPLACED.get(edit.cause, _nothing)(bare(edit.before), bare(edit.after), query) or _sorted(edit)
    part = edit.after if edit.before is None else edit.before
    return "" if part is None else _added_or_removed(edit.cause, part, edit.before is None, query)


def _added_or_removed(cause: str, part: exp.Expr, is_missing: bool, query: Subject) -> str:
    columns = (
        ", ".join({column.name.lower(): column.name for column in part.find_all(exp.Column)}.values()) or "the groups"
    )
    match cause:
        case causes.MISSING_CONDITION if isinstance(part, exp.Not) and isinstance(part.this, exp.Is):
            return f"The gold query leaves out the rows with no {columns}, and the prediction keeps them."
        case causes.MISSING_CONDITION if isinstance(part, exp.EQ) and part.find(exp.Min, exp.Max):
            return f"The gold query keeps all the rows that have the extreme {columns}, however many."
        case causes.MISSING_CONDITION:
            return f"A filter on {columns} is missing, so rows that should be left out are taken in."
        case causes.EXTRA_CONDITION if isinstance(part, exp.EQ) and part.find(exp.Min, exp.Max):
            return "Comparing with the extreme value keeps every row that has it, where the gold query sorts and cuts."
        case causes.EXTRA_CONDITION:
            unstored = (trap.words for trap in unstored_values(query) if trap.target.parent is part)
            return next(unstored, f"The gold query has no such filter on {columns}.")
        case causes.EXTRA_OUTPUT:
            return "The prediction returns more columns than the gold query."
        case causes.MISSING_OUTPUT:
            return "The prediction leaves out a column that the gold query returns."
        case causes.DISTINCT:
            return "Repeated rows are kept." if is_missing else "Rows that really repeat are merged."
        case causes.GROUPING:
            return "All rows are taken as one group." if is_missing else "The gold query does not group the rows."
    if isinstance(part, exp.Limit):
        return "The gold query keeps only the top rows." if is_missing else "The LIMIT cuts off rows of the answer."
    return "The rows are not ranked." if isinstance(part, exp.Order) and is_missing else ""


def _value(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    predicate = before.parent
    if isinstance(predicate, CHOICES):
        return "The answer is worded otherwise than the gold query's." if before.is_string else ""
    if before.name == after.name and before.is_string != after.is_string:
        return _TEXT_OR_NUMBER
    if isinstance(predicate, exp.Predicate) and predicate.find_ancestor(*CHOICES) and before.is_number:
        return f"The choice turns at {render(before)}, where the gold query's turns at {render(after)}."
    if isinstance(predicate, exp.Like):
        return "The pattern matches other values than the gold query's."
    pair = query.pair(predicate.find(exp.Column)) if isinstance(predicate, exp.EQ | exp.NEQ | exp.In) else None
    if pair is None:
        return "The condition has another bound than the gold query's." if before.is_number else ""
    written, wanted = (stored(query.db, pair, "{} = {value}", render(value)) for value in (before, after))
    where = ".".join(pair)
    if wanted and written:
        return f"The prediction asks for another {pair[1]} than the gold query."
    if wanted:
        return f"{where} stores {literal(wanted[0])}, and never {render(before)}."
    return (
        f"{where} stores {literal(written[0])}, but not the gold's value."
        if written
        else f"{where} never holds {render(before)}."
    )


def _date(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    if isinstance(before.parent, exp.TimeToStr) and before.arg_key == "format":
        return f"{render(before)} takes another part of the date than {render(after)}."
    are_constants = is_constant(before) and is_constant(after)
    if are_constants and before.is_string != after.is_string:
        return _TEXT_OR_NUMBER
    if are_constants and _shape(before.name) == _shape(after.name):
        return "The period starts or ends at another date than the gold query's."
    around = before.find_ancestor(exp.Predicate) if are_constants else before
    pair = query.pair((around or before).find(exp.Column))
    example = next(iter(stored(query.db, pair) or ()), None) if pair else None
    if pair is None or example is None:
        return "The date is worked out otherwise than in the gold query."
    said = f"{'.'.join(pair)} stores dates like {literal(example)}"
    if are_constants:
        return f"{said}, and they are compared as text, character by character."
    given = [_applied(node, example, query) for node in (before, after)]
    if isinstance(before, exp.Column) and given[1]:
        return f"{said}, of which the gold query takes only {given[1]}."
    if None in given or given[0] == given[1] or isinstance(before, exp.Predicate):
        return f"{said}."
    return f"{said}, of which {readable(before)} makes {given[0]}, and the gold query {given[1]}."


def _applied(node: exp.Expr, value: object, query: Subject) -> str | None:
    """What an expression of one column makes of a value."""
    if len({column.name.lower() for column in node.find_all(exp.Column)}) != 1:
        return None
    filled = exp.Paren(this=node.copy()).transform(lambda n: exp.convert(value) if isinstance(n, exp.Column) else n)
    return next((literal(made) for (made,) in query.rows(f"SELECT {render(filled)}") or ()), None)


def _column(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    old, new = query.pair(before), query.pair(after)
    if before.is_star:
        return "" if isinstance(before.parent, exp.Count) else "The prediction returns every column."
    if old is None or new is None or old == new:
        return ""
    table = query.db.schema.table(old[0])
    if table and any(key.columns == (old[1],) and key.parent == new[0] for key in table.foreign_keys):
        return f"{'.'.join(old)} is only a key; what it stands for is in {'.'.join(new)}."
    constant = (
        next((side for side in before.parent.iter_expressions() if side.is_string), None)
        if isinstance(before.parent, exp.EQ | exp.NEQ | exp.In)
        else None
    )
    if constant and [bool(stored(query.db, p, "{} = {value}", render(constant))) for p in (old, new)] == [False, True]:
        return f"{render(constant)} is stored in {'.'.join(new)}, and never in {'.'.join(old)}."
    examples = [stored(query.db, pair) for pair in (old, new)]
    if not all(examples) or examples[0] == examples[1]:
        return f"{'.'.join(old)} and {'.'.join(new)} do not hold the same values."
    one, other = (literal(found[0]) for found in examples if found)
    shown = [text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…" for text in (one, other)]
    return f"{'.'.join(old)} holds values like {shown[0]}, and {'.'.join(new)} like {shown[1]}."


def _window(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    own, gold = (node.find(exp.Window) or node.find_ancestor(exp.Window) for node in (before, after))
    if own is None or gold is None:
        return (
            "The gold query computes this over a window of rows."
            if own is None
            else "The gold query uses no window here."
        )
    said = []
    names = [render(window.this).partition("(")[0].upper() for window in (own, gold)]
    if names[0] != names[1] and set(names) <= _RANKINGS.keys():
        said.append(f"{names[0]} {_RANKINGS[names[0]]}, while {names[1]} {_RANKINGS[names[1]]}.")
    has, wants = (", ".join(map(readable, window.args.get("partition_by") or [])) for window in (own, gold))
    if has != wants:
        ranges = [f"starts again for each {each}" if each else "runs over all rows" for each in (has, wants)]
        said.append(f"The window {ranges[0]}, where the gold query's {ranges[1]}: its PARTITION BY differs.")
    if [*map(readable, items(own, "order"))] != [*map(readable, items(gold, "order"))]:
        said.append("The window puts its rows in another order.")
    if own.args.get("spec") != gold.args.get("spec"):
        said.append("The window's frame takes in other rows.")
    return " ".join(said)


def _arithmetic(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    if isinstance(before.parent, exp.Round) and before.arg_key == "decimals":
        return "The result is rounded to another number of places."
    if after.find(exp.Round) and not before.find(exp.Round):
        return "The gold query rounds the result, and the prediction does not."
    if is_divisor(before):
        return "It divides by another amount than the gold query does."
    if is_constant(before):
        return "A constant of the formula differs."
    computes = [bool(node.find(*ARITHMETIC)) for node in (before, after)]
    if computes[0] != computes[1] and not any(node.find(exp.AggFunc) for node in (before, after)):
        return (
            "The gold query takes the value as it is."
            if computes[0]
            else "The gold query computes this from other values."
        )
    return "The formula differs from the gold query's."


def _aggregate(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    has, wants = (_TOTALS.get(node.key) for node in (before, after))
    if has and wants and None not in (counted_when(before), counted_when(after)):
        return "The prediction counts other rows than the gold query."
    if has and wants:
        return f"The prediction {has}, where the gold query {wants}." if has != wants else ""
    if isinstance(before.parent, exp.AggFunc):
        return f"{before.parent.key.upper()} takes in other rows or values than the gold query's."
    if has and not after.find(exp.AggFunc):
        return f"The prediction {has}, where the gold query takes each row's own value."
    return (
        f"The gold query {wants}, where the prediction takes each row's own value."
        if wants and not before.find(exp.AggFunc)
        else ""
    )


def _condition(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    kinds = {type(before), type(after)}
    if kinds in _BOUNDS:
        return "The boundary itself is " + ("taken in." if isinstance(before, exp.GTE | exp.LTE) else "left out.")
    if kinds == {exp.And, exp.Or}:
        return (
            "OR keeps a row that meets just one of the conditions."
            if isinstance(before, exp.Or)
            else "AND keeps only rows that meet both conditions."
        )
    if kinds == {exp.EQ, exp.Like}:
        return "= wants the whole text in the same letter case, while LIKE matches a pattern."
    if isinstance(before, exp.EQ | exp.NEQ) and isinstance(before.expression, exp.Null):
        return "A comparison with NULL is never true."
    if isinstance(before, exp.Between):
        return "BETWEEN takes in both of its ends."
    return "The condition keeps other rows than the gold query's."


def _format(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    if isinstance(before, exp.GroupConcat):
        return "The prediction packs the values into one text, where the gold query has a row for each."
    if isinstance(after, exp.Column):
        return "The prediction rewords the value, where the gold query returns it as it is stored."
    if isinstance(before, exp.Column):
        return "The prediction returns the value as it is stored, where the gold query rewords it."
    return "The answer is written in another form than the gold query's."


def _distinct(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    return "A value that comes in several rows counts " + (
        "only once." if isinstance(before, exp.Distinct) else "each time."
    )


def _sorted(edit: Edit) -> str:
    if isinstance(edit.before, exp.Ordered):
        return f"The {'greatest' if edit.before.args.get('desc') else 'least'} values come first."
    if isinstance(edit.before, exp.Limit):
        return "The LIMIT keeps another number of rows."
    return {
        causes.ORDERING: "The rows are ranked by something else than in the gold query.",
        causes.GROUPING: "The rows fall into other groups than in the gold query.",
        causes.WRONG_JOIN: "The join pairs rows by the wrong columns.",
    }.get(edit.cause, "")


def _nothing(before: exp.Expr, after: exp.Expr, query: Subject) -> str:
    return ""


def _shape(text: str) -> str:
    return re.sub(r"\d", "0", text)


_REPLACED: dict[str, Callable[[exp.Expr, exp.Expr, Subject], str]] = {
    causes.WRONG_VALUE: _value,
    causes.WRONG_DATE: _date,
    causes.WRONG_COLUMN: _column,
    causes.WRONG_WINDOW: _window,
    causes.ARITHMETIC: _arithmetic,
    causes.WRONG_AGGREGATE: _aggregate,
    causes.WRONG_CONDITION: _condition,
    causes.OUTPUT_FORMAT: _format,
    causes.DISTINCT: _distinct,
}
