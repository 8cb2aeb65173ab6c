"""A sweep's tables as figures. A row that was not run keeps its place and says so."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.captioning.metrics import METRICS
from workbench.display.figures.style import BLUE, INK, MUTED, ORANGE, RULE, SERIES, new_figure, new_panels
from workbench.errors import check_choice
from workbench.metrics.exact_match import COMPONENTS
from workbench.sql.hardness import LEVELS
from workbench.sweeps.metric_names import axis_label
from workbench.sweeps.sweep import Sweep
from workbench.sweeps.tables.dialogues import BANDS, POSITIONS


def plot_sweep(sweep: Sweep, view: str | None = None, title: str | None = None) -> Figure:
    """The figure for one of `sweep.table`'s views."""
    table = sweep.table(view)
    if view is None and table.attrs["view"] == "scores":  # which has no intervals to draw
        table = sweep.table("intervals")
    if "means" in table.attrs:
        return _means(table, title or "Means, with 95% intervals")
    check_choice("view with a figure", table.attrs["view"], [*_FIGURES, "metrics"])
    usual, draw = _FIGURES[table.attrs["view"]]
    return draw(table, title or usual)


def _means(table: pd.DataFrame, title: str) -> Figure:
    names = table.attrs["means"] or [""]
    figure, panels = new_panels(title, len(names), width=min(12, 4 + 2 * len(names)), height=1.6 + 0.34 * len(table))
    for axes, name in zip(panels, names, strict=True):
        _label_rows(axes, table)
        _dots(axes, table, name, BLUE, "o")
        axes.set_title(name, size=9.5, color=INK, parse_math=False)
    return figure


def _accuracy(table: pd.DataFrame, title: str) -> Figure:
    figure, axes = new_figure(title, height=1.5 + 0.45 * len(table))
    _label_rows(axes, table)
    shift = 0.13 if "ts" in table else 0
    _dots(axes, table, "ts", BLUE, "o", "test suite", -shift)
    _dots(axes, table, "ex", ORANGE, "s", "execution", shift)
    if "published ts" in table:
        shots = table["published shots"].dropna().unique()
        label = f"Codex{f' at {shots[0]:g} shots' if len(shots) == 1 else ''}, test suite (published)"
        axes.plot(table["published ts"], range(len(table)), "D", color=INK, mfc="white", label=label)
    axes.set_xlim(0, 100)
    return _finished(figure, axes, "Right answers, % (bars: 95% interval)")


def _caption_scores(table: pd.DataFrame, title: str) -> Figure:
    figure, panels = new_panels(title, len(METRICS), width=10, height=1.6 + 0.34 * len(table))
    for axes, metric in zip(panels, METRICS, strict=True):
        _label_rows(axes, table)
        _dots(axes, table, metric, BLUE, "o")
        model = table.attrs["metric_models"].get(metric, "by sentence").rpartition("/")[2]
        axes.set_title(f"{metric}\n{model}", size=9.5, color=INK, parse_math=False)
    return figure


def _hardness(table: pd.DataFrame, title: str) -> Figure:
    metric = table.attrs["metric"]
    if metric != "ts":  # which the published figures are
        table = table.drop(columns=list(table.filter(like="published")))
    return _profiles(table, title, LEVELS, f"{axis_label(metric)}, %", f"{metric} ")


def _profiles(table: pd.DataFrame, title: str, names: Sequence[str], unit: str, prefix: str = "") -> Figure:
    """Ours, and beside them any published ones, as a line for each row."""
    sides = {"Measured here": prefix}
    if f"published {names[0]}" in table:
        sides["Codex (published)"] = "published "
    figure, panels = new_panels(title, len(sides), width=4 + 2.7 * len(sides), height=3.8)
    for axes, (heading, start) in zip(panels, sides.items(), strict=True):
        values = table.reindex(columns=[start + name for name in names]).astype(float)
        for number, (label, row) in enumerate(values.iterrows()):
            status = table["status"].iloc[number]
            shown = f"{label} ({status})" if status != "done" else str(label)
            axes.plot(names, row, **SERIES[number % len(SERIES)], label=shown if axes is panels[0] else None)
        axes.set_title(heading if len(sides) > 1 else "", size=9.5, color=INK)
        axes.set_xlim(-0.3, len(names) - 0.7)
        axes.set_ylim(-3, 103)
        axes.grid(axis="y", color=RULE)
    panels[0].set_ylabel(unit, color=MUTED, size=9.5)
    return _finished(figure, panels[0], "")


def _cost(table: pd.DataFrame, title: str) -> Figure:
    metric = table.attrs["metric"]
    figure, panels = new_panels(title, 3, width=9.4, height=3.4)
    for axes, name in zip(panels, ("calls", "prompt tokens", "completion tokens"), strict=True):
        for number, (label, row) in enumerate(table.iterrows()):
            if pd.notna(row.get(name)) and pd.notna(row.get(metric)):
                colour, marker = (SERIES[number % len(SERIES)][key] for key in ("color", "marker"))
                low, high = row[f"{metric} low"], row[f"{metric} high"]
                axes.vlines(row[name], low, high, color=colour, alpha=0.35, linewidth=4)
                axes.plot(row[name], row[metric], marker, color=colour, label=label if axes is panels[0] else None)
        axes.set_xlim(0, 1.1 * axes.get_xlim()[1])
        axes.set_xlabel(f"{name} a question", color=MUTED, size=9.5)
        axes.grid(axis="y", color=RULE)
    panels[0].set_ylim(0, 100)
    panels[0].set_ylabel(f"{axis_label(metric)}, %", color=MUTED, size=9.5)
    return _finished(figure, panels[0], "")


def _confidence(table: pd.DataFrame, title: str) -> Figure:
    figure, axes = new_figure(title)
    bands = [f"{low:g} to {high:g}" for low, high in pairwise(BANDS)]
    for number, (label, row) in enumerate(table[table["status"] == "done"].iterrows()):
        area = f", AUROC {row['auroc']:.2f}" if pd.notna(row.get("auroc")) else ""
        axes.plot(bands, [row[f"ex {band}"] for band in bands], **SERIES[number % len(SERIES)], label=f"{label}{area}")
    counts = table.reindex(columns=[f"turns {band}" for band in bands]).dropna().astype(int)
    turns = (", ".join(map(str, counts[column])) for column in counts)
    axes.set_xticks(range(len(bands)), [f"{band}\n{each}" for band, each in zip(bands, turns, strict=True)])
    axes.set_ylim(-5, 108)
    axes.set_ylabel("Right by execution, %", color=MUTED, size=9.5)
    axes.grid(axis="y", color=RULE)
    return _finished(figure, axes, "Confidence, and each line's number of turns")


def _threshold(table: pd.DataFrame, title: str) -> Figure:
    figure, axes = new_figure(title)
    if len(done := table[table["status"] == "done"]):
        done = done.sort_values("threshold")
        axes.fill_between(done["asked"], done["ex low"], done["ex high"], color=BLUE, alpha=0.12, linewidth=0)
        axes.plot(done["asked"], done["ex"], **SERIES[0], label="with a user who knows the gold query: an upper bound")
        for _, row in done.iterrows():
            point = row["asked"], row["ex"]
            axes.annotate(f"{row['threshold']:g}", point, (0, 8), textcoords="offset points", ha="center", size=8.5)
    axes.set(xlim=(-2, 102), ylim=(0, 100))
    axes.set_ylabel("Right by execution, %", color=MUTED, size=9.5)
    axes.grid(color=RULE)
    return _finished(figure, axes, "Turns on which the user is asked, % (above each point: its threshold)")


def _label_rows(axes: Axes, table: pd.DataFrame) -> None:
    axes.set_yticks(range(len(table)), list(table.index), parse_math=False)
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.grid(axis="x", color=RULE)
    for place, status in enumerate(table["status"]):
        if status in ("not run", "unfinished"):
            axes.text(
                0.02, place, status, transform=axes.get_yaxis_transform(), va="center", color=MUTED, style="italic"
            )


def _dots(
    axes: Axes, table: pd.DataFrame, name: str, colour: str, marker: str, label: str = "", shift: float = 0
) -> None:
    if name in table:
        places = [place + shift for place in range(len(table))]
        axes.hlines(places, table[f"{name} low"], table[f"{name} high"], color=colour, alpha=0.35, linewidth=5)
        axes.plot(table[name], places, marker, color=colour, label=label)


def _finished(figure: Figure, axes: Axes, x_label: str) -> Figure:
    if x_label:
        axes.set_xlabel(x_label, color=MUTED, size=9.5)
    if labels := axes.get_legend_handles_labels()[1]:
        room = 13 * figure.get_figwidth()  # in characters, of which a marker takes about 8
        fits_a_line = sum(len(label) + 8 for label in labels) <= room
        columns = len(labels) if fits_a_line else max(1, int(room / (max(map(len, labels)) + 8)))
        for text in figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9).get_texts():
            text.set_parse_math(False)
    elif not axes.texts:
        axes.text(0.5, 0.5, "not run", transform=axes.transAxes, ha="center", color=MUTED, style="italic")
    return figure


_FIGURES: dict[str, tuple[str, Callable[[pd.DataFrame, str], Figure]]] = {
    "accuracy": ("Accuracy", _accuracy),
    "hardness": ("Accuracy by hardness", _hardness),
    "components": ("Component matching", partial(_profiles, names=COMPONENTS, unit="Matching, %")),
    "cost": ("What accuracy costs, with 95% intervals", _cost),
    "intervals": ("Caption scores, with 95% intervals", _caption_scores),
    "match": ("Question match", _accuracy),
    "turns": ("Accuracy by turn", partial(_profiles, names=POSITIONS, unit="Right by execution, %")),
    "confidence": ("Accuracy against confidence", _confidence),
    "threshold": ("What asking buys", _threshold),
}
