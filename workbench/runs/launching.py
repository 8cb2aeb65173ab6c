"""Starting any kind of experiment with a user's metrics, under a name, or afresh."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.metrics.measures import Metric, Metrics, measured, measures_of
from workbench.models import Watch
from workbench.runs import store
from workbench.runs.fingerprints import fingerprint
from workbench.runs.loading import listed_runs, load_run
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress, execute


def launch(
    experiment: Experiment,
    data: Dataset,
    workers: int | None = None,
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    *,
    metrics: Metrics | None = None,
    fresh: bool = False,
    name: str = "",
    shipped: bool = False,
) -> Run:
    """A run that differs from an earlier one only in its metrics takes over that one's predictions.

    With `fresh` it is a numbered repeat, so the earlier run and its labels stay. An unfinished repeat is resumed.
    """
    measures, name = measures_of(metrics), store.checked_name(name)
    plain = _id(experiment.kind, experiment.settings)
    alike = [each for each in listed_runs(shipped) if _id(each.kind, each.settings, "metrics", "repeat") == plain]
    repeat = max((each.settings.get("repeat", 0) for each in alike), default=0)
    alike = [each for each in alike if each.settings.get("repeat", 0) == repeat]
    if fresh and (not repeat or any(load_run(each.source).complete for each in alike)):
        repeat, alike = repeat + 1, []
    settings = {**experiment.settings, **metric_settings(metrics), **({"repeat": repeat} if repeat else {})}
    run_id = _id(experiment.kind, settings)
    if name and store.has_run(name) and (other := store.stored_run(name).id) != run_id:
        raise InputError(f"Run {other} is named {name!r} and has other settings or code. Choose another name.")
    earlier = [load_run(each.source) for each in reversed(alike) if each.source != run_id]
    known = {result.index: _without_metrics(result, run) for run in earlier for result in run.results}

    def solve(index: int, before: Sequence[Result], watch: Watch) -> Result:
        result = known.get(index) or experiment.solve(index, before, watch.afresh(bool(repeat)))
        return _with_metrics(result, measures, data)

    run = execute(replace(experiment, settings=settings, solve=solve), workers, watch, on_progress)
    if name and store.has_run(run.id):
        store.name_run(run, name)
    return replace(run, name=name or run.name)


def metric_settings(metrics: Metrics | None) -> dict[str, Any]:
    named = {name: fingerprint(metric) for name, metric in measures_of(metrics).items()}
    return {"metrics": named} if named else {}


def _id(kind: str, settings: Mapping[str, Any], *without: str) -> str:
    return Run(kind, {name: value for name, value in settings.items() if name not in without}, 0).id


def _without_metrics(result: Result, run: Run) -> Result:
    added = run.settings.get("metrics", ())
    return replace(result, verdicts={name: value for name, value in result.verdicts.items() if name not in added})


def _with_metrics(result: Result, measures: Mapping[str, Metric], data: Dataset) -> Result:
    if not measures:
        return result
    if taken := measures.keys() & result.details.keys():
        raise InputError(f"A run has a column {min(taken)!r} already. Give the metric another name.")
    example = data[result.index]
    db = data.database(example.db_id) if example.db_id in data.database_paths else None
    return replace(result, verdicts={**result.verdicts, **measured(measures, example, result.prediction, db)})
