"""The form that adds rows to a sweep: its fields and their choices, and the cells that what is typed stands for."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from workbench import methods
from workbench.datasets import catalog
from workbench.dialogue.confidence import MEASURES
from workbench.dialogue.inputs import CONTEXTS
from workbench.errors import InputError, WorkbenchError
from workbench.methods.schema_formats import SCHEMA_FORMATS
from workbench.models.loading import DEFAULT_MODEL, SMALL_MODEL
from workbench.retrieval.difficulty import SELECTIONS
from workbench.retrieval.retriever import RETRIEVERS
from workbench.retrieval.vectors import LAYERS
from workbench.sweeps.cells import Cell
from workbench.sweeps.labels import descriptions_of, value_text
from workbench.sweeps.overview import obstacle
from workbench.sweeps.sweep import MAX_CELLS, Sweep, read_value

Typed = Mapping[str, str]

_NOT_TYPED = ("switches", "metric_models", "decoding")
_COMMON = ("dataset", "sample", "model", "method", "retriever", "shots")
_CHOICES: dict[str, Iterable[str]] = {
    "schema_format": SCHEMA_FORMATS,
    "selection": SELECTIONS,
    "retriever": RETRIEVERS,
    "layer": LAYERS,
    "context": CONTEXTS,
    "measure": MEASURES,
}


class Field(NamedTuple):
    text: str  # the first row's value
    choices: list[str]
    is_a_menu: bool  # whether nothing else can be typed
    is_rare: bool


class Refused(InputError):
    """Rows that cannot be added, with the name of the field that is at fault, if it is one alone."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class Form:
    """A new row is the sweep's first one with the typed changes. A field that is left empty changes nothing."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self._first = sweep, sweep.cells[0]
        # For each setting, the sweep's own values by their text. So a function or a model object can be typed too.
        self._known: dict[str, dict[str, Any]] = {}
        for cell, described in zip(sweep.cells, descriptions_of(sweep.cells), strict=True):
            given = _settings_of(cell)
            for name, shown in (described | cell.keywords).items():
                if name not in _NOT_TYPED:
                    self._known.setdefault(name, {}).setdefault(_text(name, shown), given.get(name, shown))
        self.fields = {name: self._field(name) for name in self._known}

    def new_cells(self, typed: Typed) -> list[Cell]:
        """Every combination of the typed values that the sweep lacks. Refuses all if any could not be run."""
        words = {name: self._words(name, text) for name, text in typed.items()}
        changes = {name: each for name, each in words.items() if each and each != [self.fields[name].text]}
        if math.prod(map(len, changes.values())) > MAX_CELLS:
            raise Refused(f"No row was added. A sweep may have {MAX_CELLS:,} combinations.")
        try:
            cells = self._checked(changes)
        except WorkbenchError as error:
            raise Refused(f"No row was added. {error}", self._at_fault(changes, str(error))) from None
        listed = {cell.key for cell in self.sweep.cells}
        if not (new := [cell for cell in cells if cell.key not in listed]):
            raise Refused("Those rows are in the list already. Change a setting first.")
        return new

    def cell(self, changes: Typed) -> Cell:
        """The cell with one word for each setting that is changed."""
        settings = _settings_of(self._first)
        for name, word in changes.items():
            known = self._known.get(name, {}) | ({"all": None} if name == "sample" else {})
            settings[name] = known[word] if word in known else read_value(word)
        if "method" in changes:  # another method may lack the first one's switches and keywords
            settings.pop("switches", None)
            for name in self._first.keywords.keys() - changes.keys():
                if name not in inspect.signature(methods.get(settings["method"])).parameters:
                    del settings[name]
        alone: dict[str, Any] = {name: [value] for name, value in settings.items()}
        (cell,) = Sweep(kind=self._first.given_kind, metrics=self._first.metrics, **alone).cells
        return replace(cell, typed=dict(changes))

    def _checked(self, changes: Mapping[str, list[str]]) -> list[Cell]:
        added = self.sweep.of(self.cell(dict(zip(changes, each, strict=True))) for each in product(*changes.values()))
        if problem := next(filter(None, map(obstacle, added.cells)), None):
            raise InputError(problem)
        added.estimate()  # builds a prompt, which finds such faults as too many demonstrations
        return added.cells

    def _at_fault(self, changes: Mapping[str, list[str]], message: str) -> str:
        """The field whose change alone gives the same error."""
        for name in changes:
            try:
                self._checked({name: changes[name]})
            except WorkbenchError as error:
                if str(error) == message:
                    return name
        return ""

    def _words(self, name: str, text: str) -> list[str]:
        if text.strip() in self._known[name]:  # which may hold a comma
            return [text.strip()] if text.strip() else []
        return [word.strip() for word in text.split(",") if word.strip()]

    def _field(self, name: str) -> Field:
        known = self._known[name]
        is_a_switch = all(isinstance(value, bool) for value in known.values())
        menu = ["True", "False"] if is_a_switch else _CHOICES.get(name, ())
        choices = list(dict.fromkeys(filter(None, [*known, *(menu or self._suggestions(name))])))
        is_rare = name not in _COMMON and name not in self._first.keywords and len(known) == 1
        return Field(next(iter(known)), choices, bool(menu), is_rare)

    def _suggestions(self, name: str) -> list[str]:
        if name in ("dataset", "pool"):
            split = "train" if name == "pool" else self._first.source.split
            return [each for each in catalog.BENCHMARKS if catalog.find(each, split)]
        return {"method": list(methods.METHODS), "model": [DEFAULT_MODEL, SMALL_MODEL], "sample": ["all"]}.get(name, [])


def _text(name: str, value: Any) -> str:
    if value is None:
        return "all" if name == "sample" else ""
    return value if isinstance(value, str) else value_text(value)


def _settings_of(cell: Cell) -> dict[str, Any]:
    """The keywords of `Sweep` that give it."""
    data = {"dataset": cell.source.given, "split": cell.source.split, "pool": cell.pool and cell.pool.given}
    return {**cell.settings, **data, "sample": cell.sample, "sample_seed": cell.sample_seed, "model": cell.model}
