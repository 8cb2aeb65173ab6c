"""A schema as a diagram: a card for each table, and an arrow from each foreign key to the column that it refers to."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from workbench.database import Schema, Table
from workbench.display.rendering import render

_MOST_TABLES_WITH_ARROWS = 20
# In pixels.
_ROW, _GAP_ACROSS, _GAP_DOWN, _AROUND_THE_TEXT = 20, 38, 14, 52
_LETTER, _SMALL_LETTER = 7.3, 6.1


class Line(NamedTuple):
    name: str
    keys: str  # PK, FK or both
    note: str  # the table that it refers to, or else its type


@dataclass(frozen=True)
class Card:
    table: Table
    left: int
    top: int
    width: int

    @property
    def bottom(self) -> int:
        return self.top + _ROW * (len(self.table.columns) + 1) + 2

    def middle_of(self, column: str) -> int:
        """Of the heading, if the table has no such column."""
        names = [name.lower() for name in self.table.column_names]
        row = names.index(column.lower()) + 1 if column.lower() in names else 0
        return self.top + _ROW * row + _ROW // 2 + 1


def diagram(schema: Schema) -> str:
    links = [
        (table.name, key.columns[0], parent.name, next(iter(key.parent_columns), ""))
        for table in schema.tables
        for key in table.foreign_keys
        if (parent := schema.table(key.parent)) and parent is not table
    ]
    pairs = [(child, parent) for child, _, parent, _ in links]
    linked = [table for table in schema.tables if any(table.name in pair for pair in pairs)]
    cards = _placed(linked, pairs) if len(linked) <= _MOST_TABLES_WITH_ARROWS else {}
    arrows = [
        (start.left + start.width, start.middle_of(column), end.left, end.middle_of(target))
        for child, column, parent, target in links
        if (start := cards.get(child)) and (end := cards[parent]).left > start.left
    ]
    others = [table for table in schema.tables if table.name not in cards]
    return render(
        "schema_diagram.html", cards=list(cards.values()), arrows=arrows, others=others, lines=_lines, row=_ROW
    )


def _placed(tables: list[Table], links: list[tuple[str, str]]) -> dict[str, Card]:
    """In columns, each table to the right of those that refer to it."""
    cards: dict[str, Card] = {}
    waiting, left = {table.name: table for table in tables}, 0
    while waiting:
        referred_to = {parent for child, parent in links if child in waiting}
        column = [name for name in waiting if name not in referred_to] or [next(iter(waiting))]  # or break a cycle
        arriving = defaultdict[str, list[int]](list)
        for card in cards.values():
            for key in card.table.foreign_keys:
                arriving[key.parent.lower()].append(card.middle_of(key.columns[0]))
        # In the order in which their arrows arrive, so that few arrows cross.
        column.sort(key=lambda name: min(arriving[name.lower()], default=0))
        top, width = 0, max(_width(waiting[name]) for name in column)
        for name in column:
            cards[name] = Card(waiting.pop(name), left, top, width)
            top = cards[name].bottom + _GAP_DOWN
        left += width + _GAP_ACROSS
    return cards


def _lines(table: Table) -> list[Line]:
    lines = []
    for column in table.columns:
        parents = [key.parent for key in table.foreign_keys if column.name in key.columns]
        keys = {"PK": column.name in table.primary_key, "FK": bool(parents)}
        note = f"→ {', '.join(parents)}" if parents else column.type.partition("(")[0].lower()
        lines.append(Line(column.name, " ".join(key for key, applies in keys.items() if applies), note))
    return lines


def _width(table: Table) -> int:
    texts = [_LETTER * len(line.name) + _SMALL_LETTER * len(line.note) for line in _lines(table)]
    return round(max([_LETTER * len(table.name), *texts])) + _AROUND_THE_TEXT
