"""An answer: running a method on a task, and editing, revising or replaying what it gave."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.step_queries import StepQuery, step_queries
from workbench.annotation.steps import Step, single_line, write_steps
from workbench.drawable import Drawable
from workbench.errors import InputError
from workbench.methods import edits
from workbench.methods.grounded.checks import Finding, findings
from workbench.methods.grounded.review import Draft
from workbench.methods.options import Options
from workbench.methods.prompts import NEXT_EXAMPLE
from workbench.methods.relevance import narrowed
from workbench.methods.replay import Override, overrides_with
from workbench.methods.replies import extract_sql, finished_sql, why_no_sql
from workbench.methods.step_changes import step_changes
from workbench.methods.task import Task, solution_of
from workbench.methods.trace import Call, Intervention, Trace
from workbench.methods.transcript import Transcript
from workbench.models import Model, Reply, Request, Token, Watch
from workbench.sql.text import one_line

MAX_QUESTION_CHARACTERS = 10_000
MAX_STEPS = 200


@dataclass(frozen=True)
class Answer(Drawable):
    question: str
    steps: tuple[Step, ...]
    sql: str | None
    trace: Trace = field(repr=False)
    task: Task = field(repr=False, compare=False)  # with the whole database
    model: Model = field(repr=False, compare=False)
    tables: tuple[str, ...] = field(default=(), repr=False)  # those that the prompt showed
    before: "Answer | None" = field(default=None, repr=False, compare=False)  # the answer that this one is an edit of
    unmet: tuple[str, ...] = field(default=(), repr=False)  # where that edit did not reach the SQL
    overrides: tuple[Override, ...] = field(default=(), repr=False, compare=False)  # the edits that it replays
    # How an answer with edited steps is made again, which is more than running the method on `task`.
    remake: "Callable[[Transcript], Answer] | None" = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        return write_steps(self.steps, with_columns=True) + (self.sql or "(no SQL)")

    @property
    def settings(self) -> Options:
        return self.task.options

    @property
    def exchanges(self) -> tuple[Call, ...]:
        """The calls of the trace, each with its `request` and `reply`."""
        return self.trace.calls

    @property
    def calls(self) -> tuple[Reply, ...]:
        return tuple(call.reply for call in self.trace.calls)

    @property
    def interventions(self) -> tuple[Intervention, ...]:
        return self.trace.interventions

    @property
    def prompt(self) -> str:
        """Of the call that first wrote the SQL."""
        return self._sources[0].request.prompt

    @property
    def reply(self) -> str:
        return self._sources[0].reply.text

    @property
    def tokens(self) -> tuple[Token, ...]:
        return self._sources[0].reply.tokens

    @property
    def cut_off(self) -> bool:
        return self._sources[-1].reply.cut_off

    @cached_property
    def _sources(self) -> list[Call]:
        return self.trace.sources(self.sql) or [Call("", Request(""), Reply(""))]

    @property
    def demonstrations(self) -> tuple[Demonstration, ...]:
        """Those that a prompt showed."""
        prompts = {call.request.prompt for call in self.trace.calls}
        offered = self.task.demonstrations
        return tuple(each for each in offered if any(each.question in text or each.sql in text for text in prompts))

    @property
    def has_steps(self) -> bool:
        """Whether its method writes steps, which can then be edited."""
        return bool(self.settings.about.has_steps or self.steps)

    @property
    def has_columns(self) -> bool:
        """Whether its method's steps name their columns."""
        known = self.settings.about.has_columns
        return any(step.columns for step in self.steps) if known is None else known

    @cached_property
    def step_queries(self) -> tuple[StepQuery, ...]:
        """For each step: its partial query, its places in `sql`, and where its columns and the query's differ."""
        stand_alone = self.settings.about.steps_are_questions
        return step_queries(self.steps, self.question, self.sql, self.task.db, stand_alone)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What the database's keys and values hold against the SQL. Each has a `reason`, and perhaps `mended` SQL."""
        return tuple(findings(self.sql, self.question, self.task.db))

    @property
    def source(self) -> str:
        """`live` if any call was, otherwise `cached` if any was, otherwise `recorded`; `stored` with no calls."""
        return min((call.source for call in self.calls), key=("live", "cached", "recorded").index, default="stored")

    @property
    def problems(self) -> list[str]:
        """What the reply lacks, and where an edit did not reach the SQL, in words."""
        found = {
            "The reply was cut off at its length limit.": self.cut_off,
            "The reply has no steps.": not self.steps and self.settings.about.has_steps,
            why_no_sql(self.reply) or "The reply has no SQL.": self.sql is None,
            **{call.warning: True for call in self.calls if call.warning},
        }
        return [*(problem for problem, applies in found.items() if applies), *self.unmet]

    def edit(
        self, steps: Iterable[Step | str], *, upto: int | None = None, fresh: bool = False, watch: Watch | None = None
    ) -> "Answer":
        """A new answer that follows `steps`: the whole list, reworded, added to, cut or reordered as the user left it.

        What changed is carried into the later steps and the question, and what the user wrote stays word for word.
        `problems` says where an edit did not reach the SQL. With `upto`, the model writes the later steps anew.
        """
        given = _listed(steps)
        if not self.has_steps:
            raise InputError(f"The {self.settings.name} method has no steps to edit. Choose another method.")
        if not _checked_steps(given):
            raise InputError("There are no steps to write SQL from. Keep or add at least one.")
        if upto is not None and upto not in range(1, len(given) + 1):
            raise InputError(f"upto is the number of one of the steps, from 1, not {upto!r}.")
        return _edited(self, given, upto, self._transcript(watch, fresh))

    def revise(
        self, steps: Iterable[Step | str], final: bool = False, *, fresh: bool = False, watch: Watch | None = None
    ) -> "Answer":
        """A new answer that keeps `steps` word for word and lets the model continue.

        With `final` there are no more steps, and the last one replaces the question throughout the prompt. A line of
        chain-of-thought is no question by itself, so there all the lines together replace it.
        """
        kept, about = _checked_steps(steps), self.settings.about
        question = self.question
        if final:
            if not kept:
                raise InputError("There are no steps to write SQL from. Keep or add at least one.")
            question = " ".join(
                single_line(step.question) for step in (kept[-1:] if about.steps_are_questions else kept)
            )
        if about.has_steps is False:
            if kept and not final:
                raise InputError(
                    f"The {self.settings.name} method has no steps to continue from. Choose another method."
                )
            kept = ()
        task = replace(self.task, question=question, steps=kept, final=final)
        return answer_to(task, self._transcript(watch, fresh))

    def replay(self, stage: str | int, /, *, watch: Watch | None = None, **fields: Any) -> "Answer":
        """Run the method again with a note's `fields` replaced, or with another `result` for a tool.

        `stage` is the name of a stage or a tool, or an event's position in `trace`. Calls that come out the same are
        not made again. Earlier edits stay, unless they are of a later event.
        """
        overrides = overrides_with(self.overrides, self.trace, stage, fields)
        watch = replace(watch or Watch(), known=self.trace.known)
        transcript = Transcript(self.model, watch, self.settings.decoding, overrides)
        answer = replace((self.remake or partial(answer_to, self.task))(transcript), before=self)
        if overrides[-1] not in transcript.used:
            return replace(answer, unmet=("The edit was not used: this time the method did not come to that place.",))
        return answer

    def _transcript(self, watch: Watch | None, fresh: bool) -> Transcript:
        """Of a replay's edits, only the choice of tables still holds for other steps."""
        chosen = (each for each in self.overrides if "tables" in each.fields)
        kept = [replace(each, fields={"tables": each.fields["tables"]}) for each in chosen]
        return Transcript(self.model, (watch or Watch()).afresh(fresh), self.settings.decoding, kept)


def as_given(task: Task, transcript: Transcript) -> Task:
    """The task as a method gets it. Of a very wide database it has the tables that its words may need."""
    listed = (table for step in task.steps for table, _ in step.columns)
    shown = narrowed(task.db, f"{task.said} {task.evidence}", listed)
    return replace(task, db=shown, whole_db=task.db, transcript=transcript)


def answer_to(task: Task, transcript: Transcript) -> Answer:
    """Run the task's method. Every question, turn and edit takes this way."""
    given = as_given(task, transcript)
    returned = task.options.function(given, transcript)
    transcript.raise_if_stopped()
    steps, sql = solution_of(returned, task)
    trace = transcript.trace
    if any(call.reply.cut_off for call in trace.calls):
        reply = trace.sources(sql)[-1].reply
        if reply.cut_off and sql == extract_sql(reply.text):  # a user's method has read the text alone
            sql = finished_sql(reply)
    tables = [given.db.schema.names, *(each.fields["tables"] for each in transcript.used if "tables" in each.fields)]
    answer = Answer(task.question, tuple(steps), sql, trace, task, transcript.model, tuple(tables[-1]))
    return replace(answer, overrides=tuple(transcript.overrides))


def _edited(before: Answer, given: list[Step | str], upto: int | None, transcript: Transcript) -> Answer:
    db, stand_alone = before.task.db, before.settings.about.steps_are_questions
    changes = step_changes(before.steps, given, db.schema.names)
    edit = edits.carried(before.question, before.steps, before.sql, changes, db.schema.names, stand_alone, transcript)
    question, kept = checked_text(edit.question, "The edited question"), edit.steps[:upto]
    shown = edits.for_the_model(edit, changes)[:upto]
    if upto is None and stand_alone and single_line(shown[-1].question) != question:
        shown += (Step(question),)  # a method may answer the last step alone
    task = replace(before.task, question=question, steps=shown, final=upto is None)
    transcript.hints = (f"\n{before.sql}\n",) if before.sql else ()
    answer = answer_to(task, transcript)

    asked = replace(answer._sources[0].request, stop=("\n\n", *NEXT_EXAMPLE), tools=(), extra={})
    traced = replace(task, transcript=transcript)
    draft = Draft(traced, transcript, asked, answer.reply, answer.sql, task.takes_grammars)
    demands = edits.unmet(changes, question, before.sql, draft.sql, db)
    if demands and answer.prompt:
        edits.hold(draft, demands, changes, as_given(task, transcript).db)
        draft.note("edit")
        demands = edits.unmet(changes, question, before.sql, draft.sql, db)
    complaints = [each.complaint for each in demands]
    is_edited = changes.texts or list(changes.origins) != list(range(len(before.steps)))
    if is_edited and not complaints and draft.sql and one_line(draft.sql) == one_line(before.sql or ""):
        complaints = ["it is the same as before"]

    own_sql = {step.question: draft.sql if step.sql == answer.sql else step.sql for step in answer.steps if step.sql}
    steps = [replace(step, sql=own_sql.get(step.question)) for step in kept]
    steps += answer.steps[len(kept) :] if upto is not None else ()
    if before.has_columns:
        steps = list(edits.with_new_columns(steps, edit, changes, draft.sql, db, stand_alone))
    return replace(
        answer,
        steps=tuple(steps),
        sql=draft.sql,
        trace=transcript.trace,
        before=before,
        remake=partial(_edited, before, given, upto),
        unmet=(*edit.problems, *(f"The edit did not reach the SQL: {each}." for each in complaints)),
    )


def _listed(steps: Iterable[Step | str]) -> list[Step | str]:
    if isinstance(steps, str | Step):
        raise InputError("Give a list of steps, even when there is only one.")
    return list(steps)


def _checked_steps(steps: Iterable[Step | str]) -> tuple[Step, ...]:
    kept = tuple(step if isinstance(step, Step) else Step(step) for step in _listed(steps))
    if len(kept) > MAX_STEPS:
        raise InputError(f"There are {len(kept)} steps; the limit is {MAX_STEPS}.")
    for number, step in enumerate(kept, 1):
        checked_text(step.question, f"Step {number}")
    return kept


def checked_text(text: str, what: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{what} is empty.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {MAX_QUESTION_CHARACTERS:,}.")
    return text.encode(errors="replace").decode()
