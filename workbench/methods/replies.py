"""Finding the query in whatever a model wrote.

>>> extract_sql("Here you go:\\n```sql\\nSELECT name\\nFROM author;\\n```")
'SELECT name FROM author'
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any, NamedTuple

from workbench.errors import InputError
from workbench.models import Reply
from workbench.sql.statements import CLOSING_MARK, JOINING_WORDS, MAX_STATEMENTS, Statement, in_prose, in_script, parses
from workbench.sql.text import lex

MAX_REPLY_CHARACTERS = 1_000_000
CONCLUSION = "# Thus, the answer for the question is:"
CONCLUSION_LINE = re.compile(r"^[#* \t]*Thus,? the answer\b[^:\n]*:?", re.I | re.M)

_LONGEST_INTRODUCTION = 2_000
_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.I)
_THINKING_START = re.compile(r"<(?:think|thinking|reasoning)>", re.I)
_NEXT_EXAMPLE = re.compile(r"^(?:#+ *Question:|#+ *\w+ SQL tables|CREATE TABLE )", re.M)
_FENCE = re.compile(
    r"(?:`{3,}|~{3,})(?:[ \t]*[\w+-]*[ \t]*\r?\n(?<!SELECT\n)(?<!WITH\n)|(?i:sql(?:ite)?) )?"
    r"(.*?)(?:(?:`{3,}+|~{3,}+)(?=[ \t.]*\r?(?:\n|\Z))|\n```(?= \w+ )|\Z)",
    re.S,
)
_JSON_START = re.compile(r"(?:^|:|```\w*)[ \t\[]*(?=\{\s*\")", re.M)
_TAG = r"(?:\[SQL\]|(?i:<(?:sql|query|answer)>))"
_TAGGED = re.compile(rf"{_TAG}((?:(?!{_TAG}).)*?)[\[<]/\w+[\]>]", re.S)
_SET_UP = re.compile(r'CREATE TABLE (?:IF NOT EXISTS )?(?:"[^"]+"|[^\s(]+) ?\(|DROP TABLE IF', re.I)

# What the words before a statement say about it.
_ASIDE = re.compile(
    r"(?:^|[.!] )\W*(?:alternative|another\b|or\b|optional|bonus|also\b|in case|if\b[^.\n]*:\s*\Z"
    r"|to [^.\n]*\b(?:instead|too|as well)\b|to (?:verify|check|test)\b)"
    r"|\b(?:(?:if|should) your?|(?:could|can|might|may|to) also|equivalent|common mistake)\b",
    re.I | re.M,
)
_EXPLAINS = re.compile(
    r"\b(?:explanation|breakdown|(?:how|why) (?:it|this) works|the subquery|inner query|example)\b"
    r"|^\W*(?:to|for|note|tip)\b",
    re.I | re.M,
)
_SETTLES = re.compile(
    r"\b(?:final|correct(?:ed|ion)|(?:correct|full|complete|whole|updated|revised) (?:sql|query|version)|fix(?:ed)?"
    r"|mistake|wrong|incorrect|fails|wait|actually|should be|becomes|together|the answer|therefore|thus)\b"
    r"|^\W*(?:sql|answer)\W*\Z",
    re.I | re.M,
)
_PRESENTS = re.compile(r"\A\W*\Z|\b(?:sure|here|following|below|use|answer|solution|query|sql)\b[^.\n]*\W*\Z", re.I)
_IS_A_STEP = re.compile(
    r"(?:^|\. )\W*(?:\d+[.)] |step \d+\.?|sub-?q|draft|first|start|begin|next|then|now)[^.\n]*\W*\Z"
    r"|\b(?:we|i|s) first\b[^.]*\W*\Z",
    re.I | re.M,
)
_NUMBERED_STEP = re.compile(r"^\W*step \d", re.I | re.M)


class _Found(NamedTuple):
    statement: Statement
    introduction: str  # the last words since the statement before it
    after: str  # the rest of the reply

    @property
    def last_paragraph(self) -> str:
        return self.introduction.rpartition("\n\n")[2]


def extract_sql(reply: str | None) -> str | None:
    """The reply's query on one line, without comments or a closing semicolon; None when it holds no query."""
    found = _answer(reply or "")
    return found.statement.sql if found and not found.statement.writes else None


def finished_sql(reply: Reply) -> str | None:
    """Like `extract_sql`, but a reply that was cut off gives its query only if it had plainly got past it."""
    found = _answer(reply.text)
    if not found or found.statement.writes or (reply.cut_off and not _is_finished(found)):
        return None
    return found.statement.sql


def why_no_sql(reply: str | None) -> str:
    """Why `extract_sql` takes no query from a reply, in a sentence; empty if there is no particular reason."""
    found = _answer(reply or "")
    if found and found.statement.writes:
        return "The reply's SQL writes to the database. Only a query that reads is run."
    return ""


def without_thinking(reply: str) -> str:
    """What follows the last reasoning block. A block that was never closed holds no answer."""
    reply = reply[max((end.end() for end in _outside_queries(_THINKING_END, reply)), default=0) :]
    return _cut_before(_THINKING_START, reply)[0].removeprefix("\ufeff")


def first_example(reply: str) -> str:
    """A reply up to where the model ran on into an example of its own. An echo of the prompt is passed over."""
    return next((example for example in _examples(reply) if re.search(r"^\W*(?:\w+ )?\d|SELECT", example, re.M)), "")


def _examples(reply: str) -> list[str]:
    return _cut_before(_NEXT_EXAMPLE, reply)


def _cut_before(pattern: re.Pattern[str], text: str) -> list[str]:
    starts = [0, *(match.start() for match in _outside_queries(pattern, text)), len(text)]
    return [text[start:end] for start, end in pairwise(starts)]


def _outside_queries(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    """A mark means nothing in a string or a comment of a fenced query."""
    matches = list(pattern.finditer(text))
    for fence in islice(_FENCE.finditer(text), MAX_STATEMENTS) if matches else ():
        if pattern.search(fence[1]) and any(parses(each.sql) for each in in_script(fence[1])):
            quiet = [each for each in lex(fence[1]) if each.kind in ("comment", "string", "quoted")]
            for lexeme in quiet[:MAX_STATEMENTS]:
                matches = [each for each in matches if not lexeme.start < each.end() - fence.start(1) <= lexeme.end]
    return matches


def _answer(reply: str) -> _Found | None:
    """The statement that a reply means. Tables that it only creates are an echo of the prompt, if a query follows."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InputError(f"The reply has {len(reply):,} characters; at most {MAX_REPLY_CHARACTERS:,} can be read.")
    examples, set_up = _examples(without_thinking(reply)), None
    for number, example in enumerate(examples[:MAX_STATEMENTS], 1):
        conclusion = CONCLUSION_LINE.search(example)
        # The concluding line repeats the question, which may read like SQL, so it counts only in capitals.
        same_line, _, below = example[conclusion.end() :].partition("\n") if conclusion else ("", "", "")
        concluded = f"{same_line}\n{below}" if re.match(r"\W*(SELECT|WITH|```)", same_line) else below
        if found := _chosen(concluded, is_concluded=True) or _chosen(example):
            if not _SET_UP.match(found.statement.sql):
                return found._replace(after=found.after + "".join(examples[number:]))
            set_up = found
    return set_up


def _chosen(text: str, is_concluded: bool = False) -> _Found | None:
    """Statements in fences come before those in JSON, those on lines of their own, and those within a sentence."""
    loose = _without_set_up(in_prose(text))
    alone = [each for each in loose if each.stands_alone]
    # A model that continues a document gives its answer at once. What follows is its running on.
    if alone and not re.search("```|~~~" if is_concluded else r"\S", text[: alone[0].start]):
        return _Found(alone[0], "", text[alone[0].end :])
    blocks = list(_in_blocks(_FENCE, text)) or list(_in_blocks(_TAGGED, text)) or list(_in_json(text))
    above = [each for each in loose if blocks and each.end < blocks[0].start]
    above = [each for each in above if each.stands_alone] or above
    if above and _is_added(*_introduced([above[-1], blocks[0]], text)):
        blocks = above + blocks
    chosen = None
    for found in islice(_introduced(blocks or alone or loose, text), 1 if is_concluded else None):
        if chosen is None or _replaces(chosen, found):
            chosen = found
    return chosen


def _introduced(statements: Iterable[Statement], text: str) -> Iterator[_Found]:
    end = 0
    for statement in statements:
        introduction = re.sub(r"(?:```+|~~~+)\w*", "", text[end : statement.start]).strip()
        yield _Found(statement, introduction[-_LONGEST_INTRODUCTION:], text[statement.end :])
        end = statement.end


def _replaces(earlier: _Found, later: _Found) -> bool:
    """Whether a reply works up to the later statement, rather than having given its answer."""
    if _SET_UP.match(earlier.statement.sql):
        return True
    if _is_added(earlier, later):
        return False
    if _SETTLES.search(later.last_paragraph) or _is_the_next_step(earlier, later):
        return True
    old, new = _words(earlier.statement), _words(later.statement)
    if new in old or _ASIDE.search(later.introduction):
        return False
    if new.find(old) > 0:
        return True
    if _EXPLAINS.search(later.introduction):
        return False
    return bool(_IS_A_STEP.search(earlier.introduction)) or not _PRESENTS.search(earlier.introduction)


def _is_added(earlier: _Found, later: _Found) -> bool:
    """Whether the later statement is an aside, a sample table, or a part of the earlier that is quoted."""
    is_an_aside = _ASIDE.search(later.last_paragraph) and not _is_the_next_step(earlier, later)
    is_a_part = _words(earlier.statement).find(_words(later.statement)) > 0
    return bool(is_an_aside or is_a_part or _SET_UP.match(later.statement.sql))


def _is_the_next_step(earlier: _Found, later: _Found) -> bool:
    return all(_NUMBERED_STEP.search(each.introduction) for each in (earlier, later))


def _words(statement: Statement) -> str:
    return f" {' '.join(lexeme.text.lower() for lexeme in lex(statement.sql))} "


def _is_finished(found: _Found) -> bool:
    """Whether something other than SQL follows the query, and the reply was not on its way to another."""
    after = found.after.lstrip()
    sentence = re.match(r"([A-Z][a-z]+)\W+\w", after)
    is_closed = (
        CLOSING_MARK.match(after)
        or _NEXT_EXAMPLE.match(after)
        or found.after.startswith(("`", "}"))
        or (sentence and sentence[1].upper() not in JOINING_WORDS)
    )
    is_a_step = _IS_A_STEP.search(found.introduction) or _NUMBERED_STEP.search(found.introduction)
    last_words = _examples(after)[0].rstrip().rpartition("\n\n")[2][-_LONGEST_INTRODUCTION:]
    goes_on = (is_a_step and not _SETTLES.search(found.last_paragraph)) or _SETTLES.search(last_words)
    return bool(is_closed) and not goes_on and parses(found.statement.sql)


def _without_set_up(statements: Iterable[Statement]) -> list[Statement]:
    """Models like to create and fill a sample table before they query it."""
    statements = list(statements)
    queries = [each for each in statements if not each.writes]
    return queries if queries and _SET_UP.match(statements[0].sql) else statements


def _in_blocks(block: re.Pattern[str], text: str) -> Iterator[Statement]:
    """The first statement of each block."""
    for match in islice(block.finditer(text), MAX_STATEMENTS):
        for sql, start, end, _ in _without_set_up(in_script(match[1]))[:1]:
            yield Statement(sql, match.start(1) + start, match.start(1) + end)


def _in_json(text: str) -> Iterator[Statement]:
    """For each JSON object, the statement under the key that best says "the answer"."""
    end = 0
    for match in islice(_JSON_START.finditer(text), MAX_STATEMENTS):
        with suppress(ValueError, RecursionError):
            if match.end() >= end:
                content, end = json.JSONDecoder(strict=False).raw_decode(text, match.end())
                texts = sorted(
                    _texts(content), key=lambda each: ("final" in each[0], "sql" in each[0], "query" in each[0])
                )
                for found in islice(filter(None, (_in_value(value) for _, value in texts[::-1][:MAX_STATEMENTS])), 1):
                    yield Statement(found.sql, match.end(), end - 1)


def _in_value(text: str) -> Statement | None:
    whole = next(in_script(text), None)
    if whole and not text[: whole.start].strip():
        return whole
    found = _chosen(text)
    return found.statement if found else None


def _texts(content: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(content, str):
        yield key.lower(), content
    elif isinstance(content, dict | list):
        for name, value in content.items() if isinstance(content, dict) else ((key, each) for each in content):
            yield from _texts(value, name)
