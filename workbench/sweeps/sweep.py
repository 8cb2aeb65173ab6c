"""Sweeps: one run for each combination of settings, with an estimate before and limits during.

>>> len(Sweep("teaching", method=["standard", "qdecomp"], seed=range(3)))
6
"""

import copy
import json
import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError
from workbench.functions import Function
from workbench.metrics.measures import Metrics
from workbench.metrics.measures import listed as listed_metrics
from workbench.metrics.slices import By
from workbench.models import Watch
from workbench.runs.launching import launch
from workbench.runs.loading import Listed, listed_runs, load_run
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress
from workbench.runs.sources import Data, Source
from workbench.sweeps.budget import Budget
from workbench.sweeps.cells import Cell, kind_of
from workbench.sweeps.estimates import Estimate, estimate
from workbench.sweeps.executors import on_executor
from workbench.sweeps.failures import failures_in_words
from workbench.sweeps.table import tabulate

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 10_000
# The QDecomp paper's protocol. It has 8 demonstrations unless a sweep names its own number.
FULL_PROTOCOL = {"sample": None, "seed": range(5), "pool": "spider"}
_EARLIER_RUNS_CONSULTED = 4


class Sweep:
    """Give any setting as a list, a tuple or a range to vary it. Sweeps of one `kind` can be added together.

    `kind` is `questions` (the settings of `wb.ask`), `captions`, `dialogues`, or a function that follows up each
    answer. A setting that `wb.ask` does not know goes to the method as a keyword. With `shipped`, results that come
    with the workbench count as done. Each of `metrics` adds a column.
    """

    def __init__(
        self,
        dataset: Data | list[Data] = "teaching",
        *,
        kind: Function | str = "questions",
        full_protocol: bool = False,
        shipped: bool = True,
        metrics: Metrics | None = None,
        **settings: Any,
    ) -> None:
        settings = {"shots": 8, **settings, **FULL_PROTOCOL} if full_protocol else settings
        axes = {name: _values(name, value) for name, value in {"dataset": dataset, **settings}.items()}
        if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
            raise InputError(f"The sweep has {count:,} combinations; the limit is {MAX_CELLS:,}.")
        self.parts: tuple[Sweep, ...] = ()  # the two that were added together to make it
        combinations = (dict(zip(axes, each, strict=True)) for each in product(*axes.values()))
        self.cells = _distinct(_cell(kind, metrics, **each) for each in combinations)
        self.kind, self.shipped = self.cells[0].kind.name, shipped
        self.shortfall = ""  # why the last `run` left examples undone

    def __len__(self) -> int:
        return len(self.cells)

    def __add__(self, other: "Sweep") -> "Sweep":
        if other.kind != self.kind:
            raise InputError(f"A sweep of {other.kind} cannot be added to one of {self.kind}.")
        both = self.of([*self.cells, *other.cells])
        both.parts = self, other
        return both

    def __repr__(self) -> str:
        done = sum(bool(run and run.complete) for run in self.runs())
        return f"<Sweep of {self.kind}: {done} of {len(self)} runs done>\n{self.shortfall}".rstrip()

    def of(self, cells: Iterable[Cell]) -> "Sweep":
        other = copy.copy(self)
        other.cells, other.parts, other.shortfall = _distinct(cells), (), ""
        return other

    def runs(self, *, recheck: bool = True) -> list[Run | None]:
        """For each cell its run, finished or not, or None. A finished one of your own comes before a shipped one.

        A cell with a function of yours has a run once this sweep has run it. `recheck=False` gives a stored one too.
        """
        listed = listed_runs(self.shipped)
        return [_best_run(cell, listed, recheck) for cell in self.cells]

    def table(self, view: str | None = None, *, by: By | None = None) -> "pd.DataFrame":
        """The results so far. Each kind has its views; an unknown name lists them. `by` slices as in `summarize`.

        The table's `to_latex()` and `to_markdown()` give it for a paper, with intervals and marks for significance.
        """
        return tabulate(self.cells, self.runs(), view, by)

    def estimate(self, workers: int = 1) -> Estimate:
        """The calls, tokens and time that `run` would take. No model is asked."""
        return sum((each for _, each in self._left(workers)), Estimate())

    def run(
        self,
        workers: int | None = None,
        *,
        executor: Executor | None = None,
        token_budget: int | None = None,
        calls_per_minute: float | None = None,
        tokens_per_minute: float | None = None,
        fresh: bool = False,
        recheck: bool = True,
        watch: Watch | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> "Sweep":
        """Do what is missing, `workers` examples at a time, here or on an `executor`. A second call resumes.

        With `fresh`, every combination is asked again as a run of its own. Your own functions are called again on every
        example, with the stored replies, unless `recheck=False`.
        """
        # Their functions or templates may have changed.
        self.cells = [replace(cell, kind=kind_of(cell.given_kind)) for cell in self.cells]
        self.shortfall = ""
        budget, watch = Budget(token_budget, calls_per_minute, tokens_per_minute), watch or Watch()
        # Every cell is set up first, so that a missing database is found before hours are spent.
        left = [(cell, cell.kind.experiment(cell), cost) for cell, cost in self._left(workers or 1, fresh, recheck)]
        total = sum(len(chain) for _, experiment, _ in left for chain in experiment.chains)
        runs: list[Run] = []

        def report(progress: Progress) -> None:
            if on_progress:
                done, failed = sum(len(run.results) for run in runs), sum(len(run.failures) for run in runs)
                on_progress(Progress(done + progress.done, failed + progress.failed, total))

        for cell, experiment, cost in left:
            if watch.stop.is_set() or budget.refusal:
                break
            budget.expect(cost.calls / max(1, cost.examples), cost.tokens / max(1, cost.examples))
            placed = on_executor(cell, experiment, executor) if executor else experiment
            run = launch(
                _within(budget, placed),
                cell.data,
                workers,
                watch,
                report if on_progress else None,
                metrics=cell.metrics,
                fresh=fresh,
                recheck=recheck,
                shipped=self.shipped,
            )
            cell.started[:] = [run]
            runs.append(run)
        self.shortfall = f"{failures_in_words(runs)} {budget.refusal}".strip()
        if budget.refusal:
            watch.on_notice(budget.refusal)
        return self

    def _left(self, workers: int, fresh: bool = False, recheck: bool = False) -> list[tuple[Cell, Estimate]]:
        listed, left = listed_runs(shipped=True), []
        for cell, run in zip(self.cells, [None] * len(self) if fresh else self.runs(), strict=True):
            if not (run and run.complete) or (recheck and cell.has_users_functions):
                done = len(run.results) if run else 0
                left.append((cell, estimate(cell, done, _most_alike(cell, listed), workers)))
        return left


def read_values(text: str) -> list[Any]:
    """A setting's values as someone types them.

    >>> read_values("0, 1, cot, 0.5, false, True")
    [0, 1, 'cot', 0.5, False, True]
    """
    return [read_value(word.strip()) for word in text.split(",") if word.strip()]


def read_value(word: str) -> Any:
    """JSON, one of Python's three constants, or else the word itself."""
    try:
        return json.loads(word)
    except ValueError:
        return {"True": True, "False": False, "None": None}.get(word, word)


def _values(name: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"{name} is an empty list, which leaves nothing to run.")
    return values


def _cell(
    kind: Function | str,
    metrics: Metrics | None,
    /,
    dataset: Data,
    split: str = "dev",
    sample: int | None = None,
    sample_seed: int = 0,
    model: Any = None,
    pool: Data | None = None,
    **settings: Any,
) -> Cell:
    source, pool_source = Source.of(dataset, split), Source.of(pool, "train") if pool else None
    return Cell(
        kind_of(kind), source, sample, sample_seed, model, settings, tuple(listed_metrics(metrics)), pool_source
    )


def _distinct(cells: Iterable[Cell]) -> list[Cell]:
    return list({cell.key: cell for cell in cells}.values())


def _best_run(cell: Cell, listed: Sequence[Listed], recheck: bool) -> Run | None:
    answering = [each.source for each in listed if cell.is_answered_by(each)]
    if cell.has_users_functions:
        started = [replace(run, name=load_run(run.id).name) for run in cell.started if run.id in answering]
        if started or recheck:
            return next(iter(started), None)
    found = list(map(load_run, answering))
    if cell.is_present:
        found = [replace(run, dataset_path=str(cell.data.path)) for run in found]  # it may have moved since
    return max(found, key=lambda run: (len(run.results), run.settings.get("repeat", 0)), default=None)


def _most_alike(cell: Cell, listed: Sequence[Listed]) -> list[Run]:
    kind, method, model = cell.kind.name, cell.named.get("method"), cell.named["model"]

    def likeness(each: Listed) -> tuple[bool, ...]:
        return each.kind == kind, each.settings.get("method") == method, each.settings.get("model") == model

    same_model = [each for each in listed if each.settings.get("model") == model]
    chosen = [*sorted(listed, key=likeness, reverse=True)[:_EARLIER_RUNS_CONSULTED], *same_model[:1]]
    return [load_run(each.source) for each in chosen]


def _within(budget: Budget, experiment: Experiment) -> Experiment:
    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        return budget.spend(lambda: experiment.solve(index, earlier, watch), watch)

    return replace(experiment, solve=solve)
