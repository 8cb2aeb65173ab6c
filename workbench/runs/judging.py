"""The verdicts that a run keeps for a predicted query."""

import threading
from collections.abc import Mapping
from typing import Any

from workbench.datasets import Dataset, Example
from workbench.datasets.predictions import Prediction
from workbench.metrics.rules import RULES
from workbench.metrics.scorer import Scorer
from workbench.metrics.suites import reporting, unwatched
from workbench.models import Watch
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
        self.metrics = {"ex", "ex_strict", *RULES[dataset.rule].metrics}
        if not dataset.runnable and dataset.schema_paths:
            self.metrics.add("em")  # which needs only the schemas
        self._scorers: dict[str, Scorer] = {}
        self._lock = threading.Lock()

    def result(
        self,
        example: Example,
        sql: str | None,
        details: Mapping[str, Any] | None = None,
        *,
        watch: Watch | None = None,
        table: str | None = None,
        **fields: Any,
    ) -> Result:
        """`watch` hears of a slow test suite, and can stop it. `table` is a result as CSV, given in place of SQL."""
        on_step = reporting(example.db_id, watch.on_notice, watch.raise_if_stopped) if watch else unwatched
        (score,) = self._scorer(example.db_id).scores([(example, Prediction(sql or "", table=table))], on_step)
        about: dict[str, Any] = {"db_id": example.db_id, "hardness": example.hardness}
        if example.difficulty:
            about["difficulty"] = example.difficulty
        if example.dialogue is not None:
            about |= {"dialogue": example.dialogue, "turn": example.turn}
        if "ex_strict" in score.verdicts:
            about["outcome"] = score.verdicts["ex_strict"].outcome
        if score.em is not None:
            about["components"] = score.components
        return Result(example.index, sql, score.numbers, details={**about, **(details or {})}, **fields)

    def _scorer(self, db_id: str) -> Scorer:
        """Made again when the data set has opened the database again."""
        with self._lock:
            scorer = self._scorers.get(db_id)
            if scorer is None or (scorer.db and scorer.db is not self.dataset.database(db_id)):
                scorer = self._scorers[db_id] = Scorer.of(self.dataset, db_id, self.dataset.rule, self.metrics)
            return scorer
