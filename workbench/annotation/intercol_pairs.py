"""InterCOL: the table-column pairs that each step of a decomposition brings in."""

import random
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import partial

from sqlglot import exp

from workbench.annotation.steps import Step
from workbench.database import Database, Schema
from workbench.sql.columns import Names, Pair, columns_used, source_of, sources, spelling, table_of, tables_used
from workbench.sql.parse import parse


def intercol(step_queries: Iterable[str], db: Database | Schema, seed: int = 0) -> list[list[Pair]]:
    """Per step, the pairs of its query that no earlier step has, grouped by table.

    A `*` stands for one sampled column of a table that it covers. A step that adds nothing repeats one earlier pair.
    """
    schema = (db if isinstance(db, Schema) else Database.of(db).schema).names
    chance = random.Random(seed)
    seen: list[Pair] = []
    steps = []
    for sql in step_queries:
        tree = parse(sql, schema)
        pairs = columns_used(tree, schema)
        for star in tree.find_all(exp.Star, bfs=False):
            if tables := _tables_under(star, schema):
                table = chance.choice(tables)
                pairs.append((table, chance.choice(schema[table])))
        new = [pair for pair in dict.fromkeys(pairs) if pair not in seen]
        table_order = [table for table, _ in new]
        steps.append(sorted(new, key=lambda pair: table_order.index(pair[0])) or chance.sample(seen, min(len(seen), 1)))
        seen += new
    return steps


def new_columns(step_queries: Iterable[str | None], schema: Names) -> list[list[Pair]]:
    """Per step, exactly the pairs that its query brings in. A table of which no column is read is (table, "*")."""
    seen: list[Pair] = []
    steps = []
    for sql in step_queries:
        new: list[Pair] = []
        if sql:
            tree = parse(sql, schema)
            pairs = columns_used(tree, schema)
            pairs += [(table, "*") for table in tables_used(tree, schema) if table not in dict(pairs + seen)]
            new = [pair for pair in pairs if pair not in seen]
        table_order = [table for table, _ in new]
        steps.append(sorted(new, key=lambda pair: table_order.index(pair[0])))
        seen += new
    return steps


def first_steps(steps: Sequence[Step]) -> dict[Pair, int]:
    """The number of the step that brought in each pair."""
    return {pair: number for number, step in reversed(list(enumerate(steps, 1))) for pair in step.columns}


def nearest_pairs(steps: Sequence[Step], schema: Names) -> dict[Pair, Pair]:
    """For each pair that does not exist, the real one that it most resembles."""
    real = [(table, column) for table in schema for column in schema[table]]
    unknown = [pair for pair in first_steps(steps) if not _is_real(pair, schema)]
    return {pair: max(real, key=partial(_likeness, pair)) for pair in unknown if real}


def _is_real(pair: Pair, schema: Names) -> bool:
    table = spelling(pair[0], schema)
    return table is not None and (pair[1] == "*" or spelling(pair[1], schema[table]) is not None)


def _likeness(pair: Pair, real: Pair) -> float:
    table, column = (
        SequenceMatcher(None, one.lower(), other.lower()).ratio() for one, other in zip(pair, real, strict=True)
    )
    return 4 * column + table


def _tables_under(star: exp.Star, schema: Names) -> list[str]:
    select = star.find_ancestor(exp.Select)
    if select is None:
        return []
    named = source_of(star.parent, schema) if isinstance(star.parent, exp.Column) else None
    covered = sources(select) if named is None else [named]
    return list(filter(None, (table_of(source, schema) for source in covered))) or tables_used(select, schema)
