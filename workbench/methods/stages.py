"""Stages to build a pipeline with. Each notes what it produced, so that it shows in the trace and can be replayed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from workbench.arguments import Positive, PositiveCount, checked
from workbench.database import Database
from workbench.errors import QueryError
from workbench.methods.grounded.review import Draft
from workbench.methods.prompts import Prompts
from workbench.methods.table import get
from workbench.methods.task import Ask, Method, Solution, Task, solution_of
from workbench.methods.templating import fill
from workbench.methods.transcript import Transcript
from workbench.metrics.equality import comparable


def draft(task: Task, model: Ask, n: int = 5, method: Method | str = "grounded", temperature: float = 0.7) -> list[str]:
    """The stage `drafts`: `n` queries. The first is the method's usual answer, and the others are sampled."""
    drawn = samples(task, model, get(method), range(checked("n", n, PositiveCount)), temperature)
    return list(task.tracer(model).note("drafts", candidates=[sql for _, sql in drawn if sql]).candidates)


def repair(task: Task, model: Ask, candidates: Sequence[str]) -> list[str]:
    """The stage `repair`: each query that fails or finds no rows goes back to the model once, with what happened."""
    given = [candidates] if isinstance(candidates, str) else candidates
    repaired = {sql: _repaired(task, model, sql) for sql in dict.fromkeys(given)}
    return list(task.tracer(model).note("repair", candidates=[repaired[sql] for sql in given]).candidates)


def select(task: Task, model: Ask, candidates: Sequence[str]) -> str | None:
    """The stage `selection`: the first query with the most common result. One that fails has no vote."""
    results = {sql: result_key(sql, task.db) for sql in dict.fromkeys(candidates)}
    votes = Counter(results[sql] for sql in candidates if results[sql] is not None)
    chosen = max(candidates, key=lambda sql: votes[results[sql]], default=None)
    return next(iter(task.tracer(model).note("selection", candidates=[chosen] if chosen else []).candidates), None)


def samples(
    task: Task, model: Ask, method: Method, numbers: Iterable[int], temperature: float, stage: str = "drafts"
) -> list[Solution]:
    """The method's answer for each sample number; 0 is its usual one. On a local model they are drawn at once."""
    numbers, temperature = list(numbers), checked("temperature", temperature, Positive)

    def sample(number: int, model: Ask) -> Solution:
        if number and isinstance(model, Transcript):
            model = model.sampling(number, len(numbers), temperature)
        elif number:
            model = partial(model, temperature=temperature, draw=number)
        return solution_of(method(task, model), task)

    parts = [partial(sample, number) for number in numbers]
    return model.within(stage).each(parts) if isinstance(model, Transcript) else [part(model) for part in parts]


def result_key(sql: str | None, db: Database) -> object:
    """Equal for the same rows in any order; None for a query that fails."""
    with suppress(QueryError):
        if sql:
            rows = db.fetch(sql)
            return frozenset(Counter(comparable(rows, rows, is_tolerant=False)[0]).items())
    return None


def _repaired(task: Task, model: Ask, sql: str) -> str:
    try:
        if task.db.fetch(sql).rows not in ([], [(None,)]):
            return sql
        reason, note = "The query finds nothing.", fill("no_rows")
    except QueryError as error:
        reason = " ".join(str(error).split())
        note = fill("repair", error=reason, dialect=task.db.dialect)
    again = Draft(task, model, Prompts(task).direct(), sql, sql, task.takes_grammars)
    again.rewrite("repair", reason, note, task.db)
    return again.sql or sql
