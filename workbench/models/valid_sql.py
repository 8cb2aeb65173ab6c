"""Decoding a query under a grammar, asking SQLite about it, and backtracking until SQLite accepts it."""

import math
from collections.abc import Callable
from dataclasses import replace
from os.path import commonprefix
from typing import NamedTuple

from workbench.database import Database
from workbench.errors import GrammarError
from workbench.models.backtracking import Restart, restarts
from workbench.models.protocol import Reply, Request, Token

MAX_BACKTRACKS = 10


class Backtrack(NamedTuple):
    reason: str
    before: str
    after: str


def decode_valid_sql(
    ask: Callable[[Request, str], Reply], request: Request, db: Database
) -> tuple[Reply, list[Backtrack]]:
    """The reply to a request whose grammar ends in one line of SQL. If no restart helps, it holds the last attempt."""
    reply = ask(request, "Answer")
    backtracks: list[Backtrack] = []
    lead, _, sql = reply.text.rstrip("\n; ").rpartition("\n")
    lead += "\n" if lead else ""
    if not sql.lstrip().upper().startswith(("SELECT", "WITH")):
        return reply, backtracks
    waiting: list[Restart] = []
    tried: set[Restart] = set()
    while (error := _objection(db, sql, reply)) and len(tried) < MAX_BACKTRACKS:
        waiting = [restart for restart in restarts(sql, error, db.schema) + waiting if restart not in tried]
        if not waiting:
            break
        restart = waiting[0]
        tried.add(restart)
        begun = lead + restart.begun
        try:
            rest = ask(replace(request, begun=begun, avoid=restart.avoid, max_tokens=150, hints=(sql,)), "Backtrack")
        except GrammarError:
            continue  # the new start is outside the grammar, as `IN (...) FROM` would be
        reply = replace(rest, text=begun + rest.text, tokens=(*_tokens_of(begun, reply), *rest.tokens))
        before, sql = sql, (restart.begun + rest.text).rstrip("\n; ")
        backtracks.append(Backtrack(error, before.strip(), sql.strip()))
    return reply, backtracks


def _objection(db: Database, sql: str, reply: Reply) -> str | None:
    return "the query did not end" if reply.cut_off else db.compile_error(sql)


def _tokens_of(begun: str, earlier: Reply) -> list[Token]:
    """The earlier tokens that `begun` keeps, then what the backtrack wrote, to which the model gave no probability."""
    room = len(commonprefix([begun, earlier.text]))
    tokens = []
    length = 0
    for token in earlier.tokens:
        if length + len(token.text) > room:
            break
        tokens.append(token)
        length += len(token.text)
    return [*tokens, Token(begun[length:], math.nan)] if begun[length:] else tokens
