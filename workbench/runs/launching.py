"""Starting any kind of experiment: finding the run that it resumes, and adding a user's metrics and a name."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.datasets import Dataset
from workbench.errors import InputError, Stopped
from workbench.functions import Function
from workbench.metrics.measures import MEASURES, Metric, Metrics, measured, measures_of
from workbench.models import Watch
from workbench.runs import store
from workbench.runs.identity import agree, identity
from workbench.runs.loading import listed_runs, load_run
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress, execute, sole_writer
from workbench.runs.steady import on_steady_databases

# By a run's id, the user's functions that it was made with in this process. A store holds no code.
FUNCTIONS: dict[str, Mapping[str, Function]] = {}


def launch(
    experiment: Experiment,
    data: Dataset,
    workers: int | None = None,
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    *,
    metrics: Metrics | None = None,
    fresh: bool = False,
    recheck: bool = True,
    name: str = "",
    shipped: bool = False,
) -> Run:
    """Run or resume an experiment. A run that differs only in its metrics hands over its predictions.

    With `fresh` it is a numbered repeat, so the earlier run and its labels stay. An unfinished repeat is resumed.
    With `recheck`, a user's functions are called again on every example, with the stored replies.
    """
    measures, name, watch = measures_of(metrics), store.checked_name(name), watch or Watch()
    settings = {**experiment.settings, **metric_settings(metrics)}
    run = Run(experiment.kind, identity(settings), sum(map(len, experiment.chains)), dataset_path=str(data.path))
    with suppress(Stopped), sole_writer(f"{run.id}-start", watch):
        repeat, alike = _latest_repeat(experiment, fresh, shipped and not experiment.functions)
        settings |= {"repeat": repeat} if repeat else {}
        same = [each for each in alike if identity(each.settings) == identity(settings) and store.has_run(each.id)]
        _check_name(name, same)
        reruns = recheck and bool(experiment.functions)
        stored = {result.index: _without_metrics(result, each) for each in alike[::-1] for result in each.results}
        if experiment.functions and not reruns:  # the results of two versions of a function are never mixed
            stored = {result.index: _without_metrics(result, each) for each in alike[:1] for result in each.results}

        def solve(index: int, before: Sequence[Result], watch: Watch) -> Result:
            if index in stored and not reruns:
                return _with_metrics(stored[index], measures, data)
            watch = replace(watch, known=stored[index].trace.known if index in stored else ())
            return _with_metrics(experiment.solve(index, before, watch.afresh(bool(repeat))), measures, data)

        steady = on_steady_databases(solve, data) if "databases" in settings else solve
        start = partial(execute, workers=workers, watch=watch, on_progress=on_progress)
        own_metrics = users_metrics(metrics)
        if (experiment.functions or own_metrics) and (recheck or not same):
            attempt = replace(experiment, settings=settings | {"code": uuid.uuid4().hex[:12]}, solve=steady)
            run = replace(run, settings=attempt.settings)
            try:
                run = start(attempt)
            finally:
                run = _merged(run, same, own_metrics)
        else:
            run = start(replace(experiment, settings=same[0].settings if same else settings, solve=steady))
    FUNCTIONS[run.id] = experiment.functions
    if name and store.has_run(run.id):
        _check_name(name, [run])
        store.name_run(run, name)
    return replace(run, name=name or run.name)


def metric_settings(metrics: Metrics | None) -> dict[str, Any]:
    names = list(measures_of(metrics))
    return {"metrics": names} if names else {}


def users_metrics(metrics: Metrics | None) -> dict[str, Function]:
    return {name: metric for name, metric in measures_of(metrics).items() if name not in MEASURES}


def _latest_repeat(experiment: Experiment, fresh: bool, shipped: bool) -> tuple[int, list[Run]]:
    """Its number, and its runs with any metrics, newest first."""
    wanted = experiment.kind, identity(experiment.settings)
    listed = [each for each in listed_runs(shipped) if (each.kind, identity(each.settings, "metrics")) == wanted]
    repeat = max((each.settings.get("repeat", 0) for each in listed), default=0)
    runs = [load_run(each.source) for each in listed if each.settings.get("repeat", 0) == repeat]
    return (repeat + 1, []) if fresh and (not repeat or any(run.complete for run in runs)) else (repeat, runs)


def _merged(attempt: Run, earlier: Sequence[Run], metrics: Mapping[str, Function]) -> Run:
    """An attempt that did the same as an earlier run is that run. It gives only the examples that it has checked."""
    if not store.has_run(attempt.id):
        return attempt
    done = replace(store.stored_run(attempt.id), dataset_path=attempt.dataset_path)
    twins = [run for run in earlier if agree(run, done, metrics)]
    if not twins:
        return done
    twin = replace(max(twins, key=lambda run: len(run.results)), dataset_path=done.dataset_path)
    store.save_run(replace(twin, results=done.results))
    checked, stored = {result.index for result in done.results}, store.stored_run(twin.id).results
    for index in done.failures.keys() - {result.index for result in stored}:
        store.save_failure(twin, index, done.failures[index])
    store.delete_run(done)
    return replace(twin, results=tuple(each for each in stored if each.index in checked), failures=done.failures)


def _check_name(name: str, own: Sequence[Run]) -> None:
    if name and store.has_run(name) and (other := store.stored_run(name).id) not in [run.id for run in own]:
        raise InputError(f"Run {other} is named {name!r} and has other settings or results. Choose another name.")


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
