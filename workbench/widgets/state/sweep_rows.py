"""Adding rows to a sweep from a form, and removing them, so that the notebook's own variables see the change."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from workbench.errors import InputError
from workbench.sweeps.cells import Cell
from workbench.sweeps.overview import overview
from workbench.sweeps.sweep import Sweep, read_values

_NOT_TYPED = ("switches", "metric_models", "decoding", "code")


def key_of(cell: Cell) -> str:
    """The same for cells that ask for the same run."""
    return hashlib.sha256(cell.key.encode()).hexdigest()[:12]


def form_of(cell: Cell) -> dict[str, str]:
    """Its settings, as far as they can be typed."""
    return {
        name: "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in cell.described.items()
        if name not in _NOT_TYPED
    }


def typed_cells(sweep: Sweep, typed: Mapping[str, str]) -> list[Cell]:
    """The first cell with the typed changes, in every combination. Refuses any that could not be run."""
    first = sweep.cells[0]
    settings, shown = _keywords(first), form_of(first)
    for name, text in typed.items():
        if text.strip() != shown[name]:
            # A function, a model object or a folder is typed as the table names it.
            known = {form_of(cell)[name]: _keywords(cell).get(name) for cell in sweep.cells}
            values = [text.strip()] if text.strip() in known else read_values(text)
            settings[name] = [known.get(str(value)) or value for value in values] or None
    if isinstance(settings.get("method"), list):
        settings.pop("switches", None)  # they belong to one method
    added = Sweep(kind=sweep.kind, metrics=first.metrics, **{k: v for k, v in settings.items() if v is not None})
    for entry in overview(added):
        if entry.obstacle:
            raise InputError(f"No row was added. {entry.obstacle}")
    known_keys = set(map(key_of, sweep.cells))
    if not (new := [cell for cell in added.cells if key_of(cell) not in known_keys]):
        raise InputError("Those rows are in the list already. Change a setting first.")
    sweep.of(new).estimate()  # builds a prompt, which finds such faults as too many demonstrations
    return new


def add_cells(sweep: Sweep, cells: Sequence[Cell]) -> None:
    """Of sweeps that were added together to make this one, each cell also joins the one that is most like it."""
    for cell in cells:
        if sweep.parts:
            add_cells(min(sweep.parts, key=lambda part: min(_distance(cell, other) for other in part.cells)), [cell])
        sweep.cells = [*sweep.cells, cell]


def remove_cell(sweep: Sweep, key: str) -> Callable[[], None]:
    """Its stored run is kept, and no sweep is left empty. Gives a function that puts it back."""
    before = [(each, each.cells) for each in _family(sweep)]
    if len(sweep) == 1:
        raise InputError("A sweep keeps at least one row. Add another before you remove this one.")
    for each, cells in before:
        each.cells = [cell for cell in cells if key_of(cell) != key] or cells

    def put_back() -> None:
        for each, cells in before:
            each.cells = cells

    return put_back


def _family(sweep: Sweep) -> list[Sweep]:
    return [sweep, *(each for part in sweep.parts for each in _family(part))]


def _distance(cell: Cell, other: Cell) -> tuple[bool, int]:
    return cell.dataset != other.dataset, sum(value != other.described[name] for name, value in cell.described.items())


def _keywords(cell: Cell) -> dict[str, Any]:
    pool = cell.pool and (cell.options["pool"] if cell.pool[2] else cell.pool[0])
    data = {"dataset": cell.data if cell.given_db else cell.dataset, "split": cell.split, "pool": pool}
    return {**cell.settings, **data, "sample": cell.sample, "sample_seed": cell.sample_seed, "model": cell.model}
