"""Getting hold of a run: from the store, from a results file, or from anyone's prediction file."""

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path

from workbench import paths
from workbench.datasets import Dataset, load_dataset
from workbench.datasets.predictions import read_predictions
from workbench.runs import store
from workbench.runs.judging import Judge
from workbench.runs.results_file import read_results
from workbench.runs.run import Run, dataset_settings


def load_run(source: str | os.PathLike[str]) -> Run:
    """A stored run by its id, a results file by its path, or one that ships with the workbench by its name."""
    path = Path(source).expanduser()
    if not path.is_file() and str(source) in shipped_results():
        return read_results(shipped_results()[str(source)])
    return read_results(path) if path.is_file() or path.suffix else store.stored_run(str(source))


def shipped_results() -> dict[str, Path]:
    folder = paths.shipped("data") / "results"
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.rglob("*.json"))}


def import_results(path: Path) -> Run:
    """Add a results file to the store. It needs the data set, which supplies the words that the file leaves out."""
    run = load_run(path)
    store.save_run(replace(run, dataset_path=str(run.dataset().path)))
    return store.stored_run(run.id)


def run_of_predictions(path: str | os.PathLike[str], dataset: Dataset | str | os.PathLike[str]) -> Run:
    """Judge a prediction file and store it as a run. The same predictions give the same run, with its labels."""
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    predictions = read_predictions(path, data)
    digest = hashlib.sha256(json.dumps(predictions).encode()).hexdigest()[:16]
    settings = {**dataset_settings(data), "system": Path(path).stem, "predictions": digest}
    run = Run("predictions", settings, len(data), dataset_path=str(data.path))
    if not store.has_run(run.id):
        judge = Judge(data)
        run = replace(
            run, results=tuple(judge.result(e, sql or None) for e, sql in zip(data, predictions, strict=True))
        )
    store.save_run(run)
    return store.stored_run(run.id)
