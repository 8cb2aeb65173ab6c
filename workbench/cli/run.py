"""`workbench run`: an experiment without a browser, and the runs that are stored."""

import json
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli.baseline import Baseline, baseline_scores, fail_if, report
from workbench.errors import InputError, ModelError

if TYPE_CHECKING:
    from workbench.runs.run import Run

app = typer.Typer(invoke_without_command=True)

StoredRun = Annotated[str, typer.Argument(help="A stored run's id or name.")]
ResultsFile = Annotated[Path | None, typer.Option("--out", help="Write a results file; for a sweep, a folder.")]
PredictionFile = Annotated[Path | None, typer.Option("--pred", help="Write the predictions in the official format.")]


@app.callback()
def run(
    context: typer.Context,
    dataset: Annotated[str | None, typer.Option(help="A data set's name, folder or file, such as teaching.")] = None,
    split: str = "dev",
    kind: Annotated[
        str, typer.Option(help="questions, captions, dialogues, or file.py:function to follow up each answer.")
    ] = "questions",
    method: Annotated[str | None, typer.Option(help="A name or file.py:function; by default grounded.")] = None,
    selection: Annotated[str | None, typer.Option(help="random, G1, G2, G3 or file.py:function.")] = None,
    metrics: Annotated[str | None, typer.Option(help="Further metrics, as NAME,file.py:function.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ask the model again, as a run of its own.")] = False,
    recheck: Annotated[bool, typer.Option(help="Call your own functions again on the stored examples.")] = True,
    name: Annotated[str | None, typer.Option(help="A name for the run, which serves wherever its id does.")] = None,
    model: Annotated[str | None, typer.Option(help="hf:<hub id or folder> or openai:<name>.")] = None,
    shots: Annotated[int | None, typer.Option(help="By default 4 for questions.")] = None,
    schema_format: Annotated[str | None, typer.Option(help="api_docs, create_table or m_schema.")] = None,
    seed: Annotated[int | None, typer.Option(help="Draws the demonstrations; by default 0.")] = None,
    pool: Annotated[str | None, typer.Option(help="A data set whose train split gives the demonstrations.")] = None,
    more: Annotated[list[str] | None, typer.Option("--set", help="Any other setting, as NAME=WORD or JSON.")] = None,
    sample: Annotated[int | None, typer.Option(help="Ask this many questions, stratified by hardness.")] = None,
    sample_seed: int = 0,
    workers: Annotated[int | None, typer.Option(help="Examples at once; by default 1, or 24 if local.")] = None,
    vary: Annotated[list[str] | None, typer.Option(help="A sweep, as NAME=A,B,C. Repeatable.")] = None,
    full_protocol: Annotated[bool, typer.Option(help="8 of Spider's demonstrations, 5 seeds, all questions.")] = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Print the calls, tokens and time, and stop.")] = False,
    token_budget: int | None = None,
    calls_per_minute: float | None = None,
    tokens_per_minute: float | None = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address; its workers do the work.")] = None,
    out: ResultsFile = None,
    pred: PredictionFile = None,
    db: Annotated[str | None, typer.Option(help="The database of your own questions that name none.")] = None,
    encoding: Annotated[str | None, typer.Option(help="That of a file of your own questions, if not UTF-8.")] = None,
    baseline: Baseline = None,
) -> None:
    """Ask a model the questions of a data set and judge its SQL. The same command again resumes."""
    if context.invoked_subcommand is not None:
        return
    axes = dict(map(_axis, vary or []))
    if dataset is None and "dataset" not in axes:
        raise InputError("Give --dataset, such as `workbench run --dataset teaching`, or see `workbench run list`.")
    from workbench.datasets import load_dataset
    from workbench.runs.store import name_run
    from workbench.sweeps.sweep import Sweep

    settings: dict[str, Any] = {"split": split, "sample": sample, "sample_seed": sample_seed, "model": model}
    chosen = {"method": method, "shots": shots, "schema_format": schema_format, "seed": seed, "pool": pool}
    chosen |= {"selection": selection, "metrics": metrics}
    settings |= {setting: value for setting, value in chosen.items() if value is not None}
    settings |= dict(map(_setting, more or [])) | axes
    datasets = settings.pop("dataset", [dataset])
    if db or encoding:
        places = datasets if isinstance(datasets, list) else [datasets]
        datasets = [load_dataset(place, split, db=db, encoding=encoding) for place in places]
    sweep = Sweep(datasets, kind=kind, full_protocol=full_protocol, shipped=False, **settings)
    if pred and len(sweep) > 1:
        raise InputError("--pred takes one run. For a run of a sweep, use `workbench run export ID --pred FILE`.")
    if name and len(sweep) > 1:
        raise InputError("--name takes one run. For a run of a sweep, use `workbench run name ID NAME`.")
    if estimate or len(sweep) > 1:
        typer.echo(sweep.estimate(workers or 1), err=not estimate)
    if estimate:
        return
    # Read before the work starts, so that a slip in its name costs nothing.
    earlier = [baseline_scores(baseline, cell.data, cell.data.rule) for cell in sweep.cells] if baseline else []
    limits: dict[str, Any] = {
        "token_budget": token_budget,
        "calls_per_minute": calls_per_minute,
        "tokens_per_minute": tokens_per_minute,
    }
    with _cluster(scheduler) as executor:
        runs = sweep.run(workers, executor=executor, fresh=fresh, recheck=recheck, **limits).runs()
    if name and runs[0]:
        name_run(runs[0], name)
        runs = sweep.runs()
    for each in filter(None, runs):
        print(each.summary())
        _write(each, out / f"{each.id}.json" if out and len(sweep) > 1 else out, pred if each.complete else None)
    if not all(each and each.complete for each in runs):
        cause = next((cause for each in runs if each for cause in each.failures.values()), "")
        raise ModelError(f"{sweep.estimate().examples} examples have no reply; run again to retry. {cause}")
    compared = zip(earlier, filter(None, runs), sweep.cells, strict=False)
    worse = [report(before, each.frame(), cell.data) for before, each, cell in compared]
    fail_if(any(worse))


@app.command("list")
def list_stored() -> None:
    """Show the stored runs, newest first."""
    from workbench.runs.store import list_runs

    runs = list_runs()
    shown = runs.filter(
        ["id", "name", "title", "shots", "seed", "done", "total", "failed", "ex", "ex_strict", "em", "ts"]
    )
    print(shown.to_string(index=False, na_rep="", float_format="{:.3g}".format) if len(runs) else "No run is stored.")


@app.command()
def export(
    run_id: StoredRun,
    out: ResultsFile = None,
    pred: PredictionFile = None,
    labels: Annotated[bool, typer.Option("--labels", help="Put your causes and notes into the results file.")] = False,
    tables: Annotated[bool, typer.Option("--tables", help="Make --pred a folder of results, as ID.csv.")] = False,
) -> None:
    """Write a run as a results file, or its predictions in the official format."""
    from workbench.runs.loading import load_run

    if not out and not pred:
        raise InputError("Say what to write: --out FILE.json, --pred FILE.txt, or both.")
    _write(load_run(run_id), out, pred, labels, tables)


@app.command("name")
def name_stored(run_id: StoredRun, name: str) -> None:
    """Give a stored run a name."""
    from workbench.runs.store import name_run

    name_run(run_id, name)


@app.command()
def delete(run_id: StoredRun) -> None:
    """Remove a stored run with its labels and ratings."""
    from workbench.runs.store import delete_run

    delete_run(run_id)


@app.command("import")
def import_file(file: Annotated[Path, typer.Argument(help="A results file.")]) -> None:
    """Add a results file to the store."""
    from workbench.runs.loading import import_results

    print(import_results(file).summary())


def _write(run: "Run", out: Path | None, pred: Path | None, labels: bool = False, tables: bool = False) -> None:
    if out:
        run.export(out, labels=labels)
    if pred:
        run.save_predictions(pred, tables=tables)


def _setting(text: str) -> tuple[str, Any]:
    from workbench.sweeps.sweep import read_value

    name, _, value = text.partition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        if value.isidentifier() or ".py:" in value:
            return name, read_value(value)
        example = """context=none or 'switches={"repair": false}'"""
        raise InputError(f"--set takes a name and a word or JSON, such as {example}, not {text!r}.") from None


def _axis(text: str) -> tuple[str, list[Any]]:
    from workbench.sweeps.sweep import read_values

    name, _, values = text.partition("=")
    if not values.strip():
        raise InputError(f"--vary takes NAME=A,B,C, such as seed=0,1,2, not {text!r}.")
    return name.strip().replace("-", "_"), read_values(values)


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'text2sql-workbench[cluster]'.") from None
    with Client(scheduler, timeout=10) as client:
        yield client.get_executor()
