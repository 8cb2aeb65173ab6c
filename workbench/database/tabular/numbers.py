"""Numbers as they are written in one convention or the other.

>>> read_number("1.234,50 €", ","), read_number("(1,200)", "."), read_number("007", ".")
(Number(value=1234.5, unit='€'), Number(value=-1200, unit=''), None)
"""

import math
import re
from decimal import Decimal
from typing import NamedTuple

_CURRENCY = "[$€£¥₹]"


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    # A leading zero marks a code, and a bare exponent, as in 12E3, mostly does too.
    whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{group} '’\u00a0\u202f])(?:[0-9]{{2,3}}(?P=group))*[0-9]{{3}}"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−])?(?:(?P<before>{_CURRENCY})\s?(?P<late>[-−])?)?"
        rf"(?P<whole>{whole}|(?=[{decimal}][0-9]))(?:[{decimal}](?P<part>[0-9]+))?"
        rf"(?P<power>[eE](?(part)[-+]?|[-+])[0-9]{{1,3}})?(?:\s?(?P<after>{_CURRENCY}|%))?(?(open)\))"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
_LONGEST_INTEGER = 18  # digits that SQLite always holds exactly
_PHONE_DIGITS = 7


class Number(NamedTuple):
    value: int | float
    unit: str = ""


def read_number(text: str, decimal: str) -> Number | None:
    """None also for what only looks like one: a code with leading zeros, a phone number, a very long id."""
    if text.isascii() and text.isdigit():
        return Number(int(text)) if len(text) <= _LONGEST_INTEGER and (text[0] != "0" or len(text) == 1) else None
    # Full-width digits are digits, and accounting programs put the minus last.
    text = text.translate(_FULL_WIDTH)
    found = _PATTERNS[decimal].fullmatch(f"-{text[:-1]}" if text.endswith("-") else text)
    if found is None:
        return None
    digits = found["whole"].replace(found["group"] or " ", "")
    unit, sign = found["before"] or found["after"] or "", found["sign"] or found["late"] or ""
    if found["group"] == "." and not re.fullmatch(r"\d{1,3}(\.\d{3})+", found["whole"]):
        return None  # a date, or a version
    way = -1 if found["open"] or sign in ("-", "−") else 1
    if not (found["part"] or found["power"] or unit == "%"):
        is_code = len(digits) > _LONGEST_INTEGER or (sign == "+" and len(digits) >= _PHONE_DIGITS)
        return None if is_code else Number(way * int(digits), unit)
    exact = f"{digits or 0}.{found['part'] or 0}{found['power'] or ''}"
    value = float(Decimal(exact) / 100) if unit == "%" else float(exact)
    return Number(way * value, unit) if math.isfinite(value) else None
