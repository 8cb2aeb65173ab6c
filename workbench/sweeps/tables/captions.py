"""The AST-ICL paper's tables. Scores run from 0 to 1; BLEU is corpus-level and the others are means."""

from collections.abc import Sequence

import pandas as pd

from workbench.captioning.metrics import METRICS, ONE_REFERENCE, corpus_bleu
from workbench.metrics.statistics import paired_t_p
from workbench.sql.structure import QUERY_TYPES
from workbench.sweeps.tables.rows import Figures, Row, View, means

_BASELINES = ("random", "bm25")


def scores(row: Row, rows: Sequence[Row]) -> Figures:
    return {"queries": len(row.frames[0]), **_scores(row.frames[0])} if row.frames else {}


def significance(row: Row, rows: Sequence[Row]) -> Figures:
    figures = {}
    for retriever in _BASELINES:
        if row.frames and (baseline := _with_retriever(retriever, row, rows)):
            for metric in METRICS:
                p_value = paired_t_p(baseline.frames[0][metric].tolist(), row.frames[0][metric].tolist())
                figures[f"{metric} vs {retriever}"] = float(f"{p_value:.2g}")
    return figures


def intervals(row: Row, rows: Sequence[Row]) -> Figures:
    return means(row, METRICS)


def query_types(row: Row, rows: Sequence[Row]) -> Figures:
    parts = {name: frame[frame["query_type"] == name] for frame in row.frames for name in QUERY_TYPES}
    return {
        f"{name} {k}": v
        for name, part in parts.items()
        if len(part)
        for k, v in {"queries": len(part), **_scores(part)}.items()
    }


def references(row: Row, rows: Sequence[Row]) -> Figures:
    if not row.frames:
        return {}
    both = {"one": _scores(row.frames[0], ONE_REFERENCE), "all": _scores(row.frames[0])}
    return {f"{metric}, {used}": figures[metric] for metric in METRICS for used, figures in both.items()}


VIEWS = {
    "scores": View(scores, "Scores from 0 to 1. BLEU is corpus-level."),
    "significance": View(significance, "p-values of paired t-tests over the queries, not corrected for their number."),
    "intervals": View(intervals, "Mean scores from 0 to 1. BLEU is by sentence."),
    "query types": View(query_types, "Scores from 0 to 1, by the type of query."),
    "references": View(references, "Scores against the original question alone, and against all the references."),
}


def _with_retriever(retriever: str, row: Row, rows: Sequence[Row]) -> Row | None:
    """The first other finished row that has that retriever and is otherwise like this one."""
    free = ("layer",) if row.settings["shots"] else ("layer", "shots")
    wanted = {name: value for name, value in row.settings.items() if name not in free} | {"retriever": retriever}
    few_shot = (each for each in rows if each.frames and each is not row and each.settings["shots"])
    return next((each for each in few_shot if all(each.settings[name] == wanted[name] for name in wanted)), None)


def _scores(frame: pd.DataFrame, ending: str = "") -> Figures:
    averages = {metric: frame[metric + ending].mean() for metric in METRICS}
    return {
        name: round(value, 3)
        for name, value in (averages | {"bleu": corpus_bleu(frame[f"bleu{ending}_counts"])}).items()
    }
