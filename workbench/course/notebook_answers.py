"""The answers in one notebook that a student hands in. It is read and never run."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from workbench.course.sql_cells import QUERY_START, from_source
from workbench.course.typed import is_blank, literal

MAX_BYTES = 100_000_000

_HEADING = re.compile(r"^[#* ]*Exercise (\d{1,4})\b", re.MULTILINE)
_CELL_ID = re.compile(r"exercise-(\d{1,4})")
_ANSWER_NAME = re.compile(r"answer_(\d{1,4})")
_EXERCISE_IN_TEXT = re.compile(r"(?:\.check\(\s*|\banswer_)(\d{1,4})\b")


class Form(IntEnum):
    """How much a cell looks like one that was handed out, from least to most."""

    UNNUMBERED = 0  # %%sql
    CHECK = 1  # lesson.check(1, "…")
    VARIABLE = 2  # mine = "…", and then lesson.check(1, mine)
    NUMBERED = 3  # %%sql --exercise 1, or answer_1 = "…"


class Attempt(NamedTuple):
    exercise: int
    answer: Any
    form: Form
    problem: str = ""  # why the answer could not be read


class _Rank(NamedTuple):
    """Of the cells that answer an exercise, its own cell is the first with the highest rank."""

    has_its_id: bool
    is_under_its_heading: bool
    form: Form


@dataclass
class Notebook:
    answers: dict[int, Attempt] = field(default_factory=dict)
    lessons: set[str] = field(default_factory=set)  # the files or numbers that it opens
    text: str = ""  # of its Markdown cells
    problem: str = ""  # why none of it could be read

    @property
    def answered(self) -> int:
        return sum(not is_blank(each.answer) or bool(each.problem) for each in self.answers.values())


def cell_id(exercise: int) -> str:
    """Jupyter keeps a cell's id when the cell is edited or moved, and gives a copy another."""
    return f"exercise-{exercise}"


def read_notebook(path: Path) -> Notebook:
    try:
        if path.stat().st_size > MAX_BYTES:
            return Notebook(problem=f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        saved = json.loads(path.read_bytes())["cells"]
        cells = [(cell["cell_type"], "".join(cell["source"]), str(cell.get("id"))) for cell in saved]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return Notebook(problem=f"{path.name} cannot be read as a notebook.")
    notebook = Notebook(text="\n".join(source for kind, source, _ in cells if kind == "markdown"))
    ranked, values, heading = defaultdict[int, list[tuple[_Rank, Attempt]]](list), dict[str, ast.expr | None](), None
    for kind, source, saved_id in cells:
        if kind == "markdown" and (match := _HEADING.search(source)):
            heading = int(match[1])
        elif kind == "code":
            owner = int(match[1]) if (match := _CELL_ID.fullmatch(saved_id)) else None
            attempts = list(_attempts(source, owner, heading, values, notebook.lessons))
            for number in {each.exercise for each in attempts}:
                own = [each for each in attempts if each.exercise == number]
                rank = _Rank(number == owner, number == heading, max(each.form for each in own))
                ranked[number].append((rank, last_written(own)))
    notebook.answers = {number: _counted(own) for number, own in ranked.items()}
    return notebook


def last_written(attempts: list[Attempt]) -> Attempt:
    """A blank or unreadable attempt takes nothing away."""
    return max(reversed(attempts), key=lambda each: (not is_blank(each.answer), bool(each.problem)))


def _counted(ranked: list[tuple[_Rank, Attempt]]) -> Attempt:
    """The answer in the exercise's own cell. If that is blank or gone, the last attempt elsewhere."""
    ranked = [(rank, each) for rank, each in ranked if rank.form > Form.UNNUMBERED] or ranked
    rank, own = max(ranked, key=lambda pair: pair[0])
    attempts = [each for _, each in ranked]
    is_own_cell = rank > _Rank(False, False, Form.CHECK) and rank.form > Form.UNNUMBERED
    return last_written([*attempts, own] if is_own_cell else attempts)


def _attempts(
    source: str, owner: int | None, heading: int | None, values: dict[str, ast.expr | None], lessons: set[str]
) -> Iterator[Attempt]:
    """`owner` is the exercise that the cell was handed out for, and `heading` the one that it stands under."""
    if cell := from_source(source):
        if number := cell.exercise or owner:
            yield Attempt(number, cell.sql, Form.NUMBERED)
        elif heading:
            yield Attempt(heading, cell.sql, Form.UNNUMBERED)
    elif owner and re.match(QUERY_START, source.lstrip(), re.IGNORECASE):  # typed over the %%sql line
        yield Attempt(owner, source, Form.NUMBERED)
    else:
        yield from _attempts_in_python(source, values, lessons)


def _attempts_in_python(source: str, values: dict[str, ast.expr | None], lessons: set[str]) -> Iterator[Attempt]:
    """What `answer_3 = ...` and `lesson.check(3, ...)` give. `values` has what each name was last set to."""
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(TransformerManager().transform_cell(source.removeprefix("%%time\n"))).body
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        for number in _EXERCISE_IN_TEXT.findall(source):
            yield Attempt(int(number), None, Form.CHECK, "Its cell is not valid Python.")
        return

    def given(number: int, node: ast.expr, form: Form) -> Attempt:
        written = values.get(node.id) if isinstance(node, ast.Name) else node
        value = None if written is None else literal(written)
        if value is None and not isinstance(written, ast.Constant):
            return Attempt(number, None, form, "The answer is not written out, and a student's code is never run.")
        return Attempt(number, value, form)

    set_here = set[str]()
    for statement in statements:
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            called = getattr(call.func, "attr", getattr(call.func, "id", ""))
            arguments = [*call.args, *(each.value for each in sorted(call.keywords, key=lambda k: k.arg == "answer"))]
            if called == "Lesson":  # such as Lesson(folder / "week3.toml")
                parts = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
                lessons.update(PureWindowsPath(str(part)).stem for part in parts)
            elif called == "check" and len(arguments) == 2 and isinstance(number := literal(arguments[0]), int):
                is_set_here = isinstance(arguments[1], ast.Name) and arguments[1].id in set_here
                yield given(number, arguments[1], Form.VARIABLE if is_set_here else Form.CHECK)
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            value = values.get(statement.value.id) if isinstance(statement.value, ast.Name) else statement.value
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                if isinstance(target, ast.Name):
                    values[target.id] = None if isinstance(statement, ast.AugAssign) else value
                    set_here.add(target.id)
                    if named := _ANSWER_NAME.fullmatch(target.id):
                        yield given(int(named[1]), target, Form.NUMBERED)
