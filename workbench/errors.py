"""Every error that the workbench raises on purpose. Each message names its cause in one line."""

from collections.abc import Collection


class WorkbenchError(Exception):
    """The base of all our errors."""


class InputError(WorkbenchError, ValueError):
    """An argument or setting that cannot be used."""


class SqlParseError(WorkbenchError):
    """SQL that cannot be analysed. Its engine may still be able to execute it."""


class DatabaseError(WorkbenchError):
    """A database that cannot be opened."""


class DatabaseBusy(DatabaseError):
    """A database that cannot be read just now, as when another process has locked it. It says nothing of the query."""


class DatabaseChanged(DatabaseBusy):
    """A database whose rows are no longer those that the work began with."""


class QueryError(WorkbenchError):
    """A query that failed, was refused or went past a limit."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows these lines. The fault is in the SQL, so a traceback would only hide it."""
        return [f"{type(self).__name__}: {self}"]


class QueryTimeout(QueryError):
    """A query that was interrupted at its time limit."""


class DatasetError(WorkbenchError):
    """A data set or prediction file that is missing or cannot be read."""


class ModelError(WorkbenchError):
    """A model call that gave no reply. It says nothing about whether the model knew the answer."""


class ContextWindowError(ModelError):
    """A prompt that does not fit the model's context window."""


class GrammarError(ModelError):
    """A grammar that cannot be compiled, or a given start that it does not allow."""


class StoreError(WorkbenchError):
    """Stored runs, labels or replies that cannot be read or written."""


class Stopped(WorkbenchError):
    """The user asked for the work to stop."""


# Failures that are no verdict on an answer, and are tried again.
PASSING = (ModelError, DatabaseBusy)


def check_choice(kind: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{value!r} is not a {kind}. Choose from {', '.join(known)}.")
