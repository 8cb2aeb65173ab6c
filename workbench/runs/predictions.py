"""Anyone's prediction file, judged and stored as a run."""

import hashlib
import json
import os
from collections.abc import Callable

from workbench.datasets import Dataset, load_dataset
from workbench.datasets.predictions import file_and_system, read_predictions
from workbench.metrics.measures import Metrics
from workbench.models import Watch
from workbench.runs.judging import Judge
from workbench.runs.launching import launch
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress
from workbench.runs.settings import dataset_settings


def run_of_predictions(
    path: str | os.PathLike[str],
    dataset: Dataset | str | os.PathLike[str],
    *,
    metrics: Metrics | None = None,
    name: str = "",
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Judge a prediction file and store it as a run. The same predictions give the same run, with its labels.

    Where only some databases are present, it covers their questions.
    """
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    predictions, judge = read_predictions(path, data), Judge(data)
    digest = hashlib.sha256(json.dumps(predictions).encode()).hexdigest()[:16]
    file, system = file_and_system(path)
    experiment = Experiment(
        kind="predictions",
        settings={**dataset_settings(data), "system": system or file.stem, "predictions": digest},
        chains=[[example.index] for example in data.runnable or data],
        solve=lambda index, earlier, watch: judge.result(data[index], predictions[index] or None),
        dataset_path=str(data.path),
    )
    return launch(experiment, data, 1, watch, on_progress, metrics=metrics, name=name)
