"""The user's cause and note for an example, saved as they are typed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.errors import WorkbenchError
from workbench.inspection.inspection import Inspection
from workbench.runs.labels import MAX_CHARACTERS, SUGGESTED_CAUSES, Label, LabelConflict
from workbench.widgets.inspector.section import Section
from workbench.widgets.panel import Fields

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel


@dataclass
class LabelField:
    """The cause or the note of one example."""

    inspection: Inspection
    index: int
    part: str
    seen: str = ""  # the stored text that the user started from
    typed: str | None = None
    conflict: str = ""  # what another notebook has stored since
    error: str = ""

    @property
    def stored(self) -> str:
        return getattr(self.inspection.labels.get(self.index, Label()), self.part)

    @property
    def is_unsaved(self) -> bool:
        return bool(self.conflict or self.error)

    @property
    def text(self) -> str:
        """What was typed stays while it is unsaved, and while it differs from the stored text only in spaces."""
        if self.typed is not None and (self.is_unsaved or self.typed.strip() == self.stored):
            return self.typed
        return self.stored

    def save(self, typed: str) -> None:
        self.typed, self.conflict, self.error = typed, "", ""
        text = typed.strip() if self.part == "cause" else typed
        try:
            self.inspection.label(self.index, **{self.part: text}, seen=Label(**{self.part: self.seen}))
            self.seen = text
        except LabelConflict as conflict:
            self.conflict = conflict.stored
        except WorkbenchError as error:
            self.error = str(error)


class LabelEditor(Section):
    """A field's name says whose label it is, so text that arrives after the screen has moved on still finds it."""

    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self._fields: dict[str, LabelField] = {}
        self._shown: dict[str, LabelField] = {}

    def on_keep_mine(self, name: str) -> None:
        self._settle(name, "{mine}")

    def on_keep_stored(self, name: str) -> None:
        self._settle(name, "{stored}")

    def on_keep_both(self, name: str) -> None:
        self._settle(name, "{stored}\n{mine}")

    def markup(self) -> Markup:
        inspection, index = self.inspection, self.case.example.index
        shown = {}
        for part in MAX_CHARACTERS:
            name = f"{part} {inspection.run.id} {index}"
            field = shown[name] = self._fields.setdefault(name, LabelField(inspection, index, part))
            field.inspection = inspection
            if name not in self._shown and not field.is_unsaved:
                field.seen = field.stored
        self._shown = shown
        return self._page(
            "label_editor.html",
            fields=shown,
            unsaved={name: field for name, field in self._fields.items() if field.is_unsaved},
            limits=MAX_CHARACTERS,
            causes=dict.fromkeys([*SUGGESTED_CAUSES, *(each.cause for each in inspection.labels.values())]),
        )

    def _take(self, fields: Fields) -> None:
        for name, field in self._fields.items():
            if name in fields or field.error:  # one that could not be stored earlier is tried again
                field.save(fields.get(name, field.text))

    def _settle(self, name: str, outcome: str) -> None:
        if (field := self._fields[name]).conflict:
            field.seen = field.conflict
            field.save(outcome.format(mine=field.typed, stored=field.conflict))
