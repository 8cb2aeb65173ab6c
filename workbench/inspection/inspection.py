"""A run under inspection: why each wrong query is wrong, worked out when first asked for."""

import csv
import io
import operator
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from workbench.annotation.steps import Step
from workbench.database import Database
from workbench.datasets import Example
from workbench.diagnosis.causes import CORRECT, OF_THE_BENCHMARK
from workbench.diagnosis.counterexamples import Counterexample, counterexample
from workbench.diagnosis.doubts import Doubt, doubts
from workbench.diagnosis.propagation import Departure, first_departure
from workbench.diagnosis.repairs import Diagnosis, diagnose
from workbench.diagnosis.result_difference import ResultDifference, result_difference
from workbench.errors import DatasetError, InputError
from workbench.files import write_text
from workbench.inspection import corrected_golds
from workbench.inspection.other_process import other_process
from workbench.metrics.measures import Metric, measured, measures_of
from workbench.metrics.rules import RULES, rule_of
from workbench.metrics.statistics import Comparison, compare_runs, wilson_interval
from workbench.metrics.verdicts import closest_gold
from workbench.runs.judging import METRICS
from workbench.runs.labels import Label, adopt_labels, read_labels, save_label
from workbench.runs.loading import load_run, other_systems
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Progress

if TYPE_CHECKING:
    import pandas as pd

# The metrics that can say what counts as wrong, and the mode in which each runs a query.
MODE_OF = {"ex_strict": "strict", "ex": "official", "ts": "official"}
SHOWN = ("wrong", "right", "all", "doubtful", "labelled")
_CASES_KEPT = 16
_COLUMNS = [
    *("index", "db_id", "hardness", "correct", "cause", "diagnosed_cause", "note", "explanation", "first_wrong_step"),
    *("doubts", "question", "gold", "prediction", "repaired_sql"),
]


class Accuracy(NamedTuple):
    right: int
    total: int
    interval: tuple[float, float]  # 95%


@dataclass(frozen=True)
class Case:
    """All that can be said of one example."""

    example: Example
    earlier_turns: tuple[str, ...]  # of its dialogue
    prediction: str | None
    steps: tuple[Step, ...]
    correct: bool
    diagnosis: Diagnosis
    results: ResultDifference
    counterexample: Counterexample | None
    departure: Departure | None
    doubts: tuple[Doubt, ...]
    measures: Mapping[str, float] = field(default_factory=dict)  # the run's further metrics, such as a user's
    gold: str = ""  # of the example's gold queries, the one that the results are shown for


def deciding_metrics(run: Run) -> list[str]:
    """Those that can say which of a run's answers are wrong: ours that execute, and a user's that gives 0 or 1."""
    names = dict.fromkeys(name for result in run.results for name in result.verdicts if name not in METRICS)
    return [*MODE_OF, *(name for name in names if all(each.verdicts.get(name, 0) in (0, 1) for each in run.results))]


class Inspection:
    """A run's answers with their causes, proofs and labels.

    `metric` says what counts as wrong: `ex_strict`, `ex`, `ts`, or a metric of your own that gives 0 or 1.
    `others` are systems whose agreement can cast doubt on a gold query; by default, those stored for the same examples.
    """

    def __init__(
        self,
        run: Run | str | os.PathLike[str],
        metric: str | Metric = "ex_strict",
        others: Iterable[Run] | None = None,
    ) -> None:
        self.run = run if isinstance(run, Run) else load_run(run)
        self.dataset = self.run.dataset()
        if callable(metric):
            self.run, (metric,) = self._measured_by(metric), measures_of(metric)
        if metric not in (deciding := deciding_metrics(self.run)):
            raise InputError(f"{metric!r} cannot say what is wrong. Choose from {', '.join(deciding)}.")
        self.metric, self.mode = metric, MODE_OF.get(metric, "strict")
        self.rule = rule_of(self.mode, self.dataset)
        own_rule = f"official mode ({RULES[rule_of('official', self.dataset)]})"
        self.metrics = {name: METRICS.get(name, name).replace("official mode", own_rule) for name in deciding}
        self._results = {
            result.index: result
            for result in self.run.results
            if metric in result.verdicts and self.dataset[result.index].db_id in self.dataset.database_paths
        }
        if not self._results:
            raise DatasetError(f"Run {self.run.id} has no executed query to inspect. {self.dataset.notice}".strip())
        others = other_systems(self.run) if others is None else others
        systems = {each.id: self._on_this_data(each) for each in (self.run, *others)}
        self._systems = {f"{each.title} ({id_[:4]})": _predictions(each) for id_, each in systems.items()}
        self._by_verdict: dict[str, list[int]] = {"wrong": [], "right": []}
        for index in self._results:
            self._by_verdict["right" if self.is_correct(index) else "wrong"].append(index)
        right = len(self._by_verdict["right"])
        self.accuracy = Accuracy(right, len(self._results), wilson_interval(right, len(self._results)))
        adopt_labels(self.run.id, self.run.carried_labels)
        self.labels = read_labels(self.run.id)
        self._diagnoses: dict[int, Diagnosis] = {}
        self._doubts: dict[int, tuple[Doubt, ...]] = {}
        self._cached_case = lru_cache(_CASES_KEPT)(self._case)

    def case(self, index: int) -> Case:
        return self._cached_case(self.result(index).index)

    def is_correct(self, index: int) -> bool:
        return bool(self.result(index).verdicts[self.metric])

    def cause(self, index: int) -> str | None:
        """The user's cause, else the diagnosed one; None for a right answer, and until it has been diagnosed."""
        if index in self.labels and self.labels[index].cause:
            return self.labels[index].cause
        return self._diagnoses[index].cause if index in self._diagnoses and not self.is_correct(index) else None

    def label(self, index: int, cause: str | None = None, note: str | None = None) -> None:
        """Save a cause, a note or both at once. An empty cause gives the diagnosed one back."""
        index = self.result(index).index
        saved = save_label(self.run.id, index, cause, note)
        kept = {other: label for other, label in self.labels.items() if other != index}
        self.labels = kept if saved == Label() else {**kept, index: saved}

    def select(
        self,
        show: str = "wrong",
        cause: str | None = None,
        hardness: str | None = None,
        db_id: str | None = None,
        text: str = "",
        wait: bool = True,
    ) -> list[int]:
        """The indices that pass every filter. Without `wait`, causes and doubts count only as far as they are known."""
        if show not in SHOWN:
            raise InputError(f"show is one of {', '.join(SHOWN)}, not {show!r}.")
        found = list(self._by_verdict.get(show, self._results))
        if hardness or db_id:
            details = ((index, self._results[index].details) for index in found)
            found = [i for i, of in details if hardness in (None, of["hardness"]) and db_id in (None, of["db_id"])]
        if words := text.casefold().split():
            found = [index for index in found if all(map(self._searchable(index).__contains__, words))]
        if show == "labelled":
            found = [index for index in found if index in self.labels]
        if show == "doubtful":
            found = list(filter(self.doubts if wait else self._doubts.get, found))
        if cause is not None and wait:
            self.count_causes(found)
        return found if cause is None else [index for index in found if self.cause(index) == cause]

    def count_causes(self, indices: Sequence[int] | None = None, wait: bool = True) -> dict[str, int]:
        """How many of the examples, by default the wrong ones, have each cause; the most common first."""
        indices = self.select() if indices is None else indices
        for index in indices if wait else ():
            if not self.is_correct(index):
                self.diagnosis(index)
        counts = Counter(filter(None, map(self.cause, indices)))
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))

    def survey(self) -> Iterator[Progress]:
        """Find every cause and doubt, wrong answers first, in a process that leaves this one free."""
        wrong, right = self._by_verdict["wrong"], self._by_verdict["right"]
        with other_process() as call:
            for done, index in enumerate([*wrong, *right], 1):
                if done <= len(wrong):
                    self._diagnosis(index, call)
                self._doubts_about(index, call)
                yield Progress(done, 0, len(self._results))

    def diagnosis(self, index: int) -> Diagnosis:
        return self._diagnosis(index, operator.call)

    def doubts(self, index: int) -> tuple[Doubt, ...]:
        return self._doubts_about(index, operator.call)

    def departure(self, index: int) -> Departure | None:
        """None for a right answer, and for one that has no steps."""
        steps = self._steps(index)
        return first_departure(steps, *self._queries(index)) if steps and not self.is_correct(index) else None

    def compare(self, earlier: Run) -> Comparison:
        """What this run fixes and breaks of an earlier one."""
        return compare_runs(self._on_this_data(earlier).frame(), self.run.frame(), self.metric)

    def correct_gold(self, index: int, sql: str | Sequence[str] | None) -> None:
        """Save your own gold query for an example, for every run on this data set. None restores the original."""
        corrected_golds.correct_gold(self.dataset, self.result(index).index, sql)

    def corrected_golds(self) -> dict[int, tuple[str, ...]]:
        """Your gold queries, by example."""
        return corrected_golds.corrected_golds(self.dataset)

    def rescored(self) -> "pd.DataFrame":
        """Each metric under the original gold queries and under your corrected ones, and the examples that change."""
        return corrected_golds.rescore(self.run)

    def frame(self, indices: Iterable[int] | None = None) -> "pd.DataFrame":
        """A row for each example, by default for those that are wrong or labelled. Steps count from 1 here."""
        import pandas as pd

        rows = list(map(self._row, self.worth_reporting() if indices is None else indices))
        return pd.DataFrame(rows, columns=_COLUMNS).astype({"first_wrong_step": "Int64"})

    def to_csv(self, path: str | os.PathLike[str], indices: Iterable[int] | None = None) -> None:
        """`frame` for a spreadsheet: a `'` goes before any text that it would run as a formula."""
        rows = list(map(self._row, self.worth_reporting() if indices is None else indices))
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_COLUMNS, *(map(_inert, row) for row in rows)])
        write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel does not read UTF-8

    def worth_reporting(self) -> list[int]:
        return [index for index in self._results if index in self.labels or not self.is_correct(index)]

    def _diagnosis(self, index: int, call: Callable[..., Any]) -> Diagnosis:
        if index not in self._diagnoses:
            self._diagnoses.setdefault(index, call(self._told(diagnose, index), self.rule))
        return self._diagnoses[index]

    def _doubts_about(self, index: int, call: Callable[..., Any]) -> tuple[Doubt, ...]:
        if index not in self._doubts:
            systems = {name: each[index] for name, each in self._systems.items() if index in each}
            self._doubts[index] = tuple(call(self._told(doubts, index), systems, self.rule))
        return self._doubts[index]

    def _told(self, function: Callable[..., Any], index: int) -> Callable[..., Any]:
        example, prediction = self.dataset[index], self.result(index).prediction
        db = self.dataset.database(example.db_id)
        return partial(function, example.golds, prediction, db, question=example.question, evidence=example.evidence)

    def _measured_by(self, metric: Metric) -> Run:
        def verdicts(result: Result) -> dict[str, float]:
            example = self.dataset[result.index]
            db = self.dataset.database(example.db_id) if example.db_id in self.dataset.database_paths else None
            return {**result.verdicts, **measured(measures_of(metric), example, result.prediction, db)}

        return replace(self.run, results=tuple(replace(each, verdicts=verdicts(each)) for each in self.run.results))

    def _case(self, index: int) -> Case:
        gold, prediction, db = self._queries(index)
        example, diagnosis = self.dataset[index], self.diagnosis(index)
        is_at_fault = diagnosis.cause not in (CORRECT, *OF_THE_BENCHMARK)
        return Case(
            example=example,
            earlier_turns=tuple(turn.question for turn in self.dataset[index - (example.turn or 0) : index]),
            prediction=prediction,
            steps=self._steps(index),
            correct=self.is_correct(index),
            diagnosis=diagnosis,
            results=result_difference(gold, prediction, db, self.rule),
            counterexample=counterexample(example.golds, prediction, db, mode=self.rule) if is_at_fault else None,
            departure=self.departure(index),
            doubts=self.doubts(index),
            gold=gold,
            measures={name: value for name, value in self.result(index).verdicts.items() if name not in METRICS},
        )

    def _row(self, index: int) -> list[Any]:
        result, example, departure = self.result(index), self.dataset[index], self.departure(index)
        diagnosis, label = self.diagnosis(index), self.labels.get(index, Label())
        return [
            *(index, example.db_id, result.details["hardness"], int(self.is_correct(index))),
            *(label.cause or diagnosis.cause, diagnosis.cause, label.note, diagnosis.explanation),
            None if departure is None or departure.step is None else departure.step + 1,
            "; ".join(doubt.kind for doubt in self.doubts(index)),
            *(example.question, example.sql, result.prediction, diagnosis.repaired_sql),
        ]

    def result(self, index: int) -> Result:
        if index not in self._results:
            raise InputError(f"Run {self.run.id} has no executed example with the index {index!r}.")
        return self._results[index]

    def _queries(self, index: int) -> tuple[str, str | None, Database]:
        prediction, example = self.result(index).prediction, self.dataset[index]
        db = self.dataset.database(example.db_id)
        return closest_gold(example.golds, prediction, db, self.rule), prediction, db

    def _steps(self, index: int) -> tuple[Step, ...]:
        return tuple(Step(*step) for step in self.result(index).steps)

    def _searchable(self, index: int) -> str:
        example, note = self.dataset[index], self.labels.get(index, Label()).note
        return f"#{index} {example.question} {example.sql} {self._results[index].prediction or ''} {note}".casefold()

    def _on_this_data(self, run: Run) -> Run:
        if run.settings["fingerprint"] != self.run.settings["fingerprint"]:
            raise InputError(f"The runs {run.id} and {self.run.id} are on different examples.")
        return run


def _predictions(run: Run) -> dict[int, str | None]:
    return {result.index: result.prediction for result in run.results}


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and (value.lstrip()[:1] in set("=+-@") or value[:1] in set("\t\r"))
    return f"'{value}" if is_formula else value
