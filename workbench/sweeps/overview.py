"""A sweep at a glance: for each cell its run, its headline figure, and what keeps it from being run."""

from typing import NamedTuple

from workbench.errors import DatasetError
from workbench.runs.run import Run
from workbench.sweeps.cells import Cell
from workbench.sweeps.labels import labels_of
from workbench.sweeps.sweep import Sweep


class Entry(NamedTuple):
    label: str
    run: Run | None
    unchecked: Run | None  # stored by a function of the same name, which may have changed since
    figure: str
    obstacle: str

    @property
    def can_run(self) -> bool:
        return not self.obstacle and not (self.run and self.run.complete)


def overview(sweep: Sweep) -> list[Entry]:
    runs = sweep.runs()
    unchecked = sweep.runs(recheck=False) if any(cell.has_users_functions for cell in sweep.cells) else runs
    return [
        Entry(label, run, None if run else stored, _figure(run, cell.kind.headline[0]), obstacle(cell))
        for label, cell, run, stored in zip(labels_of(sweep.cells), sweep.cells, runs, unchecked, strict=True)
    ]


def obstacle(cell: Cell) -> str:
    """Why it cannot be run here, or nothing."""
    try:
        data = cell.data
    except DatasetError as error:
        return str(error)
    lacks_databases = cell.kind.needs_databases and not data.runnable
    return f"A run needs the databases, and those of {data.name} are absent." if lacks_databases else ""


def _figure(run: Run | None, metric: str) -> str:
    results = run.results if run and run.complete else ()
    values = [result.verdicts[metric] for result in results if metric in result.verdicts]
    if not values:
        return ""
    return format(sum(values) / len(values), ".1%" if set(values) <= {0, 1} else ".3f")
