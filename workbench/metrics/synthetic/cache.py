"""Generated databases kept on disk, under a hash of all that they were made from."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.files import home, replacing
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.synthetic.values import Profile

# Raise it when the file's layout changes, and also when the same seed would draw other rows.
FORMAT_VERSION = 5


class SuiteCache:
    """The generated databases of one real database."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._source = _digest([FORMAT_VERSION, blueprint.db.schema.tables, Profile(blueprint).first_rows()])

    def get(self, recipe: object, make: Callable[[], list[SmallDatabase]]) -> list[SmallDatabase]:
        """`recipe` is what `make` depends on besides the real database. A file that cannot be read is made again."""
        path = home() / "suites" / f"{self.blueprint.db.name[:50]}-{_digest([self._source, recipe])}.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(path.read_bytes())
            if stored["version"] == FORMAT_VERSION:
                return [_load(self.blueprint, content) for content in stored["databases"]]
        databases = make()
        with suppress(OSError):  # a cache that cannot be written costs only time
            _write(path, databases)
        return databases


def _digest(material: object) -> str:
    return hashlib.sha256(ascii(material).encode()).hexdigest()[:20]


def _load(blueprint: Blueprint, content: dict[str, list[list[Any]]]) -> SmallDatabase:
    def decoded(row: list[Any]) -> tuple[Any, ...]:
        return tuple([bytes.fromhex(value["hex"]) if isinstance(value, dict) else value for value in row])

    return SmallDatabase(blueprint, {table: list(map(decoded, content[table])) for table in content})


def _write(path: Path, databases: list[SmallDatabase]) -> None:
    stored = {"version": FORMAT_VERSION, "databases": [database.content for database in databases]}
    with replacing(path) as unfinished:
        unfinished.write_text(json.dumps(stored, default=lambda blob: {"hex": blob.hex()}), encoding="ascii")
