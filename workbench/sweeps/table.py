"""A sweep's results as a table. A combination that has no finished run keeps its row, and says so."""

from collections.abc import Hashable, Sequence

import pandas as pd

from workbench.errors import check_choice
from workbench.metrics.slices import By, slices
from workbench.runs.run import Run
from workbench.sweeps.cells import Cell
from workbench.sweeps.frames import Table
from workbench.sweeps.tables import captions, dialogues, questions
from workbench.sweeps.tables.rows import Figures, Row, View, means, rows_of

# For each kind of experiment its tables, the usual one first.
VIEWS: dict[str, dict[str, View]] = {
    "questions": dict(questions.VIEWS),
    "corrections": {"corrections": questions.corrections, **questions.VIEWS},
    "edits": {"obedience": questions.obedience, **questions.VIEWS},
    "captions": dict(captions.VIEWS),
    "dialogues": dict(dialogues.VIEWS),
}


def tabulate(cells: Sequence[Cell], runs: Sequence[Run | None], view: str | None, by: By | None = None) -> pd.DataFrame:
    """Besides its own views, every kind has `metrics`, and one for each metric that the user has added."""
    kind = cells[0].about
    own_views = VIEWS[kind.kind]
    added = list(dict.fromkeys(name for cell in cells for name in cell.named.get("metrics", ())))
    taken = list(dict.fromkeys(name for run in runs if run for result in run.results for name in result.verdicts))
    of_means = {"metrics": taken, **{name: [name] for name in added}}
    views = {**own_views, **{name: _means_of(metrics) for name, metrics in of_means.items() if name not in own_views}}
    usual = next(iter(views))
    check_choice(f"view of {kind.kind}", view := view or usual, views)
    rows = rows_of(cells, runs, kind.averaged)
    sliced = {each.label: (each, peers) for peers in _sliced(rows, by) for each in peers}

    def figures_of(row: Row, rows: Sequence[Row]) -> Figures:
        own = {name: value for name, value in means(row, added).items() if name in added and view == usual}
        return {"status": row.status, **views[view](row, rows), **own}

    figures = {label: figures_of(*each) for label, each in sliced.items()}
    # The fullest row sets the order, or a first row that was not run would put published figures before ours.
    columns = dict.fromkeys(name for each in sorted(figures.values(), key=len, reverse=True) for name in each)
    table = Table(list(figures.values()), index=list(figures), columns=list(columns))
    table.attrs = {"view": view, "remarks": {label: row.remark for label, (row, _) in sliced.items() if row.remark}}
    table.columns.name = " and ".join(dict.fromkeys(run.rule for run in runs if run and run.rule)) or None
    if view not in own_views:
        table.attrs["means"] = of_means[view]
    if "metric_models" in cells[0].named:
        table.attrs["metric_models"] = cells[0].named["metric_models"]
    return table.drop(columns="status") if view == "selection" else table  # which no run of the sweep gives


def _sliced(rows: list[Row], by: By | None) -> list[list[Row]]:
    """For each group of examples, the rows with their runs cut down to it. A row that was not run stands once."""
    if by is None:
        return [rows]
    groups: dict[Hashable, list[Row]] = {}
    for row in rows:
        for group, positions in slices(row.frames[0], by).items() if row.frames else ():
            part = Row(f"{row.label}, {group}", row.cells, row.found, is_a_slice=True)
            part.frames = [frame.iloc[positions] for frame in row.frames]
            groups.setdefault(group, []).append(part)
    return [*groups.values(), [row for row in rows if not row.frames]]


def _means_of(metrics: Sequence[str]) -> View:
    return lambda row, rows: means(row, metrics)
