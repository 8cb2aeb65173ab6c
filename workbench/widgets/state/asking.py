"""A question with all that it is asked with, as a form holds it: its answer, its Python, and what it would send."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from workbench.database import Database
from workbench.display.code import loading_code
from workbench.errors import Stopped
from workbench.functions import code_of
from workbench.methods import METHODS
from workbench.methods.answer import Answer
from workbench.methods.asking import ask, task_for
from workbench.methods.grounded.switches import Switches
from workbench.methods.options import Options
from workbench.methods.trace import Trace
from workbench.models import Model, Watch

STORED_VALUES = "stored values that a question mentions or its query seeks"


def keywords_of(options: Options) -> dict[str, Any]:
    """As `ask` takes them."""
    return {each.name: getattr(options, each.name) for each in fields(options) if each.init}


def changed_keywords(options: Options) -> dict[str, Any]:
    """All but the method, where they are not `ask`'s own."""
    usual = keywords_of(Options())
    given = keywords_of(options).items()
    return {name: value for name, value in given if name != "method" and value not in (usual[name], {})}


def kinds_sent(options: Options) -> list[str]:
    """The kinds of the user's data that a method's prompts can hold. A user's own method can send any."""
    format_has_rows = options.schema_format != "api_docs"  # M-Schema's example values count as rows
    kinds = ["your text and this database's schema"]
    if options.descriptions:
        kinds.append("its columns' descriptions")
    if options.about.has_switches and Switches.of(options.switches).values:
        kinds.append(STORED_VALUES)
    if format_has_rows or options.about.sends_rows or not options.is_ours:
        kinds.append("rows of its tables")
    if options.pool is not None:
        kinds.append(f"demonstrations from {options.pool.name}{', with rows' if format_has_rows else ''}")
    if not options.is_ours:
        kinds.append(f"whatever else {options.name} puts in a prompt")
    return kinds


@dataclass(frozen=True)
class Asking:
    question: str
    evidence: str
    db: Database
    options: Options
    model: Model
    setup_code: tuple[str, ...]  # Python that makes `db`, and whatever `model_code` needs
    model_code: str

    def answer(self, watch: Watch) -> Answer:
        keywords = keywords_of(self.options)
        return ask(self.question, self.db, model=self.model, evidence=self.evidence, watch=watch, **keywords)

    def unasked(self) -> Answer:
        """An empty answer to edit, so that steps can go to another model or method than the one that wrote them."""
        task = task_for(self.question, self.db, self.options, self.model, self.evidence)
        return Answer(task.question, (), None, Trace(), task, self.model)

    def code(self) -> tuple[str, ...]:
        """Python that asks."""
        written: dict[str, Callable[[Any], str]] = {"selection": code_of, "pool": loading_code}
        arguments = {
            "method": code_of(self.options.function, METHODS),
            "model": self.model_code,
            **{name: written.get(name, repr)(value) for name, value in changed_keywords(self.options).items()},
            **({"evidence": repr(self.evidence)} if self.evidence else {}),
        }
        listed = ", ".join(f"{name}={value}" for name, value in arguments.items())
        imports = ["import functools"] if "functools." in listed else []
        return *imports, *self.setup_code, f"answer = wb.ask(\n    {self.question!r}, db,\n    {listed},\n)"

    @property
    def sends(self) -> list[str]:
        return kinds_sent(self.options)

    def is_at_hand(self, watch: Watch) -> bool:
        """Whether every reply is recorded or cached. No model is asked."""

        def refuse(download: str) -> None:
            raise Stopped("The model would run.")

        try:
            self.answer(Watch(stop=watch.stop, on_live=refuse))
        except Stopped:
            watch.raise_if_stopped()
            return False
        return True
