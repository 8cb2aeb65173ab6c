"""Several runs on the same questions, side by side."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from workbench.errors import InputError
from workbench.functions import name_of
from workbench.metrics.measures import Metric
from workbench.metrics.statistics import compare_runs, mean_interval, paired_t_p
from workbench.runs.launching import FUNCTIONS
from workbench.runs.run import Run
from workbench.sweeps.frames import Table
from workbench.sweeps.labels import distinctions
from workbench.sweeps.metric_names import in_words
from workbench.sweeps.table import MCNEMAR, T_TEST, describe_test


def tabulate_runs(runs: Mapping[str, Run] | Iterable[Run], metric: Metric | str = "ex") -> pd.DataFrame:
    """A row for each run: its accuracy in percent with a 95% interval, and its paired difference from the first run.

    For a metric that is no verdict, the rows hold its mean and a paired t-test. `to_latex()` and `to_markdown()` give
    the table for a paper.
    """
    if not isinstance(runs, Mapping):
        given = list(runs)
        runs = {_title(run, given): run for run in given}
    if len({run.settings["fingerprint"] for run in runs.values()}) != 1:
        raise InputError("Give one or more runs, all on the same data set.")
    frames, metric = {name: run.frame() for name, run in runs.items()}, name_of(metric)
    if lacking := [name for name, frame in frames.items() if metric not in frame]:
        raise InputError(f"The run {lacking[0]!r} has no {metric!r}. Start it with that in `metrics`.")
    first = next(iter(frames.values()))
    are_verdicts = all(frame[metric].dropna().isin([0, 1]).all() for frame in frames.values())
    row = _verdicts if are_verdicts else _numbers
    table = Table([row(first, frame, metric) for frame in frames.values()], index=list(frames))
    rule = next(iter(runs.values())).rule if metric in ("ex", "ts") else ""
    table.columns.name = rule or None
    named = metric if in_words(metric) == metric else f"{in_words(metric)} ({metric})"
    caption = f"The metric is {named}{f' by {rule}' if rule else ''}, {'in percent' if are_verdicts else 'as a mean'}."
    table.attrs = {
        "metric": metric,
        "caption": f"{caption} Gains are against {table.index[0]}, question by question.",
        "remarks": {name: run.remark for name, run in runs.items() if run.remark},
        "p_values": {"accuracy" if are_verdicts else "mean": table["p"].iloc[1:].to_dict()},
        "test": describe_test([table.index[0]], [MCNEMAR if are_verdicts else T_TEST]),
    }
    return table.round({"p": 3})


def _title(run: Run, runs: Sequence[Run]) -> str:
    """Runs that share a title are told apart by the values that their methods hold, or else by their ids."""
    namesakes = {each.id: FUNCTIONS.get(each.id, {}).get("method") for each in runs if each.title == run.title}
    if len(namesakes) == 1:
        return run.title
    values = distinctions(list(filter(None, namesakes.values())))
    if len(set(values) - {""}) == len(namesakes):
        return f"{run.title}, {values[list(namesakes).index(run.id)]}"
    return f"{run.title} ({run.id[:4]})"


def _verdicts(first: pd.DataFrame, frame: pd.DataFrame, metric: str) -> dict[str, float]:
    paired, verdicts = compare_runs(first, frame, metric), frame[metric].dropna().tolist()
    accuracy, low, high = mean_interval(verdicts)
    return {
        "questions": len(verdicts),
        "executable": int(frame["outcome"].isin(["match", "mismatch"]).sum()),
        "right": int(sum(verdicts)),
        **_rounded(100, 1, accuracy=accuracy, low=low, high=high),
        "fixed": len(paired.fixed),
        "broken": len(paired.broken),
        **_rounded(100, 1, gain=paired.difference, gain_low=paired.interval[0], gain_high=paired.interval[1]),
        "p": paired.p_value,
    }


def _numbers(first: pd.DataFrame, frame: pd.DataFrame, metric: str) -> dict[str, float]:
    both = pd.concat([each.set_index("index")[metric] for each in (first, frame)], axis=1).dropna()
    if both.empty:
        raise InputError("The two runs have no scored example in common.")
    before, after = both.iloc[:, 0], both.iloc[:, 1]
    mean, low, high = mean_interval(frame[metric].dropna().tolist(), verdicts=False)
    gain, gain_low, gain_high = mean_interval((after - before).tolist(), verdicts=False)
    return {
        "questions": int(frame[metric].count()),
        **_rounded(1, 3, mean=mean, low=low, high=high, gain=gain, gain_low=gain_low, gain_high=gain_high),
        "p": paired_t_p(before.tolist(), after.tolist()),
    }


def _rounded(scale: int, digits: int, **figures: float) -> dict[str, float]:
    return {name: round(scale * figure, digits) for name, figure in figures.items()}
