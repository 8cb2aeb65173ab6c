"""A transformers model in this process, loaded when its first live reply is needed."""

import json
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import InputError, ModelError, check_choice
from workbench.installed import LOCAL_MODELS, require
from workbench.models.chat import as_chat
from workbench.models.protocol import Reply, Request, Watch, held
from workbench.models.tools import call_grammar, with_tool_calls

if TYPE_CHECKING:
    from workbench.models.local.engine import Engine

PRECISIONS = ("auto", "float32", "bfloat16", "float16", "packed", "int8")

_DOWNLOAD_SIZES = {
    "HuggingFaceTB/SmolLM3-3B": "6.2 GB",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "3.4 GB",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "0.7 GB",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "0.3 GB",
}


class LocalModel:
    follows_grammars = True

    def __init__(self, name: str, precision: str = "auto") -> None:
        if precision not in PRECISIONS:
            raise InputError(f"{precision!r} is not a precision. Choose from {', '.join(PRECISIONS)}.")
        # Precisions give different text, so the id keeps their replies and runs apart.
        self.id = f"hf:{name}" if precision == "auto" else f"hf:{name}@{precision}"
        self._name = name
        self._precision = precision
        self._engine: Engine | None = None
        self._device: Any = None  # chosen at loading, unless the GPU has been given up
        self._failure: ModelError | None = None  # of the latest load
        self._loading = threading.Semaphore()

    def speaks_chat(self, request: Request) -> bool:
        """`decoding={"chat": True}` asks for the chat template, and so does `{"thinking": True}`."""
        return bool(request.extra.get("chat", request.extra.get("thinking")))

    def complete(self, request: Request, watch: Watch) -> Reply:
        request = as_chat(request) if self.speaks_chat(request) else request
        if request.tools and request.extra.get("tool_choice", "auto") != "auto":
            return self._tool_call(request, watch)
        engine = self.engine(watch)
        from workbench.models.local.devices import PROCESSOR, fall_back, give_back_memory, is_out_of_memory

        try:
            return with_tool_calls(engine.complete(request, watch), request)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if engine.device == PROCESSOR:
                raise ModelError("The model ran out of memory. Use fewer demonstrations or a smaller model.") from None
        with held(self._loading, watch):
            if self._engine is engine:  # and no other reply has had the same trouble first
                fall_back(self._name, "the GPU ran out of memory for this prompt", watch)
                self._engine, self._device = None, PROCESSOR
        del engine
        give_back_memory()
        return self.complete(request, watch)

    def _tool_call(self, request: Request, watch: Watch) -> Reply:
        """`tool_choice="required"`: a grammar holds the reply to one call."""
        check_choice("tool_choice of a local model", request.extra["tool_choice"], ("auto", "required"))
        extra = {**request.extra, "tool_choice": "auto"}
        return self.complete(replace(request, grammar=call_grammar(request.tools), extra=extra), watch)

    def engine(self, watch: Watch) -> "Engine":
        failure = self._failure
        with held(self._loading, watch):
            if self._engine is None:
                if self._failure and self._failure is not failure:  # those who waited for a load do not each repeat it
                    raise ModelError(*self._failure.args)
                try:
                    self._engine = self._load(watch)
                except ModelError as error:
                    self._failure = ModelError(*error.args)
                    raise
            return self._engine

    def _load(self, watch: Watch) -> "Engine":
        require(f"This reply is not recorded, and running {self._name} here", *LOCAL_MODELS)
        watch.on_notice(self.download_needed() or f"Loading {self._name}.")
        from workbench.models.local.engine import Engine
        from workbench.models.local.weights import load

        return Engine(*load(self._name, self._precision, watch, self._device))

    def download_needed(self) -> str:
        if self._engine or Path(self._name).is_dir() or _is_downloaded(self._name):
            return ""
        return f"First use of {self._name}: {_DOWNLOAD_SIZES.get(self._name, 'its weights')} will be downloaded, once."


def _is_downloaded(name: str) -> bool:
    try:
        from huggingface_hub import try_to_load_from_cache

        def has(file: str) -> bool:
            return isinstance(try_to_load_from_cache(name, file), str)

        if isinstance(index := try_to_load_from_cache(name, "model.safetensors.index.json"), str):
            return all(map(has, set(json.loads(Path(index).read_bytes())["weight_map"].values())))
        return has("model.safetensors") or has("pytorch_model.bin")
    except (ImportError, ValueError):  # the light install, or a name that the hub would not take
        return False
