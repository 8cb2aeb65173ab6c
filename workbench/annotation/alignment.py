"""Which words of a question speak of which part of its query."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from workbench.annotation.partial_queries import Part

_NUMBER_WORDS = {
    **{word: str(value) for value, word in enumerate("zero one two three four five six seven eight nine ten".split())},
    **{"once": "1", "twice": "2", "single": "1", "multiple": "1"},
}
_AGGREGATE_CUES: dict[type, str] = {
    exp.Count: "many numbers? count counts total amount",
    exp.Avg: "average mean avg",
    exp.Sum: "total sum many much combined",
    exp.Max: "max maximum highest largest greatest most biggest longest latest oldest top",
    exp.Min: "min minimum lowest smallest least shortest earliest youngest cheapest",
}
_SUPERLATIVE = (
    r"most least top max maximum min minimum best worst first last (?!interest|guest|request|contest)\w{2,}est"
)
_SORTING = r"order(ed|ing)? sort(ed|ing)? ascending descending alphabetic\w* lexicograph\w* increasing decreasing"
_NEGATION = r"no not never without except neither nor \w+n't non excluding"
_COMPARISON = r"than above below over under after before least most more less fewer greater \w+er between exceed\w*"


class Word(NamedTuple):
    text: str
    start: int
    end: int


def words_of(question: str) -> list[Word]:
    """Lower-case words, and the punctuation that can end a phrase."""
    pattern = r"\w+(?:['.:-]\w+)*|[,;]|[.?!](?=\s|$)"
    return [Word(match[0].lower(), *match.span()) for match in re.finditer(pattern, question)]


def name_words(name: str) -> list[str]:
    """`Date_of_Birth` and `dateOfBirth` as words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def naming(names: Iterable[str], words: Sequence[Word]) -> set[int]:
    """Positions of the words that say a word of one of the names, plural or not."""
    stems = {_stem(word) for name in names for word in name_words(name)} - {"of", "in", "the", "to", "is", "a", "by"}
    return {at for at, word in enumerate(words) if any(_alike(_stem(word.text), stem) for stem in stems)}


def has_word(word: Word, words: Sequence[Word]) -> bool:
    """Whether it is among them, plural or not."""
    return any(_alike(_stem(word.text), _stem(other.text)) for other in words)


def anchors(part: Part, words: Sequence[Word], said_elsewhere: set[int]) -> set[int]:
    """Positions of the words that show a part is being asked for; empty when the question only implies it."""
    node = part.node
    named = naming((column.name for column in node.find_all(exp.Column)), words)
    if part.kind == "item":
        cues = [_matching(_AGGREGATE_CUES.get(type(call), ""), words) for call in node.find_all(exp.AggFunc)]
        return {min(found) for found in (*cues, named - said_elsewhere or named) if found}
    if part.kind == "grouping":
        return _matching("each every per", words)
    if part.kind == "ordering":
        has_limit = node.parent is not None and node.parent.args.get("limit")
        return _matching(_SUPERLATIVE if has_limit else _SORTING, words)
    values = {at for literal in node.find_all(exp.Literal) for at in _saying(literal.name, words)}
    is_negated = node.find(exp.Not, exp.NEQ) or (part.kind == "branch" and isinstance(node.parent, exp.Except))
    if is_negated and (negations := _matching(_NEGATION, words)):
        return values | {max((at for at in negations if at <= min(values, default=at)), default=min(negations))}
    if values or part.kind == "branch":
        return values
    return (named - said_elsewhere) | _matching(f"{_COMPARISON} {_SUPERLATIVE}", words) - said_elsewhere


def _saying(value: str, words: Sequence[Word]) -> set[int]:
    wanted = [word.text for word in words_of(value.replace("%", " "))]
    said = [_NUMBER_WORDS.get(word.text, word.text) for word in words]
    for start in range(len(words) - len(wanted) + 1):
        pairs = zip(wanted, said[start:], words[start:], strict=False)
        if wanted and all(one in (other, word.text) or _alike(_stem(one), _stem(other)) for one, other, word in pairs):
            return set(range(start, start + len(wanted)))
    return set()


def _matching(patterns: str, words: Sequence[Word]) -> set[int]:
    return {at for at, word in enumerate(words) if re.fullmatch("|".join(patterns.split()), word.text)}


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w\w)(ies|y|es|e|(?<!s)s)$", "", word.removesuffix("'s"))


def _alike(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return one == other or (len(shorter) >= 4 and shorter.isalpha() and longer.startswith(shorter))
