"""What running untrusted SQL means on every engine: limits on time and size, and rows of plain values."""

import json
import marshal
import math
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError, QueryError, QueryTimeout, Stopped
from workbench.sql.dialects import Dialect
from workbench.sql.text import first_word

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_TIMEOUT = 10.0
MAX_ROWS = 1_000_000
MAX_VALUE_BYTES = 10_000_000
MAX_RESULT_BYTES = 250_000_000
MAX_RESULT_MEMORY = 800_000_000  # a number or a short text takes several times its size in Python
MAX_SQL_BYTES = 1_000_000

READ_ONLY = "The database is read-only: only a query that reads is allowed."
EMPTY = "The query is empty."
ONE_STATEMENT = "Only one statement can be run at a time."
NOT_TEXT = "The query or a column name holds characters that are not valid UTF-8."
HAS_EFFECTS = "{} is not allowed, since it can reach files or change something on the server."
VALUE_TOO_LARGE = f"A value is larger than {MAX_VALUE_BYTES // 10**6} MB."

_SMALL_RESULT_BYTES = 5_000_000
_SECONDS_BETWEEN_CHECKS = 0.05


class Kind(Enum):
    """A type whose plain values do not show all that they are equal to."""

    TIMESTAMP = auto()
    INTERVAL = auto()
    PADDED = auto()  # char(n)
    SINGLE = auto()  # a float of four bytes
    JSON = auto()


@dataclass(frozen=True)
class Rows:
    """A result whose values are None, bool, int, float, str or bytes. Dates and times are ISO text."""

    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    kinds: tuple[Kind | None, ...] = field(default=(), repr=False, compare=False)  # by column; SQLite has none

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=range(len(self.columns)), dtype=object)
        for position in frame.columns:
            column = frame[position]
            types = set(map(type, column))
            if int in types and any(type(value) is int and not -(2**63) <= value < 2**63 for value in column):
                continue  # only Python's own integers hold these
            # Left to itself pandas turns integers with a NULL into floats, which rounds long ids.
            if types == {int, type(None)}:
                frame[position] = column.astype("Int64")
            elif int not in types or len(types) == 1 or all(map(_fits_a_float, column)):
                frame[position] = column.infer_objects()
        return frame.set_axis(list(self.columns), axis="columns")


@dataclass
class Limits:
    """Those of one query. Its time runs from when they are made."""

    timeout: float = DEFAULT_TIMEOUT
    max_rows: int = MAX_ROWS
    stop: threading.Event | None = None
    _started: float = field(default_factory=time.monotonic, init=False)

    def __post_init__(self) -> None:
        if not self.timeout > 0:
            raise InputError(f"The time limit must be more than 0 seconds, not {self.timeout}.")

    def are_reached(self) -> bool:
        return time.monotonic() - self._started > self.timeout or (self.stop is not None and self.stop.is_set())

    def raise_if_reached(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise Stopped("The query was stopped.") from None
        if self.are_reached():
            raise QueryTimeout(f"The query was interrupted at its time limit of {self.timeout:g} s.") from None

    @contextmanager
    def enforced_by(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """For an engine that has to be interrupted from another thread."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_CHECKS):
                if self.are_reached():
                    with suppress(Exception):  # the query's own thread reports a connection that is gone
                        interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()  # a late interruption would hit the next query

    def collect(self, rows: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """All the rows, each weighed as it comes. Past a limit it raises, and never cuts rows."""
        kept: list[tuple[Any, ...]] = []
        size = memory = 0
        for row in rows:
            kept.append(row)
            size += (weight := len(marshal.dumps(row, 2)))  # at C speed
            if size > _SMALL_RESULT_BYTES:
                memory += sys.getsizeof(row) + sum([value.__sizeof__() for value in row])
                if weight > MAX_VALUE_BYTES and any(len(v) > MAX_VALUE_BYTES for v in row if type(v) in (str, bytes)):
                    raise QueryError(VALUE_TOO_LARGE)
                if size > MAX_RESULT_BYTES or memory > MAX_RESULT_MEMORY:
                    raise QueryError(
                        f"The result is larger than {MAX_RESULT_BYTES // 10**6} MB, or than "
                        f"{MAX_RESULT_MEMORY // 10**6} MB in memory. Select less or add a LIMIT."
                    )
            if len(kept) > self.max_rows:
                raise QueryError(f"The result has more than {self.max_rows:,} rows. Add a condition or a LIMIT.")
        return kept


def plain(value: Any) -> Any:
    """A value of any engine as one that `Rows` holds.

    >>> from datetime import date
    >>> plain(Decimal("1.50")), plain(Decimal("3")), plain(date(2024, 1, 31)), plain([1, "a"])
    (1.5, 3, '2024-01-31', '[1, "a"]')
    """
    if value is None or type(value) in (str, int, bool, bytes):
        return value
    if isinstance(value, Decimal) and value.is_finite() and value == (whole := int(value)):
        return whole if abs(whole) >= 2**53 or "." not in str(value) else float(whole)
    if isinstance(value, float | Decimal):
        return math.nan if math.isnan(value) else float(value)  # one object, so that two rows with it are equal
    if isinstance(value, list | tuple | dict):
        with suppress(TypeError):
            return json.dumps(value, ensure_ascii=False, default=plain)
    return bytes(value) if isinstance(value, bytearray | memoryview) else str(value)


def check_text(sql: str) -> None:
    """What SQLite refuses by itself, and other drivers would cut short or stumble over."""
    if not first_word(sql):
        raise QueryError(EMPTY)
    try:
        size = len(sql.encode())
    except UnicodeError:
        raise QueryError(NOT_TEXT) from None
    if "\0" in sql:
        raise QueryError("The query holds a NUL character.")
    if size > MAX_SQL_BYTES:
        raise QueryError(f"The query is longer than {MAX_SQL_BYTES // 10**6} MB.")


def not_a_query(sql: str, dialect: Dialect) -> str | None:
    """Why a text is no query, going by its first word."""
    if (first := first_word(sql, dialect)) is None:
        return EMPTY
    return None if first.text.upper() in (*dialect.openings, "VALUES") else "The SQL is not a SELECT query."


def _fits_a_float(value: object) -> bool:
    return not isinstance(value, int) or float(value) == value
