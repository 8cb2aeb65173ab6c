"""The QDecomp paper's ways to draw demonstrations: at random, or evenly from some levels of hardness."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from workbench.datasets import Example

T = TypeVar("T")

SELECTIONS = {
    "random": (),
    "G1": ("easy", "medium", "hard", "extra"),
    "G2": ("hard", "extra"),
    "G3": ("extra",),
}


def evenly(candidates: Sequence[Example], selection: str, make: Callable[[Example], T | None]) -> Iterator[T]:
    """What `make` gives for one candidate of each level in turn, until a level has none left that it accepts."""

    def usable(examples: Iterable[Example]) -> Iterator[T]:
        return (made for made in map(make, examples) if made is not None)

    def of_level(level: str) -> Iterator[T]:
        return usable(example for example in candidates if example.hardness == level)

    levels = list(SELECTIONS[selection])
    # The levels take turns in the order in which the draw first meets them, so that none is always left over.
    levels.sort(key=lambda level: next((at for at, each in enumerate(candidates) if each.hardness == level), 0))
    streams = [of_level(level) for level in levels] or [usable(candidates)]
    while True:
        for stream in streams:
            if (made := next(stream, None)) is None:
                return
            yield made
