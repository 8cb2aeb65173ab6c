"""A transformers model in this process, loaded when its first live reply is needed."""

import threading
from typing import TYPE_CHECKING

from workbench.errors import InputError
from workbench.models.protocol import Reply, Request, Watch

if TYPE_CHECKING:
    from workbench.models.local.engine import Engine

PRECISIONS = ("auto", "float32", "bfloat16", "float16", "packed")


class LocalModel:
    follows_grammars = True

    def __init__(self, name: str, precision: str = "auto") -> None:
        if precision not in PRECISIONS:
            raise InputError(f"{precision!r} is not a precision. Choose from {', '.join(PRECISIONS)}.")
        self.id = f"hf:{name}"
        self._name = name
        self._precision = precision
        self._engine: Engine | None = None
        self._busy = threading.Lock()

    def complete(self, request: Request, watch: Watch) -> Reply:
        # One reply at a time, since all share the key-value cache. A caller who waits can still stop.
        while not self._busy.acquire(timeout=0.1):
            watch.raise_if_stopped()
        try:
            watch.raise_if_stopped()
            return self.engine(watch).complete(request, watch)
        finally:
            self._busy.release()

    def engine(self, watch: Watch) -> "Engine":
        if self._engine is None:
            from workbench.models.local.engine import Engine
            from workbench.models.local.weights import load

            self._engine = Engine(*load(self._name, self._precision, watch))
        return self._engine
