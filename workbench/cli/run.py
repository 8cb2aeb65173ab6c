"""`workbench run`: an experiment without a browser, and the runs that are stored."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.errors import InputError, ModelError

if TYPE_CHECKING:
    from workbench.runs import Run

app = typer.Typer(invoke_without_command=True)

ResultsFile = Annotated[Path | None, typer.Option("--out", help="Write a results file, without benchmark text.")]
PredictionFile = Annotated[Path | None, typer.Option("--pred", help="Write the predictions in the official format.")]


@app.callback()
def run(
    context: typer.Context,
    dataset: Annotated[str | None, typer.Option(help="A data set's name, folder or file, such as teaching.")] = None,
    split: str = "dev",
    method: str = "qdecomp_intercol",
    model: Annotated[str | None, typer.Option(help="hf:<hub id or folder> or openai:<name>.")] = None,
    shots: int = 4,
    schema_format: str = "api_docs",
    seed: Annotated[int, typer.Option(help="Draws the demonstrations.")] = 0,
    pool: Annotated[str | None, typer.Option(help="A data set whose train split gives the demonstrations.")] = None,
    more: Annotated[list[str] | None, typer.Option("--set", help="Any other setting of ask, as NAME=JSON.")] = None,
    sample: Annotated[int | None, typer.Option(help="Ask this many questions, stratified by hardness.")] = None,
    sample_seed: int = 0,
    workers: Annotated[int, typer.Option(help="Calls at once, for a model behind an API.")] = 1,
    out: ResultsFile = None,
    pred: PredictionFile = None,
) -> None:
    """Ask a model the questions of a data set and judge its SQL. The same command again resumes."""
    if context.invoked_subcommand is not None:
        return
    if dataset is None:
        raise InputError("Give --dataset, such as `workbench run --dataset teaching`, or see `workbench run list`.")
    from workbench.datasets import load_dataset
    from workbench.runs.questions import check_names, run_questions

    settings: dict[str, Any] = {"method": method, "shots": shots, "schema_format": schema_format, "seed": seed}
    settings |= {"pool": load_dataset(pool, "train")} if pool else {}
    settings |= dict(map(_setting, more or []))
    check_names(settings)
    data = load_dataset(dataset, split)
    finished = run_questions(data, sample=sample, sample_seed=sample_seed, model=model, workers=workers, **settings)
    print(finished.summary())
    _write(finished, out, pred if finished.complete else None)
    if not finished.complete:
        cause = next(iter(finished.failures.values()), "")
        raise ModelError(
            f"{finished.total - len(finished.results)} examples have no reply; run again to retry. {cause}"
        )


@app.command("list")
def list_stored() -> None:
    """Show the stored runs, newest first."""
    from workbench.runs import list_runs

    runs = list_runs()
    shown = runs.filter(["id", "title", "shots", "seed", "done", "total", "failed", "ex", "ex_strict", "em", "ts"])
    print(shown.to_string(index=False, na_rep="", float_format="{:.3g}".format) if len(runs) else "No run is stored.")


@app.command()
def export(
    run_id: Annotated[str, typer.Argument(help="A stored run's id.")],
    out: ResultsFile = None,
    pred: PredictionFile = None,
) -> None:
    """Write a run as a results file, or its predictions in the official format."""
    from workbench.runs import load_run

    if not out and not pred:
        raise InputError("Say what to write: --out FILE.json, --pred FILE.txt, or both.")
    _write(load_run(run_id), out, pred)


@app.command("import")
def import_file(file: Annotated[Path, typer.Argument(help="A results file.")]) -> None:
    """Add a results file to the store."""
    from workbench.runs.loading import import_results

    print(import_results(file).summary())


def _write(run: "Run", out: Path | None, pred: Path | None) -> None:
    if out:
        run.export(out)
    if pred:
        run.save_predictions(pred)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        raise InputError(f"""--set takes NAME=JSON, such as 'switches={{"repair": false}}', not {text!r}.""") from None
