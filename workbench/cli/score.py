"""`workbench score`: the accuracy of a prediction file."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.baseline import Baseline, baseline_scores, fail_if, report
from workbench.errors import InputError
from workbench.files import write_text

if TYPE_CHECKING:
    import pandas as pd


def score(
    dataset: Annotated[str, typer.Option(help="A data set's name, folder or file.")],
    pred: Annotated[Path, typer.Option(help="Predictions: a query a line, JSON, CSV, or a folder of files.")],
    split: Annotated[str, typer.Option(help="dev, train or test.")] = "dev",
    mode: Annotated[
        str, typer.Option(help="official (the data set's own rule), strict, spider, bird or spider2.")
    ] = "official",
    metrics: Annotated[
        str | None,
        typer.Option(
            help="Any of ex,ex_strict,em,ts,components,soft_f1,r_ves and file.py:function.",
            show_default="those that suit the data set",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A CSV file for the verdicts. The settings go beside it.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of a generated test suite.")] = 0,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds before a query is interrupted.", show_default="the rule's own")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            help="The table's rows: hardness, difficulty, database, construct or a field of the examples.",
            show_default="difficulty where the set has it, else hardness",
        ),
    ] = None,
    db: Annotated[str | None, typer.Option(help="The database of your own questions that name none.")] = None,
    encoding: Annotated[str | None, typer.Option(help="That of a file of your own questions, if not UTF-8.")] = None,
    baseline: Baseline = None,
) -> None:
    """Score predictions against a data set's golds."""
    from tqdm import tqdm

    from workbench.datasets import load_dataset
    from workbench.datasets.predictions import file_and_system
    from workbench.metrics import scores
    from workbench.metrics.measures import listed
    from workbench.metrics.rules import USUAL_TIMEOUT, rule_of
    from workbench.metrics.summaries import describe_settings, summarize

    data = load_dataset(dataset, split, db=db, encoding=encoding)
    if out is not None and out.resolve() in {
        Path(path).resolve()
        for path in (file_and_system(pred)[0], baseline or pred, data.path, *data.database_paths.values())
    }:
        raise InputError(f"--out {out} would overwrite one of the inputs.")
    if out is not None and not out.parent.is_dir():
        raise InputError(f"The folder {out.parent} for --out does not exist.")
    earlier = baseline_scores(baseline, data, rule_of(mode, data)) if baseline else None
    if baseline and metrics and "ex" not in listed(metrics):
        metrics += ",ex"
    progress = partial(tqdm, unit="database", leave=False, disable=None)
    table = scores.score(data, pred, mode, metrics, seed, USUAL_TIMEOUT if timeout is None else timeout, progress)
    summary = summarize(table, by or ("difficulty" if "difficulty" in table else "hardness"), data)
    if out is not None:
        verdicts = table.drop(columns=["dialogue", "turn", "outcome", "reason"], errors="ignore")
        for name in verdicts.columns.intersection(
            ["db_id", "difficulty", "instance_id"]
        ):  # a spreadsheet would run a formula
            verdicts[name] = verdicts[name].astype("string").str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        write_text(out, verdicts.to_csv(index=False))
        if out.is_file():
            write_text(out.with_suffix(".settings.json"), json.dumps(table.attrs["settings"], indent=2) + "\n")
    print(describe_settings(table))
    print(summary.rename_axis(columns=None).to_string(float_format="{:.1f}".format, na_rep="-"))
    if {"ex", "ex_strict"} <= set(table):
        _print_differences(table)
    if data.notice:
        print(data.notice, file=sys.stderr)
    if "outcome" in table and (failed := table.loc[table["outcome"] == "gold_error", "index"].tolist()):
        some = ", ".join(map(str, failed[:10])) + (", ..." if len(failed) > 10 else "")
        print(f"Counted as wrong because the gold fails ({len(failed)}): index {some}", file=sys.stderr)
    if earlier is not None:
        fail_if(report(earlier, table, data))


def _print_differences(table: "pd.DataFrame") -> None:
    differing = table[(table["ex"] != table["ex_strict"]).fillna(False)]
    if len(differing):
        print(f"\nex and ex_strict differ on {len(differing):,}:")
    for row in differing.to_dict("records"):
        remark = "" if row["ex"] else "The strict rule passes it. "
        print(f"{row.get('instance_id', row['index'])}: {remark}{row['reason']}")
