"""The settings of `ask` that hold for every question of a run, checked once."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from pydantic import JsonValue

from workbench import methods
from workbench.arguments import Count, NotNegative, PositiveCount, checked
from workbench.datasets import Dataset
from workbench.errors import InputError, check_choice
from workbench.functions import Function, name_of, resolved
from workbench.methods.grounded.switches import Switches
from workbench.methods.schema_formats import SCHEMA_FORMATS
from workbench.methods.task import About, Method, about
from workbench.retrieval.difficulty import SELECTIONS

DEFAULT_METHOD = "grounded"
_NOT_FOR_DECODING = ("model", "messages", "prompt", "stream", "stop", "n", "tools")


@dataclass(frozen=True)
class Options:
    """A new setting is a field here. Runs, sweeps and the command's `--set` then take it."""

    method: Method | str = DEFAULT_METHOD
    shots: int = 4
    schema_format: str = "api_docs"
    seed: int = 0
    pool: Dataset | None = None
    switches: Mapping[str, bool] | None = None
    selection: Function | str = "random"
    decoding: Mapping[str, Any] | None = None
    descriptions: bool = False  # whether prompts say what the columns mean, where the database has that
    function: Method = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        check_choice("schema format", self.schema_format, SCHEMA_FORMATS)
        vars(self).update(
            function=resolved(self.method, "method", methods.METHODS),
            selection=resolved(self.selection, "selection", {name: name for name in SELECTIONS}),
            shots=checked("shots", self.shots, Count),
            seed=checked("seed", self.seed, int),
            descriptions=checked("descriptions", self.descriptions, bool),
        )
        if self.pool is not None:
            check_pool(self.pool)
        if self.switches and self.is_ours and not self.about.has_switches:
            raise InputError(f"Only the grounded method has switches; {self.name} stays as published.")
        Switches.of(self.switches)
        _check_decoding(self.decoding or {})

    @property
    def name(self) -> str:
        return name_of(self.function, methods.METHODS)

    @property
    def selection_name(self) -> str:
        return name_of(self.selection, dict.fromkeys(SELECTIONS))

    @property
    def title(self) -> str:
        return self.about.title if self.is_ours else self.name

    @property
    def about(self) -> About:
        return about(self.function)

    @property
    def is_ours(self) -> bool:
        return self.name in methods.METHODS


DEFAULTS = {each.name: each.default for each in fields(Options) if each.init}


def with_keywords_bound(settings: Mapping[str, Any], known: Collection[str] = tuple(DEFAULTS)) -> dict[str, Any]:
    """A setting that is not among the `known` ones is a keyword of the method, and is bound to it."""
    own = {name: value for name, value in settings.items() if name not in known}
    if not own:
        return dict(settings)
    method = methods.get(settings.get("method", DEFAULT_METHOD))
    parameters = list(inspect.signature(method).parameters.values())[2:]
    keywords = [each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    if (unknown := own.keys() - set(keywords)) and not any(each.kind is each.VAR_KEYWORD for each in parameters):
        choices = ", ".join([*known, *keywords])
        raise InputError(f"{min(unknown)!r} is not a setting, or a keyword of the method. Choose from {choices}.")
    return {name: value for name, value in settings.items() if name not in own} | {"method": partial(method, **own)}


def check_pool(pool: object) -> None:
    if not isinstance(pool, Dataset):
        raise InputError(f"pool is a data set from wb.load_dataset, not a {type(pool).__name__}.")


def _check_decoding(decoding: Mapping[str, Any]) -> None:
    checked("decoding", dict(decoding) if isinstance(decoding, Mapping) else decoding, dict[str, JsonValue])
    checked("max_tokens", decoding.get("max_tokens", 1), PositiveCount)
    checked("temperature", decoding.get("temperature", 0), NotNegative)
    if taken := [name for name in _NOT_FOR_DECODING if name in decoding]:
        raise InputError(f"decoding cannot set {taken[0]!r}: the method and the model decide it.")
