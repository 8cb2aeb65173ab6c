"""A user's database, opened so that it cannot change."""

import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from workbench.database.addresses import is_address, shown
from workbench.database.engines.server import Server
from workbench.database.execution import DEFAULT_TIMEOUT, MAX_ROWS, Limits, Rows
from workbench.database.references import schema_for
from workbench.database.schema import Schema
from workbench.database.sources import open_address, open_path
from workbench.database.stamps import stamp_of
from workbench.database.tabular.reading import Reading
from workbench.drawable import Drawable
from workbench.errors import DatabaseBusy, DatabaseError, InputError

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | Mapping[str, pd.DataFrame]"


class Database(Drawable):
    """A read-only database that any thread may use: a SQLite or DuckDB file, a `.sql` dump, a CSV, TSV, XLSX or Parquet
    file or a folder of them, a dict of DataFrames, or a `postgresql://` or `mysql://` address. The keywords settle
    what a table file leaves open, and an error names the one that is needed.

    `Database(db.source, **db.reading)` opens it again. `source` is a path, or an address without its password.
    """

    def __init__(
        self,
        path: Source,
        *,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        dayfirst: bool | None = None,
        header_row: int | Mapping[str, int] | None = None,
        skip_rows: Sequence[int] | Mapping[str, Sequence[int]] | None = None,
        quoted: bool | None = None,
        last_year: int | None = None,
    ) -> None:
        reading = Reading(encoding, delimiter, decimal, dayfirst, header_row, skip_rows, quoted, last_year)
        self.reading: dict[str, Any] = reading.given()
        try:
            self.path = _located(path)  # None for a server
            self._opened = open_path(self.path, reading) if self.path else open_address(str(path))
        except OSError as error:
            given = "The DataFrames" if isinstance(path, Mapping) else shown(path)
            raise DatabaseError(f"{given} cannot be opened: {error}.") from None
        self._engine = engine = self._opened.engine
        self.source = str(self.path or shown(path))
        self.name: str = self.path.stem if self.path else getattr(engine, "name", "")
        self.file: Path | None = getattr(engine, "file", None)  # the SQLite file that queries run on, if there is one
        self.schema, self.dialect = engine.schema, engine.schema.dialect
        self.meanings = self._opened.described.meanings
        self.notes = [*self._opened.described.notes, *engine.notes]
        with self._reading_files():
            self._stamp = engine.stamp(), self._opened.copied_at
        self._newer: Database | None = None

    @classmethod
    def of(cls, db: "Database | Source") -> "Database":
        """For functions that take a database or anything that opens one."""
        return db if isinstance(db, Database) else cls(db)

    def run(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> "pd.DataFrame":
        """The rows of one query. Raises QueryError if it fails, writes or goes past a limit."""
        return self.fetch(sql, timeout).frame()

    def fetch(
        self, sql: str, timeout: float = DEFAULT_TIMEOUT, max_rows: int = MAX_ROWS, stop: threading.Event | None = None
    ) -> Rows:
        """Like `run`, with tuples of plain values in place of a DataFrame."""
        if not isinstance(sql, str):
            raise InputError(f"There is no SQL to run: expected text, got {sql!r}.")
        return self._engine.fetch(sql, Limits(timeout, max_rows, stop))

    def compile_error(self, sql: str) -> str | None:
        """What the database's engine holds against a query, found without running it; None if it is valid."""
        return self._engine.compile_error(sql)

    def columns(self) -> "pd.DataFrame":
        """Each column's type and, for a table file, what its cells were read as."""
        import pandas as pd

        rows = [
            (table.name, column.name, column.type, self.meanings.get(table.name, {}).get(column.name, ""))
            for table in self.schema.tables
            for column in table.columns
        ]
        return pd.DataFrame(rows, columns=["table", "column", "type", "read as"])

    def stamp(self) -> object:
        """A value that is quick to get, and differs from an earlier one if the data may have been written to since.

        It also differs if the write was undone. A server's differs after a write to any of its databases.
        """
        with self._reading_files():
            return self._engine.stamp(), stamp_of(self._opened.copied())

    def fingerprint(self) -> bytes:
        """Changes when the rows do, also while the change is only in a write-ahead log. It is made once a stamp."""
        with self._reading_files():
            return self._engine.fingerprint()

    def refreshed(self) -> "Database":
        """Itself, or opened anew if it has changed: the schema and a table file's copy are read only once."""
        stamp = self.stamp()
        if stamp == self._stamp:
            return self
        if self._newer is None or self._newer._stamp != stamp:
            self._newer = Database(self.source, **self.reading)
        return self._newer

    def showing(self, tables: Collection[str], without: Collection[tuple[str, str]] = ()) -> "Database":
        """The same database with a schema of these tables alone, for a prompt. `without` hides (table, column)s."""
        return self._with(self.schema.narrowed(tables, without))

    def reaching(self, *queries: str) -> "Database":
        """The same database, with a schema that also has what these queries read elsewhere on its server."""
        if not isinstance(self._engine, Server):
            return self
        schema = schema_for(queries, self.schema, self._engine.tables_with)
        return self if schema is self.schema else self._with(schema)

    def _with(self, schema: Schema) -> "Database":
        view = object.__new__(Database)
        vars(view).update(vars(self), schema=schema)
        return view

    @contextmanager
    def _reading_files(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DatabaseBusy(f"{self.source} cannot be read just now: {error}.") from None

    def __reduce__(self) -> tuple[Any, tuple[str]]:
        return partial(Database, **self.reading), (self.source,)

    def __repr__(self) -> str:
        return f"<Database {self.name}: {', '.join(self.schema.names) or 'no tables'}>"


def _located(given: Source) -> Path | None:
    if isinstance(given, Mapping):
        from workbench.database.frames import snapshot

        return snapshot(given)
    if not isinstance(given, str | os.PathLike):
        frame = ' Give it a name, as in {"sales": frame}.' if hasattr(given, "columns") else ""
        raise InputError(f"Expected a Database, or the path or address of one, got {type(given).__name__}.{frame}")
    if is_address(given):
        return None
    if not (path := Path(given).expanduser().resolve()).exists():
        raise DatabaseError(f"The database {os.fspath(given)} does not exist.")
    return path
