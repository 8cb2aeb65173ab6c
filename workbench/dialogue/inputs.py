"""What each back end is shown of the utterance, the conversation so far and the schema."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from workbench.annotation.demonstrations import Demonstration
from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.datasets import load_dataset
from workbench.dialogue.state import State, state_of
from workbench.methods.grounded.linking import date_column, stored_values
from workbench.methods.periods import period_notes
from workbench.methods.prompts import system_message
from workbench.methods.relevance import narrowed
from workbench.methods.schema_formats import write_schema
from workbench.methods.templating import fill
from workbench.models import Request
from workbench.sql.text import one_line

CONTEXTS = {"state": "State", "utterances": "Earlier utterances alone", "none": "No history"}
TURNS_REMEMBERED = 4
_SQL_TOKENS = 200
_STOP = ("\n", "\n###", "\n# ")


class Said(NamedTuple):
    """An earlier turn. `state` is what it left, or None if it failed."""

    utterance: str
    state: State | None


class Notes(NamedTuple):
    periods: list[str]
    values: list[str]


@dataclass(frozen=True)
class Situation:
    db: Database
    history: Sequence[Said]
    utterance: str
    context: str
    evidence: str = ""

    @property
    def state(self) -> State:
        return next((said.state for said in self.history[::-1] if said.state), State())

    @property
    def topic(self) -> list[tuple[str, State]]:
        """The latest turns that ran, back to the last change of topic."""
        kept: list[tuple[str, State]] = []
        for utterance, state in self.history[::-1] if self.context == "state" else ():
            if state and kept and not state.shares_a_topic_with(kept[0][1]):
                break
            kept[:0] = [(utterance, state)] if state else []
        return kept[-TURNS_REMEMBERED:]

    @property
    def earlier_utterances(self) -> list[str]:
        return [] if self.context == "none" else [said.utterance for said in self.history[-TURNS_REMEMBERED:]]

    @property
    def shown_db(self) -> Database:
        """The database, or of a very wide one the tables that matter now."""
        words = " ".join([*self.earlier_utterances, self.utterance, self.evidence])
        return narrowed(self.db, words, self.state.tables if self.context == "state" else ())


def request_for(situation: Situation, examples: Sequence[Demonstration] = ()) -> Request:
    """The bundled training dialogues, any `examples` of the user's, then this dialogue, each under its schema."""
    turns = _turns(situation.db, situation.topic, situation.utterance)
    if situation.context == "utterances":
        turns[-1]["earlier"] = situation.earlier_utterances
    own = [_turns(each.db, [(each.question, State(sql=each.sql))], "")[:-1] for each in examples]
    shown = "".join(_block(each.db, asked) + "\n" for each, asked in zip(examples, own, strict=True))
    prompt = _demonstrations(situation.context) + shown + _block(situation.shown_db, turns, situation.evidence)
    answers = tuple(re.findall(r"(?m)^### (?:Next q|Q)uestion: .*\n(.+)", prompt))
    return Request(prompt, _SQL_TOKENS, _STOP, instruction=system_message("sql", situation.db), answers=answers)


def t5_input(situation: Situation) -> str:
    """The paper's linear form: utterance, state, schema. The schema goes last, as it is what a long input loses."""
    state, topic = situation.state, situation.topic
    notes = _notes(situation.db, situation.utterance, [state for _, state in topic])
    parts = {
        "question": situation.utterance,
        "earlier": " ; ".join(situation.earlier_utterances[::-1][:2]),
        "previous": one_line(state.sql or "") if topic else "",
        "state": state.serialised() if topic else "",
        "notes": " ; ".join(notes.periods + notes.values),
        "schema": " ; ".join(
            f"{t} : {' , '.join(columns)}" for t, columns in situation.shown_db.schema.names.items()
        ).lower(),
    }
    return single_line(" | ".join(f"{name}: {text}" for name, text in parts.items() if text))


@cache
def _demonstrations(context: str) -> str:
    """Every context shows the same queries, so that only what a turn is told differs."""
    data, blocks = load_dataset("teaching-dialogues", "train"), []
    for dialogue in data.dialogues:
        db = data.database(dialogue[0].db_id)
        ran = [(turn.question, state_of(turn.sql, db.schema.names)) for turn in dialogue]
        turns = _turns(db, ran, "")[:-1]
        for position, turn in enumerate(turns if context != "state" else ()):
            earlier = [utterance for utterance, _ in ran[:position]] if context == "utterances" else []
            turn |= {"state": "", "earlier": earlier, "notes": _notes(db, turn["utterance"], [])}
        blocks.append(_block(db, turns) + "\n")
    return "".join(blocks)


def _turns(db: Database, ran: Sequence[tuple[str, State]], utterance: str) -> list[dict[str, Any]]:
    states = [state for _, state in ran]
    return [
        {
            "state": states[position - 1].serialised() if position else "",
            "earlier": [],
            "notes": _notes(db, said, states[:position]),
            "utterance": said,
            "sql": single_line(one_line(states[position].sql or "")) if position < len(ran) else "",
        }
        for position, said in enumerate([*(said for said, _ in ran), utterance])
    ]


def _block(db: Database, turns: list[dict[str, Any]], evidence: str = "") -> str:
    known = fill("evidence", evidence=single_line(evidence)) if evidence else ""
    return fill("dialogue", schema=write_schema(db, "api_docs", lower_case=True) + known, turns=turns)


def _notes(db: Database, utterance: str, states: Sequence[State]) -> Notes:
    filters = [state.filters for state in states] or [()]
    return Notes(period_notes(utterance, filters[-1], filters[:-1], date_column(db)), _values(db, utterance))


@lru_cache(maxsize=1024)
def _values(db: Database, utterance: str) -> list[str]:
    return stored_values(db, utterance, db.dialect.ignores_case) if utterance else []
