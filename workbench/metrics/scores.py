"""Scoring a data set's worth of predictions."""

import os
import sqlite3
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import cache, partial
from inspect import signature
from typing import Any

import pandas as pd

from workbench.database import Database, Schema
from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.finding import described
from workbench.datasets.predictions import read_predictions
from workbench.errors import DatasetError, InputError
from workbench.metrics.equality import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from workbench.metrics.exact_match import COMPONENTS, component_matches, exact_match, outline
from workbench.metrics.measures import MEASURES, TAKEN_TOGETHER, Metrics, listed, measured, measures_of
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed, rule_of, time_limit
from workbench.metrics.suites import Suite, suite_for
from workbench.metrics.synthetic.cache import FORMAT_VERSION
from workbench.metrics.verdicts import Expected, Verdict, best_of

SETTINGS_VERSION = 1

Record = dict[str, Any]
Case = tuple[tuple[str, ...], str, Record]  # an example's golds, its prediction and its row of the table


def score(
    dataset: Dataset | str | os.PathLike[str],
    predictions: Iterable[str | None] | str | os.PathLike[str],
    mode: str = "official",
    metrics: Metrics | None = None,
    seed: int = 0,
    timeout: float = USUAL_TIMEOUT,
    progress: Callable[[list[str]], Iterable[str]] = iter,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """A row for each example, with a column for each metric. `attrs["settings"]` records how they were scored.

    `predictions` is a prediction file, or one query for each example. `mode` is `official` for the benchmark's own
    rule, or `spider`, `bird` or `strict`; under BIRD's the time limit is 30 s unless given. `metrics` defaults to ex,
    em and ts, or to em alone for a data set without rows; `soft_f1`, `r_ves` or a function `(example, prediction, db)`
    adds a column of its name. `progress` wraps the list of databases, as `tqdm` does. With an `executor`, each database
    is scored by one of its workers.
    """
    dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    rule = rule_of(mode, dataset)
    queries = _queries(predictions, dataset)
    metrics = None if metrics is None else listed(metrics)
    measures, chosen = measures_of(metrics), _chosen_metrics(metrics, dataset)
    records = _blank_records(dataset)
    cases: dict[str, list[Case]] = {}
    for example, query, record in zip(dataset, queries, records, strict=True):
        cases.setdefault(example.db_id, []).append((example.golds, query, record))
    databases = {db_id: dataset.database(db_id) for db_id in cases if db_id in dataset.database_paths}
    suites = {}
    jobs = {
        db_id: partial(
            _score_database,
            own,
            databases.get(db_id),
            dataset.schema(db_id) if db_id and {"em", "components"} & set(chosen) else None,
            chosen,
            rule,
            seed,
            time_limit(rule, timeout),
        )
        for db_id, own in cases.items()
    }
    futures = {db_id: executor.submit(job) for db_id, job in jobs.items()} if executor else {}
    try:
        for db_id in progress(list(cases)):
            scored, suite_kind = futures[db_id].result() if executor else jobs[db_id]()
            for (_, _, record), verdicts in zip(cases[db_id], scored, strict=True):
                record.update(verdicts)
            suites.update({db_id: suite_kind} if suite_kind else {})
    finally:
        for future in futures.values():
            future.cancel()
    scores = _table(records, chosen)
    if measures:
        ours = {name: each for name, each in measures.items() if name in MEASURES}
        timed = measures | {
            n: partial(f, timeout=timeout) for n, f in ours.items() if "timeout" in signature(f).parameters
        }
        own = [measured(timed, e, sql, databases.get(e.db_id)) for e, sql in zip(dataset, queries, strict=True)]
        scores = scores.join(pd.DataFrame(own, columns=list(measures)))
    scores.attrs.update([*described(dataset).items(), ("dataset_path", str(dataset.path))])
    scores.attrs["settings"] = {
        "version": SETTINGS_VERSION,
        "dataset": dataset.name,
        "split": dataset.split,
        "data_fingerprint": dataset.fingerprint,
        "mode": mode,
        "rule": rule,
        "metrics": [*chosen, *measures],
        "timeout": time_limit(rule, timeout),
        "tolerance": {"relative": RELATIVE_TOLERANCE, "absolute": ABSOLUTE_TOLERANCE} if rule == "strict" else None,
        "suite": " and ".join(sorted(set(suites.values()))) or None,
        "suite_version": FORMAT_VERSION if "generated" in suites.values() else None,
        "seed": seed,
        "sqlite": sqlite3.sqlite_version,
        "notice": dataset.notice,
    }
    return scores


def _queries(predictions: Iterable[str | None] | str | os.PathLike[str], dataset: Dataset) -> list[str]:
    if isinstance(predictions, str | os.PathLike):
        return read_predictions(predictions, dataset)
    queries = dataset.for_every_example([query if isinstance(query, str) else "" for query in predictions], "")
    if len(queries) != len(dataset):
        raise DatasetError(f"There are {len(queries)} predictions, but {dataset.name} has {len(dataset)} examples.")
    return queries


def _chosen_metrics(metrics: Metrics | None, dataset: Dataset) -> list[str]:
    if not dataset.db_ids:
        raise DatasetError(f"The examples of {dataset.name} name no database, so their SQL cannot be scored.")
    has_rows = len(dataset.absent_databases) + len(dataset.empty_databases) < len(dataset.db_ids)
    if metrics is None:
        return ["ex", "em", "ts"] if has_rows else ["em"]
    if not listed(metrics):
        raise InputError(f"No metric was given. Choose from {', '.join([*TAKEN_TOGETHER, *MEASURES])}.")
    names = {name for name in listed(metrics) if isinstance(name, str)}
    if names & {"ex", "ts", *MEASURES} and not has_rows:
        raise DatasetError(f"{dataset.notice} Choose the metrics em or components.")
    if "components" in names and has_rows:
        names.add("ts")  # a test-suite pass makes every component right
    return [name for name in TAKEN_TOGETHER if name in names]


def _blank_records(dataset: Dataset) -> list[Record]:
    first_with: dict[str, Example] = {}  # paraphrases share a query, which is parsed for its hardness only once
    return [
        {
            "index": example.index,
            "db_id": example.db_id,
            "hardness": first_with.setdefault(example.sql, example).hardness,
            "difficulty": example.difficulty or None,
            "dialogue": example.dialogue,
            "turn": example.turn,
        }
        for example in dataset
    ]


def _score_database(
    cases: list[Case],
    db: Database | None,
    schema: Schema | None,
    metrics: list[str],
    rule: str,
    seed: int,
    timeout: float,
) -> tuple[list[Record], str | None]:
    """The filled records, and the kind of suite that was used."""
    suite = suite_for(db, [gold for golds, _, _ in cases for gold in golds], seed) if db and "ts" in metrics else None
    if db and {"ex", "ts"} & set(metrics):
        _execute(cases, db, suite, rule, timeout)
    if schema:
        _match(cases, schema)
    return [record for _, _, record in cases], suite.kind if suite else None


def _execute(cases: list[Case], db: Database, suite: Suite | None, rule: str, timeout: float) -> None:
    pairs = [[(as_executed(gold, rule), as_executed(sql, rule)) for gold in golds] for golds, sql, _ in cases]
    verdicts: dict[tuple[str, str], Verdict] = {}
    expected = None
    # Sorted, so that each gold runs once, and one result is held at a time.
    for gold, prediction in sorted({pair for own in pairs for pair in own}):
        if expected is None or expected.gold != gold:
            expected = Expected(gold, db, rule, timeout)
        verdicts[gold, prediction] = expected.judge(prediction)
    failures = suite.failures([pair for pair in verdicts if verdicts[pair].correct], rule, timeout) if suite else {}
    for own, (_, _, record) in zip(pairs, cases, strict=True):
        last = best_of(failures.get(pair, verdicts[pair]) for pair in own)
        record.update(ex=any(verdicts[pair].correct for pair in own), outcome=last.outcome, reason=last.reason)
        if suite:
            record["ts"] = last.correct


def _match(cases: list[Case], schema: Schema) -> None:
    outline_of = cache(lambda sql: outline(sql, schema))
    for golds, prediction, record in cases:
        predicted = outline_of(prediction)
        matched = [gold for gold in golds if exact_match(outline_of(gold), predicted)]
        record["em"] = bool(matched)
        for name, matches in component_matches(outline_of((matched or golds)[0]), predicted).items():
            record[name] = None if matches is None else matches or record.get("ts", False)


def _table(records: list[Record], metrics: list[str]) -> pd.DataFrame:
    def if_used(*names: str) -> list[str]:
        return [name for name in names if any(record[name] is not None for record in records)]

    verdicts = [name for metric in metrics for name in (COMPONENTS if metric == "components" else [metric])]
    executes = bool({"ex", "ts"} & set(metrics))
    columns = ["index", "db_id", "hardness", *verdicts, *if_used("dialogue", "turn"), *["outcome", "reason"] * executes]
    columns += if_used("difficulty")
    table = pd.DataFrame({name: [record.get(name) for record in records] for name in columns})
    return table.astype({name: "Int64" if table[name].isna().any() else int for name in verdicts})
