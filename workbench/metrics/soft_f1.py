"""BIRD's Soft-F1: partial credit for the cells that two results share."""

from workbench.database import Database
from workbench.datasets import Example
from workbench.errors import QueryError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed
from workbench.metrics.verdicts import Expected


def soft_f1(example: Example, prediction: str, db: Database | None, timeout: float = USUAL_TIMEOUT) -> float | None:
    """From 0 to 1, against the gold query that suits the prediction best. A query that fails earns 0."""
    if db is None or not example.golds:
        return None
    golds = [Expected(as_executed(gold, "bird"), db, "bird", timeout) for gold in example.golds]
    try:
        predicted = golds[0].fetch(as_executed(prediction, "bird"))
    except QueryError:
        return 0.0
    results = (gold.result for gold in golds if gold.failure is None)
    return max((cell_f1(*comparable(result, predicted, is_tolerant=False)) for result in results), default=0.0)


def cell_f1(gold: list[Row], predicted: list[Row]) -> float:
    """Rows are paired by position once repeats are dropped, so a right result in another order earns less.

    >>> cell_f1([("Ana", 3)], [(3, "Ana")]), cell_f1([("Ana", 3)], [("Ana", 4)]), cell_f1([], [])
    (1.0, 0.5, 1.0)
    """
    gold, predicted = list(dict.fromkeys(gold)), list(dict.fromkeys(predicted))
    if not gold or not predicted:
        return float(gold == predicted)
    width, pairs = len(gold[0]), list(zip(gold, predicted, strict=False))
    shared = sum(cell in wanted for wanted, got in pairs for cell in got) / width
    surplus = sum(cell not in wanted for wanted, got in pairs for cell in got) / width + len(predicted) - len(pairs)
    lacking = sum(cell not in got for wanted, got in pairs for cell in wanted) / width + len(gold) - len(pairs)
    return 2 * shared / (2 * shared + surplus + lacking)
