"""A request's prompt as tokens: as plain text to continue, or inside the model's chat template."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from jinja2 import TemplateError

from workbench.errors import InputError, ModelError
from workbench.models.chat import content_of
from workbench.models.protocol import Request
from workbench.models.thinking import THOUGHT_MARKS
from workbench.models.tools import arguments_of, without_repeated_calls

_PLACE = re.compile(r"@@message (\d+)@@")
_SETTINGS = ("chat", "thinking", "tool_choice")
_TOOLS_IN_WORDS = (
    "You may call these tools:\n{}\n"
    'To call one, write <tool_call>{{"name": "the name", "arguments": {{...}}}}</tool_call>'
)


class Framed(NamedTuple):
    tokens: list[int]
    stop: tuple[str, ...]
    end_of_thought: str = ""  # set when the prompt ends inside a thought


def framed(request: Request, tokenizer: Any, encode: Callable[..., list[int]], is_causal: bool) -> Framed:
    if unknown := [name for name in request.extra if name not in _SETTINGS]:
        raise InputError(f"A local model takes max_tokens, temperature, chat and thinking, but not {unknown[0]!r}.")
    thinking = bool(request.extra.get("thinking"))
    template = str(tokenizer.chat_template or "")
    if not request.messages:
        tokens = encode(request.prompt, add_special_tokens=True)
        # Some tokenizers, Gemma's among them, leave it to the template to write the token that their model needs first.
        needs_a_start = is_causal and "bos_token" in template and tokenizer.bos_token_id not in (None, *tokens[:1])
        return Framed([tokenizer.bos_token_id, *tokens] if needs_a_start else tokens, request.stop)
    if not template:
        raise ModelError("This model has no chat template, which messages, `chat` and `thinking` need.")
    messages = _for_the_template(request, template)
    # Each text is encoded by itself, so that a question which spells a control token stays text.
    places = [each | {"content": f"@@message {at}@@" if each["content"] else ""} for at, each in enumerate(messages)]
    tools = list(request.tools) if request.tools and "tools" in template else None
    try:
        *parts, after = _PLACE.split(
            tokenizer.apply_chat_template(
                places, tools=tools, tokenize=False, add_generation_prompt=True, enable_thinking=thinking
            )
        )
    except TemplateError as error:
        raise ModelError(f"This model's chat template refuses the messages: {error}") from None
    placed = set(map(int, parts[1::2]))
    for at, each in enumerate(messages):
        if at not in placed and each["content"] and each["role"] != "assistant":  # its own thoughts may be left out
            raise ModelError(f"This model's chat template would leave out a {each['role']} message.")
    opening, end = next(
        ((mark, end) for mark, end in THOUGHT_MARKS.items() if mark in template or end in template), ("", "")
    )
    if thinking and not opening:
        raise ModelError("This model's chat template has no place for a thought. Leave out `thinking`.")
    is_open = bool(opening) and after.rfind(opening) > after.rfind(end)
    if thinking != is_open:
        after += f"{opening}\n" if thinking else f"{end}\n\n"
    tokens = []
    for control, place in zip(parts[::2], parts[1::2], strict=True):
        tokens += encode(control, split_special_tokens=False) + encode(messages[int(place)]["content"])
    return Framed(tokens + encode(after, split_special_tokens=False), request.stop, end if thinking else "")


def _for_the_template(request: Request, template: str) -> list[dict[str, Any]]:
    """What a template has no place for, tools or calls of them, is written into the messages' text."""
    messages = []
    for message in map(without_repeated_calls, request.messages):
        plain = {**message, "content": content_of(message)}
        calls = plain.pop("tool_calls", None) or ()
        functions = [{"name": each["function"]["name"], "arguments": arguments_of(each["function"])} for each in calls]
        if "tool_calls" not in template:
            plain["content"] += "".join(f"<tool_call>\n{json.dumps(each)}\n</tool_call>" for each in functions)
        elif calls:
            plain["tool_calls"] = [call | {"function": each} for call, each in zip(calls, functions, strict=True)]
        messages.append(plain)
    if request.tools and "tools" not in template:
        listed = _TOOLS_IN_WORDS.format("\n".join(map(json.dumps, request.tools)))
        messages[0]["content"] = f"{listed}\n\n{messages[0]['content']}"
    return messages
