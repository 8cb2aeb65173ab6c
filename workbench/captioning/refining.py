"""AST-ICL's loop for writing reference captions: generate three, review each, and refine those that are faulted.

Each stage has calls of its own. Asked for all three in one object, a small model copies its captions.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from workbench.annotation.steps import single_line
from workbench.captioning.captions import shown_sql
from workbench.errors import ModelError
from workbench.methods.prompts import send
from workbench.methods.replies import without_thinking
from workbench.methods.templating import fill
from workbench.methods.transcript import Transcript
from workbench.models import Request
from workbench.models.chat import answers_after

STAGES = ("init", "feedback", "final")
CAPTIONS = 3
ATTEMPTS = 3

_TOKENS = 400
_CHAT_INSTRUCTION = "Reply with one JSON object, in the form of your earlier replies."


class _Field(NamedTuple):
    schema: Mapping[str, Any]
    in_words: str


_TEXT = _Field({"type": "string", "minLength": 3, "maxLength": 300}, "a text")
_TEXTS = _Field(
    {"type": "array", "items": _TEXT.schema, "minItems": CAPTIONS, "maxItems": CAPTIONS}, f"a list of {CAPTIONS} texts"
)
_TRUTH = _Field({"type": "boolean"}, "true or false")


@dataclass(frozen=True)
class Refinement:
    init: list[str]
    feedback: list[str]
    faulted: list[bool]
    final: list[str]  # a caption that was not faulted stands as it was


def refine(sql: str, model: Transcript) -> Refinement:
    """A reply that is not in the layout is asked for again, with the reason. Raises ModelError if none is."""
    sql = shown_sql(sql)

    def ask(template: str, fields: Mapping[str, _Field], **values: str) -> list[Any]:
        prompt, problem = fill(template, sql=sql, **values), ""
        grammar = _grammar(fields) if model.follows_grammars else ""
        request = Request("", _TOKENS, ("\nSQL:",), grammar, instruction=_CHAT_INSTRUCTION)
        request = replace(request, answers=answers_after("JSON:", prompt))
        for _ in range(ATTEMPTS):
            reply = send(model, replace(request, prompt=f"{prompt}JSON:"), stage=template)
            try:
                return _read(reply.text, fields)
            except ValueError as error:
                problem = str(error)
                prompt += f"Note: an earlier answer was rejected, because {problem}.\n"
        raise ModelError(f"No usable captions came in {ATTEMPTS} attempts: {problem}.")

    (init,) = ask("draft", {"questions": _TEXTS})
    # Without a list to check against, a small model invents a fault in nearly every caption.
    reviews = [ask("review", {"needs": _TEXT, "review": _TEXT, "faulted": _TRUTH}, question=text)[1:] for text in init]
    final = [
        ask("refine", {"mended": _TEXT}, question=text, review=review)[0] if is_faulted else text
        for text, (review, is_faulted) in zip(init, reviews, strict=True)
    ]
    feedback, faulted = map(list, zip(*reviews, strict=True))
    return Refinement(init, feedback, faulted, final)


def is_copy(initial: str, refined: str) -> bool:
    """Case and punctuation aside.

    >>> is_copy("How many dogs?", "how many dogs.")
    True
    """
    return re.findall(r"\w+", initial.lower()) == re.findall(r"\w+", refined.lower())


def _grammar(fields: Mapping[str, _Field]) -> str:
    schema = {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "required": list(fields),
        "additionalProperties": False,
        "x-guidance": {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False},
    }
    return f'start: " " reply\nreply: %json {json.dumps(schema)}'


def _read(reply: str, fields: Mapping[str, _Field]) -> list[Any]:
    """Raises ValueError with what is wrong, in words that the model can be told."""
    text = without_thinking(reply)
    start = re.search(r'\{\s*"', text)
    try:
        content, _ = json.JSONDecoder().raw_decode(text, start.start() if start else 0)
    except (ValueError, RecursionError):
        raise ValueError("it was not a complete JSON object") from None
    values = [_value(content.get(name) if isinstance(content, dict) else None, each) for name, each in fields.items()]
    for (name, field), value in zip(fields.items(), values, strict=True):
        if value is None:
            raise ValueError(f'"{name}" was not {field.in_words}')
    return values


def _value(given: Any, field: _Field) -> Any:
    if field is _TEXTS:
        texts = [_value(each, _TEXT) for each in given] if isinstance(given, list) else []
        return texts if len(texts) == CAPTIONS and all(texts) else None
    if field is _TEXT:
        return single_line(given) if isinstance(given, str) and given.strip() else None
    return given if isinstance(given, bool) else None
