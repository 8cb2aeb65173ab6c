"""Trying an answer's SQL: warnings beforehand, then its rows beside the gold's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_uppercase

from workbench.database import Database, Rows
from workbench.datasets import load_dataset
from workbench.display.trace_view import counted
from workbench.errors import DatasetError, QueryError, SqlParseError
from workbench.methods.grounded.checks import Finding, findings
from workbench.methods.stages import result_key
from workbench.metrics import Verdict, judge
from workbench.metrics.verdicts import closest_gold
from workbench.models import Watch
from workbench.sql.parse import names_read_as_strings
from workbench.widgets.state.shelf import Shelf


@dataclass(frozen=True)
class Trial:
    sql: str
    rows: Rows | None = None
    error: str = ""
    gold: "Trial | None" = None
    verdict: Verdict | None = None


def try_sql(db: Database, sql: str | None, watch: Watch, golds: Sequence[str] = ()) -> Trial:
    try:
        trial = Trial(sql, db.fetch(sql, stop=watch.stop)) if sql else Trial("", error="There is no SQL to run.")
    except QueryError as error:
        trial = Trial(sql or "", error=str(error))
    if not golds:
        return trial
    gold = closest_gold(golds, sql, db, "strict") if trial.rows else golds[0]
    expected = try_sql(db, gold, watch)
    # A query that has just failed, perhaps at its time limit, need not be run again to be judged.
    verdict = judge(gold, sql, db) if trial.rows else Verdict("error", trial.error)
    return replace(trial, gold=expected, verdict=verdict if expected.rows else None)


def labels_by_result(db: Database, candidates: Sequence[str], watch: Watch, golds: Sequence[str]) -> dict[str, str]:
    """For each query a label such as "result A, 3 rows, right". Queries with the same rows share a letter."""
    labels: dict[str, str] = {}
    numbers: dict[object, int] = {}
    for sql in candidates:
        trial = try_sql(db, sql, watch, golds)
        if trial.rows is None:
            labels[sql] = f"fails: {trial.error:.80}"
            continue
        number = numbers.setdefault(result_key(sql, db), len(numbers))
        name = ascii_uppercase[number] if number < len(ascii_uppercase) else number + 1
        labels[sql] = f"result {name}, {counted(len(trial.rows.rows), 'row')}"
        if trial.verdict is not None:
            labels[sql] += ", right" if trial.verdict.correct else ", wrong"
    return labels


def warnings_about(sql: str, question: str, db: Database) -> list[Finding]:
    """What can be said against a query without running it."""
    if not sql.strip():
        return []
    if error := db.compile_error(sql):
        return [Finding(f"{db.dialect} will refuse this query: {error}")]
    with suppress(SqlParseError):
        names = dict.fromkeys(names_read_as_strings(sql, db.schema.names))
        as_text = [Finding(f'"{name}" names no column, so SQLite reads it as text.') for name in names]
        return [*as_text, *findings(sql, question, db)]
    return []


def saved_sql(path: Path, question: str, db: Database) -> tuple[str, ...]:
    """The queries that a file of the user's own questions holds for this one."""
    with suppress(DatasetError):
        shelf = Shelf(load_dataset(path))
        return shelf.golds(shelf.add(db), question)
    return ()
