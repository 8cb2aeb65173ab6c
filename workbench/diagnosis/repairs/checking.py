"""Whether a candidate repair passes: on the real database, and on small ones that are made for the two queries."""

import time
from copy import copy
from functools import cache, cached_property
from itertools import takewhile
from random import Random

from workbench.database import Database
from workbench.diagnosis.counterexample_search import Find, Search
from workbench.metrics.distillation import QUICK, distil, random_databases
from workbench.metrics.mutants import mutants
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.verdicts import Expected, as_executed
from workbench.sql.parse import parse_or_none
from workbench.sql.signature import signature

DATABASES_FOR_THE_PAIR = 40
DATABASES_WITH_NULLS = 20
QUICK_SECONDS = 0.1
TRIED_HERE_FIRST = 12


class OutOfTime(Exception):
    pass


class Checker:
    """Holds small databases made for a gold query and a prediction. They are drawn when first needed.

    The order of columns and the last digits of fractions are left aside here, also under BIRD's rule.
    """

    def __init__(
        self, real: Expected, prediction: str, db: Database, seed: int, small: list[Expected] | None = None
    ) -> None:
        """`small` holds the gold's results on databases of the caller's, in place of those that would be drawn."""
        if small is not None:
            self._random, self._telling = small, []
        self.prediction, self.seed, self.blueprint = prediction, seed, Blueprint(db.reaching(real.gold, prediction))
        self.real = _lenient(copy(real))
        self.real.timeout = min(real.timeout, 2 + 10 * real.seconds)
        self.passes_here = cache(lambda sql: self.real.judge(as_executed(sql, real.mode)).correct)
        start = time.monotonic()
        self.passes_here(prediction)
        # A candidate that is far slower than both queries has lost a join condition.
        self.real.timeout = min(self.real.timeout, 0.5 + 10 * max(real.seconds, time.monotonic() - start))
        self.passed: set[str] = set()
        self._agreement = cache(self._count_agreement)
        self._timeout, self._deadline = real.timeout, time.monotonic() + real.timeout

    @cached_property
    def _random(self) -> list[Expected]:
        hints, random = read_hints(self.blueprint, self.real.gold, self.prediction), Random(self.seed)
        drawer = Drawer(self.blueprint, hints, hints.tables)
        databases = random_databases(drawer, random, DATABASES_FOR_THE_PAIR)
        if self.real.rule.adds_nulls:
            databases += random_databases(drawer, random, DATABASES_WITH_NULLS, nulls=True)
        return self._with_results(databases)

    @cached_property
    def _telling(self) -> list[Expected]:
        """Those that tell the gold from its near misses. They cost more, so they come last."""
        if not self.real.rule.counts_repeats and self._is_wrong_here:
            return []  # BIRD scores on the real database alone, and its wide tables make these dear
        gold, blueprint = self.real.gold, self.blueprint
        tables = [table.name for table in blueprint.named_in(gold, self.prediction) if not table.is_view]
        near_misses = {gold: [mutant.sql for mutant in mutants(gold, blueprint.names, self.seed)]}
        return self._with_results(distil(blueprint, near_misses, tables, self.seed, QUICK))

    def _with_results(self, databases: list[SmallDatabase]) -> list[Expected]:
        results = (_lenient(Expected(self.real.gold, database, self.real.mode)) for database in databases)
        in_time = [each for each in takewhile(lambda each: not each.is_too_slow, results) if each.failure is None]
        self._deadline = time.monotonic() + self._timeout
        return in_time

    def proof(self) -> Find | None:
        """A harder look than `passes`, so that a prediction with a counter-example is never called right."""
        found = Search(self.real.gold, self.prediction, self.blueprint, self.real.mode, self._timeout).run(self.seed)
        if found is not None:
            self._random[:0] = self._with_results([found.database])
            self.passed.clear()
            self._agreement.cache_clear()
        self._deadline = time.monotonic() + self._timeout
        return found

    def passes(self, sql: str) -> bool:
        # Drawing the small databases costs more than a few quick queries, and a repair that is the gold needs none.
        is_early = self.real.seconds < QUICK_SECONDS and self.passes_here.cache_info().currsize < TRIED_HERE_FIRST
        if sql in self.passed or (is_early and not self.passes_here(sql)):
            return sql in self.passed
        if (is_early and self._is_the_gold(sql)) or (
            self._fits(sql, self._random) and self.passes_here(sql) and self._fits(sql, self._telling)
        ):
            self.passed.add(sql)
        return sql in self.passed

    def is_mended_here(self, sql: str) -> bool:
        """On the real database alone, where the prediction fails and the gold finds something."""
        self._mind_the_time()
        return self._is_wrong_here and self.passes_here(sql)

    def is_nearer(self, sql: str, least_gain: int) -> bool:
        """Right here, and on `least_gain` more small databases than the prediction, of those where the gold finds rows.

        Queries that are built differently often differ where there is nothing to find, which is no fault of a repair.
        """
        self._mind_the_time()
        new, old = self._agreement(sql), self._agreement(self.prediction)
        if self._is_wrong_here:
            return new - old >= least_gain and self.passes_here(sql)
        return old < new == self._agreement(self.real.gold) and self.passes_here(sql)

    @property
    def _is_wrong_here(self) -> bool:
        return any(map(any, self.real.result.rows)) and not self.passes_here(self.prediction)

    def _count_agreement(self, sql: str) -> int:
        telling = (expected for expected in self._random if any(map(any, expected.result.rows)))
        return sum(expected.judge(as_executed(sql, self.real.mode)).correct for expected in telling)

    def _is_the_gold(self, sql: str) -> bool:
        names = self.blueprint.names
        own, gold = (parse_or_none(each, names) for each in (as_executed(sql, self.real.mode), self.real.gold))
        return own is not None and signature(own, names) == signature(gold, names)

    def _mind_the_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def _fits(self, sql: str, small: list[Expected]) -> bool:
        self._mind_the_time()
        for place, expected in enumerate(small):
            if not expected.judge(as_executed(sql, self.real.mode)).correct:
                small.insert(0, small.pop(place))  # it will likely fail the next candidate too
                return False
        return True


def _lenient(expected: Expected) -> Expected:
    if expected.rule.counts_column_order:
        expected.is_tolerant, expected.wants_column_order = True, False
    return expected
