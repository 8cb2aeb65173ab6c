"""What a column holds, learnt from its stored values, so that made-up rows hold nothing that real ones could not.

>>> Numbers([3, 9], places=0).spellings(4.5), Dates(["2012/03/01"], "%Y/%m/%d").beside("2012")
([4, 5], ['2011/12/31', '2013/01/01'])
>>> kind_of(Column("status", "TEXT"), list("ABCABC")).spellings("b")
['B']
"""

import math
import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from datetime import datetime, timedelta
from itertools import count, product
from string import ascii_uppercase
from typing import Any

from workbench.database import Column

# Fewer stored values than this may share a length, or all be whole, by chance.
ENOUGH_TO_TELL = 6
_SHARE_OF_A_KIND = 0.9  # real columns hold the odd '' or 'null'
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d-%b-%Y", "%Y%m%d")
_TIMES = ("", " %H:%M:%S", "T%H:%M:%S", " %H:%M", "T%H:%M", " %H:%M:%S.0", " %H:%M:%S.%f", "T%H:%M:%SZ")
_DATE_FORMATS = (*(day + time for time in _TIMES for day in _DAYS), "%Y-%m", "%Y%m")
_DATES_TRIED = 40
_PERIOD = re.compile(r"(\d{4})(?:[-/]?(\d\d?)(?:[-/]?(\d\d?)(?:[ T](\d\d)(?::(\d\d)(?::(\d\d))?)?)?)?)?")
_JULIAN_DAY_OF_2000 = 2451544.5


class Kind:
    """A column of which nothing is known but its stored values."""

    def __init__(self, stored: list[Any]) -> None:
        self.stored = list(dict.fromkeys(stored))
        self.repeats = len(self.stored) < len(stored)
        # A column of categories, such as countries or states, where a value never seen is unlikely.
        self.is_closed = self.repeats and 1 < len(self.stored) <= 0.8 * len(stored) + 1

    def copy(self) -> "Kind":
        """One that can learn without changing this one."""
        return self

    def spellings(self, constant: Any) -> list[Any]:
        """The values of this column that a query's constant stands for, or lies between."""
        return [constant]

    def beside(self, constant: Any) -> list[Any]:
        """Near misses of a constant."""
        return []

    def unlike(self, constant: Any) -> list[Any]:
        """New values that only a loose condition would take for a constant."""
        return []

    def more(self) -> Iterator[Any]:
        """Values of this kind, stored or not. Only a kind with few possible values runs out."""
        return (self.stored[0] + str(number).encode() for number in count(1))

    def is_unusual(self, value: Any) -> bool:
        """Whether a value is possible here, but unlike any that is stored."""
        return False


class Numbers(Kind):
    """`places` after the point, None for any. With a `width` they are stored as text, padded with zeros to it."""

    def __init__(self, stored: list[Any], places: int | None, width: int | None = None) -> None:
        super().__init__(stored)
        self.places, self.width = places, width
        self.numbers = [number for value in self.stored if (number := as_number(value)) is not None]
        self.is_flag = set(self.numbers) == {0, 1} and len(stored) >= ENOUGH_TO_TELL
        self.is_signed = min(self.numbers, default=-1) < 0

    def spellings(self, constant: Any) -> list[Any]:
        if (number := as_number(constant)) is None:
            return [constant] if constant in self.stored else []
        if self.places is None or isinstance(number, int) or abs(number) > 2**52:
            return self._written([number])
        scale = 10**self.places
        ends = dict.fromkeys(end(round(number * scale, 6)) for end in (math.floor, math.ceil))
        return self._written([end / scale if self.places else end for end in ends])

    def beside(self, constant: Any) -> list[Any]:
        if (number := as_number(constant)) is None:
            return []
        step = 10 ** -(2 if self.places is None else self.places)
        near = [number - 1, number + 1, round(number - step, 9), round(number + step, 9)]
        far = [number + 2, number * 2, number // 2] if self.width is None and not 1900 < number < 2100 else []
        return [value for each in (*near, *far) if each != number for value in self.spellings(each)]

    def more(self) -> Iterator[Any]:
        start = next((number for number in self.numbers if abs(number) < 2**52), 0)
        steps = (round(start + step, 9) for step in count(1))
        return iter(self.stored) if self.is_flag else (self._written([number])[0] for number in steps)

    def is_unusual(self, value: Any) -> bool:
        return not self.is_signed and (as_number(value) or 0) < 0

    def _written(self, numbers: list[Any]) -> list[Any]:
        possible = [n for n in numbers if (n in (0, 1) if self.is_flag else not isinstance(n, int) or abs(n) < 2**63)]
        return possible if self.width is None else [str(number).zfill(self.width) for number in possible]


class Dates(Kind):
    def __init__(self, stored: list[Any], form: str) -> None:
        super().__init__(stored)
        self.form = form
        moments = [moment for value in self.stored[:_DATES_TRIED] if (moment := _moment(value, form))]
        self.model = moments[0] if moments else datetime(2020, 1, 1)
        self.has_times = any(moment.time() != datetime.min.time() for moment in moments)

    def spellings(self, constant: Any) -> list[Any]:
        spans = self._spans(constant)
        inside = [moment for start, end in spans for moment in (start, start + (end - start) / 2, end)]
        return self._written(inside) or [constant] * (constant in self.stored)

    def beside(self, constant: Any) -> list[Any]:
        second, day = timedelta(seconds=1), timedelta(days=1)
        spans = self._spans(constant)
        steps = (second, day) if self.has_times or any(start == end for start, end in spans) else (second,)
        near = self._written(
            [moment for start, end in spans for step in steps for moment in (start - step, end + step)]
        )
        return [value for value in near if value not in self.spellings(constant)]

    def more(self) -> Iterator[Any]:
        return (self._written([self.model + timedelta(days=37 * step)])[0] for step in range(1, 10_000))

    def _spans(self, constant: Any) -> list[tuple[datetime, datetime]]:
        """The first and last second of each period that a constant may mean: a date, or a part taken from one."""
        text, year = str(constant).strip("%-/_* "), self.model.year
        if isinstance(constant, float) and abs(constant - _JULIAN_DAY_OF_2000) < 100_000:
            text = f"{datetime(2000, 1, 1) + timedelta(days=constant - _JULIAN_DAY_OF_2000):%Y-%m-%d}"
        elif not self.form.startswith("%Y") and (own := _moment(text, self.form)):
            text = f"{own:%Y-%m-%d %H:%M:%S}" if self.has_times else f"{own:%Y-%m-%d}"
        if re.fullmatch(r"\d\d?", text):
            texts = [f"{year}-{text}", f"{year}-01-{text}"]
            if self.has_times:
                texts.append(f"{year}-01-01 {text:0>2}")
        else:
            texts = [f"{year}-{text}" if re.fullmatch(r"\d\d-\d\d", text) else text]
        return [span for each in texts if (span := _period(each))]

    def _written(self, moments: list[datetime]) -> list[Any]:
        exact = (m.replace(microsecond=0) if self.has_times else datetime(m.year, m.month, m.day) for m in moments)
        return list(dict.fromkeys(moment.strftime(self.form) for moment in exact))


class Text(Kind):
    def __init__(self, stored: list[Any], name: str) -> None:
        super().__init__(stored)
        texts = [value for value in self.stored if isinstance(value, str) and value]
        self.model = texts[0] if texts else name
        lettered = [text for text in texts if text.upper() != text.lower()]
        styles = (str.upper, str.lower, _capitalised) if lettered else ()
        self.style = next((style for style in styles if all(style(text) == text for text in lettered)), str)
        is_a_code = len(stored) >= ENOUGH_TO_TELL and len(texts) > 1 and self.style in (str.upper, str.lower)
        self.length = len(self.model) if is_a_code and len(set(map(len, texts))) == 1 else None
        self._by_letters: dict[str, list[str]] = {}
        for text in self.stored:
            self._by_letters.setdefault(str(text).casefold(), []).append(text)

    def copy(self) -> "Text":
        other = copy(self)
        other.stored, other._by_letters = list(self.stored), dict(self._by_letters)
        return other

    def learn(self, values: list[Any]) -> None:
        """Take note of stored values from beyond the sample."""
        for value in (value for value in values if value not in self.stored):
            self.stored.append(value)
            self.admit(value)

    def admit(self, text: Any) -> None:
        """Allow a value as it is written, though the column holds nothing like it."""
        letters = str(text).casefold()
        if text not in (known := self._by_letters.get(letters, [])):
            self._by_letters[letters] = [*known, text]  # a new list, since a copy shares the old one

    def spellings(self, constant: Any) -> list[Any]:
        text = str(constant)
        if text.casefold() not in self._by_letters and self.length not in (None, len(text)):
            return []
        # The first spelling of a new value stands, as the real column would not hold it in two letter cases.
        return self._by_letters.setdefault(text.casefold(), [self.style(text)])

    def beside(self, constant: Any) -> list[Any]:
        text = str(constant)
        if (number := as_number(text)) is not None:
            near = [str(number - 1), str(number + 1)]
        else:
            near = [] if self.is_closed else [text[:-1], f"{text}s", f"New {text}"]
        return [value for each in near if each for value in self.spellings(each)]

    def unlike(self, constant: Any) -> list[Any]:
        text = str(constant)
        if not text[:1].isalpha():
            return []
        initials = [chr(ord(text[0]) + step) for step in (-1, 1)] + (["A", "Z"] if text[0].isupper() else ["a", "z"])
        made = [f"{text}a", *(text[:-1] + end for end in "az" if text[1:])]
        made += [initial + text[1:] for initial in initials if initial.isalpha()]
        return [value for each in made for value in self.spellings(each)]

    def matching(self, pattern: str) -> list[Any]:
        """Values that a LIKE pattern finds: stored ones, and made-up ones with and without text at each `%`."""
        finds = re.compile(re.escape(pattern).replace("%", ".*").replace("_", "."), re.IGNORECASE | re.DOTALL)
        stored = [text for text in self.stored if pattern.count("%") < 6 and finds.fullmatch(str(text))][:3]
        core = pattern.replace("_", "a")
        made = [core.replace("%", ""), core.replace("%", "a"), core.replace("%", "o", 1).replace("%", "")]
        if self.length and "%" in core:
            start = core.index("%")
            made.append(core.replace("%", self.model[start : start + self.length - len(made[0])], 1).replace("%", ""))
        return [*stored, *(value for text in made if text for value in self.spellings(text))]

    def more(self) -> Iterator[Any]:
        if digits := re.search(r"\d{1,9}(?=\D*$)", self.model):
            head, tail = self.model[: digits.start()], self.model[digits.end() :]
            return (f"{head}{int(digits[0]) + step:0{len(digits[0])}}{tail}" for step in count(1))
        if self.length:
            return (self.style("".join(letters)) for letters in product(ascii_uppercase, repeat=self.length))
        return (f"{self.model} {number}" for number in count(2))

    def is_unusual(self, value: Any) -> bool:
        return self.is_closed and value not in self.stored


def kind_of(column: Column, stored: list[Any]) -> Kind:
    """`stored` is a sample of the column without its NULLs. With none, the declared type decides."""
    declared, filled = column.type.upper(), [value for value in stored if value != ""]
    is_declared_text = any(word in declared for word in ("CHAR", "TEXT", "CLOB"))
    if not filled:
        if "DATE" in declared or "TIME" in declared:
            return Dates(stored, _DAYS[0])
        return Text(stored, column.name) if is_declared_text else Numbers(stored, 0 if "INT" in declared else None)
    if isinstance(filled[0], bytes):
        return Kind([value for value in filled if isinstance(value, bytes)])
    if form := _date_format(list(dict.fromkeys(filled))):
        return Dates(stored, form)
    numbers = [number for value in filled if (number := as_number(value)) is not None]
    if len(numbers) < _SHARE_OF_A_KIND * len(filled) and (is_declared_text or not numbers):
        return Text(stored, column.name)
    places = next((n for n in range(5) if all(round(number, n) == number for number in numbers)), None)
    if places is not None and len(numbers) < 2 * ENOUGH_TO_TELL and not all(isinstance(n, int) for n in numbers):
        places = max(places, 2)
    texts = [value for value in filled if isinstance(value, str)]
    is_padded = any(re.match(r"0\d", text) for text in texts)
    if len(texts) < len(filled):
        return Numbers(stored, places, None)
    return Numbers(stored, places, min(map(len, texts)) if is_padded else 0)


def as_number(value: Any) -> int | float | None:
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,18}(\.\d+)?", value):
        return float(value) if "." in value else int(value)
    return value if isinstance(value, int | float) and math.isfinite(value) else None


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _date_format(values: list[Any]) -> str | None:
    tried = values[:: max(1, len(values) // _DATES_TRIED)]
    if not isinstance(tried[0], str) or not re.match(r"\d\d[-/.]|\d{4}[-/\d]", tried[0]):
        return None
    forms = (form for form in _DATE_FORMATS if _moment(tried[0], form))
    return next((f for f in forms if sum(bool(_moment(v, f)) for v in tried) >= _SHARE_OF_A_KIND * len(tried)), None)


def _moment(value: Any, form: str) -> datetime | None:
    with suppress(ValueError, TypeError):
        moment = datetime.strptime(value, form)
        # Bare digits are mostly codes, so they count as dates only in likely years.
        is_likely = 1900 <= moment.year <= 2100 or (not value.isdecimal() and 1000 < moment.year < 8000)
        return moment if is_likely and moment.strftime(form).casefold() == value.casefold() else None
    return None


def _period(text: str) -> tuple[datetime, datetime] | None:
    match = _PERIOD.match(text)
    parts = [int(part) for part in match.groups() if part] if match else []
    with suppress(ValueError):
        if parts and 1000 < parts[0] < 9999:
            year, month = [*parts, 12][:2]
            last = [year, month, monthrange(year, month)[1], 23, 59, 59]
            parts[2:3] = [min(day, last[2]) for day in parts[2:3]]  # people write the 31st of any month
            first, last = ([*parts, *rest[len(parts) :]] for rest in ([year, 1, 1, 0, 0, 0], last))
            return datetime(*first), datetime(*last)  # type: ignore[arg-type]
    return None
