"""The inspector as a notebook shows it: its panel, and beneath that a studio while a step is being corrected."""

import os
from pathlib import Path

import ipywidgets
import traitlets

from workbench.display.report import export
from workbench.errors import InputError
from workbench.inspection.inspection import Inspection
from workbench.models import Model
from workbench.runs.run import Run
from workbench.widgets.inspector.panel import InspectorPanel, as_index, as_run
from workbench.widgets.panel import State
from workbench.widgets.studio import Studio


class Inspector(ipywidgets.VBox):
    """Shows why each wrong query of a run is wrong.

    It opens on a run, a run's id, a results file or an Inspection; without one, on recorded replies to the bundled set.
    `model` continues corrected steps, in place of the model that the run names. The traits `run` and `example`, which
    is the index of the one on show, can be set, observed and linked.
    """

    run = State(as_run, None)
    example = State(as_index, None)

    def __init__(
        self, run: Inspection | Run | str | os.PathLike[str] | None = None, *, model: Model | str | None = None
    ) -> None:
        super().__init__()
        self.panel = InspectorPanel(run, model, self._show_studio)
        self.children: tuple[ipywidgets.Widget, ...] = (self.panel,)
        with self.panel._changing():
            for name in ("run", "example"):
                traitlets.link((self.panel, name), (self, name))

    @property
    def inspection(self) -> Inspection:
        """The run on show, with its diagnoses and labels."""
        self.panel.background.wait(lane=self.panel.chooser.lane)
        if self.panel.inspection is None:
            raise InputError(self.panel.background.error or "No run is open.")
        return self.panel.inspection

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the wrong, labelled and corrected examples to a `.csv` file, or to a standalone `.html` report."""
        export(self.inspection, Path(path).expanduser())

    def close(self) -> None:
        if "panel" in vars(self):
            self.panel.close()
        super().close()

    @traitlets.validate("example")
    def _check_example(self, proposal: traitlets.Bunch) -> int | None:
        return self.panel._check_example(proposal)

    def _show_studio(self, studio: Studio | None) -> None:
        self.children = (self.panel,) if studio is None else (self.panel, studio)

    def _repr_keys(self) -> tuple[()]:
        return ()
