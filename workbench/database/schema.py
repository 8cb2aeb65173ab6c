"""A database's tables, columns and keys, as plain values."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

from workbench.sql.dialects import SQLITE, Dialect, SchemaNames, prefix_of
from workbench.sql.text import lex, written_name


@dataclass(frozen=True)
class Column:
    name: str
    type: str = ""
    not_null: bool = False
    generated: str = field(default="", repr=False)  # its expression, where `Table.definition` is not SQLite's


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    definition: str = ""  # the CREATE statement, where it is known
    is_view: bool = False
    checks: tuple[str, ...] = field(default=(), repr=False)  # its CHECK conditions, likewise
    namespace: str = field(default="", repr=False)  # the schema that holds it, on an engine with several

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def query(self) -> str:
        """A view's query. Empty where the engine does not show it."""
        ends = (each.end for each in lex(self.definition) if each.text.upper() == "AS")
        return self.definition[next(ends, len(self.definition)) :] if self.is_view else ""


@dataclass(frozen=True)
class Schema:
    tables: tuple[Table, ...]
    dialect: Dialect = field(default=SQLITE, repr=False)

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The mapping that `workbench.sql` takes. It carries the dialect."""
        return SchemaNames({table.name: table.column_names for table in self.tables}, self.dialect)

    def __str__(self) -> str:
        return "\n".join(f"{table} ({', '.join(columns)})" for table, columns in self.names.items())

    def _repr_html_(self) -> str:
        from workbench.display.schema_diagram import diagram

        return diagram(self)

    def table(self, name: str) -> Table | None:
        return next((table for table in self.tables if table.name.lower() == name.lower()), None)

    def narrowed(self, tables: Collection[str], without: Collection[tuple[str, str]] = ()) -> "Schema":
        """These tables alone, without some of their columns and the keys that need them."""

        def shows(table: str, columns: tuple[str, ...]) -> bool:
            return table in tables and not any((table, column) in without for column in columns)

        kept = []
        for whole in (table for table in self.tables if table.name in tables):
            table = replace(
                whole,
                columns=tuple(column for column in whole.columns if (whole.name, column.name) not in without),
                primary_key=whole.primary_key if shows(whole.name, whole.primary_key) else (),
                unique=tuple(key for key in whole.unique if shows(whole.name, key)),
                foreign_keys=tuple(
                    key
                    for key in whole.foreign_keys
                    if shows(whole.name, key.columns) and shows(key.parent, key.parent_columns)
                ),
            )
            if table.columns == whole.columns:
                kept.append(table)
            elif table.columns:
                kept.append(replace(table, definition=create_statement(replace(table, checks=()))))
        return replace(self, tables=tuple(kept))


def create_statement(table: Table) -> str:
    """For an engine that keeps no such text."""

    def listed(names: tuple[str, ...]) -> str:
        return f"({', '.join(map(written_name, names))})"

    lines = [
        *(
            f"{written_name(column.name)} {column.type}"
            + (f" GENERATED ALWAYS AS ({column.generated}) STORED" if column.generated else "")
            + (" NOT NULL" if column.not_null else "")
            for column in table.columns
        ),
        *([f"PRIMARY KEY {listed(table.primary_key)}"] if table.primary_key else []),
        *(f"UNIQUE {listed(key)}" for key in table.unique),
        *(f"CHECK ({check})" for check in table.checks),
        *(
            f"FOREIGN KEY {listed(key.columns)} REFERENCES {written_name(key.parent)} {listed(key.parent_columns)}"
            for key in table.foreign_keys
        ),
    ]
    return f"{opening_of('TABLE', table.name)} (\n  " + ",\n  ".join(lines) + "\n)"


def opening_of(kind: str, name: str) -> str:
    """The first words of a CREATE statement, after one for the namespace if the name needs that."""
    namespace = f"CREATE SCHEMA IF NOT EXISTS {written_name(prefix)};\n" if (prefix := prefix_of(name)) else ""
    return f"{namespace}CREATE {kind} {written_name(name)}"
