"""The text of calls that are under way at once, passed on as if they had been made in turn."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from workbench.models import Watch


class InOrder:
    """The earliest unfinished call streams. What a later one writes is held until those before it have ended."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: deque[deque[Callable[[], None] | None]] = deque()  # for each call; None is its end

    def place(self, watch: Watch) -> tuple[Watch, Callable[[], None]]:
        """A watch for the next call, and the function that ends it."""
        own: deque[Callable[[], None] | None] = deque()
        with self._lock:
            self._held.append(own)

        def add(event: Callable[[], None] | None) -> None:
            with self._lock:
                own.append(event)
                self._pass_on()

        return replace(
            watch,
            on_text=lambda piece: add(partial(watch.on_text, piece)),
            on_thought=lambda piece: add(partial(watch.on_thought, piece)),
        ), partial(add, None)

    def _pass_on(self) -> None:
        while self._held and self._held[0]:
            if event := self._held[0].popleft():
                event()
            else:
                self._held.popleft()
