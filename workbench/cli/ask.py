"""`workbench ask`: a question's steps and SQL, without a browser."""

import json
import sys
from typing import Annotated, Any

import typer

from workbench.cli import options
from workbench.errors import InputError, ModelError


def ask(
    question: Annotated[str, typer.Argument(help="The question, in quotes.")],
    db: options.DatabasePath,
    method: Annotated[str, typer.Option(help="A method's name, or file.py:function.")] = "grounded",
    model: Annotated[str | None, typer.Option(help="hf:<hub id or folder>, or openai:<name>.")] = None,
    shots: Annotated[int, typer.Option(help="How many demonstrations.")] = 4,
    schema_format: Annotated[str, typer.Option(help="api_docs, create_table or m_schema.")] = "api_docs",
    seed: Annotated[int, typer.Option(help="Picks the demonstrations.")] = 0,
    selection: Annotated[str, typer.Option(help="random, G1, G2, G3 or file.py:function.")] = "random",
    evidence: Annotated[str, typer.Option(help="Outside knowledge for the prompt.")] = "",
    decoding: Annotated[str, typer.Option(help='As JSON, such as {"max_tokens": 2000}.')] = "{}",
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask again though a reply is recorded or cached.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with the trace.")] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Print what a remote model would be sent, and stop.")
    ] = False,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    header_row: options.HeaderRow = None,
    skip_rows: options.SkipRows = None,
    quoted: options.Quoted = None,
    last_year: options.LastYear = None,
) -> None:
    """Print a model's steps and SQL for a question. The SQL is not run."""
    from workbench.annotation.steps import write_steps
    from workbench.methods.asking import ask
    from workbench.methods.options import Options
    from workbench.methods.trace import as_json as plain
    from workbench.models import Watch

    def show_and_stop(address: str, message: str) -> None:
        typer.echo(f"This would be sent to {address}:\n\n{message}")
        if Options(method).about.sends_rows:
            typer.echo("Later messages would hold rows of the database.", err=True)
        raise typer.Exit

    database, watch = (
        options.opened(db, encoding, delimiter, decimal, dayfirst, header_row, skip_rows, quoted, last_year),
        Watch(on_send=show_and_stop) if preview else None,
    )
    try:
        settings: dict[str, Any] = {"selection": selection, "evidence": evidence, "decoding": json.loads(decoding)}
    except ValueError:
        raise InputError(f"""--decoding takes JSON, such as '{{"max_tokens": 2000}}', not {decoding!r}.""") from None
    answer = ask(question, database, method, model, shots, schema_format, seed, fresh=fresh, watch=watch, **settings)
    if preview:
        typer.echo("Nothing had to be sent: the model is local, or its reply is cached.", err=True)
    if len(answer.tables) < len(database.schema.tables):
        typer.echo(f"Of {len(database.schema.tables)} tables the model saw {', '.join(answer.tables)}.", err=True)
    if as_json:
        described = {
            "question": answer.question,
            "method": answer.settings.name,
            "model": answer.model.id,
            "source": answer.source,
            "steps": [vars(step) for step in answer.steps],
            "sql": answer.sql,
            "reply": answer.reply,
            "problems": answer.problems,
            "findings": [finding._asdict() for finding in answer.findings],
            "trace": plain(answer.trace.stored()),
        }
        typer.echo(json.dumps(described, indent=2, ensure_ascii=sys.stdout.encoding != "utf-8"))
        return
    typer.echo(write_steps(answer.steps, with_columns=True), nl=False)
    if answer.sql is None:
        raise ModelError(f"{' '.join(answer.problems)} Add --json to see the reply.")
    typer.echo(answer.sql)
    remarks = [*answer.problems, *(finding.reason for finding in answer.findings)]
    typer.echo(" ".join([f"({answer.source} reply from {answer.model.id})", *remarks]), err=True)
