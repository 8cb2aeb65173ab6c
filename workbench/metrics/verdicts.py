"""Execution verdicts: whether a prediction returns what the gold query returns on one database."""

import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, Protocol

from workbench.database import Database, Rows
from workbench.errors import InputError, QueryError, QueryTimeout
from workbench.metrics.equality import with_double_sums
from workbench.metrics.rules import RULES, USUAL_TIMEOUT, rule_of, time_limit
from workbench.metrics.rules import as_executed as as_executed
from workbench.metrics.rules.rule import NO_SQL, OTHER_VALUES
from workbench.metrics.rules.rule import Verdict as Verdict
from workbench.sql.dialects import dialect_of
from workbench.sql.structure import query_words
from workbench.sql.text import one_line

DatabaseLike = Database | str | os.PathLike[str] | Mapping[str, Any]
Golds = str | Sequence[str]

_TOO_LARGE = re.compile("The result (has more|is larger) than")


class Queryable(Protocol):
    def fetch(self, sql: str, timeout: float = ...) -> Rows: ...


def judge(
    gold: Golds, prediction: str | None, db: DatabaseLike, mode: str = "strict", timeout: float = USUAL_TIMEOUT
) -> Verdict:
    """Run both queries and compare their results. A query that fails gives a verdict, never an exception.

    `gold` may be a list of queries, any of which is right. The time limit is the rule's own, unless given.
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


def failed_with(error: QueryError) -> Verdict:
    return Verdict("timeout" if isinstance(error, QueryTimeout) else "error", f"The prediction fails: {error}")


def is_past_a_limit(error: QueryError) -> bool:
    return isinstance(error, QueryTimeout) or _TOO_LARGE.match(str(error)) is not None


class Expected:
    """A gold query's result on one database, kept so that many predictions can be judged against it.

    Both the gold and the predictions come as `as_executed` gives them.
    """

    noun = "gold query"

    def __init__(self, gold: str, db: Queryable, mode: str, timeout: float = USUAL_TIMEOUT) -> None:
        self.gold, self.db, self.mode = gold, db, rule_of(mode, db)
        self.rule, self.timeout = RULES[self.mode], time_limit(self.mode, timeout)
        self.is_tolerant = self.rule.is_tolerant if isinstance(db, Database) else self.rule.is_tolerant_on_suites
        self.wants_column_order = self.rule.counts_column_order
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
            return NO_SQL
        self.was_past_a_limit = False
        try:
            return self.compare(self.result if prediction == self.gold else self.fetch(prediction), prediction)
        except QueryError as error:
            self.was_past_a_limit = is_past_a_limit(error)
            return failed_with(error)

    def compare(self, result: Rows, prediction: str) -> Verdict:
        """`result` is what `prediction` returned."""
        verdict = self.rule.compare(self.result, result, self)
        if verdict is OTHER_VALUES and self.is_tolerant and dialect_of(self.db).sums_in_single_precision:
            with suppress(QueryError):
                return self.rule.compare(self._precise_result, self._precise(prediction, result), self)
        return verdict

    @cached_property
    def _precise_result(self) -> Rows:
        return self._precise(self.gold, self.result)

    def _precise(self, sql: str, result: Rows) -> Rows:
        """A sum of `real`s strays further with every row, so no tolerance could tell its noise from a missing row."""
        precise = with_double_sums(sql)
        return result if precise == sql else replace(result, rows=self.fetch(precise).rows)

    def ranks(self) -> list[int] | None:
        """Which positions of the result may swap rows, as `same_rows` takes it."""
        return self.rule.ranks(self.gold, self.result, dialect_of(self.db), self.fetch)

    def fetch(self, sql: str) -> Rows:
        try:
            return self.db.fetch(sql, self.timeout)
        except QueryError as error:
            if self.rule.counts_repeats or not _TOO_LARGE.match(str(error)):
                raise
        # The rule drops repeated rows, and without them the result may fit.
        return self.db.fetch(f"SELECT DISTINCT * FROM ({one_line(sql).rstrip('; ')}) AS whole", self.timeout)
