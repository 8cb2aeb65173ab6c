"""Times of day, as text that sorts, and durations, as hours that add up.

>>> read_time("9:05"), read_time("2:30:15 PM"), read_time("25:30"), read_hours("25:30"), read_hours("4 days 04:00:00")
('09:05', '14:30:15', None, 25.5, 100.0)
"""

import re

_SECONDS = r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
_TIME = re.compile(rf"(?P<hour>\d\d?)(?::(?P<minutes>[0-5]\d){_SECONDS})?(?:\s?(?P<half>[AP])\.?M\.?)?", re.I)
# The days are as Python and pandas write them, where only they carry the sign.
_DURATION = re.compile(rf"(?:(?P<days>-?\d{{1,9}}) days?,? \+?)?(?P<hours>-?\d{{1,9}}):(?P<minutes>[0-5]\d){_SECONDS}")


def read_time(text: str) -> str | None:
    found = _TIME.fullmatch(text)
    if not found or not (found["minutes"] or found["half"]):
        return None
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * (found["half"].upper() == "P")
    time = ":".join(filter(None, (f"{hour:02}", found["minutes"] or "00", found["seconds"])))
    return time if time <= "24:00:00" else None


def read_hours(text: str) -> float | None:
    if not (found := _DURATION.fullmatch(text)):
        return None
    seconds = abs(int(found["hours"])) * 3600 + int(found["minutes"]) * 60 + float(found["seconds"] or 0)
    return int(found["days"] or 0) * 24 + (-seconds if found["hours"].startswith("-") else seconds) / 3600
