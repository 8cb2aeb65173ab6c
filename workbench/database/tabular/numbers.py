"""Numbers as they are written in one convention or the other.

>>> read_number("1.234,50 €", ","), read_number("(1,200)", "."), read_number("007", ".")
(1234.5, -1200, None)
"""

import math
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_SIGNS = "".join(sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc")
# These are money even before a whole number, where any word would take in `ISO 9001`. `units.py` has the other units.
_CURRENCY = (
    rf"(?:[A-Z]{{0,2}}[{_SIGNS}]|(?:kr|Rs|Rp|Fr)\.?|USD|EUR|JPY|GBP|CNY|AUD|CAD|CHF|HKD|SGD|SEK|KRW|NOK|NZD|INR|MXN|TWD"
    r"|ZAR|BRL|DKK|PLN|THB|ILS|IDR|CZK|AED|TRY|HUF|CLP|SAR|PHP|MYR|COP|RUB|RON|UAH|NGN|ARS|EGP|PKR|VND)"
)
_SYMBOL = re.compile(f"{_CURRENCY}|[%％]")
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY}\s*[-–](?:\?\?)?|[-–](?:\?\?)?\s*{_CURRENCY}")
_NO_CENTS = re.compile(r"(?<=[0-9])([.,])[-–—]{1,2}")  # 12,- is 12,00
_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_GROUPED_CODE = re.compile(rf"{_BYTE}(?:\.{_BYTE}){{3}}|\d{{3}}(?:[.\s]\d{{3}}){{2,}}")
_RELEASE = re.compile(r"[A-Z]{3} ?\d\d?(\.\d)?")  # money has two places or none
_FRACTION = re.compile(r"\d+[.,]\d+")


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    # A leading zero marks a code, and a bare exponent, as in 12E3, mostly does too. India has groups of two.
    marks, indian = rf"[{group} '’\u00a0\u2009\u202f]", r"(?:(?<=,)[0-9]{2},)*" if group == "," else ""
    whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?P<group>{marks}){indian}(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+−–])?(?:{_CURRENCY}\s*(?P<late>[-−–])?(?P<inner>\()?)?"
        rf"(?P<whole>{whole}|(?=[{decimal}][0-9]))(?:[{decimal}](?P<part>[0-9]+))?"
        rf"(?P<power>[eE](?(part)[-+]?|[-+])[0-9]{{1,3}})?(?:\s*(?:{_CURRENCY}|(?P<percent>%)))?"
        r"(?(open)\))(?(inner)\))"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％", "0123456789.,-+%")
_LONGEST_INTEGER = 18  # digits that SQLite always holds exactly
_PHONE_DIGITS = 7


def read_number(text: str, decimal: str) -> int | float | None:
    """None also for what only looks like one: a code with leading zeros, a phone number, a very long id."""
    if text.isascii() and text.isdigit():
        return int(text) if len(text) <= _LONGEST_INTEGER and (text[0] != "0" or len(text) == 1) else None
    # Full-width digits are digits, and accounting programs put the minus last.
    text = _NO_CENTS.sub(r"\g<1>00", text.translate(_FULL_WIDTH))
    found = _PATTERNS[decimal].fullmatch(f"-{text[:-1]}" if text.endswith("-") else text)
    if found is None:
        return 0 if _ACCOUNTING_ZERO.fullmatch(text) else None
    digits, sign = found["whole"].replace(found["group"] or " ", ""), found["sign"] or found["late"] or ""
    way = -1 if found["open"] or found["inner"] or sign not in ("", "+") else 1
    if not (found["part"] or found["power"] or found["percent"]):
        is_code = len(digits) > _LONGEST_INTEGER or (sign == "+" and len(digits) >= _PHONE_DIGITS)
        return None if is_code else way * int(digits)
    exact = f"{digits or 0}.{found['part'] or 0}{found['power'] or ''}"
    value = float(Decimal(exact) / 100) if found["percent"] else float(exact)
    return way * value if math.isfinite(value) else None


def symbol_of(text: str) -> str:
    """A number's currency or percent sign, if it has one."""
    return " ".join(_SYMBOL.findall(text)).replace(".", "").replace("％", "%")


def sign_of_codes(read: Mapping[Any, Any]) -> str | None:
    """A cell that shows these numbers to be codes, which would lose something as numbers.

    >>> sign_of_codes({"250.0": 250, "250.00": 250}), sign_of_codes({"3.9": 3.9, "3.10": 3.1})
    ('250.00', '3.10')
    >>> sign_of_codes({"PHP 8": 8, "PHP 7.4": 7.4}), sign_of_codes({"PHP 8.25": 8.25, "PHP 7.4": 7.4})
    ('PHP 7.4', None)
    """
    if all(type(cell) is str and _RELEASE.fullmatch(cell) for cell in read):
        return next((cell for cell in read if "." in cell), None)
    if all(type(cell) is str and _GROUPED_CODE.fullmatch(cell) for cell in read):  # IP addresses, phone numbers
        return next(iter(read))
    for cell in read:
        if type(cell) is str and cell.endswith("0") and _FRACTION.fullmatch(cell):
            is_tenth = cell.endswith(".10") and f"{cell[:-2]}9" in read
            shortest = cell.rstrip("0").rstrip(".,")
            if is_tenth or any(read.get(cell[:end]) == read[cell] for end in range(len(shortest), len(cell))):
                return None if any(symbol_of(str(each)) for each in read) else cell
    return None
