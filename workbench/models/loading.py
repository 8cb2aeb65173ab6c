"""From a model's name to a model. Nothing is downloaded or contacted until a reply is needed."""

from functools import lru_cache
from pathlib import Path

from workbench.errors import InputError
from workbench.models.cache import CachedModel
from workbench.models.local.model import PRECISIONS, LocalModel
from workbench.models.protocol import Model
from workbench.models.remote import RemoteModel
from workbench.models.server import Server, setting

SMALL_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"
# Measured to keep their accuracy in 8 bits. For other models, `auto` loses nothing of the stored weights.
_RUN_IN_8_BITS = ("HuggingFaceTB/SmolLM3-3B",)


def default_model_name() -> str:
    return setting("WORKBENCH_MODEL") or DEFAULT_MODEL


def load_model(model: Model | str | None = None, *, url: str = "", key: str = "") -> Model:
    """The model named `hf:...`, `openai:...` or `openai-completions:...`, with its replies cached.

    `url` and `key` choose a server for this model alone, in place of OPENAI_BASE_URL and OPENAI_API_KEY. Neither is
    stored. A model object is given back as it is.
    """
    if model is None:
        model = default_model_name()
    if not isinstance(model, str):
        if not (hasattr(model, "complete") and hasattr(model, "id")):
            raise InputError(f"A model is a name or an object with `id` and `complete`, not {type(model).__name__}.")
        return model
    kind, _, name = (part.strip() for part in model.partition(":"))
    if name and kind == "hf":
        return _local(name)
    if name and kind in ("openai", "openai-completions"):
        return _remote(name, kind == "openai", Server.of(url.strip(), key.strip()))
    raise InputError(
        f"{model!r} does not name a model. Write hf:<hub id or folder>, openai:<name> or openai-completions:<name>."
    )


def local_model(model: Model | str | None) -> LocalModel | None:
    inner = getattr(loaded := load_model(model), "model", loaded)
    return inner if isinstance(inner, LocalModel) else None


def download_needed(model: Model | str | None = None) -> str:
    """What a live reply would download first, in a sentence; empty if nothing."""
    return local.download_needed() if (local := local_model(model)) else ""


@lru_cache(maxsize=16)
def _remote(name: str, chat: bool, server: Server) -> CachedModel:
    """Kept, so that connections and what the server has refused carry over from one question to the next."""
    model = RemoteModel(name, chat, server)
    return CachedModel(model, origin=model.address)


def _local(name: str) -> CachedModel:
    bare, _, precision = name.rpartition("@")
    if precision in PRECISIONS:
        name = bare
    else:
        precision = setting("WORKBENCH_PRECISION") or "auto"
        precision = "int8" if precision == "auto" and name in _RUN_IN_8_BITS else precision
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _kept_in_memory(name, precision, "")
    # Training again into the same folder makes another model, whose replies are not the cached ones.
    newest = max((file.stat().st_mtime_ns for file in folder.iterdir() if file.is_file()), default=0)
    return _kept_in_memory(str(folder.resolve()), precision, str(newest))


@lru_cache(maxsize=2)
def _kept_in_memory(name: str, precision: str, origin: str) -> CachedModel:
    return CachedModel(LocalModel(name, precision), origin)
