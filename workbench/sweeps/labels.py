"""Naming a sweep's cells by what sets them apart."""

import inspect
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from workbench.functions import Function, name_of
from workbench.methods.grounded.switches import changes_in_words
from workbench.sweeps.cells import Cell

_SPEAK_FOR_THEMSELVES = ("method", "retriever", "selection", "schema_format", "layer")
_LONGEST_VALUE = 32


def labels_of(cells: Sequence[Cell], ignored: str = "") -> list[str]:
    """Cells share a label only if they differ in the setting `ignored` alone. Any others that are alike get numbers."""
    settings, keywords = descriptions_of(cells), _differences([cell.keywords for cell in cells])
    whole = _labels(settings, keywords, "")
    counts, seen, labels = Counter(whole), Counter[str](), []
    for full, label in zip(whole, _labels(settings, keywords, ignored), strict=True):
        seen[full] += 1
        labels.append(f"{label}, version {seen[full]}" if counts[full] > 1 else label)
    return labels


def descriptions_of(cells: Sequence[Cell]) -> list[dict[str, Any]]:
    """Each cell's settings as plain values. Functions that share a name also show the values that tell them apart."""
    descriptions = [dict(cell.described) for cell in cells]
    for role in ("method", "selection"):
        namesakes: dict[str, list[int]] = {}
        for position, cell in enumerate(cells):
            if callable(cell.settings.get(role)):
                namesakes.setdefault(cell.described[role], []).append(position)
        for name, positions in namesakes.items():
            functions = [cells[position].settings[role] for position in positions]
            for position, values in zip(positions, distinctions(functions), strict=True):
                descriptions[position][role] = f"{name}, {values}" if values else name
    return descriptions


def distinctions(functions: Sequence[Function]) -> list[str]:
    """For each function, the values that it holds and the others do not share, such as `repair=True`.

    Lists and other objects count only where numbers and texts are not enough, since one may be a log that grows.
    """
    held = list(map(held_values, functions))
    texts = _differences([{name: value for name, value in each.items() if _is_plain(value)} for each in held])
    return texts if len(set(texts)) == len(set(map(id, functions))) else _differences(held)


def held_values(function: Function) -> dict[str, Any]:
    """A function's defaults and the variables that it closes over, a partial's keywords, or an object's attributes."""
    if isinstance(function, partial):
        return held_values(function.func) | function.keywords
    if not inspect.isfunction(function):
        return dict(getattr(getattr(function, "__self__", function), "__dict__", {}))
    parameters = inspect.signature(function).parameters.values()
    values = {each.name: each.default for each in parameters if each.default is not each.empty}
    for name, variable in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = variable.cell_contents
    return values


def value_text(value: Any) -> str:
    text = name_of(value) if callable(value) else re.sub(r" at 0x\w+", "", repr(value))
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


def _is_plain(value: Any) -> bool:
    return isinstance(value, int | float | str | None)


def _differences(values: Sequence[Mapping[str, Any]]) -> list[str]:
    texts = [{name: value_text(value) for name, value in each.items()} for each in values]
    varying = {name for name in set[str]().union(*texts) if len({each.get(name) for each in texts}) > 1}
    return [", ".join(f"{name}={text}" for name, text in each.items() if name in varying) for each in texts]


def _labels(settings: Sequence[Mapping[str, Any]], keywords: Sequence[str], ignored: str) -> list[str]:
    def variants(*names: str) -> int:
        return len({repr([each[name] for name in names]) for each in settings})

    def varies(name: str) -> bool:
        if name in ("split", "sample"):  # they say nothing more where they only follow the data set
            return variants("dataset", name) > variants("dataset")
        return variants(name) > 1

    names = [name for name in settings[0] if name != ignored and varies(name)]
    if names:
        usual = f"{'with' if isinstance(settings[0][names[0]], bool) else 'usual'} {', '.join(names)}"
    elif any(keywords):
        usual = "usual keywords"
    else:
        return [_in_words("dataset", each) for each in settings]
    parts = ([*(_in_words(name, each) for name in names), own] for each, own in zip(settings, keywords, strict=True))
    return [", ".join(filter(None, each)) or usual for each in parts]


def _in_words(name: str, settings: Mapping[str, Any]) -> str:
    value = settings[name]
    if "retriever" in settings and not settings["shots"] and name in ("retriever", "layer", "shots", "seed"):
        return "zero-shot" if name == "shots" else ""
    if value is None:
        return "sample all" if name == "sample" else ""
    if name == "switches":
        return changes_in_words(value)
    if isinstance(value, bool):
        return "" if value else f"no {name}"
    if name in ("dataset", "model"):
        return str(value).rstrip("/").rpartition("/")[2]
    if name in _SPEAK_FOR_THEMSELVES:
        return str(value)
    if name == "shots":
        return "1 shot" if value == 1 else f"{value} shots"
    return f"{name} {value}"
