"""Rounding a network's weights to 8 bits, once, a layer at a time, into a folder that is kept."""

import filecmp
import hashlib
import json
import math
import mmap
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from filelock import FileLock, Timeout
from safetensors import safe_open

from workbench.files import home
from workbench.models.local.downloads import weight_files
from workbench.models.local.progress import progress_bar
from workbench.models.protocol import Watch

FORMAT_VERSION = 1

_BLOCK = 128
_ROWS_AT_ONCE = 4096
_FINISHED = "finished.json"


def can_convert(config: Any) -> bool:
    """Whether the layers are Llama's, each attending to every earlier token, with rotations fixed by position."""
    return (
        config.model_type in ("llama", "mistral", "qwen2", "qwen3", "smollm3")
        and config.hidden_act == "silu"
        and not getattr(config, "sliding_window", None)
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
    )


@cache
def mixing(width: int) -> Any:
    """An orthogonal matrix, its own inverse, for blocks of a row of this width.

    A few of a layer's inputs are far larger than the rest, and would leave those no digits once a row is rounded.
    Mixing spreads them over their block. The weights are mixed alike, so the product is the same.
    """
    matrix = torch.ones(1, 1)
    while len(matrix) < math.gcd(width, _BLOCK):
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    return matrix / math.sqrt(len(matrix))


def mixed(rows: Any) -> Any:
    matrix = mixing(rows.shape[-1]).to(rows.device)
    return (rows.float().reshape(-1, len(matrix)) @ matrix).reshape(rows.shape)


def rounded(weight: Any) -> tuple[Any, Any]:
    """The mixed weights as whole numbers from -127 to 127, and the scale of each row."""
    wholes, scales = [], []
    for rows in map(mixed, weight.split(_ROWS_AT_ONCE)):
        scales.append((rows.abs().amax(1, keepdim=True) / 127).clamp_min(1e-12))
        wholes.append((rows / scales[-1]).round_().to(torch.int8))
    return torch.cat(wholes), torch.cat(scales)


def converted(name: str, config: Any, watch: Watch) -> Path:
    """The folder of a model's converted weights, which is made if there is none."""
    config_file = Path(transformers.utils.cached_file(name, "config.json"))
    folder = _folder_for(name, config_file)
    if _is_finished(folder):
        return folder
    if not (files := weight_files(name, watch)):
        raise ValueError("the int8 precision needs weights as safetensors, and none are here or to be had from the hub")
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.parent / f"{Path(name).name}.lock")
    while not lock.is_locked:  # another process may be converting the same model
        watch.raise_if_stopped()
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
    try:
        if not _is_finished(folder):
            if not _take_over(name, config_file, files, folder):
                _convert(name, files, folder, watch)
            _finish(name, config, folder)
    finally:
        lock.release()
    return folder


def _folder_for(name: str, config_file: Path) -> Path:
    """Each commit of a hub model has its own, and so has each state of a user's folder."""
    own_files = sorted(config_file.parent.glob("*.safetensors")) if Path(name).is_dir() else []
    source = [str(config_file), *(file.stat().st_mtime_ns for file in own_files), FORMAT_VERSION]
    return home() / "models" / f"{Path(name).name}-int8-{hashlib.sha256(json.dumps(source).encode()).hexdigest()[:12]}"


def _is_finished(folder: Path) -> bool:
    return (folder / _FINISHED).exists()


def _take_over(name: str, config_file: Path, files: list[Path], folder: Path) -> bool:
    """Move the conversion of another commit to `folder`, if there is one with the same weights."""
    for commit in [] if Path(name).is_dir() else config_file.parent.parent.iterdir():
        earlier = _folder_for(name, commit / config_file.name)
        if _is_finished(earlier) and all(_is_same(file, commit / file.name) for file in files):
            shutil.rmtree(folder, ignore_errors=True)  # a conversion that was stopped
            if not _is_same(config_file, commit / config_file.name):
                for prompts in earlier.glob("prompts-*"):
                    shutil.rmtree(prompts)
            (earlier.rename(folder) / _FINISHED).unlink()
            return True
    return False


def _is_same(file: Path, other: Path) -> bool:
    """The hub's cache links equal files to one, except on Windows."""
    return other.exists() and (file.samefile(other) or filecmp.cmp(file, other, shallow=False))


def _convert(name: str, files: list[Path], folder: Path, watch: Watch) -> None:
    places = {key: file for file in files for key in safe_open(file, "pt").keys()}  # noqa: SIM118
    if "model.embed_tokens.weight" not in places:
        raise ValueError("the int8 precision needs the weights of a whole language model")
    folder.mkdir(exist_ok=True)
    total = sum(file.stat().st_size for file in files)
    with progress_bar(f"Converting {name} to 8 bits a weight, once", total, watch) as advance:
        for key, place in places.items():
            # Opened for each tensor, so that the pages read do not pile up in this process's memory.
            with safe_open(place, "pt") as file:
                tensor = file.get_tensor(key)
            if not torch.stack(tensor.aminmax()).isfinite().all():  # rounding would hide them
                raise ValueError(f"{key} holds numbers that are not finite")
            if tensor.ndim == 2:
                wholes, scales = rounded(tensor)
                np.save(folder / f"{key}.npy", wholes.numpy())
                np.save(folder / f"{key}.scales.npy", scales.numpy())
                np.save(folder / f"{key}.sums.npy", wholes.numpy().sum(1, np.float32))
            else:
                np.save(folder / f"{key}.npy", tensor.float().numpy())
            advance(tensor.nbytes)
            total -= tensor.nbytes
        advance(total)  # the files' headers


def _finish(name: str, config: Any, folder: Path) -> None:
    """Add what depends on the config."""
    with torch.device("meta"):
        rotation = type(transformers.AutoModel.from_config(config).rotary_emb)
    rotary = rotation(config)
    for path in folder.glob("rotary.*"):
        path.unlink()  # and not overwritten, since another process may have it mapped
    np.save(folder / "rotary.frequencies.npy", rotary.inv_freq.float().numpy())
    np.save(folder / "rotary.scale.npy", np.array([rotary.attention_scaling], np.float32))
    (folder / _FINISHED).write_text(json.dumps({"format": FORMAT_VERSION, "model": name}), encoding="utf-8")


class Weights:
    """The converted arrays by name, mapped from their files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mapped: dict[str, Any] = {}

    def __contains__(self, key: str) -> bool:
        return (self._folder / f"{key}.npy").exists()

    def __getitem__(self, key: str) -> Any:
        if key not in self._mapped:
            self._mapped[key] = np.load(self._folder / f"{key}.npy", mmap_mode="c")
        return self._mapped[key]

    @contextmanager
    def passing_through(self) -> Iterator[None]:
        """Give pages back as they are read. The kernels make their own rearranged copy, and both would not fit."""
        done = threading.Event()

        def release() -> None:
            last = not hasattr(mmap, "MADV_DONTNEED")
            while not last:
                last = done.wait(0.1)
                for array in list(self._mapped.values()):
                    array.base.madvise(mmap.MADV_DONTNEED)

        (thread := threading.Thread(target=release)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
