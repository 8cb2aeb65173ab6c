"""Decoding that checks drafted tokens in batches, streams, and can follow a grammar."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import llguidance
import numpy as np
import torch

from workbench.errors import ContextWindowError
from workbench.models.local.batches import Batcher, Pace
from workbench.models.local.constraint import Constraint, vocabulary_of
from workbench.models.local.devices import PROCESSOR, free_bytes
from workbench.models.local.drafts import Drafter
from workbench.models.local.framing import framed
from workbench.models.local.prefix_tree import TOKENS_PER_SPAN, shared_length
from workbench.models.local.readers import PrefixReader, Reader, StepReader, can_rewind
from workbench.models.local.saved_spans import SavedSpans
from workbench.models.local.shared_pass import SharedPasses, can_share
from workbench.models.local.slots import require_finite
from workbench.models.protocol import Reply, Request, Token, Watch, held
from workbench.models.streaming import ReplyStream
from workbench.models.thinking import THINKING_TOKENS

_NO_STATED_WINDOW = 10**9
_TOKENS_OF_AN_EDIT = 150
# More replies would share a pass's cost, but each looks over the others' keys.
_ON_A_PROCESSOR = Pace(replies=8, prompt_spans=2, reads_prompts_apart=True, pass_cost=2.6, idle_bytes=800_000_000)
_ON_A_GPU = Pace(replies=32, prompt_spans=16, reads_prompts_apart=False, pass_cost=32.0, idle_bytes=800_000_000)
# Of a GPU's memory, for each reply: a share of what the weights take.
_SHARE_A_REPLY = 0.03


class _Choice(NamedTuple):
    token: int
    logprob: float
    preferred: int


class Engine:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network = network
        self.tokenizer = tokenizer
        self._window = _window_of(network.config.get_text_config(), tokenizer)
        ends = network.generation_config.eos_token_id
        self._end_tokens = sorted({*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None})
        self._is_causal = not network.config.is_encoder_decoder
        self._prefix_reader: PrefixReader | None = None
        self._batcher: Batcher | None = None
        self.device = getattr(network, "device", PROCESSOR)
        pace = _ON_A_PROCESSOR if self.device == PROCESSOR else _on_a_gpu(network)
        if not isinstance(network, torch.nn.Module):
            pace = pace._replace(prompt_spans=1, pass_cost=network.pass_cost, idle_bytes=pace.idle_bytes // 8)
            self._batcher = Batcher(network.read, pace, SavedSpans(network.prompts_folder))
        elif can_share(network):
            self._batcher = Batcher(SharedPasses(network, TOKENS_PER_SPAN * pace.prompt_spans // 2).read, pace)
        elif self._is_causal and can_rewind(network):
            self._prefix_reader = PrefixReader(network, pace.pass_cost, pace.idle_bytes)
        self._alone = threading.Semaphore()
        self._tokenizing = threading.Lock()
        self._last: tuple[list[int], list[int]] = [], []  # a prompt and its reply

    def complete(self, request: Request, watch: Watch) -> Reply:
        with self._batcher.lane() if self._batcher else held(self._alone, watch) as lane, torch.inference_mode():
            return self._complete(request, watch, lane)

    def _complete(self, request: Request, watch: Watch, lane: Reader | None) -> Reply:
        with self._tokenizing:
            constraint_vocabulary = self._vocabulary if request.grammar else None
        started = time.perf_counter()
        prompt, stop, end_of_thought = framed(request, self.tokenizer, self._encode, self._is_causal)
        begun = self._encode(request.begun)
        if constraint_vocabulary and self._is_causal and constraint_vocabulary.decode_str(begun) != request.begun:
            begun = constraint_vocabulary.tokenize_str(request.begun)  # SentencePiece puts a space before any text
        if len(prompt) + len(begun) >= self._window:
            raise ContextWindowError(
                f"The prompt has {len(prompt) + len(begun):,} tokens, but the model's context window holds "
                f"{self._window:,}, the reply included. Use fewer demonstrations or the api_docs schema format."
            )
        reader, context = (lane, list(prompt)) if lane else self._start(prompt)
        thought, thought_tokens, has_answer = "", 0, True
        if end_of_thought:
            thought, has_answer = self._think(reader, context, end_of_thought, request, watch)
            thought_tokens = len(context) - len(prompt)
        context += begun
        constraint = Constraint(constraint_vocabulary, request, begun) if constraint_vocabulary else None
        hints = [self._encode(hint) for hint in request.hints]
        # After an edit, most of the last reply comes again.
        is_alike = shared_length(self._last[0], prompt) > max(len(prompt) - _TOKENS_OF_AN_EDIT, len(prompt) // 2)
        drafter = Drafter(context, [*hints, self._last[1]] if is_alike else hints)
        room = max(0, min(request.max_tokens, self._window - len(context))) if has_answer else 0

        stream = ReplyStream(stop, watch)
        tokens: list[Token] = []
        # Tokens are decoded behind their predecessors: alone, some lose a leading space or are half a character.
        written = context[-4:]
        shown = len(self._decode(written))
        ended = False
        for choice in islice(self._choices(reader, context, drafter, constraint, request, watch), room):
            if ended := choice.token in self._end_tokens:
                break
            written.append(choice.token)
            piece = self._decode(written).rstrip("\ufffd")[shown:]
            shown += len(piece)
            overruled = None if choice.preferred == choice.token else self._decode([choice.preferred], specials=True)
            tokens.append(Token(piece, round(choice.logprob, 4), overruled))
            stream.add(piece)
            if ended := stream.ended or (constraint is not None and constraint.complete):
                break
        self._last = prompt, [*begun, *written[len(context[-4:]) :]]
        return Reply(
            text=stream.text,
            tokens=stream.close(tokens),
            cut_off=not ended,
            prompt_tokens=len(prompt) + len(begun),
            completion_tokens=len(tokens) + thought_tokens,
            seconds=round(time.perf_counter() - started - reader.seconds_for_others, 3),
            thought=thought,
            thought_tokens=thought_tokens or None,
        )

    def _think(self, reader: Reader, context: list[int], end: str, request: Request, watch: Watch) -> tuple[str, bool]:
        """The thought, whose tokens join `context`, and whether it came to an end. No grammar or stop text holds it."""
        stream = ReplyStream((end,), replace(watch, on_text=watch.on_thought))
        start, shown = len(context), 0
        choices = self._choices(reader, context, Drafter(context, []), None, request, watch)
        for choice in islice(choices, min(THINKING_TOKENS, self._window - start)):
            if choice.token in self._end_tokens:
                break
            context.append(choice.token)
            text = self._decode(context[start:], specials=True).rstrip("\ufffd")
            stream.add(text[shown:])
            shown = len(text)
            if stream.ended:
                context += self._encode("\n\n")[-1:] if text.endswith(end) else []
                break
        stream.close([])
        return stream.text.strip(), stream.ended

    def _start(self, prompt: list[int]) -> tuple[Reader, list[int]]:
        if self._is_causal:
            return self._prefix_reader or StepReader(self.network), list(prompt)
        encoded = self.network.get_encoder()(input_ids=torch.tensor([prompt], device=self.network.device))
        return StepReader(self.network, encoded), [self.network.generation_config.decoder_start_token_id]

    def _choices(
        self,
        reader: Reader,
        context: list[int],
        drafter: Drafter,
        constraint: Constraint | None,
        request: Request,
        watch: Watch,
    ) -> Iterator[_Choice]:
        tokens = list(context)
        chance = np.random.default_rng(request.draw)
        while True:
            draft = _draft(tokens, drafter, constraint, reader.pass_cost) if reader.takes_drafts else []
            del draft[self._window - len(tokens) :]
            # In NumPy, since torch would start a team of threads for every caller.
            rows = reader.logits(tokens + draft, len(draft) + 1, watch.raise_if_stopped).float().cpu().numpy()
            for row, guess in zip(rows, [*draft, None], strict=True):
                require_finite(largest := row.max())  # a model may rule a token out with minus infinity
                # The largest of the logits plus Gumbel noise is a sample at that temperature.
                scores = row + chance.gumbel(0, request.temperature, len(row)) if request.temperature else row
                preferred = int(scores.argmax())
                token = constraint.choose(scores, preferred) if constraint else preferred
                shifted = row - largest
                yield _Choice(token, float(shifted[token] - np.log(np.exp(shifted).sum())), preferred)
                tokens.append(token)
                drafter.add(token)
                if token != guess:
                    break

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        size = max(self.network.config.get_text_config().vocab_size, len(self.tokenizer))
        return vocabulary_of(self.tokenizer, size, self._end_tokens)

    def _encode(self, text: str, **settings: bool) -> list[int]:
        # A question that spells a control token, such as <|im_end|>, stays text.
        settings = {"add_special_tokens": False, "split_special_tokens": True} | settings
        with self._tokenizing:  # encoding changes the tokenizer's settings
            return self.tokenizer.encode(text, verbose=False, **settings)

    def _decode(self, tokens: list[int], specials: bool = False) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=not specials, clean_up_tokenization_spaces=False)


def _on_a_gpu(network: Any) -> Pace:
    free = free_bytes(network.device)
    replies = int(free / (_SHARE_A_REPLY * network.get_memory_footprint()))
    return _ON_A_GPU._replace(
        replies=max(2, min(replies, _ON_A_GPU.replies)), idle_bytes=max(0, min(free // 4, _ON_A_GPU.idle_bytes))
    )


def _window_of(config: Any, tokenizer: Any) -> int:
    stated = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "yarn":  # it stretches the window, whether or not the stated one says so
        stated = max(stated, int((rope.get("original_max_position_embeddings") or 0) * (rope.get("factor") or 1)))
    return min(stated, _NO_STATED_WINDOW)


def _draft(tokens: list[int], drafter: Drafter, constraint: Constraint | None, pass_cost: float) -> list[int]:
    if constraint is None:
        return drafter.draft(tokens, pass_cost)
    forced = constraint.forced()
    return constraint.allowed_part(forced + drafter.draft(tokens + forced, pass_cost))
