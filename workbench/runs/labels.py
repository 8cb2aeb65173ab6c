"""A user's own cause and note for an example of a run, kept in the run store."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.diagnosis.repairs import CAUSES
from workbench.errors import InputError
from workbench.runs.connection import transaction

MAX_CHARACTERS = {"cause": 100, "note": 10_000}
SUGGESTED_CAUSES = (*CAUSES, "wrong gold", "ambiguous question")
# A run, then those of the same predictions on the same examples, from a file that was renamed. They share their labels.
_TWINS = """
SELECT twin.id FROM run AS own JOIN run AS twin
    ON json_extract(twin.settings, '$.predictions') = json_extract(own.settings, '$.predictions')
    AND json_extract(twin.settings, '$.fingerprint') = json_extract(own.settings, '$.fingerprint')
WHERE own.id = ? AND twin.id != own.id ORDER BY twin.started DESC
"""


@dataclass(frozen=True)
class Label:
    cause: str = ""  # empty while the diagnosed cause stands
    note: str = ""


class LabelConflict(InputError):
    """Saving would lose a cause or a note that was stored from elsewhere. `stored` is its text."""

    def __init__(self, part: str, stored: str) -> None:
        super().__init__(f"Another {part} has been stored meanwhile: {stored!r:.80}.")
        self.stored = stored


def read_labels(run_id: str) -> dict[int, Label]:
    with transaction() as store:
        return _labels(store, run_id)


def save_label(
    run_id: str, index: int, cause: str | None = None, note: str | None = None, seen: Label | None = None
) -> Label:
    """Only what is given changes, so one kernel's note never undoes another's cause.

    `seen` is the label that the writer started from. With it, text that was stored since raises a LabelConflict,
    unless the new text contains it.
    """
    given = {part: text for part, text in (("cause", cause), ("note", note)) if text is not None}
    for part, text in given.items():
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS[part]:
            raise InputError(f"A {part} is text of at most {MAX_CHARACTERS[part]:,} characters.")
    with transaction(write=True) as store:
        stored = vars(_labels(store, run_id).get(index, Label()))
        for part, text in given.items():
            if seen is not None and stored[part] != getattr(seen, part) and stored[part] not in text:
                raise LabelConflict(part, stored[part])
        for each in _sharing(store, run_id):
            store.execute("INSERT OR IGNORE INTO label (run_id, example) VALUES (?, ?)", (each, index))
            store.execute(
                "UPDATE label SET cause = coalesce(?, cause), note = coalesce(?, note) "
                "WHERE run_id = ? AND example = ?",
                (cause, note, each, index),
            )
        return _labels(store, run_id).get(index, Label())


def adopt_labels(run_id: str, labels: Mapping[int, Label]) -> None:
    """Take over the labels that a results file carries. Where the user has set or cleared one, theirs stands."""
    if labels:
        with transaction(write=True) as store:
            rows = [(run_id, index, label.cause, label.note) for index, label in labels.items()]
            store.executemany("INSERT OR IGNORE INTO label (run_id, example, cause, note) VALUES (?, ?, ?, ?)", rows)


def _sharing(store: sqlite3.Connection, run_id: str) -> list[str]:
    return [run_id, *(twin for (twin,) in store.execute(_TWINS, (run_id,)))]


def _labels(store: sqlite3.Connection, run_id: str) -> dict[int, Label]:
    labels: dict[int, Label] = {}
    for each in _sharing(store, run_id):
        rows = store.execute("SELECT example, cause, note FROM label WHERE run_id = ? AND cause || note != ''", (each,))
        for index, cause, note in rows:
            own = labels.get(index, Label())
            labels[index] = Label(own.cause or cause, own.note or note)
    return labels
