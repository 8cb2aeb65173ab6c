"""Worked examples for a prompt, made from any (question, SQL) pair."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice

from workbench.database import Database
from workbench.datasets import Dataset, Example, load_dataset
from workbench.errors import DatasetError, InputError, SqlParseError
from workbench.prompting.clause_text import describe_clauses
from workbench.prompting.decomposition import decompose
from workbench.prompting.intercol_pairs import intercol
from workbench.prompting.partial_queries import tidy
from workbench.prompting.steps import Step, single_line
from workbench.sql.parse import parse

Ranking = Callable[[Dataset], list[int]]


@dataclass(frozen=True)
class Demonstration:
    question: str
    sql: str
    db: Database
    steps: tuple[Step, ...]  # cumulative sub-questions, each with its InterCOL and its partial query
    reasoning: tuple[str, ...]  # the lines of chain-of-thought


def annotate(
    question: str, sql: str, db: Database, seed: int = 0, steps: Sequence[tuple[str, str]] = ()
) -> Demonstration:
    """Make a demonstration. Without given (sub-question, partial query) `steps`, the pair is decomposed by rule."""
    db = Database.of(db)
    question, sql = " ".join(single_line(question).split()), tidy(sql)
    if error := db.compile_error(sql):
        raise InputError(f"A demonstration needs a valid query, and SQLite says: {error}")
    steps = steps or decompose(question, sql, db)
    columns = intercol([partial for _, partial in steps], db, seed)
    return Demonstration(
        question=question,
        sql=sql,
        db=db,
        steps=tuple(Step(text, pairs, partial) for (text, partial), pairs in zip(steps, columns, strict=True)),
        reasoning=tuple(describe_clauses(parse(sql, db.schema.names), db.schema.names)),
    )


def choose_demonstrations(
    shots: int, seed: int, db: Database, pool: Dataset | None = None, rank: Ranking | None = None
) -> tuple[Demonstration, ...]:
    """A seeded draw from the pool, or the best by `rank` with the very best last, nearest to the question.

    Examples on the database being asked about come only when the others run out.
    """
    pool = _bundled_pool() if pool is None else pool
    chance = random.Random(seed)
    order = rank(pool) if rank else sorted(range(len(pool)), key=lambda _: chance.random())
    candidates = sorted((pool[position] for position in order), key=lambda example: example.db_id == db.name)
    chosen = tuple(islice(filter(None, (_annotated(example, pool, seed) for example in candidates)), shots))
    if len(chosen) < shots:
        raise InputError(f"{shots} demonstrations were asked for, but {pool.name} offers only {len(chosen)}.")
    return chosen[::-1] if rank else chosen


@lru_cache(maxsize=512)
def _annotated(example: Example, pool: Dataset, seed: int) -> Demonstration | None:
    try:
        return annotate(example.question, example.sql, pool.database(example.db_id), seed, example.steps)
    except (InputError, SqlParseError, DatasetError):
        return None  # public sets hold a few invalid gold queries


@cache
def _bundled_pool() -> Dataset:
    return load_dataset("teaching", split="train")
