"""A conversation with a database. Each turn's SQL is run, read-only, since the next turn builds on its result."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.annotation.steps import single_line
from workbench.arguments import Share, checked
from workbench.database import Database
from workbench.datasets import Dataset
from workbench.dialogue import saving
from workbench.dialogue.clarification import agreement, clarification_of
from workbench.dialogue.confidence import MEASURES, joint_confidence, mean_probability, said_lately
from workbench.dialogue.generation import STATE_PROMPT, Generation
from workbench.dialogue.inputs import CONTEXTS, Situation
from workbench.dialogue.state import State, without_filter
from workbench.dialogue.turns import Turn
from workbench.errors import InputError, check_choice
from workbench.methods.answer import checked_text
from workbench.methods.asking import checked_evidence
from workbench.methods.grounded.checks import findings
from workbench.methods.options import DEFAULT_METHOD, Options
from workbench.methods.task import Method
from workbench.methods.trace import Trace
from workbench.models import Model, Watch, load_model

# docs/figures.md says how it was chosen, and how often it asks.
THRESHOLD = 0.68
MAX_TURNS = 10_000


class Conversation:
    """Below `threshold` confidence a turn comes with a clarification; at 0 none does.

    `context` is what a turn is told of earlier ones: `state`, `utterances` or `none`. `measure` is how
    confidence is taken: `joint`, or the paper's `mean`. `checks` holds each query against the database's keys and
    stored values, as `grounded` does.

    `method`, `evidence`, `pool` and `decoding` are as in `ask`, and a first turn is the answer that `ask` gives.
    `method="conversadb"` is the paper's single prompt on every turn.
    """

    def __init__(
        self,
        db: Database | str | os.PathLike[str],
        model: Model | str | None = None,
        *,
        threshold: float = THRESHOLD,
        context: str = "state",
        constraints: bool = True,
        measure: str = "joint",
        checks: bool = True,
        method: Method | str = DEFAULT_METHOD,
        evidence: str = "",
        pool: Dataset | None = None,
        decoding: Mapping[str, Any] | None = None,
    ) -> None:
        check_options(threshold, context, constraints, measure, checks)
        options_for(method, constraints, checks, pool, decoding)
        self.method, self.evidence, self.pool, self.decoding = method, checked_evidence(evidence), pool, decoding
        self.db, self.model = Database.of(db), load_model(model)
        if not self.db.schema.tables:
            raise InputError(f"The database {self.db.name} has no tables to ask about.")
        self.threshold, self.context, self.constraints, self.measure = threshold, context, constraints, measure
        self.checks = checks
        self.turns: tuple[Turn, ...] = ()
        self._earlier: tuple[tuple[Turn, ...], ...] = ()  # never changed in place, so a copy goes its own way

    @property
    def state(self) -> State:
        return self.turns[-1].state if self.turns else State()

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make another conversation like it."""
        names = ("threshold", "context", "constraints", "measure", "checks", "method", "evidence", "pool", "decoding")
        return {name: getattr(self, name) for name in names}

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier or self.turns)

    def say(self, text: str, *, watch: Watch | None = None) -> Turn:
        """The next turn. Text that names an option of an open clarification answers that instead."""
        text = single_line(checked_text(text, "The message"))
        asked = self.turns[-1].clarification if self.turns else None
        if asked and asked.option_meant(text):
            return self.answer(text, watch=watch)
        watch = watch or Watch()
        return self._keep(self.turns, self._generated(self.turns, text, self.threshold, watch), watch)

    def answer(self, choice: int | str, *, watch: Watch | None = None) -> Turn:
        """Settle the open clarification by an option's position, from 0, or in words of your own."""
        watch, earlier, last = watch or Watch(), self.turns[:-1], self.turns[-1] if self.turns else None
        if last is None or last.clarification is None:
            raise InputError("No clarification is open.")
        options = last.clarification.options
        if isinstance(choice, str):
            choice = single_line(checked_text(choice, "The answer"))
            option = last.clarification.option_meant(choice)
        elif choice in range(len(options)):
            option = options[choice]
        else:
            raise InputError(f"Choose an option from 0 to {len(options) - 1}, not {choice!r}.")
        if option:
            findings = last.findings if option.sql == last.sql else ()
            settled = replace(
                last, sql=option.sql, clarification=None, settled_by=option.label, findings=findings
            ).executed(self.db, watch)
        else:
            # CoSQL joins an exchange into one utterance in this way.
            again = self._generated(earlier, f"{last.utterance} | {choice}", 0, watch)
            settled = replace(again, settled_by=str(choice), trace=Trace([*last.trace, *again.trace]))
        return self._keep(earlier, settled, watch)

    def remove_filter(self, text: str, *, watch: Watch | None = None) -> Turn:
        """A turn that repeats the last query without one of `state.filters`. No model is asked."""
        sql, watch = without_filter(self.state, text, self.db.schema.names), watch or Watch()
        return self._keep(
            self.turns, Turn(f"Drop the filter {text}.", sql, before=self.state).executed(self.db, watch), watch
        )

    def mend(self, sql: str, *, watch: Watch | None = None) -> Turn:
        """Give the last turn another query, such as a finding's `mended`. No model is asked."""
        if not self.turns:
            raise InputError("There is no turn to mend.")
        last, watch = self.turns[-1], watch or Watch()
        mended = replace(last, sql=sql, clarification=None, settled_by="the mended query", findings=())
        return self._keep(self.turns[:-1], mended.executed(self.db, watch), watch)

    def undo(self) -> None:
        """Take back the last turn, or the answer that settled it."""
        self.turns, self._earlier = self._earlier[-1] if self._earlier else self.turns[:-1], self._earlier[:-1]

    def clear(self) -> None:
        """Start afresh. `undo` brings the turns back."""
        self._earlier += (self.turns,)
        self.turns = ()

    def replay(self, turns: Iterable[Turn], watch: Watch | None = None) -> "Conversation":
        """Add turns whose SQL is known. They are run again, and no model is asked."""
        for turn in turns:
            self.turns += (replace(turn, before=self.state).executed(self.db, watch or Watch()),)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        saving.write(Path(path).expanduser(), self.db, self.model.id, self.settings, self.turns)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        db: Database | str | os.PathLike[str] | None = None,
        model: Model | str | None = None,
        **settings: Any,
    ) -> "Conversation":
        """A saved conversation, with the database, the model and the settings that it names unless others are given."""
        saved = saving.read(Path(path).expanduser())
        return cls(db or saved.database(), model or saved.model, **saved.settings(settings)).replay(saved.turns)

    def __repr__(self) -> str:
        return f"<Conversation with {self.db.name}: {len(self.turns)} turns>"

    def _keep(self, earlier: tuple[Turn, ...], turn: Turn, watch: Watch) -> Turn:
        watch.raise_if_stopped()
        if len(earlier) >= MAX_TURNS:
            raise InputError(f"A conversation holds at most {MAX_TURNS:,} turns. Start a new one.")
        self._earlier += (self.turns,)
        self.turns = (*earlier, turn)
        return turn

    def _generated(self, earlier: tuple[Turn, ...], utterance: str, threshold: float, watch: Watch) -> Turn:
        situation = Situation(self.db, [turn.said for turn in earlier], utterance, self.context, self.evidence)
        options = options_for(self.method, self.constraints, self.checks, self.pool, self.decoding)
        made = Generation(situation, options, self.method == STATE_PROMPT, self.model, watch)
        answer = made.answer
        turn = Turn(
            utterance,
            answer.sql,
            before=situation.state,
            prompt=answer.prompt,
            steps=answer.steps,
            model=self.model.id,
            interventions=tuple(each for each in answer.interventions if each.kind in ("spelling", "check")),
            findings=tuple(findings(answer.sql, said_lately(earlier, utterance), self.db) if self.checks else ()),
            tables=tuple(made.shown_db.schema.names) if made.shown_db else answer.tables,
        ).executed(self.db, watch)
        sql, rows = answer.sql, turn.result
        if made.logprobs and self.measure == "joint":
            confidence, basis = joint_confidence(turn, made.logprobs, earlier, self.db), "joint"
        elif made.logprobs:
            confidence, basis = mean_probability(made.logprobs), "tokens"
        elif sql and rows:
            confidence, basis = agreement(sql, rows, made.samples, self.db, watch), "agreement"
        else:
            confidence, basis = 0.0, "none"
        asked = None
        if sql and rows and confidence < threshold:
            asked = clarification_of(sql, rows, made.other_readings(), self.db, watch)
        return replace(turn, confidence=confidence, basis=basis, clarification=asked, trace=made.transcript.trace)


def check_options(threshold: float, context: str, constraints: bool, measure: str, checks: bool) -> None:
    check_choice("measure", measure, MEASURES)
    check_choice("context", context, CONTEXTS)
    checked("threshold", threshold, Share)
    checked("constraints", constraints, bool)
    checked("checks", checks, bool)


def options_for(
    method: Method | str, constraints: bool, checks: bool, pool: Dataset | None, decoding: Mapping[str, Any] | None
) -> Options:
    """`constraints` and `checks` are switches of `grounded`."""
    options = Options(DEFAULT_METHOD if method == STATE_PROMPT else method, pool=pool, decoding=decoding)
    if not options.about.has_switches or (constraints and checks):
        return options
    return replace(options, switches={"constraints": constraints, "repair": checks, "pruning": checks})
