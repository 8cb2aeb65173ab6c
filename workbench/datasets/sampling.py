"""Seeded samples that keep a data set's mix of hardness levels."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from workbench.datasets.dataset import Example
from workbench.errors import InputError


def stratified_sample(dataset: Sequence[Example], size: int, seed: int = 0) -> list[Example]:
    """`size` examples in the data set's order. With one seed, a smaller sample is part of every larger one."""
    if not 0 < size <= len(dataset):
        raise InputError(f"The sample size must be from 1 to {len(dataset):,}, not {size}.")
    # A hash gives the same order on every Python, which `random.shuffle` does not promise.
    shuffled = sorted(dataset, key=lambda example: hashlib.sha256(f"{seed} {example.index}".encode()).digest())
    totals = Counter(example.hardness for example in dataset)
    taken: Counter[str] = Counter()
    depth = {}
    for example in shuffled:
        # Sainte-Laguë apportionment: each level gives up its examples at a pace set by its size.
        depth[example.index] = (taken[example.hardness] + 0.5) / totals[example.hardness]
        taken[example.hardness] += 1
    chosen = sorted(shuffled, key=lambda example: depth[example.index])[:size]
    return sorted(chosen, key=lambda example: example.index)
