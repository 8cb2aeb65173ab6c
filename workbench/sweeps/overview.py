"""A sweep at a glance: for each cell its run, its headline figure, and what keeps it from being run."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from workbench.errors import DatasetError
from workbench.functions import code_of
from workbench.methods import METHODS
from workbench.runs.run import Run
from workbench.sweeps.cells import KINDS, Cell
from workbench.sweeps.sweep import Sweep
from workbench.sweeps.tables.rows import labels_of

HEADLINE = {name: kind.headline for name, kind in KINDS.items()}


class Entry(NamedTuple):
    label: str
    run: Run | None
    figure: str
    obstacle: str

    @property
    def can_run(self) -> bool:
        return not self.obstacle and not (self.run and self.run.complete)


def overview(sweep: Sweep) -> list[Entry]:
    entries = []
    for label, cell, run in zip(labels_of(sweep.cells), sweep.cells, sweep.runs(), strict=True):
        metric, results = cell.about.headline[0], run.results if run and run.complete else ()
        values = [result.verdicts[metric] for result in results if metric in result.verdicts]
        figure = format(sum(values) / len(values), ".1%" if set(values) <= {0, 1} else ".3f") if values else ""
        entries.append(Entry(label, run, figure, _obstacle(cell)))
    return entries


def sweep_code(sweep: Sweep, limits: Mapping[str, Any]) -> str:
    def code(cell: Cell) -> str:
        named = {
            "split": cell.split,
            "sample": cell.sample,
            "sample_seed": cell.sample_seed or None,
            "model": cell.named["model"],
        }
        settings = {
            "kind": cell.kind,
            **named,
            **cell.settings,
            "pool": cell.pool and cell.pool[0],
            "metrics": cell.metrics or None,
        }
        return f"wb.Sweep({cell.dataset!r}, {_keywords(settings)})"

    sweeps = "\n    + ".join(map(code, sweep.cells))
    return f"import workbench as wb\n\nsweep = (\n    {sweeps}\n)\nsweep.run({_keywords(limits)}).table()"


def _obstacle(cell: Cell) -> str:
    try:
        data = cell.data
    except DatasetError as error:
        return str(error)
    lacks_databases = cell.about.needs_databases and not data.runnable
    return f"A run needs the databases, and those of {data.name} are absent." if lacks_databases else ""


def _keywords(values: Mapping[str, Any]) -> str:
    def code(value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(code, value))}]"
        return code_of(value, METHODS) if callable(value) else repr(value)

    return ", ".join(f"{name}={code(value)}" for name, value in values.items() if value is not None)
