"""A workbook's sheets as grids, with merged cells spelt out. openpyxl reads the values, but not which are missing."""

import datetime
import re
import warnings
import zipfile
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.database.tabular.column_types import as_text, kind_of
from workbench.database.tabular.reading import check_size
from workbench.errors import DatabaseError

_UNNAMED_SHEET = re.compile(r"sheet ?\d*|[^\W\d]{3,}1", re.I)  # as a spreadsheet names its first in any language
_CODE_FORMAT = re.compile(r"00+(?:[- ]0+)*")  # as for postcodes, whose leading zeros are only shown
_MERGED = re.compile(r'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(r"<(\w+:|)c ([^>]*)>\s*<\1f(?:[^>]*/>|[^>]*>[^<]*</\1f>)\s*(?:<\1v[^>]*>([^<]*))?")


def read_sheets(path: Path) -> list[tuple[str, str, pd.DataFrame]]:
    """Each one's name, its place for messages, and its cells."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(part.file_size for part in archive.infolist()))
            is_uncalculated = any(b"fullCalcOnLoad" in archive.read(n) for n in archive.namelist() if "book.xml" in n)
        # The warnings are about styles and validation, which are not read.
        with warnings.catch_warnings(action="ignore"), closing(_workbook(path)) as book:
            sheets = {_unescaped(sheet.title): _sheet(sheet) for sheet in book.worksheets}
    except DatabaseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise DatabaseError(
            f"{path.name} is not an XLSX workbook, or it is damaged or has a password ({error})."
        ) from None
    grids = []
    for name, (cells, source) in sheets.items():
        place = f"{path.name}, sheet {name}"
        _check_formulas(source, is_uncalculated, place)
        if not cells.empty:
            _unmerge(cells, _MERGED.findall(source), place)
            grids.append((name, place, cells))
    is_unnamed = len(grids) == 1 and _UNNAMED_SHEET.fullmatch(grids[0][0])
    return [(path.stem, *grids[0][1:])] if is_unnamed else grids


def _workbook(path: Path) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS
    from openpyxl.xml.functions import fromstring

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl's own undoes one escape only, after which the text `_x000D_` looks like an escape itself."""
            part = self.package.find(SHARED_STRINGS)
            table = fromstring(self.archive.read(part.PartName[1:])) if part else ()
            self.shared_strings = [Text.from_tree(node).content for node in table if node.tag.endswith("}si")]

    reader = Reader(path, read_only=True, data_only=True, keep_links=False)
    reader.read()
    return reader.wb


def _sheet(sheet: Any) -> tuple[pd.DataFrame, str]:
    """Its cells up to the last that is filled, and its XML."""
    sheet.reset_dimensions()  # some programs state a wrong size
    rows = [[_cell(cell, sheet.parent.epoch) for cell in row] for row in sheet.rows]
    for row in rows:
        while row and row[-1] == "":
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    with sheet._get_source() as source:
        return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object).fillna(""), source.read().decode(
            errors="replace"
        )


def _cell(cell: Any, epoch: datetime.datetime) -> Any:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return _unescaped(value)
    if cell.data_type == "d":
        return _moment(value, _placeholders(cell.number_format), epoch)
    if type(value) is bool:
        return str(value)
    # A spreadsheet shows 15 digits, and what lies behind them is noise from its arithmetic.
    if value % 1 or abs(value) >= 2**63:
        return float(f"{value:.15g}")
    # As text, a whole number keeps its digits when pandas meets a fraction in the same column.
    digits = str(int(value))
    if value >= 0 and _CODE_FORMAT.fullmatch(layout := cell.number_format.replace("\\", "").replace('"', "")):
        padded = iter(digits.zfill(layout.count("0")))
        return re.sub("0", lambda _: next(padded), layout) if len(digits) <= layout.count("0") else digits
    return digits


def _moment(value: Any, placeholders: str, epoch: datetime.datetime) -> str:
    """A spreadsheet stores dates, times of day and durations alike, as days. Only the format tells them apart."""
    from openpyxl.utils.datetime import to_excel

    is_clock = bool(re.search("[hs]", placeholders)) and not re.search("[dy]", placeholders)
    is_over_a_day = isinstance(value, datetime.datetime) and value.year <= epoch.year + 1
    if isinstance(value, datetime.timedelta) or (is_clock and (is_over_a_day or "h" not in placeholders)):
        return str(pd.Timedelta(days=to_excel(value, epoch)).round("ms"))
    return str(value).removesuffix(" 00:00:00")


@cache
def _placeholders(number_format: str) -> str:
    return re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", number_format).lower()


def _unescaped(text: str) -> str:
    """XML cannot hold every character, so a workbook writes some as `_x000D_`. Line ends come out as a text file's."""
    from openpyxl.utils.escape import unescape

    if "_x" in text:  # an emoji is two escapes
        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _check_formulas(source: str, is_uncalculated: bool, place: str) -> None:
    """A program that writes formulas cannot work them out. It stores nothing, or zeros and a request to recalculate."""
    formulas = [(found[2], found[3]) for found in _FORMULA.finditer(source)]
    are_zeros = is_uncalculated and all(value == "0" for _, value in formulas)
    for attributes, value in formulas:
        if are_zeros or value is None or (not value.strip() and 't="str"' not in attributes):
            raise DatabaseError(
                f"The formula in cell {''.join(re.findall(r'r=.([A-Z]+[0-9]+)', attributes))} of {place} has no stored "
                "value. Open the workbook in a spreadsheet, recalculate it, and save it again."
            )


def _unmerge(cells: Any, ranges: list[str], place: str) -> None:
    """A group's name goes into each of its rows, and a heading above several columns into each of their names."""
    from openpyxl.utils import range_boundaries

    filled = cells != ""
    first_column = filled.any().idxmax()
    top = (filled.drop(columns=first_column).any(axis=1)).idxmax()  # rows above it hold titles at most
    bottom, spans = top, []
    for span in ranges:
        left, upper, right, lower = (int(edge or 0) for edge in range_boundaries(span))
        if top <= upper <= len(cells) and left <= cells.shape[1] and cells.loc[upper, left - 1] != "":
            spans.append((upper, min(lower, len(cells)), left - 1, min(right, cells.shape[1]) - 1, span))
    for upper, lower, left, right, span in sorted(spans):
        value = cells.loc[upper, left]
        if upper <= bottom and left == first_column and right == cells.shape[1] - 1:
            continue
        if upper <= bottom and (upper == top or (lower <= bottom + 1 and right > left)):
            bottom = max(bottom, min(lower + (right > left), len(cells)) if lower == upper or right == left else lower)
            cells.loc[upper, left:right] = value
        elif kind_of(value) == "number" and (right > left or left != first_column):
            raise DatabaseError(
                f"The number in the merged cells {span} of {place} may count once or in each of them. Unmerge them."
            )
        else:
            cells.loc[upper:lower, left] = value
    if bottom > top:
        if any(kind_of(cell) == "number" for cell in cells.loc[bottom]):
            raise DatabaseError(f"Row {top} of {place} has merged cells, and no names under them. Unmerge them.")
        heads = cells.loc[top:bottom].map(as_text)
        cells.loc[top:bottom] = ""
        cells.loc[bottom] = [" ".join(filter(None, dict.fromkeys(heads[column]))) for column in heads]
