"""Saving runs example by example, and reading them back."""

import json
import sqlite3
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from workbench.errors import InputError, StoreError
from workbench.files import lock
from workbench.runs.connection import transaction
from workbench.runs.naming import title_of
from workbench.runs.result import Result
from workbench.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

MAX_NAME_CHARACTERS = 200
_LISTED = ["id", "kind", "title", "done", "total", "failed", "name"]


def save_run(run: Run) -> None:
    """Add a run, or more results of it. A result that is already stored stays as it is."""
    with transaction(write=True) as store:
        _insert_run(store, run)


def save_failure(run: Run, index: int, message: str) -> None:
    with transaction(write=True) as store:
        _insert_run(store, run)
        store.execute("INSERT OR REPLACE INTO failure VALUES (?, ?, ?)", (run.id, index, message))


def has_run(run_id: str) -> bool:
    with transaction() as store:
        return store.execute("SELECT 1 FROM run WHERE ? IN (id, name)", (run_id,)).fetchone() is not None


def stored_run(run_id: str) -> Run:
    """A run by its name or its id, or by a start of the id that fits one run only."""
    with transaction() as store:
        run_id = _id_of(store, run_id)
        kind, settings, total, dataset_path, name, version = store.execute(
            "SELECT kind, settings, total, dataset_path, name, version FROM run WHERE id = ?", (run_id,)
        ).fetchone()
        records = store.execute("SELECT record FROM result WHERE run_id = ? ORDER BY example", (run_id,))
        results = tuple(Result.from_stored(json.loads(record)) for (record,) in records)
        failures = dict(store.execute("SELECT example, message FROM failure WHERE run_id = ?", (run_id,)))
    return Run(kind, json.loads(settings), total, results, failures, dataset_path, name, version)


def name_run(run: Run | str, name: str) -> None:
    """Give a stored run a name, which then serves wherever its id does. An empty name takes it away."""
    name = checked_name(name)
    with transaction(write=True) as store:
        run_id = _id_of(store, run)
        if name and (
            other := store.execute("SELECT id FROM run WHERE name = ? AND id != ?", (name, run_id)).fetchone()
        ):
            raise StoreError(f"Run {other[0]} is already named {name!r}. Choose another name, or rename that run.")
        store.execute("UPDATE run SET name = ? WHERE id = ?", (name, run_id))


def checked_name(name: str) -> str:
    if not isinstance(name, str) or len(name) > MAX_NAME_CHARACTERS or not name.isprintable():
        raise InputError(f"A run's name is one line of at most {MAX_NAME_CHARACTERS} characters, not {name!r:.80}.")
    return name.strip()


def delete_run(run: Run | str) -> None:
    """Remove a stored run with its labels and ratings. The model's replies stay in the cache."""
    with transaction() as store:
        run_id = _id_of(store, run)
    try:
        with lock(run_id).acquire(timeout=1), transaction(write=True) as store:
            tables = "SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE c.name = 'run_id'"
            for (table,) in store.execute(tables).fetchall():
                store.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
            store.execute("DELETE FROM run WHERE id = ?", (run_id,))
    except Timeout:
        raise StoreError(f"Run {run_id} is under way. Stop it first.") from None


def _id_of(store: sqlite3.Connection, run: Run | str) -> str:
    given = run.id if isinstance(run, Run) else str(run)
    found = (
        store.execute("SELECT id FROM run WHERE name = ?", (given,)).fetchall()
        or store.execute("SELECT id FROM run WHERE instr(id, ?) = 1", (given,)).fetchall()
    )
    if len(found) != 1 or not given:
        raise StoreError(f"{len(found) or 'No'} stored runs match {given!r}. `workbench run list` shows them.")
    return str(found[0][0])


def stored_settings() -> list[tuple[str, str, dict[str, Any]]]:
    """Each run's id, kind and settings, newest first."""
    with transaction() as store:
        rows = store.execute("SELECT id, kind, settings FROM run ORDER BY rowid DESC")
        return [(run_id, kind, json.loads(settings)) for run_id, kind, settings in rows]


def list_runs() -> "pd.DataFrame":
    """A row for each stored run, newest first: its progress, the mean of each metric, its cost and its settings."""
    import pandas as pd

    groups = defaultdict(list)
    with transaction() as store:
        runs = store.execute("SELECT id, kind, settings, total, started, name FROM run ORDER BY rowid DESC").fetchall()
        failed = dict(store.execute("SELECT run_id, count(*) FROM failure GROUP BY run_id"))
        for run_id, *group in store.execute(
            "SELECT run_id, verdicts, count(*), total(tokens), total(seconds) FROM result GROUP BY run_id, verdicts"
        ):
            groups[run_id].append(group)
    rows = []
    for run_id, kind, text, total, started, name in runs:
        settings = json.loads(text)
        row = {"id": run_id, "kind": kind, "title": title_of(settings), "total": total, "failed": failed.get(run_id, 0)}
        rows.append({**row, **_summary(groups[run_id]), "started": started, **settings, "name": name})
    return pd.DataFrame(rows, columns=list(dict.fromkeys([*_LISTED, *(name for row in rows for name in row)])))


def _summary(groups: list[list[Any]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    judged: Counter[str] = Counter()
    for verdicts, count, _, _ in groups:
        for metric, value in json.loads(verdicts).items():
            sums[metric] += value * count
            judged[metric] += count
    done, tokens, seconds = (sum(group[position] for group in groups) for position in (1, 2, 3))
    return {"done": done, **{m: sums[m] / judged[m] for m in sums}, "tokens": int(tokens), "seconds": seconds}


def _insert_run(store: sqlite3.Connection, run: Run) -> None:
    run_id = run.id
    store.execute(
        "INSERT INTO run (id, kind, settings, total, dataset_path, version) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET dataset_path = excluded.dataset_path WHERE excluded.dataset_path != ''",
        (run_id, run.kind, json.dumps(run.settings), run.total, run.dataset_path, run.version),
    )
    for result in run.results:
        tokens = (result.prompt_tokens or 0) + (result.completion_tokens or 0)
        row = (run_id, result.index, json.dumps(result.verdicts), tokens, result.seconds, json.dumps(result.stored()))
        store.execute("INSERT OR IGNORE INTO result VALUES (?, ?, ?, ?, ?, ?)", row)
        store.execute("DELETE FROM failure WHERE run_id = ? AND example = ?", (run_id, result.index))
