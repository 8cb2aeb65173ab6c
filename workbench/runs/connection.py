"""Opening the run store, and bringing an older one up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.errors import StoreError
from workbench.files import check_version, home

# A store's format version is the number of these that it has had. Add to the end; never edit one that has shipped.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE run (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, settings TEXT NOT NULL, total INTEGER NOT NULL,
            dataset_path TEXT NOT NULL, started TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
        )""",
        """CREATE TABLE result (
            run_id TEXT NOT NULL, example INTEGER NOT NULL, verdicts TEXT NOT NULL, tokens INTEGER, seconds REAL,
            record TEXT NOT NULL, PRIMARY KEY (run_id, example)
        )""",
        # Listing runs reads this index alone, and so never the prompts.
        "CREATE INDEX result_summary ON result (run_id, verdicts, tokens, seconds)",
        """CREATE TABLE failure (
            run_id TEXT NOT NULL, example INTEGER NOT NULL, message TEXT NOT NULL, PRIMARY KEY (run_id, example)
        )""",
    ),
    (
        """CREATE TABLE label (
            run_id TEXT NOT NULL, example INTEGER NOT NULL, cause TEXT NOT NULL DEFAULT '',
            note TEXT NOT NULL DEFAULT '', PRIMARY KEY (run_id, example)
        )""",
    ),
    (
        """CREATE TABLE rating (
            run_id TEXT NOT NULL, example INTEGER NOT NULL, rater TEXT NOT NULL, label TEXT NOT NULL,
            PRIMARY KEY (run_id, example, rater)
        )""",
    ),
    (
        "ALTER TABLE run ADD COLUMN name TEXT NOT NULL DEFAULT ''",
        # Of the workbench that started the run. Only 0.1.0 has written the formats before this one.
        "ALTER TABLE run ADD COLUMN version TEXT NOT NULL DEFAULT '0.1.0'",
    ),
    (
        # From this format on, a result's record holds its trace. `key` tells what a diagnosis was worked out from.
        """CREATE TABLE diagnosis (
            run_id TEXT NOT NULL, example INTEGER NOT NULL, key TEXT NOT NULL, record TEXT NOT NULL,
            PRIMARY KEY (run_id, example, key)
        )""",
    ),
)
_SECONDS_TO_WAIT_FOR_A_WRITER = 60


def store_path() -> Path:
    return home() / "runs.sqlite"


@contextmanager
def transaction(write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction on a connection of its own, so that any thread or process may call it."""
    path = store_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None)) as store:
            if _version(store) < len(MIGRATIONS):
                _migrate(store)
            store.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield store
            store.execute("COMMIT")
    except (sqlite3.Error, OSError, UnicodeError) as error:
        raise StoreError(f"The run store {path} cannot be used: {error}.") from None


def _version(store: sqlite3.Connection) -> int:
    (version,) = store.execute("PRAGMA user_version").fetchone()
    check_version(store_path(), version, len(MIGRATIONS))
    return version


def _migrate(store: sqlite3.Connection) -> None:
    store.execute("BEGIN IMMEDIATE")
    # Read again under the lock, since another process may have migrated meanwhile.
    for migration in MIGRATIONS[_version(store) :]:
        for statement in migration:
            store.execute(statement)
    store.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    store.execute("COMMIT")
