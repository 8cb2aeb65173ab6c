"""Making a database as small and as plain as it can be while something stays true of it."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice

from workbench.metrics.results import Row
from workbench.metrics.synthetic.blueprint import Blueprint, Content, pick
from workbench.metrics.synthetic.hints import Hints


def shrink(blueprint: Blueprint, content: Content, holds: Callable[[Content], bool]) -> Content:
    """Take rows away, in ever smaller batches, until no single row can go."""
    batch = max(map(len, content.values()), default=0)
    while batch:
        before = content
        for table in list(content)[::-1]:
            start = 0
            while start < len(content[table]):
                smaller = next(filter(holds, _without(blueprint, content, table, start, start + batch)), None)
                content, start = (content, start + batch) if smaller is None else (smaller, start)
        batch = batch // 2 if batch > 1 or content is before else 1
    return content


def tidy(hints: Hints, content: Content, holds: Callable[[Content], bool]) -> Content:
    """Fill each NULL and rename each repeated name, unless it is needed or usual."""
    profile, blueprint = hints.profile, hints.profile.blueprint
    for table in content:
        for position, pair in enumerate(blueprint.pairs(table)):
            for place in range(len(content[table])):
                cells = Counter(row[position] for row in content[table])
                row = content[table][place]
                is_repeat = pair in hints.names and cells[row[position]] > 1
                if (pair not in hints.usual_nulls) if row[position] is None else is_repeat:
                    kind = profile.kind(pair)
                    unused = islice((value for value in chain(kind.stored, kind.more()) if value not in cells), 1)
                    options = (
                        _with_row(content, table, place, (*row[:position], value, *row[position + 1 :]))
                        for value in _parent_keys(blueprint, content, table, position) or [*unused] or kind.stored[:1]
                    )
                    whole = (option for option in options if blueprint.without_orphans(option) == option)
                    content = next(filter(holds, whole), content)
    return content


def _without(blueprint: Blueprint, content: Content, table: str, start: int, end: int) -> Iterator[Content]:
    """First with the rows that pointed at these gone too, then with those pointing at another parent."""
    left = content[table][:start] + content[table][end:]
    fewer = {**content, table: left}
    pruned = blueprint.without_orphans(fewer)
    yield pruned
    if left and pruned != fewer:
        for link in blueprint.links:
            if link.parent == table and link.table in content:
                keys = {pick(row, link.parent_columns) for row in left}
                heir = dict(zip(link.columns, pick(left[0], link.parent_columns), strict=True))
                if link in blueprint.hierarchies:  # another parent could close a circle
                    heir = dict.fromkeys(heir)
                fewer[link.table] = [
                    row if pick(row, link.columns) in keys else tuple(heir.get(*cell) for cell in enumerate(row))
                    for row in fewer[link.table]
                ]
        yield blueprint.without_orphans(fewer)


def _parent_keys(blueprint: Blueprint, content: Content, table: str, position: int) -> list[object]:
    links = (link for link in blueprint.links if link.table == table and position in link.columns)
    cells = (row[link.parent_columns[link.columns.index(position)]] for link in links for row in content[link.parent])
    return [cell for cell in cells if cell is not None]


def _with_row(content: Content, table: str, place: int, row: Row) -> Content:
    return {**content, table: [*content[table][:place], row, *content[table][place + 1 :]]}
