"""Asking a question, and editing or revising the steps of an answer. None of them runs the SQL."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.step_queries import StepQuery, step_queries
from workbench.annotation.steps import Step, single_line, write_steps
from workbench.database import Database
from workbench.datasets import Dataset
from workbench.drawable import Drawable
from workbench.errors import InputError
from workbench.functions import Function
from workbench.methods import edits
from workbench.methods.grounded.checks import Finding, findings
from workbench.methods.grounded.review import Draft
from workbench.methods.options import DEFAULT_METHOD, Options
from workbench.methods.prompts import NEXT_EXAMPLE, send
from workbench.methods.relevance import narrowed
from workbench.methods.replies import extract_sql, finished_sql, why_no_sql
from workbench.methods.selection import Drawn
from workbench.methods.settings import Settings, settings_for
from workbench.methods.step_changes import step_changes
from workbench.methods.task import Amended, Intervention, Method, Solution, Task
from workbench.methods.transcript import Exchange, Transcript
from workbench.models import Model, Reply, Request, Token, Watch
from workbench.sql.text import one_line

MAX_QUESTION_CHARACTERS = 10_000
MAX_STEPS = 200


@dataclass(frozen=True)
class Answer(Drawable):
    question: str
    steps: tuple[Step, ...]
    sql: str | None
    prompt: str = field(repr=False)
    reply: str = field(repr=False)
    tokens: tuple[Token, ...] = field(repr=False)
    cut_off: bool = field(repr=False)
    interventions: tuple[Intervention, ...] = field(repr=False)
    exchanges: tuple[Exchange, ...] = field(repr=False)
    settings: Settings = field(repr=False, compare=False)
    tables: tuple[str, ...] = field(default=(), repr=False)  # those that the prompt showed
    before: "Answer | None" = field(default=None, repr=False, compare=False)  # the answer that this one is an edit of
    unmet: tuple[str, ...] = field(default=(), repr=False)  # where that edit did not reach the SQL

    def __str__(self) -> str:
        return write_steps(self.steps, with_columns=True) + (self.sql or "(no SQL)")

    @property
    def calls(self) -> tuple[Reply, ...]:
        return tuple(exchange.reply for exchange in self.exchanges)

    @property
    def demonstrations(self) -> tuple[Demonstration, ...]:
        return self.settings.demonstrations

    @property
    def has_steps(self) -> bool:
        """Whether its method writes steps, which can then be edited."""
        return bool(self.settings.options.about.has_steps or self.steps)

    @property
    def has_columns(self) -> bool:
        """Whether its method's steps name their columns."""
        known = self.settings.options.about.has_columns
        return any(step.columns for step in self.steps) if known is None else known

    @cached_property
    def step_queries(self) -> tuple[StepQuery, ...]:
        """For each step: its partial query, its places in `sql`, and where its columns and the query's differ."""
        stand_alone = self.settings.options.about.steps_are_questions
        return step_queries(self.steps, self.question, self.sql, self.settings.db, stand_alone)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What the database's keys and values hold against the SQL. Each has a `reason`, and perhaps `mended` SQL."""
        return tuple(findings(self.sql, self.question, self.settings.db))

    @property
    def source(self) -> str:
        """`live` if any call was, otherwise `cached` if any was, otherwise `recorded`; `stored` with no calls."""
        return min((call.source for call in self.calls), key=("live", "cached", "recorded").index, default="stored")

    @property
    def problems(self) -> list[str]:
        """What the reply lacks, and where an edit did not reach the SQL, in words."""
        found = {
            "The reply was cut off at its length limit.": self.cut_off,
            "The reply has no steps.": not self.steps and self.settings.options.about.has_steps,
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
            raise InputError(f"The {self.settings.method} method has no steps to edit. Choose another method.")
        if not _checked_steps(given):
            raise InputError("There are no steps to write SQL from. Keep or add at least one.")
        if upto is not None and upto not in range(1, len(given) + 1):
            raise InputError(f"upto is the number of one of the steps, from 1, not {upto!r}.")
        return _edited(self, given, upto, _transcript(self.settings, (watch or Watch()).afresh(fresh)))

    def revise(
        self, steps: Iterable[Step | str], final: bool = False, *, fresh: bool = False, watch: Watch | None = None
    ) -> "Answer":
        """A new answer that keeps `steps` word for word and lets the model continue.

        With `final` there are no more steps, and the last one replaces the question throughout the prompt. A line of
        chain-of-thought is no question by itself, so there all the lines together replace it.
        """
        kept, about = _checked_steps(steps), self.settings.options.about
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
                    f"The {self.settings.method} method has no steps to continue from. Choose another method."
                )
            kept = ()
        task = replace(self.settings.task, question=question, steps=kept, final=final)
        return _answer(replace(self.settings, task=task), _transcript(self.settings, (watch or Watch()).afresh(fresh)))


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
    """
    options = Options(method, shots, schema_format, seed, pool, switches, selection, decoding, **more)
    settings = _checked(question, db, options, model, evidence)
    return _answer(settings, _transcript(settings, (watch or Watch()).afresh(fresh)))


def prepare(
    question: str,
    db: Database | str | os.PathLike[str],
    *,
    model: Model | str | None = None,
    evidence: str = "",
    **settings: Any,
) -> tuple[Task, Transcript]:
    """The `task` and the `model` that `ask` would give a method, for trying one a line at a time."""
    checked = _checked(question, db, Options(**settings), model, evidence)
    return _as_shown(checked.task), _transcript(checked, Watch())


def stored_answer(
    settings: Settings, steps: Iterable[Step], sql: str | None, prompt: str = "", reply: str = ""
) -> Answer:
    """An answer from a stored run, which can be revised without being asked again."""
    return Answer(single_line(settings.task.question), tuple(steps), sql, prompt, reply, (), False, (), (), settings)


def _checked(question: str, db: Any, options: Options, model: Model | str | None, evidence: str | None) -> Settings:
    if not isinstance(evidence, str | None):
        raise InputError(f"evidence is text, not {evidence!r:.80}.")
    evidence = checked_text(evidence, "The evidence") if evidence and evidence.strip() else ""
    return settings_for(single_line(checked_text(question, "The question")), db, options, model, evidence)


def _transcript(settings: Settings, watch: Watch) -> Transcript:
    return Transcript(settings.model, watch, settings.options.decoding or {}, dialect=settings.db.dialect)


def _as_shown(task: Task) -> Task:
    listed = (table for step in task.steps for table, _ in step.columns)
    return replace(task, db=narrowed(task.db, task.question, listed))


def _answer(settings: Settings, transcript: Transcript) -> Answer:
    task = _as_shown(settings.task)
    returned = task.options.function(task, transcript)
    if transcript.stopped:  # which an `except Exception` of the method's has hidden
        raise transcript.stopped
    steps, sql = _solution(returned, task)
    if isinstance(returned, Amended):
        prompt, reply, interventions = returned.prompt, returned.reply, returned.interventions
    else:
        prompt, reply, interventions = *_source_of(sql, transcript.exchanges), ()
        if reply.cut_off and sql == extract_sql(reply.text):  # a user's method has read the text alone
            sql = finished_sql(reply)
    if isinstance(task.demonstrations, Drawn):
        settings = replace(settings, task=replace(settings.task, demonstrations=task.demonstrations.shown))
    return Answer(
        question=task.question,
        steps=tuple(steps),
        sql=sql,
        prompt=prompt,
        reply=reply.text,
        tokens=reply.tokens,
        cut_off=reply.cut_off,
        interventions=interventions,
        exchanges=tuple(transcript.exchanges),
        settings=settings,
        tables=tuple(task.db.schema.names),
    )


def _edited(before: Answer, given: list[Step | str], upto: int | None, transcript: Transcript) -> Answer:
    settings, db = before.settings, before.settings.db
    stand_alone = settings.options.about.steps_are_questions
    changes = step_changes(before.steps, given, db.schema.names)
    edit = edits.carried(before.question, before.steps, before.sql, changes, db.schema.names, stand_alone, transcript)
    question, kept = checked_text(edit.question, "The edited question"), edit.steps[:upto]
    shown = edits.for_the_model(edit, changes)[:upto]
    if upto is None and stand_alone and single_line(shown[-1].question) != question:
        shown += (Step(question),)  # a method may answer the last step alone
    task = replace(settings.task, question=question, steps=shown, final=upto is None)
    transcript.hints = (f"\n{before.sql}\n",) if before.sql else ()
    answer = _answer(replace(settings, task=task), transcript)

    request = Request(answer.prompt, stop=("\n\n", *NEXT_EXAMPLE))
    draft = Draft(partial(send, transcript), db, request, Reply(answer.reply), answer.sql, task.takes_grammars)
    demands = edits.unmet(changes, question, before.sql, draft.sql, db)
    if demands and answer.prompt:
        edits.hold(draft, demands, changes, _as_shown(task).db)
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
        interventions=(*answer.interventions, *draft.interventions),
        exchanges=tuple(transcript.exchanges),
        before=before,
        unmet=(*edit.problems, *(f"The edit did not reach the SQL: {each}." for each in complaints)),
    )


def _solution(returned: Any, task: Task) -> Solution:
    """A method that gives SQL alone leaves the user's steps as they are."""
    steps, sql = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (task.steps, returned)
    if not isinstance(sql, str | None) or not isinstance(steps, tuple | list):
        raise InputError(
            f"A method returns SQL, None or (steps, sql); {task.options.name} returned {returned!r:.80}. "
            "wb.extract_sql(reply.text) gives the SQL of a reply."
        )
    return [step if isinstance(step, Step) else Step(step) for step in steps], (sql or "").strip() or None


def _source_of(sql: str | None, exchanges: list[Exchange]) -> tuple[str, Reply]:
    """The prompt and reply of the latest call that gave this SQL, or else of the last call."""
    if not exchanges:
        return "", Reply("")
    gave_it = (each for each in reversed(exchanges) if len(exchanges) == 1 or extract_sql(each.reply.text) == sql)
    _, request, reply = next(gave_it, exchanges[-1])
    return request.prompt, reply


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
