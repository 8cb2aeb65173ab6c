"""The `workbench` command. Each subcommand has a module, which imports what is slow only when it runs."""

import sys

import typer

from workbench.cli import data, run, score, sql
from workbench.errors import WorkbenchError

app = typer.Typer(help="A workbench for text-to-SQL reasoning.", add_completion=False, pretty_exceptions_enable=False)
app.command("sql")(sql.sql)
app.command("score")(score.score)
app.add_typer(run.app, name="run")
app.add_typer(data.app, name="data")


@app.callback()
def _group() -> None:
    """Keeps typer from folding a lone subcommand into the main one."""


def main() -> None:
    try:
        app()
    except (WorkbenchError, OSError) as error:
        sys.exit("workbench: " + " ".join(str(error).split()))
