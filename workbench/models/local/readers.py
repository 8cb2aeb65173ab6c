"""Next-token logits for a token sequence, computing only what earlier calls have not."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from workbench.models.local.prefix_tree import TOKENS_PER_SPAN, shared_length

_SPARE_TOKENS = 256


class Reader(Protocol):
    takes_drafts: bool
    seconds_for_others: float  # of the time spent in `logits`

    @property
    def pass_cost(self) -> float:
        """What this reply's share of a pass costs, in tokens that the pass could have read besides."""

    def logits(self, tokens: list[int], last: int, check_stop: Callable[[], None]) -> Any:
        """One row for each of the `last` final positions."""


def can_rewind(network: Any) -> bool:
    """Whether the network's memory is keys and values alone. A recurrent state cannot be cut back to a prefix."""
    if "cache" not in inspect.signature(network.forward).parameters:
        return False
    rope = getattr(network.config.get_text_config(), "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # a key then depends on the length of the text that it was read in
        return False
    layers = DynamicCache(config=network.config).layers
    return bool(layers) and all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)


class PrefixReader:
    """Keeps the keys and values of a few recent sequences, and starts from the one that shares the longest prefix."""

    takes_drafts = True
    seconds_for_others = 0.0

    def __init__(self, network: Any, pass_cost: float, idle_bytes: int) -> None:
        self._network = network
        self.pass_cost, self._idle_bytes = pass_cost, idle_bytes
        self._memories: list[_Memory] = []  # the most recently used last

    def logits(self, tokens: list[int], last: int, check_stop: Callable[[], None]) -> Any:
        memory = self._memory_for(tokens[:-last])
        while True:
            check_stop()
            unread = tokens[len(memory.tokens) :]
            final = len(unread) <= TOKENS_PER_SPAN + last
            piece = unread if final else unread[:TOKENS_PER_SPAN]
            logits = self._network(
                input_ids=torch.tensor([piece], device=self._network.device),
                cache=memory.cache,
                use_cache=True,
                **_only_the_last(self._network, last),
            ).logits
            memory.tokens += piece
            if final:
                return logits[0, -last:]

    def _memory_for(self, tokens: list[int]) -> "_Memory":
        shared = [shared_length(memory.tokens, tokens) for memory in self._memories]
        length = max(shared, default=0)
        # Other demonstrations get a memory of their own, so that switching methods does not throw one away.
        if shared and 2 * length >= len(self._memories[shared.index(length)].tokens):
            memory = self._memories.pop(shared.index(length))
            memory.rewind(length)
        else:
            memory = _Memory([], Cache(layer_class_to_replicate=_GrowingLayer))
        while sum(idle.size() for idle in self._memories) > self._idle_bytes or len(self._memories) > 8:
            del self._memories[0]
        self._memories.append(memory)
        return memory


class StepReader:
    """Reads one reply with the network's own cache: for recurrent networks, and for a decoder given `encoded` input."""

    takes_drafts = False
    pass_cost = 0.0
    seconds_for_others = 0.0

    def __init__(self, network: Any, encoded: Any = None) -> None:
        self._network = network
        self._input_name = "input_ids" if encoded is None else "decoder_input_ids"
        self._state = {} if encoded is None else {"encoder_outputs": encoded}
        self._length = 0

    def logits(self, tokens: list[int], last: int, check_stop: Callable[[], None]) -> Any:
        check_stop()
        unread = torch.tensor([tokens[self._length :]], device=self._network.device)
        output = self._network(
            **{self._input_name: unread}, **self._state, **_only_the_last(self._network, last), use_cache=True
        )
        if "cache" in output:
            self._state["cache"], self._length = output["cache"], len(tokens)
        return output.logits[0, -last:]


def _only_the_last(network: Any, count: int) -> dict[str, int]:
    """The logits of a whole prompt can take gigabytes."""
    return {"logits_to_keep": count} if "logits_to_keep" in inspect.signature(network.forward).parameters else {}


class _GrowingLayer(DynamicLayer):
    """Writes into spare room. The stock layer copies the whole cache for every token."""

    def __init__(self) -> None:
        super().__init__()
        self.buffers: list[Any] = []

    def update(self, key_states: Any, value_states: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        start = self.get_seq_length()
        end = start + key_states.shape[-2]
        if not self.buffers or end > self.buffers[0].shape[-2]:
            old = self.buffers
            self.buffers = [
                new.new_empty(*new.shape[:2], end + _SPARE_TOKENS, new.shape[-1]) for new in (key_states, value_states)
            ]
            for buffer, kept in zip(self.buffers, old, strict=False):
                buffer[..., :start, :] = kept[..., :start, :]
        for buffer, new in zip(self.buffers, (key_states, value_states), strict=True):
            buffer[..., start:end, :] = new
        self.is_initialized = True
        self.keep(end)
        return self.keys, self.values

    def keep(self, length: int) -> None:
        if self.buffers:
            self.keys, self.values = (buffer[..., :length, :] for buffer in self.buffers)


@dataclass
class _Memory:
    tokens: list[int]
    cache: Any

    def rewind(self, length: int) -> None:
        # Every layer is cut to the same length, which also undoes a pass that was interrupted halfway.
        del self.tokens[length:]
        for layer in self.cache.layers:
            layer.keep(length)

    def size(self) -> int:
        return sum(buffer.nbytes for layer in self.cache.layers for buffer in layer.buffers)
