"""Parquet files, which DuckDB reads where they lie, each through a view."""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.database.engines.duckdb import Connection, DuckDb
from workbench.database.names import distinct_names
from workbench.database.schema import Schema, create_statement
from workbench.database.stamps import Stamp, stamp_of
from workbench.database.tabular.reading import PARQUET_SUFFIXES
from workbench.errors import DatabaseError
from workbench.sql.text import literal, quote_name

MAX_FILES = 50_000
# How Spark, Dask, DuckDB, Arrow and Hugging Face name the parts of one table.
_PART = re.compile(r"(part|data)[-_.]\d.*|[0-9a-f]{32}(-\d+)?|\d+|(?P<table>.+)-\d+-of-\d+.*")
# These keep outdated and deleted rows in their Parquet files. Each is known by what lies in its table's folder.
_TABLE_FORMATS = {
    "_delta_log": "Delta Lake",
    "metadata/[v0-9]*.metadata.json*": "Iceberg",
    ".hoodie": "Hudi",
    "snapshot/LATEST": "Paimon",
    "ducklake-????????-????-*.parquet": "DuckLake",
}


class Parquet(DuckDb):
    def __init__(self, path: Path) -> None:
        self._tables = tables_in(path)
        if path.is_dir():
            _refuse_table_formats(self._files())
        self._has_views = False
        super().__init__(path)

    def stamp(self) -> Stamp:
        return stamp_of(file for files in tables_in(self.path).values() for file in files)

    def fingerprint(self) -> bytes:
        """The names count too, as a folder's name gives a column its values."""
        names = [os.path.relpath(file, self.path) for file, *_ in self.stamp()]
        return hashlib.sha256(ascii(names).encode() + super().fingerprint()).digest()

    def _files(self) -> Sequence[Path]:
        return [file for files in self._tables.values() for file in files]

    def _allowed_paths(self) -> list[str]:
        return [*super()._allowed_paths(), *map(_pattern, self._files())]

    def _attach(self) -> None:
        if self._has_views:
            return
        self._catalog = "memory"
        for name, files in self._tables.items():
            listed = ", ".join(literal(_pattern(file)) for file in files)
            is_partitioned = "=" in str(files[0].parent.relative_to(self.path)) if self.path.is_dir() else False
            self._instance.execute(
                f"CREATE VIEW {quote_name(name)} AS SELECT * FROM "
                f"read_parquet([{listed}], hive_partitioning = {is_partitioned}, union_by_name = true)"
            )
        self._has_views = True

    def _detach(self) -> None:
        """A view holds no file open."""

    def _read_schema(self, cursor: Connection) -> Schema:
        """To a user they are tables, and a prompt has no use for their paths."""
        schema = super()._read_schema(cursor)
        tables = (replace(table, is_view=False, definition=create_statement(table)) for table in schema.tables)
        return replace(schema, tables=tuple(tables))


def _pattern(file: Path) -> str:
    """DuckDB takes a name for a pattern, in which `sales[1]` stands for `sales1`."""
    return glob.escape(str(file))


def _refuse_table_formats(files: Sequence[Path]) -> None:
    for folder in sorted({folder for file in files for folder in file.parents}):
        for sign, name in _TABLE_FORMATS.items():
            with suppress(OSError):  # a folder further up may be closed to this user
                if any(folder.glob(sign)):
                    raise DatabaseError(
                        f"{folder} is a table of {name}'s, whose files also hold outdated and deleted rows. "
                        "Export its current rows to a Parquet or DuckDB file, and open that."
                    )


def tables_in(path: Path) -> dict[str, list[Path]]:
    """A file is a table, and so is a folder of parts. Any other folder holds one table in each file or subfolder."""
    if not path.is_dir():
        return {distinct_names([path.stem])[0]: [path]}
    tables: dict[tuple[str, str], list[Path]] = {}  # by name and, unless they are parts, the file or subfolder
    for count, file in enumerate(file for file in sorted(path.rglob("*")) if file.suffix.lower() in PARQUET_SUFFIXES):
        first, *deeper = inside = file.relative_to(path).parts
        if count > MAX_FILES:
            raise DatabaseError(f"{path} holds more than {MAX_FILES:,} Parquet files, which is the limit.")
        if file.is_file() and not any(part.startswith((".", "_")) for part in inside):
            part = None if deeper else _PART.fullmatch(file.stem)
            if path.suffix.lower() in PARQUET_SUFFIXES or (deeper and "=" in first):
                key = path.stem, ""
            else:
                key = (part["table"] or path.stem, "") if part else (Path(first).stem, first)
            tables.setdefault(key, []).append(file)
    return dict(zip(distinct_names(name for name, _ in tables), tables.values(), strict=True))
