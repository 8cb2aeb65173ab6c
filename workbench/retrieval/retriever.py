"""Choosing demonstrations for a query from a pool.

>>> pool = ["SELECT count(*) FROM dog", "SELECT name FROM cat WHERE age > 2", "SELECT max(age) FROM cat"]
>>> Retriever(pool, "ast_kernel").select("SELECT title FROM book WHERE year > 2010", k=1)
[1]
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from workbench.errors import InputError, check_choice
from workbench.retrieval.kernel import KernelIndex
from workbench.retrieval.pool import Pool
from workbench.retrieval.vectors import PUBLISHED_CLUSTERS, PUBLISHED_SIZES, VectorIndex
from workbench.sql.structure import graph_of, query_words

RETRIEVERS = {
    "random": "Random",
    "bm25": "BM25",
    "ast_icl": "AST-ICL",
    "ast_icl_top": "AST-ICL-TOP",
    "ast_kernel": "AST kernel",
}


class Retriever:
    """An index over `examples`, which are queries or have `.sql`.

    `layer` (`gcn`, `sage` or `gat`), `sizes` (the embedding, each graph layer, the output) and `clusters` (a number, or
    `"silhouette"`) set up `ast_icl` and `ast_icl_top`.
    """

    def __init__(
        self,
        examples: Iterable[Any] | Pool,
        method: str = "ast_icl_top",
        seed: int = 0,
        *,
        layer: str = "gcn",
        sizes: Sequence[int] = PUBLISHED_SIZES,
        clusters: int | str = PUBLISHED_CLUSTERS,
    ) -> None:
        check_choice("retriever", method, RETRIEVERS)
        if not isinstance(seed, Integral):
            raise InputError(f"seed is a whole number, not {seed!r}.")
        self.method: str = method
        self.seed: int = int(seed)
        self._pool: Pool = examples if isinstance(examples, Pool) else Pool(examples)
        self._vectors: VectorIndex = VectorIndex(self._pool, layer, sizes, clusters, self.seed)
        # A first look-up builds the index, so that later ones are quick and only read it.
        parsed = self._pool.members[0] if method.startswith("ast") else self._pool.distinct
        self.select(self._pool.queries[parsed[0]] or "?")

    @property
    def skipped(self) -> list[int]:
        """The positions that are never picked because their query cannot be parsed."""
        if not self.method.startswith("ast"):
            return []
        parsed = {position for members in self._pool.members for position in members}
        return [position for position, first in enumerate(self._pool.firsts) if first not in parsed]

    def select(self, sql: str, k: int = 2) -> list[int]:
        """The positions of `k` distinct queries, best first; fewer if the pool has no more."""
        if not isinstance(sql, str) or not sql.strip():
            raise InputError("The query is empty.")
        if not isinstance(k, Integral) or int(k) < 0:
            raise InputError(f"k is a whole number from 0, not {k!r}.")
        return list(islice(self._ranked(sql, int(k)), k))

    def _ranked(self, sql: str, k: int) -> Iterable[int]:
        if self.method == "random":
            return self._drawn([self._pool.distinct], sql, k)
        if self.method == "bm25":
            order = np.argsort(-self._bm25.get_scores(query_words(sql)), kind="stable")
            return (self._pool.distinct[place] for place in order)
        graph = graph_of(sql)
        if self.method == "ast_icl":
            members = self._vectors.cluster_members
            return self._drawn((members[cluster] for cluster in self._vectors.nearest_clusters(graph)), sql, k)
        index = self._kernel if self.method == "ast_kernel" else self._vectors
        return self._pool.by_score(index.cosines(graph), sql)

    def _drawn(self, groups: Iterable[Sequence[int]], sql: str, k: int) -> Iterator[int]:
        # Seeded by the query too, so that a draw does not depend on which queries came before it.
        chance = random.Random(f"{self.seed} {query_words(sql)!a}")
        for group in groups:
            yield from chance.sample(group, min(k, len(group)))

    @cached_property
    def _bm25(self) -> Any:
        from rank_bm25 import BM25Okapi

        return BM25Okapi([query_words(self._pool.queries[position]) or ("",) for position in self._pool.distinct])

    @cached_property
    def _kernel(self) -> KernelIndex:
        return KernelIndex(self._pool.shapes)

    def __repr__(self) -> str:
        return f"<Retriever {self.method}: {len(self._pool.distinct):,} distinct queries of {len(self._pool):,}>"
