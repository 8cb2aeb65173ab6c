"""Self-consistency by execution result."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import workbench as wb
from workbench.metrics.equality import comparable


def vote(method: Callable[..., Any] | str, samples: int = 5, temperature: float = 0.7) -> Callable[..., Any]:
    """A method that asks `method` several times and keeps the answer whose result comes most often.

    The first sample is the method's own answer, and wins a tie; the others are drawn at `temperature`.
    On a local model they are drawn at once, each in a thread, and share the network's passes.
    This is the one method that runs candidate queries. They run read-only, within the usual time limit.
    """
    voter = wb.methods.get(method)
    if not isinstance(samples, int) or samples < 1 or not temperature > 0:
        raise wb.WorkbenchError(
            f"samples is a whole number from 1 and temperature is above 0, not {samples!r} and {temperature!r}."
        )

    def voted(task: "wb.Task", model: Callable[..., "wb.Reply"]) -> Any:
        def answer_of(number: int, model: Callable[..., "wb.Reply"]) -> Any:
            def sampled(prompt: str, draw: int = 0, **settings: Any) -> "wb.Reply":
                return model(prompt, **settings | {"temperature": temperature, "draw": draw * samples + number})

            return voter(task, sampled if number else model)

        parts = [partial(answer_of, number) for number in range(samples)]
        # A method that passes on a function of its own in place of the model has its samples drawn in turn.
        answers = model.each(parts) if hasattr(model, "each") else [part(model) for part in parts]
        results = [_result(answer[1] if isinstance(answer, tuple | list) else answer, task.db) for answer in answers]
        votes = Counter(result for result in results if result is not None)
        return answers[results.index(votes.most_common(1)[0][0])] if votes else answers[0]

    vars(voted).update(getattr(voter, "__dict__", {}))  # it has the same kind of steps
    name = method if isinstance(method, str) else getattr(voter, "__name__", "yours")
    voted.__name__ = f"vote({name}, {samples}{f', {temperature}' * (temperature != 0.7)})"
    given = (
        repr(method)
        if isinstance(method, str)
        else f"wb.methods.{name}"
        if voter is wb.methods.METHODS.get(name)
        else name
    )
    vars(voted)["python"] = f"wb.methods.vote({given}, {samples}, {temperature})"  # for "Copy as Python"
    return voted


def _result(sql: str | None, db: "wb.Database") -> object:
    """Equal for the same rows in any order; None for a query that fails, which has no vote."""
    with suppress(wb.QueryError):
        if sql:
            rows = db.fetch(sql)
            return frozenset(Counter(comparable(rows, rows, is_tolerant=False)[0]).items())
    return None
