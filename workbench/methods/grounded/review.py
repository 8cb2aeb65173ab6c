"""A query that the model has written, and the ways of sending it back: with an error, a finding or a demand."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.errors import GrammarError
from workbench.methods.grounded.checks import Finding, respellings
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.methods.replies import finished_sql
from workbench.methods.task import Intervention
from workbench.methods.templating import fill
from workbench.models import Reply, Request

_SQL_TOKENS = 200
# There is a query to fall back on, so a second one is not worth a long search.
_BACKTRACK_TOKENS = 200


class Draft:
    """`sql` is the query as it stands, `reply` the model's reply that it came from, and `interventions` its history."""

    def __init__(
        self,
        ask: Callable[[Request, str], Reply],
        db: Database,
        request: Request,
        reply: Reply,
        sql: str | None,
        has_grammar: bool,
    ) -> None:
        self.sql, self.reply, self.has_grammar = sql, reply, has_grammar
        self.interventions: list[Intervention] = []
        self._ask, self._db, self._request = ask, db, request
        self._so_far = (request.prompt + reply.text).rstrip("\n")

    def repair(self, kind: str) -> None:
        """If the query does not compile, the model is shown the error and writes it again."""
        if (error := self._db.compile_error(self.sql or "")) is None:
            return
        prompt = fill("repair", so_far=self._so_far, error=single_line(error), dialect=self._db.dialect)
        self.reply = self._ask(Request(prompt, _SQL_TOKENS, self._request.stop), kind.capitalize())
        self._so_far = (prompt + self.reply.text).rstrip("\n")
        self._change(kind, error, finished_sql(self.reply) or self.sql)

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
        request = Request(f"{self._so_far}\n{note}", _SQL_TOKENS, self._request.stop)
        if self.has_grammar:
            grammar = select_grammar(db.schema.names, guide=True)
            request = replace(request, grammar=grammar, begun=begun, hints=(self.sql or "",))
            try:
                reply, _ = decode_valid_sql(self._ask, request, db, _BACKTRACK_TOKENS, kind.capitalize())
            except GrammarError:  # `begun` lies outside the grammar
                return False
        else:
            reply = self._ask(request, kind.capitalize())
        sql = finished_sql(reply)
        if not sql or sql == self.sql or db.compile_error(sql):
            return False
        self.reply = reply
        self._change(kind, reason, sql)
        return True

    def _change(self, kind: str, reason: str, sql: str | None) -> None:
        self.interventions.append(Intervention(kind, reason, self.sql or "", sql or ""))
        self.sql = sql
