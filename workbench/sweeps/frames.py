"""The DataFrame that result tables come as."""

import os
from collections.abc import Sequence
from html import escape
from typing import Any, TextIO

import pandas as pd

from workbench.files import write_text
from workbench.sweeps import paper

_ROWS_SHOWN = 200

Target = str | os.PathLike[str] | TextIO | None


class Table(pd.DataFrame):
    """A table that says what it measures, in a notebook and in a paper.

    `attrs` may hold its `caption`, a sentence for each of its `terms`, `remarks` by row, `p_values` by column and row,
    and the `test` that gave those.
    """

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def to_latex(  # type: ignore[override]
        self, buf: Target = None, *, columns: Sequence[str] | None = None, **options: Any
    ) -> str | None:
        """A booktabs table with its caption, intervals and marks for significance. `options` are those of pandas."""
        return _delivered(paper.latex(self, columns, self._remarks(), options), buf)

    def to_markdown(  # type: ignore[override]
        self, buf: Target = None, *, columns: Sequence[str] | None = None, index: bool = True
    ) -> str | None:
        """A Markdown table with its caption, intervals and marks for significance."""
        return _delivered(paper.markdown(self, columns, self._remarks(), index), buf)

    def _repr_html_(self) -> str:
        writers = [paper.number_writer(column) if column.dtype.kind == "f" else _unbroken for _, column in self.items()]
        html = self.to_html(na_rep="", formatters=writers, float_format="{:g}".format, max_rows=_ROWS_SHOWN, border=0)
        return html + "".join(f"<p>{escape(line)}</p>" for line in self._lines_below())

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self._lines_below()])

    def _lines_below(self) -> list[str]:
        return list(filter(None, [paper.caption(self), *self._remarks()]))

    def _remarks(self) -> list[str]:
        """What a reader must know of some rows' figures."""
        rows: dict[str, list[str]] = {}
        for label, remark in self.attrs.get("remarks", {}).items():
            if label in self.index:
                rows.setdefault(remark, []).append(str(label))
        return [f"{'; '.join(labels)}: {remark}" for remark, labels in rows.items()]


def _unbroken(value: Any) -> str:
    return str(value).replace("not run", "not\N{NO-BREAK SPACE}run")


def _delivered(text: str, target: Target) -> str | None:
    if target is None:
        return text
    if isinstance(target, str | os.PathLike):
        write_text(target, text)
    else:
        target.write(text)
    return None
