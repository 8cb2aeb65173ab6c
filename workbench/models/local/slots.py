"""The keys and values that a pass looks back at, side by side in one array, with each shared span once."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from workbench.errors import ModelError
from workbench.models.local.prefix_tree import Piece, Span

# Takes a number of slots. Gives keys and values, each by layer, head, slot and width.
Arrays = Callable[[int], tuple[Any, Any]]


def require_finite(numbers: Any) -> None:
    if not math.isfinite(numbers.max()) or not math.isfinite(numbers.min()):
        raise ModelError(
            "The model computed numbers that are not finite, so there is no reply. "
            "If it overflows in float16, add @bfloat16 or @float32 to its name. Otherwise its weights may be damaged."
        )


class Pass:
    """Its rows are the pieces' tokens. Its columns are the slots, and then the rows."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self.tokens = [token for piece in pieces for token in piece.tokens]
        self.rows: list[slice] = []
        self.positions: list[int] = []
        self.wanted: list[int] = []  # the rows whose logits are asked for
        self.paths = [piece.span.path() for piece in pieces]
        # For each span, the position of its first token and how many of its tokens have been read before.
        self.spans: dict[Span, tuple[int, int]] = {}
        for piece, path in zip(pieces, self.paths, strict=True):
            start = 0
            for span in path[:-1]:
                self.spans.setdefault(span, (start, len(span.tokens)))
                start += len(span.tokens)
            self.spans[piece.span] = start, piece.known
            self.rows.append(rows := slice(len(self.positions), len(self.positions) + len(piece.tokens)))
            self.positions += range(start + piece.known, start + piece.known + len(piece.tokens))
            self.wanted += range(rows.stop - piece.logits, rows.stop)
        self.known = sum(length for _, length in self.spans.values())

    def finish(self, new: Any, logits: Any) -> list[Any]:
        """Give the spans their new keys and values, which are laid out as theirs are, and each piece its logits."""
        require_finite(new)  # or they would spoil every reply that shares a pass with them
        for piece, rows in zip(self.pieces, self.rows, strict=True):
            memory = piece.with_room(lambda room: new.new_empty(*new.shape[:3], room, new.shape[-1]))
            memory[..., piece.known : piece.known + len(piece.tokens), :] = new[..., rows, :]
            piece.span.memory = memory
        return list(logits.split([piece.logits for piece in self.pieces]))


class Slots:
    """A span keeps its slots for as long as each pass needs it, so little is copied from one pass to the next."""

    def __init__(self, arrays: Arrays, step: int, holds_rows: bool) -> None:
        """The room changes in steps, since that copies everything, and kernels may be made anew for each shape.

        With `holds_rows`, the arrays go on behind the slots, for the keys and values of the pass's own rows.
        """
        self._arrays, self._step, self._holds_rows = arrays, step, holds_rows
        self._held: dict[Span, tuple[int, Any]] = {}  # a span's first position and its slots
        self.room = 0
        self.keys: Any = None
        self.values: Any = None

    def fill(self, this: Pass) -> None:
        held, self._held = self._held, {}
        # A span that has been split starts later than it did.
        kept = {
            span: held[span][1][:length]
            for span, (start, length) in this.spans.items()
            if span in held and held[span][0] == start
        }
        del held
        behind = (len(this.tokens) // self._step + 1) * self._step if self._holds_rows else 0
        is_right = self.room > 0 and this.known <= self.room <= this.known + 3 * self._step
        if not is_right or self.values.shape[2] < self.room + behind:
            room, kept = (this.known // self._step + 1) * self._step, {}
            self.room, self.keys, self.values = 0, None, None  # so that the old and the new are never held together
            self.keys, self.values = self._arrays(room + behind)
            self.room = room
        is_free = np.ones(self.room, bool)
        for slots in kept.values():
            is_free[slots] = False
        free = is_free.nonzero()[0]
        for span, (start, length) in this.spans.items():
            there = kept.get(span, free[:0])
            added, free = free[: length - len(there)], free[length - len(there) :]
            if len(added):
                self._copy(span.memory[..., len(there) : length, :], added)
            self._held[span] = start, np.concatenate([there, added])

    def distances(self, this: Pass) -> Any:
        """For each row and column, how many tokens back the column lies; negative where the row may not see it."""
        numbers = {span: number for number, span in enumerate(this.spans, 1)}
        owners, positions = np.zeros((2, self.room + len(this.tokens)), np.int32)
        for span, (start, slots) in self._held.items():
            owners[slots], positions[slots] = numbers[span], np.arange(start, start + len(slots))
        positions[self.room :] = this.positions
        follows = np.zeros((len(this.tokens), len(numbers) + 1), bool)
        for path, rows in zip(this.paths, this.rows, strict=True):
            owners[self.room :][rows] = numbers[path[-1]]
            follows[rows, [numbers[span] for span in path]] = True
        sees, owner, position = (torch.from_numpy(each).to(self.keys.device) for each in (follows, owners, positions))
        return torch.where(sees[:, owner], position[self.room :, None] - position, -1)

    def _copy(self, memory: Any, slots: Any) -> None:
        if slots[-1] - slots[0] == len(slots) - 1:
            place = slice(slots[0], slots[-1] + 1)
        else:
            place, memory = torch.from_numpy(slots).to(memory.device), memory.to(self.keys.dtype)
        self.keys[:, :, place], self.values[:, :, place] = memory.unbind(1)


class Workspace:
    """Each row is multiplied with every slot. So a prompt that is read amid other replies gets slots of its own."""

    def __init__(self, arrays: Arrays, step: int, holds_rows: bool) -> None:
        self._new = partial(Slots, arrays, step, holds_rows)
        self._main, self._for_prompts = self._new(), self._new()
        self._replies = 0  # in the latest pass that had any

    def slots_for(self, this: Pass) -> Slots:
        replies = sum(piece.logits > 0 for piece in this.pieces)
        slots = self._for_prompts if not replies and self._replies > 1 else self._main
        self._replies = replies or self._replies
        if replies == 1:
            self._for_prompts = self._new()
        slots.fill(this)
        return slots
