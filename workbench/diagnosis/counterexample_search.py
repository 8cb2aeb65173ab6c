"""The search for a small, plain database on which two queries differ."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from workbench.diagnosis.limit_ties import cuts
from workbench.errors import QueryError
from workbench.metrics.synthetic.blueprint import Blueprint, Content, row_count
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.shrinking import shrink, tidy
from workbench.metrics.synthetic.small import SMALL_TIMEOUT, SmallDatabase
from workbench.metrics.verdicts import Expected, as_executed
from workbench.sql.columns import Pair

NULLS, TIES, REPEATED_NAMES, EMPTY_TABLE = "NULLs", "ties at a LIMIT", "repeated names", "an empty table"
UNUSUAL_VALUES = "unusual values"
NEEDS = (NULLS, TIES, REPEATED_NAMES, EMPTY_TABLE, UNUSUAL_VALUES)
# Not a need, but a difference that outlives DISTINCT is nearer the real mistake than one of DISTINCT alone.
_DISTINCT_ONLY = "DISTINCT only"

PLAIN_DRAWS = 240
OTHER_DRAWS = 72  # each for repeated names, NULLs and empty tables
FINDS_COMPARED = 4
_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 6, 6, 8, 12)


@dataclass(frozen=True)
class Find:
    database: SmallDatabase
    blemishes: frozenset[str]
    unseen: frozenset[tuple[str, Pair]]  # the blemishes that the real data does not have, and in which columns

    @property
    def cost(self) -> tuple[bool, bool, int, int]:
        is_unlikely = bool(self.unseen) or EMPTY_TABLE in self.blemishes
        return is_unlikely, not self.blemishes.isdisjoint(NEEDS), len(self.blemishes), row_count(self.database.content)


class _OutOfTime(Exception):
    """The time is up, or a query does not end on a few rows and would stall every further try."""


class Search:
    """Finds are kept as they come, so that a search which runs out of time still gives its best."""

    def __init__(self, gold: str, prediction: str, blueprint: Blueprint, rule: str, timeout: float) -> None:
        self.rule, self.blueprint, self.deadline = rule, blueprint, time.monotonic() + timeout
        self.texts = {name: (as_executed(gold, name), as_executed(prediction, name)) for name in (rule, "spider")}
        self.hints = read_hints(blueprint, *self.texts[rule])
        self.profile, self.drawer = self.hints.profile, Drawer(blueprint, self.hints, self.hints.tables)
        self.names = self.profile.name_columns(self.hints.columns)
        self.cuts = [cut for sql in self.texts[rule] for cut in cuts(sql, blueprint.names)]
        self.finds: list[Find] = []

    def run(self, seed: int) -> Find | None:
        gold, prediction = self.texts[self.rule]
        if gold != prediction:
            with suppress(_OutOfTime):
                self._search(Random(seed))
        return min(self.finds, key=lambda find: find.cost, default=None)

    def _search(self, random: Random) -> None:
        shrunk: list[tuple[frozenset[str], bool]] = []
        for draws, content in enumerate(self._draws(random)):
            if found := self._examine(content):
                # Shrinking is the costly part, so it is spent on few databases with the same blemishes.
                sort = found.blemishes, bool(found.unseen)
                if shrunk.count(sort) < (1 if found.blemishes else FINDS_COMPARED):
                    shrunk.append(sort)
                    self._keep_smallest(found)
            plain = [find for find in self.finds if not find.blemishes]
            is_least = any(row_count(find.database.content) <= len(self.drawer.tables) for find in plain)
            if is_least or len(plain) >= FINDS_COMPARED or (draws >= PLAIN_DRAWS // 4 and plain):
                break
            if draws >= PLAIN_DRAWS and any(find.cost[:3] <= (False, True, 1) for find in self.finds):
                break

    def _draws(self, random: Random) -> Iterator[Content]:
        """Plain databases first, then those like the real one, and small ones before large."""
        draw, sizes = self.drawer.draw, [_SIZES[number % len(_SIZES)] for number in range(PLAIN_DRAWS)]
        yield from (draw(random, size, distinct=self.names) for size in sizes)
        # Some differences show only on a rare real row, which chance will not draw.
        with suppress(QueryError):
            yield self.blueprint.real_content(self.drawer.tables)
        read = self.hints.columns or [pair for table in self.hints.tables for pair in self.drawer.columns[table]]
        if with_nulls := set(filter(self.profile.has_nulls, read)):
            yield from (draw(random, size, with_nulls, self.names) for size in sizes[:OTHER_DRAWS])
        if self.names:
            yield from (draw(random, size) for size in sizes[:OTHER_DRAWS])
        # No draw from here on can give a strong proof, so one weak one is enough.
        yield from (draw(random, size, True, self.names) for size in sizes[:OTHER_DRAWS] if not self.finds)
        for size in sizes[: OTHER_DRAWS // 2] if self.hints.tables and not self.finds else ():
            content = draw(random, size, distinct=self.names)
            yield self.blueprint.without_orphans({**content, random.choice(self.hints.tables): []})

    def _keep_smallest(self, first: Find) -> None:
        def holds(content: Content) -> bool:
            found, best = self._examine(content), self.finds[-1]
            if found is None or found.database.content != content:
                return False
            if is_no_worse := found.blemishes <= best.blemishes and found.unseen <= best.unseen:
                self.finds[-1] = found
            return is_no_worse

        self.finds.append(first)
        shrunk = shrink(self.blueprint, first.database.content, holds)
        if (tidied := tidy(self.profile, shrunk, self.names, holds)) != shrunk:
            shrink(self.blueprint, tidied, holds)

    def _examine(self, content: Content) -> Find | None:
        if time.monotonic() > self.deadline:
            raise _OutOfTime
        database = SmallDatabase(self.blueprint, content)
        if not self._differ(database, self.rule) or not database.keeps_keys:
            return None
        content, kind = database.content, self.profile.kind
        cells = {
            pair: column
            for table, rows in content.items()
            for pair, column in zip(self.drawer.columns[table], zip(*rows, strict=True), strict=False)
        }
        nulls = [pair for pair in cells if None in cells[pair]]
        repeated = [pair for pair in self.names if _repeats(cells.get(pair, ()))]
        unusual = [
            pair
            for pair in self.hints.columns & cells.keys()
            if any(kind(pair).is_unusual(v) for v in cells[pair] if v is not None and (pair, v) not in self.hints.named)
        ]
        present = {
            NULLS: nulls,
            TIES: any(cut.tied_rows(database, SMALL_TIMEOUT) for cut in self.cuts),
            REPEATED_NAMES: repeated,
            EMPTY_TABLE: not all(content[table] for table in self.hints.tables),
            UNUSUAL_VALUES: unusual,
            _DISTINCT_ONLY: self.texts[self.rule] != self.texts["spider"] and not self._differ(database, "spider"),
        }
        unseen = [
            *((NULLS, pair) for pair in nulls if not self.profile.has_nulls(pair)),
            *((REPEATED_NAMES, pair) for pair in repeated if not kind(pair).repeats),
            *((UNUSUAL_VALUES, pair) for pair in unusual),
        ]
        return Find(database, frozenset(name for name in present if present[name]), frozenset(unseen))

    def _differ(self, database: SmallDatabase, rule: str) -> bool:
        gold, prediction = self.texts[rule]
        expected = Expected(gold, database, rule)
        verdict = expected.judge(prediction)
        if expected.is_too_slow or expected.was_past_a_limit:
            raise _OutOfTime
        return verdict.outcome == "mismatch"


def caveat(find: Find) -> str:
    """Why a proof is a weak one; empty for a strong one."""
    wording = {
        NULLS: "a NULL in {}, which has none",
        REPEATED_NAMES: "a repeat in {}, which has none",
        UNUSUAL_VALUES: "a value unlike those stored in {}",
    }
    needs = [wording[need].format(".".join(pair)) for need, pair in sorted(find.unseen)]
    needs += ["a tie at a LIMIT, where SQL leaves the choice open"] * (TIES in find.blemishes)
    needs += [EMPTY_TABLE] * (EMPTY_TABLE in find.blemishes)
    return f"This is a weaker proof: it needs {', and '.join(needs)}." if needs else ""


def _repeats(cells: tuple[Any, ...]) -> bool:
    return len(set(cells) - {None}) < len(cells) - cells.count(None)
