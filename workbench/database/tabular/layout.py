"""Where the table stands in a grid: under any title, and without its empty rows and columns."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from workbench.database.names import distinct_names
from workbench.database.tabular.column_types import as_text, kind_of
from workbench.database.tabular.grids import DELIMITERS, Grid
from workbench.database.tabular.reading import MAX_COLUMNS, Reading, UnclearFile
from workbench.database.tabular.times import read_hours, read_time
from workbench.database.tabular.units import read_amount, shared_unit
from workbench.errors import DatabaseError

_ROWS_SEARCHED = 50
_FORCED_TEXT = re.compile(r'="([^"]*)"')  # how exports keep a spreadsheet from dropping the zeros of 007


class Laid(NamedTuple):
    cells: pd.DataFrame  # under the header's names
    left_out: list[tuple[int, str]]  # each row's number, and why


def laid_out(grid: Grid, reading: Reading) -> Laid | None:
    """None for a grid with nothing in it."""
    cells = pd.DataFrame({key: _tidied(grid.cells[key].tolist()) for key in grid.cells}, grid.cells.index, dtype=object)
    skipped = [row for row in reading.skip_rows or () if isinstance(row, int) and row in cells.index]
    cells = cells[(cells.to_numpy() != "").any(axis=1) & ~cells.index.isin(skipped)]
    if cells.empty:
        return None
    row = reading.header_row if isinstance(reading.header_row, int) else _header_row(cells, grid)
    if row and row not in cells.index:
        raise DatabaseError(f"Row {row} of {grid.place} is empty, so it cannot be the header.")
    header: Any = cells.loc[row] if row else pd.Series("", cells.columns, dtype=object)
    body = cells.loc[row + 1 :]
    width = grid.widths[row - 1] if 0 < row <= len(grid.widths) else len(header)
    if len(beyond := body.index[(body.iloc[:, width:] != "").any(axis=1)]):
        problem = f"Row {beyond[0]} of {grid.place} has more cells than the header's {width}."
        others = {name: mark for name, mark in DELIMITERS.items() if mark != grid.delimiter}
        raise UnclearFile(f"{problem} A value that holds {grid.delimiter!r} needs quotes.", "delimiter", others)
    used = [key for key in body if header[key] != "" or (body[key] != "").any()]
    header, body = header[used], body[used]
    if len(header) > MAX_COLUMNS:
        raise DatabaseError(f"{grid.place} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    alike = body[body[used[-1]].to_numpy() == header.iloc[-1]]
    repeats = list(alike.index[(alike == header).all(axis=1)]) if len(header) > 1 else []
    left_out = [
        *((number, "above the header") for number in cells.index[cells.index < row]),
        *((number, "a repeat of the header") for number in repeats),
        *((number, "named in skip_rows") for number in skipped),
    ]
    names = distinct_names(as_text(name) or f"column_{place}" for place, name in enumerate(header, 1))
    return Laid(body.drop(repeats).set_axis(names, axis="columns"), left_out)


def _tidied(column: list[Any]) -> list[Any]:
    def tidy(cell: str) -> str:
        text = unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b").strip().replace("\u00a0", " ")
        return forced[1] if text[:1] == "=" and (forced := _FORCED_TEXT.fullmatch(text)) else text

    if set(map(type, column)) == {str} and (whole := "".join(column)).isascii() and '="' not in whole:
        return list(map(str.strip, column))
    return [cell if not isinstance(cell, str) else tidy(cell) for cell in column]


def _header_row(cells: pd.DataFrame, grid: Grid) -> int:
    """The first row that is wide enough. Raises unless that row is plainly names, and those above it plainly not."""
    top = cells.head(_ROWS_SEARCHED)
    top = top.loc[:, (top != "").any()]
    rows = dict(zip(top.index, ([as_text(cell) for cell in row] for row in top.to_numpy()), strict=True))
    filled = {number: list(filter(None, row)) for number, row in rows.items()}
    width = max(map(len, filled.values()))

    def data_under(number: int) -> list[str]:
        """For each column, the commonest kind of cell below a row."""
        kinds = ([_kind(cell) for cell in top[key].loc[number + 1 :] if cell != ""] for key in top)
        return [max(sorted(set(own)), key=own.count, default="") for own in kinds]

    def is_like_the_rest(number: int) -> bool:
        own = [(_kind(cell), kind) for cell, kind in zip(rows[number], data_under(number), strict=True)]
        return any(kind for kind, _ in own) and all(kind == below for kind, below in own if kind)

    def is_names(number: int) -> bool:
        return not is_like_the_rest(number) and any(
            kind and cell and not _kind(cell) for cell, kind in zip(rows[number], data_under(number), strict=True)
        )

    def is_narrow(number: int, following: int) -> bool:
        own, is_apart = filled[number], following > number + 1
        if len(own) == width - 1 and not rows[number][0]:  # as pandas writes a frame with its index
            return False
        is_remark = len(own) == 2 and own[0].endswith(":") and not own[1].endswith(":")
        is_outdone = len(own) < len(filled[following]) and not is_like_the_rest(following)
        return is_remark or 2 * len(own) <= width or (is_outdone and (is_apart or is_names(following)))

    numbers = list(rows)
    row = next((n for n, following in pairwise(numbers) if not is_narrow(n, following)), None)
    row = row or (numbers[-1] if len(numbers) > 1 and not any(map(kind_of, rows[numbers[-1]])) else numbers[0])
    above = [number for number in numbers if number < row]
    is_data = is_like_the_rest(row) or all(map(kind_of, filled[row]))
    if is_data and not above and (rows[row][0] or width == 1):
        problem = (
            f"Row {row} of {grid.place} ({shown_row(filled[row])}) holds numbers or dates where names are expected."
        )
        raise UnclearFile(problem, "header_row", {f"row {row} is the header": row, "there is no header": 0})
    if above:
        is_short = all(number <= len(grid.widths) and grid.widths[number - 1] < width for number in above)
        is_title = all(len(filled[number]) == 1 or filled[number][0].endswith(":") for number in above)
        if is_data or not (row - 1 not in rows or is_short or (is_title and is_names(row))):
            problem = f"Row {above[-1]} of {grid.place} ({shown_row(filled[above[-1]])}) may be a title or the header."
            raise UnclearFile(problem, "header_row", {f"row {n} is the header": n for n in (row, above[-1])})
    return row


def _kind(cell: Any) -> str:
    """Also the kinds that a name can look like, and which only count when the cells below are the same."""
    text = as_text(cell)
    if kind := kind_of(text):
        return kind
    if read_time(text) or read_hours(text) is not None:
        return "time"
    unit = shared_unit([text, text])
    return unit if any(read_amount(text, mark, unit) is not None for mark in ".,") else ""


def shown_row(cells: Any) -> str:
    text = " ".join(" | ".join(filter(None, map(as_text, cells))).split())
    return text if len(text) <= 60 else text[:60] + "..."
