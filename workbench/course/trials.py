"""The small databases on which the answers to one exercise are tried.

Most are drawn for the solution alone, once for the whole class. A few more are drawn for an answer's own values and
columns. What is kept for later answers is exactly what they would draw again, so no mark depends on another answer.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, count, islice

from workbench.database import Database
from workbench.diagnosis.counterexample_search import Find, OutOfTime, Search, Trial
from workbench.diagnosis.counterexamples import Counterexample, described
from workbench.metrics.rules import as_executed
from workbench.metrics.synthetic.blueprint import Blueprint, Content, row_count
from workbench.metrics.synthetic.hints import Hints, read_hints
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.synthetic.sorts import Sorts
from workbench.metrics.verdicts import Expected


@dataclass(frozen=True)
class Amount:
    plain: int
    special: int  # for each special case
    seed: int


FOR_THE_SOLUTION, FOR_AN_ANSWER = Amount(120, 24, seed=0), Amount(30, 6, seed=2)
_DRAWS_FOR_EACH_KEPT = 4
_SHARE_OF_BLANKS = 0.25
_SETS_KEPT, _SHARED_SETS_KEPT = 16, 4
_STALLS = 2  # databases on which the solution does not end, after which no more are drawn
_MOST_ROWS_SHRUNK = 100
_SECONDS_TO_ILLUSTRATE = 3.0


class Kept:
    """Trials that are made when they are first needed, and can then be gone through again."""

    def __init__(self, make: Callable[[], Iterator[Trial]]) -> None:
        self._make, self._made, self._rest = make, list[Trial](), make()

    def __iter__(self) -> Iterator[Trial]:
        for place in count():
            if place == len(self._made):
                try:
                    self._made.append(next(self._rest))
                except StopIteration:
                    return
                except BaseException:  # an interruption must not leave later answers with fewer trials
                    self._made, self._rest = [], self._make()
                    raise
            yield self._made[place]


@dataclass(frozen=True)
class Outcome:
    search: Search
    find: Find | None

    def proof(self) -> Counterexample | None:
        if self.find is None:
            return None
        self.search.deadline = time.monotonic() + _SECONDS_TO_ILLUSTRATE
        # One that needs a special case is as small as it gets, and the message names what it needs.
        return described(self.find if self.find.needs else self.search.smallest(self.find), self.search)


class Trials:
    def __init__(self, solution: str, db: Database) -> None:
        self.solution, self.db = as_executed(solution, "strict"), db.reaching(solution)
        self._blueprint = Blueprint(self.db)
        self._hints = read_hints(self._blueprint, self.solution)
        self._plain_for = lru_cache(_SHARED_SETS_KEPT)(partial(self._shared, self._plain))
        self._special_for = lru_cache(_SHARED_SETS_KEPT)(partial(self._shared, self._special))
        self._for_answers: dict[str, Kept] = {}  # by their hints, the least recently used first

    def results(self) -> Iterator[Expected]:
        """The solution's, on plain databases."""
        return (trial.expected for trial in self._plain_for(tuple(self._hints.tables)))

    def run(self, sql: str, about: str = "") -> Outcome:
        """The plainest difference between an answer and the solution. One that is `about` a special case comes next."""
        search, finds = Search(self.solution, sql, self._blueprint, "strict", math.inf), []
        with suppress(OutOfTime):
            for find in filter(None, map(search.examine, self._trials(search.hints))):
                if not find.needs:
                    return Outcome(search, find)
                finds.append(find)
        best = min(finds, key=lambda find: (find.needs != (about,), find.cost), default=None)
        # Shrinking shows whether the special cases that it holds are really needed.
        if best is not None and row_count(best.database.content) <= _MOST_ROWS_SHRUNK:
            best = search.smallest(best)
        return Outcome(search, best)

    def _trials(self, hints: Hints) -> Iterator[Trial]:
        tables = tuple(hints.tables)
        yield from self._plain_for(tables)
        yield from self._special_for(tables)
        if (key := hints.key()) != self._hints.key():
            own = Kept(lambda: chain(self._plain(hints, FOR_AN_ANSWER), self._special(hints, FOR_AN_ANSWER)))
            self._for_answers[key] = own = self._for_answers.pop(key, own)
            if len(self._for_answers) > _SETS_KEPT:
                del self._for_answers[next(iter(self._for_answers))]
            yield from own

    def _shared(self, draw: Callable[[Hints, Amount], Iterator[Trial]], tables: tuple[str, ...]) -> Kept:
        """For the solution's values, in the tables that the solution or the answer reads."""
        hints = replace(read_hints(self._blueprint, self.solution), tables=list(tables))
        return Kept(partial(draw, hints, FOR_THE_SOLUTION))

    def _plain(self, hints: Hints, amount: Amount) -> Iterator[Trial]:
        """A database in which the solution finds nothing tells few answers apart, so most such are passed over."""
        blanks, drawn = count(1), Sorts(hints, amount.seed).plain(_DRAWS_FOR_EACH_KEPT * amount.plain)
        most_blanks = _SHARE_OF_BLANKS * amount.plain
        kept = (trial for trial in self._usable(drawn) if not trial.is_blank or next(blanks) <= most_blanks)
        yield from islice(kept, amount.plain)

    def _special(self, hints: Hints, amount: Amount) -> Iterator[Trial]:
        sorts = Sorts(hints, amount.seed + 1)
        yield from self._usable(chain(sorts.large(), sorts.likely(amount.special), sorts.unlikely(amount.special)))

    def _usable(self, contents: Iterable[Content]) -> Iterator[Trial]:
        stalls = 0
        for content in contents:
            database = SmallDatabase(self._blueprint, content)
            expected = Expected(self.solution, database, "strict")
            stalls += expected.is_too_slow
            if stalls == _STALLS:
                return
            if expected.failure is None:
                yield Trial(database, expected)
