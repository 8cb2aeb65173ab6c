"""Calls that go on after their caller has stopped, so that a run which resumes does not pay for them twice."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from workbench.errors import Stopped
from workbench.models.protocol import Reply, Watch

SECONDS_TO_FINISH = 60
T = TypeVar("T")

_LEFT_BEHIND: dict[str, tuple[Future[Reply], threading.Event]] = {}


def seen_through(key: str, call: Callable[[Watch], Reply], watch: Watch) -> Reply:
    """Stop returns at once. The call gets a while longer, and whoever asks the same meanwhile takes it over."""
    while True:
        watch.raise_if_stopped()
        left_behind = _LEFT_BEHIND.pop(key, None)
        future, give_up = left_behind or _started(call, watch)
        try:
            while not wait([future], timeout=0.05).done:
                watch.raise_if_stopped()
        except BaseException:
            _leave(key, future, give_up)
            raise
        if not give_up.is_set():
            return future.result()
        with suppress(Stopped):
            return future.result()


def in_background(work: Callable[[], T]) -> Future[T]:
    """On a thread that, unlike a pool's, does not keep an interrupted program from ending."""
    future: Future[T] = Future()

    def finish() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=finish, daemon=True).start()
    return future


def _started(call: Callable[[Watch], Reply], watch: Watch) -> tuple[Future[Reply], threading.Event]:
    give_up = threading.Event()
    return in_background(lambda: call(replace(watch, stop=give_up))), give_up


def _leave(key: str, future: Future[Reply], give_up: threading.Event) -> None:
    timer = threading.Timer(SECONDS_TO_FINISH, give_up.set)
    timer.daemon = True
    timer.start()
    _LEFT_BEHIND[key] = future, give_up
    future.add_done_callback(lambda _: timer.cancel())
    future.add_done_callback(lambda _: _LEFT_BEHIND.pop(key, None))
