"""`workbench sql`: a query's rows as CSV."""

import csv
import io
import sys
from typing import Annotated

import typer

from workbench.cli import options
from workbench.database.execution import DEFAULT_TIMEOUT


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT query.")],
    db: options.DatabasePath,
    timeout: Annotated[float, typer.Option(help="Seconds before the query is interrupted.")] = DEFAULT_TIMEOUT,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    header_row: options.HeaderRow = None,
    skip_rows: options.SkipRows = None,
    quoted: options.Quoted = None,
    last_year: options.LastYear = None,
) -> None:
    """Run a query, read-only, and print its rows as CSV."""
    database = options.opened(db, encoding, delimiter, decimal, dayfirst, header_row, skip_rows, quoted, last_year)
    result = database.fetch(query, timeout)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(newline="\n")  # or Windows would change the line ends inside values
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(result.columns)
    writer.writerows([value.hex() if isinstance(value, bytes) else value for value in row] for row in result.rows)
