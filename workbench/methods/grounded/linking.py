"""The stages that tie a question to the database: linking its tables and columns, and looking its values up.

>>> named_columns("Which studios made no films?", {"film": ["id", "studio"], "market": ["country"]})
[('film', 'studio')]
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from workbench.annotation.alignment import Word, name_words, naming, words_of
from workbench.annotation.steps import single_line
from workbench.database import Database
from workbench.database.joins import links
from workbench.database.values import mentioned_values
from workbench.errors import InputError, QueryError
from workbench.methods.grounded.switches import Switches
from workbench.methods.periods import period_notes
from workbench.methods.schema_formats import shown_name
from workbench.methods.task import Ask, Task
from workbench.sql.columns import Names, Pair
from workbench.sql.text import literal, qualified_name, quote_name

MAX_NAMED_COLUMNS = 6

# Almost every table has one of these, so they count only where the table is named too.
_COMMON_NAMES = {"name", "id", "code", "type", "number"}


def link(task: Task, model: Ask, tables: Iterable[str] | None = None) -> Task:
    """The stage `linking`: gives the task with only `tables`, and with the columns that the question names.

    By default the tables are those that the task has, which are all of them unless the database is very wide.
    """
    task = task if tables is None else task.with_tables(tables)
    names = task.db.schema.names
    named = {qualified_name(*pair): pair for pair in named_columns(task.question, names)}
    note = task.tracer(model).note("linking", tables=list(names), columns=list(named))
    task = task.with_tables(note.tables)
    kept = task.db.schema.names
    pairs = (named.get(name) or _pair(name, kept) for name in note.columns)
    return replace(task, columns=tuple(pair for pair in pairs if pair[0] in kept))


def look_up(task: Task, model: Ask) -> Task:
    """The stage `values`: gives the task with the stored values that the question mentions, and its periods."""
    found = stored_values(task.db, task.question, is_plain(task.db, Switches.of(task.options.switches)))
    if period_notes(task.question, (), date_column="date") and (column := date_column(task.db)):
        found += [note.partition(": ")[2] for note in period_notes(task.question, (), date_column=column)]
    return replace(task, values=tuple(task.tracer(model).note("values", values=found).values))


def stored_values(db: Database, text: str, lower_case: bool = False) -> list[str]:
    """Each value that a text mentions, as a condition on its column."""
    return [
        f"{shown_name(qualified_name(table, column), lower_case)} = {single_line(literal(value))}"
        for table, column, value in mentioned_values(db, text)
    ]


@lru_cache(maxsize=16)
def date_column(db: Database) -> str:
    """The one column that a year can only refer to, if there is one and it holds ISO dates."""
    words = {(table, name): name_words(name) for table, columns in db.schema.names.items() for name in columns}
    dated = [
        pair
        for pair in words
        if {"date", "year"} & set(words[pair]) or "dates" in db.meanings.get(pair[0], {}).get(pair[1], "")
    ]
    if len(dated) != 1 or "year" in words[dated[0]]:
        return ""
    table, column = map(quote_name, dated[0])
    try:
        rows = db.fetch(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT 5", timeout=2).rows
    except QueryError:
        return ""
    is_iso = all(re.match(r"\d{4}-\d\d-\d\d", str(value)) for (value,) in rows)
    return shown_name(qualified_name(*dated[0]), db.dialect.ignores_case) if is_iso else ""


def foreign_keys(db: Database, lower_case: bool = False) -> list[str]:
    """Each as the condition of its join."""
    return [
        " = ".join(shown_name(qualified_name(*pair), lower_case) for pair in ((link.table, own), (link.other, other)))
        for link in links(db.schema)
        for own, other in zip(link.columns, link.other_columns, strict=True)
    ]


def is_plain(db: Database, switches: Switches) -> bool:
    """Whether names are shown in lower case."""
    return switches.plain_names and db.dialect.ignores_case


def _pair(name: str, schema: Names) -> Pair:
    pairs = [(table, column) for table in schema for column in schema[table]]
    for pair in pairs:
        if str(name).lower() in (qualified_name(*pair).lower(), ".".join(pair).lower()):
            return pair
    raise InputError(f"The linked tables have no column {name!r}. Write it as table.column.")


def named_columns(question: str, schema: Names) -> list[Pair]:
    """In the question's order. Of columns that fit the same words, the fullest name wins, then the nearest table."""
    words = words_of(question)
    tables = {table: _places(name_words(table), words) for table in schema}
    fits: dict[Pair, set[int]] = {}
    for table, columns in schema.items():
        for column in columns:
            own = [word for word in name_words(column) if word not in name_words(table)]
            places = _places(name_words(column), words) or _places(own, words)
            is_a_table = places <= set().union(*tables.values())
            if not is_a_table and (tables[table] or not _COMMON_NAMES.issuperset(own)):
                fits[table, column] = places

    def distance(pair: Pair) -> int:
        return min((abs(at - min(fits[pair])) for at in tables[pair[0]]), default=len(words))

    def is_beaten(pair: Pair) -> bool:
        places = fits[pair]
        return any(
            places < fits[other] or (places == fits[other] and distance(other) < distance(pair)) for other in fits
        )

    return sorted((pair for pair in fits if not is_beaten(pair)), key=lambda pair: min(fits[pair]))[:MAX_NAMED_COLUMNS]


def _places(name: Sequence[str], words: Sequence[Word]) -> set[int]:
    """Where the question says a name; nowhere unless it says all of it."""
    found = [
        {at for at in naming([word], words) if len(word) <= len(words[at].text) + 2}
        for word in name
        if word not in ("of", "in", "the", "to")
    ]
    return set().union(*found) if all(found) else set()
