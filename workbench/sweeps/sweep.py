"""Sweeps: one run for each combination of settings, with an estimate before and limits during.

>>> len(Sweep("teaching", method=["standard", "qdecomp"], seed=range(3)))
6
"""

import copy
import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.datasets import Dataset
from workbench.datasets.catalog import BENCHMARKS
from workbench.errors import InputError
from workbench.metrics.measures import Metrics
from workbench.metrics.measures import listed as listed_metrics
from workbench.metrics.slices import By
from workbench.models import Watch
from workbench.runs.launching import launch
from workbench.runs.loading import Listed, listed_runs, load_run
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress
from workbench.sweeps.budget import Budget
from workbench.sweeps.cells import KINDS, Cell, Place
from workbench.sweeps.estimates import Estimate, estimate
from workbench.sweeps.executors import on_executor
from workbench.sweeps.table import tabulate

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 10_000
# The QDecomp paper's protocol. It has 8 demonstrations unless a sweep names its own number.
FULL_PROTOCOL = {"sample": None, "seed": range(5), "pool": "spider"}
_EARLIER_RUNS_CONSULTED = 4

Data = Dataset | str | os.PathLike[str]


class Sweep:
    """Give any setting as a list, a tuple or a range to vary it. Sweeps of one `kind` can be added together.

    `kind` is `questions` (the settings of `wb.ask`), `corrections` (the same, with an oracle's edit), `edits` (the
    same, with a step reworded or deleted), `captions` or `dialogues`. With `shipped`, results that come with
    the workbench count as done. Each of `metrics` adds a column.
    """

    def __init__(
        self,
        dataset: Data | list[Data] = "teaching",
        *,
        kind: str = "questions",
        full_protocol: bool = False,
        shipped: bool = True,
        metrics: Metrics | None = None,
        **settings: Any,
    ) -> None:
        settings = {"shots": 8, **settings, **FULL_PROTOCOL} if full_protocol else settings
        axes = {name: _values(name, value) for name, value in {"dataset": dataset, **settings}.items()}
        if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
            raise InputError(f"The sweep has {count:,} combinations; the limit is {MAX_CELLS:,}.")
        self.kind, self.shipped = kind, shipped
        self.parts: tuple[Sweep, ...] = ()  # the two that were added together to make it
        combinations = (dict(zip(axes, each, strict=True)) for each in product(*axes.values()))
        self.cells = _distinct(_cell(kind, metrics, **each) for each in combinations)

    def __len__(self) -> int:
        return len(self.cells)

    def __add__(self, other: "Sweep") -> "Sweep":
        if other.kind != self.kind:
            raise InputError(f"A sweep of {other.kind} cannot be added to one of {self.kind}.")
        both = self.of([*self.cells, *other.cells])
        both.parts = self, other
        return both

    def __repr__(self) -> str:
        return (
            f"<Sweep of {self.kind}: {sum(bool(run and run.complete) for run in self.runs())} of {len(self)} runs done>"
        )

    def of(self, cells: Iterable[Cell]) -> "Sweep":
        other = copy.copy(self)
        other.cells, other.parts = _distinct(cells), ()
        return other

    def runs(self) -> list[Run | None]:
        """For each cell its run, finished or not, or None. A finished one of your own comes before a shipped one."""
        listed = listed_runs(self.shipped)
        return [_best_run(cell, listed) for cell in self.cells]

    def table(self, view: str | None = None, *, by: By | None = None) -> "pd.DataFrame":
        """The results so far. Each kind has its views; an unknown name lists them. `by` slices as in `summarize`."""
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
        self.cells = [replace(cell) for cell in self.cells]  # their functions or templates may have changed
        limits, watch = Budget(token_budget, calls_per_minute, tokens_per_minute), watch or Watch()
        # Every cell is set up first, so that a missing database is found before hours are spent.
        left = [(cell, cell.experiment(), cost) for cell, cost in self._left(workers or 1, fresh, recheck)]
        finished, failed, total = 0, 0, sum(len(chain) for _, experiment, _ in left for chain in experiment.chains)

        def report(progress: Progress) -> None:
            if on_progress:
                on_progress(Progress(finished + progress.done, failed + progress.failed, total))

        for cell, experiment, cost in left:
            if watch.stop.is_set() or limits.is_spent:
                break
            limits.expect(cost.calls / max(1, cost.examples), cost.tokens / max(1, cost.examples))
            placed = on_executor(cell, experiment, executor) if executor else experiment
            run = launch(
                _within(limits, placed),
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
            finished, failed = finished + len(run.results), failed + len(run.failures)
        if limits.is_spent:
            watch.on_notice(
                f"The token budget is spent ({limits.tokens_spent:,} of {token_budget:,}). Run again to go on."
            )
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

    >>> read_values("0, 1, cot, 0.5, false")
    [0, 1, 'cot', 0.5, False]
    """

    def value(word: str) -> Any:
        try:
            return json.loads(word)
        except ValueError:
            return word

    return [value(word.strip()) for word in text.split(",") if word.strip()]


def _values(name: str, value: Any) -> Sequence[Any]:
    values = value if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"{name} is an empty list, which leaves nothing to run.")
    return values


def _cell(
    kind: str,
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
    place, split, given_db, reading = _place(dataset, split)
    pool_place = _place(pool, "train") if pool else None
    return Cell(
        kind,
        place,
        split,
        sample,
        sample_seed,
        model,
        KINDS[kind].bound(settings) if kind in KINDS else settings,
        pool_place,
        given_db,
        reading,
        tuple(listed_metrics(metrics)),
    )


def _place(data: Data, split: str) -> Place:
    if isinstance(data, Dataset):
        return str(data.path), data.split, data.given_db, json.dumps(dict(data.reading))
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"A data set is given by its name or its path, not as {data!r}.")
    if data in BENCHMARKS:
        return str(data), split, None, "{}"
    # Absolute, since a worker has its own working directory.
    return str(Path(data).expanduser().resolve()) if Path(data).expanduser().exists() else str(data), split, None, "{}"


def _distinct(cells: Iterable[Cell]) -> list[Cell]:
    return list({cell.key: cell for cell in cells}.values())


def _best_run(cell: Cell, listed: Sequence[Listed]) -> Run | None:
    answering = [each.source for each in listed if cell.is_answered_by(each)]
    if cell.has_users_functions:
        return next((replace(run, name=load_run(run.id).name) for run in cell.started if run.id in answering), None)
    found = list(map(load_run, answering))
    if cell.is_present:
        found = [replace(run, dataset_path=str(cell.data.path)) for run in found]  # it may have moved since
    return max(found, key=lambda run: (len(run.results), run.settings.get("repeat", 0)), default=None)


def _most_alike(cell: Cell, listed: Sequence[Listed]) -> list[Run]:
    def likeness(each: Listed) -> tuple[bool, ...]:
        return each.kind == cell.kind, *(
            each.settings.get(name) == cell.named.get(name) for name in ("method", "model")
        )

    same_model = [each for each in listed if each.settings.get("model") == cell.named["model"]]
    chosen = [*sorted(listed, key=likeness, reverse=True)[:_EARLIER_RUNS_CONSULTED], *same_model[:1]]
    return [load_run(each.source) for each in chosen]


def _within(limits: Budget, experiment: Experiment) -> Experiment:
    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        return limits.spend(lambda: experiment.solve(index, earlier, watch), watch)

    return replace(experiment, solve=solve)
