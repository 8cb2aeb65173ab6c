"""Scripts for another engine, which SQLite may run without complaint and give other rows for.

>>> dialect_named_in("CREATE TABLE t (id int NOT NULL AUTO_INCREMENT)"), dialect_named_in("CREATE TABLE t (id int)")
('MySQL', None)
"""

import re
import sqlite3

from workbench.database.engines.sqlite_schema import read_schema
from workbench.sql.text import quote_name

# SQLite takes these for part of a type's name, and so numbers no row.
_COUNTERS = {
    "MySQL": r"\bAUTO_INCREMENT\b",
    "PostgreSQL": r"^(SMALL|BIG)?SERIAL[248]?\b",
    "SQL Server": r"\bIDENTITY\b",
}
_SIGNS = {
    "MySQL": r"\bAUTO_INCREMENT\b|\bENGINE\s*=|/\*M?!\d|\bLOCK TABLES\b|-- (MySQL|MariaDB) dump",
    "PostgreSQL": r"[(,]\s*\S+\s+(SMALL|BIG)?SERIAL\b|\bAS IDENTITY\b|\bnextval\(|\bFROM stdin;|\bclient_encoding\b",
    "SQL Server": r"\bIDENTITY\s*\(|\bIDENTITY_INSERT\b|\[dbo\]|^GO\s*$",
}
# A comment, a string or a name in backticks is passed over whole. The rest is what MySQL would never be given.
_PIECE = re.compile(
    r"""--[^\n]* | /\*.*?\*/ | (?P<string>'[^']*' | "[^"]*") | (?P<backticks>`[^`]*`)
    | (?P<sqlite>\b(PRAGMA\s | BEGIN\s+TRANSACTION | AUTOINCREMENT | WITHOUT\s+ROWID | unistr\() | ,char\(1[03]\))""",
    re.I | re.S | re.X,
)
_BACKSLASH = re.compile(r"""(?P<drive>^.[A-Za-z]:\\(?!\\))|\\(?P<escape>[0'"bnrtZ\\%_])?""")


def dialect_named_in(script: str) -> str | None:
    return next((name for name, sign in _SIGNS.items() if re.search(sign, script, re.I | re.M)), None)


def unnumbered_key(copy: sqlite3.Connection) -> tuple[str, str] | None:
    """A column that the script's own engine would have filled and SQLite has left NULL, and that engine's name."""
    for table in (table for table in read_schema(copy).tables if not table.is_view):
        for column in table.columns:
            dialect = next((name for name, word in _COUNTERS.items() if re.search(word, column.type, re.I)), None)
            nulls = f"SELECT 1 FROM {quote_name(table.name)} WHERE {quote_name(column.name)} IS NULL LIMIT 1"
            if dialect and copy.execute(nulls).fetchall():
                return f"{table.name}.{column.name} ({column.type})", dialect
    return None


def first_escape(script: str) -> int | None:
    """Where a backslash begins one of MySQL's escapes, unless the script shows that it is not for MySQL."""
    if "\\" not in script:
        return None
    first, has_bare_backslash, is_mysql = None, False, dialect_named_in(script) == "MySQL"
    for piece in _PIECE.finditer(script):
        if piece["sqlite"]:
            return None
        is_mysql = is_mysql or piece["backticks"] is not None
        for found in _BACKSLASH.finditer(piece["string"] or ""):
            if found["escape"] is None:
                has_bare_backslash = True  # which MySQL would have written twice
            elif first is None:
                first = piece.start() + found.start()
    return first if is_mysql or not has_bare_backslash else None
