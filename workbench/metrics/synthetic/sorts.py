"""The sorts of database on which two queries are compared, from plain ones to unlikely ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from random import Random

from workbench.metrics.synthetic.blueprint import Content
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import Hints

MAX_GROUP_ROWS = 5_000
_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 6, 6, 8, 12)
_AROUND_A_LARGE_COUNT = (0, 1, -1, 0) * 3


class Sorts:
    """Each method draws `count` databases for each special case that it covers, small ones first."""

    def __init__(self, hints: Hints, seed: int) -> None:
        self.hints, self.blueprint, self.random = hints, hints.profile.blueprint, Random(seed)
        self.drawer = Drawer(self.blueprint, hints, hints.tables)

    def plain(self, count: int) -> Iterator[Content]:
        """With no special case."""
        for size in _sizes(count):
            yield self.drawer.draw(self.random, size, self.hints.usual_nulls, self.hints.names)

    def large(self) -> Iterator[Content]:
        """Plain ones, with a group of about each large size that the queries ask for."""
        for rows in (rows for rows in self.hints.large_counts if rows <= MAX_GROUP_ROWS):
            for step in _AROUND_A_LARGE_COUNT:
                yield self.drawer.draw(self.random, 2, distinct=self.hints.names, crowd=rows + step)

    def likely(self, count: int) -> Iterator[Content]:
        """With NULLs where the real database has them, and then with repeated names."""
        hints, draw = self.hints, self.drawer.draw
        read = hints.columns or [pair for table in hints.tables for pair in self.drawer.columns[table]]
        if with_nulls := set(filter(hints.profile.has_nulls, read)):
            yield from (draw(self.random, size, with_nulls, hints.names) for size in _sizes(count))
        if hints.names:
            yield from (draw(self.random, size, hints.usual_nulls) for size in _sizes(count))

    def unlikely(self, count: int) -> Iterator[Content]:
        """With NULLs anywhere, then with an empty table, and then with text unlike any that is stored."""
        hints, draw, kind = self.hints, self.drawer.draw, self.hints.profile.kind
        yield from (draw(self.random, size, True, hints.names) for size in _sizes(count))
        for content in self.plain(count // 2) if hints.tables else ():
            yield self.blueprint.without_orphans({**content, self.random.choice(hints.tables): []})
        new = {pair: [v for each in own for v in kind(pair).unlike(each)] for pair, own in hints.constants.items()}
        if any(new.values()):
            drawer = Drawer(self.blueprint, replace(hints, near_misses=new), hints.tables)
            yield from (drawer.draw(self.random, size, hints.usual_nulls, hints.names) for size in _sizes(count))


def _sizes(count: int) -> Iterator[int]:
    """Spread over the whole range, however few."""
    return islice(cycle(_SIZES if count >= len(_SIZES) else _SIZES[1::2]), count)
