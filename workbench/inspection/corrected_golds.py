"""A user's corrections to a data set's gold queries. The data set's own file is never changed."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.files import home, lock, reading, write_text
from workbench.metrics.verdicts import Expected, listed

FORMAT_VERSION = 1

Golds = dict[int, tuple[str, ...]]


def corrected_golds(dataset: Dataset) -> Golds:
    """By example index. They belong to the examples themselves, so every run on them shares them."""
    path = golds_file(dataset)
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
        write_text(golds_file(dataset), json.dumps(content, indent=1) + "\n")


def with_golds(dataset: Dataset, golds: Golds) -> Dataset:
    examples = (
        replace(example, sql=golds[example.index][0], other_golds=golds[example.index][1:], gold_tables=())
        if example.index in golds
        else example
        for example in dataset
    )
    return replace(dataset, examples=tuple(examples))


def golds_file(dataset: Dataset) -> Path:
    return home() / "corrected-golds" / f"{dataset.fingerprint}.json"
