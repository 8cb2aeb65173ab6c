"""One run of a sweep: its settings, which show without their data, and how to tell the stored runs that answer it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workbench.captioning.experiment import CAPTIONS
from workbench.datasets.finding import described
from workbench.dialogue.experiment import DIALOGUES
from workbench.errors import DatasetError
from workbench.functions import Function, name_of, resolved
from workbench.metrics.rules import rule_in
from workbench.runs.identity import identity
from workbench.runs.kinds import Kind
from workbench.runs.launching import users_metrics
from workbench.runs.loading import Listed
from workbench.runs.questions import QUESTIONS
from workbench.runs.run import Run
from workbench.runs.settings import RunSettings
from workbench.runs.sources import Source
from workbench.sweeps.follow_ups import follow_up

KINDS = {each.name: each for each in (QUESTIONS, CAPTIONS, DIALOGUES)}
# What a stored run says about its data, beside the settings that it was asked with.
_ABOUT_THE_DATA = (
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


def kind_of(given: Function | str) -> Kind:
    found = resolved(given, "kind of experiment", KINDS)
    return found if isinstance(found, Kind) else follow_up(found, name_of(found, KINDS), given)


@dataclass(frozen=True)
class Cell(RunSettings):
    source: Source
    pool: Source | None = None
    # For a row that was added in the sweep runner, what was typed there.
    typed: Mapping[str, str] | None = field(default=None, compare=False, repr=False)
    # A user's function may have changed since a run was stored, so only a run that this cell has started answers it.
    started: list[Run] = field(default_factory=list, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.named  # noqa: B018  (checks the settings)

    @property
    def given_kind(self) -> Function | str:
        """What `Sweep` takes for its kind."""
        return self.kind.follows_up or self.kind.name

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The settings that go to the method's function."""
        return {name: value for name, value in self.settings.items() if name not in self.kind.defaults}

    @property
    def options(self) -> dict[str, Any]:
        return {**self.bound, "pool": self.pool.open()} if self.pool else dict(self.bound)

    @cached_property
    def described(self) -> dict[str, Any]:
        """Every setting but the method's keywords as a plain value, for a table."""
        given = {name: value for name, value in self.settings.items() if name not in self.keywords}
        full = self.kind.completed(given)
        plain = full | {name: value for name, value in self.kind.named(full).items() if name in full}
        if "pool" in plain:
            plain["pool"] = self._pool.get("dataset")
        return {
            "dataset": self.data.name if self.is_present else self.source.name,
            "split": self.source.split,
            "sample": self.sample,
            "sample_seed": self.sample_seed,
            "model": self.named["model"],
            **plain,
        }

    @property
    def has_users_functions(self) -> bool:
        return bool(self.functions or users_metrics(self.metrics))

    @cached_property
    def key(self) -> str:
        """The same for cells that ask for the same run, within one process."""
        functions = [*self.functions.values(), *users_metrics(self.metrics).values()]
        return repr((self.source, self.pool, sorted(self.named.items()), functions))

    @cached_property
    def is_present(self) -> bool:
        try:
            return bool(self.data)
        except DatasetError:
            return False

    def is_answered_by(self, run: Listed) -> bool:
        """A run of one's own must be up to date. One that ships is shown as it was measured."""
        if not self._asks_for(run.settings) or run.kind != self.kind.name:
            return False
        return run.is_shipped or self._is_up_to_date(run.settings)

    def _is_up_to_date(self, settings: Mapping[str, Any]) -> bool:
        if not self.is_present:
            return True
        if "databases" in settings and settings["databases"] != self.data.database_fingerprint():
            return False
        if "databases" in settings and rule_in(settings) != self.data.rule:
            return False
        return settings.get("made_with", {}) == self.kind.made_with(self.data, self.bound)

    def _asks_for(self, settings: Mapping[str, Any]) -> bool:
        # The name of a model's folder that is not here stands for the one that a shared result was made with.
        ignored = {*_ABOUT_THE_DATA, "model_origin"} - self.named.keys()
        if identity(settings, *ignored) != identity(self.named):
            return False
        if "pool" in settings:
            pool = self._pool or {"dataset": self.kind.usual_pool(settings["dataset"])}
            if not pool.items() <= settings["pool"].items():
                return False
        if self.is_present:
            return settings["fingerprint"] == self.data.fingerprint
        return (settings["dataset"], settings["split"]) == (self.source.name, self.source.split)

    @cached_property
    def _pool(self) -> dict[str, Any]:
        """As much as is known of the pool that was given."""
        if self.pool is None:
            return {}
        try:
            return described(self.pool.open())
        except DatasetError:
            return {"dataset": self.pool.name}
