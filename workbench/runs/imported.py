"""What another system's record of a prediction holds beside the SQL: its trace, its costs and the user's own fields."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from workbench.errors import DatasetError
from workbench.methods.trace import LAST_STAGE, Call, Event, Note, ToolUse, Trace, as_json
from workbench.methods.transcript import MAX_EVENTS
from workbench.models import Reply, Request, ToolCall
from workbench.models.chat import content_of, with_messages
from workbench.models.tools import arguments_of
from workbench.runs.result import traced

_TOOL_STAGE = "exploring"
# OpenAI's two protocols, and Anthropic's, name the counts differently.
_COUNTS = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}


def imported(record: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The fields of a Result. `where` names the record in an error."""
    record = as_json(record)
    try:
        notes, messages = (_objects(record, name) for name in ("trace", "messages"))
        trace = Trace([*_chat(messages), *(event for note in notes for event in _noted(note))])
        fields = traced(trace) | {"seconds": _number(record, "seconds") or sum(_number(n, "seconds") for n in notes)}
        if usage := _usage(record):
            fields |= usage
            fields["trace"] = _with_usage(trace, usage)
        elif not trace.calls:
            fields |= dict.fromkeys(_COUNTS)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DatasetError(f"The trace of {where} cannot be read: {cause}.") from None
    own = {name: value for name, value in record.items() if name not in ("trace", "messages", "usage", "seconds")}
    if cost := _number(record.get("usage") or {}, "cost") or sum(_number(note, "cost") for note in notes):
        own.setdefault("cost", cost)
    return fields | {"given": own}


def _objects(record: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    found = record.get(name) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise ValueError(f"`{name}` should be a list of objects")
    if len(found) > MAX_EVENTS:
        raise ValueError(f"`{name}` has more than {MAX_EVENTS:,} entries")
    return found


def _noted(note: Mapping[str, Any]) -> Iterator[Event]:
    """A note's usage is one call, of which only the counts are known."""
    stage = str(note["stage"])
    if usage := _usage(note):
        yield Call(stage, Request(""), Reply("", source="recorded", **usage))
    yield Note(stage, {name: value for name, value in note.items() if name not in ("stage", "usage", *_COUNTS)})


def _chat(messages: Sequence[Mapping[str, Any]]) -> list[Event]:
    """A call for each message of the assistant. It shows the messages since the one before."""
    events: list[Event] = []
    start = 0
    for at, message in enumerate(messages):
        if message["role"] == "assistant":
            calls = tuple(map(_tool_call, message.get("tool_calls") or ()))
            stage = str(message.get("stage") or (_TOOL_STAGE if calls else LAST_STAGE))
            reply = Reply(content_of(message), source="recorded", tool_calls=calls, **_usage(message))
            events.append(Call(stage, with_messages(Request(""), messages[start:at]), reply, is_chat=True))
            events += [ToolUse(stage, call.id, call.name, call.arguments) for call in calls]
            start = at + 1
        elif message["role"] == "tool":
            for place, use in enumerate(events):
                if (
                    isinstance(use, ToolUse)
                    and use.result is None
                    and use.id == str(message.get("tool_call_id", use.id))
                ):
                    events[place] = replace(use, result=content_of(message))
                    break
    return events


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    function = call["function"]
    arguments = arguments_of(function)
    return ToolCall(
        str(call.get("id", "")),
        function["name"],
        {"arguments": function["arguments"]} if arguments is None else arguments,
    )


def _usage(holder: Mapping[str, Any]) -> dict[str, Any]:
    usage = holder.get("usage") or holder
    counts = {name: int(_number(usage, name) or _number(usage, other)) for name, other in _COUNTS.items()}
    return counts if any(counts.values()) else {}


def _with_usage(trace: Trace, usage: Mapping[str, int]) -> Trace:
    """Tokens that are known only in total go to the last call, so that the stages add up to it."""
    if not trace.calls or any(call.reply.prompt_tokens for call in trace.calls):
        return trace
    last = trace.calls[-1]
    counted = replace(last.reply, prompt_tokens=usage["prompt_tokens"], completion_tokens=usage["completion_tokens"])
    return Trace(replace(last, reply=counted) if event is last else event for event in trace)


def _number(holder: Mapping[str, Any], name: str) -> float:
    return value if isinstance(value := holder.get(name), int | float) else 0
