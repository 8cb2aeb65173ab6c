"""Decoding a query under a grammar, asking the database about it, and backtracking until it is accepted."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from workbench.database import Database
from workbench.errors import GrammarError
from workbench.methods.grounded.backtracking import Restart, clause_restarts, restarts
from workbench.methods.grounded.grammar import widened
from workbench.methods.splicing import continued, respliced
from workbench.models.protocol import Reply, Request
from workbench.sql.dialects import Dialect

MAX_BACKTRACKS = 16
_MENDS_BEFORE_REWRITING = 7
_TOKENS_AFTER_A_RESTART = 100
_TOKENS_ON_ITS_OWN_WAY = 200


class Backtrack(NamedTuple):
    reason: str
    before: str
    after: str


def decode_valid_sql(
    ask: Callable[[Request, str], Reply],
    request: Request,
    db: Database,
    spare_tokens: float = math.inf,
) -> tuple[Reply, list[Backtrack]]:
    """The reply to a request whose grammar ends in one line of SQL. If no restart helps, it holds the last attempt.

    Once restarts have written `spare_tokens`, only mends that need no model are tried.
    """
    reply = ask(request, "")
    if request.begun:
        reply = continued(Reply(""), request.begun, reply)
    lead = reply.text[: reply.text.rstrip("\n").rfind("\n") + 1]
    backtracks: list[Backtrack] = []
    waiting: list[tuple[Restart, str, Reply]] = []
    tried: set[Restart] = set()

    def sql_of(reply: Reply) -> str:
        return reply.text[len(lead) :].rstrip("\n; ")

    def objection(reply: Reply) -> str | None:
        return "the query did not end" if reply.cut_off else db.compile_error(sql_of(reply))

    if not sql_of(reply).lstrip().upper().startswith(("SELECT", "WITH")):
        return reply, backtracks
    own = _own_way(ask, request, reply, len(lead), db.dialect)
    if own and not objection(own):
        return own, backtracks
    while (error := objection(reply)) and len(tried) < MAX_BACKTRACKS:
        is_mendable = not reply.cut_off and len(tried) < _MENDS_BEFORE_REWRITING
        options = restarts(sql_of(reply), error, db.schema) if is_mendable else clause_restarts(sql_of(reply))
        found = [(restart, error, reply) for restart in options]
        # An attempt that ran into a loop is a dead end, so the choices left over from earlier ones come first.
        waiting = [each for each in (waiting + found if reply.cut_off else found + waiting) if each[0] not in tried]
        if not waiting:
            break
        restart, error, rejected = waiting[0]
        tried.add(restart)
        begun = lead + restart.begun
        if restart.rest is not None:
            reply = respliced(rejected, begun + restart.rest)
        elif spare_tokens <= 0:
            continue
        else:
            again = replace(request, begun=begun, avoid=restart.avoid, max_tokens=_TOKENS_AFTER_A_RESTART)
            try:
                rest = ask(replace(again, hints=(sql_of(rejected),)), "Backtrack")
            except GrammarError:
                continue  # the new start is itself outside the grammar
            spare_tokens -= len(rest.tokens)
            reply = continued(rejected, begun, rest)
        backtracks.append(Backtrack(error, sql_of(rejected).strip(), sql_of(reply).strip()))
    return reply, backtracks


def _own_way(
    ask: Callable[[Request, str], Reply], request: Request, reply: Reply, sql_start: int, dialect: Dialect
) -> Reply | None:
    """Where the guide overruled the model inside the query: what it meant to write, if the full grammar allows that."""
    begun = ""
    for position, token in enumerate(reply.tokens):
        if len(begun) > sql_start and (token.overruled or "").strip():
            again = replace(request, grammar=widened(request.grammar, dialect), begun=begun, hints=(reply.text,))
            rest = ask(replace(again, max_tokens=min(request.max_tokens, _TOKENS_ON_ITS_OWN_WAY)), "Full grammar")
            if any((each.overruled or "").strip() for each in rest.tokens):
                return None
            return replace(rest, text=begun + rest.text, tokens=reply.tokens[:position] + rest.tokens)
        begun += token.text
    return None
