"""What a model is asked, what it answers, and the one method it needs."""

import hashlib
import json
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from workbench.errors import Stopped

Source = Literal["live", "cached", "recorded"]


@dataclass(frozen=True)
class Request:
    """Text to continue, greedily unless `temperature` is set."""

    prompt: str
    max_tokens: int = 400
    stop: tuple[str, ...] = ()
    # The next three are sent only to a model whose `follows_grammars` is true.
    grammar: str = ""  # in llguidance's Lark syntax; it covers `begun` and the reply
    begun: str = ""  # a start that is taken as already written, and is not part of the reply
    avoid: tuple[str, ...] = ()  # words that the reply may not start with
    # Text that the reply is likely to hold. It can make a reply quicker, and never changes it.
    hints: tuple[str, ...] = ()
    instruction: str = ""  # what a chat model is told above the prompt, where the task is not text to SQL
    temperature: float = 0.0
    draw: int = 0  # tells apart several samples of one prompt, and seeds a local model's
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)  # further fields for a server, sent as they are
    chosen: tuple[str, ...] = ()  # the names of the settings that the user gave: a server takes them, or the call fails

    def key(self, model_id: str) -> str:
        """Names the reply in caches. Stored replies depend on it: a new setting may join only when it is set."""
        settings = {name: value for name, value in vars(self).items() if value and name not in ("hints", "chosen")}
        return hashlib.sha256(json.dumps([model_id, settings], sort_keys=True).encode()).hexdigest()


class Token(NamedTuple):
    text: str
    logprob: float  # the model's own, before any constraint
    overruled: str | None = None  # the token that the model preferred, where a constraint forbade it


@dataclass(frozen=True)
class Reply:
    """A model's unedited output, up to the stop text."""

    text: str
    tokens: tuple[Token, ...] = ()  # empty where a server gives no log-probabilities
    cut_off: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float = 0.0  # what the live call took
    source: Source = "live"
    thought: str = ""  # what the model wrote to itself first
    thought_tokens: int | None = None  # those of `completion_tokens` that the thought took, where that is known
    warning: str = ""  # what a reader of the result should know, such as that it was not decoded as asked

    def stored(self) -> dict[str, Any]:
        unset = [name for name in ("thought", "thought_tokens", "warning") if not getattr(self, name)]
        return {name: value for name, value in vars(self).items() if name not in ("source", *unset)}

    @classmethod
    def from_stored(cls, stored: dict[str, Any], source: Source) -> "Reply":
        return cls(**{**stored, "tokens": tuple(Token(*token) for token in stored["tokens"])}, source=source)


@dataclass(frozen=True)
class Watch:
    """How a caller follows a model call and stops it."""

    on_text: Callable[[str], None] = lambda piece: None
    on_notice: Callable[[str], None] = lambda notice: print(notice, file=sys.stderr)
    stop: threading.Event = field(default_factory=threading.Event)
    # Called with the address and the whole message before either leaves for a server. It may wait, or raise.
    on_send: Callable[[str, str], None] = lambda address, message: None
    fresh: bool = False  # ask the model even where a reply is recorded or cached
    # Let a server finish a reply that is under way at Stop, for the cache: it has been paid for.
    keeps_replies: bool = False
    on_thought: Callable[[str], None] = lambda piece: None
    # Called before a reply that is neither recorded nor cached, with what it would download, if anything. It may raise.
    on_live: Callable[[str], None] = lambda download: None

    def afresh(self, fresh: bool = True) -> "Watch":
        return replace(self, fresh=True) if fresh else self

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Stopped("Stopped before the reply was complete.")


@contextmanager
def held(places: threading.Semaphore, watch: Watch) -> Iterator[None]:
    """Take one of the places. A caller who waits for it can still stop."""
    while not places.acquire(timeout=0.1):
        watch.raise_if_stopped()
    try:
        watch.raise_if_stopped()
        yield
    finally:
        places.release()


class Model(Protocol):
    @property
    def id(self) -> str: ...

    def complete(self, request: Request, watch: Watch) -> Reply: ...


def follows_grammars(model: Model) -> bool:
    return bool(getattr(model, "follows_grammars", False))
