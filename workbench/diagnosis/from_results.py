r"""Why a prediction is wrong where the gold is a table, so that there is no query to repair it toward.

>>> from_results([GoldTable("share\n12.5\n40\n")], Rows(("part",), [(0.4,), (0.125,)])).explanation
"The gold's column share is 100 times the prediction's part."
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench.database import Database, Rows
from workbench.datasets import GoldTable
from workbench.datasets.result_tables import as_csv, rows_of
from workbench.diagnosis import causes
from workbench.diagnosis.causes import EXTRA_ROWS, MISSING_ROWS, OTHER_ROWS, SCRAMBLED
from workbench.diagnosis.result_difference import MarkedResult, ResultDifference, paired_columns
from workbench.errors import QueryError
from workbench.metrics.gold_tables import ExpectedTable, columns_of, judge_table
from workbench.metrics.results import Row
from workbench.metrics.rules import RULES, as_executed

# Any two numbers differ by some factor, so one number alone shows only a usual one: a sign, a percentage or a unit.
_USUAL_FACTORS = (-1, 2, 7, 10, 12, 24, 60, 100, 1000, 3600, 1_000_000)
_ROWS_QUOTED = 2

Column = list[Any]
Finding = tuple[str, str]  # a cause and a sentence


@dataclass(frozen=True)
class Explanation:
    cause: str
    explanation: str
    results: ResultDifference  # against the gold table that comes closest


def from_results(golds: Sequence[GoldTable], result: Rows, rule: str = "spider2") -> Explanation:
    """What sets a result apart from the closest gold: a missing column, other rows, a constant factor or rounding."""
    result = rows_of(as_csv(result))
    closest = max((_Comparison(ExpectedTable(gold, rule), result) for gold in golds), key=_Comparison.closeness)
    found = list(closest.findings()) or [(causes.UNEXPLAINED, closest.verdict.reason)]
    return Explanation(found[0][0], " ".join(sentence for _, sentence in found), closest.difference())


def explained(golds: Sequence[GoldTable], prediction: str | None, db: Database, rule: str) -> Explanation:
    """Runs the prediction, and says why its result is not a gold table's."""
    sql = as_executed(prediction, rule)
    try:
        result = db.fetch(sql, RULES[rule].timeout)
    except QueryError as error:
        cause, reason = (
            (causes.INVALID_SQL, f"The prediction fails: {error}") if sql else (causes.NO_SQL, "There is no SQL.")
        )
        failed = MarkedResult(Rows((), []), error=reason)
        return Explanation(
            cause, reason, ResultDifference(MarkedResult(ExpectedTable(golds[0], rule).result), failed, reason)
        )
    found = from_results(golds, result, rule)
    if judge_table(golds, as_csv(result), rule, RULES[rule].timeout).correct:
        return replace(found, cause=causes.CORRECT, explanation="The result matches the gold's.")
    return found


class _Comparison:
    def __init__(self, expected: ExpectedTable, result: Rows) -> None:
        self.expected, self.gold, self.result = expected, expected.result, result
        self.verdict, self.margin = expected.compare(result), expected.rule.margin
        self.wanted = [] if expected.failure is not None else expected.compared_columns(result)
        self.equal: dict[int, int] = {}  # the gold's columns, with the predicted ones that hold the same values
        self.related: dict[int, tuple[int, Finding]] = {}  # and with those that hold them in another form
        for place in self.wanted:
            gold = _column(self.gold, place)
            same = (other for other in self._unused() if self._are_equal(gold, _column(result, other)))
            if (other := next(same, None)) is not None:
                self.equal[place] = other
        for place in (place for place in self.wanted if place not in self.equal):
            relations = ((other, found) for other in self._unused() if (found := self._relation(place, other)))
            if relation := next(relations, None):
                self.related[place] = relation
        left, right = [each for each in self.wanted if each not in {*self.equal, *self.related}], self._unused()
        places = paired_columns(columns_of(self.gold, left), columns_of(result, right))
        self.differing = {left[one]: right[other] for one, other in zip(*places, strict=True)}
        self.lacking, self.surplus = self._rows_apart()

    def closeness(self) -> tuple[bool, bool, float, int]:
        share = (len(self.equal) + len(self.related)) / max(1, len(self.wanted))
        return self.verdict.correct, self.expected.failure is None, share, -len(self.lacking) - len(self.surplus)

    def findings(self) -> Iterator[Finding]:
        if self.verdict.correct or self.expected.failure is not None:
            yield causes.CORRECT if self.verdict.correct else causes.GOLD_FAILS, self.verdict.reason
            return
        if missing := self._missing():
            yield causes.MISSING_OUTPUT, f"The prediction lacks the gold's {_named(self.gold, missing)}."
        yield from (finding for _, finding in self.related.values())
        if self.lacking or self.surplus:
            yield self._about_rows()
        if not self.expected.rule.is_by_column and self._unpaired():
            yield (
                causes.EXTRA_OUTPUT,
                f"The gold has nothing like the predicted {_named(self.result, self._unpaired())}.",
            )
        if self.expected.is_ordered and len(self.equal) == len(self.wanted) and not self.lacking:
            gold, result = self._paired_rows()
            if gold != result:
                yield causes.ORDERING, "The rows are the same but come in a different order."

    def difference(self) -> ResultDifference:
        if self.verdict.correct or self.expected.failure is not None:
            return ResultDifference(MarkedResult(self.gold), MarkedResult(self.result), self.verdict.reason)
        related = {place: other for place, (other, _) in self.related.items()}
        extra = [] if self.expected.rule.is_by_column else self._unpaired()
        return ResultDifference(
            MarkedResult(self.gold, frozenset(self.lacking), frozenset([*self._missing(), *related])),
            MarkedResult(self.result, frozenset(self.surplus), frozenset([*extra, *related.values()])),
            self.verdict.reason,
        )

    def _unused(self) -> list[int]:
        used = {*self.equal.values(), *(other for other, _ in self.related.values())}
        return [place for place in range(len(self.result.columns)) if place not in used]

    def _unpaired(self) -> list[int]:
        return [place for place in self._unused() if place not in self.differing.values()]

    def _missing(self) -> list[int]:
        return [place for place in self.wanted if place not in {*self.equal, *self.related, *self.differing}]

    def _are_equal(self, gold: Column, predicted: Column) -> bool:
        if (numbers := _sorted_numbers(gold, predicted)) is None:
            return Counter(gold) == Counter(predicted)
        return all(math.isclose(one, other, abs_tol=self.margin) for one, other in numbers)

    def _relation(self, place: int, other: int) -> Finding | None:
        gold, predicted = _column(self.gold, place), _column(self.result, other)
        ours, theirs = f"The gold's column {self.gold.columns[place]}", f"the prediction's {self.result.columns[other]}"
        if Counter(map(_folded, gold)) == Counter(map(_folded, predicted)):
            return causes.OUTPUT_FORMAT, f"{ours} differs from {theirs} only in letter case or spaces."
        if self._are_equal(*([value or 0 for value in column] for column in (gold, predicted))):
            return causes.OUTPUT_FORMAT, f"{ours} differs from {theirs} only where one has NULL and the other 0."
        if not (numbers := _sorted_numbers(gold, predicted)):
            return None
        if (digits := _rounded_to(numbers)) is not None:
            return causes.OUTPUT_FORMAT, f"{ours} is {theirs}, rounded to {_places(digits)}."
        if (digits := _rounded_to([(other, one) for one, other in numbers])) is not None:
            return causes.OUTPUT_FORMAT, f"{ours} is more exact than {theirs}, which is rounded to {_places(digits)}."
        if all(math.trunc(one) == other for one, other in numbers):
            return causes.ARITHMETIC, f"{ours} has fractions that {theirs} cuts off, as a division of integers does."
        if factor := _factor(numbers):
            by = f"{factor:.4g} times {theirs}" if abs(factor) >= 1 else f"{theirs} divided by {1 / factor:.4g}"
            return causes.ARITHMETIC, f"{ours} is {by}."
        return None

    def _paired_rows(self) -> tuple[list[Row], list[Row]]:
        """Both results in the columns that can be compared, with a number that is close enough made the gold's."""
        pairs = self.equal | self.differing
        gold = [_column(self.gold, place) for place in pairs]
        predicted = [
            _snapped(_column(self.result, other), column, self.margin)
            for other, column in zip(pairs.values(), gold, strict=True)
        ]
        return list(zip(*gold, strict=True)), list(zip(*predicted, strict=True))

    def _rows_apart(self) -> tuple[list[int], list[int]]:
        """The positions of the gold's rows that the prediction lacks, and of its rows that the gold lacks."""
        gold, predicted = self._paired_rows()
        return _beyond(gold, predicted), _beyond(predicted, gold)

    def _about_rows(self) -> Finding:
        lacks = f"lacks {_quoted(self.gold, self.lacking)}"
        adds = f"has {_quoted(self.result, self.surplus)}, which the gold does not"
        if not self.surplus:
            return MISSING_ROWS, f"The prediction {lacks}."
        if not self.lacking:
            gold, predicted = self._paired_rows()
            if set(gold) == set(predicted):
                return causes.DISTINCT, f"The prediction repeats {_quoted(self.result, self.surplus)}."
            return EXTRA_ROWS, f"The prediction {adds}."
        if not self.differing:
            return SCRAMBLED, f"Each column has the right values, but in the wrong rows. The prediction {lacks}."
        where = f"The values differ in the gold's {_named(self.gold, list(self.differing))}. " if self.equal else ""
        return OTHER_ROWS, f"{where}The prediction {lacks}. It {adds}."


def _column(result: Rows, place: int) -> Column:
    return [row[place] for row in result.rows]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _folded(value: object) -> object:
    return "".join(value.casefold().split()) if isinstance(value, str) else value


def _sorted_numbers(gold: Column, predicted: Column) -> list[tuple[float, float]] | None:
    """Paired by size. None unless the columns hold numbers alone, as many, and as many NULLs."""
    one, other = ([value for value in column if value is not None] for column in (gold, predicted))
    if (len(gold), len(one)) != (len(predicted), len(other)) or not all(map(_is_number, [*one, *other])):
        return None
    return list(zip(sorted(one), sorted(other), strict=True))


def _rounded_to(numbers: list[tuple[float, float]]) -> int | None:
    """To how many places the first of each pair is the second, rounded. A half may go either way."""
    digits = _digits([one for one, _ in numbers])
    is_rounded = all(abs(one - other) <= 0.5000001 * 10**-digits for one, other in numbers)
    return digits if is_rounded and digits < _digits([other for _, other in numbers]) else None


def _digits(numbers: list[float]) -> int:
    return next((digits for digits in range(12) if all(round(each, digits) == each for each in numbers)), 12)


def _factor(numbers: list[tuple[float, float]]) -> float | None:
    """What the second of each pair must be multiplied by to give the first, as far as that has decimal places."""
    gold, predicted = [one for one, _ in numbers], [other for _, other in numbers]
    noise = 0.51 * 10**-digits if (digits := _digits(gold)) else 0
    factors: list[float] = [*_USUAL_FACTORS, *(1 / each for each in _USUAL_FACTORS)]
    if len(set(predicted) - {0}) > 1 and len(set(gold) - {0}) > 1:
        factors.append(sum(map(abs, gold)) / sum(map(abs, predicted)))
    for factor in factors:
        scaled = zip(gold, sorted(factor * each for each in predicted), strict=True)
        if any(gold) and all(math.isclose(one, other, rel_tol=1e-6, abs_tol=noise) for one, other in scaled):
            return factor
    return None


def _snapped(predicted: Column, gold: Column, margin: float) -> Column:
    numbers = sorted(filter(_is_number, gold))

    def snapped(value: Any) -> Any:
        if not numbers or not _is_number(value):
            return value
        place = bisect_left(numbers, value)
        nearest = min(numbers[max(0, place - 1) : place + 1], key=lambda number: abs(number - value))
        return nearest if math.isclose(nearest, value, abs_tol=margin) else value

    return list(map(snapped, predicted))


def _beyond(rows: list[Row], others: list[Row]) -> list[int]:
    unmatched, places = Counter(others), []
    for place, row in enumerate(rows):
        unmatched[row] -= 1
        if unmatched[row] < 0:
            places.append(place)
    return places


def _places(digits: int) -> str:
    return {0: "whole numbers", 1: "1 decimal place"}.get(digits, f"{digits} decimal places")


def _named(result: Rows, places: list[int]) -> str:
    return f"{'column' if len(places) == 1 else 'columns'} {', '.join(result.columns[place] for place in places)}"


def _quoted(result: Rows, places: list[int]) -> str:
    rows = (
        ", ".join("NULL" if v is None else f"{v!r:.40}" for v in result.rows[each]) for each in places[:_ROWS_QUOTED]
    )
    shown = " and ".join(f"({row})" for row in rows)
    if len(places) > _ROWS_QUOTED:
        return f"{len(places):,} rows, such as {shown}"
    return f"the {'row' if len(places) == 1 else 'rows'} {shown}"
