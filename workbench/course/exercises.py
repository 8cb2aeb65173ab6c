"""An exercise, and what a student is told about an answer to it."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from workbench.database import Database
from workbench.diagnosis.counterexamples import Counterexample
from workbench.errors import InputError
from workbench.metrics.verdicts import Expected

SOLUTION_SECONDS = 60.0
# An answer may be a good deal slower than the solution, but a class must not wait long for each one that never ends.
LEAST_SECONDS, TIMES_THE_SOLUTION = 3.0, 20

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
    illustrates: bool = True  # with a small database, even where the real one already shows an answer to be wrong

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
