"""SQLite: the file is opened read-only, and an authorizer allows nothing but reading."""

import os
import sqlite3
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from urllib.parse import quote

from workbench.database import execution
from workbench.database.engines.sqlite_schema import read_schema
from workbench.database.execution import Limits, Rows
from workbench.database.stamps import Stamp, digest_of, stamp_of
from workbench.errors import DatabaseBusy, DatabaseError, QueryError
from workbench.sql.dialects import SQLITE
from workbench.sql.text import first_word

_READING_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_WRITING_ACTIONS = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_DESCRIBING_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "foreign_key_list"),
    *("index_list", "index_info", "index_xinfo", "data_version"),
}
_PASSING_FAULTS = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL),
}
_STEPS_BETWEEN_CLOCK_CHECKS = 20_000
_MAX_ROW_BYTES = 400_000_000


class Sqlite:
    def __init__(self, file: Path) -> None:
        self.file, self.notes = file, list[str]()
        self._per_thread = threading.local()
        try:
            self.schema = read_schema(self._connection())
        except sqlite3.Error as error:
            _raise_if_busy(error)
            others = " A table file's name ends in .csv, .tsv or .xlsx, and a dump's in .sql."
            raise DatabaseError(
                f"{file.name} cannot be read as a SQLite database: {error}.{others * ('not a database' in str(error))}"
            ) from None

    def fetch(self, sql: str, limits: Limits) -> Rows:
        return execute(self._connection(), sql, limits)

    def compile_error(self, sql: str) -> str | None:
        if problem := execution.not_a_query(sql, SQLITE):
            return problem
        try:
            self._connection().execute(f"EXPLAIN {sql}").close()
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            return _explain(error)
        return None

    def stamp(self) -> Stamp:
        return stamp_of([self.file, Path(f"{self.file}-wal")])

    def fingerprint(self) -> bytes:
        return digest_of(self.stamp())

    def _connection(self) -> sqlite3.Connection:
        own = self._per_thread
        # A connection without locks does not notice a writer, so it serves only while the files stay as they are.
        if not hasattr(own, "connection") or (own.unlocked_at and own.unlocked_at != self.stamp()):
            try:
                own.connection, own.unlocked_at = self._connect()
            except sqlite3.Error as error:
                _raise_if_busy(error)
                raise DatabaseError(f"{self.file.name} cannot be opened: {error}.") from None
        return own.connection

    def _connect(self) -> tuple[sqlite3.Connection, Stamp]:
        connection = sqlite3.connect(f"{uri_of(self.file)}?mode=ro", uri=True)
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            _raise_if_busy(error)
            if error.sqlite_errorcode in (sqlite3.SQLITE_READONLY_DIRECTORY, sqlite3.SQLITE_CANTOPEN):
                connection.close()
                return self._connect_without_side_files()
        return guard(connection), ()

    def _connect_without_side_files(self) -> tuple[sqlite3.Connection, Stamp]:
        """For WAL mode in a read-only folder. In exclusive mode SQLite keeps the log's index in memory."""
        stamp = self.stamp()
        way = "immutable=1" if len(stamp) < 2 else "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"
        connection = sqlite3.connect(f"{uri_of(self.file)}?mode=ro&{way}", uri=True)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return guard(connection), stamp


def uri_of(file: PurePath) -> str:
    r"""SQLite refuses a URI that names a host, so a network path goes whole into the URI's path.

    >>> from pathlib import PureWindowsPath
    >>> uri_of(PureWindowsPath(r"\\server\share\a b.db")), uri_of(PureWindowsPath(r"C:\data\a#1.db"))
    ('file:////server/share/a%20b.db', 'file:///C:/data/a%231.db')
    """
    path = file.as_posix()
    return "file://" + quote(os.fsencode(path if path.startswith("/") else f"/{path}"), safe="/:")


def guard(connection: sqlite3.Connection) -> sqlite3.Connection:
    """Make a connection fit for untrusted SQL. Nothing can be written through it afterwards."""
    connection.text_factory = partial(str, encoding="utf-8", errors="replace")
    connection.isolation_level = None
    connection.execute("PRAGMA query_only = ON")
    connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, execution.MAX_SQL_BYTES)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(_authorize)
    return connection


def execute(connection: sqlite3.Connection, sql: str, limits: Limits) -> Rows:
    """Run one query on a guarded connection and fetch all of it."""
    longest = _longest_value(connection, sql)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
    connection.set_progress_handler(limits.are_reached, _STEPS_BETWEEN_CLOCK_CHECKS)
    cursor = connection.cursor()
    try:
        cursor.execute(sql)
        if cursor.description is None:
            raise QueryError(execution.READ_ONLY if first_word(sql) else execution.EMPTY)
        return Rows(tuple([column[0] for column in cursor.description]), limits.collect(cursor))
    except (sqlite3.Error, UnicodeError, MemoryError) as error:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_INTERRUPT:
            raise QueryError(_explain(error, longest)) from None
        limits.raise_if_reached()
        # sqlite3 swallows the KeyboardInterrupt that Ctrl-C raises inside the progress handler.
        raise KeyboardInterrupt from None
    finally:
        cursor.close()
        connection.set_progress_handler(None, 0)


def _longest_value(connection: sqlite3.Connection, sql: str) -> int:
    """SQLite makes a whole row before it can be weighed, so a query that lists many columns gets less for each."""
    columns = 1
    if sql.count(",") >= _MAX_ROW_BYTES // execution.MAX_VALUE_BYTES:
        with suppress(sqlite3.Error, UnicodeError):
            columns = max([1, *(step[3] for step in connection.execute(f"EXPLAIN {sql}") if step[1] == "ResultRow")])
    return min(execution.MAX_VALUE_BYTES, _MAX_ROW_BYTES // columns)


def _authorize(action: int, subject: str | None, argument: str | None, *_: str | None) -> int:
    subject = (subject or "").lower()
    if action == sqlite3.SQLITE_PRAGMA:
        allowed = subject in _DESCRIBING_PRAGMAS or (subject == "page_size" and argument is None)
    else:
        # json_each and R*Tree prepare such writes when they are set up. `query_only` refuses to run one.
        is_set_up = subject == "sqlite_master" or subject.endswith(("_node", "_rowid", "_parent"))
        allowed = action in _READING_ACTIONS or (action in _WRITING_ACTIONS and is_set_up)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _raise_if_busy(error: Exception) -> None:
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING_FAULTS:
        raise DatabaseBusy(f"The database cannot be read just now: {error}. Try again when it is free.") from None


def _explain(error: Exception, longest: int = execution.MAX_VALUE_BYTES) -> str:
    _raise_if_busy(error)
    code = getattr(error, "sqlite_errorcode", None)
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        raise DatabaseBusy(f"The database's file is damaged, or is being overwritten: {error}.") from None
    if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or str(error) == "not authorized":
        return execution.READ_ONLY
    if code == sqlite3.SQLITE_TOOBIG:
        wide = f"A value is larger than {longest / 1e6:.2g} MB, the limit in a result with so many columns."
        return execution.VALUE_TOO_LARGE if longest == execution.MAX_VALUE_BYTES else wide
    if "one statement at a time" in str(error):
        return execution.ONE_STATEMENT
    if isinstance(error, UnicodeError):
        return execution.NOT_TEXT
    return str(error) or "The query ran out of memory."
