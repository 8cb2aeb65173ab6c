"""The tables of some files, with their names, types and values. A row that may be no data is asked about."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

from workbench.database.copies import Described, add_table
from workbench.database.names import distinct_names
from workbench.database.tabular.column_types import Typed, as_text, typed_columns
from workbench.database.tabular.grids import Grid, read_grids
from workbench.database.tabular.layout import laid_out, shown_row
from workbench.database.tabular.odd_rows import remarks, totals
from workbench.database.tabular.reading import Reading, UnclearFile
from workbench.errors import InputError

_ROWS_TOLD = 10


def write_tables(files: list[Path], reading: Reading, copy: sqlite3.Connection) -> Described:
    described, names = Described({}, []), list[str]()
    for file in files:
        for grid in (grids := read_grids(file, reading)):
            is_taken = grid.name.lower() in map(str.lower, names) and grid.name != file.stem
            wanted = f"{file.stem}_{grid.name}" if is_taken else grid.name
            # SQLite keeps names with this beginning for itself.
            names.append(name := distinct_names([*names, "_" * wanted.lower().startswith("sqlite_") + wanted])[-1])
            is_alone = len(files) == len(grids) == 1
            if not is_alone and reading.skip_rows and not isinstance(reading.skip_rows, Mapping):
                raise InputError(f"There are several tables, so say whose rows to skip: skip_rows={{{name!r}: [5]}}.")
            try:
                columns, notes = _table(grid, reading.of_table(name))
            except UnclearFile as error:
                if is_alone or error.option not in ("header_row", "skip_rows"):
                    raise
                others = given if isinstance(given := getattr(reading, error.option), Mapping) else {}
                values = {label: {**others, name: value} for label, value in error.values.items()}
                raise UnclearFile(error.problem, error.option, values) from None
            if columns:
                add_table(copy, name, {own: (column.type, column.values) for own, column in columns.items()})
                described.meanings[name] = {own: column.meaning for own, column in columns.items()}
                described.notes.extend(f"{name}: {note}" for note in notes)
    for given in (reading.header_row, reading.skip_rows):
        if isinstance(given, Mapping) and (unknown := [name for name in given if name not in names]):
            raise InputError(f"There is no table {unknown[0]!r}. The tables are {', '.join(names)}.")
    return described


def read_records(path: Path, reading: Reading) -> list[dict[str, str]]:
    for grid in read_grids(path, reading):
        if laid := laid_out(grid, reading.of_table(grid.name)):
            left_out = [row for row, _, is_certain in remarks(laid.cells, grid) if is_certain]
            rows = laid.cells.drop(left_out).to_numpy()
            return [dict(zip(laid.cells.columns, map(as_text, row), strict=True)) for row in rows]
    return []


def _table(grid: Grid, reading: Reading) -> tuple[dict[str, Typed], list[str]]:
    if (laid := laid_out(grid, reading)) is None:
        return {}, []
    is_settled = reading.skip_rows is not None
    found = [] if is_settled else list(remarks(laid.cells, grid))
    body = laid.cells.drop([row for row, _, _ in found]) if found else laid.cells
    columns = typed_columns(body, reading, grid.place, grid.delimiter)
    found += [] if is_settled else [(row, "a total of other rows", False) for row in totals(body, columns)]
    if unsure := sorted((row, what) for row, what, is_certain in found if not is_certain):
        told = [f"row {row} ({shown_row(grid.cells.loc[row])}) may be {what}" for row, what in unsure[:3]]
        more = f", and so may {len(unsure) - 3} more" if len(unsure) > 3 else ""
        rows, certain = (sorted({int(row) for row, _, sure in found if sure or every}) for every in (True, False))
        them = "it" if len(unsure) == 1 else "them"
        choices = {f"leave {them} out": rows, f"keep {them}": certain}
        raise UnclearFile(f"In {grid.place}, {', '.join(told)}{more}.", "skip_rows", choices)
    left_out = sorted([*laid.left_out, *((row, what) for row, what, _ in found)])
    notes = [f"Row {row} is left out ({why}): {shown_row(grid.cells.loc[row])}" for row, why in left_out[:_ROWS_TOLD]]
    if len(left_out) > _ROWS_TOLD:
        notes.append(f"{len(left_out) - _ROWS_TOLD:,} more rows are left out.")
    return columns, notes + [f"The column {name} {column.note}" for name, column in columns.items() if column.note]
