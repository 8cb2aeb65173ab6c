"""Keeping a run's verdicts from a database that changes while the run goes on."""

from collections.abc import Callable, Sequence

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
            is_same = db_id not in at_the_start or data.database(db_id).fingerprint() == at_the_start[db_id]
        except (DatabaseError, QueryError, OSError) as error:
            raise DatabaseChanged(f"The database {db_id} could not be read during the run: {error}") from None
        if not is_same:
            raise DatabaseChanged(f"The database {db_id} changed during the run, so this example has no verdict.")

    def steady(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        db_id = data[index].db_id
        check(db_id)
        try:
            result = solve(index, earlier, watch)
        except Exception:
            check(db_id)  # a change is then the likely cause
            raise
        check(db_id)
        return result

    return steady
