"""A run as a JSON file that may be committed: predictions, verdicts and costs, without any benchmark text."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from workbench.datasets import Dataset
from workbench.datasets.finding import find_dataset
from workbench.errors import DatasetError, InputError
from workbench.files import reading, write_text
from workbench.methods.trace import Call, Event, Intervention, Note, ToolUse, Trace
from workbench.models import Reply, Request
from workbench.runs.result import Result

FORMAT = "workbench-results"
FORMAT_VERSION = 3
_SHARED_FIELDS = ("tables", "columns", "candidates")

# A step's own words, and [start, end] ranges of the words of the question.
Edit = Sequence[str | Sequence[int]]
Record = dict[str, Any]
T = TypeVar("T")


def write_results(path: Path, head: Mapping[str, Any], results: Sequence[Result], dataset: Dataset) -> None:
    if path.resolve() in (dataset.path, *dataset.schema_paths):
        raise InputError(f"{path} belongs to the data set, and will not be overwritten.")
    sources = _quotable(head["settings"], dataset)
    records = [_shareable(result, dataset[result.index].question) for result in results]
    records = [_unquoted(record, sources(record)) for record in records]
    head = {"format": FORMAT, "version": FORMAT_VERSION, **head, "settings": _without_model_path(head["settings"])}
    # A result a line keeps the differences between two commits readable.
    lines = ",\n".join(map(json.dumps, records))
    write_text(path, f'{json.dumps(head)[:-1]}, "results": [\n{lines}\n]}}\n')


def read_results(path: Path, make: Callable[[dict[str, Any], tuple[Result, ...]], T]) -> T:
    """What `make` makes of the head and the results. Without the data set, words from a question read as "…"."""
    what = "a results file of the workbench (if it holds predictions, name its data set)"
    with reading(path, what, FORMAT_VERSION, FORMAT) as content:
        dataset = None
        with suppress(DatasetError):
            dataset = find_dataset(content["settings"], "")
        sources = _quotable(content["settings"], dataset)
        return make(content, tuple(_restored(_quoted(record, sources), dataset) for record in content["results"]))


def is_results(content: Any) -> bool:
    return isinstance(content, dict) and content.get("format") == FORMAT


def as_edit(text: str, question: str) -> Edit:
    """A text as what it shares with the question and what it adds.

    >>> as_edit("List the books by year, and the books.", "List the books by title.")
    [[0, 4], ' year, and', [1, 3], '.']
    """
    words = _words(text)
    matcher = SequenceMatcher(None, words, _words(question), autojunk=False)

    def edit(first: int, last: int) -> Edit:
        # Unlike a diff, this may take the same words twice, as a step that repeats the question does.
        at, start, size = matcher.find_longest_match(first, last)
        if size < 2:
            return ["".join(words[first:last])] if first < last else []
        return [*edit(first, at), [start, start + size], *edit(at + size, last)]

    return edit(0, len(words))


def apply_edit(edit: Edit, question: str | None) -> str:
    words = None if question is None else _words(question)
    return "".join(
        part if isinstance(part, str) else " …" if words is None else "".join(words[part[0] : part[1]]) for part in edit
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\s*(?:\w+|\S)|\s+", text)


def _without_model_path(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Where a model's folder lies is its owner's business. Its name and `model_origin` still tell it from others."""
    kind, _, name = settings.get("model", "").partition(":")
    return {**settings, "model": f"hf:{Path(name).name}"} if kind == "hf" and Path(name).is_absolute() else settings


def _shareable(result: Result, question: str) -> Record:
    record = {name: value for name, value in result.stored().items() if name != "evidence"}
    record["given"] = {name: value for name, value in result.given.items() if _is_a_label(value)}
    record["trace"] = Trace(_without_texts(event, question) for event in result.trace).stored()
    steps = [(as_edit(step.question, question), step.columns, step.sql) for step in result.steps]
    return {**record, "steps": steps, "seconds": round(result.seconds, 3)}


def _is_a_label(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value.split()) == 1)


def _without_texts(event: Event, question: str) -> Event:
    """Of a trace, a results file keeps the stages, the costs, the numbers, and the tables, columns and queries."""

    def unquoted(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(unquoted, value))
        if isinstance(value, str):
            return re.sub(re.escape(question.rstrip("?. ")), "…", value, flags=re.I)
        return value if isinstance(value, int | float) else None

    match event:
        case Call(reply=reply):
            costs = reply.cut_off, reply.prompt_tokens, reply.completion_tokens, round(reply.seconds, 3)
            return Call(event.stage, Request(""), Reply("", (), *costs, source="recorded"), event.purpose)
        case ToolUse():
            queries = {name: unquoted(value) for name, value in event.arguments.items() if value in event.candidates}
            return ToolUse(event.stage, "", event.name, queries)
        case Note(fields=fields):
            kept = (name for name in fields if name in _SHARED_FIELDS or isinstance(fields[name], int | float))
            return Note(event.stage, {name: unquoted(fields[name]) for name in kept})
    before, after = ("", "") if event.kind == "constraint" else unquoted([event.before, event.after])
    return Intervention(event.kind, "", before, after, event.stage)


def _restored(record: Record, dataset: Dataset | None) -> Result:
    question = dataset[record["index"]].question if dataset else None
    steps = [(apply_edit(edit, question), pairs, sql) for edit, pairs, sql in record["steps"]]
    return Result.from_stored({**record, "steps": steps})


def _quotable(settings: Mapping[str, Any], dataset: Dataset | None) -> Callable[[Record], list[str]]:
    """For a record, the benchmark questions that its prediction may repeat: its own and its demonstrations'."""

    @cache
    def pool() -> Dataset | None:
        with suppress(DatasetError):
            return (
                find_dataset(settings["pool"], str(dataset.path.parent)) if dataset and "pool" in settings else dataset
            )
        return None

    def questions(record: Record) -> list[str]:
        shown = [index for index in record["details"].get("demonstrations", ()) if index is not None]
        if dataset is None or (examples := pool()) is None:
            return []
        return [dataset[record["index"]].question, *(examples[index].question for index in shown)]

    return questions


def _unquoted(record: Record, questions: list[str]) -> Record:
    text = record["prediction"] or ""
    if not any(question.rstrip("?. ").lower() in text.lower() for question in questions):
        return record
    return {**record, "prediction": as_edit(text, "\n".join(questions))}


def _quoted(record: Record, sources: Callable[[Record], list[str]]) -> Record:
    if not isinstance(record["prediction"], list):
        return record
    return {**record, "prediction": apply_edit(record["prediction"], "\n".join(sources(record)) or None)}
