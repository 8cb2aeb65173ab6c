"""A run judged again under the user's corrected gold queries."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from workbench.datasets import Dataset
from workbench.inspection.corrected_golds import Golds, with_golds
from workbench.inspection.metrics import with_measures
from workbench.metrics.measures import MEASURES, Metric
from workbench.runs.judging import METRICS, Judge
from workbench.runs.result import Result
from workbench.runs.run import Run


class Rescored(NamedTuple):
    """One metric's percentage under the original and the corrected golds, and the examples that change."""

    original: float
    corrected: float
    changed: list[int]

    def __str__(self) -> str:
        return f"{self.original:.1f}% → {self.corrected:.1f}%"


class Corrections:
    """`dataset`, `results` and `scores` are those of a run with `golds` in place of the original gold queries.

    A user's metric is taken again only if its function is in `measures`. Otherwise its stored value stays.
    """

    def __init__(self, run: Run, dataset: Dataset, golds: Golds, measures: Mapping[str, Metric]) -> None:
        self.golds, self._measures = golds, {**MEASURES, **measures}
        self.dataset = with_golds(dataset, golds) if golds else dataset
        self._judge = Judge(self.dataset)
        self.results = {result.index: result for result in self.applied_to(run).results}
        self.scores: dict[str, Rescored] = {}
        for metric in (*METRICS, *self._measures):
            if before := {result.index: result.verdicts[metric] for result in run.results if metric in result.verdicts}:
                after = {index: self.results[index].verdicts[metric] for index in before}
                changed = [index for index in before if before[index] != after[index]]
                self.scores[metric] = Rescored(100 * fmean(before.values()), 100 * fmean(after.values()), changed)

    def applied_to(self, run: Run) -> Run:
        """Any run on the same examples, with its verdicts under these golds."""
        results = (self._judged_again(result) if result.index in self.golds else result for result in run.results)
        return replace(run, results=tuple(results))

    def _judged_again(self, result: Result) -> Result:
        again = self._judge.result(self.dataset[result.index], result.prediction)
        verdicts = {name: again.verdicts.get(name, value) for name, value in result.verdicts.items()}
        judged = replace(result, verdicts=verdicts, details={**result.details, **again.details})
        measures = {name: metric for name, metric in self._measures.items() if name in verdicts}
        return with_measures(judged, measures, self.dataset)
