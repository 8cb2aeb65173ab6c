"""Explain back: a model puts the prediction into words."""

from typing import TYPE_CHECKING

from workbench.captioning.captions import Caption, caption
from workbench.models import default_model_name
from workbench.widgets.background import MAIN
from workbench.widgets.inspector.section import Section

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


class Explainer(Section):
    lane = MAIN

    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self.captions: dict[str, Caption] = {}  # by SQL

    def on_explain(self, how: str) -> None:
        """Nothing on this screen names the model, so the user is asked before it is loaded or sent anything."""
        sql = self.case.prediction or ""
        model = self.screen.given_model or self.inspection.run.settings.get("model") or default_model_name()
        name = model if isinstance(model, str) else model.id
        self.start(
            "Explaining",
            lambda watch: caption(sql, model, watch=watch.afresh(how == "afresh")),
            lambda made: self.captions.update({sql: made}),
            sends=["the predicted SQL"],
            why_live=f"Explaining this query loads {name} on this computer." if name.startswith("hf:") else "",
        )
