"""The keywords that settle what a table file leaves open, and the limits on such files."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from workbench.errors import DatabaseError, InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
MAX_BYTES = 1_000_000_000  # of a text file, or of a workbook once it is unpacked
MAX_COLUMNS = 2_000  # SQLite's own limit
MAX_FILES = 5_000
_CODE_PAGES = {"Western European (Windows)": "cp1252", "Central European (Windows)": "cp1250"}
_WIDE_ENCODINGS = {"UTF-16": "utf-16", "UTF-16 with no byte order mark": "utf-16-le"}


@dataclass(frozen=True)
class Reading:
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    # These two count rows from 1, and may be given for each table by its name.
    header_row: int | Mapping[str, int] | None = None  # 0 for a file without a header
    skip_rows: Sequence[int] | Mapping[str, Sequence[int]] | None = None
    quoted: bool | None = None
    last_year: int | None = None  # the latest that a year of two digits stands for

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise InputError(f"{self.encoding!r} is not an encoding. Try cp1252, latin-1 or utf-16.") from None
        checks = {
            "delimiter is one character": self.delimiter is None
            or (len(str(self.delimiter)) == 1 and self.delimiter not in '"\r\n'),
            'decimal is "." or ","': self.decimal in (None, ".", ","),
            "dayfirst is true or false": self.dayfirst in (None, True, False),
            "quoted is true or false": self.quoted in (None, True, False),
            "last_year is a year of four digits": self.last_year is None
            or (type(self.last_year) is int and 1000 <= self.last_year <= 9999),
            "header_row is a whole number from 0": all(type(row) is int and row >= 0 for row in _each(self.header_row)),
            "skip_rows is a list of row numbers from 1": all(
                isinstance(rows, list | tuple) and all(type(row) is int and row > 0 for row in rows)
                for rows in _each(self.skip_rows)
            ),
        }
        for rule, holds in checks.items():
            if not holds:
                raise InputError(f"{rule}.")

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def of_table(self, name: str) -> "Reading":
        return Reading(**{key: v.get(name) if isinstance(v, Mapping) else v for key, v in vars(self).items()})


KEYWORDS = tuple(field.name for field in fields(Reading))


class UnclearFile(DatabaseError):
    """A file that can be read in more than one way. `choices` has, under a label for each, the keywords to add."""

    def __init__(self, problem: str, option: str = "", values: Mapping[str, Any] | None = None) -> None:
        self.problem, self.option, self.values = problem, option, values or {}
        self.choices = {label: {option: value} for label, value in self.values.items()}
        ways = " or ".join(f"{option}={value!r} ({label})" for label, value in self.values.items())
        flag = f"--{option.replace('_', '-')}"
        super().__init__(f"{problem} Pass {ways}; on the command line, {flag}." if option else problem)


def table_files(path: Path) -> list[Path]:
    # Spreadsheets and file managers leave lock files and hidden twins beside the real ones.
    files = [f for f in sorted(path.iterdir()) if not f.name.startswith((".", "~$"))] if path.is_dir() else [path]
    files = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES and file.is_file()]
    if len(files) > MAX_FILES:
        raise DatabaseError(f"{path} holds {len(files):,} table files; the limit is {MAX_FILES:,}.")
    return files


def read_text(path: Path, reading: Reading, newline: str | None = None) -> str:
    check_size(path, path.stat().st_size)
    try:
        with path.open(encoding=reading.encoding or "utf-8", newline=newline) as file:
            text = file.read().lstrip("\ufeff").rstrip("\x1a")
    except UnicodeError:
        raise _other_encoding(path, reading.encoding or "UTF-8") from None
    if "\0" in text:
        raise _other_encoding(path, reading.encoding or "UTF-8")
    return text


def _other_encoding(path: Path, encoding: str) -> UnclearFile:
    content, problem = path.read_bytes(), f"{path.name} is not {encoding} text."
    if b"\0" in content:
        cause = 'It may be UTF-16, which Excel calls "Unicode Text", or no text at all.'
        return UnclearFile(f"{problem} {cause}", "encoding", _WIDE_ENCODINGS)
    lines = enumerate(content.decode(encoding, "replace").splitlines(), 1)
    row = next((number for number, line in lines if "\ufffd" in line), 1)
    cause = f'Row {row} has a character in another encoding, as when Excel saves "CSV" and not "CSV UTF-8".'
    return UnclearFile(f"{problem} {cause}", "encoding", _CODE_PAGES)


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DatabaseError(
            f"{path.name} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB. Load it into a database."
        )


def _each(given: Any) -> list[Any]:
    return [] if given is None else list(given.values()) if isinstance(given, Mapping) else [given]
