"""What the examples that a sweep still lacks will cost, going by its real prompts and by earlier runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import mean

from workbench.datasets.sampling import sampled
from workbench.errors import DatasetError
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.sweeps.budget import CHARACTERS_PER_TOKEN
from workbench.sweeps.cells import Cell

# For a method and a model that no run has measured yet.
ASSUMED_REPLY_TOKENS = 100
ASSUMED_SECONDS_PER_CALL = {"hf": 10.0, "api": 3.0}
_PROMPTS_WRITTEN = 12


@dataclass(frozen=True)
class Estimate:
    """Replies that are already cached count too, so a rerun costs less."""

    examples: int = 0
    calls: float = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    seconds: float = 0
    is_timed: bool = True  # whether earlier runs of the same models gave the time

    @property
    def tokens(self) -> float:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Estimate") -> "Estimate":
        sums = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "is_timed"}
        return Estimate(**sums, is_timed=self.is_timed and other.is_timed)

    def __repr__(self) -> str:
        if not self.examples:
            return "Nothing is left to run."
        hours, minutes = divmod(round(self.seconds / 60), 60)
        time = f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
        if not (hours or minutes):
            time = "under a minute"
        basis = "at the pace of earlier runs" if self.is_timed else "a guess, as this model has not been timed"
        return (
            f"{self.examples:,} examples: about {self.calls:,.0f} calls, {self.prompt_tokens:,.0f} prompt tokens and "
            f"{self.completion_tokens:,.0f} reply tokens; {time} ({basis})."
        )


def estimate(cell: Cell, done: int, earlier: Sequence[Run], workers: int) -> Estimate:
    covered = cell.data.runnable if cell.kind.needs_databases else cell.data
    if not covered:
        raise DatasetError(f"A run needs the databases. {cell.data.notice}")
    examples = sampled(covered, cell.sample, cell.sample_seed)
    count, options = max(0, len(examples) - done), cell.options
    written = examples[:: max(1, len(examples) // _PROMPTS_WRITTEN)]
    prompt = mean(len(cell.kind.first_prompt(cell.data, each, options)) for each in written) / CHARACTERS_PER_TOKEN

    method, model = cell.named.get("method"), cell.named["model"]
    alike = [run for run in earlier if run.kind == cell.kind.name and run.settings.get("method") == method]
    own = [run for run in alike if run.settings.get("model") == model]
    measured = _counted(own) or _counted(alike)
    calls = mean(result.calls for result in measured) if measured else 1
    replies = mean(result.completion_tokens or 0 for result in measured) if measured else ASSUMED_REPLY_TOKENS

    is_local = model.startswith("hf:")
    timed = _counted(own) or _counted(run for run in earlier if run.settings.get("model") == model)
    if timed:
        seconds = replies * sum(each.seconds for each in timed) / sum(each.completion_tokens or 0 for each in timed)
    else:
        seconds = calls * ASSUMED_SECONDS_PER_CALL["hf" if is_local else "api"]
    # A local model's workers share one processor, and its stored times are already each reply's share.
    seconds *= count / (1 if is_local else max(1, min(workers, count)))
    return Estimate(count, count * calls, count * calls * prompt, count * replies, seconds, bool(timed) or not count)


def _counted(runs: Iterable[Run]) -> list[Result]:
    return [result for run in runs for result in run.results if result.completion_tokens]
