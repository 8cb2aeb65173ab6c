"""Seeded samples that keep a data set's mix of hardness levels."""

import hashlib
from collections import Counter
from collections.abc import Sequence

from workbench.datasets.dataset import Example
from workbench.errors import InputError


def sampled(dataset: Sequence[Example], size: int | None, seed: int) -> list[Example]:
    return list(dataset) if size is None else stratified_sample(dataset, size, seed)


def dialogue_sample(
    dialogues: Sequence[Sequence[Example]], turns: int | None, seed: int = 0
) -> list[Sequence[Example]]:
    """Whole dialogues in the data set's order, as few as hold at least `turns` turns."""
    total = sum(map(len, dialogues))
    if turns is not None and not 0 < turns <= total:
        raise InputError(f"The sample size must be from 1 to {total:,} turns, not {turns}.")
    chosen: list[Sequence[Example]] = []
    missing = turns or total
    for dialogue in sorted(dialogues, key=lambda each: _lot(each[0], seed)):
        if missing > 0:
            chosen.append(dialogue)
            missing -= len(dialogue)
    return sorted(chosen, key=lambda dialogue: dialogue[0].index)


def stratified_sample(dataset: Sequence[Example], size: int, seed: int = 0) -> list[Example]:
    """`size` examples in the data set's order. With one seed, a smaller sample is part of every larger one."""
    if not 0 < size <= len(dataset):
        raise InputError(f"The sample size must be from 1 to {len(dataset):,}, not {size}.")
    shuffled = sorted(dataset, key=lambda example: _lot(example, seed))
    totals = Counter(example.hardness for example in dataset)
    taken: Counter[str] = Counter()
    depth = {}
    for example in shuffled:
        # Sainte-Laguë apportionment: each level gives up its examples at a pace set by its size.
        depth[example.index] = (taken[example.hardness] + 0.5) / totals[example.hardness]
        taken[example.hardness] += 1
    chosen = sorted(shuffled, key=lambda example: depth[example.index])[:size]
    return sorted(chosen, key=lambda example: example.index)


def _lot(example: Example, seed: int) -> bytes:
    # A hash gives the same order on every Python, which `random.shuffle` does not promise.
    return hashlib.sha256(f"{seed} {example.index}".encode()).digest()
