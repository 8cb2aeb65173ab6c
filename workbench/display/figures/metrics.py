"""Where the metrics disagree, as figures."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from workbench.display.figures.style import INK, MUTED, RULE, SERIES, VERMILION, new_figure
from workbench.metrics.statistics import wilson_interval


def plot_fooled(verdicts: pd.DataFrame, right: pd.Series) -> Figure:
    """A grid of verdicts, with a column for each metric, filled in where one differs from `right`."""
    figure, axes = new_figure("Each metric's verdict, and where it is fooled", 8.5, 1.1 + 0.36 * len(verdicts))
    for y, (passes, truth) in enumerate(zip(verdicts.to_numpy(), right, strict=True)):
        for x, passed in enumerate(passes):
            fooled = passed != truth
            axes.add_patch(Rectangle((x - 0.48, y - 0.45), 0.96, 0.9, color=VERMILION if fooled else "#f1f3f5", lw=0))
            words = ("fooled: " if fooled else "") + ("pass" if passed else "fail")
            style = {"color": "white", "weight": "bold"} if fooled else {"color": MUTED}
            axes.text(x, y, words, style, ha="center", va="center", size=9.5)
    axes.set_xticks(range(verdicts.shape[1]), [name.replace(", ", "\n") for name in verdicts.columns])
    axes.set_yticks(range(len(verdicts)), list(verdicts.index), parse_math=False)
    axes.set(xlim=(-0.5, verdicts.shape[1] - 0.5), ylim=(len(verdicts) - 0.5, -0.5))
    axes.xaxis.set_ticks_position("top")
    axes.spines[:].set_visible(False)
    return figure


def plot_accuracies(
    systems: pd.DataFrame, title: str = "The same predictions under each metric: Spider dev, official mode"
) -> Figure:
    """Each column of percentages with 95% Wilson intervals over `examples`, and a tick for any `published suite`."""
    figure, axes = new_figure(title, 8.5, 1.6 + 0.6 * len(systems))
    rows, metrics = range(len(systems)), systems.columns.drop(["examples", "published suite"], errors="ignore")
    for place, (name, style) in enumerate(zip(metrics, SERIES, strict=False)):
        heights = [y + 0.2 * (place - (len(metrics) - 1) / 2) for y in rows]
        for y, percent, total in zip(heights, systems[name], systems["examples"], strict=True):
            low, high = wilson_interval(round(percent * total / 100), total)
            axes.hlines(y, 100 * low, 100 * high, color=style["color"], lw=1.5)
        axes.plot(systems[name], heights, style["marker"], color=style["color"], ms=7, label=name)
    if "published suite" in systems:
        axes.plot(systems["published suite"], rows, "|", color=INK, ms=16, mew=2, label="official suite, as published")
    axes.set_yticks(rows, list(systems.index))
    axes.invert_yaxis()
    axes.grid(axis="x", color=RULE)
    axes.set_xlabel(f"accuracy in percent, with 95% intervals; {systems['examples'].max():,} questions", color=MUTED)
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9.5)
    return figure
