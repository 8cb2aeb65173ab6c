"""A few rows that prove a prediction wrong."""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from workbench.database import Database, Rows
from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.database.overlay import cell
from workbench.diagnosis.counterexample_search import Find, Search, caveat
from workbench.diagnosis.result_difference import ResultDifference, result_difference
from workbench.drawable import Drawable
from workbench.errors import InputError
from workbench.files import replacing, write_text
from workbench.live_files import owner_of, start_of
from workbench.metrics.rules import as_executed, rule_of
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.verdicts import DatabaseLike, Golds, closest_gold
from workbench.sql.dialects import SQLITE, Dialect
from workbench.sql.text import written_name

NONE_FOUND = "No counter-example was found among the databases tried. That does not show the queries to be equivalent."

FORMAT_VERSION = 1
_SCRIPT_MARK = "-- text2sql-workbench counter-example, format"
_APPLICATION_ID = b"WBCE"
_APPLICATION_ID_OFFSET = 68  # in the header of a SQLite file


@dataclass(frozen=True, repr=False)
class Counterexample(Drawable):
    tables: Mapping[str, Rows]  # those that the queries read, and those that their foreign keys lead to
    difference: ResultDifference
    needs: tuple[str, ...]  # what the rows hold that no example found could do without: any of NEEDS
    definitions: tuple[str, ...] = field(compare=False)
    caveat: str = ""  # what makes this a weaker proof, such as a NULL in a column that has none
    dialect: Dialect = SQLITE  # of the engine that the queries ran on

    @property
    def is_weak(self) -> bool:
        """Whether the queries were told apart only by a tie, an empty table or rows unlike the real ones."""
        return bool(self.caveat)

    @property
    def row_count(self) -> int:
        return sum(len(table.rows) for table in self.tables.values())

    @property
    def summary(self) -> str:
        needs = f"The difference needs {' and '.join(self.needs)}." if self.needs else ""
        rows = f"{self.row_count} row{'' if self.row_count == 1 else 's'}"
        return f"The queries differ on a database of {rows}. {self.difference.reason} {self.caveat or needs}".rstrip()

    def inserts(self) -> str:
        """The rows as INSERT statements, parents first."""
        written = partial(cell, dialect=self.dialect)
        return "".join(
            f"INSERT INTO {written_name(name)} ({', '.join(map(written_name, table.columns))}) "
            f"VALUES ({', '.join(map(written, row))});\n"
            for name, table in self.tables.items()
            for row in table.rows
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a SQLite file with the whole schema, or its script for a `.sql` path.

        The only file that this replaces is an earlier counter-example.
        """
        path = Path(path).expanduser()
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist.")
        if path.exists() and not _is_replaceable(path):
            raise InputError(f"{path} exists and is not a saved counter-example. Choose another name.")
        if path.suffix.lower() == ".sql":
            creates = "".join(
                f"{definition}\n;\n" if "--" in definition else f"{definition};\n" for definition in self.definitions
            )
            write_text(path, f"{_SCRIPT_MARK} {FORMAT_VERSION}\n{creates}{self.inserts()}")
            return path
        if not self.dialect.runs_in_memory:
            raise InputError(f"SQLite may run {self.dialect}'s queries differently. Save a .sql script instead.")
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for definition in self.definitions:
                connection.execute(definition)
            connection.executescript(self.inserts())
            with replacing(path) as unfinished:
                unfinished.write_bytes(connection.serialize())
        return path

    def __repr__(self) -> str:
        return f"<Counterexample: {self.summary}>"


def counterexample(
    gold: Golds,
    prediction: str | None,
    db: DatabaseLike,
    seed: int = 0,
    mode: str = "strict",
    timeout: float = DEFAULT_TIMEOUT,
) -> Counterexample | None:
    """A database with the schema and keys of `db` on which the results differ, and from which no row can be spared.

    Its values are of the kinds that `db` holds. None when the search finds none within `timeout` seconds, which proves
    nothing, and when either query is not valid. Of several gold queries, the one nearest the prediction is taken.
    """
    database = Database.of(db)
    mode = rule_of(mode, database)
    gold = closest_gold(gold, prediction, database, mode, timeout)
    if any(database.compile_error(as_executed(sql, mode)) for sql in (gold, prediction)):
        return None
    search = Search(gold, prediction or "", Blueprint(database.reaching(gold, prediction or "")), mode, timeout)
    found = search.run(seed)
    return None if found is None else described(found, search)


def described(found: Find, search: Search) -> Counterexample:
    # Read back, because a column's type converts what is stored in it.
    tables = {name: found.database.fetch(search.blueprint.select_all(name)) for name in found.database.content}
    return Counterexample(
        {name: replace(tables[name], columns=tuple(search.blueprint.tables[name].column_names)) for name in tables},
        result_difference(search.gold, search.prediction, found.database, search.rule),
        found.needs,
        tuple(search.blueprint.definitions),
        caveat(found),
        found.database.dialect,
    )


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    start = start_of(path)
    is_ours = start.startswith(_SCRIPT_MARK.encode()) or start.startswith(_APPLICATION_ID, _APPLICATION_ID_OFFSET)
    return is_ours or not (start or owner_of(path))
