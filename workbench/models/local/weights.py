"""Loading a network, on the device and in the precision that suit this machine."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import Any

import torch
import transformers

from workbench.errors import InputError, ModelError
from workbench.models.local.devices import PROCESSOR, on_what_fits
from workbench.models.local.downloads import weight_files
from workbench.models.local.int8 import conversion
from workbench.models.protocol import Watch

# Architectures known to use their linear layers only by calling them. Others may read `.weight`, which packing removes.
_PACKABLE = {"llama", "mistral", "qwen2", "qwen3", "phi3", "smollm3"}
# A reply's keys and values and the rows of a pass take about this much: a share of the weights, and a fixed part.
_WORKING_SHARE = 0.08
_WORKING_BYTES = 300_000_000
_ROWS_AT_ONCE = 1024


def load(name: str, precision: str, watch: Watch, device: Any = None) -> tuple[Any, Any]:
    """The network and its tokenizer. Without a `device`, one is chosen."""
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        watch.raise_if_stopped()
        if precision == "int8" and not conversion.can_convert(config):
            raise ValueError("the int8 precision is for Llama, Mistral, Qwen and SmolLM models with no sliding window")
        if precision == "packed" and not _can_pack(config):
            raise ValueError("the packed precision is for Llama-like models on x86 processors with AVX2")
        load_on = partial(_network, name, config, precision, watch)
        if device or precision == "packed":
            return load_on(device or PROCESSOR), tokenizer
        return on_what_fits(load_on, name, partial(_bytes_on_a_gpu, config, precision), watch), tokenizer
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ModelError(f"This reply is not recorded, and the model {name} cannot be loaded: {cause}") from error


def _network(name: str, config: Any, precision: str, watch: Watch, device: Any) -> Any:
    if precision == "int8" and device == PROCESSOR:
        return _in_8_bits(name, config, watch)
    if not weight_files(name, watch):
        weight_files(name, watch, "pytorch_model.bin")
    held = _held_as(precision, device, config)
    dtype = "auto" if held == "packed" else getattr(torch, held)
    network = _family(config).from_pretrained(name, dtype=dtype, trust_remote_code=False).eval().requires_grad_(False)
    if held == "packed":
        return _packed(network)
    network.to(device)
    if device != PROCESSOR:  # a card that cannot run the network shows it now
        token = torch.zeros(1, 1, dtype=torch.long, device=device)
        network(input_ids=token, **({"decoder_input_ids": token} if config.is_encoder_decoder else {})).logits.cpu()
    return with_rounded_weights(network) if precision == "int8" else network


def _in_8_bits(name: str, config: Any, watch: Watch) -> Any:
    from workbench.models.local.int8.network import Int8Network

    try:
        generation = transformers.GenerationConfig.from_pretrained(name)
    except OSError:  # the file is optional
        generation = transformers.GenerationConfig.from_model_config(config)
    return Int8Network(config, generation, conversion.converted(name, config, watch))


def with_rounded_weights(network: Any) -> Any:
    """The 8-bit model in torch's own arithmetic, so that a GPU runs the same model as a processor."""
    for weight in network.parameters():
        for rows in weight.split(_ROWS_AT_ONCE) if weight.ndim == 2 else ():
            rows.copy_(conversion.mixed(torch.mul(*conversion.rounded(rows))))
    return network


def _family(config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and hasattr(config, "text_config"):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def _bytes_on_a_gpu(config: Any, precision: str, device: Any) -> int:
    """The weights, and room for one reply. A model that is stored quantized is taken to have 4 bits a weight."""
    with torch.device("meta"):
        count = _family(config).from_config(deepcopy(config), trust_remote_code=False).num_parameters()
    is_quantized = getattr(config, "quantization_config", None)
    size = 0.5 if is_quantized else getattr(torch, _held_as(precision, device, config)).itemsize
    return int(count * size * (1 + _WORKING_SHARE)) + _WORKING_BYTES


def _held_as(precision: str, device: Any, config: Any) -> str:
    return choose_precision(device.type, config) if precision in ("auto", "int8") else precision


def choose_precision(device: str, config: Any) -> str:
    """The quickest precision that loses nothing of the stored weights.

    A card without bfloat16 instructions emulates them. In float16, whose range is narrower, some models overflow.
    """
    stored = config.dtype or config.get_text_config().dtype
    if stored not in (torch.bfloat16, torch.float16):
        return "float32"
    if device == "cuda" and stored == torch.bfloat16 and not torch.cuda.is_bf16_supported():
        return "float32"
    if device != "cpu":
        return str(stored).removeprefix("torch.")
    features = torch.cpu.get_capabilities()
    if any(features.get(feature) for feature in ("avx512_bf16", "amx_bf16", "bf16")):
        return "bfloat16"
    return "packed" if _can_pack(config) else "float32"


class _PackedLinear(torch.nn.Module):
    """Weights held in 16 bits and multiplied in float32. Decoding waits on memory, so half the bytes is much faster."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.float()
        self._weights = torch.ops.quantized.linear_prepack_fp16(linear.weight.float(), bias)

    def forward(self, inputs: Any) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(inputs, self._weights)


def _packed(network: Any) -> Any:
    def pack(name: str) -> None:
        network.set_submodule(name, _PackedLinear(network.get_submodule(name)))

    # Packing uses one core a layer, and is most of the time that loading takes.
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        list(pool.map(pack, [name for name, module in network.named_modules() if type(module) is torch.nn.Linear]))
    return network.float()


def _can_pack(config: Any) -> bool:
    return config.model_type in _PACKABLE and "fbgemm" in torch.backends.quantized.supported_engines
