"""What a user did to a list of steps, worked out from the list as it was and as they left it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from workbench.annotation.steps import Step, single_line
from workbench.methods.carrying import Change, extends, plain_words
from workbench.sql.columns import Names, Pair, spelling


@dataclass(frozen=True)
class StepChanges:
    steps: tuple[Step, ...]  # as the user left them; one that came as text has the columns that it had
    origins: tuple[int | None, ...]  # each one's place before, or None for a new one
    written: frozenset[int]  # the places of those whose text is the user's
    texts: tuple[tuple[int, Change], ...]  # each change of words, with the place of the first step that comes after it
    added: tuple[Pair, ...]
    removed: tuple[Pair, ...]


def step_changes(before: Sequence[Step], given: Sequence[Step | str], schema: Names) -> StepChanges:
    after = [Step(each) if isinstance(each, str) else each for each in given]
    after = [replace(step, columns=[_as_spelt(pair, schema) for pair in step.columns]) for step in after]
    old, new = ([single_line(step.question) for step in steps] for steps in (before, after))
    origins = _origins(old, new)
    written = frozenset(at for at, origin in enumerate(origins) if origin is None or old[origin] != new[at])

    # A step that is made from its text alone has said nothing about its columns.
    are_bare = old != new and not any(step.columns for step in after)
    for at, origin in enumerate(origins):
        is_silent = isinstance(given[at], str) or (not after[at].columns and (are_bare or at in written))
        if origin is not None and is_silent:
            after[at] = replace(after[at], columns=before[origin].columns)

    texts = [(at + 1, _written(at, origins[at], old, new)) for at in written]
    for place in (place for place in range(len(old)) if place not in origins):
        following = (at for at, origin in enumerate(origins) if origin is not None and origin > place)
        texts.append((next(following, len(new)), _deleted(place, old)))
    was = {pair for step in before for pair in step.columns}
    now = dict.fromkeys(pair for step in after for pair in step.columns)
    kept = (pair for origin in origins if origin is not None for pair in before[origin].columns)
    return StepChanges(
        tuple(after),
        tuple(origins),
        written,
        tuple(sorted(texts)),
        tuple(pair for pair in now if pair not in was),
        tuple(pair for pair in dict.fromkeys(kept) if pair not in now),
    )


def _origins(old: list[str], new: list[str]) -> list[int | None]:
    """A step is the one that has its text. Else it rewords the likest of those that went missing in the same gap."""
    origins: list[int | None] = []
    for text in new:
        origins.append(next((at for at, each in enumerate(old) if each == text and at not in origins), None))
    pairs = [
        (not _is_in_gap(at, place, origins), -likeness(new[at], old[place]), abs(at - place), at, place)
        for at in range(len(new))
        for place in range(len(old))
        if origins[at] is None and place not in origins
    ]
    for is_elsewhere, unlikeness, _, at, place in sorted(pairs):
        if origins[at] is None and place not in origins and (not is_elsewhere or -unlikeness > 0.6):
            origins[at] = place
    return origins


def _is_in_gap(at: int, place: int, origins: list[int | None]) -> bool:
    return all((origin < place) == (other < at) for other, origin in enumerate(origins) if origin is not None)


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, plain_words(one), plain_words(other)).ratio()


def _written(at: int, origin: int | None, old: list[str], new: list[str]) -> Change:
    """A new step that repeats the one before it adds only the rest."""
    if origin is not None:
        return Change(old[origin], new[at])
    return Change(new[at - 1] if at and extends(new[at], new[at - 1]) else "", new[at])


def _deleted(place: int, old: list[str]) -> Change:
    """Deleting a step that repeats the one before it takes away only the rest."""
    return Change(old[place], old[place - 1] if place and extends(old[place], old[place - 1]) else "")


def _as_spelt(pair: Pair, schema: Names) -> Pair:
    table = spelling(pair[0], schema)
    return pair if table is None else (table, spelling(pair[1], schema[table]) or pair[1])
