"""The studio: ask a question, see the reasoning, edit it, then run the SQL."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import traitlets

from workbench.annotation.intercol_pairs import first_steps
from workbench.annotation.steps import single_line
from workbench.captioning.captions import Caption, caption
from workbench.database import Database
from workbench.datasets import Dataset, load_dataset
from workbench.datasets.own import save_example
from workbench.errors import InputError, Stopped, WorkbenchError
from workbench.functions import Function
from workbench.methods.answer import Answer, checked_text
from workbench.methods.asking import task_for
from workbench.methods.grounded.checks import Finding
from workbench.methods.options import DEFAULT_METHOD, Options
from workbench.methods.prefill import prefill
from workbench.methods.task import Method
from workbench.models import Model, Watch
from workbench.sql.text import one_line, with_line_breaks
from workbench.widgets.background import in_words
from workbench.widgets.panel import Fields, Panel, State
from workbench.widgets.parts.asking_form import AskingForm
from workbench.widgets.parts.database_picker import DatabasePicker
from workbench.widgets.parts.method_picker import MethodPicker, as_method
from workbench.widgets.parts.model_picker import ModelPicker
from workbench.widgets.parts.sample_picker import SamplePicker
from workbench.widgets.parts.schema_view import SchemaView
from workbench.widgets.parts.sql_editor import SqlEditor
from workbench.widgets.parts.step_editor import StepEditor, StepsShown
from workbench.widgets.parts.tree_view import TreeView
from workbench.widgets.resuming import earlier_screen
from workbench.widgets.state.asking import Asking, keywords_of
from workbench.widgets.state.shelf import Shelf
from workbench.widgets.state.trials import Trial, saved_sql, try_sql, warnings_about
from workbench.widgets.state.versions import History, Version, changes, effect_of, word_diff

_OWN_FILES = {"demonstration": "my_demonstrations.json", "question": "my_questions.json"}


class _Compared(NamedTuple):
    asking: Asking
    version: Version = Version()
    error: str = ""


@dataclass
class _Desk:
    """The work on one database."""

    history: History = field(default_factory=History)
    typed: tuple[str, str] = ("", "")  # the question and the evidence, while another database is on show
    result: Trial | None = None
    previews: dict[object, Trial] = field(default_factory=dict)  # by the answer's SQL and the steps up to the one shown
    compared: Sequence[_Compared] = ()
    compared_results: Sequence[Trial] = ()


def _as_answer(answer: object) -> Answer | None:
    if not isinstance(answer, Answer | None):
        raise InputError(f"Expected an answer from wb.ask, not {answer!r:.80}.")
    return answer


class Studio(Panel):
    """Ask a question, edit the model's steps and SQL, and run the query.

    It opens on `db` or, without one, on the databases and questions of `dataset`, by default the bundled set. `gold`
    is the right query for `question`, where you have it. The other arguments are those of `wb.ask`. The traits
    `question`, `evidence`, `method`, `sql` and `answer` are what is on the screen: set, observe or link them.
    """

    question = State()
    evidence = State()
    method = State(as_method, DEFAULT_METHOD)
    sql = State()
    answer = State(_as_answer, None)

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
        super().__init__(question=question, evidence=evidence)
        options = Options(method, shots, schema_format, seed, pool, switches, selection, **settings)
        self._databases = DatabasePicker(self, Shelf(dataset), db, self._switched)
        self._key = self._databases.key
        self._models, self._form = ModelPicker(self, model), AskingForm(self, options)
        self._methods, self._samples = MethodPicker(screen=self), SamplePicker(self)
        self._steps, self._editor = StepEditor(screen=self), SqlEditor(screen=self)
        self._schema, self._tree = SchemaView(self), TreeView(screen=self)
        task_for(question, self._db, replace(options, selection="random"), model)  # refuses what cannot be asked
        self._offer_saved()
        if gold:
            self._shelf.add_question(self._key, question, gold, self.evidence)
        self._desks: dict[str, _Desk] = {}
        self._tab = "Result"
        self._marked: tuple[Answer, int] | None = None
        self._captions: dict[str, Caption] = {}
        self._warned: tuple[object, list[Finding]] = None, []
        self._prefilled: object = None
        self.method = method
        traitlets.link((self, "method"), (self._methods, "value"))
        self._editor.observe(lambda _: setattr(self, "sql", self._editor.value), "value")
        self._steps.observe(self._steps_edited, "value")
        given = (question, gold, evidence, options.name, self._models.name, repr(sorted(self.drafts.items())))
        if earlier := earlier_screen(self, self._key, *given):
            self._take_over(earlier)
        self.refresh()

    def show(self, answer: Answer, step: int | None = None) -> "Studio":
        """Put an answer, with its settings, in the editor. `step`, from 0, is marked as the first that went wrong."""
        with self._changing():
            self._databases.choose(self._shelf.add(answer.task.db))
            self._switched()
            self._models.choose(answer.model)
            self._form.fill(answer.settings)
            self.method, self.question, self.evidence = answer.settings.method, answer.question, answer.task.evidence
            self._marked = None if step is None else (answer, step)
            self._go(Version.of(answer, self._asking()), is_new=True)
        return self

    # Asking

    def on_sample(self, argument: str) -> None:
        typed = self.question, self.evidence
        for sample in self._shelf.samples(self._key):
            if sample.question == self.drafts["sample"]:
                if self._is_question_own:
                    self.background.tell("The sample has replaced your question.", lambda: self._type(*typed))
                self._type(sample.question, sample.evidence)

    def on_ask(self, how: str) -> None:
        asking = self._asking_now()

        def ask() -> None:
            self._revise("Asking", asking, lambda watch: Version.of(asking.answer(watch.afresh(bool(how))), asking))

        if self._version.is_undone_by_asking(asking.question):
            text = "Ask starts from the question alone, so the model's own steps would come back."
            self.background.ask("You have edited the steps.", text, "Ask anyway", "Keep my steps", ask)
        else:
            ask()

    def on_apply(self, argument: str) -> None:
        asking, version = self._asking_now(), self._version
        self._revise("Applying the edits", asking, lambda watch: version.applied(asking, watch))

    def on_continue(self, key: str) -> None:
        asking, version, count = self._asking_now(), self._version, self._steps._place(key) + 1
        self._revise(f"Continuing from step {count}", asking, lambda watch: version.applied(asking, watch, count))

    def on_compare(self, argument: str) -> None:
        checked_text(self._asking_now().question, "The question")
        desk, askings = self._desk, [self._asking(method) for method in self._methods._offered.values()]

        def ask(asking: Asking, watch: Watch) -> _Compared:
            watch.on_text(f"[{asking.options.title}]\n")
            try:
                return _Compared(asking, Version.of(asking.answer(watch), asking))
            except Stopped:
                raise
            except Exception as error:
                return _Compared(asking, error=in_words(error))
            finally:
                watch.on_text("\n\n")

        def show(compared: list[_Compared]) -> None:
            desk.compared, desk.compared_results, self._tab = compared, (), "Methods"

        sends = dict.fromkeys(kind for asking in askings for kind in asking.sends)
        self._call("Comparing the methods", lambda watch: [ask(each, watch) for each in askings], show, list(sends))

    def on_open_compared(self, argument: str) -> None:
        asking, version, _ = self._desk.compared[int(argument)]
        self.method, self._tab = asking.options.method, "Result"
        self._go(version, is_new=True)

    # Moving through the history

    def on_undo(self, argument: str) -> None:
        self._go(self._version.parent)

    def on_redo(self, argument: str) -> None:
        self._go(self._desk.history.later)

    def on_restore(self, argument: str) -> None:
        self._go(self._desk.history.versions[int(argument)])

    # Running and looking

    def on_mend(self, sql: str) -> None:
        self._desk.history.is_typing = False
        self.sql = with_line_breaks(sql)
        self._desk.history.is_typing = False

    def on_run(self, argument: str) -> None:
        desk, db, sql, is_stale = self._desk, self._db, self.sql, self._version.is_sql_stale
        golds = () if is_stale else self._shelf.golds(self._key, self.question)

        def run() -> None:
            self.background.start(
                "Running",
                lambda watch: try_sql(db, sql.strip() and sql, watch, golds),
                lambda trial: setattr(desk, "result", trial),
                lane="query",
            )
            self._tab, desk.history.is_typing = "Result", False

        if is_stale:
            text = "Press Apply edits to have it follow them."
            self.background.ask(
                "This SQL is older than your edits to the steps.", text, "Run the old SQL", "Not now", run
            )
        else:
            run()

    def on_run_compared(self, argument: str) -> None:
        desk, db, compared = self._desk, self._db, self._desk.compared
        golds = self._shelf.golds(self._key, compared[0].asking.question)
        self.background.start(
            "Running",
            lambda watch: [try_sql(db, each.version.sql, watch, golds) for each in compared],
            lambda trials: setattr(desk, "compared_results", trials if desk.compared is compared else ()),
            lane="query",
        )

    def on_preview(self, key: str) -> None:
        version, count, previews = self._version, self._steps._place(key) + 1, self._desk.previews
        shown = self._preview_key(count)
        if previews.pop(shown, None):
            return
        asking = self._asking_now()
        self._call(
            f"Running step {count}",
            lambda watch: try_sql(asking.db, version.sql_upto(count, asking, watch), watch),
            lambda trial: previews.update({shown: trial}),
            asking.sends,
        )

    def on_explain(self, argument: str) -> None:
        sql, model = self.sql, self._models.model
        self._call(
            "Explaining",
            lambda watch: caption(sql, model, watch=watch),
            lambda made: self._captions.update({sql: made}),
            ["your SQL"],
        )

    def on_save(self, kind: str) -> None:
        question, sql, db, key, version = single_line(self.question), self.sql, self._db, self._key, self._version
        path, evidence = Path(_OWN_FILES[kind]).resolve(), self.evidence.strip()
        if not question:
            raise InputError("Type the question that this SQL answers, and then save.")
        # Steps without columns may be no sub-questions, so a demonstration's are then made by rule.
        keeps_steps = kind == "demonstration" and version.answer and version.answer.has_columns
        steps = [(step.question, step.columns) for step in version.steps if keeps_steps]

        def save() -> None:
            count = save_example(path, question, sql, db, steps, evidence)
            said = f"Saved “{question}” as number {count} of {path}. wb.load_dataset({path.name!r}) opens it."
            if kind == "question":
                self._shelf.add_question(key, question, sql, evidence)
            elif self._form.pool is None or self._form.pool.path == path:
                self._form.offer_pool(load_dataset(path), is_ticked=True)
                said += " Prompts for other questions now show it, so they run live."
            self.background.tell(said)

        def save_unless_there() -> None:
            earlier = saved_sql(path, question, db) or (self._shelf.golds(key, question) if kind == "question" else ())
            if earlier and one_line(sql) not in map(one_line, earlier):
                has = "a gold query" if kind == "question" else "a saved query"
                self.background.ask(
                    f"This question already has {has}:", one_line(earlier[0]), "Replace it", "Keep it", save
                )
            else:
                save()

        if version.sql_question not in ("", question):
            title, text = "This SQL was written for another question:", version.sql_question
        elif version.is_sql_stale:
            title, text = "This SQL is older than your edits to the steps.", "Press Apply edits to have it follow them."
        else:
            return save_unless_there()
        self.background.ask(title, text, "Save it anyway", "Do not save", save_unless_there)

    def on_tab(self, name: str) -> None:
        self._tab = name

    def render(self) -> str:
        desk, version, answer = self._desk, self._version, self._version.answer
        shown = {"Result": True, "Tree": self.sql, "Prompt": answer, "Reply": answer}
        shown |= {"History": desk.history.versions, "Python": desk.history.versions, "Methods": desk.compared}
        tabs = [name for name, is_shown in shown.items() if is_shown]
        tab = self._tab if self._tab in tabs else "Result"
        keys = map(self._preview_key, range(1, len(version.steps) + 1))
        effect = effect_of(answer)
        steps_shown = StepsShown(
            marked=self._marked[1] if self._marked and self._marked[0] is answer else None,
            previews={at: desk.previews[key] for at, key in enumerate(keys) if key in desk.previews},
            queries=version.step_queries,
            changes=effect.steps,
            is_edited=version.has_unapplied_edits,
            has_own_sql=answer is not None and self.sql == with_line_breaks(answer.sql or ""),
        )
        return self._page(
            "studio.html",
            **{"studio": self, "db": self._db, "desk": desk, "version": version, "tabs": tabs, "tab": tab},
            steps=self._steps._markup(answer.has_columns, steps_shown) if answer and answer.has_steps else "",
            schema=self._schema._markup(first_steps(version.steps)),
            golds=self._shelf.golds(self._key, self.question),
            is_other_question=answer and single_line(self.question) != answer.question,
            effect=effect,
            method_title=Options(self.method).title,
            caption=self._captions.get(self.sql),
            warnings=self._warned[1],
            **{"word_diff": word_diff, "changes": changes},
            python=version.python(self._shelf.code(self._db)),
        )

    @property
    def _shelf(self) -> Shelf:
        return self._databases.shelf

    @property
    def _db(self) -> Database:
        return self._shelf.database(self._key)

    @property
    def _desk(self) -> _Desk:
        return self._desks.setdefault(self._key, _Desk())

    @property
    def _version(self) -> Version:
        return self._desk.history.current

    @property
    def _is_question_own(self) -> bool:
        """Whether it has been typed, and is kept nowhere else."""
        known = [version.question for version in self._desk.history.versions]
        known += [sample.question for sample in self._shelf.samples(self._key)]
        return single_line(self.question) not in ("", *map(single_line, known))

    def _offer_saved(self) -> None:
        """The files that the Save buttons wrote, in an earlier kernel too."""
        for kind, name in _OWN_FILES.items():
            try:
                if Path(name).exists() and kind == "question":
                    self._shelf.add_dataset(load_dataset(Path(name).resolve()))
                elif Path(name).exists() and self._form.pool is None:
                    self._form.offer_pool(load_dataset(Path(name).resolve()), is_ticked=False)
            except WorkbenchError as error:
                self.background.tell(f"{name} is not listed. {error}")

    def _take_over(self, earlier: "Studio") -> None:
        self._databases.take_over(earlier._databases)
        self._models.take_over(earlier._models)
        self._key, self._desks, self._tab = earlier._key, earlier._desks, earlier._tab
        if isinstance(earlier.method, str):
            self.method = earlier.method
        self._type(earlier.question, earlier.evidence)
        self._go(None, keeps_question=True)

    def _asking(self, method: Method | str | None = None) -> Asking:
        """What the fields say now."""
        setup, model_code = self._models.code
        options, setup_code = self._form.options(method or self.method), (*setup, f"db = {self._shelf.code(self._db)}")
        question, evidence = single_line(self.question), self.evidence.strip()
        return Asking(question, evidence, self._db, options, self._models.model, setup_code, model_code)

    def _asking_now(self) -> Asking:
        """For a button, which takes a method of the user's as it was last defined."""
        self._methods._follow_definitions()
        return self._asking()

    def _preview_key(self, count: int) -> object:
        return self.answer and self.answer.sql, self._version.steps[:count]

    def _call(self, label: str, work: Callable[[Watch], Any], done: Callable[[Any], object], sends: list[str]) -> None:
        is_fresh = self._models.is_fresh
        self.background.start(label, lambda watch: work(watch.afresh(is_fresh)), done, sends=sends)

    def _revise(self, label: str, asking: Asking, make: Callable[[Watch], Version]) -> None:
        desk, before = self._desk, self._version

        def show(version: Version) -> None:
            edited = desk.history.current
            self._samples.forget()
            if desk is not self._desk:
                desk.history.add(version)
                return
            if edited is not before:
                self.background.tell("The answer has replaced what you edited meanwhile.", lambda: self._go(edited))
            if single_line(self.question) == asking.question != version.question:
                self.question = version.question
            self._go(version, is_new=True, keeps_question=True)

        self._call(label, make, show, asking.sends)
        self._tab = self._tab.replace("Methods", "Result")

    def _go(self, version: Version | None, is_new: bool = False, keeps_question: bool = False) -> None:
        """Put a version on the screen. Its question comes with it, unless the user has typed another."""
        history = self._desk.history
        follows = not keeps_question and not self._is_question_own
        if version and is_new:
            history.add(version)
        else:
            history.go_to(version)
        version = history.current
        with self.hold_trait_notifications():  # so that an observer of one finds the others new too
            if follows and version.asking:
                self._type(version.question, version.asking.evidence)
            self._steps.value, self.sql, self.answer = version.steps, version.sql, version.answer

    def _type(self, question: str, evidence: str) -> None:
        self.question, self.evidence = question, evidence

    def _switched(self) -> None:
        """A question that was typed and not asked goes along to a database that has none."""
        if self._databases.key != self._key:
            typed, goes_along = (self.question, self.evidence), self._is_question_own
            self._desk.typed, self._key = typed, self._databases.key
            self._type(*(typed if goes_along and not self._desk.typed[0] else self._desk.typed))
            self._go(None, keeps_question=True)

    def _take(self, fields: Fields) -> None:
        self._type(fields.get("question", self.question), fields.get("evidence", self.evidence))
        if "question" in fields and not self.background.shown:
            self._read_schema_ahead()

    @traitlets.observe("sql")
    def _sql_edited(self, change: object) -> None:
        if self.sql != self._version.sql:
            self._desk.history.add(self._version.with_sql(self.sql, self.question), is_typed=True)

    def _steps_edited(self, change: object) -> None:
        steps, label = self._steps.value, self._steps._last_edit
        if steps != self._version.steps:
            self._desk.history.add(replace(self._version, label=label, steps=steps), label.startswith("Edited"))

    @traitlets.observe("answer")
    def _answer_set(self, change: object) -> None:
        if self.answer is None and self._version.answer:
            self._go(Version(), is_new=True)
        elif self.answer is not self._version.answer:
            self.show(self.answer)

    def _publish(self) -> None:
        db, sql, question = self._db, self.sql, self._version.sql_question
        self._editor.db = self._steps.db = self._schema.value = db
        self._editor.value = self._tree.value = sql
        self._samples.follow(self._shelf.samples(self._key), self._models.name, self._asking, self._models.is_fresh)
        if self._warned[0] != (db, sql):
            found: list[Finding] = []
            self._warned = (db, sql), found
            self.background.start(
                "", lambda watch: warnings_about(sql, question, db), found.extend, lane="warnings", aside=True
            )

    def _read_schema_ahead(self) -> None:
        """A local model reads the demonstrations and the schema while the user is still typing."""
        with suppress(WorkbenchError):  # Ask says what is wrong
            asking = replace(self._asking(), question="", evidence="")
            if asking != self._prefilled and asking.options.is_ours and self._is_question_own:
                self._prefilled, keywords = asking, keywords_of(asking.options)
                self.background.start(
                    "",
                    lambda watch: prefill(asking.db, model=asking.model, watch=watch, **keywords),
                    lane="ahead",
                    aside=True,
                )
