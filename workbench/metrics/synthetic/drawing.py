"""Drawing random rows that respect a schema's keys and give some queries something to work on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, cycle, islice
from random import Random
from typing import Any

from workbench.metrics.results import Row
from workbench.metrics.synthetic.blueprint import SAMPLED_ROWS, Blueprint, Content, Link, pick
from workbench.metrics.synthetic.hints import Hints
from workbench.metrics.synthetic.kinds import Kind, Numbers, Text
from workbench.sql.columns import Pair

_FEWEST_VALUES = 4


@dataclass(frozen=True)
class _Domain:
    """The values open to a group of columns that keys or comparisons connect."""

    constants: list[Any]
    near_misses: list[Any]
    ordinary: list[Any]
    first: Pair


class Drawer:
    """Draws contents for `tables` and their parents. Columns that the hints connect take their values from one pool."""

    def __init__(self, blueprint: Blueprint, hints: Hints, tables: Iterable[str]) -> None:
        self.blueprint, self.hints = blueprint, hints
        self.tables = blueprint.parents_first(tables)
        self.columns = {name: blueprint.pairs(name) for name in self.tables}
        self.links = {name: [link for link in blueprint.links if link.table == name] for name in self.tables}
        groups = {pair: [pair] for pairs in self.columns.values() for pair in pairs}
        keys = [
            (self.columns[link.parent][parent], self.columns[link.table][own])
            for link in chain.from_iterable(self.links.values())
            for own, parent in zip(link.columns, link.parent_columns, strict=True)
        ]
        kind = hints.profile.kind
        alike = [(one, other) for one, other in hints.compared if _may_meet(kind(one), kind(other))]
        for one, other in [*keys, *alike]:
            if one in groups and other in groups and groups[one] is not groups[other]:
                merged = groups[one] + groups[other]
                groups.update(dict.fromkeys(merged, merged))
        domains = {group[0]: self._domain(group) for pair, group in groups.items() if pair == group[0]}
        self.domains = {pair: domains[group[0]] for pair, group in groups.items()}

    def _domain(self, group: list[Pair]) -> _Domain:
        # A key decides what its group holds: a value that it refused would leave its table and its children empty.
        table, name = first = next(filter(self._is_a_key, group), group[0])
        ordinary = list(dict.fromkeys(self.blueprint.stored_values(table)[name]))
        if len(ordinary) < _FEWEST_VALUES:
            kind = self.hints.profile.kind(first)
            ordinary = kind.stored[:SAMPLED_ROWS]
            if not (kind.is_closed and isinstance(kind, Text)):
                ordinary += islice(self.more_values(first, ordinary), max(0, _FEWEST_VALUES - len(ordinary)))
        constants, near_misses = (
            [value for pair in group for value in self.fitted(first, found.get(pair, []), pair)]
            for found in (self.hints.constants, self.hints.near_misses)
        )
        return _Domain(constants, near_misses or ordinary, ordinary, first)

    def _is_a_key(self, pair: Pair) -> bool:
        return self.blueprint.tables[pair[0]].primary_key == (pair[1],)

    def fitted(self, pair: Pair, values: list[Any], source: Pair) -> list[Any]:
        """Values of the column `source`, as far as the column `pair` can hold them."""
        if pair == source or not values:
            return values
        kind = self.hints.profile.kind(pair)
        return [spelt for value in values for spelt in kind.spellings(value)[:1]]

    def more_values(self, pair: Pair, taken: Collection[Any]) -> Iterable[Any]:
        kind, used = self.hints.profile.kind(pair), set(taken)
        for value in chain(kind.stored, kind.more()):
            if value not in used:
                used.add(value)
                yield value

    def draw(
        self,
        random: Random,
        size: int,
        nulls: bool | Collection[Pair] = False,
        distinct: Collection[Pair] = (),
        crowd: int = 0,
    ) -> Content:
        """Up to about `size` rows a table, or as many as a count or a LIMIT calls for.

        `nulls` are the columns that may hold NULL, or True for all that the schema allows. `distinct` never repeat.
        `crowd` asks for one group of that many rows.
        """
        sizes = {name: random.randint(1, size if name in self.hints.tables else min(size, 4)) for name in self.tables}
        if not crowd and self.hints.counts and random.random() < 0.6:
            crowd = max(1, random.choice(self.hints.counts) + random.choice((-1, 0, 0, 1, 1, 2)))
        crowded, fanned = self._crowded(random) if crowd and self.hints.tables else (set(), set())
        if crowded:
            sizes.update(dict.fromkeys(crowded, crowd))
        elif self.hints.limits and size > 2 and random.random() < 0.6:
            sizes.update({name: sizes[name] + max(self.hints.limits) for name in self.hints.tables})
        draw = _Draw(self, random, size, distinct)
        cells = {name: draw.own_cells(name, sizes[name], name in crowded) for name in self.tables}
        rows: dict[str, list[Row]] = {}
        for name in self.tables:
            for link in self.links[name]:
                # In a cycle the parent's rows are not settled yet, but its own cells are.
                parents = rows.get(link.parent) or list(zip(*cells[link.parent], strict=True))
                draw.point_at(parents, link, cells[name], name in crowded, link in fanned)
            if nulls:
                draw.add_nulls(name, cells[name], self.columns[name] if nulls is True else nulls)
            rows[name] = list(zip(*cells[name], strict=True))
            for key in self.blueprint.unique_keys[name]:
                rows[name] = list({pick(row, key): row for row in rows[name]}.values())
        return self.blueprint.without_orphans(rows)

    def _crowded(self, random: Random) -> tuple[set[str], set[Link]]:
        """The tables that hold one large group, and the links along which each of its rows has a parent of its own."""
        read = self.hints.tables
        parents = {link.parent for name in read for link in self.links[name] if link.parent != name}
        if random.random() < 0.6:  # what a join counts is the rows at its many end
            crowded = {random.choice([name for name in read if name not in parents] or read)}
        else:
            crowded = set(random.sample(read, random.randint(1, len(read))))
        fanned = set()
        for name in (name for name in reversed(self.tables) if name in crowded):
            own = [link for link in self.links[name] if self._leads_to(link, self.hints.counted)]
            for key in map(set, self.blueprint.unique_keys[name]):
                # A many-to-many table has each pair once, so a group of ten needs ten partners.
                links = [link for link in self.links[name] if key.issuperset(link.columns)]
                if key == {position for link in links for position in link.columns}:
                    own += random.choices(links, [1 if self._leads_to(k, self.hints.grouped) else 9 for k in links])
            fanned.update(own)
            crowded.update(link.parent for link in own)
        return crowded, fanned

    def _leads_to(self, link: Link, columns: set[Pair]) -> bool:
        if any(self.columns[link.table][position] in columns for position in link.columns):
            return True
        return any(table in self.blueprint.parents_first([link.parent]) for table, _ in columns)


class _Draw:
    """The choices that hold throughout one database."""

    def __init__(self, drawer: Drawer, random: Random, size: int, distinct: Collection[Pair]) -> None:
        self.drawer, self.random, self.size, self.distinct = drawer, random, size, distinct
        self.keys = drawer.blueprint.unique_keys
        self.share_of_constants = random.choice((0.35, 0.6, 0.85, 1.0))
        self.pools: dict[Pair, list[Any]] = {}

    def own_cells(self, table: str, rows: int, crowded: bool) -> list[list[Any]]:
        """A list of values for each column, before foreign keys are filled in."""
        linked = {position for link in self.drawer.links[table] for position in link.columns}
        # Making one column of a compound key distinct keeps the key from thinning out the rows.
        free = [own for key in self.keys[table] if (own := [position for position in key if position not in linked])]
        if crowded:  # and the group must stay one
            grouped = {n for n, pair in enumerate(self.drawer.columns[table]) if pair in self.drawer.hints.grouped}
            free = [[position for position in own if position not in grouped] or own for own in free]
        spread = {self.random.choice(own) for own in free if crowded or self.random.random() < 0.3}
        cells = []
        for position, pair in enumerate(self.drawer.columns[table]):
            domain = self.drawer.domains[pair]
            is_idle = pair not in self.drawer.hints.columns and not any(position in key for key in self.keys[table])
            if is_idle and self.drawer.hints.columns and not domain.constants:
                cells.append(self.random.choices(domain.ordinary, k=rows))  # most columns, so this is kept quick
                continue
            pool = self._pool(domain)
            is_counted = crowded and pair in self.drawer.hints.counted and self.random.random() < 0.7
            if position in spread or (position,) in self.keys[table] or pair in self.distinct or is_counted:
                cells.append(self._all_different(domain, pool, rows))
            elif crowded and self.random.random() < 0.7:
                cells.append([self.random.choice(pool)] * rows)
            elif self.random.random() < 0.15:
                cells.append(self._all_different(domain, pool, rows))
            else:
                cells.append(self.random.choices(pool, k=rows))
            if position not in linked and pair != domain.first:
                own = self.drawer.fitted(pair, cells[-1], domain.first)
                cells[-1] = [*own, *islice(cycle(self.drawer.more_values(pair, ())), rows - len(own))]
        return cells

    def point_at(self, parents: list[Row], link: Link, cells: list[list[Any]], crowded: bool, fanned: bool) -> None:
        rows = len(cells[0])
        keys = [key for row in parents if None not in (key := pick(row, link.parent_columns))]
        if not keys:
            return
        if link in self.drawer.blueprint.hierarchies:
            root: Row = (None,) * len(link.columns)
            above = (keys[: min(place, 1) if crowded else place] for place in range(rows))
            chosen = [self.random.choice(own) if own and self.random.random() < 0.9 else root for own in above]
        elif fanned or link.columns in self.keys[link.table] or self.random.random() < 0.2:
            chosen = (self.random.sample(keys, len(keys)) * rows)[:rows]
        else:
            favoured = 1 if crowded and self.random.random() < 0.7 else self.random.randint(1, 2 * len(keys))
            chosen = self.random.choices(self.random.sample(keys, min(favoured, len(keys))), k=rows)
        for position, values in zip(link.columns, zip(*chosen, strict=True), strict=True):
            cells[position] = list(values)

    def add_nulls(self, name: str, cells: list[list[Any]], allowed: Collection[Pair]) -> None:
        table, share = self.drawer.blueprint.tables[name], self.random.choice((0.2, 0.5))
        for position, column in enumerate(table.columns):
            is_nullable = not column.not_null and column.name not in table.primary_key
            if is_nullable and (name, column.name) in allowed and self.random.random() < 0.6:
                cells[position] = [None if self.random.random() < share else value for value in cells[position]]

    def _pool(self, domain: _Domain) -> list[Any]:
        if domain.first not in self.pools:
            # Few values make ties and duplicates; many make them rare.
            width = self.random.choice((1, 2, 2, 3, self.size, 3 * self.size))
            pool = self.random.sample(domain.ordinary, min(width, len(domain.ordinary)))
            if domain.constants:
                others = pool + self.random.choices(domain.near_misses, k=self.random.randint(0, 2 * len(pool)))
                wanted = round(12 * self.random.choice((self.share_of_constants, self.share_of_constants, 0.2)))
                pool = self.random.choices(domain.constants, k=wanted) + self.random.choices(others, k=12 - wanted)
            self.pools[domain.first] = pool
        return self.pools[domain.first]

    def _all_different(self, domain: _Domain, pool: list[Any], rows: int) -> list[Any]:
        values = list(dict.fromkeys(self.random.sample(pool, len(pool))))[:rows]
        if len(values) < rows:
            more = self.random.sample(domain.ordinary, min(rows, len(domain.ordinary)))
            values = list(dict.fromkeys(values + more))[:rows]
        if len(values) < rows:
            values += islice(self.drawer.more_values(domain.first, values), rows - len(values))
        self.random.shuffle(values)
        return list(islice(cycle(values), rows))  # a column of flags has only two


def _may_meet(one: Kind, other: Kind) -> bool:
    """Whether two columns that a query compares could share their values."""
    if isinstance(one, Numbers) and isinstance(other, Numbers):
        return one.is_flag == other.is_flag
    return type(one) is type(other)
