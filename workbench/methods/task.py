"""What a method is given, and what it may say of itself and of its answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.steps import Step, write_columns
from workbench.database import Database
from workbench.datasets.descriptions import column_descriptions
from workbench.errors import InputError
from workbench.methods.schema_formats import write_schema
from workbench.methods.templating import fill
from workbench.methods.transcript import Transcript
from workbench.models import Reply
from workbench.sql.columns import Pair, spelling

if TYPE_CHECKING:
    from workbench.methods.options import Options

# The `model` of a method: a Transcript, or a user's function that wraps one.
Ask = Callable[..., Reply]
Solution = tuple[Sequence[Step], str | None]
Method = Callable[["Task", Any], Any]
M = TypeVar("M", bound=Callable[..., Any])


class EarlierTurn(NamedTuple):
    question: str
    sql: str | None  # None if it failed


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
    history: tuple[EarlierTurn, ...] = field(default=(), repr=False)  # in a conversation
    columns: tuple[Pair, ...] | None = field(default=None, repr=False)  # what linking found, once it has run
    values: tuple[str, ...] | None = field(default=None, repr=False)  # and the look-up of values
    whole_db: Database | None = field(default=None, repr=False, compare=False)  # where `db` lists only some tables
    transcript: Transcript | None = field(default=None, repr=False, compare=False)

    @property
    def model_id(self) -> str:
        """The model that is being asked, for a method that words its prompts by it."""
        return self.transcript.model.id if self.transcript else ""

    @property
    def said(self) -> str:
        """The question, after those of the earlier turns."""
        return " ".join([*(turn.question for turn in self.history), self.question])

    def with_tables(self, tables: Iterable[str]) -> "Task":
        """The task with a schema of these tables alone. They may be any of the database's."""
        whole = self.whole_db or self.db
        spelt = {table: spelling(str(table), whole.schema.names) for table in tables}
        if unknown := [table for table, name in spelt.items() if name is None]:
            raise InputError(f"{whole.name} has no table {unknown[0]!r}. It has {', '.join(whole.schema.names):.300}.")
        names = set(filter(None, spelt.values()))
        return replace(self, db=whole if names == set(whole.schema.names) else whole.showing(names), whole_db=whole)

    def tracer(self, model: Ask) -> Transcript:
        """What takes a method's notes: `model` itself, unless the user has wrapped that in a plain function."""
        if tracer := model if isinstance(model, Transcript) else self.transcript:
            return tracer
        raise InputError("Get a method's task and model from wb.prepare.")

    @property
    def schema(self) -> str:
        """The database as prompts show it."""
        return self.schema_of(self.db) + self.notes + self.descriptions

    @property
    def notes(self) -> str:
        """Comment lines with the linked columns and the values that were looked up, if there are any."""
        return fill("notes", keys=[], columns=write_columns(self.columns or ()), values=self.values)

    @property
    def descriptions(self) -> str:
        """With the setting `descriptions`, a comment line for each column that has one."""
        return fill("descriptions", columns=column_descriptions(self.db)) if self.options.descriptions else ""

    def schema_of(self, db: Database) -> str:
        """Another database in the same format, such as a demonstration's."""
        return write_schema(db, self.options.schema_format)


def solution_of(returned: Any, task: Task) -> Solution:
    """A method that gives SQL alone leaves the user's steps as they are."""
    steps, sql = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (task.steps, returned)
    if not isinstance(sql, str | None) or not isinstance(steps, tuple | list):
        raise InputError(
            f"A method returns SQL, None or (steps, sql); {task.options.name} returned {returned!r:.80}. "
            "wb.extract_sql(reply.text) gives the SQL of a reply."
        )
    return [step if isinstance(step, Step) else Step(step) for step in steps], (sql or "").strip() or None


@dataclass(frozen=True)
class About:
    """What screens and runs need to know of a method. None means that only its answer can tell."""

    title: str = ""
    has_steps: bool | None = None
    has_columns: bool | None = None
    steps_are_questions: bool = True
    has_switches: bool = False
    sends_rows: bool = False  # whether it runs queries and shows the model their rows
    # Raised when a release changes what the method sends, so that runs of the earlier one are not resumed.
    version: int = 1

    def __call__(self, method: M) -> M:
        vars(method)["about"] = self
        return method


def about(method: Method) -> About:
    said = getattr(method.func if isinstance(method, partial) else method, "about", None)
    return said if isinstance(said, About) else About()
