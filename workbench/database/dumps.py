"""A `.sql` script in SQLite's dialect, run in a database of our own from which it can reach no other file."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from workbench.database.copies import Described
from workbench.database.execution import Limits
from workbench.database.foreign_scripts import dialect_named_in, first_escape, unnumbered_key
from workbench.database.tabular.reading import Reading, read_text
from workbench.errors import DatabaseError
from workbench.sql.dialects import SQLITE
from workbench.sql.text import UP_TO_A_SEMICOLON, first_word

MAX_SECONDS = 600.0
MAX_STATEMENT_SECONDS = 30.0
MAX_COPY_BYTES = 4_000_000_000
_PAGE_BYTES = 4096
# A query changes nothing, and the others only tune the file. SQLite's own shell reads the lines with a dot.
_SKIPPED = {"SELECT", "VACUUM", "ANALYZE", "EXPLAIN"}
_DISPLAY_COMMAND = re.compile(
    r"\.(mode|headers?|echo|nullvalue|width|timer|bail|print|tables|schema|quit|exit|dbconfig)\b.*"
)
# A dump also lists SQLite's own tables of statistics and counters, which hold no row of the user's.
_ABOUT_BOOKKEEPING = re.compile(
    r"(no such table|object name reserved for internal use): (main\.)?sqlite_(stat\d|sequence)"
)
_SCHEMES = {"PostgreSQL": "postgresql", "MySQL": "mysql"}
_SQLITES_OWN = re.compile(r"(/\*.*\s+)?PRAGMA foreign_keys=OFF;\s+BEGIN TRANSACTION;")
_UNICODE_ESCAPE = re.compile(r"\\(?:\\|u?([0-9a-fA-F]{4})|\+([0-9a-fA-F]{6})|U([0-9a-fA-F]{8}))")


def write_dump(path: Path, reading: Reading, copy: sqlite3.Connection) -> Described:
    copy.isolation_level = None
    copy.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
    for schema in ("main", "temp"):
        copy.execute(f"PRAGMA {schema}.max_page_count = {MAX_COPY_BYTES // _PAGE_BYTES}")
    copy.execute("PRAGMA synchronous = OFF")
    copy.execute("PRAGMA journal_mode = MEMORY")
    copy.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    copy.set_authorizer(_authorize)
    copy.create_function("unistr", 1, _unistr, deterministic=True)
    text, whole = read_text(path, reading, newline=""), Limits(MAX_SECONDS)
    if (escape := first_escape(text)) is not None:
        raise DatabaseError(
            f"Line {_line_at(escape, text)} of {path.name} has {text[escape : escape + 2]}, which MySQL reads as an "
            f"escape and SQLite as it stands. {_advice('MySQL')} If it is for SQLite, begin it with the line "
            "PRAGMA foreign_keys = OFF;"
        )
    for start, statement in _statements(text):
        own = Limits(MAX_STATEMENT_SECONDS)
        copy.set_progress_handler(own.are_reached, 20_000)
        try:
            copy.execute(statement).fetchall()
        except sqlite3.Error as error:
            if not _ABOUT_BOOKKEEPING.fullmatch(str(error)):
                cause = _explain(error, own, text)
                raise DatabaseError(f"Line {_line_at(start, text)} of {path.name} cannot be run: {cause}") from None
        if whole.are_reached():
            raise DatabaseError(f"{path.name} takes more than {MAX_SECONDS:g} s to run. Load it into SQLite.")
    if copy.in_transaction:
        raise DatabaseError(f"{path.name} ends before its COMMIT, so it may have been cut short.")
    copy.set_authorizer(None)
    copy.set_progress_handler(None, 0)
    if not _SQLITES_OWN.match(text) and (key := unnumbered_key(copy)):
        column, dialect = key
        raise DatabaseError(
            f"{path.name} leaves it to {dialect} to number {column}, and SQLite would not. {_advice(dialect)}"
        )
    return Described({}, [])


def _statements(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        found = UP_TO_A_SEMICOLON.match(text, start)
        end = found.end() if found else len(text)
        first = first_word(text[start:end], SQLITE)
        if first and (command := _DISPLAY_COMMAND.match(text, start + first.start)):
            end = command.end()
        elif first:
            while end < len(text) and not sqlite3.complete_statement(text[start:end]):  # a trigger has several
                end = found.end() if (found := UP_TO_A_SEMICOLON.match(text, end)) else len(text)
            if first.text.upper() not in _SKIPPED:
                yield start + first.start, text[start + first.start : end]
        start = end


def _line_at(place: int, text: str) -> int:
    return text.count("\n", 0, place) + 1


def _unistr(text: str | None) -> str | None:
    """SQLite has this function from 3.50, and dumps with it any text that holds a control character."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[escape.lastindex], 16)) if escape.lastindex else "\\"

    return text and _UNICODE_ESCAPE.sub(character, text)


def _authorize(action: int, subject: str | None, *_: str | None) -> int:
    if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH):
        return sqlite3.SQLITE_DENY
    # `.dump` writes a virtual table straight into the schema, and such a table asks about its file when it is made.
    is_needed = (subject or "").lower() in ("writable_schema", "foreign_keys", "page_size", "data_version")
    return sqlite3.SQLITE_IGNORE if action == sqlite3.SQLITE_PRAGMA and not is_needed else sqlite3.SQLITE_OK


def _explain(error: sqlite3.Error, limits: Limits, script: str) -> str:
    code = getattr(error, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_INTERRUPT and not limits.are_reached():
        raise KeyboardInterrupt from None
    causes: dict[object, str] = {
        sqlite3.SQLITE_AUTH: "a dump may not ATTACH or otherwise reach another file.",
        sqlite3.SQLITE_INTERRUPT: f"it takes more than {MAX_STATEMENT_SECONDS:g} s.",
        sqlite3.SQLITE_FULL: f"the disk is full, or the database has grown past {MAX_COPY_BYTES / 1e9:g} GB.",
    }
    if code in causes:
        return causes[code]
    if re.search("syntax error|unrecognized|no such|unknown|NOT NULL", str(error)) and (
        dialect := dialect_named_in(script)
    ):
        return f"{error}. {_advice(dialect)}"
    return f"{error}. {_advice(None)}" if re.search("syntax error|unrecognized", str(error)) else f"{error}."


def _advice(engine: str | None) -> str:
    rule = "A dump has to be in SQLite's dialect."
    if engine is None:
        return f"{rule} Restore one for PostgreSQL or MySQL into a server, and open its address."
    if scheme := _SCHEMES.get(engine):
        return f"{rule} Restore {engine}'s into a server, and open its address: {scheme}://user@host/name"
    return f"{rule} Load one for {engine} into that server, and export its tables as CSV or Parquet."
