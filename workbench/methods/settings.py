"""What an answer was asked with: the task, with its demonstrations chosen, and the model."""

import os
from dataclasses import dataclass, replace

from workbench.annotation.demonstrations import Demonstration
from workbench.database import Database
from workbench.errors import InputError
from workbench.functions import Function
from workbench.methods.grounded.switches import Switches
from workbench.methods.options import Options
from workbench.methods.selection import demonstrations_for
from workbench.methods.task import Task
from workbench.models import Model, load_model
from workbench.models.protocol import follows_grammars


@dataclass(frozen=True)
class Settings:
    task: Task  # with the whole database
    model: Model

    @property
    def options(self) -> Options:
        return self.task.options

    @property
    def db(self) -> Database:
        return self.task.db

    @property
    def demonstrations(self) -> tuple[Demonstration, ...]:
        return self.task.demonstrations

    @property
    def method(self) -> str:
        return self.options.name

    @property
    def schema_format(self) -> str:
        return self.options.schema_format

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def selection(self) -> Function | str:
        return self.options.selection

    @property
    def switches(self) -> Switches:
        return Switches.of(self.options.switches)


def settings_for(
    question: str,
    db: Database | str | os.PathLike[str],
    options: Options,
    model: Model | str | None = None,
    evidence: str = "",
) -> Settings:
    db, model = Database.of(db), load_model(model)
    if not db.schema.tables:
        raise InputError(f"The database {db.name} has no tables to ask about.")
    task = Task(question, db, options, evidence, takes_grammars=follows_grammars(model))
    return Settings(replace(task, demonstrations=demonstrations_for(task)), model)
