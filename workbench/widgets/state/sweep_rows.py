"""Adding and removing a sweep's rows, so that the notebook's variables see the change and a restart keeps it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence

from workbench import files
from workbench.errors import InputError, WorkbenchError
from workbench.sweeps.cells import Cell
from workbench.sweeps.labels import labels_of
from workbench.sweeps.sweep import Sweep
from workbench.widgets.state.sweep_form import Form

FORMAT, VERSION = "workbench-sweep-rows", 1


def key_of(cell: Cell) -> str:
    """The same for cells that ask for the same run."""
    return _digest(cell.key)


class Rows:
    """What was typed for each added row is saved in the home folder, under the sweep's other rows."""

    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        written = [cell for cell in sweep.cells if cell.typed is None] or sweep.cells
        settings = [(cell.source.name, cell.source.split, cell.kind.name, cell.named) for cell in written]
        self.path = files.home() / "sweeps" / f"{_digest(json.dumps([settings, labels_of(written)], default=str))}.json"

    def restore(self) -> list[str]:
        """Bring back the rows that were added before. Gives why any could not be; those stay saved."""
        try:
            saved = self._saved()
        except WorkbenchError as error:
            return [str(error)]
        problems = []
        for typed in saved:
            try:
                _join(self.sweep, Form(self.sweep).cell(typed))
            except WorkbenchError as error:
                problems.append(f"A row that you added earlier cannot be shown. {error}")
        return problems

    def add(self, cells: Sequence[Cell]) -> None:
        self._save(added=cells)
        for cell in cells:
            _join(self.sweep, cell)

    def remove(self, cell: Cell) -> Callable[[], None]:
        """Its stored run is kept, and no sweep is left empty. Gives a function that puts it back."""
        if len(self.sweep) == 1:
            raise InputError("A sweep keeps at least one row. Add another before you remove this one.")
        if cell.typed is not None:
            self._save(removed=[cell])
        before = [(sweep, sweep.cells) for sweep in _with_parts(self.sweep)]
        for sweep, cells in before:
            sweep.cells = [each for each in cells if each.key != cell.key] or cells

        def put_back() -> None:
            if cell.typed is not None:
                self._save(added=[cell])
            for sweep, cells in before:
                sweep.cells = cells

        return put_back

    def _saved(self) -> list[Mapping[str, str]]:
        if not self.path.exists():
            return []
        with files.reading(self.path, "a sweep's added rows", VERSION, FORMAT) as content:
            return [{name: word.strip() for name, word in typed.items()} for typed in content["rows"]]

    def _save(self, added: Sequence[Cell] = (), removed: Iterable[Cell] = ()) -> None:
        with files.lock(f"sweep-{self.path.stem}"):  # another notebook may show the same sweep
            changed = [cell.typed for cell in (*added, *removed)]
            rows = [*(typed for typed in self._saved() if typed not in changed), *(cell.typed for cell in added)]
            files.write_text(self.path, json.dumps({"format": FORMAT, "version": VERSION, "rows": rows}))


def _join(sweep: Sweep, cell: Cell) -> None:
    """Of sweeps that were added together to make this one, the cell also joins the one that is most like it."""
    if any(other.key == cell.key for other in sweep.cells):
        return
    if sweep.parts:
        _join(min(sweep.parts, key=lambda part: min(_distance(cell, other) for other in part.cells)), cell)
    sweep.cells = [*sweep.cells, cell]


def _with_parts(sweep: Sweep) -> list[Sweep]:
    return [sweep, *(each for part in sweep.parts for each in _with_parts(part))]


def _distance(cell: Cell, other: Cell) -> tuple[bool, int]:
    differences = sum(value != other.described[name] for name, value in cell.described.items())
    return cell.source.name != other.source.name, differences


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
