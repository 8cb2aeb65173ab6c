"""Reading the demonstrations and the schema while the user is still typing the question."""

import os
from contextlib import suppress
from typing import Any

from workbench.database import Database
from workbench.errors import Stopped
from workbench.methods.asking import prepare
from workbench.methods.options import DEFAULT_METHOD
from workbench.methods.task import Method
from workbench.models import Model, Request, Watch
from workbench.models.loading import local_model

_NO_QUESTION_YET = "\N{DOUBLE QUESTION MARK}"


def prefill(
    db: Database | str | os.PathLike[str],
    method: Method | str = DEFAULT_METHOD,
    model: Model | str | None = None,
    *,
    watch: Watch | None = None,
    **settings: Any,
) -> None:
    """Load a local model and let it read a prompt up to the question, so that the next answer starts at once.

    It takes the settings of `ask`. It does nothing for a server, a model that is not downloaded or a user's method.
    """
    local = local_model(model)
    if local is None or local.download_needed():
        return
    task, _ = prepare(_NO_QUESTION_YET, db, method=method, model=model, **settings)
    prompts: list[str] = []

    def note(prompt: str, **decoding: Any) -> Any:
        prompts.append(prompt)
        raise Stopped("The prompt is all that was wanted.")

    if (
        task.options.is_ours
        and not task.options.about.sends_rows
        and not {"chat", "thinking"} & set(task.options.decoding or ())
    ):
        with suppress(Stopped):
            task.options.function(task, note)
    for prompt in prompts:
        local.complete(Request(prompt.partition(_NO_QUESTION_YET)[0].rstrip(" "), max_tokens=1), watch or Watch())
