"""The metrics of a run: which of them can say what is wrong, and what they are called on the screen."""

from collections.abc import Mapping
from dataclasses import replace

from workbench.datasets import Dataset
from workbench.metrics.measures import Metric, measured
from workbench.metrics.rules import RULES, rule_of
from workbench.runs.judging import METRICS
from workbench.runs.result import Result
from workbench.runs.run import Run

# Our metrics that can say what is wrong, and the mode in which each runs a query.
MODE_OF = {"ex_strict": "strict", "ex": "official", "ts": "official"}
_MEASURE_TITLES = {"soft_f1": "soft F1", "r_ves": "reward-based efficiency score"}


def deciding_metrics(run: Run) -> list[str]:
    """Those that can say which of a run's answers are wrong: ours that execute, and a user's that gives 0 or 1."""
    names = (name for name in _names(run) if name not in METRICS)
    executed = (name for name in MODE_OF if name != "ts" or name in _names(run))
    return [*executed, *(name for name in names if all(each.verdicts.get(name, 0) in (0, 1) for each in run.results))]


def metric_titles(run: Run, dataset: Dataset) -> dict[str, str]:
    """Each metric in words. A user's own keeps the name of its function."""
    official = f"official mode ({RULES[rule_of('official', dataset)].title})"
    ours = {name: title.replace("official mode", official) for name, title in METRICS.items()}
    return {name: name for name in _names(run)} | ours | _MEASURE_TITLES


def with_measures(result: Result, measures: Mapping[str, Metric], dataset: Dataset) -> Result:
    example = dataset[result.index]
    db = dataset.database(example.db_id) if example.db_id in dataset.database_paths else None
    return replace(result, verdicts={**result.verdicts, **measured(measures, example, result.prediction, db)})


def _names(run: Run) -> list[str]:
    return list(dict.fromkeys(name for result in run.results for name in result.verdicts))
