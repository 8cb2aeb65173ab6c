"""Execution verdicts: whether a prediction returns what the gold query returns on one database."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, Protocol

from workbench.database import Database, Rows
from workbench.drawable import Drawable
from workbench.errors import InputError, QueryError, QueryTimeout
from workbench.metrics.equality import comparable, with_double_sums
from workbench.metrics.ordering import tie_ranks, top_level_ordering
from workbench.metrics.results import same_rows
from workbench.metrics.rules import USUAL_TIMEOUT, rule_of, time_limit
from workbench.metrics.rules import as_executed as as_executed
from workbench.sql.dialects import dialect_of
from workbench.sql.structure import query_words
from workbench.sql.text import one_line

DatabaseLike = Database | str | os.PathLike[str] | Mapping[str, Any]
Golds = str | Sequence[str]

_ORDER_BY = re.compile(r"order\s+by", re.IGNORECASE)
_TOO_LARGE = re.compile("The result (has more|is larger) than")


class Queryable(Protocol):
    def fetch(self, sql: str, timeout: float = ...) -> Rows: ...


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


_MATCH = Verdict("match", "The results match.")
_BOTH_EMPTY = Verdict("match", "Both results are empty.")
_OTHER_VALUES = Verdict("mismatch", "The rows hold different values.")
_OTHER_ORDER = Verdict("mismatch", "The rows are the same but come in a different order.")
_OTHER_COLUMN_ORDER = Verdict(
    "mismatch", "The columns are the same but come in another order, which BIRD's rule counts."
)
_NO_SQL = Verdict("no_sql", "The prediction holds no SQL.")


def judge(
    gold: Golds, prediction: str | None, db: DatabaseLike, mode: str = "strict", timeout: float = USUAL_TIMEOUT
) -> Verdict:
    """Run both queries and compare their results. A query that fails gives a verdict, never an exception.

    `gold` may be a list of queries, any of which is right. The time limit is 30 s under BIRD's rule, unless given.
    """
    database = Database.of(db)
    rule = rule_of(mode, database)
    expected = (Expected(as_executed(each, rule), database, rule, timeout) for each in listed(gold))
    return best_of(each.judge(as_executed(prediction, rule)) for each in expected)


def listed(gold: Golds) -> Sequence[str]:
    if isinstance(gold, list | tuple) and not gold:
        raise InputError("The list of gold queries is empty.")
    return gold if isinstance(gold, list | tuple) else [gold]  # type: ignore[list-item]


def closest_gold(gold: Golds, prediction: str | None, db: Database, mode: str, timeout: float = USUAL_TIMEOUT) -> str:
    """Of several golds, one that the prediction matches, or else the one that runs and is most like it in words."""

    def closeness(sql: str) -> tuple[bool, bool, float]:
        verdict = judge(sql, prediction, db, mode, timeout)
        one, other = (query_words(as_executed(each, "strict")) for each in (sql, prediction))
        return verdict.correct, verdict.outcome != "gold_error", SequenceMatcher(None, one, other).quick_ratio()

    golds = listed(gold)
    return max(golds, key=closeness) if golds[1:] else golds[0]


def best_of(verdicts: Iterable[Verdict]) -> Verdict:
    """Of the verdicts against several golds: a match, or else the first against a gold that runs."""
    failed = []
    for verdict in verdicts:
        if verdict.correct:
            return verdict
        failed.append(verdict)
    return min(failed, key=lambda verdict: verdict.outcome == "gold_error")


def is_past_a_limit(error: QueryError) -> bool:
    return isinstance(error, QueryTimeout) or _TOO_LARGE.match(str(error)) is not None


class Expected:
    """A gold query's result on one database, kept so that many predictions can be judged against it.

    Both the gold and the predictions come as `as_executed` gives them.
    """

    def __init__(self, gold: str, db: Queryable, mode: str, timeout: float = USUAL_TIMEOUT) -> None:
        self.gold, self.db, self.mode = gold, db, rule_of(mode, db)
        self.timeout = time_limit(self.mode, timeout)
        # BIRD compares floats exactly. On rows that we made up, the order of two divisions must not fail a query.
        self.is_tolerant = self.mode == "strict" or (self.mode == "bird" and not isinstance(db, Database))
        self.wants_column_order = self.mode == "bird"
        self.result = Rows((), [])
        self.failure: Verdict | None = None
        self.is_too_slow = False  # the gold went past a limit on time or size
        self.was_past_a_limit = False  # as the last prediction did
        start = time.monotonic()
        try:
            self.result = self.fetch(gold)
        except QueryError as error:
            self.failure = Verdict("gold_error", f"The gold query fails: {error}")
            self.is_too_slow = is_past_a_limit(error)
        self.seconds = time.monotonic() - start

    def judge(self, prediction: str) -> Verdict:
        if self.failure is not None:
            return self.failure
        if not prediction:
            return _NO_SQL
        self.was_past_a_limit = False
        try:
            return self.compare(self.result if prediction == self.gold else self.fetch(prediction), prediction)
        except QueryError as error:
            self.was_past_a_limit = is_past_a_limit(error)
            outcome = "timeout" if isinstance(error, QueryTimeout) else "error"
            return Verdict(outcome, f"The prediction fails: {error}")

    def compare(self, result: Rows, prediction: str) -> Verdict:
        """`result` is what `prediction` returned."""
        verdict = self._compare(self.result, result)
        if verdict is _OTHER_VALUES and self.is_tolerant and dialect_of(self.db).sums_in_single_precision:
            with suppress(QueryError):
                return self._compare(self._precise_result, self._precise(prediction, result))
        return verdict

    @cached_property
    def _precise_result(self) -> Rows:
        return self._precise(self.gold, self.result)

    def _precise(self, sql: str, result: Rows) -> Rows:
        """A sum of `real`s strays further with every row, so no tolerance could tell its noise from a missing row."""
        precise = with_double_sums(sql)
        return result if precise == sql else replace(result, rows=self.fetch(precise).rows)

    def _compare(self, expected: Rows, result: Rows) -> Verdict:
        if expected.rows == result.rows:
            return _MATCH if result.rows else _BOTH_EMPTY
        gold, predicted = comparable(expected, result, self.is_tolerant)
        if self.mode == "bird":
            gold, predicted = list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
        rows = "distinct row" if self.mode == "bird" else "row"
        for noun, got, wanted in ((rows, predicted, gold), ("column", result.columns, self.result.columns)):
            if len(got) != len(wanted):
                amount = f"{len(got):,} {noun}{'' if len(got) == 1 else 's'}"
                return Verdict("mismatch", f"The prediction returns {amount}, the gold query {len(wanted):,}.")
        if self.mode == "bird" and set(gold) == set(predicted):
            return _MATCH
        deadline = time.monotonic() + self.timeout
        if not same_rows(gold, predicted, deadline=deadline):
            return _OTHER_VALUES
        if self.wants_column_order:
            return _OTHER_COLUMN_ORDER
        ranks = self.ranks()
        return _MATCH if ranks is None or same_rows(gold, predicted, ranks, deadline) else _OTHER_ORDER

    def ranks(self) -> list[int] | None:
        """Which positions of the result may swap rows, as `same_rows` takes it."""
        fixed = list(range(len(self.result.rows)))
        if self.mode == "bird":
            return None
        if self.mode == "spider":
            return fixed if _ORDER_BY.search(self.gold) else None
        ordering = top_level_ordering(self.gold, dialect_of(self.db))
        if ordering is None or len(fixed) < 2:
            return None
        try:
            ranks = tie_ranks(ordering, self.result, self.fetch)
        except QueryError:
            return fixed
        return ranks if len(ranks) == len(fixed) else fixed

    def fetch(self, sql: str) -> Rows:
        try:
            return self.db.fetch(sql, self.timeout)
        except QueryError as error:
            if self.mode != "bird" or not _TOO_LARGE.match(str(error)):
                raise
        # BIRD's rule drops repeated rows, and without them the result may fit.
        return self.db.fetch(f"SELECT DISTINCT * FROM ({one_line(sql).rstrip('; ')}) AS whole", self.timeout)
