"""Where two queries differ, as spans of their own text. Aliases, case, quoting and free order are not differences.

>>> gold, prediction = "SELECT a, b FROM t WHERE c > 1", "select x.b, x.a from t as x where x.c >= 1"
>>> gold_spans, spans = differing_spans(gold, prediction, {"t": ["a", "b", "c"]})
>>> [gold[start:end] for start, end in gold_spans], [prediction[start:end] for start, end in spans]
(['>'], ['>='])
"""

from collections import Counter
from collections.abc import Hashable
from difflib import SequenceMatcher
from typing import NamedTuple

from sqlglot import exp

from workbench.errors import SqlParseError
from workbench.sql.columns import Names, pair_of
from workbench.sql.parse import parse
from workbench.sql.text import Lexeme, close_operators, lex

Span = tuple[int, int]

# Aligning takes time that grows with the square of the length. What differs past this many words is marked whole.
MAX_ALIGNED_WORDS = 1000

_CLAUSES = {"select", "from", "where", "group", "having", "order", "limit", "union", "intersect", "except"}
_SEPARATORS = {",", "and", "join", "on", "by"}
_OPTIONAL = {"as", "asc", "inner", "outer", ";"}
_SYNONYMS = {"<>": "!=", "==": "="}


class _Word(NamedTuple):
    meaning: Hashable
    start: int
    end: int


def differing_spans(gold: str, prediction: str | None, schema: Names) -> tuple[list[Span], list[Span]]:
    """The (start, end) character spans to mark in the gold and in the prediction. Any text will do, valid or not."""
    try:
        words = [_words(sql, *_names_by_position(close_operators(sql), schema)) for sql in (gold, prediction or "")]
    except SqlParseError:  # then both are read as bare words, or every column would seem to differ
        words = [_words(sql, {}, {}) for sql in (gold, prediction or "")]
    phrases = [_phrases(side) for side in words]
    shared = Counter(key for key, _ in phrases[0]) & Counter(key for key, _ in phrases[1])
    left, right = (_unshared(side, shared.copy()) for side in phrases)
    marked = set(left), set(right)
    one, other = ([word.meaning for word in side[:MAX_ALIGNED_WORDS]] for side in (left, right))
    for i, j, size in SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks():
        marked[0].difference_update(left[i : i + size])
        marked[1].difference_update(right[j : j + size])
    return _spans(words[0], marked[0]), _spans(words[1], marked[1])


def _words(sql: str, columns: dict[int, Hashable], skipped: dict[int, str]) -> list[_Word]:
    """The words that carry meaning. A column and its qualifier are one word; an alias being declared is none."""
    originals = lex(sql)
    words: list[_Word] = []
    qualifier_start = None
    for lexeme in lex(close_operators(sql)):
        # Positions are those of the text as given, where `> =` is two lexemes.
        first = last = next(originals, lexeme)
        if first.text != lexeme.text:
            last = next(originals, lexeme)
        if lexeme.kind == "comment" or lexeme.text.lower() in _OPTIONAL or skipped.get(lexeme.start) == "alias":
            continue
        if skipped.get(lexeme.start) == "qualifier" or (lexeme.text == "." and qualifier_start is not None):
            qualifier_start = first.start if qualifier_start is None else qualifier_start
            continue
        start, qualifier_start = first.start if qualifier_start is None else qualifier_start, None
        words.append(_Word(columns.get(lexeme.start) or _plain_meaning(lexeme), start, last.end))
    return words


def _names_by_position(sql: str, schema: Names) -> tuple[dict[int, Hashable], dict[int, str]]:
    columns: dict[int, Hashable] = {}
    skipped = {}
    for node in parse(sql, schema).find_all(exp.Identifier, exp.Literal):
        start, parent = node.meta.get("start", -1), node.parent
        if isinstance(node, exp.Literal) and node.is_string:
            columns[start] = "string", node.name
        elif isinstance(parent, exp.TableAlias) or node.arg_key == "alias":
            skipped[start] = "alias"
        elif isinstance(parent, exp.Column) and node.arg_key == "table":
            skipped[start] = "qualifier"
        elif isinstance(parent, exp.Column) and (pair := pair_of(parent, schema)):
            columns[start] = pair
    return columns, skipped


def _plain_meaning(lexeme: Lexeme) -> Hashable:
    if lexeme.kind == "string":
        return "string", lexeme.text[1:-1].replace("''", "'")
    return (lexeme.text[1:-1] if lexeme.kind == "quoted" else _SYNONYMS.get(lexeme.text, lexeme.text)).lower()


def _phrases(words: list[_Word]) -> list[tuple[Hashable, list[_Word]]]:
    """Outputs, tables and conditions, each with a key that is the same wherever in its clause it stands."""
    found: list[tuple[Hashable, list[_Word]]] = [("", [])]
    clauses: list[Hashable] = [""]  # one for each open parenthesis
    for word in words:
        if word.meaning == "(":
            clauses.append(clauses[-1])
        elif word.meaning == ")" and len(clauses) > 1:
            clauses.pop()
        if word.meaning in _CLAUSES:
            clauses[-1] = word.meaning
        # The order of sort keys matters, so they stay one phrase.
        if word.meaning in _CLAUSES or (word.meaning in _SEPARATORS and clauses[-1] != "order"):
            place = len(clauses), clauses[-1]
            found += [(place, [word]), (place, [])]
        else:
            found[-1][1].append(word)
    keyed: list[tuple[Hashable, list[_Word]]] = []
    for where, phrase in found:
        meanings = [word.meaning for word in phrase]
        keyed.append(((where, frozenset(meanings) if meanings[1:-1] == ["="] else tuple(meanings)), phrase))
    return keyed


def _unshared(phrases: list[tuple[Hashable, list[_Word]]], shared: Counter[Hashable]) -> list[_Word]:
    left = []
    for key, phrase in phrases:
        shared[key] -= 1
        if shared[key] < 0:
            left += phrase
    return left


def _spans(words: list[_Word], marked: set[_Word]) -> list[Span]:
    spans: list[Span] = []
    is_open = False
    for word in words:
        if word in marked:
            spans.append((spans.pop()[0] if is_open else word.start, word.end))
        is_open = word in marked
    return spans
