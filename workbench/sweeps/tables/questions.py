"""The QDecomp paper's tables, with its Codex figures alongside. Accuracies are in percent."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from workbench.metrics.exact_match import COMPONENTS
from workbench.metrics.statistics import compare_runs
from workbench.sql.hardness import LEVELS
from workbench.sweeps.published import published
from workbench.sweeps.step_edits import NAMES as EDIT_NAMES
from workbench.sweeps.tables.rows import Figures, Row, executable, percent

_MAIN_SHOTS = 8


def accuracy(row: Row, rows: Sequence[Row]) -> Figures:
    ours: Figures = {}
    if frames := row.frames:
        deviation = pd.Series([100 * frame["ts"].mean() for frame in frames]).std()
        ours = {"questions": len(frames[0]), "sets": len(frames), **percent("ts", [f["ts"] for f in frames])}
        ours |= {"ts sd": round(deviation, 1), **percent("ex", [f["ex"] for f in frames])}
        ours["executable"] = executable(pd.concat(frames))
    return ours | _published(row, rows, ("ts", "sd", "ex"))


def hardness(row: Row, rows: Sequence[Row]) -> Figures:
    ours: Figures = {}
    for metric in ("ts", "ex") if row.frames else ():
        means = pd.concat(row.frames).groupby("hardness")[metric].mean()
        ours |= {f"{metric} {level}": round(100 * means[level], 1) for level in LEVELS if level in means}
    return ours | _published(row, rows, LEVELS)


def components(row: Row, rows: Sequence[Row]) -> Figures:
    """Over the questions where either query has the component."""
    matches = pd.DataFrame(
        [each for frame in row.frames for each in frame.get("components", []) if isinstance(each, dict)]
    )
    return {name: round(100 * matches[name].mean(), 1) for name in COMPONENTS if name in matches} | _published(
        row, rows, COMPONENTS
    )


def cost(row: Row, rows: Sequence[Row]) -> Figures:
    """For one question."""
    if not row.frames:
        return {}
    means = pd.concat(row.frames)[["calls", "prompt_tokens", "completion_tokens"]].astype(float).mean()
    return {
        **means.round(1).rename(lambda name: name.replace("_", " ")),
        **percent("ts", [f["ts"] for f in row.frames]),
    }


def paired(row: Row, rows: Sequence[Row]) -> Figures:
    """Each row's first example set against that of the first finished row on the same data."""
    first = next((each for each in rows if each.frames and each.settings["dataset"] == row.settings["dataset"]), row)
    if not row.frames or first is row:
        return {"against": ""}
    test = compare_runs(first.frames[0], row.frames[0], "ts")
    gains = dict(zip(("gain", "gain low", "gain high"), (test.difference, *test.interval), strict=True))
    counts = {"against": first.label, "questions": test.examples, "fixed": len(test.fixed), "broken": len(test.broken)}
    return {**counts, **{name: round(100 * gain, 1) for name, gain in gains.items()}, "p": round(test.p_value, 3)}


def corrections(row: Row, rows: Sequence[Row]) -> Figures:
    """Counts over all example sets. An error is fixed when its execution matches after the oracle's edit."""
    if not row.frames:
        return {}
    frame = pd.concat(row.frames)
    edited = frame[frame["edited_step"].notna()]
    return {
        "questions": len(frame),
        "wrong": int((frame["ex_before"] == 0).sum()),
        "edited": len(edited),
        "fixed": int(edited["ex"].sum()),
        "fixed on the suite too": int(edited["ts"].sum()),
        "other SQL, still wrong": int(((edited["prediction"] != edited.get("sql_before")) & (edited["ex"] == 0)).sum()),
        **(percent("fixed %", [edited["ex"]]) if len(edited) else {}),
        "ex before": round(100 * frame["ex_before"].mean(), 1),
        "ex with the oracle": round(100 * frame["ex"].mean(), 1),
    }


def obedience(row: Row, rows: Sequence[Row]) -> Figures:
    """For each kind of edit, how many were tried and the share that the new SQL obeys, over all example sets."""
    tried = pd.DataFrame([edit for frame in row.frames for edits in frame["edits"] for edit in edits])
    figures: Figures = {}
    for name in EDIT_NAMES if len(tried) else ():
        if len(obeyed := tried[tried["edit"] == name]["obeyed"]):
            figures |= {f"{name} tried": len(obeyed), **percent(name, [obeyed])}
    return figures


VIEWS = {"accuracy": accuracy, "hardness": hardness, "components": components, "cost": cost, "paired": paired}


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
