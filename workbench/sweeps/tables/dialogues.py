"""Question and interaction match, by turn and against confidence. Accuracies are in percent."""

from collections.abc import Sequence
from itertools import pairwise

import pandas as pd

from workbench.metrics.statistics import auroc, auroc_interval, best_threshold, compare_runs
from workbench.sweeps.tables.rows import Figures, Row, View, accuracy_of, executable, percent

POSITIONS = ("turn 1", "turn 2", "turn 3", "turn 4+")
BANDS = (0.0, 0.7, 0.8, 0.9, 0.95, 1.0)


def match(row: Row, rows: Sequence[Row]) -> Figures:
    """With a threshold the simulated user knows the gold query, so that row is an upper bound."""
    if not row.frames:
        return {}
    frame = row.frames[0]
    metrics = list(filter(row.has, ("ex", "em")))
    whole = frame.groupby("dialogue")[metrics].min()
    return {
        "turns": len(frame),
        "dialogues": len(whole),
        **accuracy_of(row, "ex"),
        **({"em": _share(frame["em"])} if "em" in metrics else {}),
        **{f"interaction {metric}": _share(whole[metric]) for metric in metrics},
        **executable(row),
        "asked": _share(frame["asked"]),
        "upper bound": "yes" if row.settings["threshold"] else "",
    }


def turns(row: Row, rows: Sequence[Row]) -> Figures:
    if not row.frames:
        return {}
    frame = row.frames[0]
    by_position = frame.groupby(frame["turn"].clip(upper=len(POSITIONS) - 1))["ex"]
    figures: Figures = {POSITIONS[int(str(position))]: _share(verdicts) for position, verdicts in by_position}
    follow_ups = frame[frame["turn"] > 0]
    if follow_ups.empty:
        return figures
    figures |= percent("follow-ups", [follow_ups["ex"]])
    if baseline := row.baseline(rows):
        test = compare_runs(baseline.frames[0], follow_ups, "ex")
        figures |= {"against the first row": round(100 * test.difference, 1), "p": test.p_value}
    return figures


def confidence(row: Row, rows: Sequence[Row]) -> Figures:
    """Of the model's own reading, before any clarification. `best threshold` has the highest Youden's J."""
    if not row.frames:
        return {}
    sure, right = row.frames[0]["confidence"], row.frames[0]["ex_before"]
    figures: Figures = {}
    if (area := auroc(sure.tolist(), right.tolist())) is not None:
        ends = auroc_interval(sure.tolist(), right.tolist(), row.frames[0]["dialogue"].tolist())
        figures = {
            name: round(x, 3) for name, x in zip(("auroc", "auroc low", "auroc high"), (area, *ends), strict=True)
        }
        figures["best threshold"] = best_threshold(sure.tolist(), right.tolist())
    for low, high in pairwise(BANDS):
        band = right[(sure >= low) & ((sure < high) | (high == 1))]
        figures |= {f"ex {low:g} to {high:g}": _share(band), f"turns {low:g} to {high:g}": len(band)}
    return figures


def threshold(row: Row, rows: Sequence[Row]) -> Figures:
    if not row.frames:
        return {}
    frame = row.frames[0]
    rescued = int((frame["ex"] > frame["ex_before"]).sum())
    return {
        "threshold": row.settings["threshold"],
        "asked": _share(frame["asked"]),
        "put right": rescued,
        **percent("ex", [frame["ex"]]),
    }


VIEWS = {
    "match": View(match, "Percent of turns, and for interactions of whole dialogues."),
    "turns": View(turns, "Execution accuracy in percent by turn, and the gain on follow-up turns."),
    "confidence": View(confidence, "How well confidence foretells a right result, and accuracy in each band of it."),
    "threshold": View(threshold, "The percent of turns on which the user is asked, and how many that puts right."),
}


def _share(verdicts: pd.Series) -> float:
    return round(100 * verdicts.mean(), 1)
