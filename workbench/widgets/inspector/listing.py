"""Which examples the inspector lists, and moving among them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from workbench.inspection.inspection import SHOWN, Inspection
from workbench.metrics.statistics import Comparison

CHANGES = ("fixed", "broken")


@dataclass(frozen=True)
class Filters:
    """As the form has them: an empty one lets everything through."""

    show: str = "wrong"  # one of SHOWN or, beside a comparison, of CHANGES
    hardness: str = ""
    db_id: str = ""
    text: str = ""
    cause: str = ""

    def apply(self, inspection: Inspection, comparison: Comparison | None) -> list[int]:
        show = self.show if self.show in SHOWN else "all"
        found = inspection.select(
            show, self.cause or None, self.hardness or None, self.db_id or None, self.text, wait=False
        )
        return found if self.show in SHOWN else sorted(set(found).intersection(getattr(comparison, self.show, ())))


def neighbour(listed: list[int], index: int | None, way: int) -> int | None:
    """The next example or the previous one, also from one that a new label has just taken off the list."""
    index = -1 if index is None else index
    position = bisect_right(listed, index) if way > 0 else bisect_left(listed, index) - 1
    return listed[position] if 0 <= position < len(listed) else None
