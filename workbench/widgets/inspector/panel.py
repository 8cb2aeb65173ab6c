"""The inspector's panel. It holds the run and the example on show, and puts the sections together."""

import operator
import threading
from collections.abc import Callable
from typing import Any

import traitlets

from workbench.inspection.case import Case
from workbench.inspection.changes import watch_files
from workbench.inspection.corrected_golds import golds_file
from workbench.inspection.inspection import Inspection
from workbench.inspection.rescoring import Corrections
from workbench.models import Model
from workbench.runs.connection import store_path
from workbench.runs.loading import load_run
from workbench.runs.run import Run
from workbench.widgets.inspector.comparer import Comparer
from workbench.widgets.inspector.evidence_tabs import EvidenceTabs
from workbench.widgets.inspector.example_view import ExampleView
from workbench.widgets.inspector.explainer import Explainer
from workbench.widgets.inspector.gold_editor import GoldEditor
from workbench.widgets.inspector.label_editor import LabelEditor
from workbench.widgets.inspector.listing import Listing
from workbench.widgets.inspector.messages import Messages
from workbench.widgets.inspector.run_chooser import RunChooser, Source
from workbench.widgets.inspector.section import Section
from workbench.widgets.inspector.studio_link import StudioLink
from workbench.widgets.inspector.summary import Summary, Surveyor
from workbench.widgets.panel import Fields, Panel, State, script
from workbench.widgets.studio import Studio


def as_run(source: Source) -> Run | None:
    if isinstance(source, Inspection):
        return source.run
    return source if isinstance(source, Run | None) else load_run(source)


def as_index(index: Any) -> int | None:
    """An example stands for its index."""
    return None if index is None else operator.index(index.index if hasattr(index, "db_id") else index)


class InspectorPanel(Panel):
    _esm = script("inspector.js")

    run = State(as_run, None)
    example = State(as_index, None)  # the one asked for; `case` follows when it is ready

    def __init__(self, source: Source, model: Model | str | None, show_studio: Callable[[Studio | None], None]) -> None:
        super().__init__()
        self.inspection: Inspection | None = None
        self.given_model, self.messages = model, Messages(self.background)
        self._corrections: Corrections | None = None  # those that the sections have been told of
        self._expected: Run | None = None  # the value of `run` that needs no opening
        self._guess: int | None = None  # the first wrong example, before corrected golds are known
        self._unwatch = threading.Event()

        self.chooser, self.listing, self.comparer = RunChooser(self), Listing(self), Comparer(self)
        self.surveyor, self.summary = Surveyor(self), Summary(self)
        self.explainer, self.studio_link = Explainer(self), StudioLink(self, show_studio)
        of_an_example = [
            LabelEditor(self).markup,
            self.comparer.both_queries,
            EvidenceTabs(self).markup,
            GoldEditor(self).markup,
        ]
        self.example_view = ExampleView(self, of_an_example)
        self._sections = [each for each in self._panels if isinstance(each, Section)]

        with self._changing():
            if isinstance(source, Inspection | Run):
                # Both are set at once, so that they can be linked in the cell that makes the widget.
                self.run = self._expected = as_run(source)
                self.example = self._guess = _first_wrong(source)
            self.chooser.load(source)
            self.refresh()

    @property
    def case(self) -> Case | None:
        return self.example_view.shown

    def act(self, action: str = "", argument: str = "", fields: Fields | None = None) -> None:
        with self._changing():
            if action:
                self.messages.owner = next((each for each in self._sections if hasattr(each, f"on_{action}")), None)
            super().act(action, argument, fields)

    def show(self, inspection: Inspection) -> None:
        """An example that was asked for from Python stays on show, and so does one under another metric."""
        run, earlier = inspection.run, self.inspection.run if self.inspection else None
        is_meant = run is earlier or run is self.run or earlier is None
        is_guessed = earlier is None and self.example == self._guess
        stays = is_meant and not is_guessed and self.example in inspection.indices
        self.inspection, self._corrections, self._expected = inspection, inspection.corrections, run
        for section in self._sections:
            section.opened(is_same_run=run is earlier)
        with self.hold_trait_notifications():
            self.run, self.example = run, self.example if stays else next(iter(self.listing.listed()), None)
        self._unwatch.set()
        self._unwatch = watch_files([store_path(), golds_file(inspection.dataset)], lambda: self._take_in(inspection))

    def keep_run(self) -> None:
        """Set `run` back to the one on show, after another could not be opened."""
        if self.run is self._expected:  # and not a third that has been set meanwhile
            self.run = self._expected = self.inspection.run if self.inspection else None

    def render(self) -> str:
        in_studio, parts = self.studio_link.in_studio, {}
        if not in_studio:
            parts = {"runs": self.chooser.markup(), "summary": self.summary.markup()}
        if not in_studio and self.inspection:
            parts["comparison"] = self.comparer.markup()
            parts["filters"] = self.listing.filters_markup()
            parts["list"] = self.listing.markup()
            parts["example"] = self.example_view.markup()
        return self._page(
            "inspector.html",
            inspection=self.inspection,
            in_studio=in_studio,
            source=self.chooser.source,
            drawn=parts,
            status=self.messages.rest(),
        )

    def close(self) -> None:
        self._unwatch.set()
        super().close()

    def _publish(self) -> None:
        if self.inspection is None or self.inspection.run != self.run:
            return
        if self._corrections is not self.inspection.corrections:
            self._corrections = self.inspection.corrections
            for section in self._sections:
                section.rescored()
        self.example_view.follow(self.example)

    def _take_in(self, inspection: Inspection) -> None:
        """Show what another notebook, or a cell of this one, has stored."""
        inspection.refresh()
        self.chooser.runs.refresh()
        self.refresh()

    @traitlets.observe("run")
    def _run_set(self, change: object) -> None:
        if (run := self.run) is not None and run is not self._expected and self._is_built:
            self.background.stop(self.chooser.lane)
            self._expected = run
            self.chooser.load(run)

    @traitlets.validate("example")
    def _check_example(self, proposal: traitlets.Bunch) -> int | None:
        if proposal.value is not None and self.inspection and self.inspection.run is self.run:
            self.inspection.result(proposal.value)
        return proposal.value


def _first_wrong(source: Inspection | Run) -> int | None:
    if isinstance(source, Inspection):
        return next(iter(source.select()), None)
    return next((result.index for result in source.results if not result.verdicts.get("ex_strict", 1)), None)
