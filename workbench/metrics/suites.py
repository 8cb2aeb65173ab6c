"""Test suites: more databases with one schema, on all of which a right query must agree with the gold.

A user's official suite is taken where there is one. Otherwise a suite is generated from the database and the gold
queries, never from predictions, and cached.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

from workbench.database import Database
from workbench.datasets.catalog import test_suites_folder
from workbench.metrics.distillation import WITH_NULLS, distil, random_databases
from workbench.metrics.mutants import mutants, null_mutants
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed, rule_of
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.cache import cached
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.verdicts import Expected, Golds, Queryable, Verdict, best_of, judge, listed
from workbench.sql.text import lex

UNAIMED = 4  # databases with NULLs, besides the distilled ones
_WITH_NULLS = " that has NULLs added, a weaker proof where the real columns have none"


@dataclass(frozen=True)
class Suite:
    """The databases besides `original` that a prediction must pass on."""

    original: Database
    files: Sequence[Path] = ()
    generated: Sequence[SmallDatabase] = ()
    with_nulls: Callable[[], Sequence[SmallDatabase]] = tuple  # made on first use, as only strict mode needs them

    @property
    def kind(self) -> str:
        return "official" if self.files else "generated"

    def databases(self, mode: str) -> Iterator[Queryable]:
        # An official suite can hold more files than a process may keep open, so each is opened in its turn.
        yield from map(Database, self.files)
        yield from self.generated
        if mode == "strict":
            yield from self.with_nulls()

    def failures(
        self, pairs: Iterable[tuple[str, str]], mode: str, timeout: float = USUAL_TIMEOUT
    ) -> dict[tuple[str, str], Verdict]:
        """The (gold, prediction) pairs, as `as_executed` gives them, that some database of the suite tells apart."""
        passing: dict[str, list[str]] = {}
        for gold, prediction in dict.fromkeys(pairs):
            if not _is_respelling(gold, prediction):
                passing.setdefault(gold, []).append(prediction)
        failed = {}
        for place, database in enumerate(self.databases(mode) if passing else ()):
            has_nulls = place >= len(self.files) + len(self.generated)
            for gold, predictions in passing.items():
                expected = Expected(gold, database, mode, timeout) if predictions else None
                if expected is None or expected.failure is not None:
                    continue
                for prediction in list(predictions):
                    verdict = expected.judge(prediction)
                    # Not every query that another engine accepts can be laid over made-up rows.
                    if not verdict.correct and (verdict.outcome != "error" or self.original.dialect.runs_in_memory):
                        predictions.remove(prediction)
                        reason = f"On a database of the {self.kind} suite{_WITH_NULLS * has_nulls}: {verdict.reason}"
                        failed[gold, prediction] = replace(verdict, reason=reason)
        return failed

    def judge(
        self, gold: Golds, prediction: str | None, mode: str = "strict", timeout: float = USUAL_TIMEOUT
    ) -> Verdict:
        """The test-suite verdict on one prediction, the original database included."""
        rule = rule_of(mode, self.original)

        def against(gold: str) -> Verdict:
            verdict = judge(gold, prediction, self.original, rule, timeout)
            pair = as_executed(gold, rule), as_executed(prediction, rule)
            return self.failures([pair], rule, timeout).get(pair, verdict) if verdict.correct else verdict

        return best_of(map(against, listed(gold)))


def suite_for(db: Database, golds: Iterable[str], seed: int = 0) -> Suite:
    """The official suite of a database, or else the one generated for these gold queries."""
    if files := _official_files(db):
        return Suite(db, files)
    queries = as_any_mode_runs(golds)
    blueprint = Blueprint(db.reaching(*queries))

    def part(make: Callable[[Blueprint, Sequence[str], int], list[SmallDatabase]], name: str) -> list[SmallDatabase]:
        return cached(blueprint, [name, seed, queries], lambda: make(blueprint, queries, seed))

    return Suite(db, (), part(_without_nulls, "plain"), cache(lambda: part(_with_nulls, "nulls")))


def as_any_mode_runs(golds: Iterable[str]) -> list[str]:
    return sorted({as_executed(gold, mode) for gold in set(golds) for mode in ("strict", "spider")})


def _without_nulls(blueprint: Blueprint, golds: Sequence[str], seed: int) -> list[SmallDatabase]:
    mutants_of = {gold: [mutant.sql for mutant in mutants(gold, blueprint.names, seed)] for gold in golds}
    return distil(blueprint, mutants_of, list(blueprint.tables), seed)


def _with_nulls(blueprint: Blueprint, golds: Sequence[str], seed: int) -> list[SmallDatabase]:
    mutants_of = {gold: null_mutants(gold, blueprint.db.schema, seed) for gold in golds}
    aimed = distil(blueprint, mutants_of, list(blueprint.tables), seed, WITH_NULLS)
    # Predictions also trip over NULLs that no mutant points to, in the columns of a join for one.
    drawer = Drawer(blueprint, read_hints(blueprint, *golds), blueprint.tables)
    return aimed + random_databases(drawer, Random(seed), UNAIMED, nulls=True)


def _is_respelling(one: str, other: str) -> bool:
    """Queries that differ only in white space and the case of words need no running."""

    def words(sql: str) -> list[str]:
        return [
            text.upper() if kind == "word" and text.isascii() else text for kind, text, _, _ in lex(sql.rstrip(";"))
        ]

    return words(one) == words(other)


def _official_files(db: Database) -> list[Path]:
    # Beside a database lie backups and copies too, so there only the official suites' own file names count.
    official_name = re.compile(rf"{re.escape(db.name)}v\d+((night)?patch\d+|round\d+group\d+)")
    beside = db.path.parent.glob("*.sqlite") if isinstance(db.path, Path) else ()
    if files := sorted(path for path in beside if official_name.fullmatch(path.stem)):
        return files
    downloaded = (folder / db.name).glob("*.sqlite") if (folder := test_suites_folder()) else ()
    files = sorted(path for path in downloaded if path.resolve() != db.path and path.name[0] != ".")
    return files if files and _outline(Database(files[0])) == _outline(db) else []


def _outline(db: Database) -> dict[str, list[str]]:
    return {table.lower(): [column.lower() for column in columns] for table, columns in db.schema.names.items()}
