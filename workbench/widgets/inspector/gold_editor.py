"""Correcting an example's gold query."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.errors import InputError
from workbench.models import Watch
from workbench.sql.text import with_line_breaks
from workbench.widgets.inspector.section import Section
from workbench.widgets.panel import Fields
from workbench.widgets.parts.sql_editor import SqlEditor

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


class GoldEditor(Section):
    lane = "rescoring"

    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self._editor = SqlEditor(screen=screen)
        self._shown: tuple[str, int] | None = None  # a data set's fingerprint, and an example's index
        self._typed: dict[tuple[str, int], str] = {}

    def on_correct_gold(self, index: str) -> None:
        self._save(int(index), self._editor.value)

    def on_restore_gold(self, argument: str) -> None:
        index = int(argument)
        if corrected := self.inspection.corrections.golds.get(index):
            self._typed[self.inspection.dataset.fingerprint, index] = corrected[0]  # so that it can be saved again
            self._save(index, None)

    def markup(self) -> Markup:
        case, dataset = self.case, self.inspection.dataset
        mended = next((doubt.mended for doubt in case.doubts if doubt.mended and not case.original), None)
        self._shown, self._editor.db = (dataset.fingerprint, case.example.index), dataset.database(case.example.db_id)
        self._editor.value = self._typed.get(self._shown, with_line_breaks(mended or case.gold))
        return self._page(
            "gold_editor.html",
            case=case,
            editor=self._editor._markup(),
            is_suggested=mended and self._shown not in self._typed,
            is_typed=self._shown in self._typed,
            is_rescored=self.inspection.metric in self.inspection.corrections.scores,
            status=self.status(),
        )

    def _save(self, index: int, sql: str | None) -> None:
        inspection = self.inspection
        seen = inspection.example(index).golds

        def save(watch: Watch) -> None:
            inspection.refresh()
            if inspection.example(index).golds != seen:
                raise InputError(
                    "Nothing was saved, because another notebook has changed this gold query. "
                    "Its version is shown above. Press the button again to replace it."
                )
            inspection.correct_gold(index, sql)

        self.start("Rescoring", save, lambda _: None)

    def _take(self, fields: Fields) -> None:
        if self._shown and "sql" in fields:
            self._typed[self._shown] = fields["sql"]
