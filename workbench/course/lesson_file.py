"""Reading a lesson's TOML file. A mistake in it is reported with its exercise."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from workbench.course.checks import CHECKS, check
from workbench.course.exercises import Exercise
from workbench.database import KEYWORDS, Database, is_address, shown
from workbench.diagnosis.counterexample_search import NEEDS
from workbench.errors import InputError, WorkbenchError, check_choice
from workbench.files import check_version
from workbench.live_files import is_database
from workbench.metrics.rules import rule_of

FORMAT_VERSION = 1
MAX_BYTES = 5_000_000

_TEXT, _WHOLE, _NUMBER = (str, "text in quotes"), (int, "a whole number"), (int | float, "a number")
_ANY = (object, "")
_LESSON_KEYS = {
    "format": _WHOLE,
    "title": _TEXT,
    "introduction": _TEXT,
    "database": _TEXT,
    "reading": (dict, "a table, written [reading]"),
    "exercises": (list, "a list, with each exercise under [[exercises]]"),
}
_EXERCISE_KEYS = {
    **dict.fromkeys(("kind", "database", "question", "hint", "takeaway"), _TEXT),
    **dict.fromkeys(("solution", "mistake"), _ANY),
}
_KEYS_OF_KIND: dict[str, dict[str, tuple[Any, str]]] = {
    "query": {"solution": _TEXT, "also": (list, "a list of queries, in [ ]"), "about": _TEXT, "seconds": _NUMBER},
    "impostor": {"target": _TEXT, "mode": _TEXT, "seconds": _NUMBER},
    "decomposition": {"target": _TEXT, "steps": _WHOLE},
    "twin": {"target": _TEXT},
    "number": {"solution": _NUMBER},
}


@dataclass(frozen=True)
class LessonFile:
    title: str
    introduction: str
    exercises: tuple[Exercise, ...]


def read_lesson(path: Path) -> LessonFile:
    content, place = _parsed(path), path.name
    if isinstance(content.get("format"), int):
        check_version(path, content["format"], FORMAT_VERSION)
    try:
        _check_keys(content, _LESSON_KEYS, "exercises")
        _check_keys(content.get("reading", {}), dict.fromkeys(KEYWORDS, _ANY))
        opened = cache(lambda name: Database(_located(name, path.parent), **content.get("reading", {})))
        if "database" in content:
            opened(content["database"])
        exercises = []
        for number, entry in enumerate(content["exercises"], 1):
            place = f"{path.name}, exercise {number}"
            exercises.append(_exercise(entry, content.get("database"), opened))
    except WorkbenchError as error:
        raise InputError(f"{place}: {error}") from None
    return LessonFile(content.get("title", path.stem), content.get("introduction", ""), tuple(exercises))


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if is_database(path):
            raise InputError(f"{path.name} is a database. A lesson is a TOML file that names one.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is larger than a lesson's limit of {MAX_BYTES // 10**6} MB.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(f"The lesson {shown(path)} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path.name} is nested too deep.") from None
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        before = text.split("\n")[: int(line[1]) if line else None]
        number = sum(bool(re.match(r"\s*\[\[\s*exercises", each)) for each in before)
        raise InputError(
            f"{path.name}{f', exercise {number}' if number else ''}: This is not valid TOML: {error}. Put text between "
            "straight quotes, and between three single ones if it has several lines, a double quote or a backslash."
        ) from None


def _exercise(entry: Any, database: str | None, opened: Callable[[str], Database]) -> Exercise:
    if not isinstance(entry, dict):
        raise InputError("An exercise starts with the line [[exercises]].")
    check_choice("kind of exercise", entry.get("kind", "query"), CHECKS)
    own_keys = _KEYS_OF_KIND[entry.get("kind", "query")]
    _check_keys(entry, {**_EXERCISE_KEYS, **own_keys}, "question", "solution", *({"target"} & own_keys.keys()))
    if not (database := entry.pop("database", database)):
        raise InputError('It has no database. Write database = "shop.sqlite" above the first exercise.')
    exercise = Exercise(opened(database), **entry)
    rule_of(exercise.mode)
    if exercise.about:
        check_choice("case that an exercise can be about", exercise.about, NEEDS)
    if exercise.seconds is not None and not exercise.seconds > 0:
        raise InputError("seconds must be more than 0.")
    # A twin's target may be on another database.
    if exercise.kind != "twin" and exercise.target and (error := exercise.db.compile_error(exercise.target)):
        raise InputError(f"The database refuses its target: {error}")
    if not all(isinstance(other, str) for other in exercise.also):
        raise InputError("Each query in also must be text in quotes.")
    for own in (exercise, *exercise.alternatives):
        if not (feedback := check(own, own.solution)):
            raise InputError(f"Its own solution does not pass. {feedback.message}")
    return exercise


def _check_keys(given: Mapping[str, Any], known: Mapping[str, tuple[Any, str]], *required: str) -> None:
    for key, value in given.items():
        if key not in known:
            close = get_close_matches(key.lower(), known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(known)}."
            raise InputError(f"The key {key!r} is not known. {advice}")
        if not isinstance(value, known[key][0]):
            raise InputError(f"{key} must be {known[key][1]}.")
    for key in required:
        if given.get(key, []) == [] or not str(given[key]).strip():
            raise InputError(f"It has no {key}.")


def _located(name: str, folder: Path) -> str | Path:
    """A lesson written on Windows must open on a student's Mac."""
    return name if is_address(name) else folder / Path(PureWindowsPath(name).as_posix()).expanduser()
