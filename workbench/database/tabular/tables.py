"""The tables of a file, with their names, types and values."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from workbench.database.tabular.column_types import Typed, typed_columns
from workbench.database.tabular.grids import Grid, read_grids
from workbench.database.tabular.layout import laid_out
from workbench.database.tabular.reading import Reading

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale?|totaal|suma):?", re.I)


class FileTable(NamedTuple):
    name: str
    columns: dict[str, Typed]
    notes: list[str]


def read_tables(path: Path, reading: Reading) -> list[FileTable]:
    return [table for grid in read_grids(path, reading) if (table := _table(grid, reading))]


def _table(grid: Grid, reading: Reading) -> FileTable | None:
    if (laid := laid_out(grid, reading)) is None:
        return None
    cells, notes = laid
    if len(cells) > 1 and any(_TOTAL.fullmatch(str(cell)) for cell in cells.iloc[-1]):
        last = cells.iloc[-1].map(lambda cell: "" if _TOTAL.fullmatch(str(cell)) else cell)
        unlabelled = cells.copy()
        unlabelled.iloc[-1] = last
        columns = typed_columns(unlabelled, reading, grid.place, grid.delimiter)
        if any(map(_ends_in_its_sum, columns.values())):
            cells, notes = cells.iloc[:-1], [*notes, f"Row {cells.index[-1]} was read as the sum of the others."]
    return FileTable(grid.name, typed_columns(cells, reading, grid.place, grid.delimiter), notes)


def _ends_in_its_sum(column: Typed) -> bool:
    *others, last = column.values
    return column.type != "TEXT" and bool(last) and math.isclose(sum(filter(None, others)), last, abs_tol=0.051)
