"""Which values of two results are equal, though their types write them differently or rounding has parted them.

>>> month = Rows(("month",), [("2024-01-01 00:00:00+01",)], (Kind.TIMESTAMP,))
>>> comparable(month, Rows(("month",), [("2024-01-01",)]))
([('2024-01-01',)], [('2024-01-01',)])
>>> comparable(Rows(("n",), [(0.1 + 0.2,)]), Rows(("n",), [(0.3,)]))
([(0.3,)], [(0.3,)])
"""

import json
import math
import re
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import chain
from typing import Any

from workbench.database.execution import Kind, Rows
from workbench.metrics.results import Row
from workbench.sql.spans import edited
from workbench.sql.text import lex

RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12
SINGLE_TOLERANCE = 3e-7  # a float of four bytes has seven digits

_TIMESTAMP = re.compile(r"(?P<day>\S+) (?P<time>\d\d:\d\d:\d\d)(?P<fraction>\.\d+)?(?P<zone>[+-][\d:]+)?")
_CLOCK = re.compile(r"(-?)(\d+):(\d\d):([\d.]+)")


def comparable(one: Rows, other: Rows, is_tolerant: bool = True) -> tuple[list[Row], list[Row]]:
    """The rows of both, with equal values made identical. With `is_tolerant`, so are numbers that are close."""
    held: dict[Kind, set[Any]] = {kind: set() for kind in Kind}
    for result in (one, other):
        for place, kind in enumerate(result.kinds):
            if kind:
                held[kind].update(row[place] for row in result.rows if place < len(row) and row[place] is not None)
    singles = {number for number in held[Kind.SINGLE] if math.isfinite(number)}
    # A value is replaced wherever it stands, so that a timestamp still equals its own text.
    usual = {
        **_local_times(held[Kind.TIMESTAMP]),
        **_by_meaning(held[Kind.INTERVAL], _length),
        **_by_meaning(held[Kind.JSON], _content),
        **{text: text.rstrip(" ") for text in held[Kind.PADDED]},
        **{struct.unpack("f", struct.pack("f", number))[0]: number for number in singles},
    }
    first, second = _replaced(one.rows, usual), _replaced(other.rows, usual)
    if is_tolerant and float in map(type, chain.from_iterable(chain(first, second))):
        merged = _close_numbers(chain.from_iterable(chain(first, second)), singles)
        return _replaced(first, merged), _replaced(second, merged)
    return first, second


def with_double_sums(sql: str) -> str:
    """For PostgreSQL, where `real * 1` is double precision, and any other type's sum stays as it was.

    >>> with_double_sums("SELECT sum(a + b), SUM(DISTINCT f(c) ORDER BY d), 'sum(e)' FROM t")
    "SELECT sum( (a + b) * 1 ), SUM(DISTINCT ( f(c) ) * 1 ORDER BY d), 'sum(e)' FROM t"
    """
    insertions = []
    starts: list[int | None] = []  # for each open parenthesis, where a sum's argument has begun in it
    previous = ""
    for lexeme in (each for each in lex(sql) if each.kind != "comment"):
        word = lexeme.text.upper()
        if word == "(":
            starts.append(lexeme.end if previous == "SUM" else None)
        elif word in ("DISTINCT", "ALL") and previous == "(" and starts[-1]:
            starts[-1] = lexeme.end
        elif word in (")", "ORDER") and starts:
            if start := starts.pop():
                insertions += [((start, start), " ("), ((lexeme.start, lexeme.start), ") * 1 ")]
            if word == "ORDER":
                starts.append(None)
        previous = word
    return edited(sql, insertions)


def _replaced(rows: list[Row], values: dict[Any, Any]) -> list[Row]:
    return [tuple(map(values.get, row, row)) for row in rows] if values else rows


def _local_times(timestamps: set[str]) -> dict[str, str]:
    """As in SQL, midnight is its date, and a time with no zone is in the session's, in which all come written."""
    local, zones = {}, dict[str, set[str]]()
    for text in timestamps:
        if parts := _TIMESTAMP.fullmatch(text):
            time = parts["time"] + (parts["fraction"] or "").rstrip("0").rstrip(".")
            local[text] = parts["day"] if time == "00:00:00" else f"{parts['day']} {time}"
            if parts["zone"]:
                zones.setdefault(local[text], set()).add(parts["zone"])
    # When the clocks go back, one local time is two moments.
    return {text: time for text, time in local.items() if len(zones.get(time, ())) < 2}


def _by_meaning(texts: set[str], meaning: Callable[[str], object]) -> dict[str, str]:
    """Each text, with the first that means the same."""
    first: dict[object, str] = {}
    return {text: first.setdefault(meaning(text), text) for text in sorted(texts)}


def _length(interval: str) -> object:
    """Months and seconds. A day has 24 hours, but a month has no fixed number of days."""
    units = Counter({unit: int(amount) for amount, unit in re.findall(r"(-?\d+) (year|mon|day)", interval)})
    seconds = Decimal(0)
    if clock := _CLOCK.search(interval):
        seconds = (int(clock[2]) * 3600 + int(clock[3]) * 60 + Decimal(clock[4])) * (-1 if clock[1] else 1)
    return (units["year"] * 12 + units["mon"], units["day"] * 86400 + seconds) if units or clock else interval


def _content(document: str) -> object:
    """Without regard to spaces, the order of keys, or zeros at the end of a number."""
    try:
        content = json.loads(
            document, parse_float=lambda text: int(number) if (number := float(text)).is_integer() else number
        )
    except (ValueError, RecursionError):
        return document
    return json.dumps(content, sort_keys=True)


def _close_numbers(values: Iterable[Any], singles: set[float]) -> dict[Any, Any]:
    """Each number that is within the tolerance of a smaller one, with that."""
    numbers = {value for value in values if isinstance(value, int | float) and abs(value) <= sys.float_info.max}
    merged, first = {}, None
    for number in sorted(numbers):
        if first is not None and _are_close(first, number, is_single=first in singles or number in singles):
            merged[number] = first
        else:
            first = number
    return merged


def _are_close(one: float, other: float, is_single: bool) -> bool:
    # Two whole numbers are ids, counts or timestamps, where a difference of one is never noise.
    largest_exact = 2**24 if is_single else 2**53
    if one % 1 == 0 and other % 1 == 0 and (abs(one) < largest_exact or type(one) is type(other) is int):
        return False
    tolerance = SINGLE_TOLERANCE if is_single else RELATIVE_TOLERANCE
    return math.isclose(one, other, rel_tol=tolerance, abs_tol=ABSOLUTE_TOLERANCE)
