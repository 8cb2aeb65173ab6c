"""The options of every command that opens a database."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from workbench.database import Database

_PANEL = "Where a table file is unclear"

DatabasePath = Annotated[Path, typer.Option(help="A SQLite, CSV, TSV or XLSX file, or a folder of table files.")]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1252; by default UTF-8.", rich_help_panel=_PANEL)]
Delimiter = Annotated[str | None, typer.Option(help="One character, or tab.", rich_help_panel=_PANEL)]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.", rich_help_panel=_PANEL)]
DayFirst = Annotated[
    bool | None,
    typer.Option("--dayfirst/--no-dayfirst", help="Whether 01/02/2024 is in February.", rich_help_panel=_PANEL),
]
HeaderRow = Annotated[int | None, typer.Option(help="From 1; 0 if there is none.", rich_help_panel=_PANEL)]


def opened(
    path: Path,
    encoding: str | None,
    delimiter: str | None,
    decimal: str | None,
    dayfirst: bool | None,
    header_row: int | None,
) -> Database:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    db = Database(
        path, encoding=encoding, delimiter=delimiter, decimal=decimal, dayfirst=dayfirst, header_row=header_row
    )
    for note in db.notes:
        typer.echo(note, err=True)
    return db
