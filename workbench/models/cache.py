"""Replies kept on disk, so that no prompt is paid for twice."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from workbench import paths
from workbench.errors import StoreError
from workbench.models.protocol import Model, Reply, Request, Watch, follows_grammars
from workbench.models.recorded import recorded_reply

FORMAT_VERSION = 1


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

    def complete(self, request: Request, watch: Watch) -> Reply:
        key = request.key(self.id + self.origin)
        reply = recorded_reply(key) or _cached_reply(key)
        if reply is not None:
            watch.on_text(reply.text)
            return reply
        reply = self.model.complete(request, watch)
        if reply.text.strip():  # an empty reply is often a server's passing fault
            with _open_cache() as cache:
                cache.execute("INSERT OR REPLACE INTO reply VALUES (?, ?)", (key, json.dumps(reply.stored())))
        return reply


def _cached_reply(key: str) -> Reply | None:
    with _open_cache() as cache:
        row = cache.execute("SELECT reply FROM reply WHERE key = ?", (key,)).fetchone()
    return Reply.from_stored(json.loads(row[0]), "cached") if row else None


@contextmanager
def _open_cache() -> Iterator[sqlite3.Connection]:
    path = paths.home() / "replies.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as cache:
            (version,) = cache.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise StoreError(f"The reply cache {path} was written by a newer workbench. Upgrade to use it.")
            if version == 0:
                cache.execute("CREATE TABLE IF NOT EXISTS reply (key TEXT PRIMARY KEY, reply TEXT NOT NULL)")
                cache.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield cache
    except (sqlite3.Error, OSError) as error:
        raise StoreError(f"The reply cache {path} cannot be used: {error}.") from None
