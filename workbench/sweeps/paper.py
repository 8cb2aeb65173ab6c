"""A table as a paper prints it, in LaTeX or Markdown: each figure with its interval and its marks for significance."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

_MOST_DECIMALS = 4
_LEVELS = (0.05, 0.01)  # a star for each that the p-value is below
_IN_LATEX = str.maketrans(
    {
        **{each: f"\\{each}" for each in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex(
    table: pd.DataFrame, columns: Sequence[str] | None, remarks: Sequence[str], options: Mapping[str, Any]
) -> str:
    """The remarks are for the author, so they become comments."""
    cells = _cells(table, columns, _latex_text, lambda stars: f"$^{{{stars}}}$")
    alignment = "".join(_alignments(table, columns, options.get("index", True)))
    usual = {"caption": _latex_text(_full_caption(table, columns)) or None, "column_format": alignment}
    comments = "".join(f"% {_one_line(remark)}\n" for remark in remarks)
    return comments + cells.to_latex(**{**usual, **options, "escape": False})


def markdown(table: pd.DataFrame, columns: Sequence[str] | None, remarks: Sequence[str], index: bool) -> str:
    cells = _cells(table, columns, _markdown_text, _markdown_text)
    if index:
        cells = cells.reset_index(names="", allow_duplicates=True)
    rule = [":--" if side == "l" else "--:" for side in _alignments(table, columns, index)]
    lines: list[Any] = [cells.columns, rule, *cells.to_numpy()]
    rows = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    notes = map(_markdown_text, filter(None, [_full_caption(table, columns), *remarks]))
    return "\n\n".join([rows, *notes]) + "\n"


def caption(table: pd.DataFrame) -> str:
    """What the table measures, with a sentence for each term that it shows."""
    headings = [*table.columns, *table.index, *table.get("metric", ())]
    words = dict.fromkeys(re.findall(r"\w+", " ".join(map(str, headings))))
    terms = table.attrs.get("terms", {})
    return " ".join([table.attrs.get("caption", ""), *(terms[word] for word in words if word in terms)]).strip()


def number_writer(numbers: pd.Series) -> Callable[[Any], str]:
    """Writes each with as many decimals as any of them needs."""
    values = numbers.dropna()
    decimals = next((n for n in range(_MOST_DECIMALS) if values.round(n).equals(values)), _MOST_DECIMALS)
    least = 10.0**-decimals
    return lambda value: f"<{least:.{decimals}f}" if 0 < value < least else f"{value:.{decimals}f}"


def _shown(table: pd.DataFrame, columns: Sequence[str] | None) -> list[Any]:
    """By default all but the ends of intervals, empty columns, and the status where every row is done."""
    if columns is not None:
        return list(table[list(columns)])
    ends = {end for name in table for end in _interval_of(table, name)}
    is_done = "status" in table and table["status"].eq("done").all()
    hidden = ends | {"status"} if is_done else ends
    return [name for name in table if name not in hidden and table[name].notna().any()]


def _interval_of(table: pd.DataFrame, name: Hashable) -> list[str]:
    """The names of the two columns with a column's interval, or none."""
    starts = [f"{name} ", f"{name}_", ""] if name in ("accuracy", "mean") else [f"{name} ", f"{name}_"]
    pairs = ([f"{start}low", f"{start}high"] for start in starts)
    return next((pair for pair in pairs if pair[0] in table and pair[1] in table), [])


def _alignments(table: pd.DataFrame, columns: Sequence[str] | None, index: bool) -> list[str]:
    sides = ["r" if table[name].dtype.kind in "iuf" else "l" for name in _shown(table, columns)]
    return ["l", *sides] if index else sides


def _cells(
    table: pd.DataFrame, columns: Sequence[str] | None, escape: Callable[[str], str], raised: Callable[[str], str]
) -> pd.DataFrame:
    """The table as escaped text. `raised` writes a figure's stars."""
    cells = {}
    for name in _shown(table, columns):
        p_values = table.attrs.get("p_values", {}).get(name, {})
        cells[escape(_heading(name))] = [
            escape(figure) + (raised(stars) if (stars := _stars(p_values.get(label, 1))) else "") + interval
            for label, (figure, interval) in zip(table.index, _figures(table, name), strict=True)
        ]
    return pd.DataFrame(cells, index=[escape(_heading(label)) for label in table.index])


def _figures(table: pd.DataFrame, name: Any) -> list[tuple[str, str]]:
    """For each row, the column's value and its interval as text."""
    column, ends = table[name], _interval_of(table, name)
    if column.dtype.kind != "f":
        return [("" if pd.isna(value) is True else str(value), "") for value in column]
    if name == "p":
        return [("" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}", "") for p in column]
    write = number_writer(pd.concat([table[each] for each in (name, *ends)]))
    return [
        ("", "") if pd.isna(value) else (write(value), " [{}, {}]".format(*map(write, bounds)) if bounds else "")
        for value, *bounds in table[[name, *ends]].to_numpy()
    ]


def _stars(p_value: float) -> str:
    return "".join("*" for level in _LEVELS if p_value < level)


def _full_caption(table: pd.DataFrame, columns: Sequence[str] | None) -> str:
    shown = _shown(table, columns)
    sentences = [caption(table[shown])]
    if any(_interval_of(table, name) for name in shown):
        sentences.append("Brackets hold 95% intervals.")
    if any(table.attrs.get("p_values", {}).get(name) for name in shown):
        sentences.append(f"* p < {_LEVELS[0]}, ** p < {_LEVELS[1]}, {table.attrs['test']}.")
    return " ".join(filter(None, sentences))


def _heading(label: Hashable) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _latex_text(text: str) -> str:
    """At the start of a row, LaTeX would read [ or * as part of the line break before it."""
    return re.sub(r"^(?=[\[*])", "{}", _one_line(text).translate(_IN_LATEX))


def _markdown_text(text: str) -> str:
    """An underscore between letters is no markup, so names such as `least_to_most` stay as they are."""
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+]|^-(?= )", r"\\\g<0>", _one_line(text))
