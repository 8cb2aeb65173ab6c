"""Diagnoses and doubts in the run store, so that each is worked out once."""

import hashlib
import json
import operator
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import sqlglot
from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from workbench.database import Database
from workbench.datasets import Dataset, Example
from workbench.errors import StoreError
from workbench.runs.connection import transaction

T = TypeVar("T")

_DIAGNOSING_PACKAGES = ("sql", "database", "datasets", "metrics", "annotation", "diagnosis")
_OF_THIS_KIND = "run_id = ? AND instr(key, ?) = 1"


class StoredFindings(Generic[T]):
    """One kind of finding about the examples of a run, such as their diagnoses under one rule.

    `call_for` gives the call that works a finding out. The stored key is a hash of that call's arguments, the rows of
    its database and the diagnosing code. So a finding is never reused once any of them has changed.
    """

    def __init__(
        self,
        run_id: str,
        kind: str,
        adapter: TypeAdapter[T],
        dataset: Dataset,
        call_for: Callable[[Example, Database], "partial[T]"],
    ) -> None:
        self._run_id, self._prefix, self._adapter = run_id, f"{kind}:", adapter
        self._dataset, self._call_for = dataset, call_for
        self._known: dict[tuple[int, tuple[str, ...]], T] = {}
        self._read()

    def known(self, example: Example) -> T | None:
        """The finding, if it has been worked out already."""
        return self._known.get((example.index, example.golds))

    def get(self, example: Example, run: Callable[..., Any] = operator.call) -> T:
        """The finding. If it is not known, `run` makes the call and the outcome is stored."""
        if (found := self.known(example)) is not None:
            return found
        db = self._dataset.database(example.db_id).refreshed()
        call = self._call_for(example, db)
        key = self._key(call, db.fingerprint())
        found = self._known.setdefault((example.index, example.golds), run(call))
        # A finding that cannot be stored, as on a full disk, is only worked out again next time.
        with suppress(StoreError, PydanticSerializationError), transaction(write=True) as store:
            self._delete(store, example)
            record = self._adapter.dump_json(found).decode()
            store.execute("INSERT INTO diagnosis VALUES (?, ?, ?, ?)", (self._run_id, example.index, key, record))
        return found

    def forget(self, example: Example) -> None:
        with transaction(write=True) as store:
            self._delete(store, example)
        self._known.pop((example.index, example.golds), None)

    def _read(self) -> None:
        with transaction() as store:
            query = f"SELECT example, key, record FROM diagnosis WHERE {_OF_THIS_KIND}"
            rows = store.execute(query, (self._run_id, self._prefix)).fetchall()
        content_of = cache(lambda db_id: self._dataset.database(db_id).fingerprint())
        for index, key, record in rows:
            example = self._dataset[index]
            if example.db_id not in self._dataset.database_paths:
                continue
            call = self._call_for(example, self._dataset.database(example.db_id))
            if key == self._key(call, content_of(example.db_id)):
                with suppress(ValidationError):
                    self._known[index, example.golds] = self._adapter.validate_json(record)

    def _key(self, call: "partial[T]", content: bytes) -> str:
        arguments = [content.hex() if isinstance(each, Database) else each for each in call.args]
        text = json.dumps([code_digest(), arguments, call.keywords], sort_keys=True, default=repr)
        return self._prefix + hashlib.sha256(text.encode()).hexdigest()

    def _delete(self, store: sqlite3.Connection, example: Example) -> None:
        query = f"DELETE FROM diagnosis WHERE {_OF_THIS_KIND} AND example = ?"
        store.execute(query, (self._run_id, self._prefix, example.index))


@cache
def code_digest() -> str:
    """Changes with the code that diagnoses, and with the parser and the engine that it uses."""
    digest = hashlib.sha256(f"{sqlglot.__version__} {sqlite3.sqlite_version}".encode())
    for package in _DIAGNOSING_PACKAGES:
        for file in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()
