"""A sweep's results as a table. A combination that has no finished run keeps its row, and says so."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.errors import check_choice
from workbench.metrics.slices import By, slices
from workbench.metrics.statistics import mcnemar_p, paired_t_p
from workbench.runs.run import Run
from workbench.sweeps.cells import Cell
from workbench.sweeps.frames import Table
from workbench.sweeps.metric_names import NAMES
from workbench.sweeps.tables import captions, dialogues, questions
from workbench.sweeps.tables.rows import Figures, Row, View, means, rows_of, shared_headline

# For each kind of experiment its tables, the usual one first. Any other kind has those of questions.
VIEWS = {"questions": questions.VIEWS, "captions": captions.VIEWS, "dialogues": dialogues.VIEWS}
MCNEMAR, T_TEST = "exact McNemar test", "paired t-test"
_TERMS = {metric: f"{metric} is {words}." for metric, words in NAMES.items()}
_TERMS["published"] = "Published figures are Tai et al.'s, for Codex."
# The columns that a view's own `p` is about.
_GAINS = ("gain", "against the first row")


def tabulate(cells: Sequence[Cell], runs: Sequence[Run | None], view: str | None, by: By | None = None) -> pd.DataFrame:
    """Besides its own views, every kind has `metrics`, and one for each metric that the user has added."""
    kind = cells[0].kind
    own_views = VIEWS.get(kind.name, questions.VIEWS)
    added = list(dict.fromkeys(name for cell in cells for name in cell.named.get("metrics", ())))
    taken = list(dict.fromkeys(name for run in runs if run for result in run.results for name in result.verdicts))
    of_means = {"metrics": taken, **{name: [name] for name in added}}
    views = {**own_views, **{name: _means_of(metrics) for name, metrics in of_means.items() if name not in own_views}}
    usual = next(iter(views))
    check_choice(f"view of {kind.name}", view := view or usual, views)
    rows = rows_of(cells, runs, kind.averaged)
    groups = _sliced(rows, by)

    figures = {
        row.label: {
            "status": row.status,
            **views[view].figures(row, peers),
            **means(row, added if view == usual else ()),
        }
        for peers in groups
        for row in peers
    }
    # The fullest row sets the order, or a first row that was not run would put published figures before ours.
    columns = dict.fromkeys(name for each in sorted(figures.values(), key=len, reverse=True) for name in each)
    table = Table(list(figures.values()), index=list(figures), columns=list(columns)).round({"p": 3})
    rules = " and ".join(dict.fromkeys(run.rule for run in runs if run and run.rule))
    table.columns.name = rules or None
    table.attrs = {
        "view": view,
        "caption": f"{views[view].caption} Results are compared by {rules}." if rules else views[view].caption,
        "terms": _TERMS | {name: f"{name} is a mean." for name in added if name not in NAMES},
        "remarks": {row.label: row.remark for peers in groups for row in peers if row.remark},
        **_significance(groups, figures, taken),
    }
    if own_views is questions.VIEWS:
        table.attrs["metric"] = shared_headline(rows)
    if view not in own_views:
        table.attrs["means"] = of_means[view]
    if "metric_models" in cells[0].named:
        table.attrs["metric_models"] = cells[0].named["metric_models"]
    return table


def describe_test(baselines: Sequence[str], tests: Sequence[str]) -> str:
    against = baselines[0] if len(set(baselines)) == 1 else "the first row on the same questions"
    return f"against {against} ({' or '.join(dict.fromkeys(tests))}, not corrected for the number of tests)"


def _significance(groups: list[list[Row]], figures: Mapping[str, Figures], metrics: Sequence[str]) -> dict[Any, Any]:
    """The p-values, by column and row, of each metric and gain against the row's baseline."""
    p_values: dict[str, dict[str, float]] = {}
    baselines, tests = [], []
    for peers in groups:
        for row in peers:
            if (baseline := row.baseline(peers)) is None:
                continue
            own = figures[row.label]
            tested = {name: _test(baseline, row, name) for name in metrics if name in own and baseline.has(name)}
            tested |= {name: (own["p"], MCNEMAR) for name in _GAINS if name in own and "p" in own}
            for column, (p_value, test) in tested.items():
                p_values.setdefault(column, {})[row.label] = p_value
                baselines.append(baseline.label)
                tests.append(test)
    return {"p_values": p_values, "test": describe_test(baselines, tests)} if p_values else {}


def _test(first: Row, second: Row, metric: str) -> tuple[float, str]:
    before, after = first.by_question(metric).align(second.by_question(metric), join="inner")
    if {*before, *after} <= {0, 1}:
        return mcnemar_p(int((after > before).sum()), int((after < before).sum())), MCNEMAR
    return paired_t_p(before.tolist(), after.tolist()), T_TEST


def _sliced(rows: list[Row], by: By | None) -> list[list[Row]]:
    """For each group of examples, the rows with their runs cut down to it. A row that was not run stands once."""
    if by is None:
        return [rows]
    groups: dict[Hashable, list[Row]] = {}
    for row in rows:
        for group, positions in slices(row.frames[0], by).items() if row.frames else ():
            part = Row(f"{row.label}, {group}", row.cells, row.runs, is_a_slice=True)
            part.frames = [frame.iloc[positions] for frame in row.frames]
            groups.setdefault(group, []).append(part)
    return [*groups.values(), [row for row in rows if not row.frames]]


def _means_of(metrics: Sequence[str]) -> View:
    return View(lambda row, rows: means(row, metrics), f"The mean of {', '.join(metrics) or 'each metric'}.")
