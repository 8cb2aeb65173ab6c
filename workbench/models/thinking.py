"""Telling a model's thought from its answer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from workbench.models.protocol import Token, Watch
from workbench.models.streaming import ReplyStream

# A thought is charged against the same limit as the reply, so it gets this many more.
THINKING_TOKENS = 8_000
THOUGHT_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
}


class ThinkingStream:
    """A reply that may begin with a thought, beside its text or inside it. Stop texts count only after the thought."""

    def __init__(self, stop: tuple[str, ...], watch: Watch) -> None:
        self.thought = ""
        self.has_thought = False
        self.answer = ReplyStream(stop, watch)
        self._stop, self._watch = stop, watch
        self._inside: ReplyStream | None = None
        self._written = ""
        self._start: int | None = None  # of the answer in what was written, once that is known

    def think(self, piece: str) -> None:
        if piece:
            self.thought, self.has_thought = self.thought + piece, True
            self._watch.on_thought(piece)

    def add(self, piece: str) -> None:
        self._written += piece
        if self._start is not None:
            self._answer(piece)
        elif self._inside:
            self._go_on_thinking(self._inside, piece)
        elif opening := next((mark for mark in THOUGHT_MARKS if self._written.lstrip().startswith(mark)), None):
            self.has_thought = True
            self._inside = ReplyStream((THOUGHT_MARKS[opening],), replace(self._watch, on_text=self.think))
            self._go_on_thinking(self._inside, self._written.partition(opening)[2])
        elif not any(mark.startswith(self._written.lstrip()) for mark in THOUGHT_MARKS):
            self._start = 0
            self._answer(self._written)

    def close(self, tokens: Sequence[Token]) -> tuple[Token, ...]:
        """Pass on the rest. Gives the answer's tokens."""
        if self._inside:
            self._inside.close([])
        elif self._start is None:
            self._answer(self._written)
        elif not self.has_thought and (end := re.search(r"</think>(?=\s|\Z|SELECT)", self._written)):
            # The model's chat template had opened the thought, so that only its end shows.
            self.think(self._written[: end.start()])
            self.answer, self._start = (
                ReplyStream(self._stop, replace(self._watch, on_text=lambda piece: None)),
                end.end(),
            )
            self._answer(self._written[end.end() :])
        before = "".join(token.text for token in tokens).rfind(self._written[self._start :].lstrip())
        kept = []
        for token in tokens if self.has_thought else ():
            if before < len(token.text):
                kept.append(token._replace(text=token.text[max(before, 0) :]))
            before -= len(token.text)
        return self.answer.close(kept if self.has_thought else list(tokens))

    def _go_on_thinking(self, inside: ReplyStream, piece: str) -> None:
        inside.add(piece)
        if inside.ended:
            inside.close([])
            self._start = self._written.index(inside.stop[0]) + len(inside.stop[0])
            self._answer(self._written[self._start :])

    def _answer(self, piece: str) -> None:
        self.answer.add(piece.lstrip() if self.has_thought and not self.answer.text else piece)
