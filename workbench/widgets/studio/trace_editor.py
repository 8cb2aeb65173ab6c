"""The answer's trace: editing what a stage produced, and replaying the method from there."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from workbench.display.trace_view import candidates_of
from workbench.errors import InputError
from workbench.methods.replay import editable_fields
from workbench.methods.trace import Trace
from workbench.widgets.background import Busy
from workbench.widgets.parts.trace_viewer import TraceViewer
from workbench.widgets.state.trace_edits import FieldForm, replay_in_words, selecting_note
from workbench.widgets.state.trials import labels_by_result
from workbench.widgets.studio.workspace import Section, Workspace


class TraceEditor(Section):
    """An event's key names its trace and its place, so an open form stays with its version through Undo and Redo."""

    def __init__(self, studio: Workspace) -> None:
        super().__init__(studio)
        self.forms: dict[str, list[FieldForm]] = {}  # those that are open, by their events' keys
        self.openings = 0  # each draws the trace anew, in view and open at the call that wrote the SQL
        self._viewer = TraceViewer(studio)

    def on_open_trace(self, argument: str) -> None:
        self.studio.tab, self.openings = "Trace", self.openings + 1

    def on_edit_event(self, key: str) -> None:
        fields = editable_fields(self._trace[self._place(key)])
        self.forms[key] = [FieldForm.of(name, value, self.studio.db.schema.names) for name, value in fields.items()]

    def on_close_event(self, key: str) -> None:
        """What was typed is kept, and is there when the form is opened again."""
        self.forms.pop(key, None)

    def on_replay(self, key: str) -> None:
        place, self.background.place = self._place(key), key
        typed = [(form, [text for _, _, text in self.boxes(key, form)]) for form in self.forms.get(key, ())]
        fields = {form.name: form.value(texts) for form, texts in typed if texts != list(form.boxes.values())}
        if not fields:
            raise InputError("Nothing is changed yet. Change something, and then press Replay.")
        self._replay(place, fields, place)

    def on_pick_candidate(self, argument: str) -> None:
        key, sql = argument.split(" ", 1)
        place = self._place(key)
        if (note := selecting_note(self._trace, place)) is not None:
            self._replay(note, {"candidates": [sql]}, place)

    def on_run_candidates(self, argument: str) -> None:
        db, candidates, labels = self.studio.db, self.candidates, self.studio.work.labels
        question, golds = self._labels_key
        self.background.start(
            "Running the candidates",
            lambda watch: labels_by_result(db, candidates, watch, golds),
            lambda found: labels.update({(question, golds): found}),
            lane="query",
        )

    @property
    def candidates(self) -> list[str]:
        return list(dict.fromkeys(sql for event in self._trace for sql in candidates_of(event)))

    def key(self, place: int) -> str:
        return f"{id(self._trace)}-{place}"  # the history keeps every trace, so no id comes twice

    def is_editable(self, place: int) -> bool:
        return bool(editable_fields(self._trace[place]))

    def is_edited(self, place: int) -> bool:
        return any(override.place == place for override in self.studio.answer.overrides)

    def selected(self, place: int) -> list[str] | None:
        """What a later stage has kept of the candidates at a place. None if there is nothing to pick."""
        note = selecting_note(self._trace, place)
        if note is None:
            return None
        return [] if note == place else candidates_of(self._trace[note])

    def boxes(self, key: str, form: FieldForm) -> list[tuple[str, str, str]]:
        """The label, the name and the present text of each of a form's boxes."""
        names = (f"event-{key}-{self.forms[key].index(form)}-{number}" for number in range(len(form.boxes)))
        boxes = zip(form.boxes.items(), names, strict=True)
        return [(label, name, self.drafts.get(name, text)) for (label, text), name in boxes]

    def markup(self) -> Markup:
        labels = self.studio.work.labels.get(self._labels_key, {})
        return self._viewer._markup(self._trace, self.studio.answer.sql, labels, self)

    @property
    def _trace(self) -> Trace:
        return self.studio.answer.trace if self.studio.answer else Trace()

    @property
    def _labels_key(self) -> tuple[str, tuple[str, ...]]:
        question = self.studio.version.question
        return question, self.studio.golds(question)

    def _place(self, key: str) -> int:
        place = int(key.rpartition("-")[2])
        if key != self.key(place):
            raise Busy("Not done, because another answer is on show now.")
        return place

    def _replay(self, place: int, fields: Mapping[str, Any], pressed_at: int) -> None:
        studio, version, key = self.studio, self.studio.version, self.key(pressed_at)
        before, asking = version.answer, version.asking
        if before is None or asking is None:
            return

        def report() -> None:
            if pressed_at == place:
                self.on_close_event(key)
            self.background.place, said = self.key(pressed_at), replay_in_words(before, studio.answer)
            self.background.tell(f"{studio.version.label}: {said}", lambda: studio.go_to(version))

        def replay() -> None:
            self.background.place = key
            studio.make_version("Replaying", asking, lambda watch: version.replayed(place, fields, watch), report)

        self.background.place = key
        if replace(studio.latest_asking(), question=asking.question, evidence=asking.evidence) == asking:
            replay()
        else:
            text = "A replay uses the method, the model and the settings that the answer was asked with."
            self.background.ask(
                "The settings have changed since this answer.", text, "Replay anyway", "Not now", replay
            )
