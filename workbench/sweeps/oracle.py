"""An oracle's edit: the first wrong InterCOL annotation, replaced by the gold query's. It is no prediction."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from workbench.annotation.demonstrations import annotate
from workbench.annotation.steps import Step
from workbench.diagnosis.propagation import first_departure
from workbench.errors import InputError, SqlParseError
from workbench.methods.answer import Answer


def corrected_steps(answer: Answer, gold: str) -> tuple[Step, ...]:
    """The answer's steps up to the first with wrong columns, which gets the gold's; none if no columns are wrong."""
    db = answer.task.db
    departure = first_departure(answer.steps, gold, answer.sql, db)
    if departure.step is None or departure.basis != "columns":
        return ()
    try:
        gold_steps = annotate(answer.question, gold, db, answer.settings.seed).steps
    except (InputError, SqlParseError):
        return ()
    *earlier, wrong = answer.steps[: departure.step + 1]
    reached = len(gold_steps) if departure.step == len(answer.steps) - 1 else _nearest(wrong, gold_steps) + 1
    due = list(dict.fromkeys(pair for step in gold_steps[:reached] for pair in step.columns))
    listed = {pair for step in earlier for pair in step.columns}
    # As in InterCOL, a step that brings in nothing repeats a pair.
    columns = [pair for pair in due if pair not in listed] or due[-1:]
    if set(columns) == set(wrong.columns):
        columns += departure.missing
    return () if set(columns) == set(wrong.columns) else (*earlier, replace(wrong, columns=columns))


def _nearest(step: Step, gold_steps: Sequence[Step]) -> int:
    """The model splits a question in its own way, so its step is matched to a gold step by their words."""
    words = step.question.lower().split()
    likeness = [SequenceMatcher(None, words, each.question.lower().split()).ratio() for each in gold_steps]
    return likeness.index(max(likeness))
