"""`workbench lesson`: hand out and grade a lesson of your own."""

import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Hand out and grade a lesson of your own.")

LessonPath = Annotated[str, typer.Argument(help="A lesson's TOML file, or a bundled lesson's number.")]
_COLUMNS = "Where the table's columns have other names"


@app.command()
def notebook(
    lesson: LessonPath,
    out: Annotated[Path | None, typer.Option(help="By default beside the lesson, under its name.")] = None,
    checks: Annotated[bool, typer.Option(help="--no-checks keeps the solutions from the students.")] = True,
) -> None:
    """Make the students' notebook, and list the files to hand out with it."""
    from workbench.course.lesson import Lesson

    written, *needed = Lesson(lesson).notebook(out or Path(lesson).with_suffix(".ipynb"), checks=checks)
    typer.echo(f"Wrote {written}")
    if needed:
        typer.echo("Hand it out with these, placed as they are from the notebook's folder:")
        typer.echo("".join(f"  {os.path.relpath(path, written.parent)}\n" for path in needed), nl=False)


@app.command()
def record(
    lesson: LessonPath,
    model: Annotated[str | None, typer.Option(help="Such as openai:NAME; by default the local model.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="May be repeated; by default grounded.")] = None,
    question: Annotated[list[str] | None, typer.Option(help="One more question. May be repeated.")] = None,
) -> None:
    """Record a model's replies to the lesson's questions, so that the class needs no model."""
    from workbench.course.lesson import Lesson

    typer.echo(f"Wrote {Lesson(lesson).record(model, method or ['grounded'], question or ())}")


@app.command()
def grade(
    lesson: LessonPath,
    answers: Annotated[Path, typer.Argument(help="A CSV, TSV or XLSX file, or a folder of notebooks.")],
    out: Annotated[Path | None, typer.Option(help="A CSV or XLSX file for the gradebook.")] = None,
    student: Annotated[str, typer.Option(help="Who answered.", rich_help_panel=_COLUMNS)] = "student",
    exercise: Annotated[str, typer.Option(help="The exercise's number.", rich_help_panel=_COLUMNS)] = "exercise",
    sql: Annotated[str, typer.Option(help="The answer, or such as 'Response {}'.", rich_help_panel=_COLUMNS)] = "sql",
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252; by default UTF-8.")] = None,
    delimiter: Annotated[str | None, typer.Option(help="One character, or tab.")] = None,
    quoted: Annotated[bool | None, typer.Option(help="Whether quotes enclose a cell, where that is unclear.")] = None,
) -> None:
    """Grade a class, and show its common mistakes."""
    from workbench.course.lesson import Lesson

    opened = Lesson(lesson)
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    grades = opened.grade(
        answers, student=student, exercise=exercise, sql=sql, encoding=encoding, delimiter=delimiter, quoted=quoted
    )
    book, mistakes = opened.gradebook(grades, out), opened.mistakes(grades)
    typer.echo(f"Students: {len(book)}. Right answers: {grades['correct'].sum()} of {len(grades)}.")
    if len(mistakes):
        typer.echo(mistakes.drop(columns="example").to_string(index=False))
