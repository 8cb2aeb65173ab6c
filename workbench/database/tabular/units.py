"""A word that all the numbers of a column share, such as `zł` or `km/h`.

>>> shared_unit(["1 234,50 zł", "99,90 zł"]), shared_unit(["5kg", "12kg"]), shared_unit(["ISO 9001", "ISO 14001"])
('zł', 'kg', '')
"""

import re
from typing import Any

from workbench.database.tabular.dates import month_of
from workbench.database.tabular.numbers import read_number

_WORD = re.compile(r"[^\s\d()+−–—,.:'’-][^\s\d()−–-]*(?:(?<=m)[23]$)?")
_LONGEST_WORD = 12
# With no space before it, a word is more often part of a name: 12A, 4th, 1990s, 17@example.org.
_ATTACHED = re.compile(r"(?!st|nd|rd|th)(?:[^\W_]|[°/]){2,4}\.?|[gmlh]|[^\x00-\x7f]")
# A word before a number is mostly a label, as in `Room 12`, unless the numbers are written as money is.
_BEFORE = re.compile(r"[^\W\d_][^\s\d]{0,3}")
_CENTS = re.compile(r"\s[-−(]?\d+[.,]\d\d\)?$")
_THOUSANDS = re.compile(r"\d[,\s'’]\d{3}\b|\d\.\d{3}[.,]\d|\s\d+\.\d00$")
_CELLS_SEARCHED = 1_000


def shared_unit(cells: list[Any]) -> str:
    """The word of the first cells, if it stands where a unit does. `read_amount` holds every cell to it."""
    some = [cell for cell in cells[:_CELLS_SEARCHED] if type(cell) is str and re.search("[1-9]", cell)]
    if not some or not (word := _WORD.search(some[0])):
        return ""
    unit, before = word[0], some[0][: word.start()]
    if not re.search(r"\d", before):
        is_money = all(map(_CENTS.search, some)) or any(map(_THOUSANDS.search, some))
        return unit if is_money and _BEFORE.fullmatch(unit) else ""
    if len(some) == 1 and before.strip().isdigit():  # 7 Eleven
        return ""
    if before[-1].isspace():
        return unit if len(unit) <= _LONGEST_WORD and not month_of(unit.rstrip(".")) else ""
    return unit if _ATTACHED.fullmatch(unit) else ""


def read_amount(cell: Any, decimal: str, unit: str) -> int | float | None:
    """None unless the cell is a number of that unit. Zero needs none."""
    if type(cell) is not str:
        return None
    if not (word := _WORD.search(cell)):
        return 0 if read_number(cell, decimal) == 0 else None
    return read_number(cell.replace(word[0], "¤", 1), decimal) if _singular(word[0]) == _singular(unit) else None


def _singular(word: str) -> str:
    word = word.rstrip(".")
    return word.removesuffix("s") if len(word) > 3 else word  # ms is not m
