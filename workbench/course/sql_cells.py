"""What a `%%sql` cell says. The kernel and the grader read it in the same way."""

import re
from typing import NamedTuple

from workbench.sql.text import one_line

QUERY_START = r"(?:select|with|values|from|table)\b"

_CELL = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*%%sql\b(.*)")
_OPTIONS = re.compile(
    rf"(?:(?!{QUERY_START})(?P<database>\w+)(?=\s+--exercise|\s+\w+\s*<<|$))?\s*"
    r"(?:--exercise[\s=]*(?P<exercise>\d{1,4}))?\s*"
    r"(?:(?P<variable>\w+)\s*<<)?(?P<sql>.*)",
    re.IGNORECASE | re.DOTALL,
)


class SqlCell(NamedTuple):
    """`%%sql [database] [--exercise N] [variable <<]`, and then the query."""

    sql: str  # empty if there are only comments
    database: str | None = None  # the name of a variable
    exercise: int | None = None
    variable: str | None = None  # to keep the rows in


def from_magic(line: str, body: str) -> SqlCell:
    """`line` is what follows the magic's name. The query may start there."""
    options = _OPTIONS.fullmatch(line.strip())
    assert options, "every part is optional"
    sql, exercise = f"{options['sql']}\n{body}".strip(), options["exercise"]
    return SqlCell(
        sql if one_line(sql) else "", options["database"], int(exercise) if exercise else None, options["variable"]
    )


def from_source(source: str) -> SqlCell | None:
    """None for any other kind of cell."""
    match = _CELL.match(source)
    return from_magic(match[1], source[match.end() + 1 :]) if match else None
