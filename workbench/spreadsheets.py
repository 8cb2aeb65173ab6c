"""Tables for a spreadsheet, in which text stays text."""

import csv
import io
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError
from workbench.files import replacing, write_text

if TYPE_CHECKING:
    import pandas as pd

_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # a spreadsheet would show _x0041_ as A
_WIDEST_COLUMN = 60


def inert(value: Any) -> Any:
    """A `'` goes before any text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and (value.lstrip()[:1] in set("=+-@") or value[:1] in set("\t\r"))
    return f"'{value}" if is_formula else value


def write_table(path: str | os.PathLike[str], table: "pd.DataFrame") -> None:
    path, rows = Path(path).expanduser(), [list(table.columns), *table.itertuples(index=False)]
    if path.suffix.lower() == ".xlsx":
        return _write_workbook(path, rows)
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path.name} must end in .csv or .xlsx.")
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(inert, row) for row in rows)
    return write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel does not read UTF-8


def _write_workbook(path: Path, rows: list[Any]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook()
    sheet = book.worksheets[0]
    for down, row in enumerate(rows, 1):
        for across, value in enumerate(row, 1):
            cell = sheet.cell(down, across)
            if isinstance(value, str):
                text = _LIKE_AN_ESCAPE.sub("_x005F_", value.encode(errors="replace").decode())
                cell.value = ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)
                cell.data_type, cell.number_format = "s", "@"  # or one that starts with = would be a formula
            else:
                cell.value = value
    sheet.freeze_panes = "B2"
    for heading, *below in sheet.columns:
        heading.font = Font(bold=True)
        longest = max(len(str(cell.value)) for cell in (heading, *below))
        sheet.column_dimensions[heading.column_letter].width = min(longest + 2, _WIDEST_COLUMN)
    try:
        with replacing(path) as unfinished:
            book.save(unfinished)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
