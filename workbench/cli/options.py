"""The options of every command that opens a database."""

import re
from typing import Annotated, Literal

import typer

from workbench.database import Database
from workbench.errors import InputError

_PANEL = "Where a table file is unclear"

DatabasePath = Annotated[
    str,
    typer.Option(
        help="A SQLite, DuckDB, .sql, CSV, TSV, XLSX or Parquet file, a folder, postgresql://... or mysql://..."
    ),
]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1252; by default UTF-8.", rich_help_panel=_PANEL)]
Delimiter = Annotated[str | None, typer.Option(help="One character, or tab.", rich_help_panel=_PANEL)]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.", rich_help_panel=_PANEL)]
DayFirst = Annotated[
    bool | None,
    typer.Option("--dayfirst/--no-dayfirst", help="Whether 01/02/2024 is in February.", rich_help_panel=_PANEL),
]
HeaderRow = Annotated[int | None, typer.Option(help="From 1; 0 if there is none.", rich_help_panel=_PANEL)]
SkipRows = Annotated[
    list[str] | None,
    typer.Option(help="Such as 5,9, or none. With several tables, sales:5,9 for each.", rich_help_panel=_PANEL),
]
Quoted = Annotated[
    bool | None, typer.Option("--quoted/--no-quoted", help="Whether quotes enclose a cell.", rich_help_panel=_PANEL)
]
LastYear = Annotated[int | None, typer.Option(help="The latest year that two digits mean.", rich_help_panel=_PANEL)]


def opened(
    source: str,
    encoding: str | None,
    delimiter: str | None,
    decimal: str | None,
    dayfirst: bool | None,
    header_row: int | None,
    skip_rows: list[str] | None = None,
    quoted: bool | None = None,
    last_year: int | None = None,
) -> Database:
    db = Database(
        source,
        encoding=encoding,
        delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
        decimal=decimal,
        dayfirst=dayfirst,
        header_row=header_row,
        skip_rows=_rows(skip_rows) if skip_rows else None,
        quoted=quoted,
        last_year=last_year,
    )
    for note in db.notes:
        typer.echo(note, err=True)
    return db


def _rows(given: list[str]) -> list[int] | dict[str, list[int]]:
    by_table: dict[str, list[int]] = {}
    for table, _, rows in (text.rpartition(":") for text in given):
        if not re.fullmatch(r"none|[\[\]\d, ]*", rows):
            raise InputError(f"--skip-rows takes row numbers, such as 5,9, or none. It got {rows!r}.")
        by_table.setdefault(table, []).extend(map(int, re.findall(r"\d+", rows)))
    return by_table[""] if list(by_table) == [""] else by_table
