"""A class's answers from a table: a row for each answer, or a row for each student and a column for each exercise."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from workbench.course.sql_cells import from_source
from workbench.database.tabular.grids import read_grids
from workbench.database.tabular.reading import Reading
from workbench.errors import InputError

_ROWS_ABOVE_THE_HEADER = 20
_NUMBERED = re.compile(r"(\D*?)(\d{1,4})(?:[.,]0+)?(?!\d|[.,]\d)(\D.*)?", re.DOTALL)


class Handed(NamedTuple):
    student: str
    exercise: int | None
    answer: Any
    problem: str = ""  # why the answer could not be read


@dataclass(frozen=True)
class Headings:
    """What the columns are called. `sql` has `{}` for the exercise's number where each has a column of its own."""

    student: str = "student"
    exercise: str = "exercise"
    sql: str = "sql"


def read_sheet(path: Path, headings: Headings, reading: Reading, questions: Sequence[str]) -> list[Handed]:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.name} is in a spreadsheet format that is not read. Save it as XLSX or CSV.")
    sheets = [(grid.place, grid.cells) for grid in read_grids(path, reading)]
    return _answers(sheets or [(path.name, pd.DataFrame())], headings, questions)


def read_frame(frame: pd.DataFrame, headings: Headings, questions: Sequence[str]) -> list[Handed]:
    cells = pd.DataFrame([frame.columns, *frame.itertuples(index=False)], index=range(1, len(frame) + 2), dtype=object)
    return _answers([("The table", cells)], headings, questions)


def _answers(sheets: list[tuple[str, pd.DataFrame]], headings: Headings, questions: Sequence[str]) -> list[Handed]:
    """From every sheet that has the students' column. A title may stand above the header."""
    found, first_rows = None, []
    for place, cells in sheets:
        rows = [(number, row) for number, *row in cells.fillna("").itertuples() if any(map(_text, row))]
        first_rows += [row for _, row in rows[:_ROWS_ABOVE_THE_HEADER]]
        for start, (_, header) in enumerate(rows[:_ROWS_ABOVE_THE_HEADER]):
            if _name(headings.student) in map(_name, header) and sum(map(bool, map(_text, header))) > 1:
                found = [*(found or []), *_below(header, rows[start + 1 :], place, headings, questions)]
                break
    if found is None:
        header = max(first_rows, key=lambda row: sum(map(bool, map(_text, row))), default=[])
        raise _no_column(sheets[0][0], "student", headings.student, header)
    if not found:
        raise InputError(f"{sheets[0][0]} has no answers below its header.")
    return found


def _below(
    header: list[Any], rows: list[tuple[int, list[Any]]], place: str, headings: Headings, questions: Sequence[str]
) -> Iterator[Handed]:
    names = list(map(_name, header))

    def position(keyword: str) -> int:
        heading = getattr(headings, keyword)
        if names.count(_name(heading)) > 1:
            raise InputError(f"{place} has more than one column called {heading!r}. Rename all but one.")
        if _name(heading) not in names:
            raise _no_column(place, keyword, heading, header)
        return names.index(_name(heading))

    is_long = "{}" not in headings.sql and not {_name(headings.exercise), _name(headings.sql)}.isdisjoint(names)
    who, what, which = position("student"), is_long and position("sql"), is_long and position("exercise")
    own_columns = {} if is_long else _exercise_columns(header, place, headings, questions)
    width = max(column for column, name in enumerate(names, 1) if name)
    for number, row in rows:
        if list(map(_name, row)) == names:  # two exports were pasted together
            continue
        if any(map(_text, row[width:])):
            raise InputError(
                f"{place}, row {number}, has more cells than the header. "
                "Put its query in double quotes, or give that column a heading."
            )
        if not (student := _text(row[who])):
            raise InputError(f"{place}, row {number}, has no {headings.student}. Fill it in, or delete the row.")
        if is_long:
            exercise = _exercise_number(_text(row[which]), questions)
            problem = "" if exercise else f"Row {number} names no exercise of this lesson: {_text(row[which])!r}."
            yield Handed(student, exercise, _answer(row[what]), problem)
        yield from (Handed(student, exercise, _answer(row[column])) for exercise, column in own_columns.items())


def _exercise_columns(header: list[Any], place: str, headings: Headings, questions: Sequence[str]) -> dict[int, int]:
    """A form heads each column with its question, and a quiz with a word and a number."""
    asked, patterns = list(map(_name, questions)), defaultdict[str, dict[int, int]](dict)
    for column, name in enumerate(map(_name, header)):
        if name in asked:
            patterns["the question"][asked.index(name) + 1] = column
        elif (match := _NUMBERED.fullmatch(name)) and 1 <= int(match[2]) <= len(questions):
            # After the number may come the question's own words, which differ from column to column.
            pattern = match[1] + "{}" + ((match[3] or "") if int(match[2]) in patterns[match[1] + "{}"] else "")
            patterns[pattern][int(match[2])] = column
    if "{}" in headings.sql:
        patterns = defaultdict(dict, {name: own for name, own in patterns.items() if name == _name(headings.sql)})
    if len(patterns) > 1:
        choices = " or ".join(f'sql="{name}"' for name in patterns if "{}" in name)
        raise InputError(f"{place} has several numbered sets of columns. Say which holds the answers: {choices}.")
    if not patterns:
        raise _no_column(place, "sql", headings.sql, header)
    return next(iter(patterns.values()))


def _exercise_number(text: str, questions: Sequence[str]) -> int | None:
    """From `3`, `3.0`, `Q3`, `Exercise 3`, or the question itself."""
    asked = list(map(_name, questions))
    if _name(text) in asked:
        return asked.index(_name(text)) + 1
    match = _NUMBERED.fullmatch(text)
    is_one_number = match and not re.search(r"\d", match[3] or "") and match[1].strip() != "-"
    return int(match[2]) if match and is_one_number and 1 <= int(match[2]) <= len(questions) else None


def _no_column(place: str, keyword: str, heading: str, header: list[Any]) -> InputError:
    names = ", ".join(repr(_text(name)[:40]) for name in header[:30] if _text(name)) or "none"
    return InputError(
        f'{place} has no column {heading!r}. Its columns are {names}. Name the right one with {keyword}="…" '
        f"(--{keyword} on the command line)."
    )


def _answer(cell: Any) -> Any:
    """A student may paste a notebook's whole cell into a form."""
    pasted = from_source(cell) if isinstance(cell, str) else None
    return pasted.sql if pasted else cell


def _text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _name(cell: Any) -> str:
    return " ".join(_text(cell).casefold().split())
