"""Metrics that are one function of an example, a prediction and a database: a user's, and ours in `MEASURES`."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from workbench.database import Database
from workbench.datasets import Example
from workbench.errors import InputError
from workbench.functions import name_of, resolved
from workbench.metrics.r_ves import r_ves
from workbench.metrics.scorer import SCORED
from workbench.metrics.soft_f1 import soft_f1

Metric = Callable[[Example, str, Any], Any]
Metrics = Iterable[Metric | str] | Metric | str

# Ours are reported in percent, and take the time limit of `score` as `timeout`.
MEASURES: dict[str, Callable[..., Any]] = {"soft_f1": soft_f1, "r_ves": r_ves}
_OTHER_COLUMNS = (
    "index instance_id db_id hardness difficulty dialogue turn outcome reason count prediction steps prompt reply "
    "calls seconds"
)


def listed(metrics: Metrics | None) -> list[Metric | str]:
    if isinstance(metrics, str):
        return [name.strip() for name in metrics.split(",")]
    return [metrics] if callable(metrics) else list(metrics or ())


def measures_of(metrics: Metrics | None) -> dict[str, Callable[..., Any]]:
    """The functions among some metrics, each under the name of its column."""
    table = {**dict.fromkeys(SCORED), **MEASURES}
    found: dict[str, Callable[..., Any]] = {}
    for metric in filter(None, (resolved(each, "metric", table) for each in listed(metrics))):
        name = name_of(metric, {**dict.fromkeys(_OTHER_COLUMNS.split()), **table})
        if found.setdefault(name, metric) is not metric:
            raise InputError(f"Two metrics are named {name}. Each names a column, so give one another name.")
    return found


def measured(
    measures: Mapping[str, Metric], example: Example, sql: str | None, db: Database | None
) -> dict[str, float]:
    """A missing prediction is given as empty text. A metric that returns None or NaN is left out, not counted as 0."""
    values = {}
    for name, metric in measures.items():
        value: Any = metric(example, sql or "", db)
        value = getattr(value, "correct", value)  # what `judge` gives
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, Real | None):
            raise InputError(f"A metric returns a number; {name} returned {value!r:.80} for example {example.index}.")
        if value is not None and not math.isnan(value):
            values[name] = int(value) if isinstance(value, int) else float(value)
    return values
