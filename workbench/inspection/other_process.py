"""Calling functions in a second Python process. Long work on a thread would halve the speed of the whole kernel."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# The standard library's pool would fork a kernel that has threads, or run the user's script again.
from loky import BrokenProcessPool, ProcessPoolExecutor

from workbench.errors import WorkbenchError

_SECONDS_IDLE = 30  # after which it ends by itself, as it must when this process is killed


@contextmanager
def other_process() -> Iterator[Callable[..., Any]]:
    """Gives a function like `operator.call`. The process ends with the block, and ignores a Ctrl-C meant for a cell."""
    pool = ProcessPoolExecutor(
        1, timeout=_SECONDS_IDLE, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )

    def call(function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            raise WorkbenchError(f"The background process ended unexpectedly: {' '.join(str(error).split())}") from None

    try:
        yield call
    finally:
        pool.shutdown(kill_workers=True)
