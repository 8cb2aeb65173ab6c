"""Where a network runs: on a GPU that has room for it, and otherwise on the processor."""

import gc
import os
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from workbench.errors import InputError, ModelError
from workbench.models.protocol import Watch

T = TypeVar("T")

PROCESSOR = torch.device("cpu")


def on_what_fits(work: Callable[[Any], T], name: str, needs: Callable[[Any], int], watch: Watch) -> T:
    """Do the work on the device that WORKBENCH_DEVICE names, or else on a GPU that has room, or else on the processor.

    `needs` gives the bytes that the work would take on a GPU.
    """
    device = named_device() or _first_with_room(name, needs, watch)
    if device == PROCESSOR:
        return work(device)
    try:
        return work(device)
    except RuntimeError as error:  # another program took the memory, or torch has no kernels for this card
        cause = str(error).strip().partition("\n")[0]
        reason = "the GPU ran out of memory" if is_out_of_memory(error) else f"the GPU failed ({cause})"
    fall_back(name, reason, watch)
    give_back_memory()
    return work(PROCESSOR)


def _first_with_room(name: str, needs: Callable[[Any], int], watch: Watch) -> Any:
    """The cards after it are not asked, since asking takes some of a card's memory."""
    if gpus := _gpus():
        for gpu in gpus:
            if (needed := needs(gpu)) <= free_bytes(gpu):
                return gpu
        free = max(map(free_bytes, gpus))
        fall_back(name, f"it needs {needed / 1e9:.1f} GB, and the GPU has {free / 1e9:.1f} GB free", watch)
    return PROCESSOR


def named_device() -> Any:
    """None where the choice is left to us."""
    setting = os.environ.get("WORKBENCH_DEVICE", "").strip().lower()
    if setting in ("", "auto"):
        return None
    known = {"cpu": PROCESSOR}
    for gpu in _gpus():
        known.setdefault(gpu.type, gpu)
        known[str(gpu)] = gpu
    if setting not in known:
        raise InputError(f"WORKBENCH_DEVICE is {setting!r}, but torch finds only {', '.join(known)} here.")
    return known[setting]


def fall_back(name: str, reason: str, watch: Watch) -> None:
    """Say why the GPU is left. A device that the user has named is never left."""
    if (device := named_device()) is not None:
        raise ModelError(f"{name} cannot run on {device}, which WORKBENCH_DEVICE names: {reason}.")
    watch.on_notice(f"{name} runs on the processor: {reason}.")


def give_back_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """A Mac and cuBLAS tell of it in a plain RuntimeError."""
    words = ("out of memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(each in str(error) for each in words)


def free_bytes(device: Any) -> int:
    """What this process can still take there, with what torch holds in reserve."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    try:
        free, total = torch.accelerator.get_memory_info(device)
    except RuntimeError:  # a card can be too full even to be asked
        return 0
    ours = free + torch.accelerator.memory_reserved(device)
    if device.type == "cuda":
        ours = min(ours, int(total * torch.cuda.get_per_process_memory_fraction(device)))
    return ours - torch.accelerator.memory_allocated(device)


def _gpus() -> list[Any]:
    kind = torch.accelerator.current_accelerator(check_available=True)
    return [torch.device(kind.type, index) for index in range(torch.accelerator.device_count())] if kind else []
