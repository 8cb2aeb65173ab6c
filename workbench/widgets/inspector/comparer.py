"""Comparing the run on show with another on the same examples."""

from markupsafe import Markup

from workbench.display.case_view import two_runs
from workbench.metrics.statistics import Comparison
from workbench.models import Watch
from workbench.runs.run import Run
from workbench.widgets.inspector.section import Section


class Comparer(Section):
    lane = "comparing"
    source = ""
    comparison: Comparison | None = None
    _other: Run | None = None

    def on_compare(self, found: str) -> None:
        self._compare(found or self.drafts.get("compare", ""))
        self.drafts["find"] = ""

    def opened(self, is_same_run: bool) -> None:
        source = self.source if is_same_run else ""
        self._show("", None, None)
        self._compare(source)

    def rescored(self) -> None:
        self._compare(self.source)

    def markup(self) -> Markup:
        return self._page("comparison.html", comparison=self.comparison, other=self._other, status=self.status())

    def both_queries(self) -> Markup:
        return two_runs(self.inspection, self.case, self._other) if self._other else Markup()

    def _compare(self, source: str) -> None:
        inspection = self.inspection

        def compare(watch: Watch) -> tuple[Run, Comparison]:
            other = self.screen.chooser.runs.load(source)
            comparison = inspection.compare(other)
            return inspection.corrections.applied_to(other), comparison

        if source:
            self.start("Comparing", compare, lambda found: self._show(source, *found), gives_way=True)
        else:
            self.background.stop(self.lane)
            self._show("", None, None)

    def _show(self, source: str, other: Run | None, comparison: Comparison | None) -> None:
        is_another = source != self.source
        self.source, self._other, self.comparison = source, other, comparison
        if is_another:
            self.screen.listing.compared()
