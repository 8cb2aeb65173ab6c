"""Changing a reply's text while keeping the tokens, and so the probabilities, of what stays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.models import Reply, Token


def continued(earlier: Reply, begun: str, rest: Reply) -> Reply:
    """The whole of a reply that went on from `begun`, which is mostly the start of an earlier one."""
    return replace(rest, text=begun + rest.text, tokens=respliced(earlier, begun).tokens + rest.tokens)


def respliced(reply: Reply, text: str) -> Reply:
    """A reply with other text. The tokens it shares at either end stay; what lies between has no probability."""
    head = _tokens_within(reply.tokens, text, str.startswith, str.removeprefix)
    between = text[sum(len(token.text) for token in head) :]
    tail = _tokens_within(reply.tokens[len(head) :][::-1], between, str.endswith, str.removesuffix)[::-1]
    between = between[: len(between) - sum(len(token.text) for token in tail)]
    return replace(reply, text=text, tokens=(*head, *([Token(between, math.nan)] if between else []), *tail))


def _tokens_within(
    tokens: Sequence[Token], text: str, has: Callable[[str, str], bool], remove: Callable[[str, str], str]
) -> list[Token]:
    kept = []
    for token in tokens:
        if token.text.strip("\n;") and not has(text, token.text):
            break
        if has(text, token.text):
            kept.append(token)
            text = remove(text, token.text)
    return kept
