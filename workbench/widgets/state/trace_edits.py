"""Edits of a trace: a note as a form, the note that a picked candidate goes to, and a replay in Python and words."""

import json
from collections.abc import Iterable, Mapping, Sequence
from keyword import iskeyword
from typing import Any, Literal, NamedTuple

from workbench.display.trace_view import as_text, candidates_of, counted, is_queries, is_texts
from workbench.errors import InputError
from workbench.methods.answer import Answer
from workbench.methods.replay import editable_fields
from workbench.methods.trace import Note, ToolUse, Trace
from workbench.sql.text import one_line


class FieldForm(NamedTuple):
    """One field as a form shows it."""

    name: str
    kind: Literal["tables", "queries", "lines", "text", "json"]
    boxes: dict[str, str]  # each one's label, and its text at first

    @classmethod
    def of(cls, name: str, value: Any, tables: Iterable[str]) -> "FieldForm":
        if name == "tables" and is_texts(value):
            noted = {table.lower() for table in value}
            others = {table: "" for table in tables if table.lower() not in noted}
            return cls(name, "tables", dict.fromkeys(value, "on") | others)
        if is_queries(name, value):
            boxes = {f"Candidate {number}": sql or "" for number, sql in enumerate(value, 1)}
            return cls(name, "queries", boxes | {"Another candidate": ""})
        if is_texts(value) and all(each.strip().splitlines() == [each] for each in value):
            return cls(name, "lines", {name: "\n".join(value)})
        return cls(name, "text" if isinstance(value, str) else "json", {name: as_text(value)})

    def value(self, typed: Sequence[str]) -> Any:
        """What the boxes stand for, given the text of each."""
        if self.kind == "tables":
            if not any(typed):
                raise InputError("Tick at least one table.")
            return [table for table, tick in zip(self.boxes, typed, strict=True) if tick]
        if self.kind in ("queries", "lines"):
            items = typed if self.kind == "queries" else typed[0].splitlines()
            return [item.strip() for item in items if item.strip()]
        try:
            return json.loads(typed[0]) if self.kind == "json" else typed[0]
        except ValueError as error:
            raise InputError(f"{self.name} is not valid JSON: {error}.") from None


def selecting_note(trace: Trace, place: int) -> int | None:
    """The note to change when the user picks one of the candidates at `place`.

    It is the next note that keeps one candidate. If there is none, a note of several is itself cut down to one.
    """
    event = trace[place]
    if isinstance(event, Note) and len(set(candidates_of(event))) < 2:
        return None
    for at, later in enumerate(trace[place + 1 :], place + 1):
        if isinstance(later, Note) and "candidates" in later.fields and len(candidates_of(later)) <= 1:
            return at
    return place if isinstance(event, Note) else None


def name_or_place(trace: Trace, place: int) -> str | int:
    """An event as `Answer.replay` takes it: by its stage or its tool, unless another event answers to that too."""
    event = trace[place]
    name = event.name if isinstance(event, ToolUse) else event.stage
    editable = (each for each in trace if editable_fields(each))
    namesakes = [each for each in editable if each.stage == name or (isinstance(each, ToolUse) and each.name == name)]
    return name if len(namesakes) == 1 else place


def replay_code(where: str | int, fields: Mapping[str, Any]) -> str:
    """
    >>> replay_code("plan", {"tables": ["a"], "top k": 3})
    "answer = answer.replay('plan', tables=['a'], **{'top k': 3})"
    """
    arguments = (
        f"{name}={value!r}" if name.isidentifier() and not iskeyword(name) else f"**{{{name!r}: {value!r}}}"
        for name, value in fields.items()
    )
    return f"answer = answer.replay({where!r}, {', '.join(arguments)})"


def replay_in_words(before: Answer, after: Answer) -> str:
    known = {call.key for call in before.trace.calls}
    reused = sum(call.key in known for call in after.trace.calls)
    calls = f"{counted(reused, 'call')} reused, {len(after.trace.calls) - reused} new."
    if not after.sql:
        sql = "There is no SQL now."
    elif one_line(after.sql) == one_line(before.sql or ""):
        sql = "The SQL is the same as before."
    else:
        sql = f"The SQL is now: {one_line(after.sql)}"
    return " ".join([calls, *after.unmet, sql])
