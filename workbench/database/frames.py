"""DataFrames as they are now, in a SQLite file that is named for its content, so that a run can open it again."""

import re
import sqlite3
import uuid
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from workbench.database.copies import Described, add_table, write_copy
from workbench.database.execution import plain
from workbench.database.names import distinct_names
from workbench.database.stamps import digest_of, stamp_of
from workbench.errors import InputError
from workbench.files import home


def snapshot(frames: Mapping[str, Any]) -> Path:
    for name, frame in frames.items():
        if not isinstance(name, str) or not name.strip() or not isinstance(frame, pd.DataFrame | pd.Series):
            raise InputError(f"Expected a table's name and a pandas DataFrame, got {name!r}: {type(frame).__name__}.")

    def write(copy: sqlite3.Connection) -> Described:
        for name, frame in zip(distinct_names(frames), frames.values(), strict=True):
            if not (columns := _columns(pd.DataFrame(frame))):
                raise InputError(f"The DataFrame {name!r} has no columns.")
            add_table(copy, name, columns)
        return Described({}, [])

    made = home() / "frames" / f"{uuid.uuid4().hex}.sqlite"
    write_copy(made, "The dict of DataFrames", write)
    digest = digest_of(stamp_of([made]))
    name = re.sub(r"\W+", "_", "_".join(frames))[:40]
    target = made.parent / digest.hex()[:20] / f"{name}.sqlite"
    if digest_of(stamp_of([target])) == digest:
        made.unlink()
        return target
    target.parent.mkdir(exist_ok=True)
    return made.replace(target)


def _columns(frame: pd.DataFrame) -> dict[str, tuple[str, list[Any]]]:
    """An index is data, unless it is only the rows' numbers."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    labelled = [
        *((index.name or "index", index.to_series()) for index in levels if index.name or index.dtype.kind != "i"),
        *frame.items(),
    ]
    names = (" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label, _ in labelled)
    distinct = distinct_names(name.strip() or f"column_{place}" for place, name in enumerate(names, 1))
    return {name: _typed(column) for name, (_, column) in zip(distinct, labelled, strict=True)}


def _typed(column: pd.Series) -> tuple[str, list[Any]]:
    if column.dtype.kind == "M" and column.dt.tz is None and (column.dropna() == column.dropna().dt.normalize()).all():
        column = column.dt.date
    elif str(column.dtype).lower() == "float32":  # or 0.1 would become 0.10000000149
        column = column.astype(str).astype(float)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if infer_dtype(column).startswith("timedelta"):  # hours, as from a table file: as text they would not add up
        cells = [None if cell is None else cell / timedelta(hours=1) for cell in cells]
    values = [plain(cell.tolist() if isinstance(cell, np.generic | np.ndarray) else cell) for cell in cells]
    if any(type(value) is int and not -(2**63) <= value < 2**63 for value in values):
        values = [None if value is None else str(value) for value in values]
    kinds = set(map(type, values)) - {type(None)}
    options = (("TEXT", {str}), ("INTEGER", {int, bool}), ("REAL", {int, float}), ("BLOB", {bytes}))
    return next((name for name, held in options if kinds <= held), ""), values
