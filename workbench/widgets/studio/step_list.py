"""The answer's steps: applying the user's edits, and showing a step's rows."""

from dataclasses import replace

from markupsafe import Markup

from workbench.methods.answer import Answer
from workbench.sql.text import with_line_breaks
from workbench.widgets.parts.step_editor import StepsShown
from workbench.widgets.state.trials import try_sql
from workbench.widgets.state.versions import Effect
from workbench.widgets.studio.workspace import Section, Workspace


class StepList(Section):
    def __init__(self, studio: Workspace) -> None:
        super().__init__(studio)
        self.marked: tuple[Answer, int | None] | None = None  # an answer, and the first of its steps that went wrong
        self._editor = studio.step_editor
        self._editor.observe(self._keep_edit, "value")

    def on_apply(self, argument: str) -> None:
        asking, version = self.studio.latest_asking(), self.studio.version
        self.studio.make_version("Applying the edits", asking, lambda watch: version.applied(asking, watch))

    def on_continue(self, key: str) -> None:
        asking, version, count = self.studio.latest_asking(), self.studio.version, self._editor._place(key) + 1
        label = f"Continuing from step {count}"
        self.studio.make_version(label, asking, lambda watch: version.applied(asking, watch, count))

    def on_preview(self, key: str) -> None:
        version, count, previews = self.studio.version, self._editor._place(key) + 1, self.studio.work.previews
        preview = self._preview_key(count)
        if previews.pop(preview, None):
            return
        asking = self.studio.latest_asking()
        self.studio.call_model(
            f"Running step {count}",
            lambda watch: try_sql(asking.db, version.sql_upto(count, asking, watch), watch),
            lambda trial: previews.update({preview: trial}),
            asking.sends,
        )

    def markup(self, effect: Effect) -> Markup:
        version, previews, answer = self.studio.version, self.studio.work.previews, self.studio.version.answer
        if answer is None or not answer.has_steps:
            return Markup()
        keys = map(self._preview_key, range(1, len(version.steps) + 1))
        shown = StepsShown(
            marked=self.marked[1] if self.marked and self.marked[0] is answer else None,
            previews={at: previews[key] for at, key in enumerate(keys) if key in previews},
            queries=version.step_queries,
            changes=effect.steps,
            is_edited=version.has_unapplied_edits,
            has_own_sql=self.studio.sql == with_line_breaks(answer.sql or ""),
        )
        return self._editor._markup(answer.has_columns, shown)

    def _preview_key(self, count: int) -> object:
        version = self.studio.version
        return version.answer and version.answer.sql, version.steps[:count]

    def _keep_edit(self, change: object) -> None:
        steps, label, version = self._editor.value, self._editor._last_edit, self.studio.version
        if steps != version.steps:
            self.studio.history.add(replace(version, label=label, steps=steps), is_typed=label.startswith("Edited"))
