"""Each column's type, from all of its cells. A column that does not wholly read as numbers or dates stays text."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from workbench.database.tabular.dates import LAST_YEAR, MONTH_NAMES, read_date
from workbench.database.tabular.numbers import read_number, sign_of_codes, symbol_of
from workbench.database.tabular.reading import Reading, UnclearFile
from workbench.database.tabular.times import read_hours, read_time
from workbench.database.tabular.units import read_amount, shared_unit

# These mean "no value" among numbers or dates. Among words they stay: NA is also Namibia.
_NO_VALUE = ("", "na", "n/a", "n.a.", "#n/a", "NaN", "null", "none", "-", "–", "—", "?", r"\N", "#div/0!", "#value!")
_GAPS = frozenset(spelt for gap in _NO_VALUE for spelt in (gap, gap.lower(), gap.upper(), gap.title()))
_TRUTHS = {"true": 1, "false": 0}
_MIDNIGHT = " 00:00:00"
# Whole columns as programs write them, a cell to a line, which are read without a look at each cell.
_WHOLE = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17})\0)++")
_POINTED = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?\0)++")
_ISO = re.compile(r"(?:\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d+)?)?\0)++")
_LIKE_A_NUMBER = re.compile(rf"\W{{0,3}}(?:[^\W\d]{{1,3}}(?:\.? |\$)|(?i:{'|'.join(MONTH_NAMES)}) )?\d")
_SERIAL_DAYS = 20_000, 60_000  # 1954 to 2064, as a spreadsheet counts
_YEARS_AHEAD = 10  # further on, a year of two digits may as well be of the last century
# A column's name only settles what would otherwise be asked about, or stay text.
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|geburt|geboorte|naissance|nacimiento|nasci", re.I)
_DATE = re.compile(rf"(?<![a-z])(?:date|day(?!s))|(?-i:Date)|datum|(?:ed|_at|_on)$|{_BIRTH.pattern}", re.I)
_AMOUNT = re.compile(
    r"(?:amount|price|cost|total|sales|revenue|salary|balance|rating|score|weight|qty|quantity|population|betrag|preis"
    r"|umsatz|prix|montant|precio|importe)(?!.*(?:code|id$))",
    re.I,
)
_DURATION = re.compile(r"duration|elapsed|hours|hrs|worked|spent|overtime|dauer|stunden|dur[ée]e", re.I)

Readings = dict[Any, dict[Any, Any]]  # for each way in which every cell can be read, what they come to


class Typed(NamedTuple):
    type: str
    meaning: str  # for people: what the cells were read as
    values: list[Any]
    note: str = ""  # what the user must know of it, to follow "The column x"


class _Column:
    """One column, and the ways in which it can be read."""

    def __init__(self, name: str, cells: pd.Series, reading: Reading, place: str) -> None:
        self.name, self.cells, self.rows, self.place = name, cells.tolist(), cells.index, place
        self.distinct = own = [cell for cell in dict.fromkeys(self.cells) if cell not in _GAPS]
        self.marks = (reading.decimal,) if reading.decimal else (".", ",")
        orders = (True, False) if reading.dayfirst is None else (reading.dayfirst,)
        last_year = date.today().year if _BIRTH.search(name) else reading.last_year or LAST_YEAR
        self.numbers, self.unit = _numbers(own, self.marks), ""
        self.dates = {} if self.numbers else _dates(own, orders, last_year)
        self.times = None if self.numbers or self.dates else _as_times(self)
        if not (self.numbers or self.dates or self.times) and (unit := shared_unit(own)):
            self.numbers, self.unit = _readings(own, partial(read_amount, unit=unit), self.marks, {}), unit

    def shown(self, cell: Any) -> str:
        return f"{as_text(cell)[:30]!r} in row {self.rows[self.cells.index(cell)]}"

    def question(self, cell: Any, option: str, values: Mapping[Any, Any]) -> UnclearFile:
        problem = f"{self.shown(cell)}, column {self.name!r} of {self.place} can be read in two ways."
        return UnclearFile(problem, option, {f"it is {value}": way for way, value in values.items()})

    def settled(self, ways: Readings, usual: Callable[[str], Any], option: str) -> dict[Any, Any]:
        if (cell := _unclear(ways)) is None:
            return next(iter(ways.values()))
        if (way := usual(cell)) is None:
            raise self.question(cell, option, {way: read[cell] for way, read in ways.items()})
        return ways[way]


def typed_columns(cells: pd.DataFrame, reading: Reading, place: str, delimiter: str) -> dict[str, Typed]:
    columns = [_Column(str(name), cells[name], reading, place) for name in cells]

    def typed(column: _Column) -> Typed:
        if column.numbers:
            read = column.settled(column.numbers, partial(_usual_decimal, column, columns, delimiter), "decimal")
            return _as_numbers(column, read, reading)
        if column.dates and _may_be_codes(column) and not _is_meant_by_dayfirst(columns, reading):
            return _as_text(column, column.distinct[0], " If these are dates, pass dayfirst.")
        if column.dates:
            return _as_dates(column, column.settled(column.dates, partial(_usual_order, columns), "dayfirst"), reading)
        if column.distinct and all(str(cell).lower() in _TRUTHS for cell in column.distinct):
            return Typed("INTEGER", "true as 1 and false as 0", [_TRUTHS.get(c.lower()) for c in column.cells])
        return column.times or _as_text(column, _obstacle(column))

    return {column.name: typed(column) for column in columns}


def as_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def is_gap(cell: Any) -> bool:
    return cell in _GAPS


def kind_of(cell: Any) -> str:
    """`year`, `number` or `date` if a cell can be read as one in any way, and otherwise empty."""
    text = as_text(cell)
    if re.fullmatch(r"(19|20)\d\d", text):
        return "year"
    if text.isdigit() or any(read_number(text, mark) is not None for mark in ".,"):
        return "number"
    return "date" if read_date(text, True) or read_date(text, False) else ""


def _numbers(cells: list[Any], marks: tuple[str, ...]) -> Readings:
    lines = _lines(cells)
    if _WHOLE.fullmatch(lines):
        return {marks[0]: dict(zip(cells, map(int, cells), strict=True))}
    known = {".": dict(zip(cells, map(float, cells), strict=True))} if _POINTED.fullmatch(lines) else {}
    return _readings(cells, lambda cell, mark: read_number(cell, mark) if type(cell) is str else cell, marks, known)


def _dates(cells: list[Any], orders: tuple[bool, ...], last_year: int) -> Readings:
    with suppress(ValueError):
        if _ISO.fullmatch(_lines(cells)) and all(map(datetime.fromisoformat, cells)):
            return {None: {cell: cell.replace("T", " ") for cell in cells}}
    ways = _readings(cells, lambda cell, dayfirst: read_date(as_text(cell), dayfirst, False, last_year), orders, {})
    if False in orders and False not in ways:  # with two digits each, what is no month may be a year
        ways |= _readings(cells, lambda cell, _: read_date(as_text(cell), False, True, last_year), (False,), {})
    return ways


def _lines(cells: list[Any]) -> str:
    return "\0".join(cells) + "\0" if set(map(type, cells)) == {str} else ""


def _readings(cells: list[Any], read: Callable[[Any, Any], Any], ways: Collection[Any], known: Readings) -> Readings:
    found = {}
    for way in ways if cells else ():
        values = known.get(way, {})
        for cell in cells[len(values) :]:
            if (value := read(cell, way)) is None:
                break
            values[cell] = value
        else:
            found[way] = values
    return found


def _unclear(ways: Readings) -> Any:
    """The first cell on which the ways differ."""
    first, *others = ways.values()
    return next((cell for other in others for cell in first if first[cell] != other[cell]), None)


def _usual_decimal(column: _Column, columns: list[_Column], delimiter: str, cell: str) -> str | None:
    """Another column settles a mark only by how it uses that mark itself, as one file can hold both habits."""
    mark, other = (".", ",") if "." in _digits(cell) else (",", ".")
    sure = [(way, own.distinct) for own in columns if len(own.numbers) == 1 for way in own.numbers]
    used = {
        (way, sign)
        for way, own in sure
        for sign in ".,"
        if any(sign in _digits(cell) for cell in own if type(cell) is str and sign in cell)
    }
    if (other, mark) in used:
        return None if (mark, mark) in used else other
    if mark == ",":
        return "," if (",", ",") in used else "." if (".", ".") in used and delimiter == "," else None
    # Money seldom has three decimals, and whoever writes 950 for 950.000 writes 1.25 for 1.250.
    written = list(map(_digits, column.distinct))
    is_padded = any("." in own and own.endswith("0") for own in written) and any(map(str.isdigit, written))
    if is_padded or column.unit or symbol_of(cell) not in ("", "%") or delimiter == ";" or (",", ",") in used:
        return None
    return "." if delimiter == "," or (".", ".") in used else None


def _digits(cell: Any) -> str:
    """From a text's first digit to its last, so without the dot of `kr.`."""
    return found[0] if type(cell) is str and (found := re.search(r"\d(?:.*\d)?", cell)) else ""


def _usual_order(columns: list[_Column], cell: str) -> bool | None:
    """That of the columns whose dates are written alike. Nobody writes the month first with dots."""
    sure = (own for own in columns if len(own.dates) == 1 and not _may_be_codes(own))
    shown = {way for own in sure if _shape(own.distinct[0]) == _shape(cell) for way in own.dates}
    return shown.pop() if len(shown) == 1 else True if re.match(r"\d+\.\d+\.\d{4}", cell) else None


def _shape(cell: Any) -> str:
    return re.sub(r"\d\d?", "0", as_text(cell).split()[0])


def _may_be_codes(column: _Column) -> bool:
    """With dashes, a bank's sort codes. With dots, versions, unless the day can come first."""
    form = re.compile(r"\d\d?-\d\d?-\d\d" if True in column.dates else r"\d\d?([-.])\d\d?\1\d\d")
    return not _DATE.search(column.name) and all(map(form.fullmatch, column.distinct))


def _is_meant_by_dayfirst(columns: list[_Column], reading: Reading) -> bool:
    """Whether `dayfirst` speaks of the cells that may be codes: it is given, and no other column needs it."""
    others = (own.distinct for own in columns if own.dates and not _may_be_codes(own))
    return reading.dayfirst is not None and not any(_unclear(_dates(own, (True, False), LAST_YEAR)) for own in others)


def _obstacle(column: _Column) -> Any:
    """Text compares by its letters, so whoever expects numbers or dates should learn which cell stood in the way."""
    alike = set(filter(_LIKE_A_NUMBER.match, map(as_text, column.distinct)))
    filled = [as_text(cell) for cell in column.cells if cell not in _GAPS] if alike else []
    if not alike or 2 * sum(map(alike.__contains__, filled)) < len(filled):
        return None

    def first_unread(read: Callable[[Any], Any]) -> Any:
        return next((cell for cell in column.distinct if type(cell) is str and read(cell) is None), None)

    # The cell in the way is where the reader that gets furthest stops.
    readers: list[Callable[[Any], Any]] = [
        *(partial(read_number, decimal=mark) for mark in column.marks),
        *(partial(read_amount, decimal=mark, unit=column.unit) for mark in column.marks),
        *(partial(read_date, dayfirst=dayfirst) for dayfirst in (True, False)),
        read_hours,
    ]
    return max(filter(None, map(first_unread, readers)), key=column.distinct.index)


def _as_text(column: _Column, obstacle: Any, advice: str = "") -> Typed:
    meaning = "text" if obstacle is None else f"text, since it holds {column.shown(obstacle)}"
    values = [(cell if type(cell) is str else as_text(cell)) or None for cell in column.cells]
    return Typed("TEXT", meaning, values, "" if obstacle is None else f"stays {meaning}.{advice}")


def _as_numbers(column: _Column, read: Mapping[Any, Any], reading: Reading) -> Typed:
    unit, note = column.unit, ""
    written = "\0".join([cell for cell in read if type(cell) is str and not cell.isdigit()])
    if unit:
        note = f"is read as numbers, in {unit}."
    elif written and not (reading.decimal or _AMOUNT.search(column.name)) and (code := sign_of_codes(read)):
        mark = next(way for way, own in column.numbers.items() if own is read)
        return _as_text(column, code, f" If these are no codes, pass decimal={mark!r}.")
    elif re.search(r"[^\d\0.,-]", written) and symbol_of(written):
        symbols = {cell: symbol_of(as_text(cell)) for cell in read}
        unit = next(filter(None, symbols.values()))
        # An amount may lack its currency, but 5 beside 12% may be 5% or 500%.
        odd = (cell for cell, own in symbols.items() if own != unit and (own or (unit == "%" and read[cell])))
        if (obstacle := next(odd, None)) is not None:
            return _as_text(column, obstacle)
    elif _DATE.search(column.name) and all(_SERIAL_DAYS[0] < value < _SERIAL_DAYS[1] for value in read.values()):
        note = "holds numbers. If they count a spreadsheet's days, date(x + 2415018.5) gives the date of x."
    is_whole = set(map(type, read.values())) == {int}
    told = ", from percentages (12% is 0.12)" if unit == "%" else f", in {unit}" if unit else ""
    meaning = ("whole numbers" if is_whole else "numbers") + told
    values = read.values() if len(read) == len(column.cells) else map(read.get, column.cells)  # a key needs no look-up
    return Typed("INTEGER" if is_whole else "REAL", meaning, list(values), note)


def _as_dates(column: _Column, read: Mapping[Any, str], reading: Reading) -> Typed:
    this_year = date.today().year
    far = str(this_year + _YEARS_AHEAD + 1)
    for cell, text in () if reading.last_year else read.items():
        if text >= far and text[:4] not in cell:
            earlier = f"{int(text[:4]) - 100}{text[4:]}"
            raise column.question(cell, "last_year", {this_year + _YEARS_AHEAD: earlier, LAST_YEAR: text})
    has_times = any(not text.endswith(_MIDNIGHT) and " " in text for text in read.values())
    alike = {
        cell: (text if " " in text else text + _MIDNIGHT) if has_times else text[:10] for cell, text in read.items()
    }
    return Typed("TEXT", "dates with times" if has_times else "dates", list(map(alike.get, column.cells)))


def _as_times(column: _Column) -> Typed | None:
    """Times of day, unless a cell or the column's name shows them to be durations."""
    ways = _readings(column.distinct, lambda cell, read: read(as_text(cell)), (read_time, read_hours), {})
    times, hours = ways.get(read_time), ways.get(read_hours)
    colons = {cell.count(":") for cell in hours or ()}
    if len(colons) > 1:  # 3:45 beside 1:02:15 may be hours or minutes
        return None
    if hours and (not times or _DURATION.search(column.name)):
        unit = "hours" if colons == {2} else "the unit before the colon"
        meaning = f"numbers, from durations in {unit} (1:30{':00' if colons == {2} else ''} is 1.5)"
        return Typed("REAL", meaning, list(map(hours.get, column.cells)), f"is read as {meaning}.")
    return Typed("TEXT", "times of day", list(map(times.get, column.cells))) if times else None
