"""The studio as a notebook shows it: its sections put together, with its history and its tabs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import traitlets

from workbench.annotation.intercol_pairs import first_steps
from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.datasets import Dataset
from workbench.functions import Function
from workbench.methods.answer import Answer
from workbench.methods.asking import task_for
from workbench.methods.options import DEFAULT_METHOD, Options, with_keywords_bound
from workbench.methods.task import Method
from workbench.models import Model
from workbench.widgets.parts.schema_view import SchemaView
from workbench.widgets.parts.tree_view import TreeView
from workbench.widgets.resuming import earlier_screen
from workbench.widgets.state.versions import Version, changes, effect_of
from workbench.widgets.studio.comparison import Comparison
from workbench.widgets.studio.question_box import QuestionBox
from workbench.widgets.studio.saving import Saving
from workbench.widgets.studio.sql_box import SqlBox
from workbench.widgets.studio.step_list import StepList
from workbench.widgets.studio.trace_editor import TraceEditor
from workbench.widgets.studio.workspace import Workspace


class Studio(Workspace):
    """Ask a question, edit the model's steps, stages and SQL, and run the query.

    It opens on `db`. Without one, it offers the databases and questions of `dataset`, by default the bundled set.
    `gold` is the right query for `question`, if you have it. The other arguments are those of `wb.ask`. The traits
    `question`, `evidence`, `method`, `sql` and `answer` are what is on the screen: set, observe or link them.
    """

    def __init__(
        self,
        db: Database | str | os.PathLike[str] | None = None,
        question: str = "",
        *,
        dataset: Dataset | None = None,
        gold: str | None = None,
        method: Method | str = DEFAULT_METHOD,
        model: Model | str | None = None,
        shots: int = 4,
        schema_format: str = "api_docs",
        seed: int = 0,
        pool: Dataset | None = None,
        switches: Mapping[str, bool] | None = None,
        selection: Function | str = "random",
        evidence: str = "",
        **settings: Any,
    ) -> None:
        settings |= {"method": method, "shots": shots, "schema_format": schema_format, "seed": seed, "pool": pool}
        options = Options(**with_keywords_bound(settings | {"switches": switches, "selection": selection}))
        super().__init__(db, dataset, model, options)
        self.set_question(question, evidence)
        task_for("?", self.db, replace(options, selection="random"), self.models.model)  # refuses what cannot be asked
        self._question_box, self._comparison, self._saving = QuestionBox(self), Comparison(self), Saving(self)
        self._steps, self._sql_box, self._trace = StepList(self), SqlBox(self), TraceEditor(self)
        self._schema, self._tree = SchemaView(self), TreeView(screen=self)
        self._saving.offer_saved()
        if gold:
            self.shelf.add_question(self.db_key, question, gold, self.evidence)
        given = (question, gold, evidence, options.name, self.models.name, repr(sorted(self.drafts.items())))
        if earlier := earlier_screen(self, self.db_key, *given):
            self.take_over(earlier)
            self._trace.forms = earlier._trace.forms
        self.refresh()

    def show(self, answer: Answer, step: int | None = None) -> "Studio":
        """Put an answer, with its settings, in the editor. `step`, from 0, is marked as the first that went wrong."""
        with self._changing():
            self.databases.choose(self.shelf.add(answer.task.db))
            self.follow_database()
            self.models.choose(answer.model)
            self.form.fill(answer.settings)
            self.method, self._steps.marked = answer.settings.method, (answer, step)
            self.set_question(answer.question, answer.task.evidence)
            self.add_version(Version.of(answer, self.asking()))
        return self

    def on_undo(self, argument: str) -> None:
        self.go_to(self.version.parent)

    def on_redo(self, argument: str) -> None:
        self.go_to(self.history.later)

    def on_restore(self, argument: str) -> None:
        self.go_to(self.history.versions[int(argument)])

    def on_tab(self, name: str) -> None:
        self.tab = name

    def render(self) -> str:
        work, version, answer = self.work, self.version, self.version.answer
        contents = {"Result": True, "Trace": answer, "Tree": self.sql}
        contents |= {"History": work.history.versions, "Python": work.history.versions, "Methods": work.compared}
        tabs = [name for name, content in contents.items() if content]
        tab, effect = self.tab if self.tab in tabs else "Result", effect_of(answer)
        trace = self._trace.markup() if tab == "Trace" else ""
        return self._page(
            "studio.html",
            studio=self,
            db=self.db,
            work=work,
            version=version,
            tabs=tabs,
            tab=tab,
            trace=trace,
            is_status_in_trace='data-key="status"' in trace,
            steps=self._steps.markup(effect),
            schema=self._schema._markup(first_steps(version.steps)),
            is_other_question=answer and single_line(self.question) != answer.question,
            effect=effect,
            chosen=Options(self.method),
            changes=changes,
        )

    @traitlets.observe("answer")
    def _answer_set(self, change: object) -> None:
        if self.answer is None and self.version.answer:
            self.add_version(Version())
        elif self.answer is not self.version.answer:
            self.show(self.answer)

    def _publish(self) -> None:
        self.step_editor.db = self._schema.value = self.db
        self._tree.value = self.sql
        self._sql_box._publish()
        self.samples.follow(self.shelf.samples(self.db_key), self.models.name, self.asking, self.models.is_fresh)
