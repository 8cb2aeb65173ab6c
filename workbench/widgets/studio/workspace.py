"""What the studio's sections share: the database, the settings, and the version that is on show."""

import os
from collections.abc import Callable
from typing import Any

import traitlets

from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.methods.answer import Answer
from workbench.methods.options import DEFAULT_METHOD, Options
from workbench.methods.replay import editable_fields
from workbench.methods.task import Method
from workbench.models import Model, Watch
from workbench.widgets.panel import Panel, State
from workbench.widgets.parts.asking_form import AskingForm
from workbench.widgets.parts.database_picker import DatabasePicker
from workbench.widgets.parts.method_picker import MethodPicker, as_method
from workbench.widgets.parts.model_picker import ModelPicker
from workbench.widgets.parts.sample_picker import SamplePicker
from workbench.widgets.parts.step_editor import StepEditor
from workbench.widgets.state.asking import Asking
from workbench.widgets.state.shelf import Shelf
from workbench.widgets.state.versions import History, Version
from workbench.widgets.state.work import Work


def _as_answer(answer: object) -> Answer | None:
    if not isinstance(answer, Answer | None):
        raise InputError(f"Expected an answer from wb.ask, not {answer!r:.80}.")
    return answer


class Workspace(Panel):
    question = State()
    evidence = State()
    method = State(as_method, DEFAULT_METHOD)
    sql = State()
    answer = State(_as_answer, None)

    def __init__(
        self,
        db: Database | str | os.PathLike[str] | None,
        dataset: Dataset | None,
        model: Model | str | None,
        options: Options,
    ) -> None:
        super().__init__()
        self.databases = DatabasePicker(self, Shelf(dataset), db, self.follow_database)
        self.models, self.methods = ModelPicker(self, model), MethodPicker(screen=self)
        self.form, self.samples = AskingForm(self, options), SamplePicker(self)
        self.step_editor = StepEditor(screen=self)
        self.db_key, self.tab = self.databases.key, "Result"
        self.works: dict[str, Work] = {}  # by their databases' keys
        self.method = options.method
        traitlets.link((self, "method"), (self.methods, "value"))

    @property
    def shelf(self) -> Shelf:
        return self.databases.shelf

    @property
    def db(self) -> Database:
        return self.shelf.database(self.db_key)

    @property
    def work(self) -> Work:
        return self.works.setdefault(self.db_key, Work())

    @property
    def history(self) -> History:
        return self.work.history

    @property
    def version(self) -> Version:
        return self.history.current

    @property
    def is_question_unsaved(self) -> bool:
        """Whether it has been typed, and is kept nowhere else."""
        known = [version.question for version in self.history.versions]
        known += [sample.question for sample in self.shelf.samples(self.db_key)]
        return single_line(self.question) not in ("", *map(single_line, known))

    def golds(self, question: str) -> tuple[str, ...]:
        return self.shelf.golds(self.db_key, question)

    def set_question(self, question: str, evidence: str) -> None:
        self.question, self.evidence = question, evidence

    def asking(self, method: Method | str | None = None) -> Asking:
        """What the fields say now."""
        setup, model_code = self.models.code
        options, setup_code = self.form.options(method or self.method), (*setup, f"db = {self.shelf.code(self.db)}")
        question, evidence = single_line(self.question), self.evidence.strip()
        return Asking(question, evidence, self.db, options, self.models.model, setup_code, model_code)

    def latest_asking(self) -> Asking:
        """For a button, which takes a user's method as it was last defined."""
        self.methods._follow_definitions()
        return self.asking()

    def call_model(
        self, label: str, work: Callable[[Watch], Any], done: Callable[[Any], object], sends: list[str]
    ) -> None:
        is_fresh = self.models.is_fresh
        self.background.start(label, lambda watch: work(watch.afresh(is_fresh)), done, sends=sends)

    def make_version(
        self, label: str, asking: Asking, make: Callable[[Watch], Version], then: Callable[[], object] = lambda: None
    ) -> None:
        """Have the model make a version in the background. `then` is called once that is on the screen."""
        work, before = self.work, self.version

        def show(version: Version) -> None:
            edited = work.history.current
            self.samples.forget()
            if work is not self.work:
                work.history.add(version)
                return
            if single_line(self.question) == asking.question != version.question:
                self.question = version.question
            self.add_version(version, keeps_question=True)
            then()
            if edited is not before:
                self.background.tell("The answer has replaced what you edited meanwhile.", lambda: self.go_to(edited))

        self.call_model(label, make, show, asking.sends)
        if self.tab == "Methods":
            self.tab = "Result"

    def add_version(self, version: Version, keeps_question: bool = False) -> None:
        """An answer that has stages and no steps opens on its trace, as that is where it can be edited."""
        keeps_question = keeps_question or self.is_question_unsaved
        self.history.add(version)
        self.go_to(self.version, keeps_question)
        answer = version.answer
        if self.tab == "Result" and answer and not answer.has_steps and any(map(editable_fields, answer.trace)):
            self.tab = "Trace"

    def go_to(self, version: Version | None, keeps_question: bool = False) -> None:
        """Put a version on the screen. Its question comes with it, unless the user has typed another."""
        self.history.go_to(version)
        version = self.version
        with self.hold_trait_notifications():  # so that an observer of one finds the others new too
            if version.asking and not keeps_question and not self.is_question_unsaved:
                self.set_question(version.question, version.asking.evidence)
            self.step_editor.value, self.sql, self.answer = version.steps, version.sql, version.answer

    def follow_database(self) -> None:
        """A question that was typed and not asked goes along to a database that has none."""
        if self.databases.key != self.db_key:
            typed, goes_along = (self.question, self.evidence), self.is_question_unsaved
            self.work.typed, self.db_key = typed, self.databases.key
            self.set_question(*(typed if goes_along and not self.work.typed[0] else self.work.typed))
            self.go_to(self.version, keeps_question=True)

    def take_over(self, earlier: "Workspace") -> None:
        self.databases.take_over(earlier.databases)
        self.models.take_over(earlier.models)
        self.db_key, self.works, self.tab = earlier.db_key, earlier.works, earlier.tab
        if isinstance(earlier.method, str):
            self.method = earlier.method
        self.set_question(earlier.question, earlier.evidence)
        self.go_to(self.version, keeps_question=True)


class Section(Panel):
    """A region of the studio, with the actions of its buttons. The studio's templates draw it."""

    def __init__(self, studio: Workspace) -> None:
        super().__init__(studio)
        self.studio = studio
