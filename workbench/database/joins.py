"""The shortest way to reach a table along foreign keys."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from workbench.database.schema import Schema


class Link(NamedTuple):
    """A foreign key, read in either direction."""

    table: str
    columns: tuple[str, ...]
    other: str
    other_columns: tuple[str, ...]


def links(schema: Schema) -> list[Link]:
    """Each foreign key, from child to parent."""
    return [
        Link(table.name, key.columns, key.parent, key.parent_columns)
        for table in schema.tables
        for key in table.foreign_keys
    ]


def join_path(schema: Schema, starts: Iterable[str], goal: str) -> list[Link] | None:
    """The links that lead from one of `starts` to `goal`; None if no keys connect them."""
    both_ways = [way for link in links(schema) for way in (link, Link(*link[2:], *link[:2]))]
    paths: dict[str, list[Link]] = {table: [] for table in starts}
    waiting = deque(paths)
    while waiting and goal not in paths:
        table = waiting.popleft()
        for link in both_ways:
            if link.table == table and link.other not in paths:
                paths[link.other] = [*paths[table], link]
                waiting.append(link.other)
    return paths.get(goal)
