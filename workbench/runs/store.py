"""Saving runs example by example, and reading them back."""

import json
import sqlite3
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

from workbench.errors import StoreError
from workbench.runs.connection import transaction
from workbench.runs.run import Result, Run, title_of

if TYPE_CHECKING:
    import pandas as pd

_LISTED = ["id", "kind", "title", "done", "total", "failed"]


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
        return store.execute("SELECT 1 FROM run WHERE id = ?", (run_id,)).fetchone() is not None


def stored_run(run_id: str) -> Run:
    """A run by its id, or by a start of it that fits one run only."""
    with transaction() as store:
        found = store.execute(
            "SELECT id, kind, settings, total, dataset_path FROM run WHERE instr(id, ?) = 1", (run_id,)
        ).fetchall()
        if len(found) != 1:
            raise StoreError(f"{len(found) or 'No'} stored runs match {run_id!r}. `workbench run list` shows them.")
        run_id, kind, settings, total, dataset_path = found[0]
        records = store.execute("SELECT record FROM result WHERE run_id = ? ORDER BY example", (run_id,))
        results = tuple(Result.from_stored(json.loads(record)) for (record,) in records)
        failures = dict(store.execute("SELECT example, message FROM failure WHERE run_id = ?", (run_id,)))
    return Run(kind, json.loads(settings), total, results, failures, dataset_path)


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
        runs = store.execute("SELECT id, kind, settings, total, started FROM run ORDER BY rowid DESC").fetchall()
        failed = dict(store.execute("SELECT run_id, count(*) FROM failure GROUP BY run_id"))
        for run_id, *group in store.execute(
            "SELECT run_id, verdicts, count(*), total(tokens), total(seconds) FROM result GROUP BY run_id, verdicts"
        ):
            groups[run_id].append(group)
    rows = []
    for run_id, kind, text, total, started in runs:
        settings = json.loads(text)
        row = {"id": run_id, "kind": kind, "title": title_of(settings), "total": total, "failed": failed.get(run_id, 0)}
        rows.append({**row, **_summary(groups[run_id]), "started": started, **settings})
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
        "INSERT INTO run (id, kind, settings, total, dataset_path) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET dataset_path = excluded.dataset_path WHERE excluded.dataset_path != ''",
        (run_id, run.kind, json.dumps(run.settings), run.total, run.dataset_path),
    )
    for result in run.results:
        tokens = (result.prompt_tokens or 0) + (result.completion_tokens or 0)
        row = (run_id, result.index, json.dumps(result.verdicts), tokens, result.seconds, json.dumps(vars(result)))
        store.execute("INSERT OR IGNORE INTO result VALUES (?, ?, ?, ?, ?, ?)", row)
        store.execute("DELETE FROM failure WHERE run_id = ? AND example = ?", (run_id, result.index))
