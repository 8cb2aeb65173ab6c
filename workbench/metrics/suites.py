"""Test suites: more databases with one schema, on all of which a right query must agree with the gold.

A user's official suite is taken where there is one. Otherwise databases are generated for each gold query when they
are first needed, and cached. They never depend on a prediction or on another gold query.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random

from workbench.database import Database
from workbench.datasets.catalog import test_suites_folder
from workbench.metrics.distillation import THOROUGH, WITH_NULLS, distil, random_databases
from workbench.metrics.mutants import mutants, null_mutants
from workbench.metrics.rules import RULES, USUAL_TIMEOUT, as_executed, rule_of
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.cache import SuiteCache
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.synthetic.sorts import Sorts
from workbench.metrics.verdicts import Expected, Golds, Queryable, Verdict, best_of, judge, listed
from workbench.sql.text import lex

# Predictions also make mistakes that no mutant points to, so random databases join the distilled ones.
COMMON = 24  # for all the gold queries, with stored values
UNAIMED = 4  # for each gold query, with its constants; as many again with NULLs
SECONDS_BETWEEN_NOTICES = 5.0
_WITH_NULLS = " that has NULLs added, a weaker proof where the real columns have none"

Pair = tuple[str, str]  # a gold query and a prediction, as `as_executed` gives them
# Called again and again during the work, with how many gold queries are done, and of how many. It may raise to stop.
OnStep = Callable[[int, int], None]


def unwatched(done: int, total: int) -> None:
    pass


def reporting(
    name: str, on_notice: Callable[[str], None], raise_if_stopped: Callable[[], None] = lambda: None
) -> OnStep:
    """Tells every few seconds how far the suite of the database `name` has come."""
    started = told = time.monotonic()

    def on_step(done: int, total: int) -> None:
        nonlocal told
        raise_if_stopped()
        if time.monotonic() - told > SECONDS_BETWEEN_NOTICES:
            told = time.monotonic()
            on_notice(f"Test suite of {name}: {done:,} of {total:,} gold queries done after {told - started:.0f} s.")

    return on_step


@dataclass(frozen=True)
class Suite:
    """The databases besides `original` that a prediction must pass on."""

    original: Database
    golds: Sequence[str] = ()
    seed: int = 0
    files: Sequence[Path] = ()  # of an official suite

    @property
    def kind(self) -> str:
        return "official" if self.files else "generated"

    def databases(self, mode: str) -> Iterator[Queryable]:
        """Those of all its gold queries."""
        golds = sorted({as_executed(gold, mode) for gold in self.golds})
        return (database for database, _, _ in self._trials(golds, mode, unwatched))

    def failures(
        self, pairs: Iterable[Pair], mode: str, timeout: float = USUAL_TIMEOUT, on_step: OnStep = unwatched
    ) -> dict[Pair, Verdict]:
        """The pairs that some database of the suite tells apart."""
        passing: dict[str, list[str]] = {}
        for gold, prediction in dict.fromkeys(pairs):
            if not _is_respelling(gold, prediction):
                passing.setdefault(gold, []).append(prediction)
        failed = {}
        for database, golds, remark in self._trials(list(passing), mode, on_step) if passing else ():
            for gold in filter(passing.get, golds):
                expected = Expected(gold, database, mode, timeout)
                for prediction in list(passing[gold]) if expected.failure is None else ():
                    verdict = expected.judge(prediction)
                    # Not every query that another engine accepts can be laid over made-up rows.
                    if not verdict.correct and (verdict.outcome != "error" or self.original.dialect.runs_in_memory):
                        passing[gold].remove(prediction)
                        reason = f"On a database of the {self.kind} suite{remark}: {verdict.reason}"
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

    def _trials(self, golds: list[str], mode: str, on_step: OnStep) -> Iterator[tuple[Queryable, list[str], str]]:
        """Each database, with the gold queries that it serves and what a failure on it should add."""
        # An official suite can hold more files than a process may keep open, so each is opened in its turn.
        for shared in map(Database, self.files) if self.files else self._common:
            on_step(0, len(golds))
            yield shared, golds, ""
        for done, gold in enumerate([] if self.files else golds):
            step = partial(on_step, done, len(golds))
            reached = self.original.reaching(gold)  # a gold may read tables outside the usual schema
            own = self if reached is self.original else replace(self, original=reached)
            for nulls in (False, True) if RULES[rule_of(mode)].adds_nulls else (False,):
                for database in own._cache.get([self.seed, gold, nulls], partial(own._made_for, gold, nulls, step)):
                    step()
                    yield database, [gold], _WITH_NULLS if nulls else ""

    @cached_property
    def _cache(self) -> SuiteCache:
        return SuiteCache(Blueprint(self.original))

    @cached_property
    def _common(self) -> list[SmallDatabase]:
        return self._cache.get([self.seed], lambda: self._drawn(COMMON, nulls=False))

    def _made_for(self, gold: str, nulls: bool, step: Callable[[], None]) -> list[SmallDatabase]:
        blueprint, tables = self._cache.blueprint, list(self._cache.blueprint.tables)
        if nulls:
            spoilt, effort, given = null_mutants(gold, self.original.schema, self.seed), WITH_NULLS, []
        else:
            spoilt, effort, given = (
                [each.sql for each in mutants(gold, blueprint.names, self.seed)],
                THOROUGH,
                self._common,
            )
        aimed = distil(blueprint, {gold: spoilt}, tables, self.seed, effort, step, given)
        return aimed + self._drawn(UNAIMED, nulls, gold) + ([] if nulls else self._with_large_groups(gold))

    def _with_large_groups(self, gold: str) -> list[SmallDatabase]:
        """For a bound such as `HAVING count(*) > 500`, which the other databases are too small to reach."""
        blueprint = self._cache.blueprint
        drawn = (SmallDatabase(blueprint, content) for content in Sorts(read_hints(blueprint, gold), self.seed).large())
        return [database for database in drawn if database.keeps_keys]

    def _drawn(self, count: int, nulls: bool, *golds: str) -> list[SmallDatabase]:
        blueprint = self._cache.blueprint
        drawer = Drawer(blueprint, read_hints(blueprint, *golds), blueprint.tables)
        return random_databases(drawer, Random(f"{self.seed} {golds}"), count, nulls)


def suite_for(db: Database, golds: Iterable[str] = (), seed: int = 0) -> Suite:
    """The official suite of a database, or else a generated one. Nothing is generated before it is needed."""
    return Suite(db, tuple(golds), seed, _official_files(db))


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
