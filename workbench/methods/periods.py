"""Periods that an utterance names, worked out by the calendar, since a small model cannot count quarters.

>>> period_notes("And the previous quarter?", ["sale.day BETWEEN '2024-01-01' AND '2024-03-31'"])
["previous quarter: sale.day >= '2023-10-01' AND sale.day < '2024-01-01'"]
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from workbench.database.tabular.dates import MONTH_NAMES

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_ORDINALS = ("first", "second", "third", "fourth")
_UNIT = "day|week|month|quarter|year"
_BACK, _ON = "previous|prior|preceding|last", "next|following"
_SAME_IN_ANOTHER_YEAR = re.compile(
    rf"\bsame (?:{_UNIT}|period|time) (?:of |in )?(?:the |a |one )?"
    rf"(?:(?:{_BACK}|({_ON})) year|year (?:before|earlier|ago|(later|after)))"
    r"|\b(?:a|one) year (?:before|earlier|ago|(later|after))",
    re.I,
)
_RELATIVE = re.compile(rf"\b(?:(?:{_BACK}|({_ON})) ({_UNIT})|({_UNIT}) (?:before|(after)))\b", re.I)
_QUARTER = re.compile(rf"\b(?:Q([1-4])|({'|'.join(_ORDINALS)}) quarter)\b(?:,? (?:of |in )?(\d{{4}}))?", re.I)
_MONTH = re.compile(rf"\b(?:({'|'.join(MONTH_NAMES)}),? (?:of )?(\d{{4}})|(?<=\bin )({'|'.join(MONTH_NAMES)})\b)", re.I)
_YEAR = re.compile(r"\b(?:in|for|of|about|during) ((?:19|20)\d\d)\b(?![-/.]\d)", re.I)
_GROWTH = re.compile(r"\b(?:growth|grew|grown?|increased?|decreased?|declined?)\b", re.I)

_COLUMN = r'((?:(?:"[^"]+"|\w+)\.)?(?:"[^"]+"|\w+))'
_DATE = r"'(\d{4}(?:-\d\d){0,2})[^']*'"
_DATED = rf"(?:(?:DATE\(|STRFTIME\('%Y[^']*', ){_COLUMN}\)|{_COLUMN})"
_DATE_FILTER = re.compile(rf"{_DATED} (BETWEEN|LIKE|[<>]=?|=) {_DATE}(?: AND {_DATE})?")
_MONTH_FILTER = re.compile(rf"STRFTIME\('%m', {_COLUMN}\) (?:=|IN|BETWEEN) (.*)")
_YEAR_FILTER = re.compile(rf"{_COLUMN} = '?(\d{{4}})'?")


class Period(NamedTuple):
    start: date
    end: date  # the first day after it
    column: str = "date"
    holds_years: bool = False

    def condition(self) -> str:
        if self.holds_years:
            return f"{self.column} = {self.start.year}"
        # Half open, so that it is right for dates with a time of day too.
        return f"{self.column} >= '{self.start}' AND {self.column} < '{self.end}'"


def period_notes(
    utterance: str, filters: Sequence[str], earlier_filters: Sequence[Sequence[str]] = (), date_column: str = ""
) -> list[str]:
    """A condition for each period that the utterance names. Growth compares the active period with an earlier one.

    A bare year gets a condition only on the active period's column, or else on a given `date_column`.
    """
    with suppress(ValueError, OverflowError):  # a date that the calendar lacks costs a hint, not the turn
        active = active_period(filters)
        named = dict(_named_periods(utterance, active, date_column or "date"))
        for year in _YEAR.findall(utterance) if not named and (date_column or active) else ():
            named[year] = Period(*_span(year), *(active[2:] if active else (date_column,)))
        if not named and active and _GROWTH.search(utterance):
            others = (period for period in map(active_period, earlier_filters[::-1]) if period and period != active)
            named = dict(zip(("from", "to"), sorted([active, next(others, _before(active))]), strict=True))
        return [f"{words}: {period.condition()}" for words, period in named.items()]
    return []


def active_period(filters: Sequence[str]) -> Period | None:
    """The range of dates that the filters allow on one column, if it has both ends."""
    starts: dict[str, date] = {}
    ends: dict[str, date] = {}
    filters = list(map(_as_sqlite_writes_it, filters))
    for text in filters:
        if (year := _YEAR_FILTER.fullmatch(text)) and "year" in year[1].lower():
            return Period(*_span(year[2]), year[1], holds_years=True)
        if found := _DATE_FILTER.fullmatch(text):
            column, operator = found[1] or found[2], found[3]
            (first, after), last = _span(found[4]), _span(found[5] or found[4])
            if not operator.startswith("<"):
                starts[column] = after if operator == ">" else first
            if not operator.startswith(">"):
                ends[column] = first if operator == "<" else last[1]
    period = next((Period(start, ends[column], column) for column, start in starts.items() if column in ends), None)
    for found in filter(None, map(_MONTH_FILTER.fullmatch, filters)):
        if period and found[1] == period.column and (months := list(map(int, re.findall(r"\d+", found[2])))):
            year_start = date(period.start.year, 1, 1)
            return period._replace(start=_moved(year_start, min(months) - 1), end=_moved(year_start, max(months)))
    return period


def _as_sqlite_writes_it(text: str) -> str:
    """Other engines have a type for dates, and functions for their parts."""
    text = re.sub(rf"CAST\(('[^']*'|{_COLUMN}) AS (?:DATE|TIMESTAMP)\)", r"\1", text)
    text = re.sub(rf"(?:STRFTIME|TO_CHAR)\({_COLUMN}, '(?:%Y|YYYY)[^']*'\)", r"\1", text)
    text = re.sub(rf"(?:EXTRACT\(YEAR FROM |YEAR\(){_COLUMN}\) = '?(\d{{4}})'?", r"\1 = '\2'", text)
    return re.sub(r"EXTRACT\(MONTH FROM |\bMONTH\(", "STRFTIME('%m', ", text)


def _named_periods(utterance: str, active: Period | None, usual_column: str) -> Iterator[tuple[str, Period]]:
    column = active.column if active and not active.holds_years else usual_column
    for found in (*_QUARTER.finditer(utterance), *_MONTH.finditer(utterance)):
        if found.re is _QUARTER:
            quarter = int(found[1]) if found[1] else _ORDINALS.index(found[2].lower()) + 1
            year, month, length = found[3], 3 * quarter - 2, 3
        else:
            year, month, length = found[2], MONTH_NAMES.index((found[1] or found[3]).lower()) + 1, 1
        if year or active:
            start = date(int(year or (active and active.start.year) or 0), month, 1)
            yield found[0], Period(start, _moved(start, length), column)
    if active is None:
        return
    if same := _SAME_IN_ANOTHER_YEAR.search(utterance):
        months = 12 if any(same.groups()) else -12
        yield same[0], active._replace(start=_moved(active.start, months), end=_moved(active.end, months))
        return
    for found in _RELATIVE.finditer(utterance):
        unit = (found[2] or found[3]).lower()
        if unit == "year" or not active.holds_years:
            yield found[0], _neighbour(active, unit, is_later=bool(found[1] or found[4]))


def _neighbour(period: Period, unit: str, is_later: bool) -> Period:
    """The calendar unit just before the one in which a period starts, or just after the one in which it ends."""
    day = period.end - timedelta(1) if is_later else period.start
    way = 1 if is_later else -1
    if unit in _MONTHS_IN:
        months = _MONTHS_IN[unit]
        start = _moved(date(day.year, day.month - (day.month - 1) % months, 1), way * months)
        return period._replace(start=start, end=_moved(start, months))
    length = timedelta(7 if unit == "week" else 1)
    start = period.end if is_later else period.start - length
    return period._replace(start=start, end=start + length)


def _before(period: Period) -> Period:
    start, end = period.start, period.end
    if start.day == end.day == 1:
        return period._replace(start=_moved(start, 12 * (start.year - end.year) + start.month - end.month), end=start)
    return period._replace(start=start - (end - start), end=start)


def _span(text: str) -> tuple[date, date]:
    """The first day of a year, month or day as ISO writes it, and the first day after."""
    year, month, day = map(int, f"{text}-1-1".split("-")[:3])
    start = date(year, month, day)
    return start, start + timedelta(1) if len(text) == 10 else _moved(start, 1 if len(text) == 7 else 12)


def _moved(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, 1) + timedelta(day.day - 1)
