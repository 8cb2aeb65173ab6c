"""A user's own questions: a JSON file that the studio adds to, or a table with a question and a query a row."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from workbench.database import SUFFIXES, Database, Source, is_address, shown
from workbench.datasets.alternatives import alternatives
from workbench.datasets.dataset import Dataset, Example
from workbench.datasets.reading import read_records
from workbench.datasets.records import extras_of, golds_of
from workbench.errors import DatasetError, InputError
from workbench.files import check_version, lock, shipped, write_text
from workbench.sql.columns import Pair

FORMAT_VERSION = 1
_FIELDS = {
    "question": ("question", "utterance", "questions"),
    "query": ("query", "sql", "gold", "gold_sql", "gold_query"),
    "database": ("database", "db", "db_path", "db_id"),
}

Record = dict[str, Any]


def save_example(
    path: Path,
    question: str,
    sql: str,
    db: Database,
    steps: Iterable[tuple[str, Sequence[Pair]]] = (),
    evidence: str = "",
) -> int:
    """Add a question, or replace the same one on the same database. Gives how many the file then holds."""
    if error := db.compile_error(sql):
        raise InputError(f"Only a valid query can be saved, and {db.dialect} says: {error}")
    folder = path.resolve().parent  # a database in it is named from there, so that the two can be moved together
    place = db.path.relative_to(folder).as_posix() if db.path and db.path.is_relative_to(folder) else db.source
    record = {"version": FORMAT_VERSION, "question": question, "query": sql, "database": place}
    added = {**record, "reading": db.reading, "edited_steps": [(text, pairs) for text, pairs in steps if text.strip()]}
    added |= {"evidence": evidence} if evidence else {}
    with lock("own-questions"):
        records = read_records(path) if path.exists() else []
        if not is_own(records) and records:
            raise InputError(f"{path} is not a file of your own questions, and will not be changed.")
        kept = [old for old in records if (old.get("question"), old.get("database")) != (question, place)]
        write_text(path, json.dumps([*kept, added], indent=1, ensure_ascii=False) + "\n")
    return len(kept) + 1


def is_own(records: Sequence[Record]) -> bool:
    return all("database" in record and "db_id" not in record for record in records)


def own_dataset(path: Path, split: str, records: Sequence[Record], db: "Database | Source | None") -> Dataset:
    """`db` is the database of the questions that name none."""
    usual = None if db is None else Database.of(db)
    names: dict[tuple[Path | str, str], str] = {}
    examples, readings = [], {}
    for index, record in enumerate(records):
        # In a file that the studio did not write, `version` is the user's own field.
        version = record.get("version") if isinstance(record.get("reading"), dict) else None
        if isinstance(version, int):
            check_version(path, version, FORMAT_VERSION)
        named = {_key(key): value for key, value in record.items()}
        question, place = (str(_field(named, name)).strip() for name in ("question", "database"))
        if not place and not usual:
            place = str(named.get("db_name") or "").strip()  # in defog's files a name, which `db` overrules
        sql = _field(named, "query")
        texts = [str(gold) for gold in (sql if isinstance(sql, list) else [sql]) if str(gold or "").strip()]
        golds = [gold for text in texts for gold in alternatives(text)]
        if not (question and (place or usual)):
            lacking = "database; add that column, or pass `db`" if question else "question"
            raise DatasetError(f"Question {index + 1} of {path} has no {lacking}.")
        file, reading = (
            (usual.path or usual.source, usual.reading)
            if usual and not place
            else (_located(place, path), record.get("reading"))
        )
        key = file, json.dumps(reading or {}, sort_keys=True)
        stem = file.stem if isinstance(file, Path) else Path(file.partition("?")[0]).name
        db_id = names.setdefault(key, stem if stem not in names.values() else f"{stem}_{len(names) + 1}")
        readings[db_id] = reading or {}
        steps = tuple((text, tuple(map(tuple, pairs))) for text, pairs in record.get("edited_steps") or ())
        fields = {
            name: shown(value) if _key(name) in _FIELDS["database"] and is_address(value) else value
            for name, value in (named | record).items()
        }
        examples.append(
            Example(question, db_id=db_id, index=index, edited_steps=steps, **golds_of(golds), **extras_of(fields))
        )
    if not examples:
        raise DatasetError(f"{path} holds no question.")
    present = {db_id: file for (file, _), db_id in names.items() if isinstance(file, str) or file.exists()}
    return Dataset(path.stem, split, path, tuple(examples), present, readings=readings, is_own=True, given_db=usual)


def _key(heading: object) -> str:
    return "_".join(str(heading).lower().split())


def _field(record: Record, name: str) -> Any:
    return next((record[each] for each in _FIELDS[name] if record.get(each) is not None), "")


def _located(place: str, beside: Path) -> Path | str:
    """A path, from the file's own folder, with or without its ending; an address; or a bundled database's name."""
    if is_address(place):
        return Database(place).source if shown(place) != place else place  # opening it makes its password known
    given, stem = beside.parent / Path(place).expanduser(), Path(place).stem
    endings = ("", *SUFFIXES)
    bundled = shipped("data") / "teaching" / "database" / stem / f"{stem}.sqlite"
    return next(
        (file.resolve() for file in (*(Path(f"{given}{ending}") for ending in endings), bundled) if file.exists()),
        given,
    )
