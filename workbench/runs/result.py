"""What one example of a run gave."""

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from workbench.methods.trace import LAST_STAGE, Call, Trace
from workbench.models import Reply, Request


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
    trace: Trace = field(default=Trace(), repr=False, compare=False)
    calls: int = 0
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float = 0.0
    # Further columns of the run's table, such as db_id. They are exported, so they hold no benchmark text.
    details: Mapping[str, Any] = field(default_factory=dict)
    evidence: str = field(default="", repr=False)  # the run's own text, which is not exported
    # The user's own fields of an imported prediction. They are columns too, but only numbers and labels are exported.
    given: Mapping[str, Any] = field(default_factory=dict, repr=False)
    warning: InitVar[str] = ""  # of its replies; it joins the details

    def __post_init__(self, warning: str) -> None:
        if warning:
            vars(self)["details"] = {**self.details, "warning": warning}

    @property
    def prompt(self) -> str:
        """Of the call that first wrote the prediction."""
        return self._source.request.prompt

    @property
    def reply(self) -> str:
        return self._source.reply.text

    def stored(self) -> dict[str, Any]:
        stored = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return stored | {"trace": self.trace.stored()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Result":
        """Up to format 4, the store has one prompt and its reply in place of a trace."""
        fields = dict(stored)
        steps = (StoredStep(text, tuple(map(tuple, pairs)), sql) for text, pairs, sql in stored["steps"])
        trace = Trace.from_stored(stored.get("trace", ()))
        prompt, reply = fields.pop("prompt", ""), fields.pop("reply", "")
        if prompt or reply:
            trace = Trace([Call(LAST_STAGE, Request(prompt), Reply(reply, source="cached"))])
        fields.update(steps=tuple(steps), trace=trace)
        return cls(**fields)

    @cached_property
    def _source(self) -> Call:
        calls = self.trace.calls
        if len(calls) > 1 and calls[0].reply.text:  # a results file has no texts to search
            return self.trace.sources(self.prediction)[0]
        return calls[0] if calls else Call(LAST_STAGE, Request(""), Reply(""))


def traced(trace: Trace) -> dict[str, Any]:
    """The fields of a Result that come from its trace. A count that some call lacks is unknown."""
    replies = [call.reply for call in trace.calls]

    def total(counts: list[int | None]) -> int | None:
        return None if None in counts else sum(filter(None, counts))

    return {
        "trace": trace,
        "calls": len(replies),
        "prompt_tokens": total([reply.prompt_tokens for reply in replies]),
        "completion_tokens": total([reply.completion_tokens for reply in replies]),
        "seconds": sum(reply.seconds for reply in replies),
        "warning": " ".join(dict.fromkeys(reply.warning for reply in replies if reply.warning)),
    }
