"""`--baseline`: a comparison with earlier results that a CI job can act on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.errors import InputError, WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

    from workbench.datasets import Dataset

Baseline = Annotated[
    str | None,
    typer.Option(
        help="A run's id or name, a results file or predictions. Exits with 1 if the new ex is worse beyond noise."
    ),
]


def baseline_scores(source: str, data: "Dataset", rule: str) -> "pd.DataFrame":
    """Its `ex` for each example. A run that was judged by another rule is scored again by this one."""
    from workbench.datasets.reading import read_text
    from workbench.metrics.rules import rule_in
    from workbench.metrics.scores import score
    from workbench.runs.loading import load_run
    from workbench.runs.results_file import FORMAT

    path = Path(source).expanduser()
    if path.is_dir() or (path.is_file() and f'"{FORMAT}"' not in read_text(path)):
        return score(data, path, rule, "ex")
    run = load_run(source)
    if run.settings.get("fingerprint") != data.fingerprint:
        raise InputError(f"The baseline {source} is on other examples than those of {data.name} {data.split}.")
    if not run.rule:
        raise InputError(f"The baseline {source} has no execution verdicts.")
    if rule_in(run.settings) == rule:
        return run.frame()
    return score(data, [{"index": each.index, "sql": each.prediction} for each in run.results], rule, "ex")


def report(baseline: "pd.DataFrame", new: "pd.DataFrame", data: "Dataset") -> bool:
    """Print the comparison and the questions that broke. Says whether the new results are worse beyond noise."""
    from workbench.metrics.statistics import compare_runs

    comparison = compare_runs(baseline, new)
    print(f"\nex is {comparison.first_accuracy:.1%} in the baseline, and {comparison.second_accuracy:.1%} now.")
    print(comparison)
    for index in comparison.broken:
        print(f"broken {index}: {' '.join(data[index].question.split())}")
    return comparison.significant and comparison.difference < 0


def fail_if(is_worse: bool) -> None:
    if is_worse:
        raise WorkbenchError("The results are worse than the baseline, beyond noise.")
