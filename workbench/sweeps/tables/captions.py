"""The AST-ICL paper's tables. Scores run from 0 to 1; BLEU is corpus-level and the others are means."""

import json
from collections.abc import Sequence

import pandas as pd

from workbench.captioning.metrics import METRICS, ONE_REFERENCE, corpus_bleu
from workbench.files import shipped
from workbench.metrics.statistics import paired_t_p
from workbench.sql.structure import QUERY_TYPES
from workbench.sweeps.tables.rows import Figures, Row, means

_BASELINES = ("random", "bm25")


def scores(row: Row, rows: Sequence[Row]) -> Figures:
    return {"queries": len(row.frames[0]), **_scores(row.frames[0])} if row.frames else {}


def significance(row: Row, rows: Sequence[Row]) -> Figures:
    """p-values of paired t-tests over the queries, uncorrected. BLEU is tested sentence by sentence."""
    figures = {}
    for name in _BASELINES if row.frames else ():
        wanted = {**row.settings, "retriever": name}
        alike = (each for each in rows if each.frames and each is not row and each.settings["shots"])
        free = ("layer",) if row.settings["shots"] else ("layer", "shots")
        if baseline := next(
            (each for each in alike if all(each.settings[k] == v for k, v in wanted.items() if k not in free)), None
        ):
            for metric in METRICS:
                p_value = paired_t_p(baseline.frames[0][metric].tolist(), row.frames[0][metric].tolist())
                figures[f"{metric} vs {name}"] = float(f"{p_value:.2g}")
    return figures


def intervals(row: Row, rows: Sequence[Row]) -> Figures:
    """Each mean with its 95% interval. Here BLEU is the mean over sentences."""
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
    """Against the original utterance alone, and against it and the refined captions."""
    if not row.frames:
        return {}
    both = {"one": _scores(row.frames[0], ONE_REFERENCE), "all": _scores(row.frames[0])}
    return {f"{metric}, {used}": figures[metric] for metric in METRICS for used, figures in both.items()}


def selection(row: Row, rows: Sequence[Row]) -> Figures:
    """What `benchmarks/retrieval.py` measured on Spider's training queries, whatever the sweep's own data."""
    measured = json.loads((shipped("data") / "metrics" / "retrieval.json").read_bytes())["methods"]
    return measured[row.settings["retriever"]] if row.settings["shots"] else {}


VIEWS = {
    "scores": scores,
    "significance": significance,
    "intervals": intervals,
    "query types": query_types,
    "references": references,
    "selection": selection,
}


def _scores(frame: pd.DataFrame, ending: str = "") -> Figures:
    averages = {metric: frame[metric + ending].mean() for metric in METRICS}
    return {
        name: round(value, 3)
        for name, value in (averages | {"bleu": corpus_bleu(frame[f"bleu{ending}_counts"])}).items()
    }
