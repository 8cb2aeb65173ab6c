"""What a PostgreSQL server's catalog says: the schema, and what a query has to be kept from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

import psycopg

from workbench.database.schema import Column, ForeignKey, Schema, Table, create_statement, opening_of
from workbench.sql.dialects import POSTGRESQL, Name
from workbench.sql.text import literal

_READABLE = """SELECT c.*, nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"""
_TABLES = f"""SELECT oid, relname, quote_ident(relname) <> relname, nspname, quote_ident(nspname) <> nspname,
      pg_table_is_visible(oid), CASE relkind WHEN 'v' THEN pg_get_viewdef(oid) END
    FROM ({_READABLE}) t WHERE pg_table_is_visible(oid) OR nspname IN (NAMESPACES) ORDER BY 1"""
_COLUMNS = f"""SELECT attrelid, attnum, attname, quote_ident(attname) <> attname, format_type(atttypid, atttypmod),
      attnotnull, CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) ELSE '' END
    FROM pg_attribute JOIN ({_READABLE}) t ON t.oid = attrelid
      LEFT JOIN pg_attrdef ON (adrelid, adnum) = (t.oid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT') ORDER BY 1, 2"""
_CONSTRAINTS = """SELECT conrelid, contype::text, array_to_string(conkey, ' '), confrelid,
      array_to_string(confkey, ' '), pg_get_expr(conbin, conrelid), oid
    FROM pg_constraint WHERE contype IN ('p', 'f', 'c') AND conrelid <> 0
    UNION ALL SELECT indrelid, 'u', array_to_string(indkey[:indnkeyatts - 1], ' '), 0, NULL, NULL, indexrelid
    FROM pg_index WHERE indisunique AND NOT indisprimary AND indpred IS NULL ORDER BY 7"""
_OUT_OF_SIGHT = f"""SELECT quote_ident(nspname), quote_ident(relname), nspname = ANY (current_schemas(false))
    FROM ({_READABLE}) t WHERE NOT pg_table_is_visible(oid) ORDER BY 1, 2"""
# A function that can have an effect is marked volatile. So is one in SQL or PL/pgSQL whose author did not say.
_REFUSED_FUNCTIONS = """SELECT DISTINCT lower(proname) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE provolatile = 'v' AND (lanname NOT IN ('sql', 'plpgsql') OR pronamespace = 'pg_catalog'::regnamespace)
      AND NOT 'internal'::regtype = ANY (proargtypes) AND prorettype <> 'trigger'::regtype
      AND proname !~ '^(random.*|clock_timestamp|timeofday|.*uuid.*|pg_sleep.*|pg_.*_size|array_(sample|shuffle))$'"""
# Under another role, row security would hide rows without a word and a foreign table would lose its login.
_ROLE = """SELECT current_database(), current_user, rolsuper, scale(1::money::numeric),
      (SELECT string_agg(quote_ident(name), ',') FROM unnest(current_schemas(false)) AS name),
      to_regrole('pg_read_all_data') IS NOT NULL
        AND NOT EXISTS (SELECT FROM pg_class WHERE relrowsecurity OR relkind = 'f')
    FROM pg_roles WHERE rolname = current_user"""


@dataclass(frozen=True)
class Catalog:
    database: str = ""
    schema: Schema = field(default_factory=lambda: Schema((), POSTGRESQL))
    notes: list[str] = field(default_factory=list)
    refused_functions: frozenset[str] = frozenset()
    settings: dict[str, str] = field(default_factory=dict)  # for each transaction
    money_places: int = 2


def read_catalog(connection: psycopg.Connection[Any], address: str) -> Catalog:
    [(database, role, is_superuser, money_places, search_path, can_step_down)] = connection.execute(_ROLE).fetchall()
    notes, settings = [], {}
    if is_superuser:
        notes.append(
            f"You are connected as the superuser {role}. Only a role that may do nothing but read guarantees that "
            "no query changes the server."
        )
    if is_superuser and can_step_down:
        settings = {"search_path": search_path or "", "role": "pg_read_all_data"}
    notes += _left_out(connection, address, search_path)
    schema = Schema(read_tables(connection), POSTGRESQL)
    refused = frozenset(name for (name,) in connection.execute(_REFUSED_FUNCTIONS))
    return Catalog(database, schema, notes, refused, settings, money_places)


def _left_out(connection: psycopg.Connection[Any], address: str, search_path: str | None) -> Iterator[str]:
    tables = connection.execute(_OUT_OF_SIGHT).fetchall()
    if others := list(dict.fromkeys(schema for schema, _, is_on_path in tables if not is_on_path)):
        wider = re.sub(r"[\s\\]", r"\\\g<0>", ",".join([*others, search_path] if search_path else others))
        yield (
            f"Tables in {', '.join(others)} are left out of the schema, as they are not on the search path. To use "
            f"them, end the address with {'&' if '?' in address else '?'}options=-csearch_path%3D{quote(wider, ',')}"
        )
    if hidden := [f"{schema}.{table}" for schema, table, is_on_path in tables if is_on_path]:
        some = ", ".join(hidden[:3]) + (", ..." if len(hidden) > 3 else "")
        yield f"Left out of the schema, since a table earlier on the search path has the same name: {some}"


def read_tables(connection: psycopg.Connection[Any], namespaces: Sequence[str] = ()) -> tuple[Table, ...]:
    """Those on the search path, and all of these namespaces."""
    listed = ", ".join(["''", *(literal(name, POSTGRESQL) for name in namespaces)])
    found = connection.execute(_TABLES.replace("NAMESPACES", listed).encode()).fetchall()
    names = {
        oid: Name(name, POSTGRESQL, needs_quotes, None if is_visible else Name(schema, POSTGRESQL, schema_needs_quotes))
        for oid, name, needs_quotes, schema, schema_needs_quotes, is_visible, _ in found
    }
    columns: dict[int, dict[str, Column]] = defaultdict(dict)
    for oid, number, name, needs_quotes, *more in connection.execute(_COLUMNS):
        columns[oid][str(number)] = Column(Name(name, POSTGRESQL, needs_quotes), *more)

    def named(oid: int, numbers: str | None) -> tuple[str, ...]:
        """Empty for a key on an expression, or on a column that may not be read."""
        wanted = (numbers or "").split()
        return tuple(columns[oid][n].name for n in wanted) if oid in names and {*wanted} <= {*columns[oid]} else ()

    constraints = defaultdict(list)
    for oid, kind, own, parent, theirs, check, _ in connection.execute(_CONSTRAINTS):
        if (key := named(oid, own)) and (kind != "f" or named(parent, theirs)):
            constraints[oid, kind].append(
                ForeignKey(key, names[parent], named(parent, theirs)) if kind == "f" else check or key
            )
    tables = []
    for oid, _, _, schema, _, _, query in found:
        primary, foreign, unique, checks = (tuple[Any, ...](constraints[oid, kind]) for kind in "pfuc")
        own = tuple(columns[oid].values())
        table = Table(names[oid], own, primary[0] if primary else (), foreign, unique, "", bool(query), checks, schema)
        view = query and f"{opening_of('VIEW', table.name)} AS {query.strip().rstrip(';')}"
        tables.append(replace(table, definition=view or create_statement(table)))
    return tuple(tables)
