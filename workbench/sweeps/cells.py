"""One combination of a sweep's settings, and the run that answers it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from workbench.captioning.experiment import CAPTIONS
from workbench.database import Database
from workbench.datasets import Dataset, load_dataset
from workbench.datasets.finding import described
from workbench.datasets.load import file_of
from workbench.dialogue.experiment import DIALOGUES
from workbench.errors import DatasetError, check_choice
from workbench.metrics.measures import Metric
from workbench.metrics.rules import rule_in
from workbench.models import Model, load_model
from workbench.runs.identity import identity
from workbench.runs.kinds import Keywords, Kind
from workbench.runs.launching import metric_settings, users_metrics
from workbench.runs.loading import Listed
from workbench.runs.questions import QUESTIONS
from workbench.runs.run import Run
from workbench.runs.runner import Experiment
from workbench.runs.settings import model_settings, sample_settings
from workbench.sweeps.corrections import CORRECTIONS
from workbench.sweeps.obedience import EDITS

KINDS = {each.kind: each for each in (QUESTIONS, CORRECTIONS, EDITS, CAPTIONS, DIALOGUES)}
# What a stored run says about its data, beside the settings that it was asked with.
_DESCRIBING = (
    "dataset",
    "split",
    "fingerprint",
    "databases",
    "file",
    "given_db",
    "file_reading",
    "pool",
    "oracle",
    "covers",
    "rule",
    "made_with",
)

# A name or a path, a split, the database of own questions that name none, and how the file is read, as JSON.
Place = tuple[str, str, Database | None, str]


@dataclass(frozen=True)
class Cell:
    """Data sets are held by name or path, so that a cell can be shown without them and sent to another process."""

    kind: str
    dataset: str
    split: str
    sample: int | None
    sample_seed: int
    model: Model | str | None
    settings: Keywords
    pool: Place | None = None
    given_db: Database | None = None
    reading: str = "{}"
    metrics: tuple[Metric | str, ...] = ()
    # A user's function may have changed since a run was stored, so only a run that this cell has started answers it.
    started: list[Run] = field(default_factory=list, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_choice("kind of experiment", self.kind, KINDS)
        self.named  # noqa: B018  (checks the settings)

    @property
    def about(self) -> Kind:
        return KINDS[self.kind]

    @cached_property
    def named(self) -> dict[str, Any]:
        sample, model = sample_settings(self.sample, self.sample_seed), model_settings(load_model(self.model))
        return {**sample, **model, **self.about.named(self.settings), **metric_settings(self.metrics)}

    @cached_property
    def described(self) -> dict[str, Any]:
        """Every setting as a plain value, for a table."""
        data = self.data if self.is_present else None
        own = {name: self.named.get(name, value) for name, value in self.about.completed(self.settings).items()}
        pool = {"pool": self._pool.get("dataset")} if "pool" in own else {}
        shown = {"dataset": data.name if data else self.dataset, "split": self.split, "sample": self.sample}
        return {
            **shown,
            "sample_seed": self.sample_seed,
            "model": self.named["model"],
            **own,
            **pool,
            "code": self.described_functions,
        }

    @property
    def has_users_functions(self) -> bool:
        return bool(self.about.functions(self.settings) or users_metrics(self.metrics))

    @property
    def key(self) -> str:
        """The same for cells that ask for the same run."""
        named = sorted(self.named.items())
        return repr((self.dataset, self.split, self.pool, named, self.described_functions))

    @cached_property
    def described_functions(self) -> str:
        """Tells apart the user's functions that share a name."""
        return repr([*self.about.functions(self.settings).values(), *users_metrics(self.metrics).values()])

    @property
    def data(self) -> Dataset:
        return _opened(self.dataset, self.split, self.given_db, self.reading)

    @cached_property
    def is_present(self) -> bool:
        try:
            return bool(self.data)
        except DatasetError:
            return False

    @property
    def options(self) -> dict[str, Any]:
        return {**self.settings, **({"pool": _opened(*self.pool)} if self.pool else {})}

    def experiment(self) -> Experiment:
        return self.about.experiment(self.data, self.sample, self.sample_seed, load_model(self.model), self.options)

    def is_answered_by(self, run: Listed) -> bool:
        """A run of one's own must be up to date. One that ships is shown as it was measured."""
        return run.kind == self.kind and self._asks_for(run.settings) and (run.is_shipped or self._is_now(run.settings))

    def _is_now(self, settings: Mapping[str, Any]) -> bool:
        return not self.is_present or (
            ("databases" not in settings or settings["databases"] == self.data.database_fingerprint())
            and ("databases" not in settings or rule_in(settings) == self.data.rule)
            and settings.get("made_with", {}) == self.about.made_with(self.data, self.settings)
        )

    def _asks_for(self, settings: Mapping[str, Any]) -> bool:
        # The name of a model's folder that is not here stands for the one that a shared result was made with.
        ignored = {*_DESCRIBING, "model_origin"} - self.named.keys()
        if identity(settings, *ignored) != identity(self.named):
            return False
        if "pool" in settings:
            pool = self._pool or {"dataset": self.about.usual_pool(settings["dataset"])}
            if not pool.items() <= settings["pool"].items():
                return False
        if self.is_present:
            return settings["fingerprint"] == self.data.fingerprint
        return (settings["dataset"], settings["split"]) == (self.dataset, self.split)

    @cached_property
    def _pool(self) -> dict[str, Any]:
        """As much as is known of the pool that was given."""
        try:
            return described(_opened(*self.pool)) if self.pool else {}
        except DatasetError:
            return {"dataset": self.pool[0]} if self.pool else {}


def _opened(place: str, split: str, db: Database | None, reading: str) -> Dataset:
    path = file_of(place, split)
    return _read(path, split, db, reading, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read(path: Path, split: str, db: Database | None, reading: str, changed: int) -> Dataset:
    return load_dataset(path, split, db=db, **json.loads(reading))
