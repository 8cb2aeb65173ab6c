"""A teacher's Markdown, with the signs of prices and of SQL kept from turning into formulas, italics or tags."""

import re

_KEPT = (
    r"(?P<ticks>`+)[\s\S]*?(?P=ticks)",
    r"^~~~[\s\S]*?^~~~",
    r"(?:\A|(?<=\n\n))(?:(?: {4}|\t).*\n?)+",  # indented code
    r"\\\\?[^\w\s]",  # escaped by the teacher
    r"https?://[^\s<>]+",
    # A formula has a sign of TeX or is one letter. Between single $ it starts and ends without a space.
    r"\$\$(?=[^$]*[\\^_{=])[^$]+\$\$",
    r"(?<![\w'])\$(?:[A-Za-z]|(?=[^$\n]*[\\^_{=])[^$\s'][^$\n]*(?<!\s))\$(?![\d'])",
    r"</?(?:a|b|br|code|details|div|em|h\d|hr|i|img|kbd|li|ol|p|pre|span|strong|sub|summary|sup|t[dhr]|table|u|ul"
    r"|t(?:head|body)|center|font|blockquote)\b(?:\s+[\w-]+=[^<>]*)?\s*/?>",
)
_LITERAL = (
    r"\$",
    r"(?<=\()\*(?=\))|(?<=\w)\*(?=\w)",  # count(*) and price*quantity
    r"(?<!\w)'[^'\s]*[_*][^'\s]*'",  # a pattern for LIKE
    r"<(?=[A-Za-z/])(?![^<>\s]*[:@][^<>\s]*>)",  # but not <https://…>
)
_PARTS = re.compile(f"{'|'.join(_KEPT)}|(?P<literal>{'|'.join(_LITERAL)})", re.MULTILINE)


def as_written(text: str) -> str:
    r"""Escape those signs, outside code and real formulas.

    >>> print(as_written("Use count(*) on `$a`, as in $n^2$, above $2."))
    Use count(\*) on `$a`, as in $n^2$, above <span>\$</span>2.
    """
    return _PARTS.sub(lambda part: _escaped(part[0]) if part["literal"] else part[0], text)


def _escaped(text: str) -> str:
    # Some viewers look for formulas after the backslash is gone, but none looks across a tag.
    return re.sub(r"[_*]", r"\\\g<0>", text).replace("<", "&lt;").replace("$", r"<span>\$</span>")
