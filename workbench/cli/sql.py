"""`workbench sql`: a query's rows as CSV."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.database import Database
from workbench.database.execution import DEFAULT_TIMEOUT


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT query.")],
    db: Annotated[Path, typer.Option(help="A SQLite file.")],
    timeout: Annotated[float, typer.Option(help="Seconds before the query is interrupted.")] = DEFAULT_TIMEOUT,
) -> None:
    """Run a query, read-only, and print its rows as CSV."""
    result = Database(db).fetch(query, timeout)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(result.columns)
    writer.writerows([value.hex() if isinstance(value, bytes) else value for value in row] for row in result.rows)
