"""Stored text values that a question mentions."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from workbench.database.database import Database
from workbench.errors import QueryError
from workbench.sql.text import literal, quote_name

ROWS_SEARCHED = 100_000
SECONDS_SEARCHED = 5.0
MAX_MENTIONS = 6

_NOT_TEXT = re.compile(
    r"(u?(tiny|small|medium|big|huge)?int(eger)?|numeric|decimal|real|float|double|boolean|date|(date)?time\w*"
    r"|interval|year|bit|\w*blob|bytea|(var)?binary)\b",
    re.I,
)
_COMMON_WORDS = frozenset(
    "a all an and any are as at average by count each find first for from has have how in is it last least less list "
    "many more most name no not number of on one or other show than that the to total two what which who with".split()
)


class Mention(NamedTuple):
    table: str
    column: str
    value: str


def mentioned_values(db: Database, question: str) -> list[Mention]:
    """Values that stand in the question as whole words, or with an ending as in "cats" and "Asian"; longest first."""
    found = [(mention, span) for mention in _contained(db, question) if (span := _place(mention.value, question))]
    # "York" inside "New York" is no mention of its own.
    whole = [
        mention
        for mention, span in found
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for _, other in found)
    ]
    return sorted(whole, key=lambda mention: -len(mention.value.strip()))[:MAX_MENTIONS]


def _contained(db: Database, question: str) -> Iterator[Mention]:
    deadline, dialect = time.monotonic() + SECONDS_SEARCHED, db.dialect
    is_inside = f"{dialect.position}(lower({literal(question, dialect)}), lower(trim(value))) > 0"
    for table in (table for table in db.schema.tables if not table.is_view):
        for column in table.columns:
            if (seconds := deadline - time.monotonic()) <= 0:
                return
            if dialect.is_loosely_typed:
                value, test = quote_name(column.name), f"typeof(value) = 'text' AND {is_inside}"
            elif not _NOT_TEXT.match(column.type):
                value, test = f"CAST({quote_name(column.name)} AS {dialect.text_type})", is_inside
            else:
                continue
            stored = f"SELECT {value} AS value FROM {quote_name(table.name)} LIMIT {ROWS_SEARCHED}"
            with suppress(QueryError):  # a column that cannot be searched costs a hint, not the answer
                rows = db.fetch(f"SELECT DISTINCT value FROM ({stored}) AS found WHERE {test} LIMIT 200", seconds).rows
                # A prompt should not vary, and not every engine gives them in the same order each time.
                ordered = rows if dialect.stored_order else sorted(rows)
                yield from (Mention(table.name, column.name, text) for (text,) in ordered)


def _place(value: str, question: str) -> tuple[int, int] | None:
    text = value.strip()
    if not re.search(r"[^\W\d]", text) or text.lower() in _COMMON_WORDS:
        return None
    # Short codes, such as "US" or "IT", would match ordinary words if case were ignored.
    pattern = re.escape(text) if len(text) < 3 else f"(?i:{re.escape(text)}(?:e?s|a?n)?)"
    match = re.search(rf"(?<![\w']){pattern}(?!\w)|(?<=\s'){pattern}(?!\w)", question)
    return match.span() if match else None
