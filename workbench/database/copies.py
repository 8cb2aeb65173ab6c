"""The SQLite copy of what has no engine of its own. It is made once, and again when it or its source has changed."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from workbench.database.stamps import stamp_of
from workbench.errors import DatabaseError
from workbench.files import home, replacing
from workbench.sql.text import written_name

FORMAT_VERSION = 4  # a copy of another version is made again from its source
_CELLS_A_STATEMENT = 500


class Described(NamedTuple):
    meanings: dict[str, dict[str, str]]  # by table and column, what its cells were read as
    notes: list[str]


def copy_of(
    source: Path, keywords: object, files: Iterable[Path], write: Callable[[sqlite3.Connection], Described]
) -> tuple[Path, Described]:
    folder = home() / "imports" / _digest([str(source), keywords])
    target = folder / f"{_digest([FORMAT_VERSION, stamp_of(files)])}.sqlite"
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(target.with_suffix(".json").read_bytes())
        if stored["copy"] == _digest(stamp_of([target])):
            return target, Described(stored["meanings"], stored["notes"])
    described = write_copy(target, source.name, write)
    with replacing(target.with_suffix(".json")) as unfinished:
        unfinished.write_text(json.dumps({**described._asdict(), "copy": _digest(stamp_of([target]))}))
    # The copy before this one stays, for whoever has it open.
    with suppress(OSError):
        for outdated in sorted(folder.glob("*.sqlite"), key=lambda file: file.stat().st_mtime_ns)[:-2]:
            outdated.unlink()
            outdated.with_suffix(".json").unlink()
    return target, described


def write_copy(target: Path, name: str, write: Callable[[sqlite3.Connection], Described]) -> Described:
    try:
        with replacing(target) as unfinished, closing(sqlite3.connect(unfinished)) as copy:
            described = write(copy)
            copy.commit()
            if not copy.execute("SELECT 1 FROM sqlite_master").fetchall():
                raise DatabaseError(f"{name} holds no table: it is empty.")
    except (sqlite3.Error, UnicodeError) as error:
        raise DatabaseError(f"{name} cannot be copied into SQLite: {error}.") from None
    return described


def add_table(copy: sqlite3.Connection, name: str, columns: Mapping[str, tuple[str, list[Any]]]) -> None:
    """`columns` has each one's type and values."""
    declared = ",\n".join(f"  {written_name(column)} {kind}".rstrip() for column, (kind, _) in columns.items())
    copy.execute(f"CREATE TABLE {written_name(name)} (\n{declared}\n)")
    cells = chain.from_iterable(zip(*(values for _, values in columns.values()), strict=True))
    row, width = f"({', '.join('?' * len(columns))})", len(columns)
    # Many rows to a statement take half the time of one each.
    while some := list(islice(cells, max(1, _CELLS_A_STATEMENT // width) * width)):
        copy.execute(f"INSERT INTO {written_name(name)} VALUES {', '.join([row] * (len(some) // width))}", some)


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:20]
