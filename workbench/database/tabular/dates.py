"""Dates as people write them, turned into ISO text, which is what SQLite's date functions read.

>>> read_date("5.1.2024", dayfirst=True), read_date("Jan 5, 2024 2:30 PM", dayfirst=True), read_date("13/1/2024", False)
('2024-01-05', '2024-01-05 14:30:00', None)
"""

import re
from datetime import datetime

MONTH_NAMES = "january february march april may june july august september october november december".split()
_TIME = r"(?:,?[ T](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?\s?(?P<half>[AP]M)?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.I | re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        # 1.2.10 is a version more often than a date.
        rf"(?!\d\.\d\d?\.\d\d$|\d\d?\.\d\.\d\d$)(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -](?P<month>[a-z]{{3,9}})\.?,?[ -]{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]
LAST_YEAR = 2068  # that two digits stand for in C's strptime
_LIKELY_YEARS = range(1400, 2300)  # 4711/1/2 is a file number


def month_of(name: str) -> int:
    """From 1, for an English name or its first three letters or more. Otherwise 0."""
    named = (number for number, own in enumerate(MONTH_NAMES, 1) if len(name) > 2 and own.startswith(name.lower()))
    return next(named, 0)


def read_date(text: str, dayfirst: bool, yearfirst: bool = False, last_year: int = LAST_YEAR) -> str | None:
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    if "first" in parts:
        order = ("year", "month", "day") if yearfirst else ("day", "month") if dayfirst else ("month", "day")
        parts |= dict(zip(order, (parts["first"], parts["other"], parts["year"]), strict=False))
        if len(parts["year"]) == 1 or (yearfirst and len(parts["other"]) == 1):
            return None
    month, year = int(parts["month"]) if parts["month"].isdigit() else month_of(parts["month"]), int(parts["year"])
    if len(parts["year"]) == 2:
        year = last_year - (last_year - year) % 100
    elif year not in _LIKELY_YEARS and year not in (1, 9999):  # which databases write for "always" and "never"
        return None
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    try:
        moment = datetime(year, month, int(parts["day"]), hour, minute, second)
    except ValueError:
        return None
    return moment.isoformat(" ") + (parts["fraction"] or "") if parts["hour"] else moment.date().isoformat()
