"""One pass of a transformers network over pieces of many sequences, on any device."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from workbench.models.local.prefix_tree import Piece
from workbench.models.local.readers import can_rewind
from workbench.models.local.slots import Pass, Slots, Workspace

_ATTENTION = "shared_spans"
# Their attention is the plain kind, over all earlier tokens or a window of them, and alike in size in each layer.
_SHARING = ("llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe", "smollm3", "gemma3_text", "granite", "phi3")
# Not cuDNN's, which is compiled anew for each shape.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.OVERRIDEABLE, SDPBackend.MATH]


def can_share(network: Any) -> bool:
    return network.config.get_text_config().model_type in _SHARING and can_rewind(network)


class SharedPasses:
    def __init__(self, network: Any, slots_a_step: int) -> None:
        transformers.AttentionInterface.register(_ATTENTION, _attend)
        transformers.AttentionMaskInterface.register(_ATTENTION, transformers.AttentionMaskInterface()["sdpa"])
        network.set_attn_implementation(_ATTENTION)
        _fuse_norms(network)
        self._network = network
        self._device, self._dtype = network.device, network.dtype
        config = network.config.get_text_config()
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        self._shape = config.num_hidden_layers, config.num_key_value_heads, width
        self._workspace = Workspace(self._arrays, slots_a_step, holds_rows=True)

    def read(self, pieces: Sequence[Piece]) -> list[Any]:
        """Each piece's logits. A piece comes after those that it follows; its span gets its keys and values."""
        this = Pass(pieces)
        attention = _Attention(this, self._workspace.slots_for(this))
        with sdpa_kernel(_KERNELS):
            logits = self._network(
                input_ids=torch.tensor([this.tokens], device=self._device),
                position_ids=torch.tensor([this.positions], device=self._device),
                attention_mask=torch.empty(1, 1, 0, 0, device=self._device),  # a ready mask, so that none is built
                logits_to_keep=torch.tensor(this.wanted or [0], device=self._device),
                use_cache=False,
                shared=attention,
            ).logits[0, : len(this.wanted)]
        return this.finish(attention.new(), logits.float().cpu())

    def _arrays(self, slots: int) -> tuple[Any, Any]:
        layers, heads, width = self._shape
        return torch.zeros(2, layers, heads, slots, width, dtype=self._dtype, device=self._device).unbind()


def _fuse_norms(network: Any) -> None:
    """A GPU mostly waits for its next kernel, and Llama's norm takes eight where torch's own takes one."""
    for name, module in list(network.named_modules()):
        if type(module).__name__.endswith("RMSNorm") and hasattr(module, "variance_epsilon"):
            fused = torch.nn.RMSNorm(module.weight.shape, module.variance_epsilon, device="meta")
            fused.weight = module.weight
            network.set_submodule(name, fused)


class _Attention:
    """That of one pass. A GPU waits for Python here, so all that the layers have in common is made once."""

    def __init__(self, this: Pass, slots: Slots) -> None:
        self._distances = slots.distances(this)
        self._masks: dict[int | None, Any] = {}
        known = [half[:, None, :, : slots.room + len(this.tokens)] for half in (slots.keys, slots.values)]
        self._new = [half[..., slots.room :, :] for half in known]
        self._layers = list(zip(*(half.unbind() for half in (*known, *self._new)), strict=True))

    def attend(self, layer: int, query: Any, key: Any, value: Any, scale: float, window: int | None) -> Any:
        keys, values, new_keys, new_values = self._layers[layer]
        new_keys.copy_(key)
        new_values.copy_(value)
        _, heads, rows, width = query.shape
        groups = key.shape[1]
        if window not in self._masks:
            self._masks[window] = self._mask(window, heads // groups, query)
        # The heads that share keys become more rows, so the keys are never repeated.
        attended = torch.nn.functional.scaled_dot_product_attention(
            query.reshape(1, groups, -1, width), keys, values, self._masks[window], scale=scale
        )
        return attended.reshape(1, heads, rows, width).transpose(1, 2)

    def new(self) -> Any:
        return torch.cat(self._new, 1)

    def _mask(self, window: int | None, repeats: int, like: Any) -> Any:
        hidden = (self._distances < 0) | (self._distances >= window) if window else self._distances < 0
        rows, columns = hidden.shape
        # CUDA's kernel would copy, in each layer, a mask whose rows do not start at multiples of 16.
        mask = like.new_zeros(repeats, rows, columns + -columns % 16)
        mask[..., :columns].masked_fill_(hidden, -torch.inf)
        return mask.view(1, 1, repeats * rows, -1)[..., :columns]


def _attend(
    module: Any, query: Any, key: Any, value: Any, mask: Any, shared: _Attention | None = None, **settings: Any
) -> tuple[Any, Any]:
    if shared is None:
        return transformers.AttentionInterface()["sdpa"](module, query, key, value, mask, **settings)
    return shared.attend(module.layer_idx, query, key, value, settings["scaling"], settings.get("sliding_window")), None
