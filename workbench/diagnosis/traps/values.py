"""Constants that do not meet the stored values."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from workbench.datasets.descriptions import column_descriptions
from workbench.diagnosis import causes, flags
from workbench.diagnosis.traps.subject import Action, Subject, Trap, stored, wrap
from workbench.metrics.synthetic.kinds import as_number
from workbench.sql.clauses import COMPARISONS, bare
from workbench.sql.dates import is_date_function
from workbench.sql.dialects import dialect_of
from workbench.sql.parse import render
from workbench.sql.signature import referent
from workbench.sql.text import literal

_VALUES_SAMPLED = 1000
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ZERO_FOR_MISSING = re.compile(r"\b0\b[^.;]*\b(missing|unknown)\b", re.IGNORECASE)
_ORDER_DEPENDENT = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_GIVING_TEXT = (exp.TimeToStr, exp.Substring, exp.Date)
_GIVING_NUMBERS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Count, exp.Sum, exp.Avg, exp.Length)


def compared(tree: exp.Expr, *kinds: type[exp.Expr]) -> Iterator[tuple[exp.Expr, exp.Literal]]:
    """Each constant in a predicate of some kinds, with what it is compared with."""
    for predicate in tree.find_all(*kinds):
        sides = list(map(bare, predicate.iter_expressions()))
        others = [side for side in sides if not isinstance(side, exp.Literal)]
        yield from ((others[0], side) for side in sides if isinstance(side, exp.Literal) and len(others) == 1)


def unstored_values(query: Subject) -> Iterator[Trap]:
    for column, constant in compared(query.tree, exp.EQ, exp.NEQ, exp.In):
        pair, text = query.pair(column), render(constant)
        if pair is None or not constant.is_string or not constant.name.strip() or _DAY.match(constant.name):
            continue
        if stored(query.db, pair, "{} = {value}", text) == [] and stored(query.db, pair):
            words = f"{'.'.join(pair)} never holds {text}"
            if "%" in constant.name and isinstance(constant.parent, exp.EQ):
                words = f"= takes the % in {text} as a character; only LIKE reads it as a wildcard."
                action = wrap(lambda node: exp.Like(this=node.this, expression=node.expression))
                yield Trap(flags.UNSTORED_VALUE, causes.WRONG_CONDITION, words, constant.parent, action, "Use LIKE.")
            elif alike := stored(query.db, pair, "lower(trim({})) = lower(trim({value}))", text):
                words = f"{'.'.join(pair)} stores {literal(alike[0])}, and never {text}."
                remedy = f"Replace {text} with {literal(alike[0])}."
                yield Trap(flags.UNSTORED_VALUE, causes.WRONG_VALUE, words, constant, _put(alike[0]), remedy)
            else:
                yield Trap(flags.UNSTORED_VALUE, causes.WRONG_VALUE, f"{words}.", constant)


def text_against_numbers(query: Subject) -> Iterator[Trap]:
    """SQLite converts what is compared with a column, but not what is compared with an expression."""
    for side, constant in compared(query.tree, *COMPARISONS, exp.In, exp.Between):
        side = referent(side, query.names)
        if not dialect_of(query.db).is_loosely_typed:
            return
        if isinstance(side, _GIVING_TEXT) and constant.is_int:
            other: str | float = constant.name.zfill(
                2 if isinstance(side, exp.TimeToStr) and "%w" not in render(side) else 0
            )
            gives = "text, which SQLite takes as greater than any number and never equal to one"
        elif (
            isinstance(side, _GIVING_NUMBERS)
            and constant.is_string
            and (number := as_number(constant.name)) is not None
        ):
            other, gives = number, "a number, which SQLite takes as less than any text and never equal to it"
        else:
            continue
        cause = causes.WRONG_DATE if any(map(is_date_function, side.walk())) else causes.WRONG_VALUE
        remedy = f"Replace {render(constant)} with {literal(other)}."
        yield Trap(flags.TEXT_AGAINST_NUMBER, cause, f"{render(side)} gives {gives}.", constant, _put(other), remedy)


def numbers_as_text(query: Subject) -> Iterator[Trap]:
    for operand in (part for node in query.tree.find_all(*_ORDER_DEPENDENT) for part in node.iter_expressions()):
        pair = query.pair(referent(operand, query.names))
        values = (stored(query.db, pair, "{} != ''", most=_VALUES_SAMPLED) or []) if pair else []
        numbers = sorted((v for v in values if isinstance(v, str) and as_number(v.strip()) is not None), key=float)
        swapped = next(((a, b) for a, b in pairwise(numbers) if a > b), None)
        if pair and swapped and len(numbers) > len(values) / 2:
            words = f"{'.'.join(pair)} holds numbers as text, so {swapped[0]!r} sorts after {swapped[1]!r}."
            action = wrap(lambda node: exp.cast(node, "DOUBLE"))
            yield Trap(flags.NUMBERS_AS_TEXT, causes.ORDERING, words, operand, action, "Cast it to a number.")


def times_of_day(query: Subject) -> Iterator[Trap]:
    for column, constant in compared(query.tree, exp.EQ, exp.LTE, exp.GT, exp.Between):
        pair = query.pair(column)
        if pair and _DAY.fullmatch(constant.name) and constant.arg_key != "low":
            value = next(iter(stored(query.db, pair) or ()), "")
            if re.match(rf"{_DAY.pattern}[ T]\d", str(value)):
                words = (
                    f"{'.'.join(pair)} holds a time of day too, as in {literal(value)}, "
                    f"so the rows of {constant.name} itself count as later than {render(constant)}."
                )
                action, remedy = wrap(lambda node: exp.Date(this=node)), f"Compare DATE({render(column)})."
                yield Trap(flags.TIME_OF_DAY, causes.WRONG_DATE, words, column, action, remedy)


def placeholders(query: Subject) -> Iterator[Trap]:
    """A 0 that the column's description gives as the mark of a missing value."""
    for node in query.tree.find_all(exp.Avg, exp.Min, exp.LT, exp.LTE):
        pair = query.pair(node.this)
        if pair and _ZERO_FOR_MISSING.search(column_descriptions(query.db).get(pair, "")):
            words = f"By its description, a 0 in {'.'.join(pair)} means that the value is missing, yet it counts here."
            action = wrap(lambda column: exp.Nullif(this=column, expression=exp.convert(0)))
            yield Trap(flags.PLACEHOLDERS, causes.MISSING_CONDITION, words, node.this, action, "Leave those rows out.")


def _put(value: object) -> Action:
    return lambda node: node.replace(exp.convert(value))
