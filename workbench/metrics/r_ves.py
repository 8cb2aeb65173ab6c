"""BIRD's reward-based valid efficiency score: a right query earns more the faster it is than the gold."""

import math
from statistics import fmean, pstdev
from time import perf_counter

from workbench.database import Database
from workbench.datasets import Example
from workbench.errors import QueryError
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed
from workbench.metrics.verdicts import Expected

PAIRED_RUNS = 100
# Repeats even out the clock's noise, of which a slow query has little, so its runs stop early.
ENOUGH_SECONDS, FEWEST_RUNS = 2.0, 3
_REWARDS = ((2, 1.25), (1, 1.0), (0.5, 0.75), (0.25, 0.5), (0, 0.25))


def r_ves(example: Example, prediction: str, db: Database | None, timeout: float = USUAL_TIMEOUT) -> float | None:
    """The square root of the reward, whose mean in percent is the score. A wrong query earns 0."""
    if db is None or not example.golds:
        return None
    sql = as_executed(prediction, "bird")
    golds = (Expected(as_executed(gold, "bird"), db, "bird", timeout) for gold in example.golds)
    matched = next((gold for gold in golds if gold.judge(sql).correct), None)
    try:
        return 0.0 if matched is None else math.sqrt(reward(_speed_ratios(matched, sql)))
    except QueryError:
        return 0.0


def reward(ratios: list[float]) -> float:
    """From the gold's time over the prediction's in each paired run, without those over three deviations out.

    >>> reward([2.5, 2.1]), reward([0.9] * 99 + [400.0])
    (1.25, 0.75)
    """
    mean, spread = fmean(ratios), 3 * pstdev(ratios)
    ratio = fmean([each for each in ratios if abs(each - mean) < spread] or ratios)
    return next(earned for least, earned in _REWARDS if ratio >= least)


def _speed_ratios(expected: Expected, prediction: str) -> list[float]:
    def seconds(sql: str) -> float:
        start = perf_counter()
        expected.fetch(sql)
        return perf_counter() - start

    ratios: list[float] = []
    enough = perf_counter() + ENOUGH_SECONDS
    while len(ratios) < FEWEST_RUNS or (len(ratios) < PAIRED_RUNS and perf_counter() < enough):
        ratios.append(seconds(expected.gold) / seconds(prediction))
    return ratios
