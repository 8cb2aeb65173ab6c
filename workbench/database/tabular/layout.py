"""Where the table stands in a grid: under any title, above any footnote, and without its empty rows and columns."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.database.tabular.column_types import as_text, is_gap
from workbench.database.tabular.grids import Grid
from workbench.database.tabular.reading import MAX_COLUMNS, Reading, UnclearFile
from workbench.errors import DatabaseError

_ROWS_SEARCHED = 30
_INVISIBLE = "\ufeff\u200b"
_DATUM = re.compile(r"[-+]?\d[\d.,:/ -]*")
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,5}")
_FORCED_TEXT = re.compile(r'="([^"]*)"')


class Laid(NamedTuple):
    cells: pd.DataFrame  # under the header's names; an empty cell is ""
    notes: list[str]


def laid_out(grid: Grid, reading: Reading) -> Laid | None:
    """None for a grid with nothing in it."""
    cells = grid.cells.apply(_tidied)
    cells = cells[(cells != "").any(axis=1)]
    if cells.empty:
        return None
    row = _header_row(cells, grid) if reading.header_row is None else reading.header_row
    if row and row not in cells.index:
        raise DatabaseError(f"Row {row} of {grid.place} is empty, so it cannot be the header.")
    header: Any = cells.loc[row] if row else pd.Series("", cells.columns, dtype=object)
    notes = [f"Row {number} was read as a title." for number in cells.index[cells.index < row]]
    body = cells[cells.index > row]
    _check_width(body, grid, row)
    used = (header != "") | (body != "").any()
    header, body = header[used], body.loc[:, used]
    if len(header) > MAX_COLUMNS:
        raise DatabaseError(f"{grid.place} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
    left_out = dict.fromkeys(
        body.index[(body == header).all(axis=1)] if len(header) > 1 else [], "a repeat of the header"
    )
    left_out |= dict.fromkeys(_footnotes(body), "a footnote")
    left_out |= dict.fromkeys(_units(body), "units")
    notes += [f"Row {number} was read as {what}." for number, what in left_out.items()]
    names = distinct_names(as_text(name) or f"column_{place}" for place, name in enumerate(header, 1))
    return Laid(body.drop(list(left_out)).set_axis(names, axis="columns"), notes)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Names as written, on one line. SQLite ignores case, so a second `Total` after `total` becomes `Total_2`."""
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in names]
    reserved, found = {name.lower() for name in written}, dict[str, str]()
    for name in written:
        free, number = name, 1
        while free.lower() in found or (number > 1 and free.lower() in reserved):
            number += 1
            free = f"{name}_{number}"
        found[free.lower()] = free
    return list(found.values())


def _tidied(column: pd.Series) -> pd.Series:
    def tidy(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        text = (
            cell.strip()
            if cell.isascii()
            else unicodedata.normalize("NFC", cell).strip().strip(_INVISIBLE).strip().replace("\u00a0", " ")
        )
        # `="007"` is how exports keep a spreadsheet from dropping zeros.
        return forced[1] if text[:1] == "=" and (forced := _FORCED_TEXT.fullmatch(text)) else text

    return pd.Series(np.array(list(map(tidy, column.tolist())), dtype=object), column.index, dtype=object)


def _header_row(cells: pd.DataFrame, grid: Grid) -> int:
    """The first row that fills most of the table's width and does not read as a title."""
    top = cells.head(_ROWS_SEARCHED + 1)
    rows = {
        number: [as_text(cell) for cell in row if cell != ""]
        for number, row in zip(top.index, top.to_numpy(), strict=True)
    }
    width = max(map(len, rows.values()))
    for (number, row), below in zip(rows.items(), [*list(rows.values())[1:], []], strict=True):
        is_remark = bool(below) and ((row[0].endswith(":") and len(row) <= 2) or row[0].startswith("# "))
        is_outdone = len(below) > len(row) and not _has_data(below) and (_has_data(row) or number + 1 not in rows)
        if (2 * len(row) > width or len(row) > 2) and not is_remark and not is_outdone:
            if all(map(_DATUM.fullmatch, row)):
                problem = f"Row {number} of {grid.place} holds numbers where column names were expected."
                raise UnclearFile(problem, "header_row", f"Set header_row to {number} if they are names, or to 0")
            return number
    return top.index[0]


def _has_data(row: list[str]) -> bool:
    return any(map(_DATUM.fullmatch, row))


def _check_width(body: pd.DataFrame, grid: Grid, header_row: int) -> None:
    if 0 < header_row <= len(grid.widths):
        width = grid.widths[header_row - 1]
        if len(beyond := body.index[(body.iloc[:, width:] != "").any(axis=1)]):
            problem = f"Row {beyond[0]} of {grid.place} has more cells than the header's {width}."
            raise UnclearFile(
                problem, "delimiter", f"Quote any value that holds {grid.delimiter!r}, or name another delimiter"
            )


def _footnotes(body: pd.DataFrame) -> list[int]:
    """Closing rows of one text each, which an empty row parts from a table that has no such rows itself."""
    filled = (body != "").sum(axis=1)
    table = filled.index[filled > 1]
    if not len(table) or (filled.loc[: table[-1]] == 1).any() or table[-1] + 1 in body.index:
        return []
    last = body.loc[table[-1] + 1 :]
    return [] if _has_data([as_text(cell) for cell in last.to_numpy().flat]) else list(last.index)


def _units(body: pd.DataFrame) -> list[int]:
    """A first row that holds nothing but short signs, each above a column of numbers."""
    if len(body) < 3:
        return []
    signs = {column: cell for column, cell in body.iloc[0].items() if not is_gap(cell)}
    below = [as_text(cell) for column in signs for cell in body[column].iloc[1:_ROWS_SEARCHED] if not is_gap(cell)]
    are_signs = all(isinstance(cell, str) and _UNIT.fullmatch(cell) for cell in signs.values())
    return [body.index[0]] if below and are_signs and all(map(_DATUM.fullmatch, below)) else []
