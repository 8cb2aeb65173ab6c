"""The rows of a sweep's table: the cells that belong together, and the figures that several views share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from workbench.metrics.statistics import mean_interval, wilson_interval
from workbench.runs.run import Run
from workbench.sweeps.cells import Cell
from workbench.sweeps.failures import failures_in_words
from workbench.sweeps.labels import labels_of

Figures = dict[str, Any]


@dataclass
class Row:
    label: str
    cells: list[Cell] = field(default_factory=list)
    runs: list[Run | None] = field(default_factory=list)
    is_a_slice: bool = False  # whether its frames hold only some of the examples

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.cells[0].described

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        """One for each finished run. An unfinished one holds only its first databases, so it gives no figure."""
        return [run.frame() for run in self.runs if run and run.complete]

    def has(self, column: str) -> bool:
        return bool(self.frames) and all(column in frame and frame[column].notna().any() for frame in self.frames)

    @property
    def headline(self) -> str:
        """The metric that its benchmark ranks by. Only Spider and its kin have test suites."""
        return "ts" if self.has("ts") and "rule" not in self.frames[0].attrs else "ex"

    def by_question(self, metric: str) -> pd.Series:
        """Each question's value, averaged over the row's runs."""
        return pd.concat(self.frames).groupby("index")[metric].mean().dropna()

    def baseline(self, rows: Sequence["Row"]) -> "Row | None":
        """The first finished row on the same data, if that is another row."""
        if not self.frames:
            return None
        data, indices = self.frames[0].attrs["fingerprint"], self.frames[0]["index"]
        finished = (row for row in rows if row.frames and row.frames[0].attrs["fingerprint"] == data)
        first = next(row for row in finished if row.frames[0]["index"].isin(indices).any())
        return None if first is self else first

    @property
    def remark(self) -> str:
        runs = list(filter(None, self.runs))
        return failures_in_words(runs) or next((run.remark for run in runs if run.complete and run.remark), "")

    @property
    def status(self) -> str:
        if len(self.frames) == len(self.cells):
            return "done"
        if self.frames:
            return f"{len(self.frames)} of {len(self.cells)} runs"
        return "unfinished" if any(self.runs) else "not run"


class View(NamedTuple):
    figures: Callable[[Row, Sequence[Row]], Figures]  # of one row, among its peers
    caption: str


def rows_of(cells: Sequence[Cell], runs: Sequence[Run | None], pooled: str) -> list[Row]:
    rows: dict[str, Row] = {}
    for label, cell, run in zip(labels_of(cells, pooled), cells, runs, strict=True):
        row = rows.setdefault(label, Row(label))
        row.cells.append(cell)
        row.runs.append(run)
    return list(rows.values())


def shared_headline(rows: Iterable[Row]) -> str:
    return "ts" if all(row.headline == "ts" for row in rows if row.frames) else "ex"


def means(row: Row, metrics: Iterable[str]) -> Figures:
    """Each metric's mean over the questions, with its 95% interval."""
    figures: Figures = {}
    for metric in filter(row.has, metrics):
        values = mean_interval(row.by_question(metric).tolist())
        figures |= {metric + end: round(value, 3) for end, value in zip(("", " low", " high"), values, strict=True)}
    return figures


def accuracy_of(row: Row, metric: str) -> Figures:
    return percent(metric, [frame[metric] for frame in row.frames]) if row.has(metric) else {}


def percent(name: str, verdicts: Sequence[pd.Series]) -> Figures:
    """The mean over example sets, with the 95% interval that one set's questions allow."""
    share, total = sum(each.mean() for each in verdicts) / len(verdicts), int(verdicts[0].count())
    low, high = wilson_interval(round(share * total), total)
    return {name: round(100 * share, 1), f"{name} low": round(100 * low, 1), f"{name} high": round(100 * high, 1)}


def executable(row: Row) -> Figures:
    if not row.has("outcome"):
        return {}
    failed = pd.concat(row.frames)["outcome"].dropna().isin(["error", "timeout", "no_sql"])
    return {"executable": round(100 * (~failed).mean(), 1)}
