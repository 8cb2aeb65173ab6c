"""Where a run's questions go, and what a better selection could gain."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from workbench.display.figures.style import BLUE, INK, MUTED, RULE, SERIES, VERMILION, new_figure
from workbench.inspection.stages import RunLike, best_of_n, losses


def plot_stages(run: RunLike, title: str = "Where the questions are lost") -> Figure:
    """A bar for the questions lost at each stage, each starting where the one before ends, and one for the rest."""
    counts = losses(run)
    figure, axes = new_figure(title, height=1.3 + 0.4 * len(counts))
    left = total = sum(counts.values())
    for place, count in enumerate(counts.values()):
        left -= count
        axes.barh(place, count, left=left, height=0.6, color=BLUE if place == len(counts) - 1 else VERMILION)
        axes.text(left + count + total / 100, place, f"{count:,}", va="center", color=INK, size=9.5)
    labels = [*(f"lost at {stage}" for stage in list(counts)[:-1]), "right"]
    axes.set_yticks(range(len(counts)), labels, parse_math=False)
    axes.set(xlim=(0, total * 1.08), ylim=(len(counts) - 0.5, -0.5))
    axes.set_xlabel(f"Questions, of {total:,}, by execution", color=MUTED, size=9.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="x", color=RULE)
    return figure


def plot_best_of_n(run: RunLike, stage: str | None = None, title: str = "Best of N, and the one selected") -> Figure:
    """Accuracy as more of a stage's candidates are used: with a perfect selector, and with a vote by result."""
    table = best_of_n(run, stage)
    figure, axes = new_figure(title)
    for name, style in zip(("best of N", "vote by result"), SERIES, strict=False):
        axes.plot(table.index, table[name], label=name, **style)
    axes.axhline(table["selected"].iloc[0], color=MUTED, linestyle=":", label="the run's own answer")
    axes.set_xlabel(f"N, the first candidates of {table.attrs['stage']}", color=MUTED, size=9.5, parse_math=False)
    axes.set_ylabel("Execution accuracy, %", color=MUTED, size=9.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", color=RULE)
    axes.legend(frameon=False, fontsize=9.5)
    return figure
