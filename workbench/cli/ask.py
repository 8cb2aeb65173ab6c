"""`workbench ask`: a question's steps and SQL, without a browser."""

import json
from pathlib import Path
from typing import Annotated

import typer

from workbench.errors import ModelError


def ask(
    question: Annotated[str, typer.Argument(help="The question, in quotes.")],
    db: Annotated[Path, typer.Option(help="A SQLite file.")],
    method: Annotated[str, typer.Option(help="A prompting method.")] = "qdecomp_intercol",
    model: Annotated[str | None, typer.Option(help="hf:<hub id or folder>, or openai:<name>.")] = None,
    shots: Annotated[int, typer.Option(help="How many demonstrations.")] = 4,
    schema_format: Annotated[str, typer.Option(help="api_docs or create_table.")] = "api_docs",
    seed: Annotated[int, typer.Option(help="Picks the demonstrations.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print a model's steps and SQL for a question. The SQL is not run."""
    from workbench import prompting
    from workbench.prompting.steps import write_steps

    answer = prompting.ask(question, db, method, model, shots, schema_format, seed)
    if as_json:
        described = {
            "question": answer.question,
            "method": method,
            "model": answer.settings.model.id,
            "source": answer.source,
            "steps": [vars(step) for step in answer.steps],
            "sql": answer.sql,
            "reply": answer.reply,
            "problems": answer.problems,
        }
        typer.echo(json.dumps(described, indent=2, ensure_ascii=False))
        return
    typer.echo(write_steps(answer.steps, with_columns=True), nl=False)
    if answer.sql is None:
        raise ModelError(f"{' '.join(answer.problems)} Add --json to see the reply.")
    typer.echo(answer.sql)
    typer.echo(" ".join([f"({answer.source} reply from {answer.settings.model.id})", *answer.problems]), err=True)
