"""The Weisfeiler-Lehman subtree kernel: trees are alike as far as they share small subtrees, rare ones above all."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from workbench.sql.structure import Graph

DEPTH = 3


class KernelIndex:
    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._numbers: dict[tuple[Any, ...], int] = {}
        bags = [self._subtrees(graph, learn=True) for graph in graphs]
        self._size = len(bags)
        holders = Counter(subtree for bag in bags for subtree in bag)
        self._rarity = {subtree: 1 + math.log((1 + len(bags)) / (1 + count)) for subtree, count in holders.items()}
        postings: dict[int, tuple[list[int], list[float]]] = {subtree: ([], []) for subtree in holders}
        for row, bag in enumerate(bags):
            for subtree, weight in self._unit_weights(bag).items():
                postings[subtree][0].append(row)
                postings[subtree][1].append(weight)
        self._postings = {subtree: (np.array(rows), np.array(weights)) for subtree, (rows, weights) in postings.items()}

    def cosines(self, graph: Graph) -> Any:
        """The TF-IDF cosine with each graph of the index, from 0 to 1."""
        scores = np.zeros(self._size)
        for subtree, weight in self._unit_weights(self._subtrees(graph, learn=False)).items():
            if subtree in self._postings:
                rows, weights = self._postings[subtree]
                scores[rows] += weight * weights
        return scores

    def _unit_weights(self, bag: Counter[int]) -> dict[int, float]:
        unseen = 1 + math.log(1 + self._size)
        weights = {subtree: (1 + math.log(count)) * self._rarity.get(subtree, unseen) for subtree, count in bag.items()}
        length = math.hypot(*weights.values())
        return {subtree: weight / length for subtree, weight in weights.items()}

    def _subtrees(self, graph: Graph, learn: bool) -> Counter[int]:
        """A number for each node's subtree at each depth. Subtrees that the index never had get negative ones."""
        known, new = self._numbers, dict[tuple[Any, ...], int]()

        def number(subtree: tuple[Any, ...]) -> int:
            if learn:
                return known.setdefault(subtree, len(known))
            return known[subtree] if subtree in known else new.setdefault(subtree, -1 - len(new))

        children: list[list[int]] = [[] for _ in graph.parents]
        for child, parent in enumerate(graph.parents[1:], 1):
            children[parent].append(child)
        labels = [number((label,)) for label in graph.labels]
        bag = Counter(labels)
        for _ in range(DEPTH):
            labels = [
                number((own, *sorted([labels[c] for c in below]))) if below else own
                for own, below in zip(labels, children, strict=True)
            ]
            bag.update(label for label, below in zip(labels, children, strict=True) if below)
        return bag
