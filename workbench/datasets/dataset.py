"""A data set as a value: its examples, and where their databases and schemas are."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from workbench.database import Database, Schema
from workbench.datasets.schema_files import read_schemas
from workbench.drawable import Drawable
from workbench.errors import DatasetError, SqlParseError
from workbench.sql.columns import Pair
from workbench.sql.hardness import hardness
from workbench.sql.text import quote_name

Item = TypeVar("Item")
ID_FIELDS = ("instance_id", "question_id", "id", "qid", "idx")


class GoldStep(NamedTuple):
    """A cumulative sub-question and the query that answers it."""

    question: str
    sql: str


class GoldTable(NamedTuple):
    """A right result, as CSV text."""

    csv: str
    columns: tuple[int, ...] = ()  # those that a prediction must have; all of them if empty
    is_ordered: bool = False
    checked: tuple[int, ...] | None = None  # the columns that the benchmark's evaluator checks, if not `columns`


@dataclass(frozen=True)
class Example:
    question: str
    sql: str  # empty where there is no gold query
    db_id: str
    index: int = 0
    steps: tuple[GoldStep, ...] = ()
    dialogue: int | None = None  # which dialogue and which turn of it, both from 0
    turn: int | None = None
    evidence: str = ""  # BIRD's hint, or Spider 2.0's document
    captions: tuple[str, ...] = ()  # the refined captions of an S2T set
    edited_steps: tuple[tuple[str, tuple[Pair, ...]], ...] = ()  # a user's sub-questions, with their columns
    other_golds: tuple[str, ...] = ()  # further queries that count as right
    difficulty: str = ""  # BIRD's simple, moderate or challenging
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)  # the rest of its record
    gold_tables: tuple[GoldTable, ...] = field(default=(), repr=False)  # if there are any, they decide, not `sql`

    @property
    def golds(self) -> tuple[str, ...]:
        """Every query that counts as right."""
        return (self.sql, *self.other_golds) if self.sql else ()

    @property
    def has_gold(self) -> bool:
        return bool(self.sql or self.gold_tables)

    @cached_property
    def hardness(self) -> str:
        """Spider's level, or "unknown" without a gold query that can be analysed."""
        try:
            return hardness(self.sql)
        except SqlParseError:
            return "unknown"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Sequence[Example], Drawable):
    name: str
    split: str
    path: Path  # the file of examples; `load_dataset(path, split)` opens it again
    examples: tuple[Example, ...]
    database_paths: Mapping[str, Path | str]  # only those that are present; a server has its address
    schema_paths: tuple[Path, ...] = ()
    readings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # how table files are to be read
    is_own: bool = False  # a user's own questions, not a benchmark
    given_db: Database | None = None  # the database of own questions that name none
    reading: Mapping[str, Any] = field(default_factory=dict)  # the keywords that its own file was read with
    rule: str = "strict"  # the name of the rule that its results are compared by
    set_aside: Mapping[int, str] = field(default_factory=dict)  # examples for an engine that we lack, with its name
    _opened: dict[str, Database] = field(default_factory=dict, init=False)

    @overload
    def __getitem__(self, position: int) -> Example: ...
    @overload
    def __getitem__(self, position: slice) -> tuple[Example, ...]: ...
    def __getitem__(self, position: int | slice) -> Example | tuple[Example, ...]:
        return self.examples[position]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __repr__(self) -> str:
        return f"<Dataset {self.name} {self.split}: {len(self):,} examples on {len(self.db_ids)} databases>"

    def database(self, db_id: str) -> Database:
        if db_id not in self._opened:
            if db_id not in self.database_paths:
                raise DatasetError(f"The database {db_id!r} of {self.name} is absent, so no query can run on it.")
            self._opened[db_id] = Database(self.database_paths[db_id], **self.readings.get(db_id, {}))
        return self._opened[db_id]

    def refresh(self, db_id: str) -> bool:
        """Open a database again if it was written to since it was opened, and say whether it was."""
        before = self.database(db_id)
        self._opened[db_id] = before.refreshed()
        return self._opened[db_id] is not before

    def schema(self, db_id: str) -> Schema:
        """From the database where it is present, otherwise from the data set's schema file."""
        if db_id in self.database_paths and self.database(db_id).schema.tables:
            return self.database(db_id).schema
        if db_id not in self._described_schemas:
            raise DatasetError(f"{self.name} has neither a database nor a schema for {db_id!r}.")
        return self._described_schemas[db_id]

    @cached_property
    def db_ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(example.db_id for example in self if example.db_id))

    @cached_property
    def id_field(self) -> str:
        """The field that holds each example's own id, such as BIRD's `question_id`; empty if there is none."""
        return next((name for name in ID_FIELDS if all(name in example.fields for example in self)), "")

    @cached_property
    def dialogues(self) -> tuple[tuple[Example, ...], ...]:
        """The turns of each dialogue; empty for a set of single questions."""
        groups = groupby(self, key=lambda example: example.dialogue)
        return tuple(tuple(turns) for dialogue, turns in groups if dialogue is not None)

    @cached_property
    def absent_databases(self) -> tuple[str, ...]:
        return tuple(db_id for db_id in self.db_ids if db_id not in self.database_paths)

    @cached_property
    def runnable(self) -> tuple[Example, ...]:
        """The examples whose database is present."""
        return tuple(example for example in self if example.db_id in self.database_paths)

    def for_every_example(self, items: list[Item], blank: Item) -> list[Item]:
        """A list that covers just the examples whose database is present, with blanks for the rest. Any other as is."""
        if not 0 < len(items) == len(self.runnable):
            return items
        rest = iter(items)
        return [next(rest) if example.db_id in self.database_paths else blank for example in self]

    @cached_property
    def empty_databases(self) -> tuple[str, ...]:
        """Databases without a row, on which almost any two queries agree."""
        present = (db_id for db_id in self.db_ids if db_id in self.database_paths)
        return tuple(db_id for db_id in present if not _has_rows(self.database(db_id)))

    @cached_property
    def notice(self) -> str:
        """What is lacking for scores: databases, golds or an engine. Empty when all is well."""
        notices = []
        if engines := Counter(self.set_aside.values()):
            counts = " and ".join(f"{count:,} for {engine}" for engine, count in engines.items())
            notices.append(f"Of the {len(self):,} tasks of {self.name}, {counts} are set aside.")
        kept = [example for example in self if example.index not in self.set_aside]
        lacking = {"absent": self.absent_databases, "empty": self.empty_databases}
        if problems := [f"{len(names)} {state} ({_some(names)})" for state, names in lacking.items() if names]:
            notices.append(f"Databases of {self.name}: {' and '.join(problems)} of {len(self.db_ids)}.")
            if any(example.gold_tables for example in kept):
                notices.append("Queries need their database; result files are scored without it.")
            else:
                notices.append(
                    "Execution accuracy needs rows; exact match, component matching and hardness need only the schema."
                )
            if 0 < len(self.runnable) < len(kept):
                notices.append(f"Runs and execution cover {len(self.runnable):,} of the {len(kept):,} examples.")
        if unlabelled := sum(not example.has_gold for example in kept):
            notices.append(
                f"Questions without a gold ('query' or 'sql') get no verdict: {unlabelled:,} of {len(kept):,}."
            )
        return " ".join(notices)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same examples in the same order, wherever the files lie and however they are formatted."""
        content = [(e.question, e.sql, e.db_id, e.steps, e.dialogue, e.evidence, e.captions) for e in self]
        edits = [e.edited_steps for e in self if e.edited_steps]
        others = [(e.index, e.other_golds) for e in self if e.other_golds]
        tables = [(e.index, e.gold_tables) for e in self if e.gold_tables]
        return hashlib.sha256(json.dumps([*content, *edits, *others, *tables]).encode()).hexdigest()[:16]

    def database_fingerprint(self) -> str:
        """Changes when the rows of a database do. Later questions are asked of the databases as they are now."""
        digest = hashlib.sha256()
        for db_id in self.db_ids:
            if db_id in self.database_paths:
                self.refresh(db_id)
                digest.update(self.database(db_id).fingerprint())
        return digest.hexdigest()[:16]

    @cached_property
    def _described_schemas(self) -> dict[str, Schema]:
        return {db_id: schema for path in self.schema_paths[::-1] for db_id, schema in read_schemas(path).items()}


def _has_rows(database: Database) -> bool:
    tables = (table.name for table in database.schema.tables if not table.is_view)
    return any(database.fetch(f"SELECT 1 FROM {quote_name(name)} LIMIT 1").rows for name in tables)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
