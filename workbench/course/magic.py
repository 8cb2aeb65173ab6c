"""`%%sql` and `%sql`: plain SQL in a notebook, run on its databases and checked by its lesson."""

import re
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from IPython.core.magic import no_var_expand

from workbench.course.exercises import LEAST_SECONDS, Feedback
from workbench.course.lesson import Lesson
from workbench.course.sql_cells import SqlCell, from_magic
from workbench.course.typed import as_query
from workbench.database import Database, Rows
from workbench.errors import InputError, WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

_SIMILAR_ENOUGH = 0.75


@dataclass(frozen=True, repr=False)
class CellOutput:
    rows: Rows | None = None
    feedback: Feedback | None = None
    error: str = ""

    def DataFrame(self) -> "pd.DataFrame":
        """The rows. The method has the name that it has in JupySQL."""
        if self.rows is None:
            raise InputError(f"There are no rows. {self!r}")
        return self.rows.frame()

    def __repr__(self) -> str:
        if self.feedback is not None:
            return self.feedback.message
        return self.error if self.rows is None else repr(self.rows.frame())

    def _repr_html_(self) -> str:
        from workbench.display.rendering import render

        return render("sql_cell.html", output=self)


def register(shell: Any) -> None:
    def sql(line: str, body: str = "") -> CellOutput | None:
        """Run a query: `%%sql [database] [--exercise N] [variable <<]`, or `%sql SELECT ...`."""
        cell = from_magic(line, body)
        try:
            return _run(cell, shell.user_ns)
        except WorkbenchError as error:
            return CellOutput(error=str(error))

    # A { or a $ in a query is the query's own, where IPython would put in a variable.
    shell.register_magic_function(no_var_expand(sql), "line_cell", "sql")


def _run(cell: SqlCell, namespace: dict[str, Any]) -> CellOutput | None:
    lesson = namespace.get("lesson")
    if cell.exercise is not None and isinstance(lesson, Lesson):
        output = _checked(cell.sql, lesson, cell.exercise)
    elif cell.sql:
        output = _tried(cell.sql, _database(cell, namespace))
    else:
        return None
    if cell.variable and output.rows:
        namespace[cell.variable] = output.rows.frame()
    return output


def _checked(sql: str, lesson: Lesson, exercise: int) -> CellOutput:
    feedback, db = lesson.check(exercise, sql), lesson.database(exercise)
    with suppress(WorkbenchError):  # the feedback has said why there are no rows
        return CellOutput(db.fetch(as_query(sql, db), LEAST_SECONDS), feedback)
    return CellOutput(feedback=feedback)


def _tried(sql: str, db: Database) -> CellOutput:
    try:
        return CellOutput(db.fetch(as_query(sql, db)))
    except WorkbenchError as error:
        return CellOutput(error=f"{error} {_suggestion(str(error), sql, db)}".strip())


def _suggestion(error: str, sql: str, db: Database) -> str:
    """For a word of the query that the error repeats, and that is nearly a table's or a column's name."""
    names = {name.lower(): name for table, columns in db.schema.names.items() for name in (table, *columns)}
    for word in sorted(_words(error.partition(":")[2]) & _words(sql) - names.keys()):
        if close := get_close_matches(word, names, 1, _SIMILAR_ENOUGH):
            return f"Did you mean {names[close[0]]}?"
    return ""


def _database(cell: SqlCell, namespace: dict[str, Any]) -> Database:
    """The one that the cell names, or else the only one that has the query's tables."""
    # Names that start with _ hold the outputs of earlier cells.
    opened = {name: db for name, db in namespace.items() if isinstance(db, Database) and not name.startswith("_")}
    if not opened:
        raise InputError("No database is open. Run the first cell of the notebook.")
    if cell.database in opened:
        return opened[cell.database]
    fitting = [db for db in opened.values() if _words(cell.sql) & {table.lower() for table in db.schema.names}]
    candidates = {db.source: db for db in fitting or opened.values()}
    if cell.database is None and len(candidates) == 1:
        return next(iter(candidates.values()))
    choices = " or ".join(f"%%sql {name} ({', '.join(db.schema.names)})" for name, db in opened.items())
    if cell.database is not None:
        raise InputError(f"No database is called {cell.database}. Start the cell with {choices}.")
    problem = "More than one database has these tables" if fitting else "The query names no table that exists"
    raise InputError(f"{problem}. You can use {choices}.")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
