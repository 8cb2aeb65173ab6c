"""Requests as chat messages.

>>> request = Request("Q: 1 + 1\\n2\\n\\nQ: 2 + 2\\n", instruction="Add.", answers=("2",))
>>> [(each["role"], each["content"]) for each in as_chat(request).messages]
[('system', 'Add.'), ('user', 'Q: 1 + 1'), ('assistant', '2'), ('user', 'Q: 2 + 2')]
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

from workbench.models.protocol import Message, Request


def as_chat(request: Request) -> Request:
    """The instruction becomes the system message, and each demonstration a pair of turns.

    A prompt with neither is one user message, exactly as it was written.
    """
    if request.messages:
        return request
    turns = [("system", request.instruction)] if request.instruction else []
    rest = request.prompt
    for answer in filter(None, map(str.strip, request.answers)):
        asked, found, after = rest.partition(answer)
        if found and asked.strip() and after.strip():
            turns += [("user", asked.strip()), ("assistant", answer)]
            rest = after
    turns.append(("user", rest.strip() if turns else rest))
    # A blank line ends a continuation, but a chat reply has blank lines of its own.
    stop = tuple(each for each in request.stop if each.strip())
    return with_messages(replace(request, stop=stop), ({"role": role, "content": text} for role, text in turns))


def with_messages(request: Request, messages: Iterable[Message]) -> Request:
    messages = tuple(messages)
    texts = [f"[{each['role']}]\n{text_of(each)}" for each in messages] if messages[1:] else map(text_of, messages)
    return replace(request, prompt="\n\n".join(texts), messages=messages, instruction="", answers=())


def followed_by(request: Request, reply: str, text: str) -> Request:
    """The request that goes on after a reply, with more text from the user."""
    if request.messages:
        turns = [{"role": "assistant", "content": reply}, {"role": "user", "content": text}]
        return with_messages(request, [*request.messages, *turns])
    so_far = (request.prompt + reply).rstrip("\n")
    return replace(request, prompt=f"{so_far}\n{text}", answers=(*request.answers, reply))


def answers_after(label: str, prompt: str) -> tuple[str, ...]:
    """The answers of a prompt in which each stands after a label, such as "Question:"."""
    return tuple(re.findall(rf"(?m)^{re.escape(label)} (.+)", prompt))


def content_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return "".join(part.get("text", "") if isinstance(part, dict) else str(part) for part in content)
    return str(content)


def text_of(message: Message) -> str:
    calls = [json.dumps(call.get("function"), ensure_ascii=False) for call in message.get("tool_calls") or ()]
    return "\n".join(filter(None, [content_of(message), *calls]))
