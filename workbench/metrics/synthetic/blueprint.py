"""What is needed to make other databases with a real database's schema, and those databases in memory."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from workbench.database import Database, Table
from workbench.errors import QueryError
from workbench.metrics.results import Row
from workbench.metrics.synthetic.kinds import Kind
from workbench.sql.columns import Pair
from workbench.sql.text import lex, quote_name

Content = Mapping[str, list[Row]]  # the rows of each table; one that is left out is empty

SAMPLED_ROWS = 100
_ROWS_KNOWN = 2_000
MAX_REAL_ROWS = 10_000
MAX_OVERLAID_ROWS = 500  # on another engine than SQLite, each query carries the rows in its text
LONGEST_SAMPLED_VALUE = 200
_LOOKUP_SECONDS = 2.0


@dataclass(frozen=True)
class Link:
    """A foreign key, as positions in the rows of a Content."""

    table: str
    columns: tuple[int, ...]
    parent: str
    parent_columns: tuple[int, ...]


class Blueprint:
    def __init__(self, db: Database) -> None:
        self.db, self.names = db, db.schema.names
        self.definitions: list[str] = []
        self.kinds: dict[Pair, Kind] = {}  # as stored. A Profile fills it, and changes only its own copies
        self._answers: dict[str, list[Row]] = {}
        self.tables: dict[str, Table] = {}  # only the tables and columns that take rows
        self._stored: dict[str, dict[str, list[Any]]] = {}
        self._held: dict[str, list[set[Any]]] = {}
        if db.dialect.runs_in_memory:
            self.template = self._template()
        else:
            for table in (table for table in db.schema.tables if not table.is_view):
                self.tables[table.name] = replace(table, columns=tuple(c for c in table.columns if not c.generated))
        self.links = [link for table in self.tables.values() for link in self._links(table)]
        if not db.dialect.runs_in_memory:  # such an engine wants a table's parents to be there first
            defined = {table.name: table.definition for table in db.schema.tables}
            self.definitions = [defined[name] for name in self.parents_first([*self.tables, *defined])]

    def _template(self) -> bytes:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("PRAGMA page_size = 1024")
            connection.execute("PRAGMA user_version = 1")  # a database with no page at all cannot be serialised
            for table in self.db.schema.tables:
                self._create(connection, table)
            return connection.serialize()

    def _create(self, connection: sqlite3.Connection, table: Table) -> None:
        columns = ", ".join(
            f"{quote_name(column.name)} {quote_name(column.type or 'BLOB')}" for column in table.columns
        )
        plain = f"CREATE TABLE {quote_name(table.name)} ({columns})"
        # A virtual table, or one that needs a collation or function of the user's, becomes an ordinary one.
        definition = plain if table.definition.upper().startswith("CREATE VIRTUAL") else table.definition
        try:
            connection.execute(definition)
        except sqlite3.Error:
            connection.execute(definition := plain)
        self.definitions.append(definition)
        if not table.is_view:
            stored = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table.name,))}
            self.tables[table.name] = replace(table, columns=tuple(c for c in table.columns if c.name in stored))

    def _links(self, table: Table) -> Iterable[Link]:
        for key in table.foreign_keys:
            own, parent = self.positions(table.name, key.columns), self.positions(key.parent, key.parent_columns)
            if own and parent:
                yield Link(table.name, own, key.parent, parent)

    def positions(self, table: str, columns: Iterable[str]) -> tuple[int, ...]:
        """Where columns are in a table's rows; empty if any of them is not stored."""
        names = [name.lower() for name in self.tables[table].column_names] if table in self.tables else []
        wanted = [column.lower() for column in columns]
        return tuple(map(names.index, wanted)) if set(wanted) <= set(names) else ()

    @cached_property
    def unique_keys(self) -> dict[str, list[tuple[int, ...]]]:
        keys = {name: [table.primary_key, *table.unique] for name, table in self.tables.items()}
        return {name: [found for key in keys[name] if (found := self.positions(name, key))] for name in keys}

    @cached_property
    def retyping_tables(self) -> set[str]:
        """Those with a foreign key whose declared type is not its parent's."""

        def types(table: str, positions: tuple[int, ...]) -> list[str]:
            return [self.tables[table].columns[position].type.lower()[:3] for position in positions]

        return {k.table for k in self.links if types(k.table, k.columns) != types(k.parent, k.parent_columns)}

    def ask(self, sql: str) -> list[Row]:
        """A query's rows on the real database, fetched once. One that fails has none: it costs only a hint."""
        if sql not in self._answers:
            self._answers[sql] = []
            with suppress(QueryError):
                self._answers[sql] = self.db.fetch(sql, _LOOKUP_SECONDS).rows
        return self._answers[sql]

    def pairs(self, table: str) -> list[Pair]:
        return [(table, column) for column in self.tables[table].column_names]

    @cached_property
    def hierarchies(self) -> set[Link]:
        """The keys from a table to itself whose real rows form trees, as employees and their managers do."""
        found = set()
        for link in (link for link in self.links if link.table == link.parent):
            rows = self.ask(f"{self.select_all(link.table)} LIMIT {_ROWS_KNOWN}")
            above = {pick(row, link.parent_columns): [pick(row, link.columns)] for row in rows}
            with suppress(CycleError):
                TopologicalSorter(above).prepare()
                if any(None in key for [key] in above.values()):
                    found.add(link)
        return found

    def stored_values(self, table: str) -> dict[str, list[Any]]:
        """For each column, its values other than NULL in the real table's first rows."""
        if table not in self._stored:
            names = self.tables[table].column_names
            try:
                rows = self.db.fetch(f"{self.select_all(table)} LIMIT {SAMPLED_ROWS}").rows
            except QueryError:
                rows = []
            self._stored[table] = {name: [row[i] for row in rows if _is_usable(row[i])] for i, name in enumerate(names)}
        return self._stored[table]

    def held_values(self, table: str) -> list[set[Any]]:
        """For each column, values that it is known to hold as they are. The caller adds those that it learns of."""
        if table not in self._held:
            self._held[table] = [set() if column.not_null else {None} for column in self.tables[table].columns]
            with suppress(QueryError):
                rows = self.db.fetch(f"{self.select_all(table)} LIMIT {_ROWS_KNOWN}").rows
                for own, values in zip(self._held[table], zip(*rows, strict=True), strict=False):
                    own.update(values)
        return self._held[table]

    def named_in(self, *queries: str) -> list[Table]:
        """The tables and views that queries may read, through views too, going by the words in their text."""
        words: set[str] = set()
        pending = list(queries)
        views = [table for table in self.db.schema.tables if table.is_view]
        while pending:
            fresh = {lexeme.text.strip("\"'`[]").replace('""', '"').lower() for lexeme in lex(pending.pop())} - words
            words |= fresh
            pending += [view.definition for view in views if view.name.lower() in fresh]
        return [table for table in self.db.schema.tables if table.name.lower() in words]

    def real_content(self, tables: Iterable[str]) -> Content:
        """The real rows of some tables, as far as they respect the keys. Raises QueryError past MAX_REAL_ROWS."""
        content: dict[str, list[Row]] = {}
        most = MAX_REAL_ROWS if self.db.dialect.runs_in_memory else MAX_OVERLAID_ROWS
        for table in tables:
            content[table] = self.db.fetch(self.select_all(table), max_rows=most - row_count(content)).rows
        for link in self.links:
            if link.table in content:
                # A key that is the text '1' in one table and the number 1 in the other is one key to SQLite.
                for own, parent in zip(link.columns, link.parent_columns, strict=True):
                    keys = {str(row[parent]): row[parent] for row in content[link.parent]}
                    rows = content[link.table]
                    content[link.table] = [(*r[:own], keys.get(str(r[own]), r[own]), *r[own + 1 :]) for r in rows]
        return self.without_orphans(content)

    def select_all(self, table: str) -> str:
        """In the order of the rows themselves, which can decide a result."""
        columns = ", ".join(map(quote_name, self.tables[table].column_names))
        return f"SELECT {columns} FROM {quote_name(self.tables[table].name)}{self.db.dialect.stored_order}"

    def parents_first(self, tables: Iterable[str]) -> list[str]:
        """These tables and all that their foreign keys lead to, each after its parents as far as cycles allow."""
        ordered: dict[str, None] = {}
        seen: set[str] = set()
        pending = list(tables)[::-1]
        while pending:
            seen.add(pending[-1])
            unseen = [link.parent for link in self.links if link.table == pending[-1] and link.parent not in seen]
            if unseen:
                pending.append(unseen[0])
            else:
                ordered[pending.pop()] = None
        return list(ordered)

    def without_orphans(self, content: Content) -> Content:
        """Drop the rows whose foreign keys point at nothing, and then those that pointed at them."""
        kept = dict(content)
        while True:
            before = row_count(kept)
            for link in self.links:
                if rows := kept.get(link.table):
                    parents = {pick(row, link.parent_columns) for row in kept.get(link.parent, ())}
                    kept[link.table] = [r for r in rows if (key := pick(r, link.columns)) in parents or None in key]
            if row_count(kept) == before:
                return kept


def pick(row: Row, positions: tuple[int, ...]) -> Row:
    return tuple([row[position] for position in positions])


def row_count(content: Content) -> int:
    return sum(map(len, content.values()))


def _is_usable(value: object) -> bool:
    return len(value) <= LONGEST_SAMPLED_VALUE if isinstance(value, str | bytes) else value is not None
