"""What a method is given, and what it may say of itself and of its answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.steps import Step
from workbench.database import Database
from workbench.datasets.descriptions import column_descriptions
from workbench.methods.schema_formats import write_schema
from workbench.methods.templating import fill
from workbench.models import Reply

if TYPE_CHECKING:
    from workbench.methods.options import Options

# `model(prompt, max_tokens=..., stop=..., temperature=..., draw=...)`
Call = Callable[..., Reply]
Solution = tuple[Sequence[Step], str | None]
Method = Callable[["Task", Call], Any]
M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Task:
    """A question to answer. It never holds the gold query."""

    question: str
    db: Database  # of a very wide database, its schema lists only the tables that the question may need
    options: "Options" = field(repr=False)
    evidence: str = ""
    demonstrations: tuple[Demonstration, ...] = field(default=(), repr=False)
    steps: tuple[Step, ...] = ()  # the user's, to keep word for word
    final: bool = False  # whether no more steps are wanted
    takes_grammars: bool = field(default=False, repr=False)  # whether the model can be held to one

    @property
    def schema(self) -> str:
        """The database as prompts show it."""
        return self.schema_of(self.db) + self.descriptions

    @property
    def descriptions(self) -> str:
        """With the setting `descriptions`, a comment line for each column that has one."""
        return fill("descriptions", columns=column_descriptions(self.db)) if self.options.descriptions else ""

    def schema_of(self, db: Database) -> str:
        """Another database in the same format, such as a demonstration's."""
        return write_schema(db, self.options.schema_format)


class Intervention(NamedTuple):
    """A place where a method changed what the model would have written."""

    kind: str  # constraint, backtrack, validate and retry, repair, spelling, check or edit
    reason: str
    before: str
    after: str


class Amended(tuple[Sequence[Step], str | None]):
    """(steps, SQL) of a method that changed the model's reply, with that reply and the changes."""

    prompt: str
    reply: Reply
    interventions: tuple[Intervention, ...]

    @classmethod
    def of(cls, solution: Solution, prompt: str, reply: Reply, interventions: Sequence[Intervention]) -> "Amended":
        made = cls(solution)
        made.prompt, made.reply, made.interventions = prompt, reply, tuple(interventions)
        return made


@dataclass(frozen=True)
class About:
    """What screens and runs need to know of a method. None means that only its answer can tell."""

    title: str = ""
    has_steps: bool | None = None
    has_columns: bool | None = None
    steps_are_questions: bool = True
    has_switches: bool = False
    # Raised when a release changes what the method sends, so that runs of the earlier one are not resumed.
    version: int = 1

    def __call__(self, method: M) -> M:
        vars(method)["about"] = self
        return method


def about(method: Method) -> About:
    said = getattr(method, "about", None)
    return said if isinstance(said, About) else About()
