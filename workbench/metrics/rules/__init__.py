"""The rules by which two results are compared, and which of them a mode stands for."""

from pathlib import Path

from workbench.database import Database
from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.datasets import Dataset
from workbench.datasets.descriptions import description_folder
from workbench.errors import InputError
from workbench.sql.text import close_operators, lex

RULES = {"strict": "the strict rule", "spider": "Spider's rule", "bird": "BIRD's rule"}
MODES = ("official", *RULES)
BIRD_TIMEOUT = 30.0


class _Usual(float):
    """A time limit that the caller left as it is, so that the rule's own applies."""


USUAL_TIMEOUT = _Usual(DEFAULT_TIMEOUT)


def rule_of(mode: str, data: object = None) -> str:
    """`official` is the rule of a data set's own benchmark. A lone database is BIRD's if it lies as BIRD's do."""
    if mode not in MODES:
        raise InputError(f"Unknown mode {mode!r}. Choose one of: {', '.join(MODES)}.")
    if mode != "official":
        return mode
    if isinstance(data, Dataset):
        return data.rule
    return "bird" if isinstance(data, Database) and _lies_as_birds_do(data) else "spider"


def time_limit(rule: str, timeout: float) -> float:
    return BIRD_TIMEOUT if rule == "bird" and isinstance(timeout, _Usual) else float(timeout)


def as_executed(sql: str | None, mode: str) -> str:
    """The text that a mode runs for a query. A missing query, which pandas gives as NaN, becomes empty."""
    rule = rule_of(mode)
    if not isinstance(sql, str):
        return ""
    sql = (sql if rule == "bird" else close_operators(sql)).strip()
    return _without_distinct(sql) if rule == "spider" and "distinct" in sql.lower() else sql


def _without_distinct(sql: str) -> str:
    kept, start, previous = [], 0, ""
    for lexeme in lex(sql):
        word = lexeme.text.upper()
        if word == "DISTINCT" and previous not in ("IS", "NOT"):  # IS [NOT] DISTINCT FROM is a comparison
            kept.append(sql[start : lexeme.start])
            start = lexeme.end
        previous = word
    return "".join([*kept, sql[start:]])


def _lies_as_birds_do(db: Database) -> bool:
    above = db.path.parent.parent.name if isinstance(db.path, Path) else ""
    return above in ("dev_databases", "train_databases") or description_folder(db) is not None
