"""The user's cause and note for an example, saved as they are typed."""

from markupsafe import Markup

from workbench.inspection.inspection import Inspection
from workbench.runs.labels import MAX_CHARACTERS, SUGGESTED_CAUSES, Label
from workbench.widgets.panel import Fields, Panel


class LabelEditor(Panel):
    """A field's name says whose label it is, so text that arrives after the screen has moved on still finds it."""

    def __init__(self, screen: Panel) -> None:
        super().__init__(screen)
        self._fields: dict[str, tuple[Inspection, int, str]] = {}
        self._unsaved: set[str] = set()

    def _take(self, fields: Fields) -> None:
        self._unsaved |= fields.keys() & self._fields.keys()
        for name in sorted(self._unsaved):  # also one that could not be saved earlier
            (inspection, index, part), text = self._fields[name], self.drafts[name]
            kept = text.strip() if part == "cause" else text
            inspection.label(index, **{part: kept})
            self._unsaved.remove(name)
            if kept == text:
                del self.drafts[name]

    def _markup(self, inspection: Inspection, index: int) -> Markup:
        names = {part: f"{part} {inspection.run.id} {index}" for part in MAX_CHARACTERS}
        self._fields |= {name: (inspection, index, part) for part, name in names.items()}
        return self._page(
            "label_editor.html",
            **{"names": names, "unsaved": self._unsaved, "limits": MAX_CHARACTERS},
            label=vars(inspection.labels.get(index, Label())),
            causes=dict.fromkeys([*SUGGESTED_CAUSES, *(each.cause for each in inspection.labels.values())]),
        )
