"""Opening an example's stored answer in the studio, and coming back."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.inspection.case import Case
from workbench.models import Watch
from workbench.runs.questions import answer_of, asked_with
from workbench.widgets.inspector.section import Section
from workbench.widgets.studio import Studio

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


class StudioLink(Section):
    lane = "studio"

    def __init__(self, screen: "InspectorPanel", show_studio: Callable[[Studio | None], None]) -> None:
        super().__init__(screen)
        self._show_studio = show_studio
        self._studios: dict[tuple[str, int], Studio] = {}  # kept, with the edits made in them
        self.in_studio: Case | None = None

    def on_correct(self, argument: str) -> None:
        inspection, case = self.inspection, self.case
        step, key = case.departure.step if case.departure else None, (inspection.run.id, case.example.index)

        def make_studio(watch: Watch) -> Studio:
            settings, dataset = asked_with(inspection.run), inspection.corrections.dataset
            settings["model"] = self.screen.given_model or settings["model"]
            answer = answer_of(inspection.result(case.example.index), dataset, settings)
            return Studio(answer.task.db, dataset=dataset, model=settings["model"]).show(answer, step)

        def show(studio: Studio) -> None:
            self.in_studio = case
            self._show_studio(self._studios.setdefault(key, studio))

        self.start("Opening the studio", lambda watch: self._studios.get(key) or make_studio(watch), show)

    def on_back(self, argument: str = "") -> None:
        self.in_studio = None
        self._show_studio(None)

    def opened(self, is_same_run: bool) -> None:
        if self.in_studio:
            self.on_back()
