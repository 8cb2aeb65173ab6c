"""Which demonstrations a question is asked with."""

import operator
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import islice

from workbench.annotation.demonstrations import Demonstration, annotate
from workbench.annotation.steps import Step
from workbench.datasets import Dataset, Example, load_dataset
from workbench.errors import DatasetError, InputError, SqlParseError
from workbench.functions import Function, name_of
from workbench.methods.grounded.switches import Switches
from workbench.methods.task import Task
from workbench.retrieval.difficulty import evenly
from workbench.retrieval.questions import rank_by_question
from workbench.retrieval.variety import rank_by_variety

Ranking = Callable[[Dataset], list[int]]


def demonstrations_for(task: Task) -> tuple[Demonstration, ...]:
    """The switches `retrieval` and `variety` rank the pool, in place of a random draw."""
    options, switches = task.options, Switches.of(task.options.switches)
    pool = _bundled_pool() if options.pool is None else options.pool
    if callable(options.selection):
        return _selected(task, pool, options.selection)
    rank: Ranking | None = None
    if options.selection == "random" and switches.retrieval:
        rank = partial(rank_by_question, question=task.question)
    elif options.selection == "random" and switches.variety:
        rank = rank_by_variety
    return _drawn(task, pool, options.shots, rank)


def _selected(task: Task, pool: Dataset, selection: Function) -> tuple[Demonstration, ...]:
    """The first usable ones of a user's positions, in their order."""
    given = selection(task, pool, task.options.shots) if task.options.shots else ()
    try:
        positions = list(map(operator.index, given))
    except TypeError:
        positions = [-1]
    if not all(position in range(len(pool)) for position in positions):
        raise InputError(
            f"A selection returns positions in the pool, from 0 to {len(pool) - 1}; "
            f"{name_of(selection)} returned {given!r:.80}."
        )
    made = (_annotated(example, pool, task.options.seed) for example in _others(task, pool, positions))
    return tuple(islice(filter(None, made), task.options.shots))


def _drawn(task: Task, pool: Dataset, shots: int, rank: Ranking | None) -> tuple[Demonstration, ...]:
    """A seeded draw from the pool, or the best by `rank` with the very best last, nearest to the question.

    Examples on the database being asked about come only when the others run out. A user's own pool is the
    exception: there they come first, and the bundled pool makes up the number.
    """
    seed, selection = task.options.seed, str(task.options.selection)
    chance = random.Random(seed)
    order = rank(pool) if rank else sorted(range(len(pool)), key=lambda _: chance.random())
    candidates = sorted(_others(task, pool, order), key=lambda example: (example.db_id == task.db.name) != pool.is_own)
    chosen = tuple(islice(evenly(candidates, selection, lambda example: _annotated(example, pool, seed)), shots))
    if pool.is_own:
        return (*_drawn(task, _bundled_pool(), shots - len(chosen), rank), *chosen[::-1])
    if len(chosen) < shots:
        of = "" if selection == "random" else f" for {selection}"
        raise InputError(f"{shots} demonstrations were asked for, but {pool.name} offers only {len(chosen)}{of}.")
    return chosen[::-1] if rank else chosen


def _others(task: Task, pool: Dataset, positions: Iterable[int]) -> Iterator[Example]:
    """The question itself is never shown."""
    examples = map(pool.__getitem__, positions)
    return (each for each in examples if each.db_id != task.db.name or each.question.split() != task.question.split())


@lru_cache(maxsize=512)
def _annotated(example: Example, pool: Dataset, seed: int) -> Demonstration | None:
    if not example.sql:
        return None
    try:
        made = annotate(example.question, example.sql, pool.database(example.db_id), seed, example.steps)
        edited = tuple(Step(*step) for step in example.edited_steps)
        return replace(made, edited_steps=edited, evidence=example.evidence)
    except (InputError, SqlParseError, DatasetError):
        return None  # public sets hold a few invalid gold queries


@cache
def _bundled_pool() -> Dataset:
    return load_dataset("teaching", split="train")
