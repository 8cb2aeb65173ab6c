"""What the real database holds in each column, looked up as it is needed."""

import re
from contextlib import suppress
from typing import Any

from workbench.errors import QueryError
from workbench.metrics.results import Row
from workbench.metrics.synthetic.blueprint import LONGEST_SAMPLED_VALUE, Blueprint
from workbench.metrics.synthetic.kinds import Kind, Text, kind_of
from workbench.sql.columns import Pair
from workbench.sql.text import literal, quote_name

PROFILED_ROWS = 2000
_LOOKUP_SECONDS = 2.0
_NAME_LIKE = re.compile("name|title", re.IGNORECASE)
_ENOUGH_TO_TELL = 3


class Profile:
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._kinds: dict[Pair, Kind] = {}
        self._answers: dict[str, list[Row]] = {}

    def kind(self, pair: Pair) -> Kind:
        if pair not in self._kinds:
            table = self.blueprint.db.schema.table(pair[0])
            assert table is not None
            column = table.columns[table.column_names.index(pair[1])]
            sample = [value for value in self._sample(pair) if len(str(value)) <= LONGEST_SAMPLED_VALUE]
            self._kinds[pair] = kind_of(column, sample)
        return self._kinds[pair]

    def look_up(self, pair: Pair, pattern: str) -> None:
        """Let a text column's kind know the values like this that lie beyond its sample."""
        kind = self.kind(pair)
        if isinstance(kind, Text) and len(self._sample(pair)) == PROFILED_ROWS:
            like = literal(pattern, self.blueprint.db.dialect)
            kind.learn(self._values(pair, f"lower({quote_name(pair[1])}) LIKE lower({like})", 20))

    def first_rows(self) -> list[list[Row]]:
        """Of each table, about as many as the kinds of its columns are learnt from."""
        return [
            self.ask(f"{self.blueprint.select_all(table)} LIMIT {PROFILED_ROWS}") for table in self.blueprint.tables
        ]

    def has_nulls(self, pair: Pair) -> bool:
        return bool(self._values(pair, f"{quote_name(pair[1])} IS NULL", 1))

    def ask(self, sql: str) -> list[Row]:
        """A lookup that fails costs a hint, not the search."""
        if sql not in self._answers:
            self._answers[sql] = []
            with suppress(QueryError):
                self._answers[sql] = self.blueprint.db.fetch(sql, _LOOKUP_SECONDS).rows
        return self._answers[sql]

    def name_columns(self, columns: set[Pair]) -> set[Pair]:
        """Those that a reader expects to identify a row though no key says so: names, and text that never repeats."""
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
            if is_text and (repeats <= len(stored) / 10 if _NAME_LIKE.search(name) else never_repeats):
                found.add((table, name))
        return found

    def _sample(self, pair: Pair) -> list[Any]:
        return self._values(pair, f"{quote_name(pair[1])} IS NOT NULL", PROFILED_ROWS)

    def _values(self, pair: Pair, condition: str, most: int) -> list[Any]:
        table, name = map(quote_name, pair)
        return [value for (value,) in self.ask(f"SELECT {name} FROM {table} WHERE {condition} LIMIT {most}")]
