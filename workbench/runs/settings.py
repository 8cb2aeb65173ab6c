"""All that a run is asked with. A single run, a cell of a sweep and a worker each start from this one value."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.datasets import Dataset, load_dataset
from workbench.functions import Function
from workbench.metrics.measures import Metric, Metrics, listed
from workbench.models import Model, Watch, load_model
from workbench.runs.kinds import Keywords, Kind
from workbench.runs.launching import metric_settings
from workbench.runs.naming import model_settings, sample_settings
from workbench.runs.result import Result
from workbench.runs.runner import Chain, Experiment
from workbench.runs.sources import Source


@dataclass(frozen=True)
class RunSettings:
    kind: Kind
    source: Dataset | Source
    sample: int | None
    sample_seed: int
    model: Model | str | None
    settings: Keywords  # the kind's own as they were given, with any keywords of the method
    metrics: tuple[Metric | str, ...] = ()

    @classmethod
    def of(
        cls,
        kind: Kind,
        dataset: Dataset | str | os.PathLike[str],
        sample: int | None,
        sample_seed: int,
        model: Model | str | None,
        settings: Keywords,
        metrics: Metrics | None,
    ) -> "RunSettings":
        data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
        return cls(kind, data, sample, sample_seed, load_model(model), settings, tuple(listed(metrics)))

    @property
    def data(self) -> Dataset:
        return self.source if isinstance(self.source, Dataset) else self.source.open()

    @cached_property
    def bound(self) -> dict[str, Any]:
        """Each of the kind's settings, given or not, with the method's keywords bound to it."""
        return self.kind.completed(self.kind.bound(self.settings))

    @property
    def options(self) -> dict[str, Any]:
        """The settings as the experiment takes them."""
        return dict(self.bound)

    @cached_property
    def functions(self) -> dict[str, Function]:
        """The user's functions among the settings, by their role."""
        return self.kind.functions(self.bound)

    @cached_property
    def named(self) -> dict[str, Any]:
        """The settings as a run stores them, apart from those of its data."""
        sample, model = sample_settings(self.sample, self.sample_seed), model_settings(load_model(self.model))
        return {**sample, **model, **self.kind.named(self.bound), **metric_settings(self.metrics)}

    def experiment(
        self,
        about_the_data: Mapping[str, Any],
        chains: Sequence[Chain],
        solve: Callable[[int, Sequence[Result], Watch], Result],
    ) -> Experiment:
        named = {name: value for name, value in self.named.items() if name != "metrics"}
        return Experiment(
            self.kind.name, {**about_the_data, **named}, chains, solve, str(self.data.path), self.functions
        )
