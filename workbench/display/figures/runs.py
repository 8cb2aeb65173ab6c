"""The accuracy of several runs, as a figure."""

import pandas as pd
from matplotlib.figure import Figure

from workbench.display.figures.style import BLUE, INK, MUTED, RULE, new_figure
from workbench.sweeps.metric_names import axis_label, in_words


def plot_runs(table: pd.DataFrame, title: str = "Accuracy") -> Figure:
    """A dot and a 95% interval for each row of `tabulate_runs`, and a line through the first."""
    is_mean = "mean" in table
    shown, metric = table["mean" if is_mean else "accuracy"], table.attrs.get("metric", "score")
    figure, axes = new_figure(metric if is_mean and title == "Accuracy" else title, height=1.2 + 0.36 * len(table))
    places = range(len(table))
    axes.axvline(shown.iloc[0], color=MUTED, linestyle=":", linewidth=1)
    axes.hlines(places, table["low"], table["high"], color=BLUE, alpha=0.35, linewidth=5)
    axes.plot(shown, places, "o", color=BLUE)
    axes.set_yticks(places, list(table.index), parse_math=False)
    axes.set_ylim(len(table) - 0.5, -0.5)
    unit = f"Mean {in_words(metric)}" if is_mean else f"{axis_label(metric)}, %"
    axes.set_xlabel(f"{unit} (with 95% interval)", color=MUTED, size=9.5, parse_math=False)
    if not is_mean:
        axes.set_xlim(0, 100)
        for place, (_, row) in zip(places, table.iterrows(), strict=True):
            counts = f"{row['right']:.0f} right, {row['executable']:.0f} executable, of {row['questions']:.0f}"
            axes.text(102, place, counts, va="center", color=INK, size=9.5)
    axes.grid(axis="x", color=RULE)
    return figure
