"""Why a run's wrong answers are wrong, as a figure."""

from collections import Counter
from collections.abc import Mapping
from textwrap import fill

from matplotlib.figure import Figure

from workbench.diagnosis.causes import FAMILIES, family_of
from workbench.display.figures.style import BLUE, INK, MUTED, new_figure
from workbench.errors import InputError

_CHARACTERS_PER_LINE = 56


def plot_causes(counts: Mapping[str, int], title: str = "Causes of wrong answers", family: str | None = None) -> Figure:
    """A bar for each family of causes, from `Inspection.count_causes`. With `family`, a bar for each of its causes."""
    families: dict[str, Counter[str]] = {}
    for cause, count in counts.items():
        families.setdefault(family_of(cause), Counter())[cause] = count
    if family is not None and family not in {*FAMILIES, *families}:
        raise InputError(f"There is no family {family!r}. Choose from: {', '.join(FAMILIES)}.")
    sizes = Counter({name: each.total() for name, each in families.items()})
    bars = dict((sizes if family is None else families.get(family, Counter())).most_common())
    heading = title if family is None else f"{title}: {family}"
    figure, axes = new_figure(heading, width=9, height=0.8 + (0.3 if family else 0.62) * max(len(bars), 2))
    drawn = axes.barh(range(len(bars)), list(bars.values()), height=0.6, color=BLUE)
    labels = [f"{count} ({count / (sizes.total() or 1):.0%})" for count in bars.values()]
    axes.bar_label(drawn, labels, padding=4, color=INK, size=9.5)
    axes.set_yticks(range(len(bars)), list(bars), parse_math=False)
    for place, name in enumerate(bars if family is None else ()):
        # No line breaks within a cause and its count.
        causes = (f"{cause} {count}".replace(" ", "\xa0") for cause, count in families[name].most_common())
        text = fill(", ".join(causes), _CHARACTERS_PER_LINE) if name in FAMILIES else ""
        beside = axes.get_yaxis_transform()
        axes.text(1.02, place, text, transform=beside, va="center", color=MUTED, size=8.5, parse_math=False)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    axes.margins(x=0.3, y=0.05)
    axes.invert_yaxis()
    if not bars:
        nothing = "No answer is wrong." if family is None else "No answer has such a cause."
        axes.text(0.5, 0.5, nothing, ha="center", color=MUTED, transform=axes.transAxes)
    return figure
