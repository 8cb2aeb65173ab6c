"""The rows of a sweep's table: the cells that belong together, named by what sets them apart."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import pandas as pd

from workbench.methods.grounded.switches import changes_in_words
from workbench.metrics.statistics import mean_interval, wilson_interval
from workbench.runs.run import Run

Figures = dict[str, Any]
View = Callable[["Row", Sequence["Row"]], Figures]

_SPEAK_FOR_THEMSELVES = ("dataset", "method", "retriever", "selection", "schema_format", "layer", "model")


class Cell(Protocol):
    @property
    def described(self) -> dict[str, Any]: ...


@dataclass
class Row:
    label: str
    cells: list[Cell] = field(default_factory=list)
    found: list[Run | None] = field(default_factory=list)
    is_a_slice: bool = False  # whether its frames hold only some of the examples

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.cells[0].described

    @cached_property
    def frames(self) -> list[pd.DataFrame]:
        """One for each finished run. An unfinished one holds only its first databases, so it gives no figure."""
        return [run.frame() for run in self.found if run and run.complete]

    @property
    def remark(self) -> str:
        return next((run.remark for run in self.found if run and run.complete and run.remark), "")

    @property
    def status(self) -> str:
        if len(self.frames) == len(self.cells):
            return "done"
        return (
            f"{len(self.frames)} of {len(self.cells)} runs"
            if self.frames
            else "unfinished"
            if any(self.found)
            else "not run"
        )


def rows_of(cells: Sequence[Cell], runs: Sequence[Run | None], pooled: str) -> list[Row]:
    rows: dict[str, Row] = {}
    for label, cell, run in zip(labels_of(cells, pooled), cells, runs, strict=True):
        row = rows.setdefault(label, Row(label))
        row.cells.append(cell)
        row.found.append(run)
    return list(rows.values())


def labels_of(cells: Sequence[Cell], ignored: str = "") -> list[str]:
    settings = [cell.described for cell in cells]
    versions = list(dict.fromkeys(each["code"] for each in settings))
    settings = [each | {"code": versions.index(each["code"]) + 1} for each in settings]

    def variants(*names: str) -> int:
        return len({repr([each[name] for name in names]) for each in settings})

    # These say nothing more where they only follow the data set, or the names of the functions.
    follows = {"split": ["dataset"], "sample": ["dataset"], "code": {"method", "selection"} & settings[0].keys()}
    varying = [
        name for name in settings[0] if variants(name, *follows.get(name, ())) > variants(*follows.get(name, ()))
    ]
    names = [name for name in varying if name != ignored] or ["dataset"]
    labels = (", ".join(filter(None, (_in_words(name, each) for name in names))) for each in settings)
    usual = "with" if isinstance(settings[0][names[0]], bool) else "usual"
    return [label or f"{usual} {', '.join(names)}" for label in labels]


def means(row: Row, metrics: Iterable[str]) -> Figures:
    """Each metric's mean over the questions, with its 95% interval. Several runs are first averaged by question."""
    figures: Figures = {}
    by_question = pd.concat(row.frames).groupby("index") if row.frames else None
    for metric in metrics:
        if by_question is not None and metric in row.frames[0]:
            values = mean_interval(by_question[metric].mean().dropna().tolist())
            figures |= {metric + end: round(value, 3) for end, value in zip(("", " low", " high"), values, strict=True)}
    return figures


def percent(name: str, verdicts: Sequence[pd.Series]) -> Figures:
    """The mean over example sets, with the 95% interval that one set's questions allow."""
    share, total = sum(each.mean() for each in verdicts) / len(verdicts), int(verdicts[0].count())
    low, high = wilson_interval(round(share * total), total)
    return {name: round(100 * share, 1), f"{name} low": round(100 * low, 1), f"{name} high": round(100 * high, 1)}


def executable(frame: pd.DataFrame) -> float:
    return round(100 * (~frame["outcome"].isin(["error", "timeout", "no_sql"])).mean(), 1)


def _in_words(name: str, settings: Mapping[str, Any]) -> str:
    value = settings[name]
    if "retriever" in settings and not settings["shots"] and name in ("retriever", "layer", "shots", "seed"):
        return "zero-shot" if name == "shots" else ""
    if value is None and name != "sample":
        return ""
    if name == "switches":
        return changes_in_words(value)
    if name == "code":
        return f"version {value}"
    if isinstance(value, bool):
        return "" if value else f"no {name}"
    if name in _SPEAK_FOR_THEMSELVES:
        return str(value).rstrip("/").rpartition("/")[2]
    return f"{value} shot{'s' * (value != 1)}" if name == "shots" else f"{name} {'all' if value is None else value}"
