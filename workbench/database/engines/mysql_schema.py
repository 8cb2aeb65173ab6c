"""What a MySQL or MariaDB server's catalog says: the schema, and what a query has to be kept from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pymysql
from pymysql import Connection
from sqlglot import exp
from sqlglot.dialects import MySQL

from workbench.database.engines.mysql_connection import rows_of
from workbench.database.schema import Column, ForeignKey, Schema, Table, create_statement, opening_of
from workbench.sql.dialects import MYSQL, Name, SchemaNames
from workbench.sql.parse import parse_or_none
from workbench.sql.spans import edited
from workbench.sql.text import lex, literal, quote_name, written_name

Place = tuple[str, str]  # a database and one of its tables

_SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}
_COLUMNS = """SELECT table_name, column_name, column_type, is_nullable, collation_name
    FROM information_schema.columns WHERE table_schema = {} AND privileges LIKE '%select%'
      AND extra NOT LIKE '%INVISIBLE%' ORDER BY ordinal_position"""
_VIEWS = "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = {}"
_UNIQUE_KEYS = """SELECT table_name, index_name, column_name FROM information_schema.statistics
    WHERE table_schema = {} AND non_unique = 0 ORDER BY index_name, seq_in_index"""
_FOREIGN_KEYS = """SELECT table_name, constraint_name, column_name, referenced_table_schema, referenced_table_name,
      referenced_column_name FROM information_schema.key_column_usage
    WHERE table_schema = {} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"""
_IS_ADMINISTRATOR = """SELECT 1 FROM information_schema.user_privileges
    WHERE privilege_type IN ('SUPER', 'FILE') AND replace(grantee, '''', '') = current_user()"""
_STORED_FUNCTIONS = "SELECT routine_name FROM information_schema.routines WHERE routine_type = 'FUNCTION'"
_LOADED_FUNCTIONS = ("SELECT name FROM mysql.func", "SELECT udf_name FROM performance_schema.user_defined_functions")
_WITH_EFFECTS = frozenset({"load_file", "get_lock", "release_lock", "release_all_locks", "nextval", "setval"})
# Under these the server would end a string or a name elsewhere than our checks do.
_UNSAFE_MODES = {"NO_BACKSLASH_ESCAPES", "MSSQL", "ORACLE"}
# MySQL's reserved words, and those that MariaDB adds.
_RESERVED = MySQL.generator_class.RESERVED_KEYWORDS | {"current_role", "offset", "portion", "returning"}


@dataclass(frozen=True)
class Catalog:
    database: str = ""
    schema: Schema = field(default_factory=lambda: Schema((), MYSQL))
    notes: list[str] = field(default_factory=list)
    sql_mode: str = ""  # for each transaction
    refused_functions: frozenset[str] = frozenset()
    stored_functions: frozenset[str] = frozenset()
    opaque_views: frozenset[str] = frozenset()  # those that may read another database


def read_catalog(connection: Connection) -> Catalog:
    [(database, account, sql_mode)] = rows_of(connection, "SELECT database(), current_user(), @@global.sql_mode")
    schema = Schema(read_tables(connection, database), MYSQL)
    views = [table for table in schema.tables if table.is_view]
    notes = []
    if rows_of(connection, _IS_ADMINISTRATOR):
        notes.append(
            f"You are connected as the administrator {account}. Only an account that may do nothing but read "
            "guarantees that no query changes the server."
        )
    if hidden := [view.name for view in views if not view.query]:
        notes.append(
            f"{account} may not see how these views are defined, so a query that reads one cannot be tried on other "
            f"rows: {', '.join(hidden)}. Grant it SHOW VIEW."
        )
    return Catalog(
        database,
        schema,
        notes,
        ",".join(mode for mode in sql_mode.split(",") if mode not in _UNSAFE_MODES),
        _WITH_EFFECTS.union(*(_names_if_allowed(connection, query) for query in _LOADED_FUNCTIONS)),
        _names_if_allowed(connection, _STORED_FUNCTIONS),
        frozenset(view.name for view in views if _may_read_elsewhere(view)),
    )


def read_tables(connection: Connection, own: str, others: Sequence[str] = ()) -> tuple[Table, ...]:
    """Those of the connection's own database, and of some others."""

    def by_table(query: str) -> dict[Place, list[Any]]:
        found = defaultdict(list)
        for database in dict.fromkeys([own, *(name for name in others if name.lower() not in _SYSTEM_DATABASES)]):
            for table, *more in rows_of(connection, query.format(literal(database, MYSQL))):
                found[database, table].append(more)
        return found

    [(usual_collation,)] = rows_of(connection, "SELECT @@collation_database")
    columns, views, unique_keys, foreign_keys = map(by_table, (_COLUMNS, _VIEWS, _UNIQUE_KEYS, _FOREIGN_KEYS))
    readable = {(place, name.lower()): _name(name) for place in columns for name, *_ in columns[place]}

    def named(place: Place, names: Sequence[str | None]) -> tuple[str, ...]:
        """Empty for a key on an expression, or on a column that may not be read."""
        wanted = [(place, (name or "").lower()) for name in names]
        return tuple(readable[each] for each in wanted) if set(wanted) <= readable.keys() else ()

    def table_name(database: str, name: str) -> Name:
        return _name(name, None if database == own else _name(database))

    tables = []
    for place in sorted(columns):
        checks, generated = ([], {}) if place in views else _rules(connection, *place)
        described = tuple(
            Column(_name(column), _type(kind, collation, usual_collation), nullable == "NO", generated.get(column, ""))
            for column, kind, nullable, collation in columns[place]
        )
        keys = {index: named(place, rows[0]) for index, rows in _by_key(unique_keys[place]).items()}
        links = (
            ForeignKey(named(place, children), table_name(home[0], parent[0]), named((home[0], parent[0]), parents))
            for children, home, parent, parents in _by_key(foreign_keys[place]).values()
        )
        table = Table(
            table_name(*place),
            described,
            keys.pop("PRIMARY", ()),
            tuple(link for link in links if link.columns and link.parent_columns),
            tuple(filter(None, keys.values())),
            is_view=place in views,
            checks=tuple(checks),
            namespace=place[0],
        )
        definition = _view_statement(table, views[place][0][0], own) if table.is_view else create_statement(table)
        tables.append(replace(table, definition=definition, checks=(*checks, *_limits_of_types(described))))
    return tuple(tables)


def _name(text: str, prefix: Name | None = None) -> Name:
    return Name(text, MYSQL, text.lower() in _RESERVED, prefix)


def _type(declared: str, collation: str | None, usual_collation: str) -> str:
    """MariaDB adds a width for display to each integer type. `tinyint(1)` is how both write BOOLEAN."""
    kind = re.sub(r"^(\w*int)\((?!1\))\d+\)", r"\1", declared)
    return kind if collation in (None, usual_collation) else f"{kind} COLLATE {collation}"


def _by_key(rows: list[Any]) -> dict[str, list[Any]]:
    """Rows that begin with a key's name, as each key's further columns."""
    keys = defaultdict(list)
    for key, *more in rows:
        keys[key].append(more)
    return {key: list(zip(*parts, strict=True)) for key, parts in keys.items()}


def _rules(connection: Connection, database: str, table: str) -> tuple[list[str], dict[str, str]]:
    """A table's CHECKs and generated columns. The information schema hides the first from a mere reader."""
    checks, generated, lines = [], {}, []
    with suppress(pymysql.OperationalError):  # for an account that may read only some of its columns
        [(_, statement)] = rows_of(connection, f"SHOW CREATE TABLE {quote_name(_name(table, _name(database)))}")
        lines = statement.splitlines()[1:]
    for line in lines:
        if (check := _enclosed_after("CHECK", line)) and "NOT ENFORCED" not in line:
            checks.append(check)
        if expression := _enclosed_after("AS", line):
            generated[next(lex(line)).text[1:-1].replace("``", "`")] = expression
    return checks, generated


def _enclosed_after(word: str, line: str) -> str:
    """What stands in the parentheses that follow a word."""
    depth, start, previous = 0, 0, ""
    for lexeme in lex(line, dialect=MYSQL):
        if lexeme.text == "(" and previous == word and not depth:
            start = lexeme.end
        depth += (lexeme.text == "(") - (lexeme.text == ")")
        if start and not depth:
            return line[start : lexeme.start]
        previous = lexeme.text
    return ""


def _limits_of_types(columns: tuple[Column, ...]) -> Iterator[str]:
    """As conditions, for the types that nothing can be cast to."""
    for column in columns:
        if choices := re.match(r"enum(\(.*\))", column.type, re.S):
            yield f"{quote_name(column.name)} IN {choices[1]}"
        elif bits := re.match(r"bit\((\d+)\)", column.type):
            yield f"{quote_name(column.name)} BETWEEN 0 AND {2 ** int(bits[1]) - 1}"
        elif re.match(r"[\w(,)]+ unsigned", column.type):
            yield f"{quote_name(column.name)} >= 0"


def _view_statement(view: Table, query: str, own: str) -> str:
    """The server writes the database's name before each table. Without SHOW VIEW it gives no query."""
    if not query:
        return f"{opening_of('VIEW', view.name)} ({', '.join(map(written_name, view.column_names))})"
    tree = parse_or_none(query, SchemaNames({}, MYSQL))
    homes = (node.args["db"] for node in tree.find_all(exp.Table, exp.Column) if node.text("db")) if tree else ()
    prefixes = [((home.meta["start"], home.meta["end"] + 2), "") for home in homes if home.name == own]
    return f"{opening_of('VIEW', view.name)} AS {edited(query, prefixes)}"


def _may_read_elsewhere(view: Table) -> bool:
    tree = parse_or_none(view.query, SchemaNames({}, MYSQL))
    return tree is None or any(table.db for table in tree.find_all(exp.Table))


def _names_if_allowed(connection: Connection, query: str) -> frozenset[str]:
    try:
        return frozenset(name.lower() for (name,) in rows_of(connection, query))
    except (pymysql.OperationalError, pymysql.ProgrammingError):  # not for this account, or not on this server
        return frozenset()
