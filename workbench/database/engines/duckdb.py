"""DuckDB: an instance of our own, locked away from all files but the user's, which it holds only during a query."""

import json
import re
import shutil
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb

from workbench.database import execution
from workbench.database.execution import Kind, Limits, Rows, plain
from workbench.database.schema import Column, ForeignKey, Schema, Table
from workbench.database.stamps import Stamp, digest_of, stamp_of
from workbench.errors import DatabaseBusy, DatabaseError, QueryError
from workbench.live_files import is_open_for_writing, restore_read_lock
from workbench.sql.columns import spelling
from workbench.sql.dialects import DUCKDB, Name
from workbench.sql.text import literal, quote_name

Connection = duckdb.DuckDBPyConnection

MEMORY_LIMIT = "700MB"  # past it DuckDB works in a temporary folder
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,  # or a table's name would find a variable of the notebook
    "memory_limit": MEMORY_LIMIT,
    "threads": 1,  # with more, tied rows come in another order each time, and a verdict changes with them
}
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_HARMLESS_TABLE_FUNCTIONS = re.compile(
    r"range|generate_series|unnest|repeat|json_each|json_tree|histogram|pragma_table_info"
    r"|duckdb_(tables|views|columns|constraints|schemas|indexes)"
)
# Python's forms of these lose an interval's months or a time's nanoseconds, need pytz, or make 0.10000000149 of 0.1.
# They are found in a type's text, also inside a list or a struct, but not inside quotes.
_READ_AS_TEXT = re.compile(
    r"""("[^"]*"|'[^']*')|\b(INTERVAL|TIME(?:STAMP)? WITH TIME ZONE|TIME(?:STAMP)?_NS|FLOAT)(?=$|[,)\[])"""
)
_BRIEFLY = "skip_null := true, skip_empty := true, skip_default := true"
_NO_FILES = "A query cannot read or write files."


class DuckDb:
    def __init__(self, path: Path) -> None:
        self.path, self.notes = path, list[str]()
        self._catalog = f"{path.stem}_file" if path.stem.lower() in ("main", "temp", "system", "memory") else path.stem
        self._lock, self._readers, self._search_path = threading.Lock(), 0, ""
        self._objection = lru_cache(maxsize=4096)(self._objection_to)
        try:
            self._instance = self._locked_instance()
            with self._cursor() as cursor:
                self.schema = self._read_schema(cursor)
        except duckdb.Error as error:
            raise DatabaseError(f"{path.name} cannot be read: {_one_line(error)}") from None

    def fetch(self, sql: str, limits: Limits) -> Rows:
        with self._query(sql, limits) as cursor:
            relation = cursor.sql(sql)  # bound, and not run
            columns, types = tuple(relation.columns), list(map(str, relation.types))
            outputs = [_readable(f"#{place}", name) for place, name in enumerate(types, 1)]
            needs_casts = not all(output.startswith("#") for output in outputs)
            cursor.execute(f"SELECT {', '.join(outputs)} FROM query({literal(sql)})" if needs_casts else sql)
            rows = limits.collect(tuple(map(plain, row)) for row in iter(cursor.fetchone, None))
            return Rows(columns, rows, tuple(map(_kind_of, types)))

    def compile_error(self, sql: str) -> str | None:
        if problem := execution.not_a_query(sql, DUCKDB):
            return problem
        try:
            with self._query(sql, Limits()) as cursor:
                cursor.execute(f"DESCRIBE {sql}")
        except QueryError as error:
            return str(error)
        return None

    def stamp(self) -> Stamp:
        return stamp_of(self._files())

    def fingerprint(self) -> bytes:
        return digest_of(self.stamp())

    def _files(self) -> Sequence[Path]:
        return [self.path, *(Path(f"{self.path}.wal{more}") for more in ("", ".checkpoint", ".recovery"))]

    def _allowed_paths(self) -> list[str]:
        return list(map(str, self._files()))

    def _attach(self) -> None:
        if is_open_for_writing(self.path):  # DuckDB itself misses a connection that knows the file by another path
            raise duckdb.IOException("already open")
        self._instance.execute(f"ATTACH {literal(str(self.path))} AS {quote_name(self._catalog)} (READ_ONLY)")

    def _detach(self) -> None:
        self._instance.execute(f"DETACH {quote_name(self._catalog)}")
        restore_read_lock(self.path)

    def _locked_instance(self) -> Connection:
        spill = tempfile.mkdtemp(prefix="workbench-")
        weakref.finalize(self, shutil.rmtree, spill, ignore_errors=True)
        instance = duckdb.connect(config={**_SETTINGS, "temp_directory": spill})
        allowed = ", ".join(map(literal, self._allowed_paths()))
        instance.execute(
            f"SET allowed_paths = [{allowed}]; SET enable_external_access = false; SET lock_configuration = true"
        )
        return instance

    @contextmanager
    def _cursor(self) -> Iterator[Connection]:
        """DuckDB lets no one write a file while it is open, so it is let go between queries."""
        with self._lock:
            try:
                if not self._readers:
                    self._attach()
            except duckdb.Error as error:
                if not re.search("lock|conflict|already (attached|open)|another process", str(error), re.I):
                    raise DatabaseError(f"{self.path.name} cannot be read: {_one_line(error)}") from None
                raise DatabaseBusy(
                    f"{self.path.name} is open in another connection, and DuckDB does not share it. Close that one."
                ) from None
            self._readers += 1
            cursor = self._instance.cursor()
        try:
            with closing(cursor):
                if self._search_path:
                    cursor.execute(f"SET search_path = {literal(self._search_path)}")
                yield cursor
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers:
                    self._detach()

    @contextmanager
    def _query(self, sql: str, limits: Limits) -> Iterator[Connection]:
        execution.check_text(sql)
        try:
            if objection := self._objection(sql):
                raise QueryError(objection)
            with self._cursor() as cursor, limits.enforced_by(cursor.interrupt):
                yield cursor
        except duckdb.Error as error:
            limits.raise_if_reached()
            if isinstance(error, duckdb.IOException):
                raise DatabaseBusy(f"{self.path.name} cannot be read just now: {_one_line(error)}") from None
            raise QueryError(_explain(error)) from None
        except (OverflowError, ValueError, RecursionError) as error:  # a value that Python has no form for
            raise QueryError(f"The result cannot be read: {error}") from None

    def _objection_to(self, sql: str) -> str | None:
        """By DuckDB's own parser. A SELECT can hold a COPY in its WITH, and a table function can do anything."""
        nodes: list[dict[str, Any]] = []

        def noted(node: dict[str, Any]) -> dict[str, Any]:
            nodes.append(node)
            return node

        with self._lock:
            [(tree,)] = self._instance.execute(f"SELECT json_serialize_sql({literal(sql)}, {_BRIEFLY})").fetchall()
            # It takes only SELECTs. For anything else the parser says what is there, or raises its complaint.
            parsed = json.loads(tree, object_hook=noted)
            statements = parsed.get("statements") or self._instance.extract_statements(sql)
        if re.search(r"\bpivot\b", sql, re.I) and parsed["error"]:
            return f"{execution.READ_ONLY} A PIVOT has to list its values with IN."
        if len(statements) > 1:
            return execution.ONE_STATEMENT
        for node in nodes:
            kind = str(node.get("type"))
            if node.get("error") is True or (kind.endswith("_NODE") and kind not in _READING_NODES):
                return execution.READ_ONLY
            name = node["function"].get("function_name", "").lower() if kind == "TABLE_FUNCTION" else None
            if name is not None and name not in self._macros and not _HARMLESS_TABLE_FUNCTIONS.fullmatch(name):
                return f"The table function {name} is not allowed. {_NO_FILES}"
        return None

    def _read_schema(self, cursor: Connection) -> Schema:
        def ours(columns: str, source: str, order: str = "1") -> list[Any]:
            own = f"database_name = {literal(self._catalog)}"
            return cursor.execute(f"SELECT {columns} FROM {source}() WHERE {own} ORDER BY {order}").fetchall()

        def spelt(name: str) -> str:
            return Name(name, DUCKDB, needs_quotes=name.lower() in reserved)

        keywords = cursor.execute("SELECT keyword_name, keyword_category FROM duckdb_keywords()").fetchall()
        reserved = {word for word, category in keywords if category in ("reserved", "type_function")}
        self._macros = {name.lower() for (name,) in ours("function_name", "duckdb_functions")}
        found = [
            *ours("schema_name, table_name, table_oid, sql, false", "duckdb_tables", "3"),
            *ours("schema_name, view_name, view_oid, sql, true", "duckdb_views", "3"),
        ]
        schemas = dict.fromkeys(["main", *(schema for schema, *_ in found)])
        self._search_path = ",".join(f"{quote_name(self._catalog)}.{quote_name(schema)}" for schema in schemas)
        cursor.execute(f"SET search_path = {literal(self._search_path)}")
        columns, constraints = defaultdict(list), defaultdict(list)
        described = "table_oid, column_name, data_type, NOT is_nullable, column_default"
        for oid, *column in ours(described, "duckdb_columns", "column_index"):
            columns[oid].append(column)
        described = "table_oid, constraint_type, constraint_column_names, referenced_table, referenced_column_names"
        for oid, kind, *more in ours(f"{described}, expression", "duckdb_constraints", "constraint_index"):
            constraints[oid, kind].append(more)
        names = {name: [spelt(column[0]) for column in columns[oid]] for _, name, oid, *_ in found}

        def own(table: str, written: list[str]) -> tuple[str, ...]:
            return tuple(spelling(name, names[table]) or name for name in written)

        tables: dict[str, Table] = {}
        for schema, name, oid, definition, is_view in sorted(found, key=lambda each: list(schemas).index(each[0])):
            if name.lower() in tables:
                self.notes.append(f"{schema}.{name} is left out of the schema, since another table has its name.")
                continue
            with suppress(duckdb.Error):  # a view of a file, or of a dropped table, must not hide the other tables
                if is_view:
                    cursor.execute(f"DESCRIBE SELECT * FROM {quote_name(name)}")
                tables[name.lower()] = Table(
                    spelt(name),
                    tuple(
                        Column(spelt(column), kind, not_null, default if _is_generated(column, definition) else "")
                        for column, kind, not_null, default in columns[oid]
                    ),
                    next((own(name, key[0]) for key in constraints[oid, "PRIMARY KEY"]), ()),
                    tuple(
                        ForeignKey(own(name, key[0]), spelt(parent), own(parent, key[2]))
                        for key in constraints[oid, "FOREIGN KEY"]
                        if (parent := spelling(key[1], names))
                    ),
                    tuple(own(name, key[0]) for key in constraints[oid, "UNIQUE"]),
                    definition.rstrip(";\n"),
                    is_view,
                    tuple(check[3] for check in constraints[oid, "CHECK"]),
                    schema,
                )
        return Schema(tuple(tables.values()), DUCKDB)


def _readable(column: str, type_name: str) -> str:
    """The expression that gives Python a column's values whole."""
    as_text = _READ_AS_TEXT.sub(lambda found: found[1] or "VARCHAR", type_name)
    wanted = _READ_AS_TEXT.sub(lambda found: found[1] or ("DOUBLE" if found[2] == "FLOAT" else "VARCHAR"), type_name)
    return column if as_text == type_name else f"CAST(CAST({column} AS {as_text}) AS {wanted})"


def _kind_of(type_name: str) -> Kind | None:
    if type_name.endswith("]") or type_name.startswith(("JSON", "STRUCT(", "MAP(")):
        return Kind.JSON
    if type_name.startswith("TIMESTAMP"):
        return Kind.TIMESTAMP
    return {"INTERVAL": Kind.INTERVAL, "FLOAT": Kind.SINGLE}.get(type_name)


def _is_generated(column: str, definition: str) -> bool:
    return bool(re.search(rf'[( ]"?{re.escape(column)}"? \w+(\([\d, ]*\))? GENERATED ALWAYS', definition))


def _explain(error: duckdb.Error) -> str:
    if isinstance(error, duckdb.PermissionException):
        return _NO_FILES
    if isinstance(error, duckdb.OutOfMemoryException):
        return f"The query needs more than {MEMORY_LIMIT.replace('MB', ' MB')} of memory. Select less or add a LIMIT."
    return execution.READ_ONLY if "read-only" in str(error) else _one_line(error)


def _one_line(error: Exception) -> str:
    return " ".join(re.sub(r"^[\w ]+ Error: ", "", str(error)).partition("\n\n")[0].split())
