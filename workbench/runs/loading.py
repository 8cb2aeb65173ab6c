"""Getting hold of a run: from the store, from a results file, or from those that ship."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from workbench import files
from workbench.datasets.reading import parse_json, read_text
from workbench.runs import store
from workbench.runs.connection import transaction
from workbench.runs.labels import Label, adopt_labels
from workbench.runs.result import Result
from workbench.runs.results_file import is_results, read_results
from workbench.runs.run import Run

MAX_OTHER_SYSTEMS = 8


class Listed(NamedTuple):
    source: str  # what `load_run` takes
    kind: str
    settings: Mapping[str, Any]
    is_shipped: bool = False
    name: str = ""

    @property
    def id(self) -> str:
        return Run(self.kind, self.settings, 0).id


def load_run(source: str | os.PathLike[str]) -> Run:
    """A stored run by its id or name, a results file by its path, or one that ships with the workbench by its name."""
    path = Path(source).expanduser()
    if path.is_file():
        return read_results(path, _from_file)
    if str(source) in shipped_results():
        return read_results(shipped_results()[str(source)], _from_file)
    is_a_file = path.suffix and not store.has_run(str(source))
    return read_results(path, _from_file) if is_a_file else store.stored_run(str(source))


def _from_file(head: dict[str, Any], results: tuple[Result, ...]) -> Run:
    labels = {int(index): Label(**label) for index, label in head.get("labels", {}).items()}
    made = {"name": head.get("name", ""), "version": head.get("workbench", "0.1.0"), "carried_labels": labels}
    return Run(head["kind"], head["settings"], head["total"], results, **made)


def shipped_results() -> dict[str, Path]:
    folder = files.shipped("data") / "results"
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.rglob("*.json"))}


def import_results(path: Path) -> Run:
    """Add a results file to the store. It needs the data set, which supplies the words that the file leaves out."""
    run = load_run(path)
    store.save_run(replace(run, dataset_path=str(run.dataset().path)))
    adopt_labels(run.id, run.carried_labels)
    if run.name and not store.has_run(run.name):
        store.name_run(run, run.name)
    return store.stored_run(run.id)


def listed_runs(shipped: bool = True) -> list[Listed]:
    """The stored runs, newest first, then those that ship."""
    names = stored_names()
    own = [Listed(*each, name=names.get(each[0], "")) for each in store.stored_settings()]
    return [*own, *_shipped_listing()] if shipped else own


def stored_names() -> dict[str, str]:
    """The name of each stored run, by its id. It is empty for a run that has none."""
    with transaction() as connection:
        return dict(connection.execute("SELECT id, name FROM run"))


def runs_of_sql() -> list[Listed]:
    """Of `listed_runs`, those that predict SQL."""
    return [each for each in listed_runs() if "databases" in each.settings]


def told_apart(settings: Mapping[str, Any], file: Path) -> dict[str, Any]:
    """A prediction file's settings, with a title of its own where other predictions have its name already.

    The title starts with the file's folder or, if that is taken too, ends with a part of the predictions' hash.
    """
    system, digest = settings["system"], settings["predictions"]
    stored = [each.settings for each in listed_runs(shipped=False)]
    namesakes = [each for each in stored if all(each.get(key) == settings[key] for key in ("system", "fingerprint"))]
    own = [each.get("shown_as", system) for each in namesakes if each.get("predictions") == digest]
    taken = {each.get("shown_as", system) for each in namesakes}
    free = [title for title in (system, f"{file.resolve().parent.name}/{system}") if title not in taken]
    title = [*own, *free, f"{system} {digest[:6]}"][0]
    return dict(settings) if title == system else {**settings, "shown_as": title}


@cache
def _shipped_listing() -> tuple[Listed, ...]:
    shipped = {name: parse_json(read_text(path), path) for name, path in shipped_results().items()}
    return tuple(
        Listed(name, each["kind"], each["settings"], True) for name, each in shipped.items() if is_results(each)
    )


def other_systems(run: Run) -> list[Run]:
    """One run for each other model or system on the same examples. Runs of one model agree too easily to count."""

    def system(settings: Mapping[str, Any]) -> str:
        return settings.get("model") or settings.get("system", "")

    sources: dict[str, str] = {}
    for each in runs_of_sql():
        settings = each.settings
        is_comparable = settings.get("fingerprint") == run.settings["fingerprint"] and not settings.get("oracle")
        if is_comparable and system(settings) != system(run.settings):
            sources.setdefault(system(settings), each.source)
    return [load_run(source) for source in list(sources.values())[:MAX_OTHER_SYSTEMS]]
