"""Raters' labels for a caption set, kept in the run store, and how far the raters agree."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from workbench.errors import InputError, check_choice
from workbench.metrics.statistics import fleiss_kappa
from workbench.runs.connection import transaction

# The AST-ICL paper's scale, from its first point to its fourth.
SCALE = {
    "full inconsistency": "The captions miss something in both the query and the original question.",
    "SQL inconsistency": "A caption misses something in the query.",
    "gold-label inconsistency": "A caption misses something in the original question.",
    "full consistency": "Every caption says all that the query and the original question say.",
}
MAX_NAME = 100


class Agreement(NamedTuple):
    raters: int
    examples: int  # those that every rater labelled
    kappa: float | None  # Fleiss'; None without two raters, or while only one label has been used


def save_rating(run_id: str, index: int, rater: str, label: str) -> None:
    check_choice("point of the scale", label, SCALE)
    if not isinstance(rater, str) or not 0 < len(rater.strip()) <= MAX_NAME:
        raise InputError(f"Give the rater a name of at most {MAX_NAME} characters.")
    with transaction(write=True) as store:
        store.execute(
            "INSERT OR REPLACE INTO rating VALUES (?, ?, ?, ?)", (run_id, int(index), " ".join(rater.split()), label)
        )


def read_ratings(run_id: str) -> dict[str, dict[int, str]]:
    ratings: dict[str, dict[int, str]] = defaultdict(dict)
    with transaction() as store:
        for rater, index, label in store.execute(
            "SELECT rater, example, label FROM rating WHERE run_id = ?", (run_id,)
        ):
            ratings[rater][index] = label
    return dict(ratings)


def remove_rater(run_id: str, rater: str) -> None:
    check_choice("rater of this set", rater, read_ratings(run_id))
    with transaction(write=True) as store:
        store.execute("DELETE FROM rating WHERE run_id = ? AND rater = ?", (run_id, rater))


def agreement(ratings: Mapping[str, Mapping[int, str]], raters: Iterable[str] | None = None) -> Agreement:
    """Among `raters`, by default all of them."""
    raters = list(ratings if raters is None else raters)
    for rater in raters:
        check_choice("rater of this set", rater, ratings)
    ratings = {rater: ratings[rater] for rater in raters}
    shared = [index for index in next(iter(ratings.values()), {}) if all(index in own for own in ratings.values())]
    return Agreement(
        len(ratings), len(shared), fleiss_kappa([[own[index] for own in ratings.values()] for index in shared])
    )
