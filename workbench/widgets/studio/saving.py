"""Saving the question and the SQL on the screen to the user's own files, and offering what those hold."""

from pathlib import Path

from workbench.annotation.steps import single_line
from workbench.datasets import load_dataset
from workbench.datasets.own import save_example
from workbench.errors import InputError, WorkbenchError
from workbench.sql.text import one_line
from workbench.widgets.state.trials import saved_sql
from workbench.widgets.studio.workspace import Section

_FILES = {"demonstration": "my_demonstrations.json", "question": "my_questions.json"}


class Saving(Section):
    def offer_saved(self) -> None:
        """The files that the Save buttons wrote, in an earlier kernel too."""
        for kind, name in _FILES.items():
            path = Path(name).resolve()
            try:
                if path.exists() and kind == "question":
                    self.studio.shelf.add_dataset(load_dataset(path))
                elif path.exists() and self.studio.form.pool is None:
                    self.studio.form.offer_pool(load_dataset(path), is_ticked=False)
            except WorkbenchError as error:
                self.background.tell(f"{name} is not listed. {error}")

    def on_save(self, kind: str) -> None:
        studio, path = self.studio, Path(_FILES[kind]).resolve()
        question, evidence, sql = single_line(studio.question), studio.evidence.strip(), studio.sql
        db, key, version, form = studio.db, studio.db_key, studio.version, studio.form
        if not question:
            raise InputError("Type the question that this SQL answers, and then save.")
        # Steps without columns may be no sub-questions, so a demonstration's are then made by rule.
        keeps_steps = kind == "demonstration" and version.answer and version.answer.has_columns
        steps = [(step.question, step.columns) for step in version.steps if keeps_steps]

        def save() -> None:
            count = save_example(path, question, sql, db, steps, evidence)
            said = f"Saved “{question}” as number {count} of {path}. wb.load_dataset({path.name!r}) opens it."
            if kind == "question":
                studio.shelf.add_question(key, question, sql, evidence)
            elif form.pool is None or form.pool.path == path:
                form.offer_pool(load_dataset(path), is_ticked=True)
                said += " Prompts for other questions now show it, so they run live."
            self.background.tell(said)

        def save_unless_there() -> None:
            earlier = saved_sql(path, question, db) or (studio.shelf.golds(key, question) if kind == "question" else ())
            if earlier and one_line(sql) not in map(one_line, earlier):
                title = f"This question already has a {'gold' if kind == 'question' else 'saved'} query:"
                self.background.ask(title, one_line(earlier[0]), "Replace it", "Keep it", save)
            else:
                save()

        if version.sql_question not in ("", question):
            title, text = "This SQL was written for another question:", version.sql_question
        elif version.is_sql_stale:
            title, text = "This SQL is older than your edits to the steps.", "Press Apply edits to have it follow them."
        else:
            return save_unless_there()
        self.background.ask(title, text, "Save it anyway", "Do not save", save_unless_there)
