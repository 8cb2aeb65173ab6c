"""A sweep's runs as a list: tick those to run, see what they will cost, start and stop them, and inspect one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets

from workbench.errors import InputError, WorkbenchError
from workbench.inspection.inspection import Inspection
from workbench.models import Watch
from workbench.runs.runner import Progress
from workbench.sweeps.cells import Cell
from workbench.sweeps.overview import HEADLINE, Entry, overview, sweep_code
from workbench.sweeps.sweep import Sweep
from workbench.widgets.background import MAIN
from workbench.widgets.inspector import Inspector
from workbench.widgets.panel import Panel, whole_number
from workbench.widgets.state.sweep_rows import add_cells, form_of, key_of, remove_cell, typed_cells

_LIMITS = ("workers", "token_budget", "calls_per_minute", "tokens_per_minute")
_NOTHING_TO_RUN = "No row is left to run. Add one above; the data set teaching needs no download."


class SweepRunner(ipywidgets.VBox):
    """Lists a sweep's runs, to estimate, run, stop and inspect.

    A row that is added here joins `sweep`, so its tables and figures show the row when their cells are run again. Of
    sweeps that were added together, it also joins the one that is most like it.
    """

    def __init__(self, sweep: Sweep, workers: int = 8) -> None:
        super().__init__()
        self.panel = SweepPanel(sweep, workers, self._show)
        self.children: tuple[ipywidgets.Widget, ...] = (self.panel,)

    def _show(self, inspector: Inspector) -> None:
        self.children = (self.panel, inspector)

    def _repr_keys(self) -> tuple[()]:
        return ()


class SweepPanel(Panel):
    def __init__(self, sweep: Sweep, workers: int, show: Callable[[Inspector], None]) -> None:
        super().__init__()
        self.sweep, self._show = sweep, show
        self._rows: dict[str, tuple[Cell, Entry]] = {}
        self._inspectors: dict[tuple[str, int], Inspector] = {}
        self._estimate, self._estimated = "", object()
        self._progress: Progress | None = None
        self.drafts.update(dict.fromkeys(_LIMITS, ""), workers=str(workers))
        self._list()
        self.refresh()

    def on_add(self, argument: str) -> None:
        form = form_of(self.sweep.cells[0])
        typed = {name: self.drafts.get(f"add-{name}", text) for name, text in form.items()}

        def add(cells: list[Cell]) -> None:
            add_cells(self.sweep, cells)
            self.drafts.update({f"row-{key_of(cell)}": "on" for cell in cells})

        self.background.start("Checking the new rows", lambda watch: typed_cells(self.sweep, typed), add, lane="adding")

    def on_remove(self, key: str) -> None:
        self.background.require_idle()
        if key not in self._rows:
            return
        label, put_back = self._rows[key][1].label, remove_cell(self.sweep, key)
        self.background.tell(f"Removed the row {label}. What it had stored is kept.", put_back)

    def on_run(self, argument: str) -> None:
        self.background.require_idle("adding")
        chosen, limits, notices = self._chosen, self._limits, list[str]()
        if not chosen.cells:
            raise InputError("Tick the rows to run first.")

        def run(watch: Watch) -> None:
            def notice(text: str) -> None:
                notices.append(text)
                watch.on_notice(text)

            # Many replies at once would only be noise if they were streamed.
            quiet = replace(watch, on_text=lambda piece: None, on_thought=lambda piece: None, on_notice=notice)
            try:
                chosen.run(**limits, watch=quiet, on_progress=self._paced(lambda at: setattr(self, "_progress", at)))
            finally:  # also after Stop, when the last examples have been stored
                with self._changing():
                    self._list()

        def done(_: None) -> None:
            saved = "What was finished is saved. Run a table's or a figure's cell again to see it there."
            self.background.tell("".join(text for text in notices if "budget" in text) or saved)

        sends = [f"the prompts of the row {self._rows[key_of(cell)][1].label}" for cell in chosen.cells]
        self.background.start("Running", run, done, sends=sends)
        self._progress = None

    def on_inspect(self, key: str) -> None:
        entry, metric = self._rows[key][1], HEADLINE[self.sweep.kind][0]
        if (run := entry.run) is None:
            return
        kept_as = run.id, len(run.results)  # one that was on show before may hold an edited answer

        def show(inspector: Inspector) -> None:
            self._inspectors[kept_as] = inspector
            self._show(inspector)
            self.background.tell(f"The inspector below shows {entry.label}.")

        self.background.start(
            "Opening the inspector",
            lambda watch: self._inspectors.get(kept_as) or Inspector(Inspection(run, metric)),
            show,
            lane="inspecting",
        )

    def render(self) -> str:
        chosen, entries = self._chosen, {key: entry for key, (_, entry) in self._rows.items()}
        is_open = any(entry.can_run for entry in entries.values())
        idle = "Tick a row to see what it will cost." if is_open else _NOTHING_TO_RUN
        try:
            python = sweep_code(chosen if chosen.cells else self.sweep, self._limits)
        except InputError as error:
            python = f"# {error}"
        return self._page(
            "sweeps.html",
            **{"rows": entries, "limits": _LIMITS, "metric": HEADLINE[self.sweep.kind][1], "python": python},
            progress=self._progress if MAIN in self.background.jobs else None,
            estimate=self._estimate if chosen.cells else idle,
            form=form_of(self.sweep.cells[0]),
            can_inspect=self.sweep.cells[0].about.needs_databases,
        )

    @property
    def _chosen(self) -> Sweep:
        ticked = (row for key, row in self._rows.items() if self.drafts.get(f"row-{key}"))
        return self.sweep.of(cell for cell, entry in ticked if entry.can_run)

    @property
    def _limits(self) -> dict[str, Any]:
        typed = {name: whole_number(self.drafts[name] or "0", name.replace("_", " ").capitalize()) for name in _LIMITS}
        return {name: value or None for name, value in typed.items()} | {"workers": typed["workers"] or 1}

    def _list(self) -> None:
        rows = zip(self.sweep.cells, overview(self.sweep), strict=True)
        self._rows, self._estimated = {key_of(cell): (cell, entry) for cell, entry in rows}, object()

    def _publish(self) -> None:
        if list(map(key_of, self.sweep.cells)) != list(self._rows):  # changed here, from Python, or by another runner
            self._list()
        chosen = self._chosen
        wanted = list(map(key_of, chosen.cells)), self.drafts["workers"]

        def estimate(watch: Watch) -> str:
            try:
                return repr(chosen.estimate(self._limits["workers"]))
            except WorkbenchError as error:
                return str(error)

        if chosen.cells and wanted != self._estimated and MAIN not in self.background.jobs:
            self._estimated, self._estimate = wanted, "Estimating…"
            self.background.start(
                "", estimate, lambda text: setattr(self, "_estimate", text), lane="estimate", aside=True
            )
