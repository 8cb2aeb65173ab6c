"""The `model` that a method calls. It streams, can be stopped, and keeps every call, from any thread."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import wait
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from workbench.errors import InputError, Stopped
from workbench.methods.in_order import InOrder
from workbench.models import Model, Reply, Request, Watch
from workbench.models.background import in_background
from workbench.models.chat import chat_instruction
from workbench.models.loading import local_model
from workbench.sql.dialects import SQLITE, Dialect

T = TypeVar("T")

_SECONDS_TO_STOP = 0.5
_OF_A_REQUEST = {each.name for each in fields(Request)}


class Exchange(NamedTuple):
    purpose: str
    request: Request
    reply: Reply


@dataclass
class Transcript:
    model: Model
    watch: Watch
    decoding: Mapping[str, Any] = field(default_factory=dict)  # the user's, which come before a method's own
    exchanges: list[Exchange] = field(default_factory=list)
    stopped: Stopped | None = None
    dialect: Dialect = SQLITE
    hints: tuple[str, ...] = ()  # text that any reply is likely to hold, such as the query before an edit

    def __post_init__(self) -> None:
        self._in_order = InOrder()
        self._has_called = False
        self._lock = threading.Lock()

    @property
    def replies(self) -> tuple[Reply, ...]:
        return tuple(exchange.reply for exchange in self.exchanges)

    def __call__(
        self, prompt: str, *, stop: Iterable[str] | None = (), purpose: str = "Answer", **settings: Any
    ) -> Reply:
        """Takes `max_tokens`, `stop`, `temperature` and `draw`. A setting that we do not know goes to the server."""
        if not isinstance(prompt, str) or not prompt:
            raise InputError(f"A prompt is text, and not empty; the method gave {prompt!r:.80}.")
        settings |= self.decoding
        extra = {name: settings.pop(name) for name in list(settings) if name not in _OF_A_REQUEST}
        stops = (stop,) if isinstance(stop, str) else tuple(stop or ())
        return self.ask(
            Request(prompt, stop=stops, **{"extra": extra, **settings, "chosen": tuple(self.decoding)}), purpose
        )

    def ask(self, request: Request, purpose: str = "Answer") -> Reply:
        if self.dialect != SQLITE and not request.instruction:
            request = replace(request, instruction=chat_instruction().replace(SQLITE.name, self.dialect.name))
        with self._lock:
            watch, end = self._in_order.place(self.watch)
            follows_a_call, self._has_called = self._has_called, True
        try:
            watch.raise_if_stopped()
            if follows_a_call:
                watch.on_text(f"\n\n[{purpose}]\n{request.begun}")
            reply = self.model.complete(replace(request, hints=(*request.hints, *self.hints)), watch)
        except Stopped as error:
            self.stopped = error
            raise
        finally:
            end()
        self.exchanges.append(Exchange(purpose, request, reply))
        return reply

    def each(self, parts: Iterable[Callable[["Transcript"], T]]) -> list[T]:
        """What `[part(model) for part in parts]` gives, with its calls and its streamed text in the same order.

        On a local model each part has a thread, so that their calls share the network's passes.
        """
        if local_model(self.model) is None:
            return [part(self) for part in parts]
        stop, branches, futures = threading.Event(), [], []
        try:
            self.watch.raise_if_stopped()
            for part in parts:
                with self._lock:
                    watch, end = self._in_order.place(replace(self.watch, stop=stop))
                    branches.append(branch := replace(self, watch=watch, exchanges=[]))
                    branch._has_called, self._has_called = self._has_called, True
                futures.append(in_background(partial(branch._do, part, end)))
            for future in futures:
                while not wait([future], timeout=0.05).done:
                    self.watch.raise_if_stopped()
                future.result()
        except Stopped as error:
            self.stopped = error
            raise
        finally:
            stop.set()
            wait(futures, timeout=_SECONDS_TO_STOP)
            self.exchanges += [exchange for branch in branches for exchange in branch.exchanges]
        return [future.result() for future in futures]

    def _do(self, part: Callable[["Transcript"], T], end: Callable[[], None]) -> T:
        try:
            result = part(self)
        finally:
            end()
        if self.stopped:  # which an `except Exception` of the part's has hidden
            raise self.stopped
        return result
