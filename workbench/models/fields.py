"""A request's settings as the fields of a server's protocol, and what is left of them when it refuses some."""

from collections.abc import Collection, Iterator
from typing import Any

from workbench.models.protocol import Request
from workbench.models.thinking import THINKING_TOKENS

# The fields in which a server may take a setting. One of them is enough.
_FIELDS = {
    "temperature": ("temperature",),
    "max_tokens": ("max_tokens", "max_completion_tokens"),
    "thinking": ("chat_template_kwargs", "reasoning_effort"),
}


def own_fields(request: Request) -> dict[str, Any]:
    """Those that go to the server as they are. Some servers have a `thinking` of their own, which is an object."""
    extra = request.extra.items()
    return {name: value for name, value in extra if not (name in ("thinking", "chat") and isinstance(value, bool))}


def our_fields(
    request: Request, chat: bool, refused: Collection[str], has_room: bool, is_limited: bool
) -> dict[str, Any]:
    """With `has_room` there are more tokens, to think in, and no stop texts, which could end the thought."""
    fields: dict[str, Any] = {"temperature": request.temperature or 0, "logprobs": True if chat else 1, "stream": True}
    if "stream" not in refused:
        fields["stream_options"] = {"include_usage": True}
    if request.stop and not has_room:
        fields["stop"] = list(request.stop)
    if is_limited and "max_completion_tokens" not in request.extra:
        fields["max_tokens"] = request.max_tokens + (THINKING_TOKENS if has_room else 0)
        if chat and "max_tokens" in refused:
            fields["max_completion_tokens"] = request.max_tokens + THINKING_TOKENS
    if isinstance(thinking := request.extra.get("thinking"), bool):
        # vLLM, SGLang, llama.cpp and transformers hear the first; Ollama, Gemini and OpenAI the second.
        fields["chat_template_kwargs"] = {"enable_thinking": thinking, "thinking": thinking}
        if not thinking or "chat_template_kwargs" in refused:
            fields["reasoning_effort"] = "medium" if thinking else "none"
    return {name: value for name, value in fields.items() if name not in refused}


def users_settings(request: Request) -> Iterator[str]:
    """Those that may not be dropped. Further samples of a prompt, as in a vote, serve at any temperature."""
    yield from (name for name in ("temperature", "max_tokens") if name in request.chosen)
    if request.temperature and not request.draw:
        yield "temperature"
    if isinstance(request.extra.get("thinking"), bool):
        yield "thinking"


def lost_setting(request: Request, refused: Collection[str], left: Collection[str]) -> str:
    """A setting of the user's that the refused fields held and no field that is left does; or nothing."""
    for name in users_settings(request):
        if any(field in refused for field in _FIELDS[name]) and not any(field in left for field in _FIELDS[name]):
            return name
    return ""
