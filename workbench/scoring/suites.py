"""Test suites: more databases with one schema, on all of which a right query must agree with the gold.

A user's official suite is taken where there is one. Otherwise a suite is generated from the database and the gold
queries, never from predictions, and cached.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench import paths
from workbench.database import Database
from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.datasets.catalog import test_suites_folder
from workbench.scoring.distillation import distil, with_nulls
from workbench.scoring.mutants import mutants
from workbench.scoring.synthetic.blueprint import Blueprint, SmallDatabase
from workbench.scoring.verdicts import MODES, Expected, Queryable, Verdict, as_executed, judge

# Raise it when the file's layout changes, and also when the same seed would draw other rows.
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Suite:
    """The databases besides `original` that a prediction must pass on."""

    original: Database
    files: Sequence[Path] = ()
    generated: Sequence[SmallDatabase] = ()
    generated_with_nulls: Sequence[SmallDatabase] = ()

    @property
    def kind(self) -> str:
        return "official" if self.files else "generated"

    def databases(self, mode: str) -> Iterator[Queryable]:
        # An official suite can hold more files than a process may keep open, so each is opened in its turn.
        yield from map(Database, self.files)
        yield from self.generated
        if mode == "strict":
            yield from self.generated_with_nulls

    def failures(
        self, pairs: Iterable[tuple[str, str]], mode: str, timeout: float = DEFAULT_TIMEOUT
    ) -> dict[tuple[str, str], Verdict]:
        """The (gold, prediction) pairs, as `as_executed` gives them, that some database of the suite tells apart."""
        passing: dict[str, list[str]] = {}
        for gold, prediction in dict.fromkeys(pairs):
            if prediction != gold:
                passing.setdefault(gold, []).append(prediction)
        failed = {}
        for database in self.databases(mode) if passing else ():
            for gold, predictions in passing.items():
                expected = Expected(gold, database, mode, timeout) if predictions else None
                if expected is None or expected.failure is not None:
                    continue
                for prediction in list(predictions):
                    if not (verdict := expected.judge(prediction)).correct:
                        predictions.remove(prediction)
                        reason = f"On a database of the {self.kind} suite: {verdict.reason}"
                        failed[gold, prediction] = replace(verdict, reason=reason)
        return failed

    def judge(
        self, gold: str, prediction: str | None, mode: str = "strict", timeout: float = DEFAULT_TIMEOUT
    ) -> Verdict:
        """The test-suite verdict on one prediction, the original database included."""
        verdict = judge(gold, prediction, self.original, mode, timeout)
        pair = as_executed(gold, mode), as_executed(prediction, mode)
        return self.failures([pair], mode, timeout).get(pair, verdict) if verdict.correct else verdict


def suite_for(db: Database, golds: Iterable[str], seed: int = 0) -> Suite:
    """The official suite of a database, or else the one generated for these gold queries."""
    if files := _official_files(db):
        return Suite(db, files)
    blueprint, queries = Blueprint(db), as_any_mode_runs(golds)
    material = [FORMAT_VERSION, seed, queries, db.schema.tables, [blueprint.stored_values(t) for t in blueprint.tables]]
    path = paths.home() / "suites" / f"{db.name[:80]}-{hashlib.sha256(ascii(material).encode()).hexdigest()[:20]}.json"
    suite = _read(path, blueprint)
    if suite is None:
        suite = generate_suite(blueprint, queries, list(blueprint.tables), seed)
        with suppress(OSError):  # a cache that cannot be written costs only time
            _write(path, suite)
    return suite


def as_any_mode_runs(golds: Iterable[str]) -> list[str]:
    return sorted({as_executed(gold, mode) for gold in set(golds) for mode in MODES})


def generate_suite(blueprint: Blueprint, golds: Sequence[str], tables: Sequence[str], seed: int) -> Suite:
    mutants_of = {gold: [mutant.sql for mutant in mutants(gold, blueprint.names, seed)] for gold in golds}
    plain = distil(blueprint, mutants_of, tables, seed)
    return Suite(blueprint.db, (), plain, with_nulls(blueprint, golds, tables, seed))


def _official_files(db: Database) -> list[Path]:
    # Only in a folder named for the database are its neighbours its suite, and not unrelated databases.
    beside = db.path.parent if db.path.parent.name == db.name else None
    downloaded = test_suites_folder()
    for folder in filter(None, (beside, downloaded and downloaded / db.name)):
        files = [path for path in sorted(folder.glob("*.sqlite")) if path.resolve() != db.path and path.name[0] != "."]
        if files and (folder == beside or _outline(Database(files[0])) == _outline(db)):
            return files
    return []


def _outline(db: Database) -> dict[str, list[str]]:
    return {table.lower(): [column.lower() for column in columns] for table, columns in db.schema.names.items()}


def _read(path: Path, blueprint: Blueprint) -> Suite | None:
    def load(content: dict[str, list[list[Any]]]) -> SmallDatabase:
        return SmallDatabase(
            blueprint, {table: [tuple(map(_decoded, row)) for row in content[table]] for table in content}
        )

    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == FORMAT_VERSION:
            return Suite(blueprint.db, (), list(map(load, stored["plain"])), list(map(load, stored["with_nulls"])))
    return None


def _write(path: Path, suite: Suite) -> None:
    stored = {
        "version": FORMAT_VERSION,
        "plain": [database.content for database in suite.generated],
        "with_nulls": [database.content for database in suite.generated_with_nulls],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".part", delete=False) as file:
        file.write(json.dumps(stored, default=lambda blob: {"hex": blob.hex()}))
    Path(file.name).replace(path)


def _decoded(value: Any) -> Any:
    return bytes.fromhex(value["hex"]) if isinstance(value, dict) else value
