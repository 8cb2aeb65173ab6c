"""The one way that widgets do slow work: on a thread, one task at a time, and stoppable."""

import logging
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from workbench.errors import Stopped, WorkbenchError
from workbench.models import Watch

T = TypeVar("T")


class Background:
    """`on_change` is called when the state below changes, and `on_text` when only `text` does."""

    def __init__(self, on_change: Callable[[], None], on_text: Callable[[], None]) -> None:
        self.lock = threading.RLock()  # held around every callback, so that a widget's state needs no other
        self.label = ""  # what is being done; empty when idle
        self.notice = ""
        self.text = ""
        self.error = ""
        self.outgoing: tuple[str, str] | None = None  # an address, and the message that waits to be sent there
        self.approved: set[str] = set()
        self._on_change = on_change
        self._on_text = on_text
        self._stop = threading.Event()
        self._idle = threading.Event()
        self._idle.set()

    def start(self, label: str, work: Callable[[Watch], T], done: Callable[[T], Any]) -> None:
        """Run `work` on a thread, then give its result to `done`. A task that is still running is stopped."""
        with self.lock:
            self._stop.set()
            stop = self._stop = threading.Event()
            self.label, self.notice, self.text, self.error = label, "", "", ""
            self.outgoing = None
            self._idle.clear()
        threading.Thread(target=self._run, args=(work, done, stop), daemon=True).start()

    def stop(self) -> None:
        """Become idle at once. Work that cannot be interrupted, such as a download, ends unseen."""
        with self.lock:
            self._stop.set()
            self.notice = "Stopped." if self.label else ""
            self.label = self.text = ""
            self.outgoing = None
            self._idle.set()

    def approve(self) -> None:
        """Let the waiting message go, and later ones to the same address."""
        with self.lock:
            self.approved.update(self.outgoing[:1] if self.outgoing else ())
            self.outgoing = None

    def wait(self, timeout: float | None = None) -> bool:
        return self._idle.wait(timeout)

    def _run(self, work: Callable[[Watch], T], done: Callable[[T], Any], stop: threading.Event) -> None:
        def on_text(piece: str) -> None:
            with self.lock:
                if not stop.is_set():
                    self.text += piece
                    self._on_text()

        def on_notice(notice: str) -> None:
            with self.lock:
                if not stop.is_set():
                    self.notice = notice
                    self._on_change()

        def on_send(address: str, message: str) -> None:
            with self.lock:
                if address not in self.approved and not self.outgoing and not stop.is_set():
                    self.outgoing = address, message
                    self._on_change()
            while address not in self.approved:
                if stop.wait(0.05):
                    raise Stopped("Nothing was sent.")

        error = ""
        try:
            result = work(Watch(on_text, on_notice, stop, on_send))
            with self.lock:
                if not stop.is_set():
                    done(result)
        except Stopped:
            pass
        except Exception as failure:
            error = in_words(failure)
        with self.lock:
            if not stop.is_set():
                self.label, self.notice, self.text, self.error = "", "", "", error
                try:
                    self._on_change()
                finally:
                    self._idle.set()


def in_words(error: Exception) -> str:
    if isinstance(error, WorkbenchError | OSError):
        return str(error)
    logging.getLogger("workbench").error("A widget action failed", exc_info=error)
    return f"Something unexpected went wrong ({type(error).__name__}: {error})."
