"""Anyone's predictions, judged and stored as a run."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence

from workbench.datasets import Dataset, load_dataset
from workbench.datasets.predictions import Prediction, PredictionSource, file_and_system, load_predictions
from workbench.errors import DatasetError
from workbench.methods.trace import as_json
from workbench.metrics.measures import Metrics
from workbench.models import Watch
from workbench.runs.imported import imported
from workbench.runs.judging import Judge
from workbench.runs.launching import launch
from workbench.runs.loading import told_apart
from workbench.runs.naming import dataset_settings
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress


def run_of_predictions(
    path: PredictionSource,
    dataset: Dataset | str | os.PathLike[str],
    *,
    metrics: Metrics | None = None,
    name: str = "",
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Judge a file, a folder or a list of predictions, and store it as a run.

    The same predictions give the same run, with its labels. It covers the questions that have a prediction and a
    database. A result file needs no database. A record's `trace` or `messages`, its usage and your own fields are kept.
    """
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    given, judge = load_predictions(path, data), Judge(data)
    predictions = given.by_index
    usual = {example.index for example in data.runnable or (data if data.schema_paths else ())}
    judged = [index for index, each in predictions.items() if index in usual or each.table is not None]
    if not judged:
        raise DatasetError(f"None of the predictions can be judged. {data.notice}")
    settings = {**dataset_settings(data), "system": given.name, "predictions": _digest(predictions, data)}
    if set(judged) != usual:
        settings.pop("covers", None)
        settings["answers"] = [len(judged), len(data) - len(data.set_aside)]
    extras = {index: imported(predictions[index], data[index]) for index in judged}
    if any(extras.values()):
        settings["records"] = _hashed([as_json(predictions[index].record) for index in judged])
    if isinstance(path, str | os.PathLike):
        settings = told_apart(settings, file_and_system(path)[0])
    for notice in given.notices:
        (watch or Watch()).on_notice(notice)

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        sql, table = predictions[index].sql or None, predictions[index].table
        details = {} if table is None else {"is_table": True}
        return judge.result(data[index], sql, details, watch=watch, table=table, **extras[index])

    experiment = Experiment("predictions", settings, [[index] for index in judged], solve, str(data.path))
    return launch(experiment, data, 1, watch, on_progress, metrics=metrics, name=name)


def _digest(predictions: Mapping[int, Prediction], data: Dataset) -> str:
    def content(index: int) -> object:
        if (prediction := predictions.get(index)) is None:  # where it could be judged, none is not an empty one
            return None if data[index].db_id in data.database_paths else ""
        return prediction.sql if prediction.table is None else [prediction.sql, prediction.table]

    return _hashed([content(example.index) for example in data])


def _hashed(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
