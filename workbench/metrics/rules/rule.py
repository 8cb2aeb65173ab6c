"""What a rule of comparison consists of, and the comparison of rows that most rules share."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from workbench.database import Rows
from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.datasets import Dataset
from workbench.drawable import Drawable
from workbench.metrics.equality import comparable
from workbench.metrics.results import same_rows
from workbench.sql.dialects import Dialect


@dataclass(frozen=True)
class Verdict(Drawable):
    """`outcome` is `match`, `mismatch`, `no_sql`, `error`, `timeout` or `gold_error`; `reason` says it in words."""

    outcome: str
    reason: str

    @property
    def correct(self) -> bool:
        return self.outcome == "match"

    def __bool__(self) -> bool:
        return self.correct


MATCH = Verdict("match", "The results match.")
BOTH_EMPTY = Verdict("match", "Both results are empty.")
NO_SQL = Verdict("no_sql", "The prediction holds no SQL.")
OTHER_VALUES = Verdict("mismatch", "The rows hold different values.")
OTHER_ORDER = Verdict("mismatch", "The rows are the same but come in a different order.")


class Gold(Protocol):
    """What a comparison needs to know besides the two results."""

    rule: "Rule"
    noun: str  # what a message calls it
    timeout: float
    is_tolerant: bool
    wants_column_order: bool

    def ranks(self) -> list[int] | None:
        """Which positions of the result may swap rows, as `same_rows` takes it. None if any may."""


def compare_rows(expected: Rows, result: Rows, gold: Gold) -> Verdict:
    """Whole rows must match. The rule's settings say whether repeats, order and the last digits count."""
    if expected.rows == result.rows:
        return MATCH if result.rows else BOTH_EMPTY
    wanted, predicted = comparable(expected, result, gold.is_tolerant)
    if not gold.rule.counts_repeats:
        wanted, predicted = list(dict.fromkeys(wanted)), list(dict.fromkeys(predicted))
    if len(predicted) != len(wanted):
        return other_size("row" if gold.rule.counts_repeats else "distinct row", len(predicted), len(wanted), gold)
    if len(result.columns) != len(expected.columns):
        return other_size("column", len(result.columns), len(expected.columns), gold)
    if not gold.rule.counts_repeats and set(wanted) == set(predicted):
        return MATCH
    deadline = time.monotonic() + gold.timeout
    if not same_rows(wanted, predicted, deadline=deadline):
        return OTHER_VALUES
    if gold.wants_column_order:
        return Verdict("mismatch", f"The columns are the same but come in another order, which {gold.rule} counts.")
    ranks = gold.ranks()
    return MATCH if ranks is None or same_rows(wanted, predicted, ranks, deadline) else OTHER_ORDER


def other_size(unit: str, predicted: int, wanted: int, gold: Gold) -> Verdict:
    amount = f"{predicted:,} {unit}{'' if predicted == 1 else 's'}"
    return Verdict("mismatch", f"The prediction returns {amount}, the {gold.noun} {wanted:,}.")


def any_order(sql: str, result: Rows, dialect: Dialect, fetch: Callable[[str], Rows]) -> list[int] | None:
    return None


@dataclass(frozen=True)
class Rule:
    """One way of deciding whether a prediction's result is the gold's."""

    name: str
    title: str
    prepare: Callable[[str], str] = str  # gives the text that is run for a query
    compare: Callable[[Rows, Rows, Gold], Verdict] = compare_rows  # takes the gold's result, then the prediction's
    # Takes a gold query and its result, and says which rows may swap places.
    ranks: Callable[[str, Rows, Dialect, Callable[[str], Rows]], list[int] | None] = any_order
    timeout: float = DEFAULT_TIMEOUT
    metrics: tuple[str, ...] = ("ex", "ts")  # computed by default on a data set that has this rule
    counts_repeats: bool = True
    counts_column_order: bool = False
    is_by_column: bool = False  # whether it only looks for each required column, and not for whole rows
    margin: float = 0.0  # numbers this close are equal, for a `compare` that allows any
    is_tolerant: bool = False  # of the last digits of a fraction
    is_tolerant_on_suites: bool = False  # the same, on generated databases
    adds_nulls: bool = False  # whether a generated suite has databases with NULLs
    # Writes predictions as the benchmark's evaluator reads them, if that is not a query a line.
    write: Callable[[Path, Mapping[int, str | None], Dataset], None] | None = None

    def __str__(self) -> str:
        return self.title
