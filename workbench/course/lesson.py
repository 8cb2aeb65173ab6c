"""A lesson, as students and teachers use it."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.annotation.steps import Step
from workbench.course.checks import check
from workbench.course.exercises import Exercise, Feedback
from workbench.course.lesson_file import read_lesson
from workbench.course.mending import Mend, mend
from workbench.course.relevance import columns_read
from workbench.database import Database, shown
from workbench.database.tabular.reading import Reading
from workbench.errors import InputError, ModelError
from workbench.files import shipped, write_text
from workbench.live_files import is_database
from workbench.methods import METHODS
from workbench.methods.answer import Answer
from workbench.methods.asking import ask
from workbench.methods.options import DEFAULT_METHOD
from workbench.models import Model, load_model
from workbench.models.recorded import Recorder, Recording
from workbench.spreadsheets import write_table

if TYPE_CHECKING:
    import pandas as pd


class Lesson:
    """The exercises of a lesson: the path of your own TOML file, or a number from 1 to 5 for a bundled one."""

    def __init__(self, number: int | str | os.PathLike[str]) -> None:
        if isinstance(number, str | os.PathLike) and not str(number).isdecimal():
            self.path, self._number = Path(number).expanduser().resolve(), None
        else:
            self.path, self._number = shipped("data") / "course" / f"lesson_{number}.toml", number
            if not self.path.exists():
                raise InputError(f"The lessons are numbered from 1 to 5, not {number!r}. Or give a lesson file's path.")
        self._file = read_lesson(self.path)
        self._replies = self.path.with_suffix(".replies.jsonl")

    def check(self, exercise: int, answer: Any) -> Feedback:
        """Check one answer. The feedback has `correct`, `message`, `cause`, `caution` and `counterexample`."""
        asked = self._exercise(exercise)
        feedback = check(asked, answer)
        return replace(feedback, columns_read=columns_read(asked, answer)) if feedback.counterexample else feedback

    def mend(self, answer: Answer, steps: Iterable[Step | str], solution: str) -> Mend:
        """Run `answer.edit(steps)` for a student, and check the new SQL against `solution`. It downloads no model.

        The result has the new `answer` and its `feedback`.
        """
        return mend(answer, steps, solution)

    def database(self, exercise: int = 1) -> Database:
        """The database that an exercise is on."""
        return self._exercise(exercise).db

    def solutions(self) -> "pd.DataFrame":
        """For the teacher: each question with its solution, a common mistake, and what the checker says to that."""
        from workbench.course.solutions import Solutions

        rows = [
            (
                each.question,
                each.solution,
                each.mistake,
                "" if each.mistake is None else check(each, each.mistake).message,
            )
            for each in self._file.exercises
        ]
        columns = ["task", "solution", "mistake", "feedback on it"]
        return Solutions(rows, index=range(1, len(rows) + 1), columns=columns, dtype=object)

    def notebook(self, path: str | os.PathLike[str], *, checks: bool = True) -> list[Path]:
        """Write the students' notebook, and list the files to hand out. It never replaces a file.

        With `checks=False` the notebook only runs each answer, so the lesson file and its solutions stay with you.
        """
        from workbench.course.student_notebooks import from_folder, student_notebook

        path = Path(path).expanduser().resolve()
        if path.suffix != ".ipynb" or path.exists():
            raise InputError(f"{path} exists already, or does not end in .ipynb. Delete it, or choose another name.")
        opened_as = str(self._number or from_folder(self.path, path.parent)) if checks else None
        shows_model = checks and self._replies.exists()
        write_text(path, student_notebook(self._file, opened_as, path.parent, shows_model))
        if not checks:
            return [path, *self._databases]
        if self._number:
            return [path]
        return [path, self.path, *self._databases, *([self._replies] if shows_model else [])]

    def grade(
        self,
        answers: "str | os.PathLike[str] | pd.DataFrame",
        *,
        student: str = "student",
        exercise: str = "exercise",
        sql: str = "sql",
        encoding: str | None = None,
        delimiter: str | None = None,
        quoted: bool | None = None,
    ) -> "pd.DataFrame":
        """A row for each answer in a CSV, TSV or XLSX file, a DataFrame, or a folder of notebooks, which are never run.

        `student`, `exercise` and `sql` name the columns. Where each exercise has its own, write `sql="Response {}"`.
        """
        import pandas as pd

        from workbench.course.answer_sheets import Headings, read_frame, read_sheet
        from workbench.course.grading import graded
        from workbench.course.submissions import read_submissions

        headings, questions = Headings(student, exercise, sql), [each.question for each in self._file.exercises]
        if isinstance(answers, pd.DataFrame):
            handed = read_frame(answers, headings, questions)
        elif not (path := Path(answers).expanduser()).exists():
            raise InputError(f"{shown(path)} does not exist.")
        elif is_database(path):
            raise InputError(f"{path.name} is a database, where the students' answers are expected.")
        elif path.is_dir() or path.suffix == ".ipynb":
            handed = read_submissions(path.resolve(), str(self._number or self.path.stem), questions, self._databases)
        else:
            handed = read_sheet(
                path, headings, Reading(encoding=encoding, delimiter=delimiter, quoted=quoted), questions
            )
        grades = graded(self._file.exercises, handed)
        if len(unplaced := grades["message"][grades["exercise"].isna()]):
            print(f"Answers that count for no exercise: {len(unplaced)}. {unplaced.iloc[0]}", file=sys.stderr)
        grades.attrs["source"] = None if isinstance(answers, pd.DataFrame) else str(path.resolve())
        return grades

    def mistakes(self, grades: "pd.DataFrame") -> "pd.DataFrame":
        """The class's wrong answers by exercise and cause, the most common first, each with its most common example."""
        from workbench.course.grading import common_mistakes

        return common_mistakes(grades)

    def gradebook(self, grades: "pd.DataFrame", path: str | os.PathLike[str] | None = None) -> "pd.DataFrame":
        """A row for each student, also written to `path`, a CSV or XLSX file in which students' text stays text."""
        from workbench.course.gradebook_view import Gradebook
        from workbench.course.grading import gradebook

        book = gradebook(grades, len(self._file.exercises))
        if path is not None:
            inputs = [grades.attrs.get("source"), *map(str, self._databases)]
            if str(Path(path).expanduser().resolve()) in inputs:
                raise InputError(f"{path} holds the answers or the database, and will not be overwritten.")
            write_table(path, book)
        return Gradebook(book)

    def record(
        self,
        model: Model | str | None = None,
        methods: Iterable[Any] = (DEFAULT_METHOD,),
        questions: Iterable[str] = (),
    ) -> Path:
        """Put each query exercise, and any other `questions`, to a model, and save its replies beside the lesson."""
        if self._number:
            raise InputError("Replies are recorded beside a lesson file of your own.")
        recorder = Recorder(load_model(model))
        if self._replies.exists() and (earlier := Recording(self._replies)).id == recorder.id:
            recorder.stored.update(earlier.stored)
        asked: list[int | str] = [n for n, each in enumerate(self._file.exercises, 1) if each.kind == "query"]
        asked += [questions] if isinstance(questions, str) else questions
        for method in [methods] if isinstance(methods, str) or callable(methods) else methods:
            for question in asked:
                self._ask(question, method, recorder)
        recorder.save(self._replies)
        return self._replies

    @property
    def model(self) -> Model:
        """The replies that `record` saved, as a model for `wb.ask` or the studio. It never goes online."""
        return Recording(self._replies)

    def ask(self, question: int | str, method: Any = None) -> Answer:
        """The recorded answer to an exercise, given by its number, or to another question that was recorded.

        Without a `method`, it is that of whichever of ours was recorded.
        """
        model = self.model
        for each in [] if method else reversed(METHODS):
            with suppress(ModelError):
                return self._ask(question, each, model)
        return self._ask(question, method or DEFAULT_METHOD, model)

    @property
    def _databases(self) -> list[Path]:
        return list(dict.fromkeys(each.db.path for each in self._file.exercises if each.db.path))

    def _ask(self, question: int | str, method: Any, model: Model) -> Answer:
        if isinstance(question, str):
            return ask(question, self.database(), method, model)
        return ask(self._exercise(question).question, self.database(question), method, model)

    def _exercise(self, number: int) -> Exercise:
        if number not in range(1, len(self._file.exercises) + 1):
            raise InputError(
                f"This lesson's exercises are numbered from 1 to {len(self._file.exercises)}, not {number!r}."
            )
        return self._file.exercises[int(number) - 1]

    def __repr__(self) -> str:
        return f"<Lesson {self._file.title}: {len(self._file.exercises)} exercises>"
