"""Correcting an example's gold query, and the run's scores under the corrected ones beside the original."""

from typing import Any

from markupsafe import Markup

from workbench.inspection.corrected_golds import Golds
from workbench.inspection.inspection import Case, Inspection
from workbench.models import Watch
from workbench.sql.text import with_line_breaks
from workbench.widgets.panel import Fields, Panel
from workbench.widgets.parts.sql_editor import SqlEditor

_LANE = "rescoring"
Scores = dict[Any, dict[Any, Any]]  # by metric: original, corrected and changed


class GoldEditor(Panel):
    def __init__(self, screen: Panel) -> None:
        super().__init__(screen)
        self._editor = SqlEditor(screen=screen)
        self._inspection: Inspection | None = None
        self._shown: tuple[str, int] | None = None  # a data set's fingerprint, and an example's index
        self._typed: dict[tuple[str, int], str] = {}
        self._corrected: Golds = {}
        self._scores: Scores = {}

    def follow(self, inspection: Inspection) -> None:
        self.background.stop(_LANE)
        self._inspection, self._corrected, self._scores = inspection, inspection.corrected_golds(), {}
        if self._corrected:
            self._rescore()

    def on_correct_gold(self, index: str) -> None:
        self._rescore(int(index), self._editor.value)

    def on_restore_gold(self, argument: str) -> None:
        index = int(argument)
        if self._inspection and index in self._corrected:
            self._typed[self._inspection.dataset.fingerprint, index] = self._corrected[index][0]  # to save again
            self._rescore(index, None)

    def _rescore(self, index: int | None = None, sql: str | None = None) -> None:
        if (inspection := self._inspection) is None:
            return

        def work(watch: Watch) -> tuple[Golds, Scores]:
            if index is not None:
                inspection.correct_gold(index, sql)
            corrected = inspection.corrected_golds()
            return corrected, inspection.rescored().to_dict("index") if corrected else {}

        def show(found: tuple[Golds, Scores]) -> None:
            self._corrected, self._scores = found

        self.background.start("Rescoring", work, show, lane=_LANE)

    def _take(self, fields: Fields) -> None:
        if self._shown and "sql" in fields:
            self._typed[self._shown] = fields["sql"]

    def _markup(self, inspection: Inspection, case: Case) -> Markup:
        example, mended = case.example, [doubt.mended for doubt in case.doubts if doubt.mended]
        corrected = self._corrected.get(example.index, ())
        self._shown, self._editor.db = (
            (inspection.dataset.fingerprint, example.index),
            inspection.dataset.database(example.db_id),
        )
        self._editor.value = self._typed.get(self._shown, with_line_breaks((*corrected, *mended, case.gold)[0]))
        return self._page(
            "gold_editor.html",
            **{"index": example.index, "corrected": corrected, "editor": self._editor._markup()},
            is_suggested=mended and not corrected and self._shown not in self._typed,
            is_typed=self._shown in self._typed,
            verdict_changes=example.index in self._scores.get(inspection.metric, {}).get("changed", ()),
        )

    def _scores_markup(self) -> Markup:
        return self._page("rescored.html", scores=self._scores, corrected=self._corrected)
