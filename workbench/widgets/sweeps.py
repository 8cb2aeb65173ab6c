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
from workbench.sweeps.overview import Entry, overview
from workbench.sweeps.sweep import Sweep
from workbench.widgets.background import MAIN
from workbench.widgets.inspector import Inspector
from workbench.widgets.panel import Panel, whole_number
from workbench.widgets.state.sweep_code import sweep_code
from workbench.widgets.state.sweep_form import Form, Refused
from workbench.widgets.state.sweep_rows import Rows, key_of

_LIMITS = ("workers", "token_budget", "calls_per_minute", "tokens_per_minute")
_NOTHING_TO_RUN = "No row is left to run. Add one above; the data set teaching needs no download."


class SweepRunner(ipywidgets.VBox):
    """Lists a sweep's runs, to estimate, run, stop and inspect.

    A row that is added here joins `sweep`, so its tables and figures show the row when their cells are run again. Of
    sweeps that were added together, it also joins the one that is most like it. After a restart, a runner of the same
    sweep brings the row back.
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
        self._status_at, self._faulty_field = "start", ""  # messages stand by the control that was last used
        self._editor = Rows(sweep)
        self._lost_rows = self._editor.restore()
        self.drafts.update(dict.fromkeys(_LIMITS, ""), workers=str(workers))
        self._list()
        self._tick([cell for cell in sweep.cells if cell.typed is not None])
        self.refresh()

    def on_add(self, argument: str) -> None:
        self._status_at, self._faulty_field, form = "form", "", self._form
        typed = {name: self.drafts.get(f"add-{name}", "") for name in form.fields}

        def check(watch: Watch) -> list[Cell]:
            try:
                return form.new_cells(typed)
            except Refused as error:
                self._faulty_field = error.field
                raise

        def add(cells: list[Cell]) -> None:
            self._editor.add(cells)
            self._tick(cells)

        self.background.start("Checking the new rows", check, add, lane="adding")

    def on_remove(self, key: str) -> None:
        self._status_at, self._faulty_field = "rows", ""
        self.background.require_idle()
        if key not in self._rows:
            return
        cell, entry = self._rows[key]
        self.background.tell(f"Removed the row {entry.label}. What it had stored is kept.", self._editor.remove(cell))

    def on_run(self, argument: str) -> None:
        self._status_at, self._faulty_field = "start", ""
        self.background.require_idle("adding")
        chosen, limits = self._chosen, self._limits
        if not chosen.cells:
            raise InputError("Tick the rows to run first.")

        def run(watch: Watch) -> None:
            # Many replies at once would only be noise if they were streamed.
            quiet = replace(watch, on_text=lambda piece: None, on_thought=lambda piece: None)
            try:
                chosen.run(**limits, watch=quiet, on_progress=self._paced(lambda at: setattr(self, "_progress", at)))
            finally:  # also after Stop, when the last examples have been stored
                with self._changing():
                    self._status_at = "start"
                    self._list()

        def done(_: None) -> None:
            if chosen.shortfall:
                self.background.error = chosen.shortfall
            else:
                self.background.tell(
                    "What was finished is saved. Run a table's or a figure's cell again to see it there."
                )

        sends = [f"the prompts of the row {self._rows[key_of(cell)][1].label}" for cell in chosen.cells]
        self.background.start("Running", run, done, sends=sends)
        self._progress = None

    def on_inspect(self, key: str) -> None:
        self._status_at, self._faulty_field = "rows", ""
        cell, entry = self._rows[key]
        if (run := entry.run) is None:
            return
        kept_as = run.id, len(run.results)  # one that was on show before may hold an edited answer

        def show(inspector: Inspector) -> None:
            self._inspectors[kept_as] = inspector
            self._show(inspector)
            self.background.tell(f"The inspector below shows {entry.label}.")

        self.background.start(
            "Opening the inspector",
            lambda watch: self._inspectors.get(kept_as) or Inspector(Inspection(run, cell.kind.headline[0])),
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
        kind, is_running = self.sweep.cells[0].kind, MAIN in self.background.jobs
        obstacles = [*(entry.obstacle for entry in entries.values()), *self._lost_rows]
        return self._page(
            "sweeps.html",
            rows=entries,
            metric=kind.headline[1],
            can_inspect=kind.needs_databases,
            obstacles=list(dict.fromkeys(filter(None, obstacles))),
            fields=self._form.fields,
            faulty=self._faulty_field,
            limits=_LIMITS,
            estimate=self._estimate if chosen.cells else idle,
            progress=self._progress if is_running else None,
            status_at="start" if is_running else self._status_at,
            python=python,
        )

    @property
    def _chosen(self) -> Sweep:
        ticked = (row for key, row in self._rows.items() if self.drafts.get(f"row-{key}"))
        return self.sweep.of(cell for cell, entry in ticked if entry.can_run)

    @property
    def _limits(self) -> dict[str, Any]:
        typed = {name: whole_number(self.drafts[name] or "0", name.replace("_", " ").capitalize()) for name in _LIMITS}
        return {name: value or None for name, value in typed.items()} | {"workers": typed["workers"] or 1}

    def _tick(self, cells: list[Cell]) -> None:
        self.drafts.update({f"row-{key_of(cell)}": "on" for cell in cells})

    def _list(self) -> None:
        self._form = Form(self.sweep)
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
