"""A question to the user, whose options are candidate queries that give different results."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from sqlglot import exp

from workbench.annotation.clause_text import listed, phrase
from workbench.database import Database, Rows
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import same_rows
from workbench.models import Watch
from workbench.sql import clauses
from workbench.sql.columns import Names, tables_used
from workbench.sql.parse import parse

MAX_OPTIONS = 4
_SECONDS_FOR_A_CANDIDATE = 3.0
_ORDINALS = ("first", "second", "third", "fourth")
_FILLERS = frozenset("a by i it mean meant of one option please the want with".split())
# What is said of a query that lacks a part which another has.
_ABSENT = {
    "filter": "with no further filter",
    "group": "not grouped",
    "order": "unsorted",
    "limit": "all rows",
    "distinct": "with repeats",
}


class Option(NamedTuple):
    label: str
    sql: str


@dataclass(frozen=True)
class Clarification:
    question: str
    options: tuple[Option, ...]  # the model's own reading first

    def __str__(self) -> str:
        return self.question

    def option_meant(self, text: str) -> Option | None:
        """The option that a typed answer names, by its number or by words that only its label has."""
        words = set(_words(text)) - _FILLERS
        for number, option in enumerate(self.options, 1):
            if words in ({str(number)}, {_ORDINALS[number - 1]}) or _words(text) == _words(option.label):
                return option
        fitting = [option for option in self.options if words and words <= set(_words(option.label))]
        return fitting[0] if len(fitting) == 1 else None


def clarification_of(
    sql: str, rows: Rows, others: Iterable[str | None], db: Database, watch: Watch
) -> Clarification | None:
    """None when every candidate that runs agrees with the first: there is then nothing to ask."""
    results = {sql: rows}
    for other in others:
        result = _result(other, db, watch) if len(results) < MAX_OPTIONS else None
        # An empty result is mostly a slip, such as a misspelt value, and no reading of the question.
        if other and result and result.rows and not any(_agree(other, result, *each) for each in results.items()):
            results[other] = result
    if len(results) < 2:
        return None
    labels = _labels(list(results), db.schema.names)
    question = f"Which do you mean: {'; '.join(labels[:-1])}; or {labels[-1]}?"
    return Clarification(question, tuple(map(Option, labels, results)))


def agreement(sql: str, rows: Rows, samples: Sequence[str | None], db: Database, watch: Watch) -> float:
    """The share of the samples that give the same result."""
    results = [(sample or "", _result(sample, db, watch)) for sample in samples]
    return sum(result is not None and _agree(sql, rows, sample, result) for sample, result in results) / len(results)


def _result(sql: str | None, db: Database, watch: Watch) -> Rows | None:
    try:
        return db.fetch(sql, _SECONDS_FOR_A_CANDIDATE, stop=watch.stop) if sql else None
    except QueryError:
        return None


def _agree(sql: str, rows: Rows, other_sql: str, other_rows: Rows) -> bool:
    """The same rows, and in the same order where both queries sort."""
    if (len(rows.rows), len(rows.columns)) != (len(other_rows.rows), len(other_rows.columns)):
        return False
    both_sort = all(re.search(r"order\s+by", each, re.I) for each in (sql, other_sql))
    one, other = comparable(rows, other_rows, is_tolerant=False)
    return same_rows(one, other, list(range(len(one))) if both_sort else None)


def _labels(queries: Sequence[str], schema: Names) -> list[str]:
    """Each query by what sets it apart from the others. Where words cannot tell them apart, its SQL does."""
    try:
        described = [_aspects(parse(sql, schema), schema) for sql in queries]
    except SqlParseError:
        return list(queries)
    common = set.intersection(*(set(each["filter"]) for each in described))
    worded = [_worded({**each, "filter": [c for c in each["filter"] if c not in common]}) for each in described]
    # As few aspects as will do, those that users care most about first.
    for aspects in (some for count in range(1, len(worded[0]) + 1) for some in combinations(worded[0], count)):
        labels = [", ".join(filter(None, (each[name] for name in aspects))) for each in worded]
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return list(queries)


def _aspects(tree: exp.Query, schema: Names) -> dict[str, list[str]]:
    selects = clauses.branches(tree)
    first, limit = selects[0], tree.args.get("limit")
    conditions = [c for each in selects for name in ("where", "having") for c in clauses.conjuncts(each.args.get(name))]
    return {
        "show": [phrase(item, schema) for item in first.expressions],
        "filter": [phrase(condition, schema) for condition in conditions],
        "group": [phrase(key, schema) for key in clauses.items(first, "group")],
        "order": [
            f"{phrase(key.this, schema)}, {'highest' if key.args.get('desc') else 'lowest'} first"
            for key in clauses.items(tree, "order")
        ],
        "limit": [phrase(limit.expression, schema)] if limit else [],
        "distinct": ["without repeats"] if first.args.get("distinct") else [],
        "tables": sorted(tables_used(tree, schema)),
    }


def _worded(aspects: dict[str, list[str]]) -> dict[str, str]:
    leads = {
        "show": "showing ",
        "tables": "from ",
        "filter": "where ",
        "group": "for each ",
        "order": "by ",
        "limit": "top ",
    }
    return {
        name: leads.get(name, "") + listed(items) if items else _ABSENT.get(name, "") for name, items in aspects.items()
    }


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"[^\W_]+", text.lower())]
