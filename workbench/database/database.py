"""A user's SQLite database, opened so that it cannot change."""

import os
import sqlite3
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.database.execution import DEFAULT_TIMEOUT, MAX_ROWS, Rows, compile_error, execute, guard
from workbench.database.schema import read_schema
from workbench.errors import DatabaseError, InputError

if TYPE_CHECKING:
    import pandas as pd


class Database:
    """A read-only SQLite database that any thread may use."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()
        if not self.path.is_file():
            problem = "is a folder, not a SQLite file" if self.path.is_dir() else "does not exist"
            raise DatabaseError(f"The database {os.fspath(path)} {problem}.")
        self.name = self.path.stem
        self._per_thread = threading.local()
        try:
            self.schema = read_schema(self._connection())
        except sqlite3.Error as error:
            raise DatabaseError(f"{os.fspath(path)} cannot be read as a SQLite database: {error}.") from None

    @classmethod
    def of(cls, db: "Database | str | os.PathLike[str]") -> "Database":
        """For functions that take a database or its path."""
        if not isinstance(db, Database | str | os.PathLike):
            raise InputError(f"Expected a Database or the path of one, got {type(db).__name__}.")
        return db if isinstance(db, Database) else cls(db)

    def run(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> "pd.DataFrame":
        """The rows of one query. Raises QueryError if it fails, writes or goes past a limit."""
        return self.fetch(sql, timeout).frame()

    def fetch(
        self, sql: str, timeout: float = DEFAULT_TIMEOUT, max_rows: int = MAX_ROWS, stop: threading.Event | None = None
    ) -> Rows:
        """Like `run`, with SQLite's own values in place of a DataFrame."""
        if not isinstance(sql, str):
            raise InputError(f"There is no SQL to run: expected text, got {sql!r}.")
        return execute(self._connection(), sql, timeout, max_rows, stop)

    def compile_error(self, sql: str) -> str | None:
        """What SQLite holds against a query, found without running it; None if it is valid."""
        return compile_error(self._connection(), sql)

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._per_thread, "connection"):
            try:
                self._per_thread.connection = guard(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True))
            except sqlite3.Error as error:
                raise DatabaseError(f"{self.path.name} cannot be opened: {error}.") from None
        return self._per_thread.connection

    def __reduce__(self) -> tuple[type["Database"], tuple[Path]]:
        return Database, (self.path,)

    def __repr__(self) -> str:
        return f"<Database {self.name}: {', '.join(self.schema.names) or 'no tables'}>"
