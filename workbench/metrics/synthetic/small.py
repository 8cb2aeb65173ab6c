"""A small database of made-up rows: in memory for SQLite, and laid over the real tables on another engine."""

import sqlite3
from functools import cached_property

from workbench.database import Rows, Table
from workbench.database.engines.sqlite import execute, guard
from workbench.database.execution import DEFAULT_TIMEOUT, Limits
from workbench.database.overlay import Overlay
from workbench.errors import QueryError
from workbench.metrics.results import Row
from workbench.metrics.synthetic.blueprint import Blueprint, Content, pick, row_count
from workbench.sql.text import quote_name

# Far more than any honest query takes or returns on a few rows.
SMALL_TIMEOUT = 1.0
_OVERLAID_TIMEOUT = 5.0  # a server may be far away
SMALL_MAX_ROWS = 100_000


class SmallDatabase:
    """Made-up rows, read-only, on the real database's engine. `content` lacks any that SQLite's constraints refused."""

    def __init__(self, blueprint: Blueprint, content: Content) -> None:
        self.dialect = blueprint.db.dialect
        self._rows = (_InMemory if self.dialect.runs_in_memory else _Overlaid)(blueprint, content)
        self.content = self._rows.content

    @property
    def keeps_keys(self) -> bool:
        """The engine has the last word, as a column's type can change a key on its way in."""
        return self._rows.keeps_keys

    def fetch(self, sql: str, timeout: float = DEFAULT_TIMEOUT) -> Rows:
        return self._rows.fetch(sql, timeout)


class _Overlaid:
    def __init__(self, blueprint: Blueprint, content: Content) -> None:
        self.content, self._blueprint, self._overlay = content, blueprint, Overlay(blueprint.db, content)

    @cached_property
    def keeps_keys(self) -> bool:
        try:
            held = {table: self._held(self._blueprint.tables[table]) for table, rows in self.content.items() if rows}
        except QueryError:  # a value that its column's type cannot hold
            return False
        keys = (
            [value for row in rows if None not in (value := pick(row, key))]
            for table, rows in held.items()
            for key in self._blueprint.unique_keys[table]
        )
        are_unique = all(len(set(values)) == len(values) for values in keys)
        return are_unique and row_count(self._blueprint.without_orphans(held)) == row_count(self.content)

    def _held(self, table: Table) -> list[Row]:
        """The rows as the engine reads them, without those that it would refuse. It is asked only about new values."""
        rows, known = self.content[table.name], self._blueprint.held_values(table.name)
        if not table.checks and all(value in own for row in rows for value, own in zip(row, known, strict=True)):
            return rows
        required = [f"{quote_name(column.name)} IS NOT NULL" for column in table.columns if column.not_null]
        rules = " AND ".join(f"({rule}) IS NOT FALSE" for rule in (*required, *table.checks)) or "true"
        held = self.fetch(f"{self._blueprint.select_all(table.name)} WHERE {rules}", DEFAULT_TIMEOUT).rows
        for row in held:
            for own, value in zip(known, row, strict=True):
                own.add(value)
        return held

    def fetch(self, sql: str, timeout: float) -> Rows:
        return self._overlay.fetch(sql, min(timeout, _OVERLAID_TIMEOUT), SMALL_MAX_ROWS)


class _InMemory:
    def __init__(self, blueprint: Blueprint, content: Content) -> None:
        self._connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        while (accepted := self._load(blueprint, content)) != content:
            content = blueprint.without_orphans(accepted)
        self.content = content
        self.keeps_keys = all(self._keeps_keys(table) for table in content.keys() & blueprint.retyping_tables)
        guard(self._connection)

    def _load(self, blueprint: Blueprint, content: Content) -> Content:
        self._connection.deserialize(blueprint.template)
        accepted = {}
        for table, rows in content.items():
            insert = f"INSERT INTO {quote_name(table)} VALUES ({', '.join('?' * len(blueprint.tables[table].columns))})"
            try:
                self._connection.executemany(insert, rows)
                accepted[table] = rows
            except sqlite3.Error:
                self._connection.rollback()
                accepted[table] = [row for row in rows if self._accepts(insert, row)]
            self._connection.commit()
        return accepted

    def _keeps_keys(self, table: str) -> bool:
        try:
            return self._connection.execute(f"PRAGMA foreign_key_check({quote_name(table)})").fetchone() is None
        except sqlite3.OperationalError:  # the schema declares a key that SQLite cannot check
            return True

    def _accepts(self, insert: str, row: Row) -> bool:
        try:
            self._connection.execute(insert, row)
        except sqlite3.Error:
            return False
        return True

    def fetch(self, sql: str, timeout: float) -> Rows:
        return execute(self._connection, sql, Limits(min(timeout, SMALL_TIMEOUT), SMALL_MAX_ROWS))

    def __del__(self) -> None:
        self._connection.close()
