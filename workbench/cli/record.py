"""`workbench record`: write the replies that ship in data/replies."""

from pathlib import Path
from typing import Annotated

import typer


def record(
    folder: Annotated[Path, typer.Argument(help="Where to write them: data/replies in a checkout.")],
    method: Annotated[list[str] | None, typer.Option(help="A method to record; by default all. Repeatable.")] = None,
) -> None:
    """Record the default model's replies to the bundled questions. It resumes from the reply cache."""
    from workbench.models import DEFAULT_MODEL, load_model
    from workbench.prompting.recording import record_method
    from workbench.prompting.settings import METHODS

    for name in method or METHODS:
        record_method(
            name, load_model(DEFAULT_MODEL), folder, lambda answer: typer.echo(f"{answer.source}: {answer.sql}")
        )
