"""A file's cells, before anything is known of headers or types. A grid's index is the row's number in the file."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from workbench.database.tabular.reading import MAX_BYTES, MAX_COLUMNS, Reading, UnclearFile
from workbench.errors import DatabaseError

# Of two that fit equally the earlier wins, since commas also stand in numbers and in prose.
_DELIMITERS = "\t;|,"
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 1_000_000, 300
_UNNAMED_SHEET = re.compile(
    r"(sheet|tabelle|feuil|feuille|hoja|foglio|blad|planilha|folha|ark|arkusz|list|лист) ?\d*", re.I
)


class Grid(NamedTuple):
    name: str
    place: str  # for messages
    cells: pd.DataFrame
    delimiter: str = ""
    widths: tuple[int, ...] = ()  # how many fields each of a text file's first rows has


def read_grids(path: Path, reading: Reading) -> list[Grid]:
    return _sheets(path) if path.suffix.lower().startswith(".xls") else [_text_grid(path, reading)]


def _text_grid(path: Path, reading: Reading) -> Grid:
    _check_size(path, path.stat().st_size)
    try:
        text = path.read_text(encoding=reading.encoding or "utf-8").lstrip("\ufeff").rstrip("\x1a")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        problem = f"{path.name} is not {reading.encoding or 'UTF-8'} text, or holds NUL bytes."
        raise UnclearFile(problem, "encoding", 'Save it as UTF-8, or name its encoding, such as "cp1252" or "utf-16"')
    # A table that was copied out of a chat or a README comes inside a fence.
    if text.lstrip().startswith("```"):
        text = re.sub(r"(?m)^```\w*[ \t]*$", "", text)
    announced = re.match(r'"?sep=(.)"?[^\w\n]*\n', text, re.I)
    text = "\n" + text[announced.end() :] if announced else text
    try:
        delimiter = reading.delimiter or (announced[1] if announced else _delimiter(text))
        widths = tuple(map(len, _sample(text, delimiter)))
        if max(widths, default=0) > MAX_COLUMNS:
            raise DatabaseError(f"{path.name} has {max(widths):,} columns; the limit is {MAX_COLUMNS:,}.")
        cells = pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            names=range(max([1, *widths])),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=delimiter not in " \t",
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().rpartition("C error: ")[2].replace("EOF inside string", "A quote is never closed,")
        raise DatabaseError(f"{path.name} cannot be read as a table: {cause}.") from None
    return Grid(path.stem, path.name, cells.set_axis(range(1, len(cells) + 1)), delimiter, widths)


def _sample(text: str, delimiter: str) -> list[list[str]]:
    # Long cells are cut short, since only their number matters here and the csv module limits their length.
    start = re.sub(
        rf'([^"\n{re.escape(delimiter)}]{{50}})[^"\n{re.escape(delimiter)}]+', r"\1", text[:_SAMPLE_CHARACTERS]
    )
    return list(
        islice(
            csv.reader(io.StringIO(start), delimiter=delimiter, skipinitialspace=delimiter not in " \t"), _SAMPLE_ROWS
        )
    )


def _delimiter(text: str) -> str:
    """The one that gives the most rows one width. A file with one column gets a character that it lacks."""

    def rows_explained(delimiter: str) -> int:
        rows = [row for row in _sample(text, delimiter) if any(map(str.strip, row))]
        width, count = max(
            Counter(len(row) for row in rows if len(row) > 1).items(), key=lambda p: p[1], default=(1, 0)
        )
        first = next((row for row in rows if len(row) == width), [""])
        splits_a_number = len(rows[0] if rows else "") == 1 and all(re.fullmatch(r"[\d.\s-]+", cell) for cell in first)
        return 0 if splits_a_number or (count * 2 < len(rows) and len(rows[0]) == 1) else count

    counts = {delimiter: rows_explained(delimiter) for delimiter in _DELIMITERS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "\x1f"


def _sheets(path: Path) -> list[Grid]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(part.file_size for part in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and validation, which are not read
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except DatabaseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise DatabaseError(
            f"{path.name} is not an XLSX workbook, or it is damaged or has a password ({error})."
        ) from None
    filled = {str(name): cells for name, cells in sheets.items() if not cells.empty}
    return [
        Grid(
            path.stem if len(filled) == 1 and _UNNAMED_SHEET.fullmatch(name) else name,
            f"{path.name}, sheet {name}",
            cells.fillna("").set_axis(range(1, len(cells) + 1)),
        )
        for name, cells in filled.items()
    ]


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DatabaseError(
            f"{path.name} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB. Load it into SQLite."
        )
