"""AST-ICL's graph network. As published it is never trained: its seeded weights are a random projection."""

import hashlib
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch_geometric import nn

from workbench.sql.structure import Graph

_CONVOLUTIONS = {"gcn": nn.GCNConv, "sage": nn.SAGEConv, "gat": nn.GATConv}
_GRAPHS_PER_BATCH = 512
_SEEDING = threading.Lock()


class GraphNetwork:
    def __init__(self, layer: str, sizes: Sequence[int], seed: int) -> None:
        self._seed, self._width = seed, sizes[0]
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed % 2**63)
            # In float32, the cosines of two-dimensional vectors are too coarse to rank by.
            self._layers = [_CONVOLUTIONS[layer](*pair).double().eval() for pair in pairwise(sizes[:-1])]
            self._output = torch.nn.Linear(*sizes[-2:]).double()

    def embed(self, graphs: Sequence[Graph]) -> Any:
        """A row for each graph."""
        starts = range(0, len(graphs), _GRAPHS_PER_BATCH)
        with torch.inference_mode():
            return np.concatenate([self._embed(graphs[start : start + _GRAPHS_PER_BATCH]) for start in starts])

    def _embed(self, graphs: Sequence[Graph]) -> Any:
        edges: list[tuple[int, int]] = []
        owners: list[int] = []
        for number, graph in enumerate(graphs):
            root = len(owners)
            edges += [(root + parent, root + child) for child, parent in enumerate(graph.parents) if parent >= 0]
            owners += [number] * len(graph.parents)
        types = (name for graph in graphs for name in graph.types)
        nodes = torch.from_numpy(np.array([_type_vector(name, self._width, self._seed) for name in types]))
        edge_index = torch.from_numpy(np.array(edges, dtype=np.int64).reshape(-1, 2).T.copy())
        for layer in self._layers:
            nodes = layer(nodes, edge_index).relu()
        return self._output(nn.global_mean_pool(nodes, torch.tensor(owners), len(graphs))).numpy()


@lru_cache(maxsize=4096)
def _type_vector(name: str, width: int, seed: int) -> Any:
    """Drawn from the type's name, so that a type which the pool never had has its own vector like any other."""
    return np.random.default_rng(list(hashlib.sha256(f"{seed} {name}".encode()).digest())).standard_normal(width)
