"""A run under inspection: why each wrong query is wrong, worked out when first asked for."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from workbench.datasets import Example
from workbench.diagnosis.doubts import Doubt
from workbench.diagnosis.propagation import Departure
from workbench.diagnosis.repairs import Diagnosis
from workbench.errors import DatasetError, InputError
from workbench.inspection import corrected_golds, filters, table
from workbench.inspection.case import Case, case_of, departure_of
from workbench.inspection.findings import Findings
from workbench.inspection.losses import Losses
from workbench.inspection.metrics import MODE_OF, deciding_metrics, metric_titles, with_measures
from workbench.inspection.other_process import other_process
from workbench.inspection.rescoring import Corrections, Rescored
from workbench.inspection.stages import Loss
from workbench.metrics.measures import Metric, measures_of
from workbench.metrics.rules import RULES, rule_of
from workbench.metrics.statistics import Comparison, compare_runs, wilson_interval
from workbench.runs.labels import Label, adopt_labels, read_labels, save_label
from workbench.runs.loading import load_run, other_systems, stored_names
from workbench.runs.naming import title_of
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Progress

if TYPE_CHECKING:
    import pandas as pd

_CASES_KEPT = 16


class Accuracy(NamedTuple):
    right: int
    total: int
    interval: tuple[float, float]  # 95%


class Inspection:
    """A run's answers with their causes, proofs and labels.

    `metric` says what counts as wrong: `ex_strict`, `ex`, `ts`, or a metric of your own that gives 0 or 1.
    `others` are systems whose agreement can cast doubt on a gold query; by default, those stored for the same examples.
    Verdicts and diagnoses follow your corrected gold queries. `run` and `dataset` stay as they are stored.
    """

    title: str
    labels: dict[int, Label]
    corrections: Corrections
    findings: Findings
    losses: Losses

    def __init__(
        self,
        run: Run | str | os.PathLike[str],
        metric: str | Metric = "ex_strict",
        others: Iterable[Run] | None = None,
    ) -> None:
        self.run = run if isinstance(run, Run) else load_run(run)
        self.dataset = self.run.dataset()
        self._measures = measures_of(metric) if callable(metric) else {}
        if callable(metric):
            results = (with_measures(result, self._measures, self.dataset) for result in self.run.results)
            self.run, (metric,) = replace(self.run, results=tuple(results)), self._measures
        if metric not in (deciding := deciding_metrics(self.run)):
            raise InputError(f"{metric!r} cannot say what is wrong. Choose from {', '.join(deciding)}.")
        self.metric, self.mode = metric, MODE_OF.get(metric, "strict")
        self.rule = rule_of(self.mode, self.dataset)
        self.metric_titles = metric_titles(self.run, self.dataset)
        self.metrics = {name: self.metric_titles[name] for name in deciding}
        runnable = {example.index for example in self.dataset.runnable}
        self.indices = [each.index for each in self.run.results if metric in each.verdicts and each.index in runnable]
        if not self.indices:
            raise DatasetError(f"Run {self.run.id} has no executed query to inspect. {self.dataset.notice}".strip())
        self._inspected = frozenset(self.indices)
        # Two threads that read from the store at once must not leave the older reading behind.
        self._reading_labels, self._reading_golds = threading.Lock(), threading.Lock()
        adopt_labels(self.run.id, self.run.carried_labels)
        self.corrections = Corrections(self.run, self.dataset, {}, self._measures)
        self.refresh()
        others = other_systems(self.run) if others is None else list(map(self._on_this_data, others))
        self.findings = Findings(self.run, self.corrections.dataset, self.rule, others)
        self.losses = Losses(self)
        self._case = lru_cache(_CASES_KEPT)(partial(case_of, self))

    @property
    def accuracy(self) -> Accuracy:
        """The number of right answers, the number of all, and the 95% interval."""
        right, total = sum(map(self.is_correct, self.indices)), len(self.indices)
        return Accuracy(right, total, wilson_interval(right, total))

    def refresh(self) -> None:
        """Take in the labels, the corrected golds and the run's name as another notebook may have left them."""
        self.title = stored_names().get(self.run.id, self.run.name) or title_of(self.run.settings)
        with self._reading_labels:
            self.labels = read_labels(self.run.id)
        with self._reading_golds:
            if (golds := self.corrected_golds()) != self.corrections.golds:
                self.corrections = Corrections(self.run, self.dataset, golds, self._measures)

    def result(self, index: int) -> Result:
        if index not in self._inspected:
            raise InputError(f"Run {self.run.id} has no executed example with the index {index!r}.")
        return self.corrections.results[index]

    def example(self, index: int) -> Example:
        """The example, with your gold query if you have corrected it."""
        return self.corrections.dataset[self.result(index).index]

    def case(self, index: int) -> Case:
        return self._case(self.example(index))

    def is_correct(self, index: int) -> bool:
        return bool(self.result(index).verdicts[self.metric])

    def cause(self, index: int) -> str | None:
        """The user's cause, else the diagnosed one; None for a right answer, and until it has been diagnosed."""
        if own := self.labels.get(index, Label()).cause:
            return own
        diagnosis = self.findings.diagnoses.known(self.example(index))
        return diagnosis.cause if diagnosis and not self.is_correct(index) else None

    def label(
        self, index: int, cause: str | None = None, note: str | None = None, *, seen: Label | None = None
    ) -> None:
        """Save a cause, a note or both at once. An empty cause gives the diagnosed one back.

        `seen` is the label that you started from. With it, text that another notebook has stored since is not replaced.
        """
        with self._reading_labels:
            save_label(self.run.id, self.result(index).index, cause, note, seen)
            self.labels = read_labels(self.run.id)

    def select(
        self,
        show: str = "wrong",
        cause: str | None = None,
        hardness: str | None = None,
        db_id: str | None = None,
        text: str = "",
        wait: bool = True,
        **facets: str | None,
    ) -> list[int]:
        """The indices that pass every filter. `cause` may also be a family of causes, and `lost_at` is a stage.

        Without `wait`, causes, stages and doubts count only as far as they are known.
        """
        return filters.select(self, show, cause, text, {"hardness": hardness, "db_id": db_id, **facets}, wait)

    def count_causes(self, indices: Sequence[int] | None = None, wait: bool = True) -> dict[str, int]:
        """How many of the examples, by default the wrong ones, have each cause; the most common first."""
        indices = self.select() if indices is None else indices
        for index in indices:
            if wait and not self.is_correct(index):
                self.diagnosis(index)
        counts = Counter(filter(None, map(self.cause, indices)))
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))

    def survey(self) -> Iterator[Progress]:
        """Find every cause and doubt, wrong answers first, in a process that leaves this one free."""
        with other_process() as call:
            for done, index in enumerate(sorted(self.indices, key=self.is_correct), 1):
                if not self.is_correct(index):
                    self.findings.diagnoses.get(self.example(index), call)
                self.findings.doubts.get(self.example(index), call)
                self.loss(index)
                yield Progress(done, 0, len(self.indices))

    def diagnosis(self, index: int) -> Diagnosis:
        return self.findings.diagnoses.get(self.example(index))

    def doubts(self, index: int) -> tuple[Doubt, ...]:
        return tuple(self.findings.doubts.get(self.example(index)))

    def loss(self, index: int) -> Loss | None:
        """The `stage` at which a wrong answer was lost, and the `reason`. None if its trace notes no stage."""
        return self.losses.get(index)

    def forget(self, index: int) -> None:
        """Drop an example's stored diagnosis and doubts, so that they are worked out again."""
        self.findings.diagnoses.forget(self.example(index))
        self.findings.doubts.forget(self.example(index))
        self._case.cache_clear()

    def departure(self, index: int) -> Departure | None:
        """None for a right answer, and for one that has no steps."""
        return departure_of(self, self.example(index))

    def compare(self, earlier: Run) -> Comparison:
        """What this run fixes and breaks of an earlier one. Your corrected golds hold for both."""
        theirs = self.corrections.applied_to(self._on_this_data(earlier))
        own = replace(self.run, results=tuple(self.corrections.results.values()))
        return compare_runs(theirs, own, self.metric)

    def correct_gold(self, index: int, sql: str | Sequence[str] | None) -> None:
        """Save your own gold query for an example, for every run on this data set. None restores the original."""
        corrected_golds.correct_gold(self.dataset, self.result(index).index, sql)
        self.refresh()

    def corrected_golds(self) -> dict[int, tuple[str, ...]]:
        """Your gold queries, by example."""
        return corrected_golds.corrected_golds(self.dataset)

    def rescored(self) -> "pd.DataFrame":
        """Each metric under the original gold queries and under your corrected ones, and the examples that change."""
        import pandas as pd

        self.refresh()
        scores = self.corrections.scores
        frame = pd.DataFrame(list(scores.values()), index=list(scores), columns=list(Rescored._fields))
        return frame.rename_axis(columns=RULES[self.dataset.rule].title)

    def frame(self, indices: Iterable[int] | None = None) -> "pd.DataFrame":
        """A row for each example, by default for those that are wrong, labelled or corrected. Steps count from 1."""
        return table.frame(self, self.worth_reporting() if indices is None else indices)

    def to_csv(self, path: str | os.PathLike[str], indices: Iterable[int] | None = None) -> None:
        """`frame` for a spreadsheet: a `'` goes before any text that it would run as a formula."""
        table.write_csv(self, self.worth_reporting() if indices is None else indices, path)

    def worth_reporting(self) -> list[int]:
        """The examples that are wrong, labelled or corrected, here or in another notebook."""
        self.refresh()
        return sorted({*self.select("wrong"), *self.select("labelled"), *self.select("corrected")})

    def _on_this_data(self, run: Run) -> Run:
        if run.settings["fingerprint"] != self.run.settings["fingerprint"]:
            raise InputError(f"The runs {run.id} and {self.run.id} are on different examples.")
        return run
