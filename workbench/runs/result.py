"""What one example of a run gave."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import Any, NamedTuple

from workbench.models import Reply


class StoredStep(NamedTuple):
    question: str
    columns: tuple[tuple[str, str], ...] = ()
    sql: str | None = None


@dataclass(frozen=True)
class Result:
    """What one example gave. `prediction` is a query or a caption, and None when the reply held none."""

    index: int
    prediction: str | None
    # By metric. A metric that could not be taken is left out, so that it never counts as wrong.
    verdicts: Mapping[str, float] = field(default_factory=dict)
    steps: tuple[StoredStep, ...] = ()
    prompt: str = ""
    reply: str = ""
    calls: int = 0
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float = 0.0
    # Further columns of the run's table, such as db_id. They are exported, so they hold no benchmark text.
    details: Mapping[str, Any] = field(default_factory=dict)
    warning: InitVar[str] = ""  # of its replies; it joins the details

    def __post_init__(self, warning: str) -> None:
        if warning:
            vars(self)["details"] = {**self.details, "warning": warning}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Result":
        steps = (StoredStep(text, tuple(map(tuple, pairs)), sql) for text, pairs, sql in stored["steps"])
        return cls(**{**stored, "steps": tuple(steps)})


def costs(calls: Sequence[Reply]) -> dict[str, Any]:
    """The fields of a Result that come from its calls. A count that some call lacks is unknown."""

    def total(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    return {
        "calls": len(calls),
        "prompt_tokens": total([call.prompt_tokens for call in calls]),
        "completion_tokens": total([call.completion_tokens for call in calls]),
        "seconds": sum(call.seconds for call in calls),
        "warning": " ".join(dict.fromkeys(call.warning for call in calls if call.warning)),
    }
