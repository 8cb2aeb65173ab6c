"""`workbench record`: write the replies that ship in data/replies."""

from pathlib import Path
from typing import Annotated

import typer


def record(
    folder: Annotated[Path, typer.Argument(help="Where to write them: data/replies in a checkout.")],
    method: Annotated[list[str] | None, typer.Option(help="A method, captions or dialogues; by default all.")] = None,
) -> None:
    """Record the default model's replies to the bundled questions. It resumes from the reply cache."""
    from workbench.models import DEFAULT_MODEL, load_model
    from workbench.prompting.recording import record_method
    from workbench.prompting.settings import METHODS
    from workbench.runs import recording

    model = load_model(DEFAULT_MODEL)
    for name in method or [*METHODS, *recording.RECORDINGS]:
        if name in recording.RECORDINGS:
            recording.record(name, model, folder, workers=12)
        else:
            record_method(name, model, folder, lambda answer: typer.echo(f"{answer.source}: {answer.sql}"))
