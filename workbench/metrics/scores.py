"""Scoring a data set's worth of predictions."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from functools import partial
from inspect import signature
from typing import Any

import pandas as pd

from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.finding import described
from workbench.datasets.predictions import Prediction, PredictionSource, load_predictions
from workbench.datasets.slips import slips
from workbench.errors import DatabaseBusy, DatasetError, InputError
from workbench.metrics.equality import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from workbench.metrics.exact_match import COMPONENTS
from workbench.metrics.measures import MEASURES, Metric, Metrics, listed, measured, measures_of
from workbench.metrics.rules import RULES, USUAL_TIMEOUT, rule_of, time_limit
from workbench.metrics.scorer import EXECUTED, SCORED, Case, Score, Scorer
from workbench.metrics.suites import reporting
from workbench.metrics.synthetic.cache import FORMAT_VERSION

SETTINGS_VERSION = 1

Record = dict[str, Any]


def score(
    dataset: Dataset | str | os.PathLike[str],
    predictions: PredictionSource,
    mode: str = "official",
    metrics: Metrics | None = None,
    seed: int = 0,
    timeout: float = USUAL_TIMEOUT,
    progress: Callable[[list[str]], Iterable[str]] = iter,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """A row for each example, with a column for each metric. `attrs["settings"]` records how they were scored.

    `predictions` is a file, a folder, or a list of queries or records. An example that it leaves out gets no verdict.
    `mode` is `official` for the data set's own rule, or `strict`, `spider`, `bird` or `spider2`. The time limit is
    that rule's, unless given. `metrics` defaults to those that suit the data set, among ex, ex_strict, em and ts;
    `soft_f1`, `r_ves` or a function `(example, prediction, db)` adds a column of its name. `progress` wraps the list of
    databases, as `tqdm` does. With an `executor`, each database is scored by one of its workers.
    """
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    rule, given = rule_of(mode, data), load_predictions(predictions, data)
    metrics = None if metrics is None else listed(metrics)
    measures, chosen = _with_timeout(measures_of(metrics), timeout), _chosen(metrics, data, given.by_index)
    cases: dict[str, list[Case]] = {}
    for index, prediction in given.by_index.items():
        cases.setdefault(data[index].db_id, []).append((data[index], prediction))

    def scored(db_ids: Callable[[list[str]], Iterable[str]]) -> tuple[dict[int, Record], set[str]]:
        scorers = {db_id: Scorer.of(data, db_id, rule, chosen, seed, timeout) for db_id in cases}
        scores = _scores(scorers, cases, db_ids, executor)
        records = {
            example.index: _record(each) | measured(measures, example, prediction.sql, scorers[db_id].db)
            for db_id in cases
            for (example, prediction), each in zip(cases[db_id], scores[db_id], strict=True)
        }
        return records, {scorer.suite.kind for scorer in scorers.values() if scorer.suite}

    _refresh(data, cases)
    records, suites = scored(progress)
    if changed := _refresh(data, cases):
        # A write need not have touched what the queries read, so see whether the verdicts hold.
        first, (records, suites) = records, scored(iter)
        if any(first[index].get(name) != records[index].get(name) for index in first for name in chosen):
            raise DatabaseBusy(f"The database {changed[0]} changed while it was being scored. Score again.")
    table = _table(data, records, chosen, list(measures))
    notices = [*given.notices, *slips(_failed(records, given.by_index), len(records)), *_over_all(table, data)]
    for notice in notices:
        _tell(notice)
    tolerance = {"relative": RELATIVE_TOLERANCE, "absolute": ABSOLUTE_TOLERANCE}
    table.attrs.update([*described(data).items(), ("dataset_path", str(data.path))])
    table.attrs["settings"] = {
        "version": SETTINGS_VERSION,
        "dataset": data.name,
        "split": data.split,
        "data_fingerprint": data.fingerprint,
        "mode": mode,
        "rule": rule,
        "metrics": [*chosen, *measures],
        "timeout": time_limit(rule, timeout),
        "tolerance": tolerance if RULES[rule].is_tolerant else None,
        "suite": " and ".join(sorted(suites)) or None,
        "suite_version": FORMAT_VERSION if "generated" in suites else None,
        "seed": seed,
        "sqlite": sqlite3.sqlite_version,
        "notice": " ".join(filter(None, [data.notice, *notices])),
    }
    return table


def _chosen(metrics: Metrics | None, data: Dataset, predictions: Mapping[int, Prediction]) -> list[str]:
    """The scorer's metrics among those that were asked for, in the order of their columns."""
    if not data.db_ids:
        raise DatasetError(f"The examples of {data.name} name no database, so their SQL cannot be scored.")
    if metrics is not None and not listed(metrics):
        raise InputError(f"No metric was given. Choose from {', '.join([*SCORED, *MEASURES])}.")
    has_rows = len(data.absent_databases) + len(data.empty_databases) < len(data.db_ids)
    can_execute = has_rows or any(each.table is not None for each in predictions.values())
    has_tables = any(example.gold_tables for example in data)
    if metrics is None:
        names = set(RULES[data.rule].metrics if can_execute or has_tables else ["em"])
    else:
        names = {name for name in listed(metrics) if isinstance(name, str)}
    if names & {*SCORED, *MEASURES} and not any(example.has_gold for example in data):
        raise DatasetError(f"{data.name} has no gold queries to score against. They belong in a field named 'query'.")
    if names & {*EXECUTED, *MEASURES} and not can_execute:
        raise DatasetError(data.notice if has_tables else f"{data.notice} Choose the metrics em or components.")
    if "components" in names and has_rows:
        names.add("ts")  # a test-suite pass makes every component right
    return [name for name in SCORED if name in names]


def _with_timeout(measures: Mapping[str, Metric], timeout: float) -> dict[str, Metric]:
    ours = {name: MEASURES[name] for name in measures if name in MEASURES}
    timed = {
        name: partial(each, timeout=timeout) for name, each in ours.items() if "timeout" in signature(each).parameters
    }
    return {**measures, **timed}


def _refresh(data: Dataset, db_ids: Iterable[str]) -> list[str]:
    """The databases that were written to since they were opened."""
    return [db_id for db_id in db_ids if db_id in data.database_paths and data.refresh(db_id)]


def _scores(
    scorers: Mapping[str, Scorer],
    cases: Mapping[str, list[Case]],
    progress: Callable[[list[str]], Iterable[str]],
    executor: Executor | None,
) -> dict[str, list[Score]]:
    if executor is None:
        return {db_id: scorers[db_id].scores(cases[db_id], reporting(db_id, _tell)) for db_id in progress(list(cases))}
    futures = {db_id: executor.submit(scorers[db_id].scores, cases[db_id]) for db_id in cases}
    try:
        return {db_id: futures[db_id].result() for db_id in progress(list(cases))}
    finally:
        for future in futures.values():
            future.cancel()


def _tell(notice: str) -> None:
    print(notice, file=sys.stderr)


def _record(score: Score) -> Record:
    record: Record = {**score.numbers, **score.components}
    own = score.verdicts.get("ts", score.verdicts.get("ex"))
    strict = score.verdicts.get("ex_strict")
    if (verdict := strict if own is None else own) is not None:
        record |= {"outcome": verdict.outcome, "reason": verdict.reason}
        if verdict.correct and strict is not None and not strict.correct:
            record["reason"] = f"The strict rule fails it. {strict.reason}"
    return record


def _failed(records: Mapping[int, Record], predictions: Mapping[int, Prediction]) -> list[str]:
    return [predictions[index].sql for index, each in records.items() if each.get("ex", each.get("em")) == 0]


def _over_all(table: pd.DataFrame, data: Dataset) -> list[str]:
    """A benchmark of result tables also reports its figure over all its tasks."""
    if "ex" not in table or table["ex"].notna().all() or not any(example.gold_tables for example in data):
        return []
    right = table["ex"].sum()
    shares = " and ".join(f"{right / total:.1%} of {total:,} tasks" for total in sorted({len(table), len(data)}))
    return [f"Counting the tasks without a verdict as wrong, ex is {shares}."]


def _table(data: Dataset, records: Mapping[int, Record], metrics: list[str], measures: list[str]) -> pd.DataFrame:
    first_with: dict[str, Example] = {}  # paraphrases share a query, which is parsed for its hardness only once
    rows = [
        {
            "index": example.index,
            "db_id": example.db_id,
            "hardness": first_with.setdefault(example.sql, example).hardness,
            "difficulty": example.difficulty or None,
            "dialogue": example.dialogue,
            "turn": example.turn,
            "instance_id": example.fields.get("instance_id"),
            **records.get(example.index, {}),
        }
        for example in data
        if example.index not in data.set_aside
    ]

    def if_used(*names: str) -> list[str]:
        return [name for name in names if any(row[name] is not None for row in rows)]

    verdicts = [name for metric in metrics for name in (COMPONENTS if metric == "components" else [metric])]
    explained = ["outcome", "reason"] if set(EXECUTED) & set(metrics) else []
    columns = ["index", "db_id", "hardness", *verdicts, *if_used("dialogue", "turn"), *explained]
    columns += if_used("difficulty", "instance_id")
    table = pd.DataFrame({name: [row.get(name) for row in rows] for name in columns})
    table = table.astype({name: "Int64" if table[name].isna().any() else int for name in verdicts})
    return table.join(pd.DataFrame(rows, columns=measures)) if measures else table
