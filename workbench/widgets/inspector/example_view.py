"""The example on show: opening it, and the sections that it is made of."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.datasets import Example
from workbench.display.case_view import evidence, python_for
from workbench.inspection.case import Case
from workbench.models import Watch
from workbench.widgets.inspector.listing import neighbour
from workbench.widgets.inspector.section import Section

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


class ExampleView(Section):
    """Follows the screen's `example`. Each of `sections` draws a part of it, below the question and the diagnosis."""

    lane = "case"

    def __init__(self, screen: "InspectorPanel", sections: Sequence[Callable[[], Markup]]) -> None:
        super().__init__(screen)
        self._sections = sections
        self.shown: Case | None = None
        self.evidence: dict[str, Markup] = {}
        self._opening: Example | None = None

    def on_diagnose_again(self, index: str) -> None:
        self.inspection.forget(int(index))
        if int(index) == self.screen.example:
            self._open(self.inspection.example(int(index)))

    def opened(self, is_same_run: bool) -> None:
        self._cancel()
        self.shown = None

    def follow(self, index: int | None) -> None:
        """Start on the example that has been asked for, unless it is on show with its present gold query."""
        wanted = None if index is None else self.inspection.example(index)
        if wanted is not None and wanted == self._opening:
            return
        if wanted is None:
            self.shown = None
        if wanted is None or (self.shown and self.shown.example == wanted):
            self._cancel()
        else:
            self.screen.listing.turn_to(index)
            self._open(wanted)

    def markup(self) -> Markup:
        listed, index = self.screen.listing.listed(), self.screen.example
        return self._page(
            "inspector_example.html",
            inspection=self.inspection,
            case=self.shown,
            index=index,
            listed=listed,
            has_neighbour={way: neighbour(listed, index, way) is not None for way in (-1, 1)},
            sections=[draw() for draw in self._sections] if self.shown else [],
            python=python_for(self.inspection, self.shown) if self.shown else "",
            status=self.status(),
        )

    def _open(self, example: Example) -> None:
        inspection, index = self.inspection, example.index

        def prepare(watch: Watch) -> tuple[Case, dict[str, Markup]]:
            case = inspection.case(index)
            return case, evidence(inspection, case, interactive=True)

        def show(prepared: tuple[Case, dict[str, Markup]]) -> None:
            (self.shown, self.evidence), self._opening = prepared, None

        def go_back() -> None:
            """After a failure or Stop. A job that was cancelled leaves the screen alone."""
            if self._opening is None:
                return
            self._opening = None
            if self.shown and self.shown.example != inspection.example(self.shown.example.index):
                self.shown = None  # its gold has been corrected since
            self.screen.example = self.shown.example.index if self.shown else None

        self._cancel()
        self._opening = example
        self.start(f"Opening #{index}", prepare, show, undone=go_back, gives_way=True)

    def _cancel(self) -> None:
        self._opening = None
        self.background.stop(self.lane)
