"""Where a method loses its questions: each stage of a finished run, held against the gold."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from workbench.arguments import NotNegative, checked
from workbench.datasets import Dataset
from workbench.errors import DatasetError, InputError
from workbench.inspection.candidates import Candidates
from workbench.inspection.stage_outputs import StageOutput, stage_order, stage_outputs
from workbench.runs.loading import load_run
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.sweeps.frames import Table

RunLike = Run | str | os.PathLike[str]
_COUNTS = ["right", "fixed", "broken", "calls", "tokens"]


class Loss(NamedTuple):
    stage: str
    reason: str


def stages(run: RunLike, prices: Sequence[float] | Mapping[str, float] | None = None) -> pd.DataFrame:
    """A row for each stage of a run's traces, with the questions that can still be answered after it and its costs.

    `right` counts those that keep all the gold's tables, or have a right candidate by execution. `fixed` and `broken`
    compare with the stage of candidates before. `prices` is the money for a million prompt and reply tokens, as a pair.
    """
    run, examples = _examples(run)
    order, rows = stage_order(outputs for _, outputs in examples), {}
    earlier: list[bool] | None = None
    for name in order:
        present = [(judge, outputs[name]) for judge, outputs in examples if name in outputs]
        row: dict[str, Any] = {}
        if any(stage.candidates is not None for _, stage in present):
            now = [_has_a_right_one(*each, name, bool(earlier and earlier[at])) for at, each in enumerate(examples)]
            changes = Counter(zip(earlier or (), now, strict=False))
            row = {"right": sum(now)} | (
                {"fixed": changes[False, True], "broken": changes[True, False]} if earlier else {}
            )
            earlier = now
        elif any(stage.tables is not None for _, stage in present):
            row = {"right": len(examples) - sum(bool(judge.dropped(stage.tables)) for judge, stage in present)}
        rows[name] = row | _costs([stage for _, stage in present], prices) | _column_scores(present)
    table = Table.from_dict(rows, orient="index").reindex(order).rename_axis("stage")
    table = table.reindex(columns=list(dict.fromkeys([*_COUNTS, "seconds", *table.columns])))
    table = Table(table.astype(dict.fromkeys(_COUNTS, "Int64")))
    table.attrs = {"metric": "ex", "questions": len(examples)}
    table.columns.name = f"of {len(examples):,} questions, by execution under {run.rule}"
    return table


def losses(run: RunLike) -> dict[str, int]:
    """For each stage in order, the number of questions that were lost there. `right` is the rest."""
    _, examples = _examples(run)
    found = Counter(loss.stage for judge, outputs in examples if (loss := loss_of(judge, outputs)))
    order = stage_order(outputs for _, outputs in examples)
    return {stage: found[stage] for stage in order if found[stage]} | {"right": len(examples) - found.total()}


def best_of_n(run: RunLike, stage: str | None = None) -> pd.DataFrame:
    """For the first N candidates of a stage: the percentage of questions with a right one, and with a right vote.

    `selected` is the run's own accuracy. The stage is by default the one with the most candidates.
    """
    _, examples = _examples(run)
    sizes: Counter[str] = Counter()
    for _, outputs in examples:
        sizes |= Counter({name: len(output.candidates or ()) for name, output in outputs.items()})
    if (stage := stage or max(sizes, key=sizes.__getitem__, default="")) not in sizes:
        raise InputError(f"No stage {stage!r} has candidates. Choose from {', '.join(sizes)}.")
    drafts = [(judge, outputs.get(stage, StageOutput()).candidates or []) for judge, outputs in examples]
    rows = {
        n: {
            "best of N": fmean(any(map(judge.is_right, queries[:n])) for judge, queries in drafts),
            "vote by result": fmean(judge.is_right(judge.voted(queries[:n])) for judge, queries in drafts),
            "selected": fmean(judge.is_right(judge.prediction) for judge, _ in drafts),
        }
        for n in range(1, sizes[stage] + 1)
    }
    table = Table((100 * pd.DataFrame.from_dict(rows, orient="index")).round(1).rename_axis("N"))
    table.attrs = {"metric": "ex", "stage": stage}
    return table


def loss_of(judge: Candidates, outputs: Mapping[str, StageOutput]) -> Loss | None:
    """The stage at which an example was lost for good, and how; None if its prediction is right."""
    if judge.is_right(judge.prediction):
        return None
    drafted = [(name, stage.candidates) for name, stage in outputs.items() if stage.candidates is not None]
    for at in reversed(range(len(drafted) - 1)):
        (name, queries), (following, taken) = drafted[at : at + 2]
        if (right := next(filter(judge.is_right, queries), None)) is not None:
            was_right = f"{_called(name, queries, right)} was right"
            if not taken:
                return Loss(following, f"{was_right}, and {following} gave no query.")
            if len(taken) == 1 and taken[0] in queries:
                return Loss(following, f"{was_right}, and {following} took {_called(name, queries, taken[0]).lower()}.")
            return Loss(following, f"{was_right}, and no query of {following} is.")
    for name, stage in outputs.items():
        if dropped := judge.dropped(stage.tables):
            listed = " and ".join(f"`{table}`" for table in dropped)
            return Loss(name, f"{listed} {'were' if dropped[1:] else 'was'} dropped at {name}.")
    name, queries = drafted[0]
    if not queries:
        return Loss(name, f"No query came from {name}, and none after it is right.")
    return Loss(name, f"No query is right, from {name} on.")


def example_stages(result: Result, data: Dataset, rule: str) -> tuple[Candidates, dict[str, StageOutput]]:
    return Candidates(data, result, rule), stage_outputs(result)


def _examples(run: RunLike) -> tuple[Run, list[tuple[Candidates, dict[str, StageOutput]]]]:
    """Those with a verdict by execution."""
    run = run if isinstance(run, Run) else load_run(run)
    data, rule = run.dataset(), run.settings.get("rule", "spider")
    results = [each for each in run.results if "ex" in each.verdicts and data[each.index].db_id in data.database_paths]
    if not results:
        raise DatasetError(f"Run {run.id} has no query that was judged by execution. {data.notice}".strip())
    return run, [example_stages(result, data, rule) for result in results]


def _has_a_right_one(judge: Candidates, outputs: Mapping[str, StageOutput], name: str, before: bool) -> bool:
    """An example that skips a stage stays as it was."""
    candidates = outputs[name].candidates if name in outputs else None
    return before if candidates is None else any(map(judge.is_right, candidates))


def _called(stage: str, queries: Sequence[str], sql: str) -> str:
    if len(queries) == 1:
        return f"The query of {stage}"
    number = queries.index(sql) + 1
    return f"Draft {number}" if stage in ("draft", "drafts") else f"Query {number} of {stage}"


def _costs(outputs: Sequence[StageOutput], prices: Any) -> dict[str, float]:
    total: Counter[str] = Counter()
    for output in outputs:
        total.update(output.costs)
    read, written = total["prompt_tokens"], total["completion_tokens"]
    costs = {"calls": total["calls"], "tokens": read + written, "seconds": round(total["seconds"], 1)}
    if prices is not None:
        if isinstance(prices, Mapping):
            prices = [prices.get("prompt", prices.get("input")), prices.get("completion", prices.get("output"))]
        pair = tuple(prices) if isinstance(prices, list) else prices
        for_reading, for_writing = checked("prices", pair, tuple[NotNegative, NotNegative])
        return costs | {"cost": (read * for_reading + written * for_writing) / 1e6}
    return costs | ({"cost": total["cost"]} if "cost" in total else {})


def _column_scores(present: Sequence[tuple[Candidates, StageOutput]]) -> dict[str, float]:
    """Means over the questions, from 0 to 1. A column without a table counts for any table."""
    recalls, precisions = [], []
    for judge, stage in present:
        if stage.columns is not None and (gold := judge.gold_columns):
            found = {pair for pair in gold if pair in stage.columns or ("", pair[1]) in stage.columns}
            recalls.append(len(found) / len(gold))
            precisions += [min(1, len(found) / len(stage.columns))] if stage.columns else []
    scores = {"column recall": recalls, "column precision": precisions}
    return {name: round(fmean(values), 3) for name, values in scores.items() if values}
