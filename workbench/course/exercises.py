"""An exercise, and what a student is told about an answer to it."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from workbench.course.trials import Trials
from workbench.database import Database, Rows
from workbench.diagnosis.counterexamples import Counterexample
from workbench.diagnosis.limit_ties import sort_keys
from workbench.errors import InputError
from workbench.metrics.verdicts import Expected

SOLUTION_SECONDS = 60.0
# An answer may be a good deal slower than the solution, but a class must not wait long for each one that never ends.
LEAST_SECONDS, TIMES_THE_SOLUTION = 3.0, 20
# A join with no condition can return millions of rows, and there is no need to read them all.
_LEAST_ROWS_READ, _TIMES_THE_ROWS_ASKED_FOR = 10_000, 10

NO_ANSWER, UNREADABLE = "no answer", "unreadable"


@dataclass(frozen=True)
class Exercise:
    """From `question` to `steps`, these are the keys of a lesson file, which docs/teaching.md explains."""

    db: Database
    question: str
    solution: Any
    kind: str = "query"
    hint: str = ""
    takeaway: str = ""
    mistake: Any = None
    also: Sequence[str] = ()
    about: str = ""
    seconds: float | None = None
    target: str = ""
    mode: str = "strict"
    steps: int = 2
    illustrates: bool = True  # whether feedback comes with a small database that shows the difference

    @cached_property
    def expected(self) -> Expected:
        """The rows that an answer must give. Its `timeout` is the time that an answer has."""
        start = time.monotonic()
        expected = Expected(self.target or self.solution, self.db, "strict", max(SOLUTION_SECONDS, self.seconds or 0))
        if expected.failure is not None:
            raise InputError(expected.failure.reason.replace("gold query", "target" if self.target else "solution"))
        expected.timeout = self.seconds or max(LEAST_SECONDS, round(TIMES_THE_SOLUTION * (time.monotonic() - start)))
        return expected

    @cached_property
    def ranks(self) -> list[int] | None:
        """A rank for each row asked for, shared by rows that may swap places. None if any order will do."""
        if (ranks := self.expected.ranks()) is None:
            return None
        # Two sums that differ only by rounding tie, as they do on an engine that adds exactly.
        keys = sort_keys(self.expected.gold, len(ranks), self.db.schema.names, self.db, self.expected.timeout)
        if len(keys) != len(ranks):
            return ranks
        steps = (one[0] != other[0] and one[1] != other[1] for one, other in pairwise(zip(ranks, keys, strict=True)))
        return list(accumulate(steps, initial=0))

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.expected.gold, self.db)

    @property
    def most_rows(self) -> int:
        return max(_LEAST_ROWS_READ, _TIMES_THE_ROWS_ASKED_FOR * len(self.expected.result.rows))

    def fetch(self, sql: str) -> Rows:
        """An answer's rows on the lesson's database, within the limits that an answer has."""
        return self.db.fetch(sql, self.expected.timeout, self.most_rows)

    @cached_property
    def alternatives(self) -> list["Exercise"]:
        return [replace(self, solution=other, also=()) for other in self.also]

    @cached_property
    def known(self) -> dict[Hashable, "Feedback"]:
        """What was said of the queries checked so far."""
        return {}

    def passed(self, counterexample: Counterexample | None = None, caution: str = "") -> "Feedback":
        said = self.takeaway or ("" if caution else "That is what the exercise asks for.")
        return Feedback(True, f"{said} {caution}".strip(), counterexample, caution=caution)


@dataclass(frozen=True)
class Feedback:
    correct: bool | None  # None while there is no answer
    message: str  # true of this answer
    counterexample: Counterexample | None = field(default=None, repr=False)
    cause: str = ""  # the kind of mistake, by which a class's answers are counted
    caution: str = field(default="", repr=False)  # the part of the message that says where a right answer would fail
    hint: str = field(default="", repr=False)  # the teacher's, which is the same for every answer
    # By table, the counter-example's columns that are shown unfolded. All are if this is empty.
    columns_read: dict[str, list[str]] = field(default_factory=dict, repr=False, compare=False)

    def __bool__(self) -> bool:
        return bool(self.correct)

    def _repr_html_(self) -> str:
        from workbench.display.rendering import render

        return render("feedback.html", feedback=self)


def failed(cause: str, message: str, counterexample: Counterexample | None = None) -> Feedback:
    return Feedback(False, message, counterexample, cause)
