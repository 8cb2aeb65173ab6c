"""The filters, the chart of causes and the list of examples, and moving among those."""

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING

from markupsafe import Markup

from workbench.diagnosis.causes import family_of
from workbench.inspection.filters import FACETS, SHOWN, Facet, by_family
from workbench.widgets.inspector.section import Section
from workbench.widgets.panel import Fields

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel

PAGE = 12
CHANGES = ("fixed", "broken")  # what a comparison adds to SHOWN
# As the form has them: an empty one lets everything through.
_UNFILTERED = {"show": "wrong", "cause": "", "text": "", **dict.fromkeys(FACETS, "")}


class Listing(Section):
    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self._filters, self._page_number = _UNFILTERED, 0

    def on_cause(self, cause: str) -> None:
        """A second click on a cause goes back to its family, and one on a family to all causes."""
        if cause == self._filters["cause"]:
            cause = "" if cause == family_of(cause) else family_of(cause)
        self._filter(cause=cause)

    def on_open(self, index: str) -> None:
        self.screen.example = int(index)

    def on_step(self, way: str) -> None:
        if (index := neighbour(self.listed(), self.screen.example, int(way))) is not None:
            self.screen.example = index

    def on_page(self, number: str) -> None:
        self._page_number = int(number)

    def opened(self, is_same_run: bool) -> None:
        self._filters, self._page_number = _UNFILTERED, 0

    def compared(self) -> None:
        if self._filters["show"] in CHANGES:
            self._filter(show=self._filters["show"] if self.screen.comparer.comparison else "wrong")

    def listed(self, by_cause: bool = True) -> list[int]:
        show, cause, text = (self._filters[name] for name in ("show", "cause", "text"))
        found = self.inspection.select(
            show if show in SHOWN else "all",
            cause if cause and by_cause else None,
            text=text,
            wait=False,
            **{name: self._filters[name] for name in FACETS},
        )
        if show in SHOWN:
            return found
        return sorted(set(found).intersection(getattr(self.screen.comparer.comparison, show, ())))

    def turn_to(self, index: int | None) -> None:
        if index in (listed := self.listed()):
            self._page_number = listed.index(index) // PAGE

    def filters_markup(self) -> Markup:
        shows = [*SHOWN, *CHANGES] if self.screen.comparer.comparison else list(SHOWN)
        return self._page(
            "inspector_filters.html",
            filters=self._filters,
            shows={name: name.capitalize() for name in shows},
            facets={name: (facet.title, self._choices(facet)) for name, facet in FACETS.items()},
        )

    def markup(self) -> Markup:
        listed, cause = self.listed(), self._filters["cause"]
        return self._page(
            "inspector_list.html",
            inspection=self.inspection,
            families=by_family(self.inspection.count_causes(self.listed(by_cause=False), wait=False)),
            chosen=cause,
            open_family=family_of(cause),
            listed=listed,
            page=min(self._page_number, max(0, len(listed) - 1) // PAGE),
            page_size=PAGE,
            index=self.screen.example,
        )

    def _choices(self, facet: Facet) -> dict[str, str]:
        return {"": "Any", **{value: value for value in facet.values(self.inspection)}}

    def _take(self, fields: Fields) -> None:
        if changes := {name: fields[name] for name in ("show", "text", *FACETS) if name in fields}:
            self._filter(**changes)

    def _filter(self, **changes: str) -> None:
        self._filters, self._page_number = self._filters | changes, 0
        if self.screen.example not in (listed := self.listed()):
            self.screen.example = next(iter(listed), None)
        self.turn_to(self.screen.example)


def neighbour(listed: list[int], index: int | None, way: int) -> int | None:
    """The next example or the previous one, also from one that a new label has just taken off the list."""
    index = -1 if index is None else index
    position = bisect_right(listed, index) if way > 0 else bisect_left(listed, index) - 1
    return listed[position] if 0 <= position < len(listed) else None
