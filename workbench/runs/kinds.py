"""What a run needs to know about its kind of experiment. A new one is a `Kind`, listed in `sweeps/cells.py`."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.datasets import Dataset, Example
from workbench.errors import InputError
from workbench.functions import Function
from workbench.runs.runner import Experiment

if TYPE_CHECKING:
    from workbench.runs.settings import RunSettings

Keywords = Mapping[str, Any]


@dataclass(frozen=True)
class Kind:
    name: str
    defaults: Keywords  # every setting but the data, the sample and the model
    experiment: Callable[["RunSettings"], Experiment]
    # The settings that decide a result, as a run stores them. Others are left out, such as a zero-shot run's retriever.
    named: Callable[[Keywords], dict[str, Any]]
    # For an estimate of the cost.
    first_prompt: Callable[[Dataset, Example, Keywords], str] = lambda data, example, settings: example.question
    # The name of the pool of demonstrations when none is given, from the data set's name.
    usual_pool: Callable[[str], str] = lambda dataset: "teaching"
    # A run's setting `made_with`: what else must be as it was for a run of one's own to be resumed.
    made_with: Callable[[Dataset, Keywords], dict[str, Any]] = lambda data, settings: {}
    averaged: str = ""  # a setting whose values share a row
    headline: tuple[str, str] = ("ex", "Execution accuracy")
    needs_databases: bool = True
    # The user's functions among the settings, by their role.
    functions: Callable[[Keywords], dict[str, Any]] = lambda settings: {}
    # The settings with any keywords of the method bound to it.
    bound: Callable[[Keywords], Keywords] = lambda settings: settings
    follows_up: Function | str | None = None  # for a kind of the user's own, what they gave

    def completed(self, settings: Keywords) -> dict[str, Any]:
        if unknown := settings.keys() - self.defaults.keys():
            raise InputError(f"{min(unknown)!r} is not a setting. Choose from {', '.join(self.defaults)}.")
        return {**self.defaults, **settings}


def defaults_of(function: Callable[..., Any], *but: str) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.name not in (*but, "model", "watch", "fresh")}
