"""A user's corrections to a data set's gold queries, kept beside it, and a run's scores with and without them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pandas as pd

from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.files import home, lock, reading, write_text
from workbench.metrics.measures import MEASURES, measured
from workbench.metrics.rules import RULES
from workbench.metrics.verdicts import Expected, listed
from workbench.runs.judging import Judge
from workbench.runs.run import Run

FORMAT_VERSION = 1

Golds = dict[int, tuple[str, ...]]


def corrected_golds(dataset: Dataset) -> Golds:
    """By example index. They belong to the examples themselves, so every run on them shares them."""
    path = _file(dataset)
    if not path.is_file():
        return {}
    with reading(path, "corrected gold queries", FORMAT_VERSION) as stored:
        return {int(index): tuple(queries) for index, queries in stored["golds"].items()}


def correct_gold(dataset: Dataset, index: int, sql: str | Sequence[str] | None) -> None:
    """Save one query, or several that are all right, in place of an example's gold. None gives the original back."""
    if index not in range(len(dataset)):
        raise InputError(f"{dataset.name} has no example with the index {index!r}.")
    example = dataset[index]
    queries = example.golds if sql is None else tuple(str(each).strip() for each in listed(sql))
    for query in queries if sql is not None else ():
        if (failure := Expected(query, dataset.database(example.db_id), dataset.rule).failure) is not None:
            raise InputError(f"Nothing was saved. {failure.reason}")
    with lock("corrected-golds"):
        golds = corrected_golds(dataset) | {int(index): queries}
        kept = {each: golds[each] for each in sorted(golds) if golds[each] != dataset[each].golds}
        content = {"version": FORMAT_VERSION, "dataset": dataset.name, "split": dataset.split, "golds": kept}
        write_text(_file(dataset), json.dumps(content, indent=1) + "\n")


def with_corrected_golds(dataset: Dataset) -> Dataset:
    golds = corrected_golds(dataset)
    examples = (
        replace(example, sql=golds[example.index][0], other_golds=golds[example.index][1:], gold_tables=())
        if example.index in golds
        else example
        for example in dataset
    )
    return replace(dataset, examples=tuple(examples))


def rescore(run: Run) -> pd.DataFrame:
    """A row for each metric: its percentage on the original and the corrected golds, and the examples that changed."""
    data = run.dataset()
    golds, judge = corrected_golds(data), Judge(with_corrected_golds(data))
    again = {}
    for result in (result for result in run.results if result.index in golds):
        example, ours = (
            judge.dataset[result.index],
            {name: MEASURES[name] for name in result.verdicts if name in MEASURES},
        )
        more = measured(ours, example, result.prediction, data.database(example.db_id))
        again[result.index] = {**judge.result(example, result.prediction).verdicts, **more}
    rows = {}
    for metric in ("ex", "ex_strict", "ts", "em", *MEASURES):
        if before := {result.index: result.verdicts[metric] for result in run.results if metric in result.verdicts}:
            after = {index: again.get(index, {}).get(metric, value) for index, value in before.items()}
            changed = [index for index in before if before[index] != after[index]]
            rows[metric] = 100 * fmean(before.values()), 100 * fmean(after.values()), changed
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["original", "corrected", "changed"])
    return table.rename_axis(columns=RULES[data.rule].title)


def _file(dataset: Dataset) -> Path:
    return home() / "corrected-golds" / f"{dataset.fingerprint}.json"
