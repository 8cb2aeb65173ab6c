"""A table of verdicts as the percentages that papers report."""

import pandas as pd

from workbench.datasets import Dataset
from workbench.metrics.exact_match import COMPONENTS
from workbench.metrics.measures import MEASURES
from workbench.metrics.rules import RULES, rule_in
from workbench.metrics.slices import By, slices


def summarize(scores: pd.DataFrame, by: By = "hardness", dataset: Dataset | None = None) -> pd.DataFrame:
    """Accuracy in percent for each group of examples, from `score` or a run's `frame()`. Its corner names the rule.

    `by` is `hardness`, `difficulty`, `database`, `construct` (what the gold query uses), any field of the examples or
    column of the table, or a function of an example. `dataset` is needed only if the table cannot find its own.
    For dialogues `all` is question match, and `interactions` has every turn right. A blank verdict is left out of its
    column's figure; where some examples have none, `executed` counts the others.
    """
    settings = scores.attrs.get("settings", scores.attrs)
    whole = [name for name in ("ex", "ex_strict", "em", "ts") if name in scores]
    metrics = whole + [name for name in (*COMPONENTS, *MEASURES) if name in scores]
    others = [name for name in settings.get("metrics") or () if name in scores and name not in metrics]
    # A user's function is averaged as it is: only it knows whether its values are shares.
    verdicts = (100 * scores[metrics].astype(float)).join(scores[others].astype(float))
    groups = {label: verdicts.iloc[positions] for label, positions in slices(scores, by, dataset).items()}
    groups = {"'all'" if label == "all" else label: group for label, group in groups.items()} | {"all": verdicts}
    if "dialogue" in scores and scores["dialogue"].notna().any():
        groups["interactions"] = verdicts[whole].groupby(scores["dialogue"]).min(skipna=False)
    partial = [name for name in ("ex", "ts", *MEASURES, "em") if name in scores and scores[name].isna().any()][:1]
    rows = {
        label: {"count": len(group), "executed": group.filter(partial).count().sum(), **group.mean()}
        for label, group in groups.items()
        if len(group)
    }
    columns = ["count", *["executed"] * len(partial), *metrics, *others]
    summary = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    if settings and {"ex", "ts"} & set(whole):
        summary.columns.name = RULES[rule_in(settings)].title
    summary.attrs = scores.attrs
    return summary


def describe_settings(scores: pd.DataFrame) -> str:
    """One line to print beside the figures of `score`."""
    settings = scores.attrs["settings"]
    rule = "" if settings["rule"] == settings["mode"] else f" ({RULES[settings['rule']]})"
    parts = [
        f"{settings['dataset']} {settings['split']}",
        f"{settings['mode']} mode{rule}",
        f"{settings['timeout']:g} s a query",
    ]
    if settings["tolerance"]:
        parts.append(f"relative tolerance {settings['tolerance']['relative']:g}")
    if settings["suite"]:
        seed = f" (seed {settings['seed']})" if settings["suite_version"] else ""
        parts.append(f"ts on the {settings['suite']} suite{seed}")
    return ", ".join(parts)
