"""Predictions as people have them: a query a line, JSON, JSON Lines, CSV, a folder of files, or a Python list."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from workbench.datasets.dataset import Dataset
from workbench.datasets.pairing import paired
from workbench.datasets.prediction_tables import (
    Entry,
    entries_of_json,
    entries_under_header,
    entries_without_header,
    id_text,
    is_query,
)
from workbench.datasets.reading import parse_json, read_text
from workbench.datasets.submissions import BIRD_SEPARATOR, FOLDER_SUFFIXES, NO_SQL
from workbench.errors import DatasetError

_EXPECTS_A_NAME = re.compile(r"(\bFROM|\bJOIN|,)\s*$", re.IGNORECASE)

# A file or a folder; or queries or records in a list, a dict by id, or a DataFrame.
PredictionSource = str | os.PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class Prediction:
    sql: str  # empty where the system gave none
    record: Mapping[str, Any] = field(default_factory=dict)  # its whole row or object, with any trace
    table: str | None = None  # a result as CSV text, where that was given in place of a query


@dataclass(frozen=True)
class Predictions:
    """A system's predictions, each paired with its example."""

    name: str  # of the system, or else of its file
    by_index: Mapping[int, Prediction]  # an example that the system did not answer is left out
    notices: tuple[str, ...] = ()  # what a reader of the scores should know


def load_predictions(source: PredictionSource, dataset: Dataset) -> Predictions:
    """`FILE#NAME` picks one of several systems in a file."""
    if not isinstance(source, str | os.PathLike):
        content = source.to_dict("records") if hasattr(source, "columns") else source  # type: ignore[union-attr]
        entries = entries_of_json(dict(content) if isinstance(content, Mapping) else list(content), "The list")
        return _predictions("predictions", entries, dataset, "The list")
    path, system = file_and_system(source)
    if path.is_dir():
        return _from_folder(path, dataset)
    text = read_text(path)
    if path.suffix.lower() in (".json", ".jsonl") or re.match(r'\s*(\[\s*["\[{]|\{\s*")', text):
        entries = entries_of_json(parse_json(text, path), path.name, system)
    else:
        entries = _entries_of_text(text, path, dataset)
    found = _predictions(system or path.stem, entries, dataset, path.name)
    says_none = NO_SQL in text or "----- bird -----" in text  # as our own exports do
    if not says_none and not any(re.search(r"(?i)\b(select|from)\b", entry.sql) for entry in entries):
        raise DatasetError(f"No prediction in {path.name} holds a query. Name the field with the SQL 'prediction'.")
    return found


def read_predictions(source: PredictionSource, dataset: Dataset) -> list[str]:
    """One query for each example, in order; "" where a system gave none."""
    found = load_predictions(source, dataset).by_index
    return [found[example.index].sql if example.index in found else "" for example in dataset]


def file_and_system(path: str | os.PathLike[str]) -> tuple[Path, str | None]:
    file, mark, system = os.fspath(path).rpartition("#")
    whole = Path(path).expanduser()
    return (Path(file).expanduser(), system) if mark and not whole.exists() else (whole, None)


def _predictions(name: str, entries: list[Entry], dataset: Dataset, source: str) -> Predictions:
    entries = _with_tagged_databases(entries, dataset)
    places = paired(entries, dataset, source)
    found = {
        index: Prediction(_query(entries[place].sql, dataset[index].db_id), entries[place].record)
        for index, place in sorted(places.items())
    }
    return _with_notices(name, found, len(entries) - len(set(places.values())), dataset, source)


def _from_folder(folder: Path, dataset: Dataset) -> Predictions:
    """Of `ID.sql` and `ID.csv`, the query is taken if its database is here, and otherwise the result."""
    if not dataset.id_field:
        raise DatasetError(f"{folder} is a folder, but the examples of {dataset.name} have no ids to name files by.")
    files = {(file.stem, file.suffix.lower()): file for file in folder.glob("[!.]*")}
    ids = {example.index: id_text(example.fields[dataset.id_field]) for example in dataset}
    found = {}
    for index, name in ids.items():
        example, query, table = dataset[index], files.get((name, ".sql")), files.get((name, ".csv"))
        if table and example.gold_tables and not (query and example.db_id in dataset.database_paths):
            found[index] = Prediction(_query(read_text(query)) if query else "", table=read_text(table))
        elif query:
            found[index] = Prediction(_query(read_text(query)))
    if not found:
        raise DatasetError(f"{folder} holds no prediction for {dataset.name}, such as {ids[0]}.sql.")
    others = {name for name, suffix in files if suffix in FOLDER_SUFFIXES} - set(ids.values())
    return _with_notices(folder.resolve().name, found, len(others), dataset, folder.resolve().name)


def _with_notices(name: str, found: dict[int, Prediction], unused: int, dataset: Dataset, source: str) -> Predictions:
    kept = {index: prediction for index, prediction in found.items() if index not in dataset.set_aside}
    notices, asked = [], len(dataset) - len(dataset.set_aside)
    if len(kept) < asked:
        notices.append(f"{source} answers {len(kept):,} of the {asked:,} questions, and only those are scored.")
    if unused:
        notices.append(f"Predictions that fit no question of {dataset.name} are left out: {unused:,} in {source}.")
    return Predictions(name, kept, tuple(notices))


def _query(text: str, db_id: str = "") -> str:
    head, tab, tail = text.rstrip().rpartition("\t")
    if tab and tail.strip() == db_id and not _EXPECTS_A_NAME.search(head):
        text = head
    return "" if text.strip() == NO_SQL else text.strip()


def _entries_of_text(text: str, path: Path, dataset: Dataset) -> list[Entry]:
    is_table = path.suffix.lower() in (".csv", ".tsv")
    if is_table and (headed := entries_under_header(text, path)) is not None:
        return headed
    # A spreadsheet saves a table as .txt too, with its quotes and its own order of columns.
    table = entries_without_header(text, path, dataset.db_ids)
    if table and (is_table or (len(table) == len(dataset) and table[0].db_id)):
        return table
    if is_table and not is_query(text):
        raise DatasetError(f"{path.name} has no header row with a column named 'prediction', 'pred' or 'sql'.")
    return list(map(Entry, _lines(text, dataset, path)))


def _lines(text: str, dataset: Dataset, path: Path) -> list[str]:
    """A blank line is a break between dialogues, padding, or an empty prediction: whichever makes the count right."""
    lines = text.removesuffix("\n").split("\n") if text else []
    filled = [line for line in lines if line.strip()]
    if len(filled) == len(dataset):
        _check_dialogue_lengths(lines, dataset, path)
        return filled
    with_breaks = [example.index + (example.dialogue or 0) for example in dataset]
    for places in (with_breaks, range(len(dataset))):
        unused = set(range(len(lines))).difference(places)
        if len(lines) > places[-1] and not any(lines[place].strip() for place in unused):
            return [lines[place] for place in places]
    return filled


def _check_dialogue_lengths(lines: list[str], dataset: Dataset, path: Path) -> None:
    lengths = [len(list(block)) for filled, block in groupby(lines, key=lambda line: bool(line.strip())) if filled]
    if len(lengths) == len(dataset.dialogues):
        for number, (length, turns) in enumerate(zip(lengths, dataset.dialogues, strict=True), 1):
            if length != len(turns):
                raise DatasetError(f"Dialogue {number} of {path.name} has {length} predictions for {len(turns)} turns.")


def _with_tagged_databases(entries: list[Entry], dataset: Dataset) -> list[Entry]:
    """Takes the db_id off the end of each query, where it follows BIRD's mark or most lines have one after a tab."""
    known = {db_id.lower() for db_id in dataset.db_ids}
    parts = [entry.sql.rstrip().rpartition("\t") for entry in entries]
    tags = [tail.strip() if tab and tail.strip().lower() in known else "" for _, tab, tail in parts]
    # `FROM<tab>singer` may end in a table that is named like a database.
    certain = [bool(tag) and not _EXPECTS_A_NAME.search(head) for tag, (head, _, _) in zip(tags, parts, strict=True)]
    is_a_column = sum(certain) * 2 > len(entries)
    tagged = []
    for entry, (head, _, _), tag in zip(entries, parts, tags, strict=True):
        sql, mark, db_id = entry.sql.rpartition(BIRD_SEPARATOR)
        if mark:
            tagged.append(replace(entry, sql=sql, db_id=db_id.strip()))
        else:
            tagged.append(replace(entry, sql=head, db_id=tag) if tag and is_a_column else entry)
    return tagged
