"""A turn as a task for a method, and what its answer tells about other readings of the utterance."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from workbench.dialogue.confidence import sql_tokens
from workbench.dialogue.inputs import TURNS_REMEMBERED, Situation, request_for, t5_input
from workbench.dialogue.trained import training_record
from workbench.errors import GrammarError
from workbench.methods.answer import answer_to, as_given
from workbench.methods.asking import task_for
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.method import checked_sql, grounded
from workbench.methods.options import Options
from workbench.methods.prompts import send
from workbench.methods.replies import extract_sql
from workbench.methods.stages import samples
from workbench.methods.task import About, Ask, EarlierTurn, Task
from workbench.methods.transcript import Transcript
from workbench.models import Model, Request, Watch

# The ConversaDB paper's generator: one prompt with the dialogue state, on every turn.
STATE_PROMPT = "conversadb"
SAMPLES = 5
_TEMPERATURE = 0.8
_BRANCHES = 3
# A token that the model gave more than this has no rival worth asking the user about.
_SETTLED = 0.9
_BRANCH_TOKENS = 100
# Someone is waiting, and a query that is still invalid after this much rewriting is seldom right in the end.
_BACKTRACK_TOKENS = 300


@About("Follow-up", has_steps=False, has_columns=False, has_switches=True)
def from_the_state(task: Task, model: Ask, situation: Situation, is_trained: bool) -> str | None:
    """SQL from the dialogue state, held to the database as in `grounded`. A fine-tuned T5 reads a linear input."""
    task = replace(task, db=situation.shown_db)
    request = request_for(situation, task.demonstrations if task.options.pool else ())
    if is_trained:
        request = Request(t5_input(situation), request.max_tokens, request.stop)
    grammar = partial(select_grammar, task.db.schema.names, guide=True)
    return checked_sql(task, model, request, grammar, _BACKTRACK_TOKENS, reads_notes=not is_trained)[1]


class Generation:
    """A turn's answer. A first turn is the task that `ask` would make."""

    def __init__(self, situation: Situation, options: Options, by_state: bool, model: Model, watch: Watch) -> None:
        is_trained = training_record(model) is not None
        earlier = situation.history[-TURNS_REMEMBERED:] if situation.context != "none" else ()
        history = tuple(EarlierTurn(said.utterance, said.state.sql if said.state else None) for said in earlier)
        task = task_for(situation.utterance, situation.db, options, model, situation.evidence)
        self.shown_db = None
        if options.function is grounded and (history or by_state or is_trained):
            method = partial(from_the_state, situation=situation, is_trained=is_trained)
            task, self.shown_db = replace(task, options=replace(options, method=method)), situation.shown_db
        elif history:
            task = _standing_alone(task, situation)
        self.transcript = Transcript(model, watch, options.decoding)
        self.answer = answer_to(replace(task, history=history), self.transcript)
        self._source = next(iter(self.answer.trace.sources(self.answer.sql)[-1:]), None)

    @property
    def logprobs(self) -> list[float]:
        """Of the SQL's tokens, before any grammar mask. Text that a backtrack wrote has none."""
        tokens = sql_tokens(self._source.reply).values() if self._source else ()
        return [token.logprob for token in tokens if not math.isnan(token.logprob)]

    @cached_property
    def samples(self) -> list[str | None]:
        task = as_given(self.answer.task, self.transcript)
        drawn = samples(
            task, self.transcript, task.options.function, range(1, SAMPLES + 1), _TEMPERATURE, "clarification"
        )
        return [sql for _, sql in drawn]

    def other_readings(self) -> Iterator[str | None]:
        """Under a grammar, the query goes another way at each of its least sure tokens. Otherwise it is sampled."""
        if not (self._source and self._source.request.grammar and self._source.reply.tokens):
            yield from self.samples
            return
        request, reply = self._source.request, self._source.reply
        tokens = sql_tokens(reply)
        unsure = [at for at, token in tokens.items() if token.logprob < math.log(_SETTLED) and token.text.strip("; \n")]
        for at in sorted(unsure, key=lambda at: tokens[at].logprob)[:_BRANCHES]:
            begun = "".join(token.text for token in reply.tokens[:at])
            branch = replace(request, begun=begun, avoid=(tokens[at].text,), max_tokens=_BRANCH_TOKENS)
            with suppress(GrammarError):  # a mended start can lie outside the grammar
                rest = send(self.transcript, replace(branch, hints=(reply.text,)), "Another reading", "clarification")
                yield None if rest.cut_off else extract_sql(begun + rest.text)


def _standing_alone(task: Task, situation: Situation) -> Task:
    """For a method that knows nothing of conversations: the question tells what came before."""
    topic = [utterance for utterance, _ in situation.topic] or situation.earlier_utterances
    question = f"Earlier questions: {' | '.join(topic)} Next question: {task.question}"
    previous = f"The query for the last earlier question was: {situation.state.sql}" if situation.topic else ""
    return replace(task, question=question, evidence=f"{task.evidence} {previous}".strip())
