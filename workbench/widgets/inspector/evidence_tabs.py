"""An example's evidence or its two trees, and saving its counter-example."""

from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.widgets.inspector.section import Section
from workbench.widgets.parts.tree_view import TreeView

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


class EvidenceTabs(Section):
    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self._trees, self._tab = TreeView(screen=screen), "Evidence"

    def on_tab(self, name: str) -> None:
        self._tab = name

    def on_save_counterexample(self, ending: str) -> None:
        if self.case.counterexample:
            name = f"counterexample-{self.inspection.run.id[:6]}-{self.case.example.index}.{ending}"
            self.tell(f"Saved {self.case.counterexample.save(Path(name).resolve())}")

    def markup(self) -> Markup:
        if self._tab == "Tree":
            self._trees.value, self._trees.other = self.case.prediction, self.case.gold
            shown, statuses = {"trees": self._trees._markup("Prediction", "Gold")}, {}
        else:
            shown = self.screen.example_view.evidence
            owners = {"steps": self.screen.studio_link, "counterexample": self}
            statuses = {name: owner.status() for name, owner in owners.items() if name in shown}
        explainer = self.screen.explainer
        return self._page(
            "inspector_tabs.html",
            case=self.case,
            tab=self._tab,
            shown=shown,
            statuses=statuses,
            caption=explainer.captions.get(self.case.prediction or ""),
            explaining=explainer.status(),
        )
