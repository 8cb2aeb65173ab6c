"""One turn of a conversation, as a value."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from workbench.annotation.steps import Step
from workbench.database import Database, Rows
from workbench.dialogue.clarification import Clarification
from workbench.dialogue.inputs import Said
from workbench.dialogue.state import Change, State, changes, state_of
from workbench.drawable import Drawable
from workbench.errors import QueryError
from workbench.methods.grounded.checks import Finding
from workbench.methods.trace import Intervention, Trace
from workbench.models import Reply, Watch

if TYPE_CHECKING:
    import pandas as pd

# Where a confidence comes from, and what the user is told about it.
BASES = {
    "joint": "The probability of the whole query, lowered if it finds nothing, fails a check of keys and values, "
    "shows several columns or builds on an unsure turn.",
    "tokens": "The geometric mean of the probabilities of the SQL's tokens.",
    "agreement": "This server gives no token probabilities, so this is the share of samples with the same result.",
    "none": "",
}


@dataclass(frozen=True)
class Turn(Drawable):
    utterance: str
    sql: str | None  # while `clarification` is open, the model's own reading
    confidence: float | None = None  # None where no model wrote the SQL
    clarification: Clarification | None = None
    state: State = field(default_factory=State)  # after this turn; a failed turn leaves it as it was
    error: str = ""
    basis: str = field(default="none", repr=False)
    settled_by: str = field(default="", repr=False)  # the user's answer to a clarification
    before: State = field(default_factory=State, repr=False)
    result: Rows | None = field(default=None, repr=False)
    tables: tuple[str, ...] = field(default=(), repr=False)  # those that the prompt showed
    prompt: str = field(default="", repr=False)
    steps: tuple[Step, ...] = field(default=(), repr=False)
    trace: Trace = field(default=Trace(), repr=False)
    model: str = field(default="", repr=False)  # the id of the one that was called
    interventions: tuple[Intervention, ...] = field(default=(), repr=False)  # what the checks changed
    findings: tuple[Finding, ...] = field(default=(), repr=False)  # what they hold against the query as it stands

    @property
    def calls(self) -> tuple[Reply, ...]:
        return tuple(call.reply for call in self.trace.calls)

    @property
    def rows(self) -> "pd.DataFrame | None":
        return self.result.frame() if self.result else None

    @property
    def changes(self) -> list[Change]:
        return changes(self.before, self.state)

    @property
    def notice(self) -> str:
        return BASES[self.basis] if self.basis == "agreement" else ""

    @property
    def said(self) -> Said:
        return Said(self.utterance, None if self.error else self.state)

    def executed(self, db: Database, watch: Watch) -> "Turn":
        """With its rows and its state, or else its error."""
        failed = replace(self, state=self.before, result=None)
        if not self.sql:
            return replace(failed, error="The reply holds no SQL.")
        try:
            result = db.fetch(self.sql, stop=watch.stop)
        except QueryError as error:
            return replace(failed, error=str(error))
        state = state_of(self.sql, db.schema.names)
        # The tree names the columns as the demonstrations do, but only SQLite knows what a `*` holds.
        if len(state.result_columns) != len(result.columns) or "*" in state.result_columns:
            state = replace(state, result_columns=result.columns)
        return replace(self, state=state, result=result, error="")
