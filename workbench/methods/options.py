"""The settings of `ask` that hold for every question of a run, checked once."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from workbench import methods
from workbench.datasets import Dataset
from workbench.errors import InputError, check_choice
from workbench.functions import Function, name_of, resolved
from workbench.methods.grounded.switches import Switches
from workbench.methods.schema_formats import SCHEMA_FORMATS
from workbench.methods.task import About, Method, about
from workbench.retrieval.difficulty import SELECTIONS

DEFAULT_METHOD = "grounded"
_NOT_FOR_DECODING = ("model", "messages", "prompt", "stream", "stop", "n")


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
        if not isinstance(self.shots, Integral) or self.shots < 0 or not isinstance(self.seed, Integral):
            raise InputError(
                f"shots is a whole number from 0 and seed a whole number, not {self.shots!r} and {self.seed!r}."
            )
        vars(self).update(
            function=resolved(self.method, "method", methods.METHODS),
            selection=resolved(self.selection, "selection", {name: name for name in SELECTIONS}),
            shots=int(self.shots),
            seed=int(self.seed),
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


def check_pool(pool: object) -> None:
    if not isinstance(pool, Dataset):
        raise InputError(f"pool is a data set from wb.load_dataset, not a {type(pool).__name__}.")


def _check_decoding(decoding: Mapping[str, Any]) -> None:
    try:
        json.dumps({**decoding}, allow_nan=False)
    except (TypeError, ValueError):
        raise InputError(
            f'decoding is a dict of plain values, such as {{"max_tokens": 2000}}, not {decoding!r}.'
        ) from None
    tokens, temperature = decoding.get("max_tokens", 1), decoding.get("temperature", 0)
    if not isinstance(tokens, int) or tokens < 1 or not isinstance(temperature, Real) or temperature < 0:
        raise InputError(f"max_tokens is a whole number from 1 and temperature a number from 0, not {decoding!r}.")
    if taken := [name for name in _NOT_FOR_DECODING if name in decoding]:
        raise InputError(f"decoding cannot set {taken[0]!r}: the method and the model decide it.")
