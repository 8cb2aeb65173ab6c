"""When two runs are the same run.

Our own code is known by its settings. A user's function can depend on anything, so it is run again, and it is known
by what it does: the same traces are the same run.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.methods.trace import Call, Event
from workbench.runs.result import Result
from workbench.runs.run import Run

# Settings that number the runs which were asked for in the same way. `code` is a run's own mark.
_NUMBERING = ("repeat", "code")


def identity(settings: Mapping[str, Any], *without: str) -> dict[str, Any]:
    """The settings that were asked for. A metric counts by its name."""
    asked = {name: value for name, value in settings.items() if name not in (*_NUMBERING, *without)}
    return asked | ({"metrics": sorted(asked["metrics"])} if "metrics" in asked else {})


def agree(earlier: Run, later: Run, metrics: Iterable[str]) -> bool:
    """Whether one run has all the examples of the other, with the same traces and the same values of `metrics`."""
    old, new = ({result.index: result for result in run.results} for run in (earlier, later))
    shared, names = old.keys() & new.keys(), list(metrics)
    return len(shared) == min(len(old), len(new)) and all(_is_same(old[at], new[at], names) for at in shared)


def _is_same(old: Result, new: Result, metrics: list[str]) -> bool:
    if (old.prediction, old.steps) != (new.prediction, new.steps):
        return False
    if any(old.verdicts.get(name) != new.verdicts.get(name) for name in metrics):
        return False
    if old.calls and not old.trace.known:  # a results file has no prompts, and an older store has only one
        return old.calls == new.calls and old.prompt in ("", *(call.request.prompt for call in new.trace.calls))
    # Sorted, since a method with threads has no fixed order.
    return sorted(map(_content, old.trace)) == sorted(map(_content, new.trace))


def _content(event: Event) -> str:
    content = [event.stage, event.key, event.reply.message] if isinstance(event, Call) else vars(event)
    return json.dumps(content, sort_keys=True)
