"""A trace: all that a method did on the way to its SQL, as one list of events in order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from pydantic_core import to_jsonable_python

from workbench.drawable import Drawable
from workbench.methods.replies import extract_sql
from workbench.methods.splicing import continued
from workbench.models import Reply, Request
from workbench.models.chat import as_chat, with_messages
from workbench.models.protocol import Message
from workbench.sql.text import one_line

LAST_STAGE = "answer"
# A method that runs inside another's stage has stages such as "drafts > repair".
WITHIN = " > "
_QUERY = re.compile(r"[\s(]*(?:(?:--[^\n]*\n|/\*.*?\*/)[\s(]*)*(?:SELECT|WITH)\b", re.I | re.S)
_STORED_OF_A_REQUEST = ("prompt", "begun", "instruction", "answers", "stop", "temperature", "draw", "messages", "tools")


@dataclass(frozen=True)
class Call:
    """One request to the model, and its unedited reply."""

    stage: str
    request: Request = field(repr=False)
    reply: Reply = field(repr=False)
    purpose: str = ""  # what sets it apart from the other calls of its stage
    is_chat: bool = field(default=False, repr=False)
    key: str = field(default="", repr=False)  # the request's, by which a replay finds the reply

    @property
    def messages(self) -> tuple[Message, ...]:
        """What a chat model was sent. A model that continues text was sent `request.prompt`."""
        return as_chat(self.request).messages if self.is_chat else ()


@dataclass(frozen=True)
class ToolUse:
    """A tool that the model called. `result` is None if the model was never told one."""

    stage: str
    id: str = field(repr=False)
    name: str
    arguments: Mapping[str, Any]
    result: str | None = field(default=None, repr=False)

    @property
    def candidates(self) -> list[str]:
        """The queries among its arguments."""
        return [value for value in self.arguments.values() if isinstance(value, str) and _QUERY.match(value)]


@dataclass(frozen=True)
class Note:
    """What a stage produced. Each field is also an attribute."""

    stage: str
    fields: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("fields", ()):
            raise AttributeError(f"The note has no field {name!r}.")
        return self.fields[name]


@dataclass(frozen=True)
class Intervention:
    """A place where a method changed what the model would have written."""

    kind: str  # constraint, backtrack, validate and retry, repair, spelling, check or edit
    reason: str
    before: str
    after: str
    stage: str = ""


Event = Call | ToolUse | Note | Intervention
_TYPES: dict[str, Any] = {"call": Call, "tool": ToolUse, "note": Note, "intervention": Intervention}


class Trace(tuple[Event, ...], Drawable):
    """Events in order: each is a `Call`, a `ToolUse`, a `Note` or an `Intervention`, and has a `stage`."""

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple(event for event in self if isinstance(event, Call))

    @property
    def interventions(self) -> tuple[Intervention, ...]:
        return tuple(event for event in self if isinstance(event, Intervention))

    @property
    def known(self) -> tuple[tuple[str, Reply], ...]:
        """Its replies, as `Watch.known` takes them."""
        return tuple((call.key, call.reply) for call in self.calls if call.key)

    def sources(self, sql: str | None) -> list[Call]:
        """The calls that wrote a query and the drafts that it was mended from, in order; else the last call.

        A call that went on from a given start has the whole text as its reply.
        """
        events, wanted = list(self._with_whole_replies())[::-1], _plain(sql)
        calls = [event for event in events if isinstance(event, Call)]
        found: list[Call] = []
        for event in events:
            if isinstance(event, Intervention) and event.kind != "constraint" and _plain(event.after) == wanted:
                found += islice((call for call in calls if _wrote(call, wanted)), 1)
                wanted = _plain(event.before)
            elif isinstance(event, Call) and _wrote(event, wanted):
                found.append(event)
                break
        return found[::-1] or calls[:1]

    def stored(self) -> list[dict[str, Any]]:
        return list(map(_stored, self))

    @classmethod
    def from_stored(cls, stored: Sequence[Mapping[str, Any]]) -> "Trace":
        return cls(map(_restored, stored))

    def _with_whole_replies(self) -> Iterator[Event]:
        earlier = Reply("")
        for event in self:
            if isinstance(event, Call):
                earlier = continued(earlier, event.request.begun, event.reply) if event.request.begun else event.reply
                event = replace(event, reply=earlier)
            yield event


def as_json(value: Any) -> Any:
    """A copy made of plain values, which is the same in every process. Any other object is given as its text."""
    if isinstance(value, Mapping):
        return {str(key): as_json(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=str)
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    return to_jsonable_python(value, fallback=_described, bytes_mode="hex", inf_nan_mode="null")


def _described(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else re.sub(r" at 0x\w+", "", str(value))


def _plain(sql: str | None) -> str:
    return one_line(sql or "").strip("; ")


def _wrote(call: Call, sql: str) -> bool:
    return bool(sql) and _plain(extract_sql(call.reply.text)) == sql


def _stored(event: Event) -> dict[str, Any]:
    stored = {"type": next(name for name, kind in _TYPES.items() if isinstance(event, kind)), **vars(event)}
    if isinstance(event, Call):
        request = {name: value for name in _STORED_OF_A_REQUEST if (value := getattr(event.request, name))}
        stored["request"] = request | {"prompt": "" if event.request.messages else event.request.prompt}
        stored["reply"] = event.reply.stored() | {"source": event.reply.source}
    return stored


def _restored(stored: Mapping[str, Any]) -> Event:
    fields = {name: value for name, value in stored.items() if name != "type"}
    if stored["type"] == "call":
        given: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored["request"].items()}
        request, reply = Request(**given), dict(stored["reply"])
        fields["request"] = with_messages(request, request.messages) if request.messages else request
        fields["reply"] = Reply.from_stored(reply, reply.pop("source"))
    return _TYPES[stored["type"]](**fields)
