"""Whether a candidate repair passes: on small databases first, as they are quick, and then on the real one."""

import time
from copy import copy
from functools import cache
from itertools import takewhile
from random import Random

from workbench.database import Database
from workbench.diagnosis.counterexample_search import Find, Search
from workbench.metrics.distillation import QUICK, distil, random_databases
from workbench.metrics.mutants import mutants
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.verdicts import Expected, as_executed

DATABASES_FOR_THE_PAIR = 40
DATABASES_WITH_NULLS = 20


class OutOfTime(Exception):
    pass


class Checker:
    """Holds a suite generated for one gold query, with more databases that take in the prediction's constants too.

    The order of columns and the last digits of fractions are left aside here, also under BIRD's rule.
    """

    def __init__(self, real: Expected, prediction: str, db: Database, seed: int) -> None:
        self.prediction, self.seed, self.blueprint = prediction, seed, Blueprint(db.reaching(real.gold, prediction))
        self.real, random = _lenient(copy(real)), Random(seed)
        # A candidate that is far slower than the gold has lost a join condition.
        self.real.timeout = min(real.timeout, 2 + 10 * real.seconds)
        hints = read_hints(self.blueprint, real.gold, prediction)
        drawer = Drawer(self.blueprint, hints, hints.tables)
        own_mutants = {real.gold: [mutant.sql for mutant in mutants(real.gold, self.blueprint.names, seed)]}
        databases = distil(self.blueprint, own_mutants, hints.tables, seed, QUICK)
        databases += random_databases(drawer, random, DATABASES_FOR_THE_PAIR)
        if real.mode == "strict":
            databases += random_databases(drawer, random, DATABASES_WITH_NULLS, nulls=True)
        results = (_lenient(Expected(real.gold, database, real.mode)) for database in databases)
        in_time = takewhile(lambda expected: not expected.is_too_slow, results)
        self.small = [expected for expected in in_time if expected.failure is None]
        self.passes_here = cache(lambda sql: self.real.judge(as_executed(sql, real.mode)).correct)
        self.passed: set[str] = set()
        self._passes_the_small = cache(self._try_the_small)
        self._timeout, self._deadline = real.timeout, time.monotonic() + real.timeout

    def proof(self) -> Find | None:
        """A harder look than `passes`, so that a prediction with a counter-example is never called right."""
        found = Search(self.real.gold, self.prediction, self.blueprint, self.real.mode, self._timeout).run(self.seed)
        if found is not None:
            self.small.insert(0, _lenient(Expected(self.real.gold, found.database, self.real.mode)))
            self._passes_the_small.cache_clear()
            self.passed.clear()
        self._deadline = time.monotonic() + self._timeout
        return found

    def passes(self, sql: str) -> bool:
        if self._passes_the_small(as_executed(sql, self.real.mode)) and self.passes_here(sql):
            self.passed.add(sql)
        return sql in self.passed

    def is_mended_here(self, sql: str) -> bool:
        """On the real database alone, where the prediction fails and the gold finds something."""
        self._mind_the_time()
        return any(map(any, self.real.result.rows)) and not self.passes_here(self.prediction) and self.passes_here(sql)

    def _mind_the_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def _try_the_small(self, sql: str) -> bool:
        self._mind_the_time()
        for place, expected in enumerate(self.small):
            if not expected.judge(sql).correct:
                self.small.insert(0, self.small.pop(place))  # it will likely fail the next candidate too
                return False
        return True


def _lenient(expected: Expected) -> Expected:
    if expected.mode == "bird":
        expected.is_tolerant, expected.wants_column_order = True, False
    return expected
