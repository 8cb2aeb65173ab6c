"""Each column's type, from all of its cells. A column that does not wholly read as numbers or dates stays text."""

import datetime
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from workbench.database.tabular.dates import read_date
from workbench.database.tabular.numbers import Number, read_number
from workbench.database.tabular.reading import Reading, UnclearFile

# These mean "no value" among numbers or dates. Among words they stay: NA is also Namibia.
_GAPS = frozenset({"na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "-", "–", "—", "?", r"\n", "#div/0!", "#value!"})
_TRUTHS = {"true": 1, "false": 0}
_NUMERAL = re.compile(r"[-+]?[\d.,/ -]+")
_CELLS_SEARCHED = 100_000
_MIDNIGHT = " 00:00:00"


class Typed(NamedTuple):
    type: str
    meaning: str  # for people: what the cells were read as
    values: list[Any]


def typed_columns(cells: pd.DataFrame, reading: Reading, place: str, delimiter: str) -> dict[str, Typed]:
    """What one column shows of the file's conventions, such as a 31st day, settles the others."""
    columns = {str(name): cells[name].tolist() for name in cells}
    distinct = {name: [c for c in dict.fromkeys(column) if not is_gap(c)] for name, column in columns.items()}
    marks = (reading.decimal,) if reading.decimal else (".", ",")
    orders = (True, False) if reading.dayfirst is None else (reading.dayfirst,)
    numbers = {name: _readings(own, _number, marks) for name, own in distinct.items()}
    dates = {name: _readings(own, _date, orders) for name, own in distinct.items()}

    def settled(name: str, readings: Mapping[str, Mapping[Any, Any]], usual: Any, option: str, advice: str) -> Any:
        first, *others = readings[name].values()
        unclear = next((cell for other in others for cell in first if first[cell] != other[cell]), None)
        if unclear is None:
            return first
        shown = {way for ways in readings.values() if len(ways) == 1 for way in ways}
        if len(shown) == 1 or usual is not None:
            return readings[name][shown.pop() if len(shown) == 1 else usual]
        row = cells.index[columns[name].index(unclear)]
        raise UnclearFile(
            f"{unclear!r} in row {row}, column {name!r} of {place} can be read in two ways.", option, advice
        )

    found = {}
    for name, column in columns.items():
        if numbers[name]:
            # 1.234 is what it seems, unless semicolons hint at a country where it is a thousand and more.
            is_plain = delimiter != ";" and not any("," in cell for cell in distinct[name] if isinstance(cell, str))
            read = settled(name, numbers, "." if is_plain else None, "decimal", 'Set decimal to "." or ","')
            found[name] = _as_numbers(column, read)
        elif dates[name]:
            found[name] = _as_dates(column, settled(name, dates, None, "dayfirst", "Set dayfirst to true or false"))
        else:
            found[name] = _as_words(column, distinct[name])
    return found


def as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(_MIDNIGHT) if isinstance(cell, datetime.datetime) else str(cell)


def is_gap(cell: Any) -> bool:
    return isinstance(cell, str) and (not cell or (len(cell) < 8 and cell.lower() in _GAPS))


def _readings(cells: list[Any], read: Callable[[Any, Any], Any], ways: tuple[Any, ...]) -> dict[Any, dict[Any, Any]]:
    """For each way in which every cell can be read, what they come to."""
    found = {}
    for way in ways if cells else ():
        values = {}
        for cell in cells:
            if (value := read(cell, way)) is None:
                break
            values[cell] = value
        else:
            found[way] = values
    return found


def _number(cell: Any, decimal: str) -> Number | None:
    if isinstance(cell, str):
        return read_number(cell, decimal)
    # A spreadsheet shows 15 digits, and what lies behind them is noise from its arithmetic.
    return (
        Number(float(f"{cell:.15g}") if type(cell) is float or abs(cell) >= 2**63 else cell)
        if type(cell) in (int, float)
        else None
    )


def _date(cell: Any, dayfirst: bool) -> str | None:
    return read_date(as_text(cell), dayfirst)


def _as_numbers(column: list[Any], read: Mapping[Any, Number]) -> Typed:
    units = {number.unit for number in read.values()} - {""}
    if len(units) > 1:
        return _as_words(column, [])
    is_whole = all(type(number.value) is int for number in read.values())
    unit = "".join(", from percentages (12% is 0.12)" if each == "%" else f", in {each}" for each in units)
    values = [read[cell].value if cell in read else None for cell in column]
    return Typed("INTEGER" if is_whole else "REAL", ("whole numbers" if is_whole else "numbers") + unit, values)


def _as_dates(column: list[Any], read: Mapping[Any, str]) -> Typed:
    has_times = any(not text.endswith(_MIDNIGHT) and " " in text for text in read.values())
    alike = {
        cell: (text if " " in text else text + _MIDNIGHT) if has_times else text[:10] for cell, text in read.items()
    }
    return Typed("TEXT", "dates with times" if has_times else "dates", list(map(alike.get, column)))


def _as_words(column: list[Any], distinct: list[Any]) -> Typed:
    if distinct and all(str(cell).lower() in _TRUTHS for cell in distinct):
        return Typed("INTEGER", "true as 1 and false as 0", [_TRUTHS.get(str(cell).lower()) for cell in column])
    # Text compares by its letters, so whoever expects numbers should learn which cell stood in the way.
    words = [cell for cell in distinct[:_CELLS_SEARCHED] if not _NUMERAL.fullmatch(as_text(cell))]
    meaning = (
        f"text, since it holds {str(words[0])[:30]!r}"
        if 0 < 2 * len(words) < len(distinct[:_CELLS_SEARCHED])
        else "text"
    )
    return Typed("TEXT", meaning, [as_text(cell) or None for cell in column])
