"""A pool of queries as a map: where each lies, what its cluster is like, and what every retriever picks from it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workbench.datasets import Dataset
from workbench.errors import SqlParseError
from workbench.retrieval.kernel import KernelIndex
from workbench.retrieval.pool import Pool
from workbench.retrieval.retriever import RETRIEVERS, Retriever
from workbench.retrieval.vectors import VectorIndex
from workbench.sql.structure import graph_of, skeleton

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
# Queries of one shape have one vector. They are fanned out around it, the largest group over this share of the map.
_WIDEST_FAN = 0.022


class Cluster(NamedTuple):
    number: int  # from 1, the largest first
    queries: int
    skeleton: str  # of its commonest shape
    share: float  # of its queries that have that shape
    example: int


class Pick(NamedTuple):
    position: int
    is_twin: bool  # whether it has the same skeleton


class Atlas:
    def __init__(self, examples: Dataset, layer: str, sizes: Sequence[int], clusters: int | str, seed: int) -> None:
        self.examples, pool = examples, Pool(examples)
        self.index = VectorIndex(pool, layer, sizes, clusters, seed)
        settings: dict[str, Any] = {"layer": layer, "sizes": sizes, "clusters": clusters}
        self._retrievers = {method: Retriever(pool, method, seed, **settings) for method in RETRIEVERS}
        self._kernel = KernelIndex(pool.shapes)
        shape_of = {position: shape for shape, members in enumerate(pool.members) for position in members}
        self._groups: list[list[int]] = [[] for _ in pool.members]
        for position, first in enumerate(pool.firsts):
            if first in shape_of:
                self._groups[shape_of[first]].append(position)

        vectors = self.index.vectors
        self._centre = vectors.mean(axis=0)
        # A wider output is shown on its two main axes.
        axes = (
            np.linalg.svd(vectors - self._centre, full_matrices=False)[2]
            if vectors.shape[1] > 2
            else np.eye(2, vectors.shape[1])
        )
        self._axes = np.pad(axes[:2], ((0, 2 - len(axes[:2])), (0, 0))).T
        flat = (vectors - self._centre) @ self._axes
        self._corner, self._extent = flat.min(axis=0), np.ptp(flat, axis=0).clip(1e-9)

    @cached_property
    def points(self) -> dict[str, list[Any]]:
        """The position, cluster and place, from 0 to 1 each way, of every query that can be parsed."""
        ranks = np.concatenate([np.arange(len(group)) for group in self._groups])
        shapes = np.repeat(np.arange(len(self._groups)), list(map(len, self._groups)))
        radii, angles = _WIDEST_FAN * np.sqrt(ranks / max(4, ranks.max())), _GOLDEN_ANGLE * ranks
        places = self._on_map(self.index.vectors)[shapes] + np.stack(
            [radii * np.cos(angles), radii * np.sin(angles)], axis=1
        )
        return {
            "position": [position for group in self._groups for position in group],
            "cluster": (np.array(self.index.cluster_of_shape)[shapes] + 1).tolist(),
            "x": places[:, 0].round(5).tolist(),
            "y": places[:, 1].round(5).tolist(),
        }

    @cached_property
    def centres(self) -> list[list[float]]:
        return self._on_map(self.index.centres).round(5).tolist()

    @cached_property
    def clusters(self) -> list[Cluster]:
        found = []
        for number in sorted(set(self.index.cluster_of_shape)):
            groups = [g for g, own in zip(self._groups, self.index.cluster_of_shape, strict=True) if own == number]
            size, commonest = sum(map(len, groups)), max(groups, key=len)
            found.append(
                Cluster(
                    number + 1, size, skeleton(self.examples[commonest[0]].sql), len(commonest) / size, commonest[0]
                )
            )
        return found

    def place_of(self, sql: str) -> tuple[list[float], int]:
        """Where a query lies, and its cluster's number."""
        graph = graph_of(sql)
        return self._on_map(self.index.vector_of(graph)).round(5).tolist(), self.index.nearest_clusters(graph)[0] + 1

    def picks(self, sql: str, k: int) -> dict[str, list[Pick]]:
        own = skeleton(sql)

        def is_twin(position: int) -> bool:
            with suppress(SqlParseError):  # random and bm25 can pick a query that cannot be parsed
                return skeleton(self.examples[position].sql) == own
            return False

        return {name: [Pick(at, is_twin(at)) for at in each.select(sql, k)] for name, each in self._retrievers.items()}

    def likeness(self, sql: str, position: int) -> dict[str, float]:
        """The two cosines that `ast_icl_top` and `ast_kernel` rank by, between a query and one of the pool."""
        graph, shape = graph_of(sql), self.index.pool.shape_numbers[graph_of(self.examples[position].sql)]
        return {
            "ast_icl_top": float(self.index.cosines(graph)[shape]),
            "ast_kernel": float(self._kernel.cosines(graph)[shape]),
        }

    def _on_map(self, vectors: Any) -> Any:
        return ((vectors - self._centre) @ self._axes - self._corner) / self._extent
