"""The line that sums a run up, with the diagnosing of all its examples and the exports."""

from datetime import datetime
from pathlib import Path

from markupsafe import Markup

from workbench.display.report import export
from workbench.models import Watch
from workbench.widgets.inspector.messages import IN_SUMMARY
from workbench.widgets.inspector.section import Section


class Surveyor(Section):
    """Diagnoses the whole run in the background."""

    lane = "survey"
    is_done = False

    def on_survey(self, argument: str = "") -> None:
        inspection = self.inspection

        def survey(watch: Watch) -> None:
            report = self.as_notices(watch)
            for progress in inspection.survey():
                watch.raise_if_stopped()
                report(progress)

        self.is_done = False
        self.start("Examining", survey, lambda _: setattr(self, "is_done", True), gives_way=True)

    def opened(self, is_same_run: bool) -> None:
        self.on_survey()

    def rescored(self) -> None:
        if self.is_done or self.lane in self.background.jobs:  # and not after Stop
            self.on_survey()


class Summary(Section):
    lane = "exporting"

    def on_export(self, ending: str) -> None:
        inspection = self.inspection
        # A new name each time, since an earlier export may have been edited.
        path = Path(f"inspection-{inspection.run.id[:6]}-{datetime.now():%Y%m%d-%H%M%S}.{ending}").resolve()
        self.start("Exporting", lambda watch: export(inspection, path, watch), lambda _: self.tell(f"Saved {path}"))

    def markup(self) -> Markup:
        jobs = self.background.jobs
        return self._page(
            "inspector_summary.html",
            inspection=self.screen.inspection,
            foremost=next((lane for lane in IN_SUMMARY if lane in jobs and not jobs[lane].question), None),
            is_surveyed=self.screen.surveyor.is_done,
            status=self.status(),
        )
