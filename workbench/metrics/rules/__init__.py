"""The rules by which two results are compared, and which of them a mode stands for.

To add a rule, write a `Rule` in a file of its own and list it in `RULES`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.database import Database
from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.datasets import Dataset
from workbench.datasets.descriptions import description_folder
from workbench.errors import InputError
from workbench.metrics.rules.bird import BIRD
from workbench.metrics.rules.rule import Rule
from workbench.metrics.rules.spider import SPIDER
from workbench.metrics.rules.spider2 import SPIDER2
from workbench.metrics.rules.strict import STRICT

RULES: dict[str, Rule] = {rule.name: rule for rule in (STRICT, SPIDER, BIRD, SPIDER2)}
MODES = ("official", *RULES)


class _Usual(float):
    """A time limit that the caller left as it is, so that the rule's own applies."""


USUAL_TIMEOUT = _Usual(DEFAULT_TIMEOUT)


def rule_of(mode: str, data: object = None) -> str:
    """The name of the rule that a mode stands for.

    `official` is a data set's own rule. For a lone database it is BIRD's in BIRD's layout, and otherwise Spider's.
    """
    if mode not in MODES:
        raise InputError(f"Unknown mode {mode!r}. Choose one of: {', '.join(MODES)}.")
    if mode != "official":
        return mode
    if isinstance(data, Dataset):
        return data.rule
    return BIRD.name if isinstance(data, Database) and _has_birds_layout(data) else SPIDER.name


def rule_in(settings: Mapping[Any, Any]) -> str:
    """The name of the rule that a run was judged by. Its settings leave out Spider's."""
    return str(settings.get("rule", SPIDER.name))


def time_limit(rule: str, timeout: float) -> float:
    return RULES[rule].timeout if isinstance(timeout, _Usual) else float(timeout)


def as_executed(sql: str | None, mode: str) -> str:
    """The text that a mode runs for a query. A missing query, which pandas gives as NaN, becomes empty."""
    rule = RULES[rule_of(mode)]
    return rule.prepare(sql).strip() if isinstance(sql, str) else ""


def _has_birds_layout(db: Database) -> bool:
    above = db.path.parent.parent.name if isinstance(db.path, Path) else ""
    return above in ("dev_databases", "train_databases") or description_folder(db) is not None
