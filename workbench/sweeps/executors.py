"""Solving a cell's examples on an executor's workers. Only the caller writes to the store, so any may be lost."""

import pickle
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, wait
from dataclasses import replace
from functools import lru_cache

import cloudpickle

from workbench.errors import InputError, ModelError
from workbench.models import Watch
from workbench.runs.result import Result
from workbench.runs.runner import Experiment
from workbench.sweeps.cells import Cell

# After Stop, how long to wait for an example that has started. It has been paid for.
_SECONDS_TO_FINISH = 10


def on_executor(cell: Cell, experiment: Experiment, executor: Executor) -> Experiment:
    try:
        packed = cloudpickle.dumps(_portable(cell))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(
            f"The model or a function of yours cannot be sent to another process ({error}). Give a model by its name."
        ) from None

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        try:
            # Dask answers a repeated call from memory, errors included, so each attempt is made to look new.
            future = executor.submit(_solve, packed, index, earlier, watch.fresh, uuid.uuid4().hex)
            stopped_at = time.monotonic()
            while not wait([future], timeout=0.1).done:
                if not watch.stop.is_set():
                    stopped_at = time.monotonic()
                elif time.monotonic() - stopped_at > _SECONDS_TO_FINISH:
                    future.cancel()
                    watch.raise_if_stopped()
            return future.result()
        except (BrokenExecutor, CancelledError) as error:
            raise ModelError(f"The worker was lost: {error or type(error).__name__}") from None

    return replace(experiment, solve=solve)


def _portable(cell: Cell) -> Cell:
    """A worker may lack the file that `file.py:function` names, so it gets the function. Metrics are taken here."""
    files = {role: function for role, function in cell.functions.items() if isinstance(cell.settings.get(role), str)}
    return replace(cell, settings={**cell.settings, **files}, metrics=(), started=[])


def _solve(packed: bytes, index: int, earlier: Sequence[Result], fresh: bool, attempt: str) -> Result:
    return _experiment(packed).solve(index, earlier, Watch(fresh=fresh))


@lru_cache(maxsize=2)
def _experiment(packed: bytes) -> Experiment:
    cell: Cell = pickle.loads(packed)
    return cell.kind.experiment(cell)
