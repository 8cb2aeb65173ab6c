"""Replies that are under way at once share each pass of the network, which mostly waits for its weights."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from workbench.models.local.prefix_tree import TOKENS_PER_SPAN, Piece, PrefixTree, Span, shared_length
from workbench.models.local.saved_spans import SavedSpans

_SECONDS_FOR_STRAGGLERS = 0.25
_TOKENS_THAT_COUNT = 32
# glibc keeps what forgotten spans held, which over a long run comes to a gigabyte.
_give_back_memory = getattr(ctypes.CDLL(None) if sys.platform == "linux" else None, "malloc_trim", lambda spare: 0)


class Pace(NamedTuple):
    """How a device is best kept busy."""

    replies: int  # in one pass
    prompt_spans: int  # in one pass
    reads_prompts_apart: bool  # from the passes of other replies
    pass_cost: float  # in tokens that the pass could have read besides
    idle_bytes: int  # of keys and values that no reply is using


class _Need(NamedTuple):
    tokens: list[int]
    last: int
    logits: Future[Any]


class Lane:
    """The reader of one reply."""

    takes_drafts = True

    def __init__(self, batcher: "Batcher") -> None:
        self._batcher = batcher
        self.reply: Span | None = None  # its own tokens, which follow a span of the tree
        self.start = 0
        self.seconds_for_others = 0.0

    @property
    def pass_cost(self) -> float:
        return self._batcher.share_of_a_pass()

    def logits(self, tokens: list[int], last: int, check_stop: Callable[[], None]) -> Any:
        started, need = time.perf_counter(), _Need(tokens, last, Future())
        check_stop()
        self._batcher.submit(self, need)
        while not wait([need.logits], timeout=0.1).done:
            check_stop()
        logits = need.logits.result()
        self.seconds_for_others += time.perf_counter() - started
        return logits


class Batcher:
    def __init__(
        self, read: Callable[[Sequence[Piece]], list[Any]], pace: Pace, saved: SavedSpans | None = None
    ) -> None:
        self._read = read
        self._pace = pace
        self._saved = saved
        self._lanes: dict[Lane, _Need | None] = {}  # in the order of their arrival
        self._changed = threading.Condition()
        # Only this thread touches the network, the tree and the lanes' spans.
        self._thread = ThreadPoolExecutor(1, "model")
        self._tree = PrefixTree()
        self._served: set[Lane] = set()  # the other lanes wait their turn
        self._most = pace.replies
        self._latest: Span | None = None

    def share_of_a_pass(self) -> float:
        return self._pace.pass_cost / min(len(self._lanes), self._most)

    @contextmanager
    def lane(self) -> Iterator[Lane]:
        lane = Lane(self)
        with self._changed:
            self._lanes[lane] = None
        try:
            yield lane
        finally:
            with self._changed:
                del self._lanes[lane]
                self._changed.notify()
            self._thread.submit(self._serve)  # to free its memory and its place

    def submit(self, lane: Lane, need: _Need) -> None:
        with self._changed:
            is_first = not any(self._lanes.values())
            self._lanes[lane] = need
            if self._is_complete():
                self._changed.notify()
        if is_first:
            self._thread.submit(self._serve)

    def _is_complete(self) -> bool:
        """Whether no lane that could have a place in the next pass is still choosing its tokens."""
        choosing = [lane for lane, need in self._lanes.items() if need is None]
        has_room = len(self._lanes) - len(choosing) < self._most
        return not choosing or (not has_room and self._served.isdisjoint(choosing))

    def _serve(self) -> None:
        while True:
            with self._changed:
                if any(self._lanes.values()):
                    self._changed.wait_for(self._is_complete, _SECONDS_FOR_STRAGGLERS)
                lanes = dict(self._lanes)
            needs = {lane: need for lane, need in lanes.items() if need}
            try:
                with torch.inference_mode():
                    self._tidy(lanes)
                    if not needs:
                        return
                    for lane, logits in self._pass({lane: needs[lane] for lane in needs if lane in self._served}):
                        self._settled(lane, needs).set_result(logits)
            except Exception as error:
                self._recover(needs, error)

    def _recover(self, needs: dict[Lane, _Need], error: Exception) -> None:
        """Start again with an empty memory and half the replies. Only a reply that fails by itself gets the error."""
        failed = [lane for lane in needs if lane in self._served] or list(needs)
        for lane in self._served:
            lane.reply = None
        self._tree, self._served, self._latest = PrefixTree(), set(), None
        for lane in failed if self._most == 1 else []:
            self._settled(lane, needs).set_exception(error)
        self._most = max(1, len(failed) // 2) if self._most > 1 else 2

    def _settled(self, lane: Lane, needs: dict[Lane, _Need]) -> Future[Any]:
        with self._changed:
            if lane in self._lanes:
                self._lanes[lane] = None
        return needs[lane].logits

    def _tidy(self, lanes: dict[Lane, _Need | None]) -> None:
        """Take over the replies of lanes that have ended, and give their places to those that wait."""
        ended = self._served - lanes.keys()
        self._served -= ended
        self._most = min(self._most + len(ended), self._pace.replies)
        for lane in ended:
            if lane.reply:
                self._tree.adopt(lane.reply)
        waiting = {lane: need for lane, need in lanes.items() if need and lane not in self._served}
        begun = list(waiting)[: self._most - len(self._served)]
        if 0 < len(begun) < len(waiting):
            # First those whose prompts are furthest read, such as a second try, while that is still remembered.
            known = {lane: self._tree.known(need.tokens) // _TOKENS_THAT_COUNT for lane, need in waiting.items()}
            begun = sorted(waiting, key=lambda lane: -known[lane])[: len(begun)]
        for lane in begun:
            lane.start = len(waiting[lane].tokens) - waiting[lane].last
            # The latest prompt stays however long it is, since an edit will want it.
            lane.reply = self._latest = Span(self._tree.insert(waiting[lane].tokens[: lane.start]), [])
        self._served.update(begun)
        if begun or ended:
            in_use = [self._latest, *(lane.reply for lane in self._served)]
            self._tree.trim(filter(None, in_use), self._pace.idle_bytes)
        if ended:
            _give_back_memory(0)

    def _pass(self, needs: dict[Lane, _Need]) -> list[tuple[Lane, Any]]:
        """Read a share of the unread prompts, and the newest tokens of every lane whose prompt is then known."""
        pieces: dict[Span, tuple[Lane, Piece]] = {}
        room = TOKENS_PER_SPAN * min(self._most, self._pace.prompt_spans)
        for lane, need in needs.items():
            assert lane.reply is not None
            for span in lane.reply.path()[:-1]:
                if span.memory is None and self._saved:
                    self._saved.restore(span)
                if span.memory is None and span not in pieces:
                    if len(span.tokens) > room:
                        break
                    pieces[span] = lane, Piece(span, 0, span.tokens, 0)
                    room -= len(span.tokens)
            else:
                own = need.tokens[lane.start :]
                known = shared_length(lane.reply.tokens, own[: -need.last])
                del lane.reply.tokens[known:]
                pieces[lane.reply] = lane, Piece(lane.reply, known, own[known:], need.last)
        if self._pace.reads_prompts_apart and len(needs) > 1:
            pieces = {span: each for span, each in pieces.items() if not each[1].logits} or pieces
        if not pieces:
            return []
        started = time.perf_counter()
        logits = self._read([piece for _, piece in pieces.values()])
        seconds_per_token = (time.perf_counter() - started) / sum(len(piece.tokens) for _, piece in pieces.values())
        finished = []
        for (lane, piece), rows in zip(pieces.values(), logits, strict=True):
            lane.seconds_for_others -= seconds_per_token * len(piece.tokens)
            if piece.logits:
                piece.span.tokens += piece.tokens
                finished.append((lane, rows))
            elif self._saved:
                self._saved.keep(piece.span)
        return finished
