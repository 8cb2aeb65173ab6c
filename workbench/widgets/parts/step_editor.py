"""An answer's steps as cards: their text, their columns and their order."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import traitlets
from markupsafe import Markup

from workbench.annotation.intercol_pairs import nearest_pairs
from workbench.annotation.step_queries import StepQuery
from workbench.annotation.steps import Step, read_columns
from workbench.database import Database
from workbench.display.differences import Pieces
from workbench.errors import InputError
from workbench.sql.columns import Names, Pair
from workbench.sql.text import qualified_name
from workbench.widgets.background import Busy
from workbench.widgets.panel import Fields, Part, State
from workbench.widgets.parts.sql_editor import as_database
from workbench.widgets.state.trials import Trial

Cards = list[tuple[str, Step]]  # each step under a key that stays with it when it moves


class StepsShown(NamedTuple):
    """What the studio adds to the cards."""

    marked: int | None
    previews: Mapping[int, Trial]
    queries: Mapping[Step, StepQuery]
    changes: Mapping[Step, Pieces]
    is_edited: bool
    has_own_sql: bool  # whether the box holds the answer's SQL, to which the steps' spans point


def _as_steps(steps: Iterable[Step | str]) -> tuple[Step, ...]:
    if isinstance(steps, str) or not isinstance(steps, Iterable):
        raise InputError(f"Expected a list of steps, such as an answer's, not {steps!r:.80}.")
    return tuple(step if isinstance(step, Step) else Step(step) for step in steps)


class StepEditor(Part):
    """Steps to reword, reorder, add and delete. `value` is a tuple of `wb.Step`, as `Answer.edit` takes it.

    With `db`, columns are completed, and one that does not exist is flagged.
    """

    value = State(_as_steps, ())
    db = State(as_database, None)

    def __init__(
        self, value: Iterable[Step | str] = (), db: Database | str | os.PathLike[str] | None = None, **options: Any
    ) -> None:
        super().__init__(db=db, **options)
        self._cards: Cards = []
        self._new_keys = map(str, count())
        self._last_edit = ""
        self.value = value
        self.refresh()

    def on_add_step(self, argument: str) -> None:
        self._edit([*self._cards, (next(self._new_keys), Step(""))], "Added a step")

    def on_delete(self, key: str) -> None:
        before, label = self.value, f"Deleted step {self._place(key) + 1}"
        self._edit([card for card in self._cards if card[0] != key], label)
        if self._screen is self:  # a screen has a history
            self.background.tell(f"{label}.", lambda: setattr(self, "value", before))

    def on_move(self, argument: str) -> None:
        key, offset = argument.split()
        at, cards = self._place(key), list(self._cards)
        cards.insert(max(0, at + int(offset)), cards.pop(at))
        self._edit(cards, f"Moved step {at + 1} {'up' if int(offset) < 0 else 'down'}")

    def on_add_column(self, key: str) -> None:
        added = read_columns(self.drafts.pop(f"column-{key}", ""), self._names)
        self._set_columns(key, [*self.value[self._place(key)].columns, *added])

    def on_remove_column(self, argument: str) -> None:
        key, name = argument.split(" ", 1)
        self._set_columns(key, [pair for pair in self.value[self._place(key)].columns if ".".join(pair) != name])

    def on_mend_column(self, argument: str) -> None:
        key, name = argument.split(" ", 1)
        nearest, columns = nearest_pairs(self.value, self._names), self.value[self._place(key)].columns
        self._set_columns(key, [nearest.get(pair, pair) if ".".join(pair) == name else pair for pair in columns])

    @property
    def _names(self) -> Names:
        return self.db.schema.names if self.db else {}

    @traitlets.observe("value")
    def _follow_value(self, change: object) -> None:
        old = self._cards
        self._cards = [
            (old[at][0] if at < len(old) and old[at][1].question == step.question else next(self._new_keys), step)
            for at, step in enumerate(self.value)
        ]

    def _take(self, fields: Fields) -> None:
        for key, _ in self._cards:
            if f"step-{key}" in fields:
                self._change(key, "Edited step {}", question=fields[f"step-{key}"])

    def _place(self, key: str) -> int:
        if key not in dict(self._cards):
            raise Busy("Not done, because that step is no longer there.")
        return list(dict(self._cards)).index(key)

    def _set_columns(self, key: str, columns: Sequence[Pair]) -> None:
        self._change(key, "Changed the columns of step {}", columns=tuple(dict.fromkeys(columns)))

    def _change(self, key: str, label: str, **changes: Any) -> None:
        at, cards = self._place(key), list(self._cards)
        if (step := replace(cards[at][1], **changes)) != cards[at][1]:
            cards[at] = key, replace(step, sql=None)  # least-to-most's SQL for it no longer holds
            self._edit(cards, label.format(at + 1))

    def _edit(self, cards: Cards, label: str) -> None:
        self.background.tell("")  # an earlier Undo would take this edit with it
        self._cards, self._last_edit = cards, label
        self.value = [step for _, step in cards]

    def _markup(self, has_columns: bool = True, shown: StepsShown | None = None) -> Markup:
        return self._page(
            "step_editor.html",
            cards=self._cards,
            has_columns=has_columns,
            nearest=nearest_pairs(self.value, self._names) if self.db else {},
            columns=[qualified_name(table, column) for table, columns in self._names.items() for column in columns],
            shown=shown,
        )
