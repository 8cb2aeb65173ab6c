"""Searching random databases for the few that tell gold queries from their mutants."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice
from random import Random

from workbench.errors import QueryTimeout
from workbench.scoring.synthetic.blueprint import Blueprint, SmallDatabase
from workbench.scoring.synthetic.drawing import Drawer
from workbench.scoring.synthetic.hints import read_hints
from workbench.scoring.verdicts import Expected

# The search for one gold query ends after this many databases in a row that tell nothing new.
PATIENCE = 40
CANDIDATES_PER_PICK = 8
NULL_DATABASES = 12
SIZES = (3, 5, 8, 12)


def distil(
    blueprint: Blueprint, mutants_of: Mapping[str, Sequence[str]], tables: Sequence[str], seed: int
) -> list[SmallDatabase]:
    """Databases without NULLs. Each one kept tells some mutant from its gold that none before it does."""
    kept: list[SmallDatabase] = []
    # Long queries go first: the databases that they need settle most mutants of the short ones.
    for gold in sorted(mutants_of, key=lambda sql: (-len(sql), sql)):
        if blueprint.db.compile_error(gold) is not None:
            continue
        alive = [mutant for mutant in mutants_of[gold] if blueprint.db.compile_error(mutant) is None]
        with suppress(QueryTimeout):  # a recursive gold can circle for ever in random rows
            for database in kept:
                alive = _survivors(gold, alive, database)
            if alive:
                drawer = Drawer(blueprint, read_hints(blueprint, gold), tables)
                kept.extend(_telling_databases(gold, alive, drawer, Random(f"{seed} {gold}")))
    return kept


def _telling_databases(gold: str, alive: list[str], drawer: Drawer, random: Random) -> Iterator[SmallDatabase]:
    fruitless = 0
    while alive and fruitless < PATIENCE:
        contents = (drawer.draw(random, random.choice(SIZES)) for _ in range(CANDIDATES_PER_PICK))
        databases = (SmallDatabase(drawer.blueprint, content) for content in contents)
        tried = [(_survivors(gold, alive, each), each) for each in databases if each.keeps_keys]
        left, best = min(tried, key=lambda pair: len(pair[0]), default=(alive, None))
        fruitless += CANDIDATES_PER_PICK
        if best is not None and len(left) < len(alive):
            yield best
            alive, fruitless = left, 0


def with_nulls(blueprint: Blueprint, golds: Sequence[str], tables: Sequence[str], seed: int) -> list[SmallDatabase]:
    """Databases with NULLs, which share out the gold queries between them. Few mutants need them; predictions do."""
    random = Random(f"{seed} nulls")
    shares = [golds[start::NULL_DATABASES] for start in range(min(len(golds), NULL_DATABASES))]
    drawers = cycle([Drawer(blueprint, read_hints(blueprint, *share), tables) for share in shares])
    contents = (drawer.draw(random, SIZES[-1], nulls=True) for drawer in islice(drawers, NULL_DATABASES))
    return [database for content in contents if (database := SmallDatabase(blueprint, content)).keeps_keys]


def _survivors(gold: str, mutants: list[str], database: SmallDatabase) -> list[str]:
    if not mutants:
        return []
    expected = Expected(gold, database, "strict")
    if expected.is_too_slow:
        raise QueryTimeout("The gold query does not end on a generated database.")
    return mutants if expected.failure is not None else [mutant for mutant in mutants if expected.judge(mutant).correct]
