"""Searching random databases for the few that tell gold queries from their mutants."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from workbench.errors import QueryTimeout
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.drawing import Drawer
from workbench.metrics.synthetic.hints import read_hints
from workbench.metrics.synthetic.small import SmallDatabase
from workbench.metrics.verdicts import Expected

CANDIDATES_PER_PICK = 8
SIZES = (3, 5, 8, 12)


@dataclass(frozen=True)
class Effort:
    witnesses: int  # how many databases should tell each mutant apart
    patience: int  # the search for one gold query ends after this many databases in a row that tell nothing new
    nulls: bool = False


# A database that only just tells a mutant apart may miss its near relatives, so a suite asks for two.
THOROUGH = Effort(witnesses=2, patience=40)
QUICK = Effort(witnesses=1, patience=40)
WITH_NULLS = Effort(witnesses=1, patience=16, nulls=True)


def distil(
    blueprint: Blueprint,
    mutants_of: Mapping[str, Sequence[str]],
    tables: Sequence[str],
    seed: int,
    effort: Effort = THOROUGH,
    on_step: Callable[[], None] = lambda: None,
    given: Sequence[SmallDatabase] = (),
) -> list[SmallDatabase]:
    """Each database kept tells apart some mutant that those before it did not tell apart often enough.

    The `given` ones come first, and are not returned. `on_step` is called before each database is tried. It may
    raise to stop the search.
    """
    kept: list[SmallDatabase] = []
    # Long queries go first: the databases that they need settle most mutants of the short ones.
    for gold in sorted(mutants_of, key=lambda sql: (-len(sql), sql)):
        if blueprint.db.compile_error(gold) is not None:
            continue
        alive = Counter({sql: effort.witnesses for sql in mutants_of[gold] if blueprint.db.compile_error(sql) is None})
        with suppress(QueryTimeout):  # a recursive gold can circle for ever in random rows
            for database in [*given, *kept]:
                on_step()
                alive = _survivors(gold, alive, database)
            if alive:
                drawer = Drawer(blueprint, read_hints(blueprint, gold), tables)
                kept.extend(_telling_databases(gold, alive, drawer, Random(f"{seed} {gold}"), effort, on_step))
    return kept


def random_databases(drawer: Drawer, random: Random, count: int, nulls: bool = False) -> list[SmallDatabase]:
    contents = (drawer.draw(random, random.choice(SIZES), nulls) for _ in range(count))
    return [database for content in contents if (database := SmallDatabase(drawer.blueprint, content)).keeps_keys]


def _telling_databases(
    gold: str, alive: Counter[str], drawer: Drawer, random: Random, effort: Effort, on_step: Callable[[], None]
) -> Iterator[SmallDatabase]:
    fruitless = 0
    while alive and fruitless < effort.patience:
        databases = random_databases(drawer, random, CANDIDATES_PER_PICK, effort.nulls)
        tried = []
        for database in databases:
            on_step()
            tried.append((_survivors(gold, alive, database), database))
        left, best = min(tried, key=lambda pair: pair[0].total(), default=(alive, None))
        fruitless += CANDIDATES_PER_PICK
        if best is not None and left.total() < alive.total():
            yield best
            alive, fruitless = left, 0


def _survivors(gold: str, alive: Counter[str], database: SmallDatabase) -> Counter[str]:
    """How many witnesses each mutant still lacks after this database."""
    if not alive:
        return alive
    expected = Expected(gold, database, "strict")
    if expected.is_too_slow:
        raise QueryTimeout("The gold query does not end on a generated database.")
    return alive - Counter(
        mutant for mutant in alive if expected.failure is None and not expected.judge(mutant).correct
    )
