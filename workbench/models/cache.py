"""Replies kept on disk, so that no prompt is paid for twice."""

import json
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from workbench.errors import StoreError
from workbench.files import check_version, home
from workbench.models.background import seen_through
from workbench.models.chat import as_chat
from workbench.models.protocol import Model, Reply, Request, Watch, follows_grammars, speaks_chat
from workbench.models.recorded import recorded_reply

FORMAT_VERSION = 1

_ONE_AT_A_TIME = threading.Lock()
_UNSAVED: deque[tuple[str, str]] = deque()


@dataclass(frozen=True)
class CachedModel:
    """Answers from the shipped recordings, then from the user's cache, and only then from the model."""

    model: Model
    # Tells apart models that share an id, such as one name on two servers. It is only ever stored inside a hash.
    origin: str = ""

    @property
    def id(self) -> str:
        return self.model.id

    @property
    def follows_grammars(self) -> bool:
        return follows_grammars(self.model)

    def speaks_chat(self, request: Request) -> bool:
        return speaks_chat(self.model, request)

    def complete(self, request: Request, watch: Watch) -> Reply:
        request = as_chat(request) if self.speaks_chat(request) else request
        key = request.key(self.id + self.origin)
        reply = None if watch.fresh else recorded_reply(key) or _cached_reply(key)
        if reply is not None and self._may_reuse(request, reply):
            if reply.thought:
                watch.on_thought(reply.thought)
            watch.on_text(reply.text)
            return reply
        watch.on_live(self.model.download_needed() if hasattr(self.model, "download_needed") else "")
        if watch.keeps_replies and hasattr(self.model, "address"):
            return seen_through(key, partial(self._live, key, request), watch)
        return self._live(key, request, watch)

    def _live(self, key: str, request: Request, watch: Watch) -> Reply:
        reply = self.model.complete(request, watch)
        is_empty = not (reply.text.strip() or reply.tool_calls)  # which is often a server's passing fault
        if not is_empty and self._may_reuse(request, reply):
            _keep(key, reply)
        return reply

    def _may_reuse(self, request: Request, reply: Reply) -> bool:
        return self.model.may_reuse(request, reply) if hasattr(self.model, "may_reuse") else True


def _keep(key: str, reply: Reply) -> None:
    """Replies that arrive together share a transaction, as each one waits for the disk."""
    _UNSAVED.append((key, json.dumps(reply.stored())))
    with _open_cache() as cache:
        if rows := [_UNSAVED.popleft() for _ in range(len(_UNSAVED))]:
            values = ", ".join(["(?, ?)"] * len(rows))
            cache.execute(f"INSERT OR REPLACE INTO reply VALUES {values}", [value for row in rows for value in row])


def _cached_reply(key: str) -> Reply | None:
    with _open_cache() as cache:
        row = cache.execute("SELECT reply FROM reply WHERE key = ?", (key,)).fetchone()
    return Reply.from_stored(json.loads(row[0]), "cached") if row else None


@contextmanager
def _open_cache() -> Iterator[sqlite3.Connection]:
    path = home() / "replies.sqlite"
    try:
        # Threads take turns here, because SQLite makes each that finds the file busy sleep.
        with _ONE_AT_A_TIME:
            if not path.exists():
                _connection.cache_clear()
            cache = _connection(path, os.getpid())
            (version,) = cache.execute("PRAGMA user_version").fetchone()
            check_version(path, version, FORMAT_VERSION)
            if version == 0:
                cache.execute("CREATE TABLE IF NOT EXISTS reply (key TEXT PRIMARY KEY, reply TEXT NOT NULL)")
                cache.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield cache
    except (sqlite3.Error, OSError) as error:
        raise StoreError(f"The reply cache {path} cannot be used: {error}.") from None


@lru_cache(maxsize=1)
def _connection(path: Path, process: int) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
