"""Any server that speaks OpenAI's chat or plain completions protocol."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from workbench.errors import ContextWindowError, InputError, ModelError
from workbench.models.chat import as_chat, content_of, with_messages
from workbench.models.connection import Connection, ServerFault
from workbench.models.fields import lost_setting, our_fields, own_fields, users_settings
from workbench.models.protocol import Reply, Request, Token, Watch
from workbench.models.server import Server
from workbench.models.thinking import ThinkingStream
from workbench.models.tools import add_pieces, with_tool_calls, without_repeated_calls

_OVER_THE_WINDOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum (context|prompt|model|input) length|maximum context|too many tokens"
    r"|\b(prompt|input)\b[^;]{0,60}\b(too long|exceed)|model token limit|range of input length",
    re.I,
)
# Beside OpenAI's words stand those of Together, TGI, Mistral and gateways to Anthropic.
_FINISHED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn", "tool_calls", "tool_use")
_CUT_OFF = ("length", "max_tokens", "model_length")
_OTHER_WORDS = {"logprobs": r"log[ _-]?prob", "reasoning_effort": r"reasoning[ _.]?effort|think value"}
_FEWEST_TOKENS_OF_A_WINDOW = 32
# A server's counts can miss a limit by this many tokens, which it keeps for its own marks.
_MARGIN = 8


class RemoteModel:
    def __init__(self, name: str, chat: bool, server: Server) -> None:
        self.id = f"{'openai' if chat else 'openai-completions'}:{name}"
        self._name = name
        self._chat = chat
        self._connection = Connection(server)
        self._path = "/chat/completions" if chat else "/completions"
        self.address = self._connection.address
        # No server says what its model refuses, or that it thinks. Each is learnt once, from a response.
        self._refused: dict[str, set[str]] = defaultdict(set)  # for each set of the user's settings
        self._thinks: bool | None = None
        self._is_ollama = False
        self._longest_read_whole = 0  # of the messages, in characters

    def speaks_chat(self, request: Request) -> bool:
        return self._chat

    def complete(self, request: Request, watch: Watch) -> Reply:
        self._connection.require_key()
        if request.extra.get("chat", self._chat) is (not self._chat):
            raise InputError("For a server the model's name decides `chat`: write openai: or openai-completions:.")
        if request.messages and not self._chat:
            raise InputError(f"{self.id} continues text, and takes no messages or tools. Write openai:{self._name}.")
        request = as_chat(request) if self._chat else request
        watch.on_send(self.address, request.prompt)
        started = time.perf_counter()
        has_room = bool(self._thinks) or request.extra.get("thinking") is True
        reply = self._ask(request, has_room, watch)
        if not has_room:
            reply = self._with_room_if_it_thinks(reply, request, watch)
        if request.extra.get("thinking") is False and (reply.thought or reply.thought_tokens):
            raise ModelError(f"{self._name} at {self.address} still thinks, though it was sent thinking=False.")
        seconds = round(time.perf_counter() - started, 3)
        if self._has_cut_the_prompt(request, reply.prompt_tokens, watch):
            raise ContextWindowError(
                f"{self.address} cut the prompt: it read only {reply.prompt_tokens:,} tokens of it. Give the server "
                "a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or use fewer demonstrations."
            )
        return replace(reply, seconds=seconds)

    def may_reuse(self, request: Request, reply: Reply) -> bool:
        """A reply that was cut off may have lost its room to a thought, and one with a warning its temperature."""
        return not reply.cut_off and not (reply.warning and "temperature" in users_settings(request))

    def _with_room_if_it_thinks(self, first: Reply, request: Request, watch: Watch) -> Reply:
        """Our limit or stop texts may have ended the first reply early, and then it is asked for again."""
        # No token is shorter than a character, so where nothing is counted a short text still tells of a thought.
        is_too_short = first.cut_off and first.completion_tokens is None and len(first.text) < request.max_tokens
        if self._thinks or is_too_short:
            self._thinks = True
            if (first.text.strip() or first.tool_calls) and not first.cut_off:
                if first.thought:
                    watch.on_text(first.text)
                return first
            watch.on_notice(f"{self._name} thinks before it answers, so it is asked again with room to think.")
            return self._ask(request, True, watch)
        if first.cut_off and self._chat and self._thinks is None and "max_tokens" not in request.chosen:
            # A thought that the chat template opened looks like an answer until it ends.
            watch.on_notice(f"The reply of {self._name} was cut off. It is asked once more, to see whether it thinks.")
            second = self._ask(request, True, replace(watch, on_text=lambda piece: None))
            if self._thinks:
                watch.on_text(second.text)
                return second
            self._thinks = False
        return first

    def _ask(self, request: Request, has_room: bool, watch: Watch) -> Reply:
        """A field of ours that the server refuses is left out. One that carries a setting of the user's is not."""
        own = own_fields(request)
        known = self._refused[json.dumps([dict(request.extra), sorted(set(users_settings(request)))], sort_keys=True)]
        is_limited = True
        while True:
            fields = our_fields(request, self._chat, known, has_room, is_limited)
            try:
                reply = self._read(self._body(request, fields | own), request, has_room, watch)
            except ServerFault as fault:
                if _is_over_the_window(fault) and has_room and is_limited:
                    is_limited = False  # the room to think is what did not fit, perhaps; the server knows what does
                    continue
                refused = _refused(fault, [name for name in fields if name not in own])
                left = our_fields(request, self._chat, known | refused, has_room, is_limited) | own
                if (lost := lost_setting(request, refused, left)) or not refused:
                    raise self._explained(fault, lost) from None
                known |= refused
            else:
                if "temperature" in fields:
                    return reply
                wanted = f"temperature {request.temperature:g}" if request.temperature else "greedy decoding"
                return replace(reply, warning=f"The server refused {wanted}, and sampled at its own temperature.")

    def _body(self, request: Request, fields: dict[str, Any]) -> dict[str, Any]:
        if not self._chat:
            return {"model": self._name, "prompt": request.prompt, **fields}
        tools = {"tools": request.tools} if request.tools else {}
        return {"model": self._name, "messages": list(map(without_repeated_calls, request.messages)), **tools, **fields}

    def _read(self, body: dict[str, Any], request: Request, has_room: bool, watch: Watch) -> Reply:
        def show(piece: str) -> None:
            if has_room or not stream.thought.strip():  # else the reply may have to be asked for again
                watch.on_text(piece)

        stream = ThinkingStream(request.stop, replace(watch, on_text=show))
        tokens: list[Token] = []
        calls: list[dict[str, Any]] = []
        usage: dict[str, Any] = {}
        finish = ""
        with closing(self._connection.chunks(self._path, body, watch)) as chunks:
            for chunk in chunks:
                try:
                    choice, usage = _choice(chunk), chunk.get("usage") or usage
                    thought, text = _thought_and_text(choice)
                    tokens += _tokens(choice.get("logprobs") or {})
                    add_pieces(calls, _message(choice).get("tool_calls") or ())
                    finish = str(choice.get("finish_reason") or finish).lower()
                except (AttributeError, LookupError, TypeError):
                    shown = self._connection.without_secrets(str(chunk))
                    raise ModelError(f"No usable reply came from {self.address}: {shown}") from None
                self._is_ollama |= chunk.get("system_fingerprint") == "fp_ollama"
                stream.think(thought)
                stream.add(text)
        kept, answer = stream.close(tokens), stream.answer
        if finish not in (*_FINISHED, *_CUT_OFF) and (finish or not answer.ended):
            why = f", for the reason {finish[:40]!r}" if finish else ""
            raise ModelError(f"No usable reply came from {self.address}: it ended before the reply was finished{why}.")

        written, thought_tokens = _tokens_written(usage)
        if stream.has_thought or thought_tokens:
            self._thinks = True
        # Not every server says that it reached the limit, so its count is checked too.
        limit = body.get("max_completion_tokens") or body.get("max_tokens")
        is_at_the_limit = bool(limit and written and abs(written - limit) <= (_MARGIN if thought_tokens else 0))
        cut_off = (finish in _CUT_OFF or is_at_the_limit) and not answer.ended
        read, thought = usage.get("prompt_tokens"), stream.thought.strip()
        reply = Reply(answer.text, kept, cut_off, read, written, thought=thought, thought_tokens=thought_tokens)
        return with_tool_calls(reply, request, calls)

    def _has_cut_the_prompt(self, request: Request, read: int | None, watch: Watch) -> bool:
        """Ollama does so without a word. Where the count leaves a doubt, a longer prompt must get a higher one."""
        if not isinstance(read, int) or read < _FEWEST_TOKENS_OF_A_WINDOW:
            return False
        message = " ".join(map(content_of, request.messages)) or request.prompt
        if read < 0.9 * len(re.findall(r"[A-Za-z]+|[0-9]+", message)):  # each such run takes a token at least
            return True
        is_a_windows_size = read > 1000 and (read + _MARGIN) % 1024 <= 2 * _MARGIN
        if not is_a_windows_size and not (self._is_ollama and len(message) > self._longest_read_whole):
            return False
        more = " ." * 2 * _MARGIN
        longer = replace(request, prompt=request.prompt + more, max_tokens=16)
        if request.messages:
            *earlier, last = request.messages
            longer = with_messages(longer, [*earlier, {**last, "content": content_of(last) + more}])
        watch.on_send(self.address, longer.prompt)
        quiet = replace(watch, on_text=lambda piece: None, on_thought=lambda piece: None)
        if self._ask(longer, False, quiet).prompt_tokens == read:
            return True
        self._longest_read_whole = max(self._longest_read_whole, len(message))
        return False

    def _explained(self, fault: ServerFault, setting: str) -> ModelError:
        message = self._connection.without_secrets(" ".join(_said(fault.body)) or str(fault.body))
        if setting:
            return ModelError(f"{self.address} refuses your setting {setting!r} for {self._name}: {message}")
        if _is_over_the_window(fault):
            return ContextWindowError(f"The prompt does not fit the model's context window: {message}")
        advice = " Check the key, or OPENAI_API_KEY." if fault.status == 401 else ""
        status = "with an error" if fault.status == 200 else fault.status
        return ModelError(f"{self.address} answered {status} for {self._name}: {message}{advice}")


def _tokens_written(usage: dict[str, Any]) -> tuple[int | None, int | None]:
    """In all, and for the thought. Gemini counts a thought in the total alone."""
    read, written, total = (usage.get(f"{name}_tokens") for name in ("prompt", "completion", "total"))
    thought = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    if read and total and (hidden := total - read - (written or 0)) > 0:
        return total - read, thought or hidden
    return written, thought


def _choice(chunk: Any) -> dict[str, Any]:
    if isinstance(chunk, list) or chunk.get("error") or chunk.get("object") == "error":
        raise ServerFault(200, chunk)
    choice = (chunk.get("choices") or [{}])[0]
    if choice.get("error"):
        raise ServerFault(200, choice["error"])
    return choice


def _message(choice: dict[str, Any]) -> dict[str, Any]:
    return choice.get("delta") or choice.get("message") or {}


def _thought_and_text(choice: dict[str, Any]) -> tuple[str, str]:
    message = _message(choice)
    content = choice.get("text") or message.get("content") or message.get("refusal") or ""
    parts = content if isinstance(content, list) else [content]
    thoughts = [part for part in parts if isinstance(part, dict) and part.get("type") in ("thinking", "reasoning")]
    thought = message.get("reasoning") or message.get("reasoning_content") or thoughts
    return _text(thought), _text([part for part in parts if part not in thoughts])


def _text(content: Any) -> str:
    if isinstance(content, dict):
        return _text(next(filter(None, map(content.get, ("text", "thinking", "reasoning", "summary", "refusal"))), ""))
    return content if isinstance(content, str) else "".join(map(_text, content))


def _tokens(logprobs: dict[str, Any]) -> list[Token]:
    pairs = [(entry.get("token"), entry.get("logprob")) for entry in logprobs.get("content") or []]
    pairs += zip(logprobs.get("tokens") or [], logprobs.get("token_logprobs") or [], strict=False)
    return [Token(text, logprob) for text, logprob in pairs if text is not None and logprob is not None]


def _said(body: Any, more: tuple[str, ...] = ()) -> Iterator[str]:
    """An error's words, without the copy of our request that some servers put beside them."""
    if isinstance(body, str):
        yield body
    elif isinstance(body, dict | list):
        keys = ("error", "errors", "message", "detail", "loc", "msg", "metadata", "raw", *more)
        for part in map(body.get, keys) if isinstance(body, dict) else body:
            yield from _said(part, more)


def _is_over_the_window(fault: ServerFault) -> bool:
    """A rate limit on tokens can have the same words."""
    return fault.status != 429 and bool(_OVER_THE_WINDOW.search(" ".join(_said(fault.body, ("code",)))))


def _refused(fault: ServerFault, settings: list[str]) -> set[str]:
    """The settings that an error names. Of those that are no 400, only a refusal of probabilities is believed."""
    param = fault.body.get("param") if isinstance(fault.body, dict) else None
    complaint = param if param in settings else " ".join(_said(fault.body, ("param", "code")))
    if _is_over_the_window(fault):
        return set()
    suspects = [name for name in settings if fault.status in (400, 403, 422) or name == "logprobs"]
    return {name for name in suspects if re.search(_OTHER_WORDS.get(name, rf"\b{name}\b"), complaint, re.I)}
