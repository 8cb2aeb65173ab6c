"""A turn's SQL from either back end, with its probabilities and, on demand, other readings of the utterance."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate

from workbench.dialogue.inputs import Situation, prompt_for, t5_input
from workbench.dialogue.trained import training_record
from workbench.errors import GrammarError
from workbench.methods.grounded.checks import findings
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.review import Draft
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.methods.replies import extract_sql, finished_sql
from workbench.methods.transcript import Transcript
from workbench.models import Model, Reply, Request, Token, Watch
from workbench.models.protocol import follows_grammars

SAMPLES = 5
_TEMPERATURE = 0.8
_BRANCHES = 3
# A token that the model gave more than this has no rival worth asking the user about.
_SETTLED = 0.9
_SQL_TOKENS = 200
_BRANCH_TOKENS = 100
# Someone is waiting, and a query that is still invalid after this much rewriting is seldom right in the end.
_BACKTRACK_TOKENS = 300
_STOP = ("\n", "\n###", "\n# ")


class Generation:
    """A model that `finetune` wrote reads the paper's linear input; any other is prompted with demonstrations."""

    def __init__(
        self, situation: Situation, model: Model, constraints: bool, checks: bool, said: str, watch: Watch
    ) -> None:
        """`said` is the user's latest utterances, against which the query is checked."""
        self.transcript = Transcript(model, watch, dialect=situation.db.dialect)
        db = situation.db
        is_trained = training_record(model) is not None
        self.request = Request(t5_input(situation) if is_trained else prompt_for(situation), _SQL_TOKENS, _STOP)
        if constraints and follows_grammars(model):
            self.request = replace(self.request, grammar=select_grammar(situation.shown_db.schema.names, guide=True))
            self.reply, _ = decode_valid_sql(self.transcript.ask, self.request, db, _BACKTRACK_TOKENS)
        else:
            self.reply = self.transcript.ask(self.request)
        has_grammar = bool(self.request.grammar)
        draft = Draft(
            self.transcript.ask, situation.shown_db, self.request, self.reply, finished_sql(self.reply), has_grammar
        )
        if constraints and not has_grammar:
            draft.repair("validate and retry")
        found = []
        if checks:
            draft.respell()
            checked, found = draft.sql, findings(draft.sql, said, db)
            if not is_trained:  # which could not read a finding
                draft.review(found, situation.utterance)
            if draft.sql != checked:
                found = findings(draft.sql, said, db)
        self.sql = draft.sql
        self.interventions = tuple(each for each in draft.interventions if each.kind in ("spelling", "check"))
        self.findings = tuple(found)
        # Of the SQL's tokens, before any grammar mask. Text that a backtrack wrote has none.
        tokens = _tokens_of(extract_sql(draft.reply.text), draft.reply)
        self.logprobs = [token.logprob for token in tokens if not math.isnan(token.logprob)]

    @cached_property
    def samples(self) -> list[str | None]:
        requests = (replace(self.request, temperature=_TEMPERATURE, draw=draw) for draw in range(1, SAMPLES + 1))
        parts = (partial(Transcript.ask, request=request, purpose="Another sample") for request in requests)
        return list(map(finished_sql, self.transcript.each(parts)))

    def other_readings(self) -> Iterator[str | None]:
        """Under a grammar, the query goes another way at each of its least sure tokens. Otherwise it is sampled."""
        if not self.request.grammar or not self.reply.tokens:
            yield from self.samples
            return
        tokens = self.reply.tokens
        unsure = [
            at for at, token in enumerate(tokens) if token.logprob < math.log(_SETTLED) and token.text.strip("; \n")
        ]
        for at in sorted(unsure, key=lambda at: tokens[at].logprob)[:_BRANCHES]:
            begun = "".join(token.text for token in tokens[:at])
            branch = replace(self.request, begun=begun, avoid=(tokens[at].text,), max_tokens=_BRANCH_TOKENS)
            with suppress(GrammarError):  # a mended start can lie outside the grammar
                rest = self.transcript.ask(replace(branch, hints=(self.reply.text,)), "Another reading")
                yield None if rest.cut_off else extract_sql(begun + rest.text)


def _tokens_of(sql: str | None, reply: Reply) -> Sequence[Token]:
    """A chat reply's words and fences around the SQL say nothing about it."""
    if sql is None:
        return []
    # The query was put on one line when it was read.
    found = re.search(r"\s+".join(map(re.escape, sql.split())), reply.text)
    start, stop = found.span() if found else (0, len(reply.text))
    ends = accumulate(len(token.text) for token in reply.tokens)
    return [token for token, end in zip(reply.tokens, ends, strict=True) if start < end < stop + len(token.text)]
