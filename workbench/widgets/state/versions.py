"""An answer as a user works on it: each edit makes a version, which knows the Python that leads to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from workbench.annotation.step_queries import StepQuery
from workbench.annotation.steps import Step, single_line, write_steps
from workbench.display.differences import Pieces, word_diff
from workbench.errors import InputError
from workbench.methods.answer import Answer
from workbench.methods.step_changes import step_changes
from workbench.models import Watch
from workbench.sql.text import one_line, with_line_breaks
from workbench.widgets.state.asking import Asking
from workbench.widgets.state.trace_edits import name_or_place, replay_code


@dataclass(frozen=True, eq=False)
class Version:
    label: str = "Empty"
    steps: tuple[Step, ...] = ()  # these two as the user has left them
    sql: str = ""
    answer: Answer | None = None  # the model's latest
    asking: Asking | None = None  # what that was asked with
    code: tuple[str, ...] = ()
    parent: "Version | None" = None
    sql_question: str = ""  # the question and the steps that `sql` was written for
    sql_steps: tuple[Step, ...] = ()
    has_applied_edits: bool = False  # of the steps, which left the question as it was

    @classmethod
    def of(cls, answer: Answer, asking: Asking) -> "Version":
        _ = answer.step_queries  # the database is asked now, and not while the screen is drawn
        label, sql = f"{asking.options.title}: {answer.question}", with_line_breaks(answer.sql or "")
        return cls(label, answer.steps, sql, answer, asking, asking.code(), None, answer.question, answer.steps)

    @property
    def question(self) -> str:
        return self.answer.question if self.answer else ""

    @property
    def is_hand_edited(self) -> bool:
        return one_line(self.sql) != one_line((self.answer and self.answer.sql) or "")

    @property
    def has_unapplied_edits(self) -> bool:
        return self.answer is not None and self.steps != self.answer.steps

    @property
    def is_sql_stale(self) -> bool:
        return bool(self.sql) and self.steps != self.sql_steps

    @property
    def step_queries(self) -> dict[Step, StepQuery]:
        """Of the steps that are still as the answer has them."""
        return dict(zip(self.answer.steps, self.answer.step_queries, strict=True)) if self.answer else {}

    def is_undone_by_asking(self, question: str) -> bool:
        """Whether asking this question would bring back steps that the user has changed."""
        return question == self.question and (self.has_unapplied_edits or self.has_applied_edits)

    def with_sql(self, sql: str, question: str) -> "Version":
        return replace(self, label="Edited the SQL", sql=sql, sql_question=single_line(question), sql_steps=self.steps)

    def applied(self, asking: Asking, watch: Watch, upto: int | None = None) -> "Version":
        """Have the SQL follow the steps as they are now. With `upto`, the model writes the later steps anew."""
        answer, code = self.answer, self.code
        if answer is None or asking != self.asking:
            steps, sql = (answer.steps, answer.sql) if answer else ((), None)
            answer = replace(asking.unasked(), steps=steps, sql=sql)
            code = ("import dataclasses", *asking.code())
            code += (f"answer = dataclasses.replace(answer, sql={sql!r}, steps=tuple({_python(steps)}))",)
        edited = answer.edit(self.steps, upto=upto, watch=watch)
        label = "Applied the edits" if self.has_unapplied_edits else "Wrote SQL from the steps"
        return replace(
            Version.of(edited, replace(asking, question=edited.question)),
            label=f"Continued from step {upto}" if upto else label,
            code=(*code, f"answer = answer.edit({_python(self.steps)}{f', upto={upto}' if upto else ''})"),
            has_applied_edits=edited.question == answer.question and edited.steps != answer.steps,
        )

    def replayed(self, place: int, fields: Mapping[str, Any], watch: Watch) -> "Version":
        """Run the method again with other values for the note or the tool's result at a place of the trace."""
        if self.answer is None or self.asking is None:
            raise InputError("There is no answer to replay.")
        where = name_or_place(self.answer.trace, place)
        return replace(
            Version.of(self.answer.replay(where, watch=watch, **fields), self.asking),
            label=f"Replayed from {self.answer.trace[place].stage}",
            code=(*self.code, replay_code(where, fields)),
            has_applied_edits=self.has_applied_edits,
        )

    def sql_upto(self, count: int, asking: Asking, watch: Watch) -> str | None:
        """A step's partial query. The model writes one only where the answer's SQL has none for it."""
        step = self.steps[count - 1]
        if sql := self.step_queries.get(step, StepQuery(step.sql)).sql:
            return sql
        return asking.unasked().revise(self.steps[:count], final=True, watch=watch).sql

    def python(self, db_code: str) -> str:
        run = "db.run(answer.sql)" if self.answer and not self.is_hand_edited else f"db.run({self.sql!r})"
        return "\n".join(["import workbench as wb\n", *(self.code or [f"db = {db_code}"]), run])


def _python(steps: Sequence[Step]) -> str:
    arguments = (
        f"{step.question!r}, {list(step.columns)!r}" if step.columns else repr(step.question) for step in steps
    )
    return "[\n" + "".join(f"    wb.Step({each}),\n" for each in arguments) + "]"


class Effect(NamedTuple):
    """What an edit changed. A part that stayed the same has no pieces."""

    question: Pieces
    steps: dict[Step, Pieces]
    sql: Pieces


def effect_of(answer: Answer | None) -> Effect:
    if answer is None or (before := answer.before) is None:
        return Effect([], {}, [])

    def difference(old: str | None, new: str | None) -> Pieces:
        return word_diff(old or "", new or "") if old != new else []

    origins = step_changes(before.steps, answer.steps, {}).origins
    olds = ("" if origin is None else before.steps[origin].question for origin in origins)
    steps = {step: difference(old, step.question) for step, old in zip(answer.steps, olds, strict=True)}
    return Effect(difference(before.question, answer.question), steps, difference(before.sql, answer.sql))


class Changes(NamedTuple):
    steps: Pieces
    sql: Pieces


@dataclass
class History:
    """Every version, in the order made. An edit after an undo loses none of them."""

    versions: list[Version] = field(default_factory=list)
    current: Version = field(default_factory=Version)
    is_typing: bool = False

    def add(self, version: Version, is_typed: bool = False) -> None:
        """Typing that goes on in one place makes one version, not one for each key."""
        goes_on = is_typed and self.is_typing and self.versions[-1] is self.current
        parent = self.versions.pop().parent if goes_on and version.label == self.current.label else self.current
        self.current, self.is_typing = replace(version, parent=parent), is_typed
        self.versions.append(self.current)

    def go_to(self, version: Version | None) -> None:
        self.current, self.is_typing = version or self.current, False

    def end_typing(self) -> None:
        self.is_typing = False

    @property
    def later(self) -> Version | None:
        """Where Redo leads."""
        return next((later for later in reversed(self.versions) if later.parent is self.current), None)


def changes(version: Version) -> Changes | None:
    if version.parent is None:
        return None
    before, after = (write_steps(each.steps, with_columns=True).rstrip() for each in (version.parent, version))
    return Changes(word_diff(before, after), word_diff(version.parent.sql, version.sql))
