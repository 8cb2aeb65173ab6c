"""`workbench schema`: a database's columns, and what a table file's cells were read as."""

import typer

from workbench.cli import options


def schema(
    db: options.DatabasePath,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    header_row: options.HeaderRow = None,
    skip_rows: options.SkipRows = None,
    quoted: options.Quoted = None,
    last_year: options.LastYear = None,
) -> None:
    """Print each table's columns with their types."""
    database = options.opened(db, encoding, delimiter, decimal, dayfirst, header_row, skip_rows, quoted, last_year)
    typer.echo(database.columns().to_string(index=False))
