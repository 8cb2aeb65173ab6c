"""The notebook that a teacher hands out."""

import json
import os
from pathlib import Path

from workbench.course.lesson_file import LessonFile
from workbench.course.markdown import as_written
from workbench.course.notebook_answers import cell_id
from workbench.database import Database

_PYTHON_BLANKS = {"decomposition": '[\n    # ("a sub-question", "table (column, column)"),\n]', "number": "None"}
_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
_HOW = (
    "Run each cell with **Shift+Enter**, starting with the first. Write each answer in its exercise's own cell, "
    "and save the notebook to hand it in. To try a query, add a cell that starts with `%%sql`."
)


def student_notebook(lesson: LessonFile, opened_as: str | None, folder: Path, shows_model: bool) -> str:
    """The notebook's JSON. With no `opened_as` it does without the lesson file, which holds the solutions."""
    from nbformat import v4

    used = list(dict.fromkeys(exercise.db for exercise in lesson.exercises))
    names = {db: "db" if len(used) == 1 else f"db_{number}" for number, db in enumerate(used, 1)}
    opening = ["import workbench as wb", "", "%load_ext workbench.course"]
    if opened_as:
        opening.append(f"lesson = wb.Lesson({opened_as})")
    for db, name in names.items():
        first = next(number for number, exercise in enumerate(lesson.exercises, 1) if exercise.db is db)
        opening.append(f"{name} = lesson.database({first})" if opened_as else f"{name} = {_opening(db, folder)}")
    top = filter(None, [f"# {lesson.title}", lesson.introduction.strip(), _HOW])
    cells = [v4.new_markdown_cell("\n\n".join(map(as_written, top))), v4.new_code_cell("\n".join(opening))]
    for db, name in names.items():
        cells += [v4.new_markdown_cell(f"The tables of `{db.name}`:"), v4.new_code_cell(f"{name}.schema")]
    for number, exercise in enumerate(lesson.exercises, 1):
        place = f", on `{exercise.db.name}`" if len(used) > 1 else ""
        text = f"**Exercise {number}**{place}. {as_written(exercise.question)}"
        if exercise.kind in ("impostor", "twin") and exercise.target not in exercise.question:
            text += f"\n\n```sql\n{exercise.target}\n```"
        if exercise.kind in _PYTHON_BLANKS:
            shown = f"lesson.check({number}, answer_{number})" if opened_as else f"answer_{number}"
            code = f"answer_{number} = {_PYTHON_BLANKS[exercise.kind]}\n{shown}"
        else:
            magic = "%%sql" if opened_as or len(used) == 1 else f"%%sql {names[exercise.db]}"
            code = f"{magic} --exercise {number}\n\n"  # IPython refuses a cell with no line below its magic
        cells += [v4.new_markdown_cell(text), v4.new_code_cell(code, id=cell_id(number))]
        if shows_model and exercise.kind == "query":
            cells.append(v4.new_code_cell(f"lesson.ask({number})  # how a language model answered"))
    return v4.writes(v4.new_notebook(cells=cells, metadata=_KERNEL)) + "\n"


def _opening(db: Database, folder: Path) -> str:
    keywords = "".join(f", {name}={value!r}" for name, value in db.reading.items())
    return f"wb.Database({from_folder(db.path, folder) if db.path else repr(db.source)}{keywords})"


def from_folder(path: Path, folder: Path) -> str:
    """A path as Python text that holds on a student's machine, whatever its system."""
    return json.dumps(Path(os.path.relpath(path, folder)).as_posix(), ensure_ascii=False)
