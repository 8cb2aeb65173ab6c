"""Spider 2.0's rule. Each gold column must equal some predicted column.

The columns are sorted one by one, so it accepts rows that are scrambled.
"""

import math
import re
from typing import Any

from workbench.database import Rows
from workbench.datasets.result_tables import as_csv, frame_of
from workbench.datasets.submissions import write_folder
from workbench.metrics.rules.rule import BOTH_EMPTY, MATCH, Gold, Rule, Verdict, other_size

MARGIN = 0.01
_FENCED = re.compile(r"```sql\n(.*?)\n```", re.DOTALL)


def _unfenced(sql: str) -> str:
    return fenced[1] if (fenced := _FENCED.search(sql)) else sql


def _compare(expected: Rows, result: Rows, gold: Gold) -> Verdict:
    if len(result.rows) != len(expected.rows):
        return other_size("row", len(result.rows), len(expected.rows), gold)
    wanted, predicted = (_columns(each, is_sorted=gold.ranks() is None) for each in (expected, result))
    for name, column in zip(expected.columns, wanted, strict=True):
        if not any(all(map(_are_equal, column, other)) for other in predicted):
            return Verdict("mismatch", f"No predicted column holds the values of the gold's column {name}.")
    return MATCH if result.rows else BOTH_EMPTY


def _columns(result: Rows, is_sorted: bool) -> list[list[Any]]:
    """As the official evaluator has them. In a table of numbers alone, one fraction makes every number a float."""
    import pandas as pd

    values = frame_of(as_csv(result)).to_numpy().T.tolist()
    columns = [[0 if pd.isna(value) else value for value in column] for column in values]
    if is_sorted:
        return [sorted(column, key=lambda value: (str(value), _is_number(value))) for column in columns]
    return columns


def _are_equal(one: Any, other: Any) -> bool:
    if _is_number(one) and _is_number(other):
        return math.isclose(one, other, abs_tol=MARGIN)
    return bool(one == other)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


SPIDER2 = Rule(
    "spider2",
    "Spider 2.0's rule",
    prepare=_unfenced,
    compare=_compare,
    timeout=60.0,
    metrics=("ex", "ex_strict"),
    margin=MARGIN,
    is_by_column=True,
    write=write_folder,
)
