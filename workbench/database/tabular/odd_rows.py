"""Rows that may be no data: units under the header, footnotes, and sums of other rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import takewhile

import numpy as np
import pandas as pd

from workbench.database.tabular.column_types import Typed, as_text, is_gap, kind_of
from workbench.database.tabular.grids import Grid

_ROWS_SEARCHED = 50
_SIGN = re.compile(r"[(\[].*[)\]]|\W+")
_PROSE = re.compile(r"^\W|:( |$)|\w{4}\.$|(\S+ ){3}")


def remarks(body: pd.DataFrame, grid: Grid) -> Iterator[tuple[int, str, bool]]:
    """Each row's number, what it may be, and whether the file's layout leaves no doubt of that."""
    if len(body) < 2 or body.shape[1] < 2:
        return
    first, below = body.iloc[0], body.iloc[1:_ROWS_SEARCHED]
    data = [key for key in body.columns if (own := [c for c in below[key] if not is_gap(c)]) and all(map(kind_of, own))]
    words = [as_text(first[key]) for key in data if not is_gap(first[key])]
    if words and not any(map(kind_of, first)):
        are_signs = all(_SIGN.fullmatch(as_text(cell)) for cell in first if not is_gap(cell))
        if are_signs or len(words) > 1 or first.iloc[0] == "" or _SIGN.fullmatch(words[0]):
            yield body.index[0], "units or a second header", are_signs and len(words) > 1
    end = body.tail(_ROWS_SEARCHED)

    def is_lone(number: int) -> bool:
        label, *others = (as_text(cell) for cell in end.loc[number])
        is_labelled = label.endswith(":") and not any(others[1:])
        return is_labelled or (bool(label) and not kind_of(label) and not any(others))

    closing = list(takewhile(is_lone, end.index[::-1]))[::-1]
    if closing and len(table := end.loc[: closing[0] - 1]):
        is_apart = closing[0] - table.index[-1] > 1
        is_usual = any(_PROSE.search(as_text(cell)) and not kind_of(cell) for cell in table.iloc[:, 0])
        for number in closing:
            text = as_text(end.loc[number].iloc[0])
            signs = [is_apart, text in grid.last_lines, bool(_PROSE.search(text)) and not is_usual]
            if any(signs):
                yield number, "a footnote", is_apart and signs[2]


def totals(body: pd.DataFrame, columns: Mapping[str, Typed]) -> list[int]:
    """Rows that add up others. Small numbers do so by chance, so a short sum needs a second sign."""

    def is_called_total(place: int) -> bool:
        return any(re.search(r"(?i)total\b", as_text(cell)) for cell in body.iloc[place])

    def has_a_gap(place: int) -> bool:
        near = body.iloc[max(0, place - 3) : place] if place else body.iloc[1:4]
        return bool(((body.iloc[place] == "") & (near != "").all()).any())

    numbers = [np.array(own.values, dtype=float) for own in columns.values() if "numbers" in own.meaning[:13]]
    numbers = [values for values in numbers if np.count_nonzero(np.nan_to_num(values)) > 1]
    sums = [dict(_sums(values)) for values in numbers]
    found = {len(body) - 1} if len(body) > 1 and is_called_total(-1) and has_a_gap(len(body) - 1) else set()
    for place, votes in Counter(place for own in sums for place in own).items():
        weight = max(own.get(place, 0) for own in sums)
        amounts = sum(not np.isnan(values[place]) for values in numbers)
        if (
            weight >= 3
            or (weight == 2 and 2 * votes > amounts)
            or (weight and has_a_gap(place))
            or (
                (weight or votes == amounts)
                and (is_called_total(place) or body.iloc[place, 0] == "" != body.iloc[0, 0])
            )
        ):
            found.add(place)
    return [body.index[place] for place in sorted(found)]


def _sums(column: np.ndarray) -> Iterator[tuple[int, int]]:
    """The place of each value that sums others, and from 0 to 3 how unlikely that is to be chance."""
    places = np.flatnonzero(np.nan_to_num(column))
    values, last = column[places], len(places) - 1
    slack = np.minimum(0.051, np.abs(values) / 1000) if (values % 1).any() else np.zeros(len(values))
    before = np.cumsum(values) - values
    if last >= 2 and abs(values[0] - values[1:].sum()) <= slack[0] and not places[0]:
        yield 0, 3 if last >= 3 and values[0] > 20 else 1
    if last >= 2 and abs(values[last] - before[last] / last) <= slack[last] and np.ptp(values):  # a mean
        yield places[last], 1
    matches = np.flatnonzero(np.abs(values - before) <= slack)
    if last > 2 and (np.diff(values) == values[0]).all():  # the rows' numbers, of which the third sums two
        return
    if len(matches) and matches[-1] == last:
        is_a_count = last == 2 and values[1] == 2 * values[0]  # 1, 2, 3 or 10, 20, 30
        yield places[last], 0 if is_a_count or last == 1 else 3 if last >= 3 and abs(values[last]) > 20 else 2
    elif last > 2 and last - 1 in matches and abs(values[last] - values[last - 1] / (last - 1)) <= 0.051:  # sum, mean
        yield from ((place, 3) for place in places[-2:])
    elif len(matches):
        subtotals, start, running = {}, 0, 0.0
        out_of_reach = float(values.max()) + 1 if values.min() > 0 else float("inf")
        for place, (value, allowed) in enumerate(zip(values.tolist(), slack.tolist(), strict=True)):
            if place > start and abs(value - running) <= allowed:
                subtotals[place], start, running = place - start, place + 1, 0.0
            elif (running := running + value) > out_of_reach:
                break
        if start == last and abs(values[last] - values[list(subtotals)].sum()) <= slack[last]:
            subtotals[last] = len(subtotals)
        # Groups that are each closed by their sum, right to the end, are hardly chance.
        is_closed = last in subtotals and sum(size > 1 for size in subtotals.values()) > 1
        for place, size in subtotals.items():
            yield places[place], 3 if is_closed or (size > 2 and abs(values[place]) > 100) else int(size > 1)
