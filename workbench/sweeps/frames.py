"""The DataFrame that result tables come as."""

from collections.abc import Callable
from html import escape
from typing import Any

import pandas as pd

_ROWS_SHOWN = 200
_MOST_DECIMALS = 4


class Table(pd.DataFrame):
    """A notebook shows every column of it, each with its decimal points in line, and a missing figure as a blank."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def _repr_html_(self) -> str:
        writers = [_writer(column) for _, column in self.items()]
        html = self.to_html(na_rep="", formatters=writers, float_format="{:g}".format, max_rows=_ROWS_SHOWN, border=0)
        return html + "".join(f"<p>{escape(remark)}</p>" for remark in self._remarks())

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self._remarks()])

    def _remarks(self) -> list[str]:
        """What a reader must know of a row's figures stands under the table."""
        rows: dict[str, list[str]] = {}
        for label, remark in self.attrs.get("remarks", {}).items():
            if label in self.index:
                rows.setdefault(remark, []).append(str(label))
        return [f"{'; '.join(labels)}: {remark}" for remark, labels in rows.items()]


def _writer(column: pd.Series) -> Callable[[Any], str]:
    if column.dtype.kind != "f":
        return lambda value: str(value).replace("not run", "not\N{NO-BREAK SPACE}run")
    values = column.dropna()
    decimals = next((n for n in range(_MOST_DECIMALS) if values.round(n).equals(values)), _MOST_DECIMALS)
    least = 10.0**-decimals
    return lambda value: f"<{least:.{decimals}f}" if 0 < value < least else f"{value:.{decimals}f}"
