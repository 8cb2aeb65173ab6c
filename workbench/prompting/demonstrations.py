"""Worked examples for a prompt, made from any (question, SQL) pair."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from workbench.retrieval.difficulty import evenly
from workbench.sql.parse import parse

Ranking = Callable[[Dataset], list[int]]


@dataclass(frozen=True)
class Demonstration:
    question: str
    sql: str
    db: Database
    steps: tuple[Step, ...]  # cumulative sub-questions, each with its InterCOL and its partial query
    reasoning: tuple[str, ...]  # the lines of chain-of-thought
    edited_steps: tuple[Step, ...] = ()  # a user's own, shown in place of `steps` where no partial query is needed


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
    shots: int,
    seed: int,
    db: Database,
    pool: Dataset | None = None,
    rank: Ranking | None = None,
    selection: str = "random",
    question: str = "",
) -> tuple[Demonstration, ...]:
    """A seeded draw from the pool, or the best by `rank` with the very best last, nearest to the question.

    Examples on the database being asked about come only when the others run out. A user's own pool is the
    exception: there they come first, and the bundled pool makes up the number. The question itself is never shown.
    """
    pool = _bundled_pool() if pool is None else pool
    chance = random.Random(seed)
    order = rank(pool) if rank else sorted(range(len(pool)), key=lambda _: chance.random())
    others = (e for e in map(pool.__getitem__, order) if e.db_id != db.name or e.question.split() != question.split())
    candidates = sorted(others, key=lambda example: (example.db_id == db.name) != pool.is_own)
    chosen = tuple(islice(evenly(candidates, selection, lambda example: _annotated(example, pool, seed)), shots))
    if pool.is_own:
        return (*choose_demonstrations(shots - len(chosen), seed, db, None, rank, selection, question), *chosen[::-1])
    if len(chosen) < shots:
        of = "" if selection == "random" else f" for {selection}"
        raise InputError(f"{shots} demonstrations were asked for, but {pool.name} offers only {len(chosen)}{of}.")
    return chosen[::-1] if rank else chosen


@lru_cache(maxsize=512)
def _annotated(example: Example, pool: Dataset, seed: int) -> Demonstration | None:
    try:
        made = annotate(example.question, example.sql, pool.database(example.db_id), seed, example.steps)
        return replace(made, edited_steps=tuple(Step(*step) for step in example.edited_steps))
    except (InputError, SqlParseError, DatasetError):
        return None  # public sets hold a few invalid gold queries


@cache
def _bundled_pool() -> Dataset:
    return load_dataset("teaching", split="train")
