"""Examples ranked by how much their question resembles another, with BM25."""

import re
from functools import lru_cache
from typing import Any

from workbench.datasets import Dataset


def rank_by_question(pool: Dataset, question: str) -> list[int]:
    """Positions in the pool, best first."""
    scores = _index(pool).get_scores(_words(question))
    return sorted(range(len(pool)), key=lambda position: -scores[position])


@lru_cache(maxsize=4)
def _index(pool: Dataset) -> Any:
    from rank_bm25 import BM25Okapi

    return BM25Okapi([_words(example.question) for example in pool])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
