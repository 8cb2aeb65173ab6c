"""The files that hold a model's weights, from its folder or from the hub."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from tqdm import tqdm

from workbench.models.local.progress import progress_bar
from workbench.models.protocol import Watch


def weight_files(name: str, watch: Watch, whole: str = "model.safetensors") -> list[Path]:
    """Each by its name, so that a download that is half done is an error and not half a network.

    There are none if the model has no such file as `whole`, in one piece or in parts.
    """
    fetch = transformers.utils.cached_file
    if transformers.utils.has_file(name, whole):
        files = [whole]
    elif transformers.utils.has_file(name, index := f"{whole}.index.json"):  # a large model comes in parts
        files = sorted(set(json.loads(Path(fetch(name, index)).read_bytes())["weight_map"].values()))
    else:
        return []
    if not Path(name).is_dir():
        _download(name, files, watch)
    return [Path(fetch(name, file)) for file in files]


def _download(name: str, files: list[str], watch: Watch) -> None:
    unknown = [file for file in files if not isinstance(huggingface_hub.try_to_load_from_cache(name, file), str)]
    planned = [huggingface_hub.hf_hub_download(name, file, dry_run=True) for file in unknown]
    # A new commit's files are often an earlier one's, and need no download.
    if missing := {each.filename: each.file_size or 1 for each in planned if each.will_download}:
        with progress_bar(f"Downloading {name}", sum(missing.values()), watch) as advance:
            for file in missing:
                huggingface_hub.hf_hub_download(name, file, tqdm_class=_reporting_to(advance))


def _reporting_to(advance: Callable[[float], None]) -> Any:
    """What the hub's client takes for the bar of one file."""

    class Bar(tqdm):
        def __init__(self, **settings: Any) -> None:
            super().__init__(disable=True)
            advance(settings.get("initial", 0))

        def update(self, n: float = 1) -> None:
            advance(n)

        def update_transfer(self, *arguments: Any, **settings: Any) -> None:
            """Without these two, the client would count each byte on a second bar."""

        set_transfer_postfix_str = update_transfer

    return Bar
