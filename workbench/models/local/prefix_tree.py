"""The keys and values of many token sequences, with each shared beginning held once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# A prompt is cut at multiples of this length, so that Stop is heard between them.
TOKENS_PER_SPAN = 128
_SPARE_TOKENS = 64


@dataclass(eq=False)
class Span:
    parent: "Span | None"
    tokens: list[int]
    memory: Any = None  # by layer, keys or values, head, position, width; None until the tokens have been read
    children: list["Span"] = field(default_factory=list)
    last_used: int = 0

    def path(self) -> list["Span"]:
        """The spans from the beginning of the sequence to this one."""
        spans, span = [], self
        while span.parent is not None:
            spans.append(span)
            span = span.parent
        return spans[::-1]


class Piece(NamedTuple):
    """Tokens for a pass to read."""

    span: Span
    known: int  # how many of the span's tokens have been read before
    tokens: list[int]
    logits: int  # for how many of the last tokens

    def with_room(self, make: Callable[[int], Any]) -> Any:
        """The span's memory, or a larger copy if these tokens would not fit."""
        old, end = self.span.memory, self.known + len(self.tokens)
        if old is not None and old.shape[-2] >= end:
            return old
        new = make(end + (_SPARE_TOKENS if self.logits else 0))
        if self.known:
            new[..., : self.known, :] = old[..., : self.known, :]
        return new


class PrefixTree:
    def __init__(self) -> None:
        self._root = Span(None, [])
        self._clock = 0

    def insert(self, tokens: list[int]) -> Span:
        """The span that ends `tokens`. It stays their end, however the tree is split later."""
        self._clock += 1
        span, total = self._root, len(tokens)
        while tokens:
            child, length = _closest_child(span, tokens)
            if child is None:
                child = Span(span, tokens[: TOKENS_PER_SPAN - (total - len(tokens)) % TOKENS_PER_SPAN])
                span.children.append(child)
            elif length < len(child.tokens):
                child = _split(span, child, length)
            span, tokens = child, tokens[len(child.tokens) :]
            span.last_used = self._clock
        return span

    def known(self, tokens: list[int]) -> int:
        """How long a beginning of `tokens` the tree holds."""
        span, count = self._root, 0
        while True:
            child, length = _closest_child(span, tokens[count:])
            count += length
            if child is None or length < len(child.tokens):
                return count
            span = child

    def adopt(self, reply: Span) -> None:
        """Keep a finished reply, which the next prompt may well repeat."""
        if reply.parent is not None and reply.tokens:
            reply.memory = reply.memory[..., : len(reply.tokens), :].clone()
            reply.last_used = self._clock
            reply.parent.children.append(reply)

    def trim(self, in_use: Iterable[Span], idle_bytes: int) -> None:
        """Forget the least recently used endings, until the spans that nobody uses fit in `idle_bytes`."""
        needed = {span for end in in_use for span in end.path()}
        idle = [span for span in _descendants(self._root) if span not in needed]
        size = sum(map(_size, idle))
        while size > idle_bytes:
            oldest = min((span for span in idle if not span.children), key=lambda span: span.last_used)
            if oldest.parent is not None:
                oldest.parent.children.remove(oldest)
            idle.remove(oldest)
            size -= _size(oldest)


def shared_length(first: list[int], second: list[int]) -> int:
    if first == second[: len(first)]:  # the usual case, at C's speed
        return len(first)
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))


def _closest_child(span: Span, tokens: list[int]) -> tuple[Span | None, int]:
    lengths = {child: shared_length(child.tokens, tokens) for child in span.children if child.tokens[:1] == tokens[:1]}
    return max(lengths.items(), key=lambda item: item[1], default=(None, 0))


def _split(parent: Span, span: Span, length: int) -> Span:
    upper = Span(parent, span.tokens[:length], children=[span])
    parent.children[parent.children.index(span)] = upper
    span.parent, span.tokens = upper, span.tokens[length:]
    if span.memory is not None:
        upper.memory, span.memory = span.memory[..., :length, :].clone(), span.memory[..., length:, :].clone()
    return upper


def _descendants(span: Span) -> Iterator[Span]:
    waiting = list(span.children)
    while waiting:
        yield (child := waiting.pop())
        waiting += child.children


def _size(span: Span) -> int:
    return 0 if span.memory is None else span.memory.nbytes
