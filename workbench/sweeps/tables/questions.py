"""The QDecomp paper's tables, with its Codex figures alongside. Accuracies are in percent."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from workbench.metrics.exact_match import COMPONENTS
from workbench.metrics.statistics import compare_runs
from workbench.sql.hardness import LEVELS
from workbench.sweeps.published import published
from workbench.sweeps.tables.rows import Figures, Row, View, accuracy_of, executable, shared_headline

_MAIN_SHOTS = 8


def accuracy(row: Row, rows: Sequence[Row]) -> Figures:
    ours: Figures = {}
    if row.frames:
        ours = {"questions": len(row.frames[0]), "sets": len(row.frames)}
        for metric in filter(row.has, ("ts", "ex")):
            ours |= accuracy_of(row, metric)
            if metric == row.headline:
                ours[f"{metric} sd"] = round(pd.Series([100 * frame[metric].mean() for frame in row.frames]).std(), 1)
    return ours | executable(row) | _published(row, rows, ("ts", "sd", "ex"))


def hardness(row: Row, rows: Sequence[Row]) -> Figures:
    ours: Figures = {}
    for metric in filter(row.has, ("ts", "ex")):
        means = pd.concat(row.frames).groupby("hardness")[metric].mean()
        ours |= {f"{metric} {level}": round(100 * means[level], 1) for level in LEVELS if level in means}
    return ours | _published(row, rows, LEVELS)


def components(row: Row, rows: Sequence[Row]) -> Figures:
    found = [each for frame in row.frames for each in frame.get("components", []) if isinstance(each, dict)]
    matches = pd.DataFrame(found)
    ours = {name: round(100 * matches[name].mean(), 1) for name in COMPONENTS if name in matches}
    return ours | _published(row, rows, COMPONENTS)


def cost(row: Row, rows: Sequence[Row]) -> Figures:
    if not row.frames:
        return {}
    means = pd.concat(row.frames)[["calls", "prompt_tokens", "completion_tokens"]].astype(float).mean()
    return {**means.round(1).rename(lambda name: name.replace("_", " ")), **accuracy_of(row, shared_headline(rows))}


def paired(row: Row, rows: Sequence[Row]) -> Figures:
    baseline = row.baseline(rows)
    metric = shared_headline(filter(None, [baseline, row]))
    if not row.has(metric):
        return {"against": ""}
    if baseline is None:
        return {"metric": metric, "against": ""}
    test = compare_runs(baseline.frames[0], row.frames[0], metric)
    gains = dict(zip(("gain", "gain low", "gain high"), (test.difference, *test.interval), strict=True))
    return {
        "metric": metric,
        "against": baseline.label,
        "questions": test.examples,
        "fixed": len(test.fixed),
        "broken": len(test.broken),
        **{name: round(100 * gain, 1) for name, gain in gains.items()},
        "p": test.p_value,
    }


VIEWS = {
    "accuracy": View(accuracy, "Accuracy in percent."),
    "hardness": View(hardness, "Accuracy in percent, by hardness."),
    "components": View(components, "Component matching in percent, where either query has the component."),
    "cost": View(cost, "Calls and tokens for one question, and accuracy in percent."),
    "paired": View(paired, "Gains in points of the benchmark's own metric, with each row's first seed."),
}


def _published(row: Row, rows: Sequence[Row], names: Sequence[str]) -> Figures:
    """At our number of demonstrations where the paper has that for every row that it has at all; else at its 8."""

    def found(each: Row) -> dict[int, Figures]:
        key = tuple(each.settings[name] for name in ("dataset", "method", "selection", "schema_format"))
        return {shots: figures for shots, figures in _paper().get(key, {}).items() if pd.notna(figures[names[0]])}

    if row.is_a_slice:
        return {}
    own, varies = row.settings["shots"], len({each.settings["shots"] for each in rows}) > 1
    has_own = varies or all(own in known for each in rows if (known := found(each)))
    shots = own if has_own or _MAIN_SHOTS not in found(row) else _MAIN_SHOTS
    if shots not in found(row):
        return {}
    figures = found(row)[shots]
    return {
        **{f"published {name}": figures[name] for name in names if pd.notna(figures[name])},
        "published shots": shots,
    }


@cache
def _paper() -> dict[tuple[object, ...], dict[int, Figures]]:
    figures: dict[tuple[object, ...], dict[int, Figures]] = {}
    for record in published("prompting").to_dict("records"):
        key = tuple(record[name] for name in ("dataset", "method", "selection", "schema_format"))
        figures.setdefault(key, {})[record["shots"]] = {str(name): value for name, value in record.items()}
    return figures
