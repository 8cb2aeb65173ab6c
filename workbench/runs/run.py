"""A run as a value: what was set, and what came out for each example."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.datasets import Dataset
from workbench.datasets.finding import find_dataset
from workbench.datasets.slips import slips
from workbench.datasets.submissions import official_format, write_result_folder
from workbench.drawable import Drawable
from workbench.errors import InputError
from workbench.files import write_text
from workbench.installed import version
from workbench.methods.trace import Trace
from workbench.metrics.rules import RULES, rule_in
from workbench.metrics.statistics import mean_interval
from workbench.runs.labels import Label, read_labels
from workbench.runs.naming import title_of
from workbench.runs.result import Result
from workbench.runs.results_file import write_results

if TYPE_CHECKING:
    import pandas as pd

# From this share on, unusable replies say more about the decoding settings than about the method.
_MANY = 0.1


@dataclass(frozen=True, repr=False)
class Run(Drawable):
    """An experiment's settings, and what came out for each example that is finished."""

    kind: str
    settings: Mapping[str, Any]  # all that can change a result; other settings are another run
    total: int
    results: tuple[Result, ...] = ()
    failures: Mapping[int, str] = field(default_factory=dict)  # examples whose model call failed, and why
    dataset_path: str = ""
    name: str = field(default="", compare=False)
    version: str = field(default_factory=version, compare=False)  # of the workbench that started it
    carried_labels: Mapping[int, Label] = field(default_factory=dict, compare=False)  # those of a results file

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.kind, self.settings], sort_keys=True).encode()).hexdigest()[:12]

    @property
    def title(self) -> str:
        return self.name or title_of(self.settings)

    @property
    def complete(self) -> bool:
        return len(self.results) == self.total

    def __repr__(self) -> str:
        failed = f", {len(self.failures):,} failed calls" if self.failures else ""
        return f"<Run {self.id}: {self.title}, {len(self.results):,} of {self.total:,} done{failed}>"

    @property
    def rule(self) -> str:
        """How its `ex` and `ts` compare results, in words; empty for a run that has neither."""
        is_executed = any("ex" in result.verdicts for result in self.results)
        return RULES[rule_in(self.settings)].title if is_executed else ""

    @property
    def remark(self) -> str:
        """What a reader of its accuracy should know, or nothing."""
        cut_off = sum(bool(result.details.get("cut_off")) for result in self.results)
        empty = sum(result.prediction is None and "is_table" not in result.details for result in self.results)
        lacking = "SQL" if "databases" in self.settings else "answer"
        counts = {"were cut off at the length limit": cut_off, f"hold no {lacking}": empty}
        many = [f"{count} {what}" for what, count in counts.items() if count and count >= _MANY * len(self.results)]
        remarks = [f"Of {len(self.results)} replies, {' and '.join(many)}."] if many else []
        if many and cut_off:
            remarks.append('Give the model more room with decoding={"max_tokens": ...}.')
        warnings = Counter(result.details["warning"] for result in self.results if "warning" in result.details)
        remarks += [f"In {count} of {len(self.results)} examples: {warning}" for warning, count in warnings.items()]
        if "covers" in self.settings:
            remarks.append(
                "It covers only the {:,} of {:,} questions whose databases are here.".format(*self.settings["covers"])
            )
        if "answers" in self.settings:
            remarks.append("It covers {:,} of the {:,} questions.".format(*self.settings["answers"]))
        if "databases" in self.settings and (unjudged := sum(not result.verdicts for result in self.results)):
            remarks.append(f"Questions without a gold have no verdict: {unjudged:,} of {len(self.results):,}.")
        failed = [result.prediction or "" for result in self.results if result.verdicts.get("ex") == 0]
        return " ".join([*remarks, *slips(failed, len(self.results))])

    def figures(self) -> dict[str, str]:
        """Each metric's mean with its 95% interval, as text."""
        figures = {}
        for metric in dict.fromkeys(name for result in self.results for name in result.verdicts):
            values = [result.verdicts[metric] for result in self.results if metric in result.verdicts]
            mean, low, high = mean_interval(values)
            if set(values) <= {0, 1}:
                figures[metric] = f"{mean:.1%} ({int(sum(values))}/{len(values)}; {low:.1%} to {high:.1%})"
            else:
                figures[metric] = f"{mean:.3f} (mean of {len(values)}; {low:.3f} to {high:.3f})"
        return figures

    def summary(self) -> str:
        """Its progress, each metric's mean with its 95% interval, and any remark."""
        lines = [repr(self)[1:-1], *(f"{metric:<9} {figure}" for metric, figure in self.figures().items()), self.remark]
        by_the_rule = "ex and ts are" if any("ts" in result.verdicts for result in self.results) else "ex is"
        return "\n".join(filter(None, [*lines, self.rule and f"{by_the_rule} by {self.rule}."]))

    def frame(self) -> "pd.DataFrame":
        """A row for each finished example, with a column for each metric. `attrs` holds the settings."""
        import pandas as pd

        names = ["prediction", "steps", "prompt", "reply", "calls", "prompt_tokens", "completion_tokens", "seconds"]
        rows = [
            {"index": result.index, **result.details, **result.verdicts, **{n: getattr(result, n) for n in names}}
            for result in self.results
        ]
        for row, result in zip(rows, self.results, strict=True):
            row |= {f"given {name}" if name in row else name: value for name, value in result.given.items()}
        frame = pd.DataFrame(rows, columns=None if rows else ["index", *names])
        frame.attrs = dict([*self.settings.items(), ("dataset_path", self.dataset_path)])
        return frame

    def trace(self, index: int) -> Trace:
        """All that the method did on one example, in order."""
        for result in self.results:
            if result.index == index:
                return result.trace
        raise InputError(f"Run {self.id} has no finished example with the index {index!r}.")

    def dataset(self) -> Dataset:
        """The data set that the run was made on, wherever it now lies, with the rule that the run was judged by."""
        data = find_dataset(self.settings, self.dataset_path)
        return replace(data, rule=rule_in(self.settings)) if "databases" in self.settings else data

    def save_predictions(self, path: str | os.PathLike[str], *, tables: bool = False) -> None:
        """Write the official format: a query a line, BIRD's JSON object, or Spider 2.0's folder of `ID.sql` files.

        With `tables`, write each query's result to `ID.csv` in a folder.
        """
        if not self.complete:
            raise InputError(f"Run {self.id} has {len(self.results)} of {self.total} examples. Resume it first.")
        if any("is_table" in result.details for result in self.results):
            raise InputError(f"Run {self.id} was made from result files, and keeps only their verdicts.")
        rule, queries = RULES[rule_in(self.settings)], {each.index: each.prediction for each in self.results}
        if tables:
            return write_result_folder(Path(path).expanduser(), queries, self.dataset(), rule.timeout)
        if rule.write:
            return rule.write(Path(path).expanduser(), queries, self.dataset())
        dialogues = [result.details.get("dialogue") for result in self.results]
        write_text(path, official_format([result.prediction for result in self.results], dialogues))

    def export(self, path: str | os.PathLike[str], *, labels: bool = False) -> None:
        """Write a results file that may be shared or committed: it holds no prompts, questions or gold queries.

        It names the workbench's version, the settings and the data. With `labels` it carries your causes and notes.
        """
        head = {"kind": self.kind, "total": self.total, "workbench": self.version, "settings": self.settings}
        head |= {"name": self.name} if self.name else {}
        if labels:
            head["labels"] = {
                index: vars(label) for index, label in {**self.carried_labels, **read_labels(self.id)}.items()
            }
        write_results(Path(path).expanduser(), head, self.results, self.dataset())
