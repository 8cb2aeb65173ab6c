"""What the engines that talk to a server have in common."""

import hashlib
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from workbench.database import execution
from workbench.database.addresses import split_secrets
from workbench.database.execution import Limits
from workbench.database.schema import Schema, Table
from workbench.errors import DatabaseError, QueryError

C = TypeVar("C")  # the driver's connection
T = TypeVar("T")

MAX_HASHED_BYTES = 500_000_000
SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_LOCK = 5.0
_SECONDS_FOR_THE_CATALOG = 300.0
_LONGEST_TIMEOUT = 2e6
# Passwords that this process was given, so that it can reopen what a run or a conversation stored without one.
_SECRETS: dict[str, dict[str, str]] = {}


class Server(ABC, Generic[C]):
    name: str  # of the database
    schema: Schema
    notes: list[str]

    def __init__(self, given: str) -> None:
        self.address, secrets = split_secrets(given)
        self._secrets = secrets or _SECRETS.get(self.address, {})
        self._idle: list[C] = []
        weakref.finalize(self, _close_all, self._idle)
        self._digest: tuple[object, bytes] | None = None
        self._wider: dict[frozenset[str], tuple[Table, ...]] = {}
        self._open()
        _SECRETS[self.address] = self._secrets

    def compile_error(self, sql: str) -> str | None:
        if problem := execution.not_a_query(sql, self.schema.dialect):
            return problem
        try:
            self._in_transaction(lambda connection: self._compile(connection, sql), Limits())
        except QueryError as error:
            return str(error)
        return None

    def fingerprint(self) -> bytes:
        stamp = self.stamp()
        if self._digest is None or self._digest[0] != stamp:
            content = self._ours(self._row_hashes) or [self.address, stamp]
            self._digest = stamp, hashlib.sha256(ascii([self.schema.tables, content]).encode()).digest()
        return self._digest[1]

    def tables_with(self, namespaces: frozenset[str]) -> tuple[Table, ...]:
        """The schema's tables, and all that can be read in these other namespaces."""
        if namespaces not in self._wider:
            self._wider[namespaces] = self._ours(lambda connection: self._read_tables(connection, sorted(namespaces)))
        return self._wider[namespaces]

    def _ours(self, work: Callable[[C], T]) -> T:
        """For the workbench's own queries, whose failure is the database's fault."""
        try:
            return self._in_transaction(work, Limits(_SECONDS_FOR_THE_CATALOG))
        except QueryError as error:
            raise DatabaseError(f"{self.address} cannot be read: {error}") from None

    @abstractmethod
    def stamp(self) -> object:
        """It moves with every write on the server."""

    @abstractmethod
    def _open(self) -> None:
        """Read the name, the schema and the notes."""

    @abstractmethod
    def _read_tables(self, connection: C, namespaces: list[str]) -> tuple[Table, ...]:
        """What `tables_with` gives."""

    @abstractmethod
    def _in_transaction(self, work: Callable[[C], T], limits: Limits) -> T:
        """In one that only reads. The driver's errors come out as ours."""

    @abstractmethod
    def _compile(self, connection: C, sql: str) -> None:
        """Have the server check a query without running it."""

    @abstractmethod
    def _row_hashes(self, connection: C) -> list[object]:
        """One for each table. Empty for a database that cannot be read through."""


def server_timeouts(limits: Limits) -> tuple[float, float]:
    """Seconds for a query, in case this process dies, and for a lock. That wait ends first: it is no slow query."""
    seconds = min(limits.timeout, _LONGEST_TIMEOUT)
    return seconds + 0.5, min(seconds / 2, _SECONDS_FOR_A_LOCK)


def _close_all(connections: list[Any]) -> None:
    for connection in connections:
        connection.close()
