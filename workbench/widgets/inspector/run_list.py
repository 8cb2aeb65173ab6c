"""The runs that the inspector offers: the user's own first, then those that ship."""

from collections.abc import Sequence

from workbench.runs.loading import Listed, load_run, runs_of_sql
from workbench.runs.naming import title_of
from workbench.runs.run import Run


class RunList:
    def __init__(self) -> None:
        self._listed: list[Listed] = []
        self._unlisted: dict[str, Run] = {}  # opened from a results file or from Python, by id

    def refresh(self) -> None:
        self._listed = runs_of_sql()

    def add(self, run: Run) -> str:
        """The source under which a run is offered. One that is neither stored nor shipped is kept here."""
        if listed := next((each for each in self._listed if each.id == run.id), None):
            return listed.source
        self._unlisted[run.id] = run
        return run.id

    def load(self, source: str) -> Run:
        return self._unlisted.get(source) or load_run(source)

    def is_stored(self, source: str) -> bool:
        return any(each.source == source and not each.is_shipped for each in self._listed)

    def find(self, text: str = "") -> list[Listed]:
        """Those whose name, title, model or id holds every word of the text."""
        unlisted = [Listed(source, run.kind, run.settings, name=run.name) for source, run in self._unlisted.items()]
        runs = {each.source: each for each in (*unlisted, *self._listed)}.values()
        words = text.casefold().split()
        return [each for each in runs if all(word in _searchable(each) for word in words)]


def title(run: Listed) -> str:
    return f"{run.name or title_of(run.settings)} ({run.source})"


def grouped(runs: Sequence[Listed]) -> dict[str, dict[str, str]]:
    """Titles by source, under their headings."""
    groups: dict[str, dict[str, str]] = {}
    for run in runs:
        heading = f"Shipped results on {run.settings['dataset']}" if run.is_shipped else "Your runs"
        groups.setdefault(heading, {})[run.source] = title(run)
    return groups


def _searchable(run: Listed) -> str:
    return f"{run.name} {title_of(run.settings)} {run.settings.get('model', '')} {run.source}".casefold()
