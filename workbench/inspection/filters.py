"""The ways to narrow a run's examples down. A line in `SHOWN` or `FACETS` also gives the inspector its control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.diagnosis.causes import family_of
from workbench.errors import InputError, check_choice
from workbench.runs.labels import Label
from workbench.sql.hardness import LEVELS

if TYPE_CHECKING:
    from workbench.inspection.inspection import Inspection


@dataclass(frozen=True)
class Facet:
    """A property that examples can be chosen by. An example that lacks it has the value None."""

    title: str
    value_of: Callable[["Inspection", int], str | None]
    order: Sequence[str] = ()  # values that are not listed here follow alphabetically

    def values(self, inspection: "Inspection") -> list[str]:
        found = {value for index in inspection.indices if (value := self.value_of(inspection, index))}
        return [*(value for value in self.order if value in found), *sorted(found.difference(self.order))]


SHOWN: dict[str, Callable[["Inspection", int], bool]] = {
    "wrong": lambda inspection, index: not inspection.is_correct(index),
    "right": lambda inspection, index: inspection.is_correct(index),
    "all": lambda inspection, index: True,
    "doubtful": lambda inspection, index: bool(inspection.findings.doubts.known(inspection.example(index))),
    "labelled": lambda inspection, index: index in inspection.labels,
    "corrected": lambda inspection, index: index in inspection.corrections.golds,
}
FACETS = {
    "hardness": Facet("Hardness", lambda inspection, index: inspection.result(index).details["hardness"], LEVELS),
    "db_id": Facet("Database", lambda inspection, index: inspection.example(index).db_id),
    "lost_at": Facet(
        "Lost at", lambda inspection, index: loss.stage if (loss := inspection.losses.known(index)) else None
    ),
}


def select(
    inspection: "Inspection", show: str, cause: str | None, text: str, facets: Mapping[str, str | None], wait: bool
) -> list[int]:
    """The cheap filters go first, so that no more examples are diagnosed than need be."""
    if show not in SHOWN:
        raise InputError(f"show is one of {', '.join(SHOWN)}, not {show!r}.")
    found = inspection.indices
    for index in found if wait and facets.get("lost_at") else ():
        inspection.loss(index)
    for name, value in facets.items():
        check_choice("filter", name, FACETS)
        if value:
            found = [index for index in found if FACETS[name].value_of(inspection, index) == value]
    if words := text.casefold().split():
        found = [index for index in found if _mentions(inspection, index, words)]
    if wait and show == "doubtful":
        found = [index for index in found if inspection.doubts(index)]
    found = [index for index in found if SHOWN[show](inspection, index)]
    if cause is None:
        return found
    counted = inspection.count_causes(found, wait)
    wanted = {each for each in counted if cause in (each, family_of(each))}
    return [index for index in found if inspection.cause(index) in wanted]


def by_family(counts: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """Counts of causes under their families, the largest family first."""
    families: dict[str, dict[str, int]] = {}
    for cause, count in counts.items():
        families.setdefault(family_of(cause), {})[cause] = count
    return dict(sorted(families.items(), key=lambda pair: (-sum(pair[1].values()), pair[0])))


def _mentions(inspection: "Inspection", index: int, words: Sequence[str]) -> bool:
    example, note = inspection.example(index), inspection.labels.get(index, Label()).note
    text = f"#{index} {example.question} {example.sql} {inspection.result(index).prediction or ''} {note}".casefold()
    return all(word in text for word in words)
