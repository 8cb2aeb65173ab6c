"""Whether the sub-questions of a decomposition say something, and say what their columns do."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from sqlglot import exp

from workbench.sql.clauses import branches
from workbench.sql.columns import Names, Pair, columns_used

_SHORTEST_SHARED_WORD = 4


def fault_in_words(asked: list[str], question: str) -> str:
    words = [" ".join(re.findall(r"\w+", text.casefold())) for text in asked]
    for number, own in enumerate(words, 1):
        if not any(map(str.isalpha, own)):
            return f"step {number} has no sub-question. Say in words what it asks."
        if own in words[: number - 1]:
            return f"step {number} asks what an earlier step asked. Each step adds something."
    shared = SequenceMatcher(None, "|".join(words), question.casefold(), autojunk=False).find_longest_match()
    return "" if shared.size >= _SHORTEST_SHARED_WORD else "your sub-questions use no word of the question."


def misplaced_column(asked: list[str], step_of: dict[Pair, int], target: exp.Query, names: Names) -> str:
    """A column belongs to the first step that names its value or, if it is shown, the column itself.

    Where no step has those words, the student has used others, and any step will do.
    """
    said = [f" {_stems(text)} " for text in asked]
    values = _values(target, names)
    shown = {pair for output in branches(target)[0].expressions for pair in columns_used(output, names)}

    def naming(texts: list[str]) -> list[int]:
        cues = [f" {stems} " for text in texts if (stems := _stems(text))]
        return [number for number, own in enumerate(said, 1) if any(cue in own for cue in cues)]

    for pair, step in step_of.items():
        table, column = pair
        cues = values[pair] if naming(values[pair]) else [column] if pair in shown else []
        steps = naming(cues)
        # Words that could mean another of a step's columns say nothing about this one.
        for other in step_of.keys() - {pair}:
            if {*map(_stems, cues)} & {*map(_stems, [other[1], *values[other]])}:
                steps = [number for number in steps if number != step_of[other] or number == step]
        # "Which products are footwear?" asks for their names without the word.
        is_implied = cues == [column] and step in naming([table]) and step < min(steps, default=0)
        if steps and step != steps[0] and not is_implied:
            return f"step {step} lists {table}.{column}, and it is step {steps[0]} that first asks about that."
    return ""


def _values(target: exp.Query, names: Names) -> dict[Pair, list[str]]:
    """The constants that each column is compared with."""
    found = defaultdict[Pair, list[str]](list)
    for predicate in target.find_all(exp.Predicate):
        for pair in () if predicate.find(exp.Select) else columns_used(predicate, names):
            found[pair] += [side.name for side in predicate.iter_expressions() if isinstance(side, exp.Literal)]
    return found


def _stems(text: str) -> str:
    """`FirstName`, `first_name` and "first names" come out alike."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    return " ".join(re.sub(r"ies$", "y", word).removesuffix("s") for word in words)
