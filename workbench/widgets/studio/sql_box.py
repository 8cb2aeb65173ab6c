"""The SQL: editing, checking, running and explaining it."""

from workbench.captioning.captions import Caption, caption
from workbench.methods.grounded.checks import Finding
from workbench.sql.text import with_line_breaks
from workbench.widgets.parts.sql_editor import SqlEditor
from workbench.widgets.state.trials import try_sql, warnings_about
from workbench.widgets.studio.workspace import Section, Workspace


class SqlBox(Section):
    def __init__(self, studio: Workspace) -> None:
        super().__init__(studio)
        self.editor = SqlEditor(screen=studio)
        self.captions: dict[str, Caption] = {}  # by their SQL
        self.warnings: list[Finding] = []
        self._checked: object = None
        self.editor.observe(lambda _: setattr(studio, "sql", self.editor.value), "value")
        studio.observe(self._keep_edit, "sql")

    def on_mend(self, sql: str) -> None:
        """The mend is a version of its own, apart from what was typed before and after it."""
        self.studio.history.end_typing()
        self.studio.sql = with_line_breaks(sql)
        self.studio.history.end_typing()

    def on_run(self, argument: str) -> None:
        studio = self.studio
        work, db, sql, is_stale = studio.work, studio.db, studio.sql, studio.version.is_sql_stale
        golds = () if is_stale else studio.golds(studio.question)

        def run() -> None:
            self.background.start(
                "Running",
                lambda watch: try_sql(db, sql if sql.strip() else None, watch, golds),
                lambda trial: setattr(work, "result", trial),
                lane="query",
            )
            studio.tab = "Result"
            work.history.end_typing()

        if is_stale:
            title, text = "This SQL is older than your edits to the steps.", "Press Apply edits to have it follow them."
            self.background.ask(title, text, "Run the old SQL", "Not now", run)
        else:
            run()

    def on_explain(self, argument: str) -> None:
        sql, model = self.studio.sql, self.studio.models.model
        self.studio.call_model(
            "Explaining",
            lambda watch: caption(sql, model, watch=watch),
            lambda made: self.captions.update({sql: made}),
            ["your SQL"],
        )

    def _publish(self) -> None:
        db, sql, question = self.studio.db, self.studio.sql, self.studio.version.sql_question
        self.editor.db, self.editor.value = db, sql
        if self._checked != (db, sql):
            self._checked, self.warnings = (db, sql), []
            self.background.start(
                "", lambda watch: warnings_about(sql, question, db), self.warnings.extend, lane="warnings", aside=True
            )

    def _keep_edit(self, change: object) -> None:
        studio = self.studio
        if studio.sql != studio.version.sql:
            studio.history.add(studio.version.with_sql(studio.sql, studio.question), is_typed=True)
