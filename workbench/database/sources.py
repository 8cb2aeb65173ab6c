"""Which engine opens what. Each is imported when it is first needed."""

import sqlite3
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from workbench.database.addresses import shown
from workbench.database.copies import Described, copy_of
from workbench.database.dumps import write_dump
from workbench.database.engines import Engine
from workbench.database.engines.sqlite import Sqlite
from workbench.database.stamps import Stamp, stamp_of
from workbench.database.tabular.engine import TableCopy
from workbench.database.tabular.reading import PARQUET_SUFFIXES, TABLE_SUFFIXES, Reading, table_files
from workbench.errors import DatabaseError
from workbench.live_files import database_format, owner_of, start_of

_KINDS = {
    **dict.fromkeys((".duckdb", ".ddb"), "duckdb"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    **dict.fromkeys(TABLE_SUFFIXES, "tables"),
    ".sql": "dump",
}
SUFFIXES = (".sqlite", ".sqlite3", ".db", *_KINDS)


class Opened(NamedTuple):
    engine: Engine
    described: Described = Described({}, [])
    copied: Callable[[], list[Path]] = list  # lists the files of which the engine has a copy
    copied_at: Stamp = ()  # theirs from before they were read


def open_address(address: str) -> Opened:
    if (opener := _SERVERS.get(shown(address).partition("://")[0])) is None:
        forms = " or ".join(f"{scheme}://user:password@host/name" for scheme in _SERVERS)
        raise DatabaseError(f"Expected the path of a file that exists, or {forms}, got {shown(address)}.")
    return Opened(opener(address))


def open_path(path: Path, reading: Reading) -> Opened:
    return _OPENERS[kind_of(path)](path, reading)


def is_tabular(path: Path) -> bool:
    return kind_of(path) == "tables"


def table_records(path: Path, **keywords: Any) -> list[dict[str, str]]:
    """The rows of a file's first table with their cells as text, for a list of questions or answers."""
    from workbench.database.tabular.tables import read_records

    return read_records(path, Reading(**keywords))


def kind_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise DatabaseError(f"{path.name} is in a spreadsheet format that is not read. Save it as XLSX or CSV.")
    if path.is_dir():
        return "tables" if table_files(path) else "parquet"
    if owner := owner_of(path):
        raise DatabaseError(f"{path.name} is a side file of the database {owner.name}.")
    if kind := database_format(path) or _KINDS.get(suffix):
        return kind
    return "parquet" if start_of(path).startswith(b"PAR1") else "sqlite"


def _postgresql(address: str) -> Engine:
    if find_spec("psycopg") is None:
        raise DatabaseError('PostgreSQL needs psycopg. To add it, run: pip install "psycopg[binary]"')
    from workbench.database.engines.postgresql import PostgreSql

    return PostgreSql(address)


def _mysql(address: str) -> Engine:
    if find_spec("pymysql") is None:
        raise DatabaseError("MySQL and MariaDB need PyMySQL. To add it, run: pip install PyMySQL")
    from workbench.database.engines.mysql import MySql

    return MySql(address)


def _sqlite(path: Path, reading: Reading) -> Opened:
    return Opened(Sqlite(path))


def _duckdb(path: Path, reading: Reading) -> Opened:
    from workbench.database.engines.duckdb import DuckDb

    return Opened(DuckDb(path))


def _parquet(path: Path, reading: Reading) -> Opened:
    from workbench.database.engines.parquet import Parquet

    if not (engine := Parquet(path)).schema.tables:
        raise DatabaseError(f"The database {path} is a folder that holds no CSV, TSV, XLSX or Parquet file.")
    return Opened(engine)


def _dump(path: Path, reading: Reading) -> Opened:
    before = stamp_of([path])
    file, described = copy_of(path, reading.given(), [path], partial(write_dump, path, reading))
    return Opened(Sqlite(file), described, lambda: [path], before)


def _tables(path: Path, reading: Reading) -> Opened:
    def write(copy: sqlite3.Connection) -> Described:
        from workbench.database.tabular.tables import write_tables  # with pandas, which opening a copy does without

        return write_tables(table_files(path), reading, copy)

    before = stamp_of(table_files(path))
    file, (meanings, notes) = copy_of(path, reading.given(), table_files(path), write)
    if path.is_dir() and any(each.suffix.lower() in PARQUET_SUFFIXES for each in path.iterdir()):
        notes = [*notes, "The Parquet files are left out, as the folder holds table files. Give them their own."]
    return Opened(TableCopy(file, meanings), Described(meanings, notes), partial(table_files, path), before)


_SERVERS = {"postgresql": _postgresql, "mysql": _mysql}
_OPENERS: dict[str, Callable[[Path, Reading], Opened]] = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "parquet": _parquet,
    "dump": _dump,
    "tables": _tables,
}
