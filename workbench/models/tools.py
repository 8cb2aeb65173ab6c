"""Tools: their schemas, and the calls that a model makes of them."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from workbench.errors import InputError
from workbench.models.chat import content_of
from workbench.models.protocol import Message, Reply, Request, ToolCall

Tool = Callable[..., Any] | Mapping[str, Any]

_JSON_CALL = re.compile(r'\{\s*"(?:name|arguments|parameters)"')
_XML_CALL = re.compile(r"<function=([^>\n]+)>(.*?)</function>", re.S)
_XML_ARGUMENT = re.compile(r"<parameter=([^>\n]+)>\n?(.*?)\n?</parameter>", re.S)


def schema_of(tool: Tool) -> dict[str, Any]:
    """A tool in OpenAI's form. A function is described by its name, its docstring and its parameters' types."""
    if isinstance(tool, Mapping) and ("type" in tool or "name" in tool):
        return dict(tool) if "type" in tool else {"type": "function", "function": dict(tool)}
    from pydantic import PydanticUserError, TypeAdapter

    if not inspect.isroutine(tool):
        raise InputError(f"A tool is a function or a schema, not {tool!r:.80}.")
    try:
        parameters = TypeAdapter(cast(Any, tool)).json_schema()
    except (PydanticUserError, NameError) as error:
        raise InputError(f"The parameters of the tool {tool.__name__} cannot be written as JSON: {error}") from None
    properties = {name: _untitled(each) for name, each in parameters["properties"].items()}
    described = {"name": tool.__name__, "description": inspect.getdoc(tool) or ""}
    return {"type": "function", "function": described | {"parameters": parameters | {"properties": properties}}}


def with_tool_calls(reply: Reply, request: Request, given: Iterable[Mapping[str, Any]] = ()) -> Reply:
    """Adds the calls that a server has `given` in OpenAI's form, or else those that stand in the reply's text."""
    names = [tool["function"]["name"] for tool in request.tools if "function" in tool]
    found = list(given) or [{"function": each} for each in _written_calls(reply.text, names)]
    calls = []
    for number, call in enumerate(found):
        name, arguments = call["function"].get("name", ""), arguments_of(call["function"])
        if arguments is None:
            reply = replace(reply, warning="A tool call was left out, as its arguments were not a JSON object.")
            continue
        # The next request holds the id, so it must come out the same again for the cache to answer.
        own_id = hashlib.sha256(f"{request.key('')} {number}".encode()).hexdigest()[:9]
        extra = {key: value for key, value in call.items() if key not in ("id", "type", "index", "function") and value}
        calls.append(ToolCall(call.get("id") or own_id, name, arguments, extra))
    return replace(reply, tool_calls=tuple(calls))


def call_grammar(tools: Iterable[Mapping[str, Any]]) -> str:
    """The grammar of one call of any of the tools, as JSON."""
    style = {"x-guidance": {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}}
    calls = []
    for function in (tool["function"] for tool in tools):
        start = json.dumps({"name": function["name"]})[:-1] + ', "arguments": '
        schema = function.get("parameters", {"type": "object"}) | style
        calls.append(f'{json.dumps(start)} %json {json.dumps(schema)} "}}"')
    return f"start: {' | '.join(calls)}"


def add_pieces(calls: list[dict[str, Any]], pieces: Iterable[Mapping[str, Any]]) -> None:
    """Join the pieces in which a server streams its tool calls. Some servers give every call the same index."""
    for piece in pieces:
        function = piece.get("function") or {}
        same = [call for call in calls if call.get("index") == piece.get("index")]
        if piece.get("id"):
            same = [call for call in same if call.get("id") == piece["id"]]
        elif function.get("name"):
            same = [call for call in same if not call["function"].get("name")]
        if not same:
            calls.append({**piece, "function": dict(function)})
            continue
        joined = same[-1]["function"]
        joined["name"] = joined.get("name") or function.get("name")
        joined["arguments"] = (joined.get("arguments") or "") + (function.get("arguments") or "")


def arguments_of(function: Mapping[str, Any]) -> dict[str, Any] | None:
    arguments: Any = function.get("arguments") or function.get("parameters") or {}
    with suppress(TypeError, ValueError, RecursionError):
        arguments = json.loads(arguments)
    return arguments if isinstance(arguments, dict) else None


def without_repeated_calls(message: Message) -> Message:
    """Calls that were read from a reply's text go back as that text, as the server does not know their form."""
    names = [call["function"]["name"] for call in message.get("tool_calls") or () if "function" in call]
    if any(_written_calls(content_of(message), names)):
        return {name: value for name, value in message.items() if name != "tool_calls"}
    return message


def _written_calls(text: str, names: Collection[str]) -> Iterator[dict[str, Any]]:
    """As JSON, which most open models write, or as Qwen's XML. Outside a tag, only a known name makes a call."""
    if not names:
        return
    end = 0
    for start in (match.start() for match in _JSON_CALL.finditer(text)):
        with suppress(ValueError, RecursionError):
            if start >= end:
                call, end = json.JSONDecoder(strict=False).raw_decode(text, start)
                is_tagged = text[:start].rstrip().endswith("<tool_call>")
                if isinstance(call.get("name"), str) and (call["name"] in names or is_tagged):
                    yield call
    for name, body in _XML_CALL.findall(text):
        yield {"name": name, "arguments": {key: _typed(value) for key, value in _XML_ARGUMENT.findall(body)}}


def _typed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _untitled(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != "title"}
