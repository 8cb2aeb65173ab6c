"""Examples from the JSON records of each benchmark, told apart by their fields."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from workbench.datasets.catalog import GOALS
from workbench.datasets.dataset import Example, GoldStep
from workbench.errors import DatasetError
from workbench.sql.text import close_operators

Record = dict[str, Any]
_GOLD_FIELDS = ("query", "SQL", "sql")
_SPIDERS_FIELDS = {"query_toks", "question_toks", "utterance_toks", "SpiderSynQuestion"}
_VARIABLE = re.compile(r"\b[a-z_]+\d+\b")


def read_examples(path: Path, records: list[Record], part: str | None = None) -> list[Example]:
    """The examples of one file. `part` picks a split where one file holds several, as GeoQuery's does."""
    examples: list[Example] = []
    for number, record in enumerate(records):
        try:
            if "interaction" in record:
                found = _goal(record) if part == GOALS else _turns(record, number)
            elif "sentences" in record:
                found = _filled_templates(record, path.stem, part)
            elif "original_utterance" in record:
                found = _captioned_query(record)
            else:
                found = _question(record)
            examples.extend(Example(index=len(examples), **fields) for fields in found)
        except KeyError as error:
            raise DatasetError(f"Record {number + 1} of {path} has no text in {error.args[0]!r}.") from None
        except (TypeError, IndexError, AttributeError):
            raise DatasetError(f"Record {number + 1} of {path} is not in a known layout.") from None
    return examples


def golds_of(value: object) -> Record:
    """An example's fields for one gold query, for a list of queries that are all right, or for none."""
    queries: list[Any] = (value if isinstance(value, list) else [value]) if value else [""]
    if not all(isinstance(query, str) for query in queries):
        raise KeyError(_GOLD_FIELDS[0])
    first, *others = dict.fromkeys(query.strip() for query in queries)
    return {"sql": first, "other_golds": tuple(filter(None, others))}


def extras_of(record: Record) -> Record:
    """An example's evidence, its difficulty, and whatever else its record says that a table can be sliced by."""
    evidence = record.get("evidence") or ""
    plain = {name: value for name, value in record.items() if isinstance(value, str | int | float)}
    return {
        "evidence": " ".join(map(str, evidence)) if isinstance(evidence, list) else str(evidence),
        "difficulty": str(record.get("difficulty") or ""),
        "fields": {name: value for name, value in plain.items() if name not in _GOLD_FIELDS},
    }


def benchmark_of(record: Record) -> str | None:
    """The benchmark whose own fields a record has, whatever its file is called."""
    if "evidence" in record and "SQL" in record:
        return "bird"
    first_turn = (record.get("interaction") or [{}])[0]
    return "spider" if _SPIDERS_FIELDS & {*record, *first_turn} else None


def _question(record: Record) -> Iterator[Record]:
    yield {
        "question": _text(record, "question", "SpiderSynQuestion"),
        **golds_of(next((record[name] for name in _GOLD_FIELDS if isinstance(record.get(name), str | list)), None)),
        "db_id": _text(record, "db_id"),
        "steps": tuple(GoldStep(_text(step, "question"), _text(step, "query")) for step in record.get("steps") or ()),
        **extras_of(record),
    }


def _turns(record: Record, dialogue: int) -> Iterator[Record]:
    for position, turn in enumerate(record["interaction"]):
        yield {
            "question": _text(turn, "utterance"),
            "sql": close_operators(_text(turn, "query")),
            "db_id": _text(record, "database_id"),
            "dialogue": dialogue,
            "turn": position,
        }


def _goal(record: Record) -> Iterator[Record]:
    if goal := record.get("final"):
        sql = close_operators(_text(goal, "query"))
        yield {"question": _text(goal, "utterance"), "sql": sql, "db_id": _text(record, "database_id")}


def _captioned_query(record: Record) -> Iterator[Record]:
    yield {
        "question": _text(record, "original_utterance"),
        "sql": close_operators(_text(record, "query")),
        "db_id": record.get("db_id") or "",
        "captions": tuple(record.get("kept") or record["final"]),
    }


def _filled_templates(record: Record, db_id: str, part: str | None) -> Iterator[Record]:
    # A variable that occurs only in the SQL is blank in the sentence, and takes the template's example.
    defaults = {variable["name"]: variable["example"] for variable in record["variables"]}
    for sentence in record["sentences"]:
        if part in (None, sentence["question-split"]):
            values = defaults | {name: value for name, value in sentence["variables"].items() if value}
            # Of the queries listed as equivalent, the first can name a variable that has no value.
            template = min(record["sql"], key=lambda sql: not values.keys() >= set(_VARIABLE.findall(sql)))
            yield {
                "question": _fill(_text(sentence, "text"), values, str),
                "sql": _fill(template, values, lambda value: value.replace('"', '""')),
                "db_id": db_id,
            }


def _fill(template: str, values: dict[str, str], written: Callable[[str], str]) -> str:
    return re.sub(r"\w+", lambda word: written(values.get(word[0], word[0])), template)


def _text(record: Record, *names: str) -> str:
    for name in names:
        if isinstance(record.get(name), str):
            return record[name].strip()
    raise KeyError(names[0])
