"""Raters' labels for a caption set, kept in the run store, and how far the raters agree."""

import unicodedata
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


def known_as(rater: str, raters: Iterable[str]) -> str:
    """The spelling that `raters` has for this name, if any. Letter case and spacing do not make another rater."""
    return next((name for name in raters if _key(name) == _key(rater)), " ".join(str(rater).split()))


def save_rating(run_id: str, index: int, rater: str, label: str) -> None:
    check_choice("point of the scale", label, SCALE)
    if not isinstance(rater, str) or not 0 < len(rater.strip()) <= MAX_NAME:
        raise InputError(f"Give the rater a name of at most {MAX_NAME} characters.")
    rater = known_as(rater, read_ratings(run_id))
    with transaction(write=True) as store:
        store.execute("INSERT OR REPLACE INTO rating VALUES (?, ?, ?, ?)", (run_id, int(index), rater, label))


def read_ratings(run_id: str) -> dict[str, dict[int, str]]:
    """Where the store holds a rater under several spellings, the label that was saved last counts."""
    with transaction() as store:
        query = "SELECT rater, example, label FROM rating WHERE run_id = ? ORDER BY rowid"
        rows = store.execute(query, (run_id,)).fetchall()
    spellings = {_key(rater): rater for rater in sorted({rater for rater, _, _ in rows}, reverse=True)}
    ratings: dict[str, dict[int, str]] = defaultdict(dict)
    for rater, index, label in rows:
        ratings[spellings[_key(rater)]][index] = label
    return {rater: dict(sorted(ratings[rater].items())) for rater in sorted(ratings, key=_key)}


def remove_rater(run_id: str, rater: str) -> None:
    ratings = read_ratings(run_id)
    check_choice("rater of this set", known_as(rater, ratings), ratings)
    with transaction(write=True) as store:
        for (name,) in store.execute("SELECT DISTINCT rater FROM rating WHERE run_id = ?", (run_id,)).fetchall():
            if _key(name) == _key(rater):
                store.execute("DELETE FROM rating WHERE run_id = ? AND rater = ?", (run_id, name))


def agreement(ratings: Mapping[str, Mapping[int, str]], raters: Iterable[str] | None = None) -> Agreement:
    """Among `raters`, by default all of them."""
    raters = [known_as(rater, ratings) for rater in (ratings if raters is None else raters)]
    for rater in raters:
        check_choice("rater of this set", rater, ratings)
    ratings = {rater: ratings[rater] for rater in raters}
    shared = [index for index in next(iter(ratings.values()), {}) if all(index in own for own in ratings.values())]
    return Agreement(
        len(ratings), len(shared), fleiss_kappa([[own[index] for own in ratings.values()] for index in shared])
    )


def _key(rater: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(rater)).casefold().split())
