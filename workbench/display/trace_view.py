"""A trace arranged for reading: its stages, each with a line that sums it up. templates/trace.html draws them."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from workbench.methods.trace import Call, Event, Intervention, Note, ToolUse, Trace
from workbench.models.chat import text_of
from workbench.sql.text import one_line

MOST_EVENTS = 600
# Characters of a prompt. In a trace with many calls, each but the one that wrote the SQL shows only the end of its own.
_LONG_PROMPT, _BRIEF_PROMPT = 30_000, 1_200
_FEW_CALLS = 6

Labels = Mapping[str, str]  # by a candidate's SQL


class Sent(NamedTuple):
    """A prompt, or the end of a long one."""

    messages: list[tuple[str, str]]  # each role with its text; a plain prompt has no role
    left_out: int  # characters


@dataclass
class Entry:
    place: int  # in the trace
    event: Event
    times: int = 1  # of a note that came again word for word
    number: int = 0  # of a call, from 1
    is_source: bool = False  # whether it is the call that first wrote the SQL
    limit: int | None = None  # on the characters of its prompt that are shown

    @property
    def kind(self) -> str:
        return type(self.event).__name__

    @property
    def is_brief(self) -> bool:
        return self.limit == _BRIEF_PROMPT


@dataclass
class Stage:
    name: str
    entries: list[Entry] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)  # the candidates of the stage before

    def events(self, kind: type) -> list[Any]:
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]

    @property
    def candidates(self) -> list[str]:
        return [sql for note in self.events(Note) for sql in candidates_of(note)]

    @property
    def query(self) -> str:
        """The one query that it produced, unless that is the query that it was given."""
        is_one = len(set(self.candidates)) == 1 and not self._is_unchanged
        return self.candidates[0] if is_one else ""

    def summary(self, labels: Labels) -> str:
        changes = [each.kind for each in self.events(Intervention)]
        noted = (each for note in self.events(Note) for each in note.fields.items())
        parts = [
            self._candidates_in_words(labels),
            *dict.fromkeys(_field_in_words(name, value) for name, value in noted if not is_queries(name, value)),
            _tally(use.name for use in self.events(ToolUse)),
            f"{counted(len(changes), 'change')}: {_tally(changes)}" if changes else "",
        ]
        return " · ".join(filter(None, parts))

    @property
    def _is_unchanged(self) -> bool:
        return bool(self.candidates) and set(self.candidates) == set(self.earlier)

    def _candidates_in_words(self, labels: Labels) -> str:
        found = self.candidates
        if not found:
            return "no SQL" if any("candidates" in note.fields for note in self.events(Note)) else ""
        count = counted(len(found), "candidate") if len(found) > 1 else ""
        results = _tally((labels[sql] for sql in found if sql in labels), "; ")
        return " · ".join(filter(None, [count, "unchanged" if self._is_unchanged else "", results]))


def stages_of(trace: Trace, sql: str | None = None, whole: Collection[int] = ()) -> list[Stage]:
    """In order. The calls at the places in `whole` are shown in full.

    A stage that comes again beside the same neighbour, as in a loop or in several samples, joins its earlier self.
    """
    runs = [list(run) for _, run in groupby(_entries(trace, sql, whole), lambda entry: entry.event.stage)]
    names = [None, *(run[0].event.stage for run in runs), None]
    stages: list[Stage] = []
    known: dict[tuple[str, str | None, str | None], Stage] = {}
    for run, before, after in zip(runs, names, names[2:], strict=False):
        name = run[0].event.stage
        neighbours = [("after", before, name), ("before", after, name)]
        stage = next((known[each] for each in neighbours if each in known), None)
        if stage is None:
            stages.append(stage := Stage(name))
        known |= dict.fromkeys(neighbours, stage)
        for entry in run:
            _add(stage, entry)
    earlier: list[str] = []
    for stage in stages:
        stage.earlier, earlier = earlier, stage.candidates or earlier
    return stages


def _entries(trace: Trace, sql: str | None, whole: Collection[int]) -> list[Entry]:
    entries = [Entry(place, event) for place, event in enumerate(trace)]
    calls = [(entry, entry.event) for entry in entries if isinstance(entry.event, Call)]
    sources = trace.sources(sql)
    # `sources` gives copies of the calls, which share their requests with the originals.
    source = next((entry for entry, call in calls if call.request is sources[0].request), None)
    for number, (entry, _) in enumerate(calls, 1):
        entry.number, entry.is_source = number, entry is source
        if entry.place not in whole:
            entry.limit = _LONG_PROMPT if entry.is_source or len(calls) <= _FEW_CALLS else _BRIEF_PROMPT
    half = MOST_EVENTS // 2
    return entries if len(entries) <= MOST_EVENTS else entries[:half] + entries[-half:]


def _add(stage: Stage, entry: Entry) -> None:
    is_note = isinstance(entry.event, Note)
    if same := next((each for each in stage.entries if is_note and each.event == entry.event), None):
        same.times += 1
    else:
        stage.entries.append(entry)


def sent(call: Call, limit: int | None) -> Sent:
    messages = [(str(each["role"]), text_of(each)) for each in call.messages or call.request.messages]
    if not messages and call.request.prompt:
        messages = [("", call.request.prompt)]
    left_out = 0 if limit is None else max(0, sum(len(text) for _, text in messages) - limit)
    kept, to_skip = [], left_out
    for role, text in messages:
        if not to_skip or len(text) > to_skip:
            kept.append((role, text[to_skip:]))
        to_skip = max(0, to_skip - len(text))
    return Sent(kept, left_out)


def cost(calls: Sequence[Call]) -> str:
    """Their tokens and seconds, as far as they are known."""
    replies = [call.reply for call in calls]
    tokens = {"in": [each.prompt_tokens for each in replies], "out": [each.completion_tokens for each in replies]}
    known = [f"{sum(filter(None, counts)):,} {way}" for way, counts in tokens.items() if counts and None not in counts]
    seconds = sum(reply.seconds for reply in replies)
    parts = [f"tokens {', '.join(known)}" if known else "", f"{seconds:.1f} s" if seconds else ""]
    return " · ".join(filter(None, parts))


def candidates_of(event: Event) -> list[str]:
    if isinstance(event, ToolUse):
        return event.candidates
    found = event.fields.get("candidates") if isinstance(event, Note) else None
    return [sql for sql in found or () if sql] if is_queries("candidates", found) else []


def grouped(candidates: Sequence[str | None], labels: Labels) -> dict[str, dict[str | None, list[int]]]:
    """By label, each distinct query with the numbers that it has among the candidates."""
    groups: dict[str, dict[str | None, list[int]]] = {}
    for number, sql in enumerate(candidates, 1):
        groups.setdefault(labels.get(sql or "", ""), {}).setdefault(sql, []).append(number)
    return groups


def is_queries(name: str, value: object) -> bool:
    return name == "candidates" and isinstance(value, list) and all(isinstance(each, str | None) for each in value)


def is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1, default=str)


def as_line(value: object, most: int = 160) -> str:
    text = " ".join(as_text(value)[: 4 * most].split())
    return text if len(text) <= most else f"{text[:most]}…"


def query_line(sql: str) -> str:
    return as_line(one_line(sql[:2000]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _tally(words: Iterable[str], separator: str = ", ") -> str:
    return separator.join(word if count == 1 else f"{word} ×{count}" for word, count in Counter(words).items())


def _field_in_words(name: str, value: Any) -> str:
    if value == []:
        return f"no {name}"
    if name in ("tables", "columns") and is_texts(value) and len(value) > 4:
        return f"{len(value):,} {name}"
    return f"{name}: {as_line(', '.join(value) if is_texts(value) else value, 100)}"
