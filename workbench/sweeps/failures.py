"""Saying why some runs lack examples."""

from collections import Counter
from collections.abc import Sequence

from workbench.runs.run import Run


def failures_in_words(runs: Sequence[Run]) -> str:
    """How many examples got no reply, and the commonest cause; empty if none failed."""
    causes = Counter(cause for run in runs for cause in run.failures.values())
    if not causes:
        return ""
    ((cause, _),) = causes.most_common(1)
    if not any(run.results for run in runs):
        return f"Every call failed, so there is no result. {cause}"
    return f"{causes.total():,} of {sum(run.total for run in runs):,} examples failed. {cause}"
