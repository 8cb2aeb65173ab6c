"""The one scorer. `wb.score` gives it all the predictions on a database, and a run gives it one at a time."""

import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from workbench.database import Database, Schema
from workbench.datasets import Dataset, Example
from workbench.datasets.predictions import Prediction
from workbench.datasets.result_tables import as_csv
from workbench.errors import QueryError
from workbench.metrics.exact_match import component_matches, exact_match, outline
from workbench.metrics.gold_tables import judge_table
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed, time_limit
from workbench.metrics.rules.rule import NO_SQL
from workbench.metrics.rules.strict import STRICT
from workbench.metrics.suites import OnStep, Pair, Suite, suite_for, unwatched
from workbench.metrics.verdicts import Expected, Verdict, best_of, failed_with

EXECUTED = ("ex", "ex_strict", "ts")
SCORED = ("ex", "ex_strict", "em", "ts", "components")

Case = tuple[Example, Prediction]


@dataclass
class Score:
    """What one prediction earns. A metric that cannot be taken is left out, so that it never counts as wrong."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)  # of the metrics that execute
    em: bool | None = None
    components: dict[str, int] = field(default_factory=dict)  # those that either query has

    @property
    def numbers(self) -> dict[str, int]:
        numbers = {metric: int(verdict.correct) for metric, verdict in self.verdicts.items()}
        return numbers if self.em is None else {**numbers, "em": int(self.em)}


class Scorer:
    """Scores predictions on one database, which is None if it is absent. Exact match needs the `schema`."""

    def __init__(
        self,
        db: Database | None,
        schema: Schema | None,
        rule: str,
        metrics: Collection[str],
        seed: int = 0,
        timeout: float = USUAL_TIMEOUT,
    ) -> None:
        self.db, self.schema, self.rule, self.metrics, self.seed = db, schema, rule, metrics, seed
        # The strict verdict gets the same time, so that the two differ only in how they compare.
        self.timeout = time_limit(rule, timeout)
        self._rules = {"ex": rule} if {"ex", "ts"} & set(metrics) else {}
        self._rules |= {"ex_strict": STRICT.name} if "ex_strict" in metrics else {}
        self._outline = lru_cache(1024)(lambda sql: outline(sql, schema) if schema else None)
        self._suite_lock = threading.Lock()

    @classmethod
    def of(
        cls,
        data: Dataset,
        db_id: str,
        rule: str,
        metrics: Collection[str],
        seed: int = 0,
        timeout: float = USUAL_TIMEOUT,
    ) -> "Scorer":
        db = data.database(db_id) if db_id in data.database_paths else None
        matches = db_id and {"em", "components"} & set(metrics)
        return cls(db, data.schema(db_id) if matches else None, rule, metrics, seed, timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.db, self.schema, self.rule, self.metrics, self.seed, self.timeout)

    @cached_property
    def suite(self) -> Suite | None:
        return suite_for(self.db, seed=self.seed) if self.db and "ts" in self.metrics else None

    def scores(self, cases: Sequence[Case], on_step: OnStep = unwatched) -> list[Score]:
        """Every prediction is executed first. Only those that pass go on to the test suite."""
        scores = [Score(self._against_tables(*case) if case[0].gold_tables else {}) for case in cases]
        with_queries = [(case, score) for case, score in zip(cases, scores, strict=True) if case[0].golds]
        self._against_queries([each for each in with_queries if not each[0][0].gold_tables], on_step)
        for (example, prediction), score in with_queries if self.schema else ():
            if prediction.table is None:
                self._match(example, prediction.sql, score)
        return scores

    def _against_tables(self, example: Example, prediction: Prediction) -> dict[str, Verdict]:
        table = prediction.table
        if table is None:
            if self.db is None or not self._rules:
                return {}
            if not (sql := as_executed(prediction.sql, self.rule)):
                return dict.fromkeys(self._rules, NO_SQL)
            try:
                table = as_csv(self.db.fetch(sql, self.timeout))
            except QueryError as error:
                return dict.fromkeys(self._rules, failed_with(error))
        return {name: judge_table(example.gold_tables, table, rule, self.timeout) for name, rule in self._rules.items()}

    def _against_queries(self, scored: list[tuple[Case, Score]], on_step: OnStep) -> None:
        if self.db is None:
            return
        pairs, verdicts = {}, {}
        for rule in dict.fromkeys(self._rules.values()):
            pairs[rule] = [_pairs(case, rule) for case, _ in scored]
            verdicts[rule] = self._executed({pair for own in pairs[rule] for pair in own}, self.db, rule)
        for metric, rule in self._rules.items():
            for own, (_, score) in zip(pairs[rule], scored, strict=True):
                score.verdicts[metric] = best_of(verdicts[rule][pair] for pair in own)
        if self.suite:
            tested = verdicts[self.rule]
            if passing := [pair for pair in tested if tested[pair].correct]:
                with self._suite_lock:  # generating is not safe in two threads
                    tested |= self.suite.failures(passing, self.rule, self.timeout, on_step)
            for own, (_, score) in zip(pairs[self.rule], scored, strict=True):
                score.verdicts["ts"] = best_of(tested[pair] for pair in own)

    def _executed(self, pairs: set[Pair], db: Database, rule: str) -> dict[Pair, Verdict]:
        verdicts, expected = {}, None
        # Sorted, so that each gold runs once, and one result is held at a time.
        for gold, prediction in sorted(pairs):
            if expected is None or expected.gold != gold:
                expected = Expected(gold, db, rule, self.timeout)
            verdicts[gold, prediction] = expected.judge(prediction)
        return verdicts

    def _match(self, example: Example, sql: str, score: Score) -> None:
        predicted = self._outline(sql)
        gold = max(map(self._outline, example.golds), key=lambda each: exact_match(each, predicted))
        score.em = exact_match(gold, predicted)
        # As in the QDecomp paper, a test-suite pass makes every component right.
        passes = bool(score.verdicts.get("ts"))
        matches = component_matches(gold, predicted).items()
        score.components = {name: int(same or passes) for name, same in matches if same is not None}


def _pairs(case: Case, rule: str) -> list[Pair]:
    example, prediction = case
    sql = as_executed(prediction.sql, rule)
    return [(as_executed(gold, rule), sql) for gold in example.golds]
