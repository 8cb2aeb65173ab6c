"""The verdicts that a run keeps for a predicted query."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from workbench.datasets import Dataset, Example
from workbench.metrics.exact_match import component_matches, exact_match, outline
from workbench.metrics.rules import USUAL_TIMEOUT, time_limit
from workbench.metrics.suites import Suite, suite_for
from workbench.metrics.verdicts import judge
from workbench.runs.result import Result

METRICS = {
    "ex": "execution, official mode",
    "ex_strict": "execution, strict mode",
    "ts": "test suite, official mode",
    "em": "exact match",
}


class Judge:
    """Gives one example at a time the verdicts that `wb.score` gives a whole data set."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._suites: dict[str, Suite] = {}
        self._lock = threading.Lock()
        self._outline = lru_cache(1024)(lambda sql, db_id: outline(sql, dataset.schema(db_id)))

    def result(
        self, example: Example, sql: str | None, details: Mapping[str, Any] | None = None, **fields: Any
    ) -> Result:
        verdicts, ran = self._executed(example, sql) if example.db_id in self.dataset.database_paths else ({}, {})
        predicted = self._outline(sql, example.db_id)
        golds = [self._outline(gold, example.db_id) for gold in example.golds]
        gold = max(golds, key=lambda each: exact_match(each, predicted))
        verdicts["em"] = int(exact_match(gold, predicted))
        # As in the QDecomp paper, a test-suite pass makes every component right.
        matches = component_matches(gold, predicted).items()
        components = {name: int(same or verdicts.get("ts", 0)) for name, same in matches if same is not None}
        place = {} if example.dialogue is None else {"dialogue": example.dialogue, "turn": example.turn}
        about = {
            "db_id": example.db_id,
            "hardness": example.hardness,
            **({"difficulty": example.difficulty} if example.difficulty else {}),
            **place,
            **ran,
            "components": components,
            **(details or {}),
        }
        return Result(example.index, sql, verdicts, details=about, **fields)

    def suite(self, db_id: str) -> Suite:
        """Built from all the data set's gold queries, so that a sample is judged as the whole is."""
        if db_id not in self._suites:
            golds = [gold for example in self.dataset if example.db_id == db_id for gold in example.golds]
            self._suites[db_id] = suite_for(self.dataset.database(db_id), golds)
        return self._suites[db_id]

    def _executed(self, example: Example, sql: str | None) -> tuple[dict[str, float], dict[str, str]]:
        db, rule = self.dataset.database(example.db_id), self.dataset.rule
        limit = time_limit(rule, USUAL_TIMEOUT)  # for both, so that they differ only in how they compare
        official, strict = (judge(example.golds, sql, db, mode, limit) for mode in (rule, "strict"))
        with self._lock:
            on_suite = official.correct and self.suite(example.db_id).judge(example.golds, sql, rule).correct
        verdicts = {"ex": official.correct, "ex_strict": strict.correct, "ts": on_suite}
        return {metric: int(right) for metric, right in verdicts.items()}, {"outcome": strict.outcome}
