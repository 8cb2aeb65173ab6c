"""Choosing the run to inspect: from the list, by a search or from a file. Also its metric and its name."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.datasets import load_dataset
from workbench.datasets.catalog import BENCHMARKS
from workbench.errors import InputError
from workbench.inspection.inspection import Inspection
from workbench.inspection.metrics import deciding_metrics
from workbench.models import DEFAULT_MODEL, Watch
from workbench.runs.loading import load_run
from workbench.runs.predictions import run_of_predictions
from workbench.runs.questions import run_questions
from workbench.runs.run import Run
from workbench.runs.store import name_run
from workbench.widgets.inspector.run_list import RunList, grouped, title
from workbench.widgets.inspector.section import Section
from workbench.widgets.panel import typed_path

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel

Source = Inspection | Run | str | os.PathLike[str] | None

_MATCHES_SHOWN = 8


class RunChooser(Section):
    lane = "opening"

    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self.runs, self.source = RunList(), ""
        self.drafts.update(path="", dataset="", split="dev", find="")

    def load(self, source: Source) -> None:
        """Without a source, it opens recorded replies to the bundled questions."""

        def get(watch: Watch) -> Inspection | Run:
            if source is None:
                return run_questions("teaching", model=DEFAULT_MODEL, watch=watch, on_progress=self.as_notices(watch))
            return source if isinstance(source, Inspection | Run) else load_run(source)

        self._open(get)

    def on_run(self, found: str) -> None:
        if source := found or self.drafts.get("run"):
            self.drafts["find"] = ""
            self._open(lambda watch: self.runs.load(source), source)

    def on_first_match(self, argument: str) -> None:
        if self.drafts["find"].strip() and (matches := self.runs.find(self.drafts["find"])):
            self.on_run(matches[0].source)

    def on_file(self, argument: str) -> None:
        path, dataset, split = (typed_path(self.drafts[name]) for name in ("path", "dataset", "split"))
        if not path:
            raise InputError("Give the path of a prediction file or a results file.")

        def read(watch: Watch) -> Run:
            if not dataset:
                return load_run(path)
            data = load_dataset(dataset, split or "dev")
            return run_of_predictions(path, data, watch=watch, on_progress=self.as_notices(watch))

        self._open(read, label=f"Opening {Path(path).name}")

    def on_metric(self, argument: str) -> None:
        run, metric = self.inspection.run, self.drafts["metric"]
        self._open(lambda watch: Inspection(run, metric), self.source)

    def on_name(self, run_id: str) -> None:
        if (name := self.drafts.get(f"name {run_id}")) is not None:
            name_run(run_id, name)
            del self.drafts[f"name {run_id}"]
            self.runs.refresh()
            self.inspection.refresh()

    def markup(self) -> Markup:
        inspection, runs = self.screen.inspection, self.runs.find()
        fingerprint = inspection.run.settings["fingerprint"] if inspection else None
        comparable = [run for run in runs if run.settings["fingerprint"] == fingerprint and run.source != self.source]
        matches = self.runs.find(self.drafts["find"]) if self.drafts["find"].strip() else None
        return self._page(
            "inspector_runs.html",
            inspection=inspection,
            source=self.source,
            runs=grouped(runs),
            comparable=grouped(comparable),
            compared_with=self.screen.comparer.source,
            matches=matches,
            most=_MATCHES_SHOWN,
            title=title,
            can_compare={run.source for run in comparable},
            name=next((run.name for run in runs if run.source == self.source), ""),
            can_name=self.runs.is_stored(self.source),
            datasets=list(BENCHMARKS),
            status=self.status(),
        )

    def _open(self, get: Callable[[Watch], Inspection | Run], source: str = "", label: str = "") -> None:
        """The run on show stays usable meanwhile. One with a `label` takes long, and no later choice cancels it."""
        metric = self.screen.inspection.metric if self.screen.inspection else ""

        def prepare(watch: Watch) -> Inspection:
            try:
                got = get(watch)
            finally:  # also after a failure, so that another run can be chosen
                self.runs.refresh()
            if isinstance(got, Inspection):
                got.refresh()
                return got
            return Inspection(got, metric) if metric in deciding_metrics(got) else Inspection(got)

        def show(inspection: Inspection) -> None:
            self.source = source or self.runs.add(inspection.run)
            self.screen.show(inspection)

        self.start(label or "Opening the run", prepare, show, undone=self.screen.keep_run, gives_way=not label)
