"""MySQL and MariaDB: each query runs in a read-only transaction, which is rolled back."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import pymysql
from pymysql import Connection
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor

from workbench.database import execution
from workbench.database.engines import server
from workbench.database.engines.mysql_connection import connect, rows_of
from workbench.database.engines.mysql_schema import Catalog, read_catalog, read_tables
from workbench.database.engines.server import Server, T, server_timeouts
from workbench.database.execution import Kind, Limits, Rows
from workbench.database.schema import Table
from workbench.errors import DatabaseBusy, DatabaseError, QueryError
from workbench.sql.columns import spelling
from workbench.sql.dialects import MYSQL
from workbench.sql.text import lex, literal, quote_name, written_name

_KINDS = {
    FIELD_TYPE.DATETIME: Kind.TIMESTAMP,
    FIELD_TYPE.TIMESTAMP: Kind.TIMESTAMP,
    FIELD_TYPE.FLOAT: Kind.SINGLE,
    FIELD_TYPE.JSON: Kind.JSON,
}
# The server's error numbers. A passing fault is a lock, a shutdown, a full disk or a table that is being changed.
_PASSING_FAULTS = {1021, 1040, 1041, 1053, 1205, 1213, 1226, 1317, 1412, 1927, 4031}
_LOST_CONNECTION = {0, 2006, 2013}
_NO_SUCH_TABLE, _WRITE_REFUSED = 1146, 1792
_CUT_SHORT = {1260, 1301, 1931}  # mere warnings: of GROUP_CONCAT, of a long value, and of a long recursion
# A read-only transaction stops none of these. They are looked for in a query without its strings and quoted names.
_WRITES_OR_LOCKS = re.compile(
    r"(?<![A-Z_$])INTO\b|(OUT|DUMP)FILE '|FOR (UPDATE|SHARE)\b|LOCK IN SHARE|PROCEDURE \S+ \("
)
_COMMENT_THAT_RUNS = re.compile(r"/\*(M?!|\+)", re.I)
# The position in InnoDB's log moves at a commit. Other storage engines lock a table while a counted statement runs.
_WRITE_COUNTERS = """SHOW GLOBAL STATUS WHERE Variable_name IN ('Innodb_lsn_current', 'Innodb_redo_log_current_lsn')
    OR Variable_name REGEXP '^Com_(insert|update|delete|replace|load|truncate|create|alter|drop|rename|commit)'"""


class MySql(Server[Connection]):
    def _open(self) -> None:
        self._catalog = Catalog()
        self.schema = self._catalog.schema
        self._catalog = self._ours(read_catalog)
        self.name, self.schema, self.notes = self._catalog.database, self._catalog.schema, self._catalog.notes

    def fetch(self, sql: str, limits: Limits) -> Rows:
        def run(connection: Connection) -> Rows:
            cursor = connection.cursor(SSCursor)  # row by row, so that each can be weighed as it comes
            cursor.execute(sql)
            if not (described := cursor.description):
                raise QueryError(execution.READ_ONLY)
            rows = limits.collect(iter(cursor.fetchone, None))
            for place, (_, kind, _, bits, *_) in enumerate(described):
                if kind == FIELD_TYPE.BIT:
                    rows = [(*row[:place], _number(row[place], bits), *row[place + 1 :]) for row in rows]
            limits.raise_if_reached()  # an interrupted SLEEP or BENCHMARK ends without an error
            for _, code, message in connection.show_warnings() if cursor.warning_count else ():
                if code in _CUT_SHORT:
                    raise QueryError(f"The server cut the result short: {message.rstrip('.')}.")
            return Rows(tuple(each[0] for each in described), rows, tuple(_KINDS.get(each[1]) for each in described))

        return self._in_transaction(run, limits, leaves_traces=self._checked(sql))

    def stamp(self) -> object:
        return self._ours(lambda connection: rows_of(connection, _WRITE_COUNTERS))

    def _read_tables(self, connection: Connection, namespaces: list[str]) -> tuple[Table, ...]:
        return read_tables(connection, self.name, namespaces)

    def _compile(self, connection: Connection, sql: str) -> None:
        """EXPLAIN would run subqueries."""
        self._checked(sql)
        rows_of(connection, f"PREPARE workbench FROM {literal(sql, MYSQL)}")

    def _checked(self, sql: str) -> bool:
        """Refuse what a transaction would not stop. True if the query may leave a variable or a lock in its session."""
        execution.check_text(sql)
        if execution.not_a_query(sql, MYSQL):
            raise QueryError(execution.READ_ONLY)
        lexemes = list(lex(sql, dialect=MYSQL))
        if any(_COMMENT_THAT_RUNS.match(each.text) for each in lexemes):
            raise QueryError("A comment that begins with /*!, /*M! or /*+ is not allowed, since the server acts on it.")
        if "ANSI_QUOTES" in self._catalog.sql_mode and any(e.text[0] == '"' and "\\" in e.text for e in lexemes):
            raise QueryError("A name in double quotes may not hold a backslash. Put it in backticks.")
        lexemes = [each for each in lexemes if each.kind != "comment"]
        code = " ".join({"string": "'", "quoted": "`"}.get(each.kind) or each.text.upper() for each in lexemes)
        if re.search(r"; [^;]", code):
            raise QueryError(execution.ONE_STATEMENT)
        if _WRITES_OR_LOCKS.search(code):
            raise QueryError(execution.READ_ONLY)
        if "?" in code:
            raise QueryError("The query has a ? where a value should be.")
        called = {name.text.strip('`"').lower() for name, following in pairwise(lexemes) if following.text == "("}
        if refused := called & self._catalog.refused_functions:
            raise QueryError(execution.HAS_EFFECTS.format(f"The function {min(refused)}"))
        return "@" in code or bool(called & self._catalog.stored_functions)

    def _row_hashes(self, connection: Connection) -> list[object]:
        """A view is read too, unless it is known to read only this database's tables."""
        sizes = "SELECT sum(data_length) FROM information_schema.tables WHERE table_schema = database()"
        if (rows_of(connection, sizes)[0][0] or 0) > server.MAX_HASHED_BYTES:
            return []
        tables = [each for each in self.schema.tables if not each.is_view or each.name in self._catalog.opaque_views]
        try:
            return [rows_of(connection, _hash_of(table)) for table in sorted(tables, key=lambda table: table.name)]
        except pymysql.Error as error:
            if _code(error) in _PASSING_FAULTS | _LOST_CONNECTION:
                raise
            return []  # a table has been dropped or altered since the schema was read

    def _in_transaction(self, work: Callable[[Connection], T], limits: Limits, leaves_traces: bool = False) -> T:
        try:
            with (
                self._transaction(limits, leaves_traces) as connection,
                limits.enforced_by(lambda: self._interrupt(connection)),
            ):
                return work(connection)
        except UnicodeError:
            raise QueryError("The result holds text that is not valid UTF-8.") from None
        except pymysql.Error as error:
            if _code(error) not in {*_LOST_CONNECTION, 1205}:
                limits.raise_if_reached()
            if _code(error) in _PASSING_FAULTS | _LOST_CONNECTION:
                raise DatabaseBusy(f"{self.address} cannot be read just now: {self._explain(error)}") from None
            raise QueryError(self._explain(error)) from None

    @contextmanager
    def _transaction(self, limits: Limits, leaves_traces: bool) -> Iterator[Connection]:
        connection = self._connection(lambda connection: self._begin(connection, limits))
        try:
            yield connection
        except pymysql.Error:
            raise  # the server has ended the query itself
        except BaseException:
            self._abandon(connection)
            raise
        finally:
            with suppress(pymysql.Error):
                if leaves_traces or limits.are_reached():  # a late interruption would hit the next query
                    connection.close()
                else:
                    connection.rollback()
                    self._idle.append(connection)
            # PyMySQL would try to read the rest from the closed connection, and has no public way to be told not to.
            if not connection.open and connection._result is not None:
                connection._result.unbuffered_active = False

    def _begin(self, connection: Connection, limits: Limits) -> None:
        for_the_query, for_a_lock = server_timeouts(limits)
        if "MariaDB" in connection.get_server_info():
            times = f"max_statement_time = {for_the_query:.3f}, lock_wait_timeout = {int(for_a_lock)}"
        else:
            times = f"max_execution_time = {int(for_the_query * 1000)}, lock_wait_timeout = {max(1, int(for_a_lock))}"
        rows_of(connection, f"SET SESSION sql_mode = '{self._catalog.sql_mode}', {times}")
        rows_of(connection, "START TRANSACTION READ ONLY")

    def _connection(self, first_use: Callable[[Connection], object]) -> Connection:
        """An idle one that still answers, or else a new one."""
        while True:
            try:
                first_use(connection := self._idle.pop())
            except IndexError:
                first_use(connection := connect(self.address, self._secrets))
            except pymysql.Error:  # the server hung up while it was idle
                continue
            return connection

    def _interrupt(self, connection: Connection) -> None:
        other = self._connection(Connection.ping)
        with suppress(pymysql.Error):  # it has ended already
            rows_of(other, f"KILL QUERY {connection.thread_id()}")
        self._idle.append(other)

    def _abandon(self, connection: Connection) -> None:
        """The rest of a result would have to be read before the connection could be used again."""
        with suppress(pymysql.Error):
            connection.close()
        with suppress(DatabaseError):
            self._interrupt(connection)

    def _explain(self, error: pymysql.Error) -> str:
        if _code(error) == _WRITE_REFUSED:
            return execution.READ_ONLY
        message = " ".join(str(error.args[-1] or "The connection is closed").split()).rstrip(".") + "."
        missing = re.search(r"\.(.+)' doesn't exist", message) if _code(error) == _NO_SUCH_TABLE else None
        if missing and (meant := spelling(missing[1], self.schema.names)) and meant != missing[1]:
            return f"{message} Letter case matters in a table's name: write {written_name(meant)}."
        return re.sub(r"^You have an error in your SQL syntax;.*? to use near", "There is a syntax error near", message)


def _number(value: bytes | None, bits: int) -> int | None:
    """MariaDB sends a subquery's BIT in digits, and any other in bytes."""
    if value is None:
        return None
    number = int.from_bytes(value)
    return int(value) if number >> bits and value.isdigit() else number


def _hash_of(table: Table) -> str:
    cells = ", ".join(f"quote(CAST({quote_name(name)} AS BINARY))" for name in table.column_names)
    number = f"CAST(conv(left(sha2(concat_ws(',', {cells}), 256), 15), 16, 10) AS UNSIGNED)"
    return f"SELECT count(*), sum({number}) FROM {quote_name(table.name)}"


def _code(error: pymysql.Error) -> Any:
    return error.args[0] if len(error.args) > 1 else 0
