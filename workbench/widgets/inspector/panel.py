"""The inspector's panel: a chart and a list beside one example."""

import operator
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import traitlets
from markupsafe import Markup

from workbench.captioning.captions import Caption, caption
from workbench.datasets import load_dataset
from workbench.datasets.catalog import BENCHMARKS
from workbench.display.case_view import evidence, python_for, two_runs
from workbench.display.report import export
from workbench.errors import InputError
from workbench.inspection.inspection import SHOWN, Case, Inspection, deciding_metrics
from workbench.metrics.statistics import Comparison
from workbench.models import DEFAULT_MODEL, Model, Watch
from workbench.runs.loading import load_run, runs_on_offer
from workbench.runs.predictions import run_of_predictions
from workbench.runs.questions import answer_of, asked_with, run_questions
from workbench.runs.run import Run
from workbench.runs.runner import Progress
from workbench.runs.settings import title_of
from workbench.sql.hardness import LEVELS
from workbench.widgets.inspector.gold_editor import GoldEditor
from workbench.widgets.inspector.label_editor import LabelEditor
from workbench.widgets.inspector.listing import CHANGES, Filters, neighbour
from workbench.widgets.panel import Fields, Panel, State, script, typed_path
from workbench.widgets.parts.tree_view import TreeView
from workbench.widgets.studio import Studio

Source = Inspection | Run | str | os.PathLike[str] | None

PAGE = 12
# The lanes of what goes on beside the user's work. The first that is under way has the summary line.
OPENING, _COMPARING, _EXPORTING, _CASE, _SURVEY = _BESIDE = ("opening", "comparing", "exporting", "case", "survey")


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
        self._labels, self._golds, self._trees = LabelEditor(self), GoldEditor(self), TreeView(screen=self)
        self.inspection: Inspection | None = None
        self.case: Case | None = None
        self.studio: Studio | None = None
        self._studio_case: Case | None = None
        self._studios: dict[tuple[str, int], Studio] = {}  # kept, with the edits made in them
        self._model, self._show_studio = model, show_studio
        self._evidence, self._tab = Markup(), "Evidence"
        self._captions: dict[str, Caption] = {}
        self._filters, self._page_number = Filters(), 0
        self._offer: Mapping[str, Mapping[str, Any]] = {}
        self._source = self._compared_with = self._saved_proof = ""
        self._compared: tuple[Run, Comparison] | None = None
        self._expected: Run | None = None  # the value of `run` that needs no opening
        self._is_surveyed = False
        self.drafts.update(path="", dataset="", split="dev")
        with self._changing():
            if isinstance(source, Inspection | Run):
                # Both are set at once, so that they can be linked in the cell that makes the widget.
                self.run = self._expected = run = source.run if isinstance(source, Inspection) else source
                self.example = _first_wrong(run, source.metric if isinstance(source, Inspection) else "ex_strict")
            self._open(lambda watch: source if isinstance(source, Inspection) else self._run_of(source, watch))
            self.refresh()

    # Choosing a run

    def on_run(self, argument: str) -> None:
        if source := self.drafts["run"]:
            self._open(lambda watch: load_run(source), source)

    def on_file(self, argument: str) -> None:
        path, dataset, split = (typed_path(self.drafts[name]) for name in ("path", "dataset", "split"))
        if not path:
            raise InputError("Give the path of a prediction file or a results file.")

        def read(watch: Watch) -> Run:
            if not dataset:
                return load_run(path)
            data = load_dataset(dataset, split or "dev")
            return run_of_predictions(path, data, watch=watch, on_progress=self._as_notices(watch))

        self._open(read, label=f"Opening {Path(path).name}")

    def on_metric(self, argument: str) -> None:
        run, metric = self._inspection.run, self.drafts["metric"]
        self.background.require_idle(OPENING)
        self._open(lambda watch: Inspection(run, metric), self._source)

    def on_compare(self, argument: str) -> None:
        self._compare(self.drafts["compare"])

    # Finding an example

    def on_cause(self, cause: str) -> None:
        self._filter(cause="" if cause == self._filters.cause else cause)

    def on_open(self, index: str) -> None:
        self.example = int(index)

    def on_step(self, way: str) -> None:
        if (index := neighbour(self._listed(), self.example, int(way))) is not None:
            self.example = index

    def on_page(self, number: str) -> None:
        self._page_number = int(number)

    def on_survey(self, argument: str) -> None:
        inspection = self._inspection

        def survey(watch: Watch) -> None:
            report = self._as_notices(watch)
            for progress in inspection.survey():
                watch.raise_if_stopped()
                report(progress)

        self._is_surveyed = False
        self.background.start(
            "Examining", survey, lambda _: setattr(self, "_is_surveyed", True), lane=_SURVEY, gives_way=True
        )

    # Working on it

    def on_correct(self, argument: str) -> None:
        inspection, case, example = self._inspection, self._case, self._case.example
        step, key = case.departure.step if case.departure else None, (inspection.run.id, example.index)

        def make_studio(watch: Watch) -> Studio:
            settings = asked_with(inspection.run)
            settings["model"] = self._model or settings["model"]
            answer = answer_of(inspection.result(example.index), inspection.dataset, settings)
            return Studio(answer.task.db, dataset=inspection.dataset, model=settings["model"]).show(answer, step)

        def show(studio: Studio) -> None:
            self._studio_case = case  # the list may have moved on to another, or to none
            self._set_studio(self._studios.setdefault(key, studio))

        self.background.start("Opening the studio", lambda watch: self._studios.get(key) or make_studio(watch), show)

    def on_back(self, argument: str) -> None:
        self._set_studio(None)

    def on_tab(self, name: str) -> None:
        self._tab = name

    def on_explain(self, how: str) -> None:
        sql, model = self._case.prediction or "", self._model or self._inspection.run.settings.get("model")
        self.background.start(
            "Explaining",
            lambda watch: caption(sql, model, watch=watch.afresh(how == "afresh")),
            lambda made: self._captions.update({sql: made}),
            sends=["the predicted SQL"],
        )

    def on_save_counterexample(self, ending: str) -> None:
        if self._case.counterexample:
            name = f"counterexample-{self._inspection.run.id[:6]}-{self._case.example.index}.{ending}"
            self._saved_proof = f"Saved {self._case.counterexample.save(Path(name).resolve())}"

    def on_export(self, ending: str) -> None:
        inspection = self._inspection
        # A new name each time, since an earlier export may have been edited.
        path = Path(f"inspection-{inspection.run.id[:6]}-{datetime.now():%Y%m%d-%H%M%S}.{ending}").resolve()
        self.background.start(
            "Exporting",
            lambda watch: export(inspection, path, watch),
            lambda _: self.background.tell(f"Saved {path}"),
            lane=_EXPORTING,
        )

    def render(self) -> str:
        jobs = self.background.jobs
        return self._page(
            "inspector.html",
            **{"inspection": self.inspection, "case": self.case, "in_studio": self.studio and self._studio_case},
            **{"runs": _titles(self._offer), "source": self._source, "datasets": list(BENCHMARKS), "beside": _BESIDE},
            foremost=next((lane for lane in _BESIDE if lane in jobs and not jobs[lane].question), None),
            is_surveyed=self._is_surveyed,
            **(self._view() if self.inspection else {}),
        )

    def _view(self) -> dict[str, Any]:
        inspection, comparison = self._inspection, self._comparison
        unfiltered = replace(self._filters, cause="").apply(inspection, comparison)
        listed = self._listed() if self._filters.cause else unfiltered
        fingerprint = inspection.run.settings["fingerprint"]
        comparable = {s: each for s, each in self._offer.items() if each.get("fingerprint") == fingerprint}
        return {
            "filters": self._filters,
            "metrics": inspection.metrics,
            "shows": {name: name.capitalize() for name in (*SHOWN, *(CHANGES if comparison else ()))},
            "levels": {"": "Any", **{level: level for level in LEVELS}},
            "databases": {"": "Any", **{db_id: db_id for db_id in sorted(inspection.dataset.db_ids)}},
            "comparable": {s: title for s, title in _titles(comparable).items() if s != self._source},
            "compared_with": self._compared_with,
            "comparison": comparison,
            "rescored": self._golds._scores_markup(),
            "causes": inspection.count_causes(unfiltered, wait=False),
            "listed": listed,
            "page": min(self._page_number, max(0, len(listed) - 1) // PAGE),
            "page_size": PAGE,
            "index": self.example,
            "place": listed.index(self.example) + 1 if self.example in listed else None,
            "has_neighbour": {way: neighbour(listed, self.example, way) is not None for way in (-1, 1)},
            **(self._case_view(inspection, self.case) if self.case else {}),
        }

    def _case_view(self, inspection: Inspection, case: Case) -> dict[str, Any]:
        self._trees.value, self._trees.other = case.prediction, case.gold
        return {
            "tab": self._tab,
            "evidence": self._trees._markup("Prediction", "Gold") if self._tab == "Tree" else self._evidence,
            "two_runs": two_runs(inspection, case, self._compared[0]) if self._compared else "",
            "label_editor": self._labels._markup(inspection, case.example.index),
            "gold_editor": self._golds._markup(inspection, case),
            "caption": self._captions.get(case.prediction or ""),
            "saved_proof": self._saved_proof,
            "python": python_for(inspection, case),
        }

    @property
    def _inspection(self) -> Inspection:
        if self.inspection is None:
            raise InputError("Open a run first.")
        return self.inspection

    @property
    def _case(self) -> Case:
        if self.case is None:
            raise InputError("Open an example first.")
        return self.case

    @property
    def _comparison(self) -> Comparison | None:
        return self._compared[1] if self._compared else None

    def _take(self, fields: Fields) -> None:
        if changes := {name: fields[name] for name in ("show", "hardness", "db_id", "text") if name in fields}:
            self._filter(**changes)

    @traitlets.observe("run")
    def _run_set(self, change: object) -> None:
        if (run := self.run) is not None and run is not self._expected and self._is_built:
            self.background.stop(OPENING)
            self._expected = run
            self._open(lambda watch: run)

    @traitlets.validate("example")
    def _check_example(self, proposal: traitlets.Bunch) -> int | None:
        if proposal.value is not None and self.inspection and self.inspection.run is self.run:
            self.inspection.result(proposal.value)
        return proposal.value

    def _open(self, get: Callable[[Watch], Inspection | Run], source: str = "", label: str = "") -> None:
        """The run on show stays usable meanwhile. One with a `label` takes long, and no later choice cancels it."""
        metric = self.inspection.metric if self.inspection else ""

        def prepare(watch: Watch) -> Inspection:
            self._offer = {**self._offer, **runs_on_offer()}  # so that another run can be chosen if this one fails
            got = get(watch)
            if isinstance(got, Inspection):
                return got
            return Inspection(got, metric) if metric in deciding_metrics(got) else Inspection(got)

        def show(inspection: Inspection) -> None:
            run, earlier = inspection.run, self.inspection.run if self.inspection else None
            self._source = source or run.id
            # Runs on the same examples come first: they can be opened, and compared.
            offer = sorted(self._offer.items(), key=lambda each: each[1]["fingerprint"] != run.settings["fingerprint"])
            self._offer = {self._source: run.settings, **dict(offer)}
            # An example that was asked for from Python stays, and so does the view of a run under another metric.
            is_meant = run is earlier or run is self.run or earlier is None
            stays = is_meant and self.example in inspection.select("all")
            index, compared_with = self.example, self._compared_with if run is earlier else ""
            self.inspection = inspection
            for lane in (_CASE, _COMPARING):
                self.background.stop(lane)
            self.case, self._compared, self._compared_with = None, None, ""
            self._filters, self._page_number, self._expected = Filters(), 0, run
            self._set_studio(None)
            self._golds.follow(inspection)
            self.on_survey("")
            self._compare(compared_with)
            with self.hold_trait_notifications():
                self.run, self.example = run, index if stays else next(iter(self._listed()), None)

        def go_back() -> None:
            if self.run is self._expected:  # and not another that has been set meanwhile
                self.run = self._expected = self.inspection.run if self.inspection else None

        self.background.start(
            label or "Opening the run", prepare, show, undone=go_back, lane=OPENING, gives_way=not label
        )

    def _compare(self, source: str) -> None:
        inspection = self._inspection

        def compare(watch: Watch) -> tuple[Run, Comparison] | None:
            return (other := load_run(source), inspection.compare(other)) if source else None

        def show(compared: tuple[Run, Comparison] | None) -> None:
            self._compared_with, self._compared = source, compared
            if self._filters.show not in SHOWN:
                self._filter(show=self._filters.show if compared else "wrong")

        if source or self._compared or _COMPARING in self.background.jobs:
            self.background.start("Comparing", compare, show, lane=_COMPARING, gives_way=True)

    def _listed(self) -> list[int]:
        return self._filters.apply(self._inspection, self._comparison)

    def _filter(self, **changes: str) -> None:
        self._filters = replace(self._filters, **changes)
        listed = self._listed()
        self.example = self.example if self.example in listed else next(iter(listed), None)
        self._page_number = listed.index(self.example) // PAGE if listed else 0

    def _publish(self) -> None:
        """Start on the example that has been asked for."""
        inspection, index, job = self.inspection, self.example, self.background.jobs.get(_CASE)
        if inspection is None or inspection.run != self.run or (job and job.label == f"Opening #{index}"):
            return
        if index is None or (self.case and self.case.example.index == index):
            self.case = None if index is None else self.case
            self.background.stop(_CASE)
            return

        def prepare(watch: Watch) -> tuple[Case, Markup]:
            case = inspection.case(index)
            return case, evidence(inspection, case, interactive=True)

        def show(prepared: tuple[Case, Markup]) -> None:
            (self.case, self._evidence), self._saved_proof = prepared, ""

        def go_back() -> None:
            if self.example == index and self.inspection is inspection:
                self.example = self.case.example.index if self.case else None

        if index in (listed := self._listed()):
            self._page_number = listed.index(index) // PAGE
        self.background.start(f"Opening #{index}", prepare, show, undone=go_back, lane=_CASE, gives_way=True)

    def _set_studio(self, studio: Studio | None) -> None:
        if studio is not self.studio:
            self.studio = studio
            self._show_studio(studio)

    def _run_of(self, source: Run | str | os.PathLike[str] | None, watch: Watch) -> Run:
        return as_run(source) or run_questions(
            "teaching", model=DEFAULT_MODEL, watch=watch, on_progress=self._as_notices(watch)
        )

    def _as_notices(self, watch: Watch) -> Callable[[Progress], None]:
        return self._paced(lambda progress: watch.on_notice(f"{progress.done:,} of {progress.total:,}"))


def _first_wrong(run: Run, metric: str) -> int | None:
    return next((result.index for result in run.results if not result.verdicts.get(metric, 1)), None)


def _titles(offer: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    return {source: f"{title_of(settings)} ({source})" for source, settings in offer.items()}
