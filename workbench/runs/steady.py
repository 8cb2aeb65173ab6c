"""Keeping a run's verdicts from a database that changes while the run goes on."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.datasets import Dataset
from workbench.errors import DatabaseChanged, DatabaseError, QueryError
from workbench.models import Watch
from workbench.runs.result import Result

Solve = Callable[[int, Sequence[Result], Watch], Result]


def on_steady_databases(solve: Solve, data: Dataset) -> Solve:
    """An example counts only if its database is as it was at the start of the run, both before and after it."""
    at_the_start = {db_id: data.database(db_id).fingerprint() for db_id in data.db_ids if db_id in data.database_paths}

    def check(db_id: str) -> None:
        try:
            is_same = data.database(db_id).fingerprint() == at_the_start[db_id]
        except (DatabaseError, QueryError, OSError) as error:
            raise DatabaseChanged(f"The database {db_id} could not be read during the run: {error}") from None
        if not is_same:
            raise DatabaseChanged(f"The database {db_id} changed during the run, so this example has no verdict.")

    def checked(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        check(data[index].db_id)
        try:
            result = solve(index, earlier, watch)
        except Exception:
            check(data[index].db_id)  # a change is then the likely cause
            raise
        check(data[index].db_id)
        return result

    def steady(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        """A write in between may have been undone again, so the example is then solved once more."""
        if data[index].db_id not in at_the_start:
            return solve(index, earlier, watch)
        db = data.database(data[index].db_id)
        stamp, result = db.stamp(), checked(index, earlier, watch)
        return result if db.stamp() == stamp else checked(index, earlier, replace(watch, known=result.trace.known))

    return steady
