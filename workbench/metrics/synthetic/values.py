"""What the real database holds in each column, looked up as it is needed."""

import re
from typing import Any

from workbench.metrics.results import Row
from workbench.metrics.synthetic.blueprint import LONGEST_SAMPLED_VALUE, Blueprint
from workbench.metrics.synthetic.kinds import Kind, Text, kind_of
from workbench.sql.columns import Pair
from workbench.sql.text import literal, quote_name

PROFILED_ROWS = 2000
_NAME_LIKE = re.compile("name|title", re.IGNORECASE)
_KEY_LIKE = re.compile("(^|_)(?i:id)$|[a-z](Id|ID)$")
_ENOUGH_TO_TELL = 3
_SHARE_OF_NAMESAKES = 0.25  # with more, the column holds categories


class Profile:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._kinds: dict[Pair, Kind] = {}
        self.learnt: list[tuple[Pair, Any]] = []  # the values that look-ups added to the kinds

    def kind(self, pair: Pair) -> Kind:
        if pair not in self.blueprint.kinds:
            table = self.blueprint.db.schema.table(pair[0])
            assert table is not None
            column = table.columns[table.column_names.index(pair[1])]
            sample = [value for value in self._sample(pair) if len(str(value)) <= LONGEST_SAMPLED_VALUE]
            self.blueprint.kinds[pair] = kind_of(column, sample)
        if pair not in self._kinds:
            self._kinds[pair] = self.blueprint.kinds[pair].copy()
        return self._kinds[pair]

    def look_up(self, pair: Pair, pattern: str) -> None:
        """Let a text column's kind know the values like this that lie beyond its sample."""
        kind = self.kind(pair)
        if isinstance(kind, Text) and len(self._sample(pair)) == PROFILED_ROWS:
            like = literal(pattern, self.blueprint.db.dialect)
            values = self._values(pair, f"lower({quote_name(pair[1])}) LIKE lower({like})", 20)
            self.learnt += [(pair, value) for value in values if value not in kind.stored]
            kind.learn(values)

    def first_rows(self) -> list[list[Row]]:
        """Of each table, about as many as the kinds of its columns are learnt from."""
        blueprint = self.blueprint
        return [blueprint.ask(f"{blueprint.select_all(table)} LIMIT {PROFILED_ROWS}") for table in blueprint.tables]

    def has_nulls(self, pair: Pair) -> bool:
        return bool(self._values(pair, f"{quote_name(pair[1])} IS NULL", 1))

    def name_columns(self, columns: set[Pair]) -> set[Pair]:
        """Those that seem to identify a row though no key says so: names, and ids or text that never repeat."""
        blueprint, found = self.blueprint, set()
        for table, name in columns:
            position = blueprint.positions(table, [name])
            is_linked = any(link.table == table and set(position) & set(link.columns) for link in blueprint.links)
            if not position or is_linked or position in blueprint.unique_keys[table]:
                continue
            stored = blueprint.stored_values(table)[name]
            is_text = all(isinstance(value, str) and any(map(str.isalpha, value)) for value in stored)
            repeats = len(stored) - len(set(stored))
            never_repeats = len(stored) >= _ENOUGH_TO_TELL and not repeats
            if is_text and _NAME_LIKE.search(name):
                identifies = repeats <= _SHARE_OF_NAMESAKES * len(stored)
            else:
                is_undeclared_key = not blueprint.tables[table].primary_key and bool(_KEY_LIKE.search(name))
                identifies = never_repeats and (is_text or is_undeclared_key)
            if identifies:
                found.add((table, name))
        return found

    def _sample(self, pair: Pair) -> list[Any]:
        return self._values(pair, f"{quote_name(pair[1])} IS NOT NULL", PROFILED_ROWS)

    def _values(self, pair: Pair, condition: str, most: int) -> list[Any]:
        table, name = map(quote_name, pair)
        rows = self.blueprint.ask(f"SELECT {name} FROM {table} WHERE {condition} LIMIT {most}")
        return [value for (value,) in rows]
