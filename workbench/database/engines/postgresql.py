"""PostgreSQL: each query runs in a read-only transaction, which is rolled back."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from functools import partial
from operator import call
from typing import Any

import psycopg
from psycopg import errors
from psycopg.adapt import AdaptersMap
from psycopg.conninfo import conninfo_to_dict
from psycopg.types import bool as truths
from psycopg.types import numeric, string

from workbench.database import execution
from workbench.database.engines import server
from workbench.database.engines.postgresql_schema import Catalog, read_catalog, read_tables
from workbench.database.engines.server import SECONDS_TO_CONNECT, Server, T, server_timeouts
from workbench.database.execution import Kind, Limits, Rows, plain
from workbench.database.schema import Table
from workbench.errors import DatabaseBusy, DatabaseError, QueryError
from workbench.sql.dialects import POSTGRESQL
from workbench.sql.text import literal

Connection = psycopg.Connection[tuple[Any, ...]]

# Classes of SQLSTATE: a lost connection, a conflict, a server out of resources, a lock, a shutdown, a system fault.
_PASSING_FAULTS = ("08", "40", "531", "533", "55P03", "57", "58")
# Nothing may be set for the session: behind a pooler, its next transaction is another application's.
_SETTINGS = {
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "jit": "off",
}
_SEARCH_PATH_OPTION = re.compile(r"(?:-c\s*|--)search_path=((?:\\.|\S)*)")
_KINDS = {
    psycopg.postgres.types[name].oid: kind
    for name, kind in {
        "timestamp": Kind.TIMESTAMP,
        "timestamptz": Kind.TIMESTAMP,
        "interval": Kind.INTERVAL,
        "bpchar": Kind.PADDED,
        "float4": Kind.SINGLE,
        "json": Kind.JSON,
        "jsonb": Kind.JSON,
    }.items()
}
_MONEY = psycopg.postgres.types["money"].oid


class PostgreSql(Server[Connection]):
    def _open(self) -> None:
        self._options, self._search_path = _connection_options(self.address)
        self._catalog = Catalog()
        self._catalog = self._ours(partial(read_catalog, address=self.address))
        self.name, self.schema, self.notes = self._catalog.database, self._catalog.schema, self._catalog.notes

    def fetch(self, sql: str, limits: Limits) -> Rows:
        def run(connection: Connection) -> Rows:
            with closing(self._declared(connection, sql)) as declared:
                described = declared.description or []
            columns = tuple(column.name for column in described)
            kinds = tuple(_KINDS.get(column.type_code) for column in described)
            readers = [self._amount if column.type_code == _MONEY else plain for column in described]
            # Row by row, or libpq would hold the whole result before any of it could be weighed.
            with closing(connection.cursor().stream(sql.encode())) as rows:  # type: ignore[type-var]
                return Rows(columns, limits.collect(tuple(map(call, readers, row)) for row in rows), kinds)

        return self._in_transaction(run, limits)

    def stamp(self) -> object:
        return self._ours(lambda connection: connection.execute("SELECT txid_current_snapshot()::text").fetchall())

    def _read_tables(self, connection: Connection, namespaces: list[str]) -> tuple[Table, ...]:
        return read_tables(connection, namespaces)

    def _compile(self, connection: Connection, sql: str) -> None:
        self._declared(connection, sql).close()

    def _row_hashes(self, connection: Connection) -> list[object]:
        """Of every table that can be read, on the search path or not."""
        tables = connection.execute(
            """SELECT c.oid::regclass::text, relkind, pg_table_size(c.oid)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'm', 'f') AND relispopulated AND nspname !~ '^(pg_|information_schema$)'
              AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') ORDER BY 1"""
        ).fetchall()
        if sum(size for *_, size in tables) > server.MAX_HASHED_BYTES or any(kind == "f" for _, kind, _ in tables):
            return []
        hashed = "SELECT count(*), sum(hashtextextended(ROW(t.*)::text, 0)) FROM {} AS t"
        try:
            return [(name, connection.execute(hashed.format(name).encode()).fetchall()) for name, *_ in tables]
        except errors.InsufficientPrivilege:
            return []

    def _amount(self, money: str | None) -> float | None:
        """The server writes money in its locale's way, and always with all its decimal places."""
        if money is None:
            return None
        sign = "-" if re.search(r"[-(]", money) else ""
        return plain(Decimal(sign + re.sub(r"\D", "", money)).scaleb(-self._catalog.money_places))

    def _declared(self, connection: Connection, sql: str) -> psycopg.ServerCursor[Any]:
        """The server plans a cursor without running it, and only for one query that changes nothing: not for COPY."""
        execution.check_text(sql)
        if function := self._refused_function(sql):
            raise QueryError(execution.HAS_EFFECTS.format(function))
        cursor = connection.cursor("workbench")
        try:
            return cursor.execute(sql.encode())
        except errors.SyntaxError as error:
            is_query = execution.not_a_query(sql, POSTGRESQL) is None
            raise (error if is_query else QueryError(f"{execution.READ_ONLY} {_one_line(error)}")) from None

    def _refused_function(self, sql: str) -> str | None:
        """A read-only transaction does not stop `pg_read_file` or `dblink`, so such names may not be mentioned."""
        if not re.search(r"[\\$]|--|/\*", sql):  # then it is beyond doubt where the strings are
            sql = re.sub(r"(\"[^\"]*\")|'[^']*'", lambda found: found[1] or " ", sql)
        if re.search(r'(?<!\w)u&"', sql, re.I):
            return 'A name written as U&"..."'
        names = (word.lstrip("0123456789") for word in re.findall(r"\w+", sql.lower()))
        return next((f"The function {name}" for name in names if name in self._catalog.refused_functions), None)

    def _in_transaction(self, work: Callable[[Connection], T], limits: Limits) -> T:
        try:
            with self._transaction(limits) as connection, limits.enforced_by(connection.cancel_safe):
                return work(connection)
        except psycopg.Error as error:
            is_lost = error.sqlstate is None and isinstance(error, psycopg.OperationalError)
            if not is_lost and not isinstance(error, errors.LockNotAvailable):
                limits.raise_if_reached()
            if is_lost or (error.sqlstate or "").startswith(_PASSING_FAULTS):
                raise DatabaseBusy(f"{self.address} cannot be read just now: {_one_line(error)}") from None
            raise QueryError(_explain(error)) from None

    @contextmanager
    def _transaction(self, limits: Limits) -> Iterator[Connection]:
        for_the_query, for_a_lock = server_timeouts(limits)
        settings = _SETTINGS | {
            "statement_timeout": str(int(for_the_query * 1000)),
            "lock_timeout": str(int(for_a_lock * 1000) + 1),
        }
        if self._search_path is not None:
            settings["search_path"] = self._search_path
        settings |= self._catalog.settings
        calls = ", ".join(f"set_config('{name}', {literal(value)}, true)" for name, value in settings.items())
        begin = f"BEGIN READ ONLY; SELECT {calls}".encode()
        connection = None
        while connection is None:
            try:
                (connection := self._idle.pop()).execute(begin)
            except IndexError:
                (connection := self._connect()).execute(begin)
            except psycopg.OperationalError:  # the server hung up while it was idle
                connection = None
        try:
            yield connection
        finally:
            with suppress(psycopg.Error):
                connection.execute("ROLLBACK")
                self._idle.append(connection)

    def _connect(self) -> Connection:
        try:
            usual = {"connect_timeout": SECONDS_TO_CONNECT, "fallback_application_name": "workbench"}
            settings: dict[str, Any] = usual | self._options | self._secrets
            settings["client_encoding"] = "UTF8"
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, context=_adapters(), **settings)
        except (psycopg.Error, UnicodeError) as error:
            problem = f"{self.address} cannot be opened: {_one_line(error)}"
            if "password" in str(error):
                raise DatabaseError(
                    f"{problem} A password is never stored: give it in the address, in PGPASSWORD or in ~/.pgpass."
                ) from None
            is_passing = isinstance(error, psycopg.OperationalError) and "does not exist" not in str(error)
            raise (DatabaseBusy if is_passing else DatabaseError)(problem) from None
        return connection


def _connection_options(address: str) -> tuple[dict[str, Any], str | None]:
    """What libpq is given, and apart from it the search path, which a pooler would refuse or ignore."""
    try:
        given = conninfo_to_dict(address)
    except (psycopg.Error, UnicodeError) as error:
        raise DatabaseError(f"{address} cannot be opened: {_one_line(error)}") from None
    options = str(given.get("options", ""))
    if not (paths := _SEARCH_PATH_OPTION.findall(options)):
        return given, None
    return given | {"options": _SEARCH_PATH_OPTION.sub("", options).strip()}, re.sub(r"\\(.)", r"\1", paths[-1])


def _adapters() -> AdaptersMap:
    """Numbers, truths and bytes are loaded as such. All else comes as the server writes it, even `infinity`."""
    adapters = AdaptersMap(types=psycopg.postgres.types)
    for module in (string, numeric, truths):
        module.register_default_adapters(adapters)
    return adapters


def _explain(error: psycopg.Error) -> str:
    if "multiple commands" in str(error):
        return execution.ONE_STATEMENT
    is_write = isinstance(error, errors.ReadOnlySqlTransaction) or re.search("data-modifying|INTO is not", str(error))
    return execution.READ_ONLY if is_write else _one_line(error)


def _one_line(error: Exception) -> str:
    diagnosis = error.diag if isinstance(error, psycopg.Error) else None
    parts = [diagnosis.message_primary, diagnosis.message_hint] if diagnosis and diagnosis.message_primary else [error]
    return " ".join(". ".join(str(part).rstrip(".\n") for part in parts if part).split()) + "."
