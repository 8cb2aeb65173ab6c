"""One pass of the 8-bit network over pieces of many sequences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from workbench.models.local.int8.conversion import Weights, mixed
from workbench.models.local.int8.graphs import Graphs
from workbench.models.local.prefix_tree import Piece, Span
from workbench.models.local.slots import Pass, Slots, Workspace, require_finite

_SLOTS_A_STEP = 128
_HIDDEN = -1e30


class Int8Network:
    def __init__(self, config: Any, generation_config: Any, folder: Path) -> None:
        self.config = config
        self.generation_config = generation_config
        self._weights = Weights(folder)
        self._graphs = graphs = Graphs(config, self._weights, torch.get_num_threads())
        # What a pass costs, in tokens that it could have read besides.
        self.pass_cost = 4.6 if graphs.rounds_inputs else 8.6
        self.prompts_folder = folder / f"prompts-{graphs.arithmetic}"
        self._workspace = Workspace(self._arrays, _SLOTS_A_STEP, holds_rows=False)
        with self._weights.passing_through():
            self._layers, self._head = graphs.layers(), graphs.head()
            self.read([Piece(Span(Span(None, []), []), 0, [0], 1)])  # the first pass rearranges the weights

    def read(self, pieces: Sequence[Piece]) -> list[Any]:
        """Each piece's logits. A piece comes after those that it follows; its span gets its keys and values."""
        this = Pass(pieces)
        hidden, new = self._through_the_layers(this, self._workspace.slots_for(this))
        require_finite(hidden)  # rounding it for the last product would hide that it is not
        logits = self._graphs.run(self._head, [hidden[this.wanted]])[0].clone() if this.wanted else hidden[:0]
        return this.finish(new, logits)

    def _arrays(self, slots: int) -> tuple[Any, Any]:
        heads, size = (self.config.num_hidden_layers, self.config.num_key_value_heads), self._graphs.head_size
        return torch.zeros(*heads, size, slots).mT, torch.zeros(*heads, slots, size)

    def _through_the_layers(self, this: Pass, slots: Slots) -> tuple[Any, Any]:
        weights, table = self._weights, "model.embed_tokens.weight"
        embedded = mixed(torch.tensor(weights[table][this.tokens] * weights[f"{table}.scales"][this.tokens]))
        angles = np.tile(np.outer(np.array(this.positions, np.float32), weights["rotary.frequencies"]), 2)
        turns = [torch.tensor(turn(angles) * weights["rotary.scale"]) for turn in (np.cos, np.sin)]
        mask = torch.where(slots.distances(this) < 0, _HIDDEN, 0.0)
        mask = mask.repeat(self.config.num_attention_heads // self.config.num_key_value_heads, 1)
        known = [half for pair in zip(slots.keys.mT, slots.values, strict=True) for half in pair]
        hidden, *halves = self._graphs.run(self._layers, [embedded, *turns, mask, *known])
        # Spans hold 16 bits a number, whatever the arithmetic.
        return hidden, torch.stack(halves).unflatten(0, (-1, 2)).half()
