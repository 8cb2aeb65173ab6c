"""The `workbench` command. Each subcommand has a module, which imports what is slow only when it runs."""

import io
import re
import sys
from pathlib import Path

import typer

from workbench.cli import ask, data, finetune, lab, lesson, run, schema, score, sql
from workbench.database import is_address, shown
from workbench.errors import WorkbenchError
from workbench.functions import users_traceback

app = typer.Typer(help="A workbench for text-to-SQL reasoning.", add_completion=False, pretty_exceptions_enable=False)
app.command("lab")(lab.lab)
app.command("ask")(ask.ask)
app.command("sql")(sql.sql)
app.command("schema")(schema.schema)
app.command("finetune")(finetune.finetune)
app.command("score")(score.score)
app.add_typer(run.app, name="run")
app.add_typer(data.app, name="data")
app.add_typer(lesson.app, name="lesson")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8 on every system. A console has its own encoding, which may lack a letter.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        sys.exit(app(standalone_mode=False))
    except typer.Abort:
        sys.exit("workbench: interrupted")
    except typer.TyperException as error:
        sys.exit(_one_line(f"{error.format_message()} See workbench --help."))
    except Exception as error:
        theirs = users_traceback(error)
        if not theirs and not isinstance(error, WorkbenchError | OSError):
            raise
        sys.exit(theirs or _one_line(str(error)))


def _one_line(message: str) -> str:
    arguments = (re.sub(r"^--[\w-]+=", "", argument) for argument in sys.argv[1:])
    for argument in filter(is_address, arguments):  # an address in the wrong place is quoted back
        for spelling in (argument, repr(argument)[1:-1], str(Path(argument))):
            message = message.replace(spelling, shown(argument))
    return "workbench: " + " ".join(message.split())
