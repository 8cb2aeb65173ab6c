"""The edits of a replay: which event of a trace the user changed, and to what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from workbench.errors import InputError
from workbench.methods.trace import Event, Note, ToolUse, Trace


@dataclass(frozen=True, eq=False)
class Override:
    event: Note | ToolUse  # as it was
    place: int  # in the trace
    fields: Mapping[str, Any]
    is_for_the_stage: bool  # whether it holds for every note of the stage, whatever that says

    def fits(self, event: Event) -> bool:
        if isinstance(self.event, ToolUse):
            return isinstance(event, ToolUse) and _use(event) == _use(self.event)
        if (
            not isinstance(event, Note)
            or event.stage != self.event.stage
            or not self.fields.keys() <= set(event.fields)
        ):
            return False
        return self.is_for_the_stage or all(event.fields[name] == self.event.fields[name] for name in self.fields)


def overrides_with(
    earlier: Sequence[Override], trace: Trace, where: str | int, fields: Mapping[str, Any]
) -> tuple[Override, ...]:
    """The edits so far and one more. Those of later events are dropped, as they would hide what follows from it."""
    editable = {at: event for at, event in enumerate(trace) if isinstance(event, Note | ToolUse)}
    if isinstance(where, Integral):
        places = [at for at in editable if where in (at, at - len(trace))]
    else:
        places = [at for at, event in editable.items() if where in (event.stage, getattr(event, "name", event.stage))]
    if not places:
        stages = ", ".join(dict.fromkeys(event.stage for event in editable.values()))
        known = f"Choose from {stages}." if stages else "The method noted nothing with model.note, and used no tool."
        raise InputError(f"The trace has no note or tool use at {where!r}. {known}")
    place = next((at for at in places if fields and fields.keys() <= set(editable_fields(editable[at]))), None)
    if place is None:
        names = dict.fromkeys(name for at in places for name in editable_fields(editable[at]))
        raise InputError(f"Give a new value for a field of {where!r}: {', '.join(names) or 'it has none'}.")
    event = editable[place]
    for name, value in fields.items():
        old = editable_fields(event)[name]
        if isinstance(old, list | str) and isinstance(old, str) != isinstance(value, str):
            raise InputError(f"{name} is {'a text' if isinstance(old, str) else 'a list'}, not {value!r:.80}.")
    # A second edit of one event is matched by what the method gives, which the trace no longer shows.
    same = next((each for each in earlier if each.place == place), None)
    new = Override(
        same.event if same else event, place, fields, isinstance(where, str) or bool(same and same.is_for_the_stage)
    )
    return (*(each for each in earlier if each.place <= place), new)


def editable_fields(event: Event) -> Mapping[str, Any]:
    """What a replay can change: a note's fields, and the result of a tool that the model was told."""
    if isinstance(event, ToolUse) and event.result is not None:
        return {"result": event.result}
    return event.fields if isinstance(event, Note) else {}


def _use(event: ToolUse) -> tuple[object, ...]:
    return event.id, event.name, event.arguments
