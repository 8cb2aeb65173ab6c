"""Carrying the change of one step into a later step or the question: word by word where that is safe, else by a model.

>>> merged("List the shops in Oslo, oldest first.", Change("Find the shops in Oslo.", "Find the shops in Bergen."))
'List the shops in Bergen, oldest first.'
>>> merged("List the Norwegian shops.", Change("Find the shops in Norway.", "Find the shops in Peru.")) is None
True
"""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from workbench.annotation.steps import single_line
from workbench.methods.prompts import send
from workbench.methods.replies import without_thinking
from workbench.methods.task import Ask
from workbench.methods.templating import fill
from workbench.models import Request
from workbench.models.chat import answers_after

_WORD = re.compile(r"\s*(?:\w+(?:['’.,:-]\d+|['’-]\w+)*|\S)")
_JOINING = ("and", "or", "but")
_PRONOUNS = ("who", "that", "which")
_VERBS = frozenset("is are was were has have had do does did".split())
_INSTRUCTION = "You rewrite questions. Reply with the new question alone, on one line."
_TOKENS_TO_SPARE = 60


class Change(NamedTuple):
    """`old` is empty for a step that was added, and `new` for one that was deleted."""

    old: str
    new: str
    dropped_column: str = ""  # in place of both: a column that is no longer to be used, or the test of it

    @property
    def added(self) -> list[str]:
        return [word for word in plain_words(self.new) if word not in plain_words(self.old)]

    @property
    def removed(self) -> list[str]:
        return Change(self.new, self.old).added

    def is_in(self, text: str) -> bool:
        """Whether a text has all the new words and none of the old."""
        words = set(plain_words(text))
        return words >= set(self.added) and not words & set(self.removed)


def plain_words(text: str) -> list[str]:
    return [word for word in _keys(_words(text)) if word[0].isalnum()]


def extends(later: str, earlier: str) -> bool:
    """Whether a step repeats an earlier one, perhaps with another opening word, and adds to it."""
    rest = iter(plain_words(later))
    return len(wanted := plain_words(earlier)[1:]) > 0 and all(word in rest for word in wanted)


def merged(text: str, change: Change) -> str | None:
    """The text with the same words changed; None unless each run of them stands in it once, beside its neighbour."""
    if not change.old or not change.new:
        return None
    old, new, words = _words(change.old), _words(change.new), _words(text)
    old_keys, keys = _keys(old), _keys(words)
    if old_keys == keys:
        return change.new
    edits = []
    for operation, start, end, new_start, new_end in SequenceMatcher(None, old_keys, _keys(new), False).get_opcodes():
        if operation == "equal":
            continue
        if (at := _place(old_keys, start, end, keys)) is None:
            return None
        stop = at + end - start
        if operation == "delete" and stop < len(keys) and keys[stop] in _JOINING:
            # Of two conditions, "who live in Leeds and are 25", the second takes over the first one's pronoun.
            if keys[at] not in _PRONOUNS or not _VERBS.intersection(keys[stop + 1 : stop + 2]):
                return None
            at, stop = at + 1, stop + 1
        edits.append((at, stop, new[new_start:new_end]))
    edits.sort(reverse=True)
    if any(before[1] > after[0] for after, before in pairwise(edits)):
        return None
    for start, end, replacement in edits:
        words[start:end] = replacement
    return "".join(words).strip() + text[len(_unclosed(text)) :]


def rewritten(text: str, change: Change, model: Ask) -> str | None:
    """The model's version of the text after the change; None if its reply is no such thing, or drops another number."""
    prompt = fill("rewrite", question=text, change=change)
    room = (len(text) + len(change.new)) // 2 + _TOKENS_TO_SPARE
    hints = (f" {text}\n", f" {change.new}\n")
    answers = answers_after("New question:", prompt)
    request = Request(prompt, room, ("\n\n",), hints=hints, instruction=_INSTRUCTION, answers=answers)
    reply = send(model, request, "Carry the edit", "edit")
    line = without_thinking(reply.text).strip().partition("\n")[0]
    line = re.sub(r"^\W*new question\W*", "", line, flags=re.I).strip()
    is_code = re.match(r"```|SELECT |WITH |\d+\. |#", line)
    numbers = {word for word in plain_words(text) if word[0].isdigit()} - set(plain_words(change.old))
    has_lost_the_rest = not change.dropped_column and not numbers <= set(plain_words(line))
    return single_line(line) if line and not (is_code or has_lost_the_rest or reply.cut_off) else None


def _place(old: list[str], start: int, end: int, words: list[str]) -> int | None:
    """Where `old[start:end]` stands in `words`. It takes one neighbour to place words, and two to place a gap."""
    if start < end and len(_occurrences(old[start:end], words)) != 1:
        return None
    reach = 1 if start < end else 2
    for before, after in ((reach, 0), (0, reach)):
        if start >= before and end + after <= len(old):
            found = _occurrences(old[start - before : end + after], words)
            if len(found) == 1:
                return found[0] + before
    return None


def _occurrences(run: list[str], words: list[str]) -> list[int]:
    return [at for at in range(len(words)) if words[at : at + len(run)] == run]


def _unclosed(text: str) -> str:
    return text.rstrip(" .?!")


def _words(text: str) -> list[str]:
    """Each with the space before it."""
    return _WORD.findall(f" {_unclosed(text).strip()}")


def _keys(words: list[str]) -> list[str]:
    return [word.strip().lower() for word in words]
