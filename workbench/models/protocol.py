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
Message = Mapping[str, Any]  # in the form of OpenAI's chat protocol
_NOT_IN_THE_KEY = ("hints", "chosen", "instruction", "answers")


@dataclass(frozen=True)
class Request:
    """Text to continue, or messages to answer. Decoding is greedy unless `temperature` is set."""

    prompt: str  # with `messages`, their text
    max_tokens: int = 400
    stop: tuple[str, ...] = ()
    # The next three are sent only to a model whose `follows_grammars` is true.
    grammar: str = ""  # in llguidance's Lark syntax; it covers `begun` and the reply
    begun: str = ""  # a start that is taken as already written, and is not part of the reply
    avoid: tuple[str, ...] = ()  # words that the reply may not start with
    # Text that the reply is likely to hold. It can make a reply quicker, and never changes it.
    hints: tuple[str, ...] = ()
    instruction: str = ""  # the system message, when `prompt` goes to a chat model
    temperature: float = 0.0
    draw: int = 0  # tells apart several samples of one prompt, and seeds a local model's
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)  # further fields for a server, sent as they are
    chosen: tuple[str, ...] = ()  # the names of the settings that the user gave: a server takes them, or the call fails
    answers: tuple[str, ...] = ()  # the parts of `prompt` that a chat model gets as its own earlier turns
    messages: tuple[Message, ...] = field(default=(), hash=False)
    tools: tuple[Mapping[str, Any], ...] = field(default=(), hash=False)  # as schemas

    def key(self, model_id: str) -> str:
        """Names the reply in caches. Stored replies depend on it: a new setting may join only when it is set."""
        settings = {name: value for name, value in vars(self).items() if value and name not in _NOT_IN_THE_KEY}
        return hashlib.sha256(json.dumps([model_id, settings], sort_keys=True).encode()).hexdigest()


class Token(NamedTuple):
    text: str
    logprob: float  # the model's own, before any constraint
    overruled: str | None = None  # the token that the model preferred, where a constraint forbade it


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    extra: dict[str, Any] = field(default_factory=dict, repr=False)  # a server's own fields, which it wants back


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
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def message(self) -> dict[str, Any]:
        """The reply as an assistant's message, to add to the messages of the next call."""
        calls = [
            {"id": call.id, "type": "function", **call.extra}
            | {"function": {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}}
            for call in self.tool_calls
        ]
        return {"role": "assistant", "content": self.text, **({"tool_calls": calls} if calls else {})}

    def stored(self) -> dict[str, Any]:
        fields = vars(self) | {"tool_calls": [vars(call) for call in self.tool_calls]}
        unset = [name for name in ("thought", "thought_tokens", "warning", "tool_calls") if not fields[name]]
        return {name: value for name, value in fields.items() if name not in ("source", *unset)}

    @classmethod
    def from_stored(cls, stored: dict[str, Any], source: Source) -> "Reply":
        tokens = tuple(Token(*token) for token in stored["tokens"])
        calls = tuple(ToolCall(**call) for call in stored.get("tool_calls", ()))
        return cls(**{**stored, "tokens": tokens, "tool_calls": calls}, source=source)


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
    # Replies that an earlier trace holds, each under its request's key. They are used before any model is asked.
    known: tuple[tuple[str, Reply], ...] = ()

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


def speaks_chat(model: Model, request: Request) -> bool:
    """Whether the model gets this request as messages."""
    return bool(request.messages) or (hasattr(model, "speaks_chat") and model.speaks_chat(request))
