"""Two results side by side, with what sets them apart marked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from workbench.database import Rows
from workbench.errors import QueryError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row, same_rows
from workbench.metrics.rules import USUAL_TIMEOUT, rule_of
from workbench.metrics.synthetic.blueprint import pick
from workbench.metrics.verdicts import Expected, Queryable, as_executed

_ROWS_TO_PAIR_COLUMNS_BY = 2000


@dataclass(frozen=True)
class MarkedResult:
    """`error` is set, and the rest empty, when the query failed. Marks are positions, from 0."""

    result: Rows
    marked_rows: frozenset[int] = frozenset()  # rows that the other result lacks, or has elsewhere when order counts
    marked_columns: frozenset[int] = frozenset()  # columns with no counterpart in the other result
    error: str | None = None


@dataclass(frozen=True)
class ResultDifference:
    gold: MarkedResult
    prediction: MarkedResult
    reason: str


def result_difference(
    gold: str, prediction: str | None, db: Queryable, mode: str = "strict", timeout: float = USUAL_TIMEOUT
) -> ResultDifference:
    """Run both queries as the mode does. Nothing is marked when the results match or a query fails."""
    mode = rule_of(mode, db)
    expected = Expected(as_executed(gold, mode), db, mode, timeout)
    wanted = MarkedResult(expected.result, error=None if expected.failure is None else expected.failure.reason)
    try:
        got = expected.fetch(sql := as_executed(prediction, mode))
        verdict = expected.compare(got, sql)
    except QueryError as error:
        reason = f"The prediction fails: {error}"
        return ResultDifference(wanted, MarkedResult(Rows((), []), error=reason), wanted.error or reason)
    if wanted.error or verdict.correct:
        return ResultDifference(wanted, MarkedResult(got), wanted.error or verdict.reason)

    one, other = comparable(expected.result, got, expected.is_tolerant)
    gold_columns, columns = paired_columns(Rows(expected.result.columns, one), Rows(got.columns, other))
    is_only_order = same_rows(one, other)
    one, other = [pick(row, gold_columns) for row in one], [pick(row, columns) for row in other]
    ranks = expected.ranks() if is_only_order else None
    if ranks is not None:
        one, other = ([(rank, row) for rank, row in zip(ranks, rows, strict=True)] for rows in (one, other))
    surplus = _surplus if expected.rule.counts_repeats else _lacking
    return ResultDifference(
        MarkedResult(expected.result, surplus(one, other), _unpaired(expected.result, gold_columns)),
        MarkedResult(got, surplus(other, one), _unpaired(got, columns)),
        verdict.reason,
    )


def paired_columns(one: Rows, other: Rows) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Greedily, by the values in common, then by name, then by position."""
    values = [
        [Counter(row[i] for row in result.rows[:_ROWS_TO_PAIR_COLUMNS_BY]) for i in range(len(result.columns))]
        for result in (one, other)
    ]

    def unlikeness(pair: tuple[int, int]) -> tuple[int, bool, int]:
        left, right = pair
        shared = (values[0][left] & values[1][right]).total()
        return -shared, one.columns[left].lower() != other.columns[right].lower(), abs(left - right)

    paired: dict[int, int] = {}
    for left, right in sorted(product(range(len(one.columns)), range(len(other.columns))), key=unlikeness):
        if left not in paired and right not in paired.values():
            paired[left] = right
    return tuple(paired), tuple(paired.values())


def _surplus(rows: Sequence[Row], others: Sequence[Row]) -> frozenset[int]:
    available = Counter(others)
    marked = []
    for position, row in enumerate(rows):
        available[row] -= 1
        if available[row] < 0:
            marked.append(position)
    return frozenset(marked)


def _lacking(rows: Sequence[Row], others: Sequence[Row]) -> frozenset[int]:
    present = set(others)
    return frozenset(position for position, row in enumerate(rows) if row not in present)


def _unpaired(result: Rows, paired: tuple[int, ...]) -> frozenset[int]:
    return frozenset(range(len(result.columns))).difference(paired)
