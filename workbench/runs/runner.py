"""The one runner: it works through an experiment's examples, saves each as it finishes, and resumes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from filelock import Timeout
from tqdm import tqdm

from workbench import files
from workbench.errors import PASSING, ContextWindowError, DatabaseChanged, InputError, ModelError, Stopped
from workbench.models import Watch
from workbench.models.background import in_background
from workbench.runs import store
from workbench.runs.result import Result
from workbench.runs.run import Run

MAX_WORKERS = 256
# Enough to fill a GPU's passes. A local model takes as many of them at a time as suit its device.
LOCAL_WORKERS = 24
MAX_FAILURES_IN_A_ROW = 10
_PASSES = 2
_SECONDS_TO_GATHER = 0.03
_SECONDS_AFTER_AN_INTERRUPT = 0.5

Chain = Sequence[int]


@dataclass(frozen=True)
class Experiment:
    kind: str
    settings: Mapping[str, Any]
    # Example indices. Those of one chain, such as the turns of a dialogue, are solved in order.
    chains: Sequence[Chain]
    # Takes an index and the earlier results of its chain. An error in PASSING is tried again.
    solve: Callable[[int, Sequence[Result], Watch], Result]
    dataset_path: str = ""
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # the user's, by their role


class Progress(NamedTuple):
    done: int
    failed: int
    total: int


def execute(
    experiment: Experiment,
    workers: int | None = None,
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Do what is still missing of a run. When `watch` stops it, what is finished so far comes back."""
    if workers is None:
        workers = LOCAL_WORKERS if str(experiment.settings.get("model")).startswith("hf:") else 1
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"The number of workers must be from 1 to {MAX_WORKERS}, not {workers}.")
    watch = replace(watch or Watch(), keeps_replies=True)
    total = sum(map(len, experiment.chains))
    run = Run(experiment.kind, experiment.settings, total, dataset_path=experiment.dataset_path)
    with suppress(Stopped), sole_writer(run.id, watch), _progress_bar(hidden=on_progress is not None) as show:
        attempt = _Attempt(experiment, _as_stored(run), watch, on_progress or show)
        attempt.report()
        for _ in range(_PASSES):
            attempt.work_through(attempt.unfinished(), workers)
    return _as_stored(run)


@contextmanager
def _progress_bar(hidden: bool) -> Iterator[Callable[[Progress], None]]:
    """A listener that draws progress, once the work has taken long enough to need it."""
    with tqdm(unit=" examples", disable=hidden, delay=2) as bar:

        def show(progress: Progress) -> None:
            if bar.total is None:  # what a resumed run already has must not count toward its speed
                bar.total, bar.n, bar.initial, bar.last_print_n = progress.total, *[progress.done] * 3
            bar.set_postfix_str(f"{progress.failed} failed" if progress.failed else "", refresh=False)
            bar.update(progress.done - bar.n)

        yield show


def _as_stored(run: Run) -> Run:
    return replace(store.stored_run(run.id), dataset_path=run.dataset_path) if store.has_run(run.id) else run


@contextmanager
def sole_writer(name: str, watch: Watch) -> Iterator[None]:
    """Two kernels on one run would ask every question twice. The system frees the lock of one that is killed."""
    lock = files.lock(name)
    told = False
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            watch.raise_if_stopped()
            if not told:
                watch.on_notice("This run is under way in another process. Waiting for it.")
                told = True
    try:
        yield
    finally:
        lock.release()


class _Attempt:
    """The state that the workers of one `execute` call share."""

    def __init__(self, experiment: Experiment, run: Run, watch: Watch, on_progress: Callable[[Progress], None]) -> None:
        self.experiment, self.run = experiment, replace(run, results=())
        self.watch, self.on_progress = watch, on_progress
        self.results = {result.index: result for result in run.results}
        self.failed = set(run.failures)
        self.too_long: set[int] = set()
        self.failures_in_a_row = 0
        self.abandoned = False
        self.errors: list[BaseException] = []
        self.lock = threading.Lock()
        self.places = threading.Semaphore()
        self.seconds_to_gather = 0.0
        self.unsaved: deque[Result] = deque()

    def unfinished(self) -> list[Chain]:
        """Untried chains first, so that examples which always fail cannot hold up the others."""
        chains = [c for c in self.experiment.chains if c[-1] not in self.results and self.too_long.isdisjoint(c)]
        return sorted(chains, key=lambda chain: not self.failed.isdisjoint(chain))

    def work_through(self, chains: list[Chain], workers: int) -> None:
        if workers == 1:
            for chain in chains:
                self._follow(chain, self.watch)
            return
        # Twice the threads, so that one which is saving does not keep another's call waiting.
        self.places, self.seconds_to_gather = threading.Semaphore(workers), _SECONDS_TO_GATHER
        waiting, watch = deque(chains), replace(self.watch, stop=threading.Event())
        threads = [in_background(lambda: self._take_from(waiting, watch)) for _ in range(min(2 * workers, len(chains)))]
        try:
            while wait(threads, timeout=0.05).not_done:
                if self.watch.stop.is_set():
                    watch.stop.set()
        except KeyboardInterrupt:
            self.abandoned, self.on_progress = True, lambda progress: None
            watch.stop.set()
            wait(threads, timeout=_SECONDS_AFTER_AN_INTERRUPT)
            raise
        if self.errors:
            raise self.errors[0]

    def _take_from(self, waiting: deque[Chain], watch: Watch) -> None:
        while not self.abandoned:
            try:
                chain = waiting.popleft()
            except IndexError:
                return
            try:
                self._follow(chain, watch)
            except BaseException as error:
                self.errors.append(error)
                self.abandoned = True  # calls that are under way still finish and are saved

    def report(self) -> None:
        self.on_progress(Progress(len(self.results), len(self.failed), self.run.total))

    def _follow(self, chain: Chain, watch: Watch) -> None:
        for position, index in enumerate(chain):
            if index in self.results:
                continue
            with self.places:
                if self.abandoned:
                    return
                self.watch.raise_if_stopped()
                try:
                    earlier = [self.results[i] for i in chain[:position]]
                    self.unsaved.append(self.experiment.solve(index, earlier, watch))
                except PASSING as error:
                    self._note_failure(index, error)
                    return
            self._save()

    def _save(self) -> None:
        """All that has finished meanwhile goes in one transaction, as each one waits for the disk."""
        with self.lock:
            if self.unsaved:
                time.sleep(self.seconds_to_gather)
            if results := tuple(self.unsaved.popleft() for _ in range(len(self.unsaved))):
                store.save_run(replace(self.run, results=results))
                self.results.update({result.index: result for result in results})
                self.failed.difference_update(result.index for result in results)
                self.failures_in_a_row = 0
                self.report()

    def _note_failure(self, index: int, error: Exception) -> None:
        with self.lock:
            store.save_failure(self.run, index, str(error))
            self.failed.add(index)
            self.report()
            if isinstance(error, ContextWindowError):
                self.too_long.add(index)
                return
            if isinstance(error, DatabaseChanged):  # found before anything is paid for; other databases may be well
                return
            self.failures_in_a_row += 1
            if self.failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
                raise ModelError(
                    f"Run {self.run.id} paused after {MAX_FAILURES_IN_A_ROW} failed calls in a row, with "
                    f"{len(self.results)} of {self.run.total} examples saved. Start it again to resume. {error}"
                ) from None
