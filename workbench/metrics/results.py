"""Whether two results hold the same rows, with the columns in any order.

>>> same_rows([(1, "a"), (2, "b")], [("b", 2), ("a", 1)])
True
>>> same_rows([(1,), (2,)], [(2,), (1,)], ranks=[0, 1])
False
"""

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, takewhile
from typing import Any

from workbench.errors import QueryError, QueryTimeout

Row = tuple[Any, ...]

# Matching columns is as hard as graph isomorphism, though only for results built to be symmetric.
MAX_COLUMN_PAIRINGS = 20_000


def same_rows(
    gold: list[Row], predicted: list[Row], ranks: Sequence[int] | None = None, deadline: float = math.inf
) -> bool:
    """Whether some order of the columns makes the results equal.

    `ranks` has a number for each position, and rows may swap only between positions of one rank. Without it any may.
    Raises QueryTimeout once `time.monotonic()` has passed `deadline`.
    """
    if gold == predicted:
        return True
    if len(gold) != len(predicted) or len(gold[0]) != len(predicted[0]):
        return False
    if ranks is None and Counter(gold).items() == Counter(predicted).items():
        return True
    if ranks is None and len(gold[0]) == 1:
        return False
    start = [0] * len(gold) if ranks is None else ranks
    return _columns_pair_up(list(zip(*gold, strict=True)), list(zip(*predicted, strict=True)), start, deadline)


def _columns_pair_up(gold: list[Row], predicted: list[Row], ranks: Sequence[int], deadline: float) -> bool:
    """Pair columns one at a time, backtracking. Rows that agree on the columns paired so far share a label."""
    pairings = count(1)
    distinct = Counter(predicted)
    unused = list(distinct.values())
    # Only columns that hold the same values can pair, so each has few to try.
    holding: dict[Hashable, list[tuple[int, Row]]] = {}
    for number, column in enumerate(distinct):
        holding.setdefault(_bag(column), []).append((number, column))
    if Counter(map(_bag, gold)) != Counter(map(_bag, predicted)):
        return False

    def steps(at: int, gold_labels: Sequence[int], labels: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
        wanted = list(zip(gold_labels, gold[at], strict=True))
        label_of = {key: label for label, key in enumerate(wanted)}
        counts = Counter(wanted)
        for number, column in (each for each in holding[_bag(gold[at])] if unused[each[0]]):
            if time.monotonic() > deadline:
                raise QueryTimeout("The results' columns were not matched within the time limit.")
            # A wrong column mostly gives itself away in its first rows.
            offered = list(takewhile(counts.__contains__, zip(labels, column, strict=True)))
            if len(offered) == len(wanted) and Counter(offered) == counts:
                if next(pairings) > MAX_COLUMN_PAIRINGS:
                    raise QueryError(f"The results' columns were not matched in {MAX_COLUMN_PAIRINGS:,} tries.")
                unused[number] -= 1
                yield [label_of[key] for key in wanted], [label_of[key] for key in offered]
                unused[number] += 1

    stack = [steps(0, ranks, ranks)]
    while stack:
        step = next(stack[-1], None)
        if step is None:
            stack.pop()
        elif len(stack) == len(gold):
            return True
        else:
            stack.append(steps(len(stack), *step))
    return False


def _bag(values: Sequence[Hashable]) -> Hashable:
    return frozenset(Counter(values).items())
