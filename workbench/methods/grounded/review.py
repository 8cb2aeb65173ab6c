"""A query that the model has written, and the ways of sending it back: with an error, a finding or a demand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.errors import GrammarError
from workbench.methods.grounded.checks import Finding, respellings
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.methods.prompts import send
from workbench.methods.replies import finished_sql
from workbench.methods.task import Ask, Task
from workbench.methods.templating import fill
from workbench.methods.trace import Intervention
from workbench.models import Request
from workbench.models.chat import followed_by

_SQL_TOKENS = 200
# There is a query to fall back on, so a second one is not worth a long search.
_BACKTRACK_TOKENS = 200


class Draft:
    """`sql` is the query as it stands. Each change to it goes into the trace."""

    def __init__(
        self, task: Task, model: Ask, request: Request, reply: str, sql: str | None, has_grammar: bool
    ) -> None:
        self.sql, self.has_grammar = sql, has_grammar
        self._ask, self._tracer, self._db = partial(send, model), task.tracer(model), task.db
        self._request, self._reply = replace(request, max_tokens=_SQL_TOKENS, grammar="", hints=(), begun=""), reply

    def note(self, stage: str) -> None:
        """End a stage with the query as its one candidate. A replay may give another to go on with."""
        candidates = self._tracer.note(stage, candidates=[self.sql] if self.sql else []).candidates
        if (sql := next(iter(candidates), None)) != self.sql:
            lead, found, rest = self._reply.rpartition(self.sql or "\0")
            self.sql, self._reply = sql, f"{lead}{sql or ''}{rest if found else ''}"

    def repair(self, kind: str) -> None:
        """If the query does not compile, the model is shown the error and writes it again."""
        if (error := self._db.compile_error(self.sql or "")) is None:
            return
        note = fill("repair", error=single_line(error), dialect=self._db.dialect)
        self._request = followed_by(self._request, self._reply, note)
        reply = self._ask(self._request, kind.capitalize())
        self._reply = reply.text
        self._change(kind, error, finished_sql(reply) or self.sql)

    def respell(self) -> None:
        """The one change to a valid query that needs nobody's consent: a value's stored letter case and padding."""
        for finding in respellings(self.sql, self._db):
            self._change("spelling", finding.reason, finding.mended)

    def review(self, found: Sequence[Finding], question: str) -> None:
        """The model sees the findings once. If it keeps its query, or writes none that compiles, the query stands."""
        if found:
            reasons = [single_line(finding.reason) for finding in found]
            note = fill("check", reasons=reasons, question=question)
            if self.rewrite("check", " ".join(reasons), note, self._db):
                self.respell()

    def rewrite(self, kind: str, reason: str, note: str, db: Database, begun: str = "") -> bool:
        """Ask again below `note`, and take a new query if it compiles on `db`. Says whether the query changed."""
        request = followed_by(self._request, self._reply, note)
        if self.has_grammar:
            grammar = select_grammar(db.schema.names, guide=True)
            request = replace(request, grammar=grammar, begun=begun, hints=(self.sql or "",))
            try:
                reply, _ = decode_valid_sql(self._ask, request, db, _BACKTRACK_TOKENS)
            except GrammarError:  # `begun` lies outside the grammar
                return False
        else:
            reply = self._ask(request, kind.capitalize())
        sql = finished_sql(reply)
        if not sql or sql == self.sql or db.compile_error(sql):
            return False
        self._change(kind, reason, sql)
        return True

    def _change(self, kind: str, reason: str, sql: str | None) -> None:
        self._tracer.add(Intervention(kind, reason, self.sql or "", sql or ""))
        self.sql = sql
