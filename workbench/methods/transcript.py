"""The `model` that a method calls. It streams, can be stopped, and keeps the trace, from any thread."""

import json
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import wait
from copy import copy
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeVar

from workbench.errors import InputError, Stopped
from workbench.methods.in_order import InOrder
from workbench.methods.replay import Override
from workbench.methods.trace import LAST_STAGE, WITHIN, Call, Event, Note, ToolUse, Trace, as_json
from workbench.models import Model, Reply, Request, Watch
from workbench.models.background import in_background
from workbench.models.chat import content_of, with_messages
from workbench.models.loading import local_model
from workbench.models.protocol import Message, follows_grammars, speaks_chat
from workbench.models.tools import Tool, schema_of

T = TypeVar("T")

MAX_EVENTS = 10_000
_SECONDS_TO_STOP = 0.5
_OF_A_REQUEST = {each.name for each in fields(Request)}


class Transcript:
    """`decoding` is the user's, and comes before a method's own settings. `overrides` are the edits of a replay."""

    def __init__(
        self, model: Model, watch: Watch, decoding: Mapping[str, Any] | None = None, overrides: Sequence[Override] = ()
    ) -> None:
        self.model, self.watch, self.decoding, self.overrides = model, watch, decoding or {}, overrides
        self.hints: tuple[str, ...] = ()  # text that any reply is likely to hold, such as the query before an edit
        self.stops: list[Stopped] = []
        self.used: list[Override] = []
        self._events: list[Event] = []
        self._known: dict[str, deque[Reply]] = defaultdict(deque)
        for key, reply in watch.known:
            self._known[key].append(reply)
        self._samples: tuple[tuple[int, int, float], ...] = ()
        self._outer = ""
        self._told: dict[tuple[str, str, int], str] = {}  # by a tool call's id and true result, what the model is told
        self._in_order, self._lock, self._has_called = InOrder(), threading.RLock(), False

    @property
    def follows_grammars(self) -> bool:
        return follows_grammars(self.model)

    @property
    def trace(self) -> Trace:
        """An event that names no stage belongs to that of the next note."""
        events, stage = [], LAST_STAGE
        for event in self._events[::-1]:
            stage = event.stage if isinstance(event, Note) else stage
            events.append(event if event.stage else replace(event, stage=stage))
        return Trace(events[::-1])

    def __call__(
        self,
        prompt: str | Sequence[Message],
        *,
        tools: Iterable[Tool] | None = (),
        system: str = "",
        stage: str = "",
        purpose: str = "",
        stop: Iterable[str] | None = (),
        **settings: Any,
    ) -> Reply:
        """Ask with a text or a list of messages.

        It takes `max_tokens`, `stop`, `temperature` and `draw`. A setting that we do not know goes to the server.
        """
        for number, of, temperature in self._samples[::-1]:
            settings |= {"temperature": temperature, "draw": settings.get("draw", 0) * of + number}
        settings |= self.decoding
        if settings.pop("n", 1) != 1:
            raise InputError("A call gives one reply, so n must be 1. For several, call with draw=0, draw=1 and so on.")
        extra = {name: settings.pop(name) for name in list(settings) if name not in _OF_A_REQUEST}
        settings = {"extra": extra, **settings, "chosen": tuple(self.decoding)}
        settings["stop"] = (stop,) if isinstance(stop, str) else tuple(stop or ())
        settings["tools"] = tuple(map(schema_of, tools or ()))
        if isinstance(prompt, str) and prompt and not (system or settings["tools"]):
            return self._ask(Request(prompt, **settings), stage, purpose)
        seen: Counter[object] = Counter()
        messages = [self._with_result_noted(message, seen) for message in _messages(prompt, system)]
        return self._ask(with_messages(Request("", **settings), messages), stage, purpose)

    def note(self, stage: str, /, **fields: Any) -> Note:
        """Say what a stage produced, such as `tables`, `columns` or `candidates`.

        It gives the note back. In a replay that is the note as the user edited it, so go on from what it gives.
        """
        if not isinstance(stage, str) or not stage.strip():
            raise InputError(f"A note starts with the name of its stage, not {stage!r:.80}.")
        stage = self._outer + stage
        fields |= self._overridden(Note(stage, as_json(fields)))
        self.add(Note(stage, as_json(fields)))
        return Note(stage, fields)

    def add(self, *events: Event) -> None:
        if len(self._events) >= MAX_EVENTS:
            raise InputError(
                f"The method has made {MAX_EVENTS:,} calls and notes for one question, which is the limit."
            )
        self._events += events

    def sampling(self, number: int, of: int, temperature: float) -> "Transcript":
        """The same model and trace, for the sample `number` of several: each call is drawn at `temperature`."""
        other = copy(self)
        other._samples = (*self._samples, (number, of, temperature))
        return other

    def within(self, stage: str) -> "Transcript":
        """The same model and trace, for a method that runs inside `stage`. Its own stages are named under that."""
        other = copy(self)
        other._outer = self._outer + stage + WITHIN
        return other

    def each(self, parts: Iterable[Callable[["Transcript"], T]]) -> list[T]:
        """What `[part(model) for part in parts]` gives, with its events and its streamed text in the same order.

        On a local model each part has a thread, so that their calls share the network's passes.
        """
        if local_model(self.model) is None:
            return [part(self) for part in parts]
        stop, branches, futures = threading.Event(), [], []
        try:
            self.watch.raise_if_stopped()
            for part in parts:
                with self._lock:
                    branches.append(branch := copy(self))
                    branch.watch, end = self._in_order.place(replace(self.watch, stop=stop))
                    branch._events, branch._in_order, branch.stops = [], InOrder(), []
                    self._has_called = True
                futures.append(in_background(partial(branch._do, part, end)))
            for future in futures:
                while not wait([future], timeout=0.05).done:
                    self.watch.raise_if_stopped()
                future.result()
        except Stopped as error:
            self.stops.append(error)
            raise
        finally:
            stop.set()
            wait(futures, timeout=_SECONDS_TO_STOP)
            self._events += [event for branch in branches for event in branch._events]
        return [future.result() for future in futures]

    def raise_if_stopped(self) -> None:
        """A Stop gets through a method even where an `except Exception` has caught it."""
        if self.stops:
            raise self.stops[0]

    def _do(self, part: Callable[["Transcript"], T], end: Callable[[], None]) -> T:
        try:
            result = part(self)
        finally:
            end()
        self.raise_if_stopped()
        return result

    def _ask(self, request: Request, stage: str, purpose: str) -> Reply:
        key = request.key(self.model.id)
        stage = stage and self._outer + stage
        with self._lock:
            watch, end = self._in_order.place(self.watch)
            follows_a_call, self._has_called = self._has_called or bool(self._samples), True
            known = self._known[key].popleft() if self._known[key] else None
        try:
            watch.raise_if_stopped()
            if follows_a_call:
                watch.on_text(f"\n\n[{purpose or stage.capitalize() or 'Answer'}]\n{request.begun}")
            if known:
                watch.on_text(known.text)
                reply = replace(known, source="cached") if known.source == "live" else known
            else:
                reply = self.model.complete(replace(request, hints=(*request.hints, *self.hints)), watch)
        except Stopped as error:
            self.stops.append(error)
            raise
        finally:
            end()
        uses = (ToolUse(stage, call.id, call.name, as_json(call.arguments)) for call in reply.tool_calls)
        self.add(Call(stage, request, reply, purpose, speaks_chat(self.model, request), key), *uses)
        return reply

    def _with_result_noted(self, message: Message, seen: Counter[object]) -> Message:
        """A tool's result joins the trace when the model is first told it. A replay may tell the model another."""
        if message["role"] != "tool":
            return message
        call_id, result = str(message.get("tool_call_id")), content_of(message)
        seen[call_id, result] += 1  # some servers give every turn's call the same id
        told = call_id, result, seen[call_id, result]
        with self._lock:
            for at, event in enumerate(self._events if told not in self._told else ()):
                if isinstance(event, ToolUse) and event.id == call_id and event.result is None:
                    self._told[told] = self._overridden(event).get("result", result)
                    self._events[at] = replace(event, result=self._told[told])
                    break
        return message if self._told.get(told, result) == result else {**message, "content": self._told[told]}

    def _overridden(self, event: Note | ToolUse) -> dict[str, Any]:
        fitting = [override for override in self.overrides if override.fits(event)]
        self.used += fitting
        return {name: copy(value) for override in fitting for name, value in override.fields.items()}


def _messages(prompt: Any, system: str) -> list[Message]:
    """A copy, since a loop goes on to change its list. A tool's result that is no text is written as JSON."""
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    is_list = isinstance(messages, list | tuple) and all(isinstance(m, Mapping) and "role" in m for m in messages)
    if not prompt or not is_list:
        raise InputError(f"A prompt is a text, or a list of messages that each have a role; not {prompt!r:.80}.")
    copies = as_json([{"role": "system", "content": system}, *messages] if system else messages)
    for message in copies:
        content = message.get("content")
        is_parts = isinstance(content, list) and content and all(isinstance(p, dict) and "text" in p for p in content)
        if message["role"] == "tool" and not isinstance(content, str) and not is_parts:
            message["content"] = json.dumps(content, ensure_ascii=False)
    return copies
