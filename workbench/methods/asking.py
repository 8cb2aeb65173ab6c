"""Asking a question: from the user's arguments to a task, and on to its answer."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.annotation.steps import single_line
from workbench.arguments import checked
from workbench.database import Database
from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.functions import Function
from workbench.methods.answer import Answer, answer_to, as_given, checked_text
from workbench.methods.options import DEFAULT_METHOD, Options, with_keywords_bound
from workbench.methods.selection import demonstrations_for
from workbench.methods.task import Method, Task
from workbench.methods.transcript import Transcript
from workbench.models import Model, Watch, load_model
from workbench.models.protocol import follows_grammars


def ask(
    question: str,
    db: Database | str | os.PathLike[str],
    method: Method | str = DEFAULT_METHOD,
    model: Model | str | None = None,
    shots: int = 4,
    schema_format: str = "api_docs",
    seed: int = 0,
    *,
    pool: Dataset | None = None,
    switches: Mapping[str, bool] | None = None,
    selection: Function | str = "random",
    evidence: str = "",
    decoding: Mapping[str, Any] | None = None,
    fresh: bool = False,
    watch: Watch | None = None,
    **more: Any,
) -> Answer:
    """Have a model write SQL for a question.

    `method` is a name or a function `(task, model)`. `shots` demonstrations come from `pool`, by default the bundled
    training questions; `selection` is `random`, `G1`, `G2`, `G3` or a function `(task, pool, k)`. `evidence` is outside
    knowledge for the prompt. `decoding` sets `max_tokens`, `temperature` and a server's own fields. `fresh` asks again
    though a reply is recorded or cached. `watch` receives the text as it streams, and can stop the call.
    `descriptions=True` tells the model what the columns mean, where the database comes with that, as BIRD's do.
    Any further keyword goes to the method.
    """
    given: dict[str, Any] = {
        "method": method,
        "shots": shots,
        "schema_format": schema_format,
        "seed": seed,
        "pool": pool,
    }
    given |= {"switches": switches, "selection": selection, "decoding": decoding}
    options, model = Options(**with_keywords_bound(given | more)), load_model(model)
    task = task_for(question, db, options, model, evidence)
    return answer_to(task, Transcript(model, (watch or Watch()).afresh(fresh), decoding))


def prepare(
    question: str,
    db: Database | str | os.PathLike[str],
    *,
    model: Model | str | None = None,
    evidence: str = "",
    **settings: Any,
) -> tuple[Task, Transcript]:
    """The `task` and the `model` that `ask` would give a method, for trying one a line at a time."""
    options, model = Options(**with_keywords_bound(settings)), load_model(model)
    transcript = Transcript(model, Watch(), options.decoding)
    return as_given(task_for(question, db, options, model, evidence), transcript), transcript


def task_for(
    question: str, db: Database | str | os.PathLike[str], options: Options, model: Model, evidence: str | None = ""
) -> Task:
    """With the whole database, and with its demonstrations chosen."""
    question, db = single_line(checked_text(question, "The question")), Database.of(db)
    if not db.schema.tables:
        raise InputError(f"The database {db.name} has no tables to ask about.")
    task = Task(question, db, options, checked_evidence(evidence), takes_grammars=follows_grammars(model))
    return replace(task, demonstrations=demonstrations_for(task))


def checked_evidence(evidence: str | None) -> str:
    text = checked("evidence", evidence, str | None) or ""
    return checked_text(text, "The evidence") if text.strip() else ""
