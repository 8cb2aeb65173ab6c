"""Noticing what another notebook stores while a run is on show."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.errors import WorkbenchError

_SECONDS_BETWEEN_LOOKS = 1.0


def watch_files(paths: Sequence[Path], on_change: Callable[[], object]) -> threading.Event:
    """Call `on_change` on a thread after any of the files has changed, until the returned event is set."""
    stop = threading.Event()

    def watch(last: object) -> None:
        while not stop.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(WorkbenchError, OSError):  # it is tried again at the next look
                if (now := _written(paths)) != last:
                    on_change()
                    last = now

    threading.Thread(target=watch, args=(_written(paths),), daemon=True).start()
    return stop


def _written(paths: Sequence[Path]) -> list[int]:
    return [path.stat().st_mtime_ns for path in paths if path.exists()]
