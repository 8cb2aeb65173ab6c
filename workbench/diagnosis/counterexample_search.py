"""The search for a small, plain database on which two queries differ."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

from workbench.diagnosis.limit_ties import Cut, cuts
from workbench.diagnosis.probes import Probes, any_holds
from workbench.errors import QueryError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row, same_rows
from workbench.metrics.synthetic.blueprint import Blueprint, Content, row_count
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.shrinking import shrink, tidy
from workbench.metrics.synthetic.small import SMALL_TIMEOUT, SmallDatabase
from workbench.metrics.synthetic.sorts import MAX_GROUP_ROWS, Sorts
from workbench.metrics.verdicts import Expected, as_executed
from workbench.sql.columns import Pair

NULLS, TIES, REPEATED_NAMES, EMPTY_TABLE = "NULLs", "ties at a LIMIT", "repeated names", "an empty table"
UNUSUAL_VALUES, ORDER_TIES = "unusual values", "ties in the order"
NEEDS = (NULLS, TIES, ORDER_TIES, REPEATED_NAMES, EMPTY_TABLE, UNUSUAL_VALUES)
# To a query, a table in which no row meets its conditions is an empty one.
NO_ROWS = "an empty table or a condition that no row meets"
# Not a need, but a difference that outlives DISTINCT is nearer the real mistake than one of DISTINCT alone.
_DISTINCT_ONLY = "DISTINCT only"

PLAIN_DRAWS = 240
OTHER_DRAWS = 72  # for each special case
FINDS_COMPARED = 4


@dataclass(frozen=True)
class Trial:
    """A small database, and the gold's result on it."""

    database: SmallDatabase
    expected: Expected

    @property
    def is_blank(self) -> bool:
        """Whether the gold finds nothing, or counts nothing."""
        rows = self.expected.result.rows
        return len(rows) < 2 and not any(value not in (None, 0) for row in rows for value in row)


@dataclass(frozen=True)
class Find:
    database: SmallDatabase
    blemishes: frozenset[str]
    unseen: frozenset[tuple[str, Pair]]  # the blemishes that the real data does not have, and in which columns

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(need for need in NEEDS if need in self.blemishes)

    @property
    def cost(self) -> tuple[bool, bool, int, int]:
        is_unlikely = bool(self.unseen) or EMPTY_TABLE in self.blemishes
        return is_unlikely, bool(self.needs), len(self.blemishes), row_count(self.database.content)


class OutOfTime(Exception):
    """The time is up, or a query does not end on a few rows and would stall every further try."""


class Search:
    """Finds are kept as they come, so that a search which runs out of time still gives its best."""

    def __init__(self, gold: str, prediction: str, blueprint: Blueprint, rule: str, timeout: float) -> None:
        self.rule, self.blueprint, self.deadline = rule, blueprint, time.monotonic() + timeout
        self.texts = {name: (as_executed(gold, name), as_executed(prediction, name)) for name in (rule, "spider")}
        self.gold, self.prediction = self.texts[rule]
        self.hints = read_hints(blueprint, self.gold, self.prediction)
        self.finds: list[Find] = []
        self._compared: list[bool] = []  # for each trial on which the gold found something, whether the prediction ran
        self._was_stopped = False

    @property
    def was_thorough(self) -> bool:
        """Whether finding nothing says something: the gold had rows to work on, and the prediction mostly ran."""
        is_in_reach = max(self.hints.large_counts, default=0) <= MAX_GROUP_ROWS
        return is_in_reach and not self._was_stopped and 2 * sum(self._compared) > len(self._compared)

    def run(self, seed: int) -> Find | None:
        if self.gold != self.prediction:
            with suppress(OutOfTime):
                self._search(Sorts(self.hints, seed))
        return min(self.finds, key=lambda find: find.cost, default=None)

    def _search(self, sorts: Sorts) -> None:
        shrunk: list[tuple[frozenset[str], bool]] = []
        for draws, content in enumerate(self._draws(sorts)):
            if found := self.examine(self._trial(content)):
                # Shrinking is the costly part, so it is spent on few databases with the same blemishes.
                sort = found.blemishes, bool(found.unseen)
                if shrunk.count(sort) < (1 if found.blemishes else FINDS_COMPARED):
                    shrunk.append(sort)
                    self.smallest(found)
            plain = [find for find in self.finds if not find.blemishes]
            is_least = any(row_count(find.database.content) <= len(sorts.drawer.tables) for find in plain)
            if is_least or len(plain) >= FINDS_COMPARED or (draws >= PLAIN_DRAWS // 4 and plain):
                break
            if draws >= PLAIN_DRAWS and any(find.cost[:3] <= (False, True, 1) for find in self.finds):
                break

    def _draws(self, sorts: Sorts) -> Iterator[Content]:
        yield from sorts.plain(PLAIN_DRAWS)
        yield from sorts.large()
        # Some differences show only on a rare real row, which chance will not draw.
        with suppress(QueryError):
            yield self.blueprint.real_content(sorts.drawer.tables)
        yield from sorts.likely(OTHER_DRAWS)
        # These seldom give a strong proof, so one weak one is enough.
        yield from takewhile(lambda _: not self.finds, sorts.unlikely(OTHER_DRAWS))

    def smallest(self, first: Find) -> Find:
        """Shrink a find, as far as the time allows, without adding a blemish."""

        def holds(content: Content) -> bool:
            found, best = self.examine(self._trial(content)), self.finds[-1]
            if found is None or found.database.content != content:
                return False
            if is_no_worse := found.blemishes <= best.blemishes and found.unseen <= best.unseen:
                self.finds[-1] = found
            return is_no_worse

        self.finds.append(first)
        with suppress(OutOfTime):
            shrunk = shrink(self.blueprint, first.database.content, holds)
            if (tidied := tidy(self.hints, shrunk, holds)) != shrunk:
                shrink(self.blueprint, tidied, holds)
        return self.finds[-1]

    def _trial(self, content: Content) -> Trial:
        database = SmallDatabase(self.blueprint, content)
        return Trial(database, Expected(self.gold, database, self.rule))

    def examine(self, trial: Trial) -> Find | None:
        """The difference on one database, if there is one, with the special cases that it may be due to."""
        if not self._differ(trial) or not trial.database.keeps_keys:
            return None
        database, hints, kind = trial.database, self.hints, self.hints.profile.kind
        cells = {
            pair: column
            for table, rows in database.content.items()
            for pair, column in zip(self.blueprint.pairs(table), zip(*rows, strict=True), strict=False)
        }
        nulls = [pair for pair in cells if None in cells[pair] and pair not in hints.usual_nulls]
        repeated = [pair for pair in hints.names if _repeats(cells.get(pair, ()))]
        unusual = [
            pair
            for pair in hints.columns & cells.keys()
            if any(kind(pair).is_unusual(v) for v in cells[pair] if v is not None and (pair, v) not in hints.named)
        ]
        got = Expected(self.prediction, database, self.rule)
        one, other = comparable(trial.expected.result, got.result)
        is_order_only = got.failure is None and same_rows(one, other)
        ranks = (got.ranks() or []) if is_order_only else []
        gold, prediction = self._probes
        present = {
            NULLS: nulls,
            TIES: any(cut.tied_rows(database, SMALL_TIMEOUT) for cut in self._cuts)
            or any_holds([*gold.ties, *prediction.ties], database),
            ORDER_TIES: len(set(ranks)) < len(ranks),
            REPEATED_NAMES: repeated or any_holds(self._unusual_probes[0], database),
            EMPTY_TABLE: not all(database.content.get(table) for table in hints.tables)
            or any_holds(self._unusual_probes[1], database)
            or (not nulls and not is_order_only and self._write_nothing_differently(one, other))
            or self._run_out_of_groups(one, other),
            UNUSUAL_VALUES: unusual,
            _DISTINCT_ONLY: self.texts[self.rule] != self.texts["spider"] and self._agree_without_distinct(database),
        }
        unseen = [
            *((NULLS, pair) for pair in nulls if not hints.profile.has_nulls(pair)),
            *((REPEATED_NAMES, pair) for pair in repeated if not kind(pair).repeats),
            *((UNUSUAL_VALUES, pair) for pair in unusual),
        ]
        return Find(database, frozenset(name for name in present if present[name]), frozenset(unseen))

    def _differ(self, trial: Trial) -> bool:
        expected = trial.expected
        outcome = expected.judge(self.prediction).outcome
        if expected.is_too_slow or expected.was_past_a_limit or time.monotonic() > self.deadline:
            self._was_stopped = True
            raise OutOfTime
        # Where SQLite would take the first of a subquery's rows, and so differ, other engines fail.
        if outcome == "error" and any_holds(self._probes[1].several_rows, trial.database):
            outcome = "mismatch"
        if not trial.is_blank:
            self._compared.append(outcome != "error")
        return outcome == "mismatch"

    def _agree_without_distinct(self, database: SmallDatabase) -> bool:
        gold, prediction = self.texts["spider"]
        return Expected(gold, database, "spider").judge(prediction).correct

    def _write_nothing_differently(self, one: list[Row], other: list[Row]) -> bool:
        """An aggregate of no rows may come as no row, as NULL or as 0."""
        if not any(probes.has_aggregate for probes in self._probes):
            return False
        nothing = {None, 0, *(text for probes in self._probes for text in probes.defaults)}
        one, other = ([tuple(None if v in nothing else v for v in row) for row in rows] for rows in (one, other))
        if one and other:
            return same_rows(one, other)
        return [None in row for row in one or other] == [True]

    def _run_out_of_groups(self, one: list[Row], other: list[Row]) -> bool:
        """With too few groups for a top five, one query may fill its list with groups that have no rows."""
        fewer, more = sorted((one, other), key=len)
        limits = [cut.edges[1] for cut in self._cuts if cut.is_outermost]
        if len(limits) < 2 or not len(fewer) < len(more) <= min(limits) or not same_rows(fewer, more[: len(fewer)]):
            return False
        return any(probes.has_aggregate and probes.keeps_rows_without_a_partner for probes in self._probes)

    @cached_property
    def _cuts(self) -> list[Cut]:
        """Under a LIMIT with no ORDER BY every row ties, which is no excuse for the prediction."""
        gold, prediction = (cuts(sql, self.blueprint.names) for sql in (self.gold, self.prediction))
        return [*gold, *(cut for cut in prediction if not cut.is_arbitrary)]

    @cached_property
    def _probes(self) -> list[Probes]:
        return [Probes(sql, self.blueprint.names) for sql in (self.gold, self.prediction)]

    @cached_property
    def _unusual_probes(self) -> list[list[str]]:
        """For a gold's subquery with several rows, and for a subquery with none. Neither holds on the real rows."""
        gold, prediction = self._probes
        return [
            [probe for probe in probes if self.blueprint.ask(probe) == [(False,)]]
            for probes in (gold.several_rows, [*gold.empty_aggregates, *prediction.empty_aggregates])
        ]


def caveat(find: Find) -> str:
    """Why a proof is a weak one; empty for a strong one."""
    in_a_column = {
        NULLS: "a NULL in {}, which has none",
        REPEATED_NAMES: "a repeat in {}, which has none",
        UNUSUAL_VALUES: "a value unlike those stored in {}",
    }
    anywhere = {TIES: "a tie at a LIMIT, where SQL leaves the choice open", EMPTY_TABLE: NO_ROWS}
    needs = [in_a_column[need].format(".".join(pair)) for need, pair in sorted(find.unseen)]
    needs += [anywhere[need] for need in find.needs if need in anywhere]
    return f"This is a weaker proof: it needs {', and '.join(needs)}." if needs else ""


def _repeats(cells: tuple[Any, ...]) -> bool:
    return len(set(cells) - {None}) < len(cells) - cells.count(None)
