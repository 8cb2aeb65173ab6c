"""Make the results that ship in data/results, from the one list of their settings.

    python benchmarks/results.py                     lists the results that have no file yet
    python benchmarks/results.py 'spider-100/*' ...  makes those that match, in the order given
    python benchmarks/results.py --again NAME        also where there is a file

It needs the benchmarks (`workbench data`). A stopped command resumes, and each file is written when its run is whole.
"""

import argparse
import ast
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

import nbformat

import workbench as wb
from workbench.captioning.caption_sets import KIND as CAPTION_SET
from workbench.dialogue.conversation import THRESHOLD
from workbench.files import shipped
from workbench.runs.runner import Progress

Results = dict[str, dict[str, Any]]

FOLDER = shipped("data") / "results"
SMALL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
TINY = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"
PUBLISHED = ["standard", "qdecomp", "qdecomp_intercol", "cot", "least_to_most"]
COMPARED = [method for method in PUBLISHED if method != "cot"]
SWITCHED_OFF = ["constraints", "plain_names", "columns", "values", "repair", "pruning"]
SWITCHES = {f"without-{name}": {name: False} for name in SWITCHED_OFF}
SWITCHES |= {f"with-{name}": {name: True} for name in ("foreign_keys", "variety", "retrieval")}


def folder(name: str, results: Results, **shared: Any) -> Results:
    """A result of the default model has "-3b" after its name."""
    merged = {key: shared | settings for key, settings in results.items()}
    return {f"{name}/{key}{'' if 'model' in settings else '-3b'}": settings for key, settings in merged.items()}


def methods(names: list[str], ending: str = "", **settings: Any) -> Results:
    return {name + ending: {"method": name, **settings} for name in names}


def grounded(changes: Results) -> Results:
    changed = {f"grounded-{name}": {"method": "grounded", "switches": each} for name, each in changes.items()}
    return methods(["grounded"]) | changed


def from_notebook(notebook: str, function: str) -> Any:
    """A function as a notebook defines it, so that what is measured is what the reader sees."""
    variables: dict[str, Any] = {}
    for cell in nbformat.read(shipped("notebooks") / f"{notebook}.ipynb", as_version=4).cells:
        statements = ast.parse(cell.source).body if cell.cell_type == "code" else []
        kept = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom | ast.FunctionDef)]
        exec(compile(ast.Module(kept, []), notebook, "exec"), variables)
    return variables[function]


def questions() -> Results:
    oracle = from_notebook("14_does_correcting_a_step_help", "corrections")
    published = methods(PUBLISHED) | {"oracle": {"kind": oracle}}
    more_sets = methods(PUBLISHED[:3], "-seed-1", seed=1) | methods(PUBLISHED[:3], "-spider-pool", pool="spider")
    edits = methods(["grounded"], "-edits", kind=f"{Path(__file__).parent}/obedience.py:edits")
    on_40 = methods(COMPARED) | {group: {"selection": group} for group in ("G1", "G2", "G3")}
    on_40 |= {"create_table": {"schema_format": "create_table"}} | {f"shots-{n}": {"shots": n} for n in (1, 8)}
    others = [method for method in COMPARED if method != "qdecomp_intercol"]
    more_on_40 = {"shots-0": {"shots": 0}} | methods(others, "-create_table", schema_format="create_table")
    for shots in (0, 1, 8):
        more_on_40 |= methods(others, f"-shots-{shots}", shots=shots)
    more_on_40 |= grounded(SWITCHES)
    more_on_40["vote"] = {"method": wb.methods.vote("grounded")}
    intercol = methods(["qdecomp_intercol"], model=SMALL)
    on_bird = methods(["grounded"]) | methods(["grounded"], "-without-evidence", evidence=False)
    on_bird |= methods(["explore"]) | {
        "pipeline": {"method": from_notebook("17_where_does_a_pipeline_lose", "pipeline")}
    }
    spider = {"dataset": "spider", "method": "qdecomp_intercol"}
    return {
        **folder("spider-100", published | methods(["grounded"]) | more_sets, **spider, sample=100),
        **folder("spider-100", published, **spider, sample=100, model=SMALL),
        **folder("bird-mini-dev-60", on_bird, dataset="bird-mini-dev", sample=60),
        **folder("spider-40", on_40 | more_on_40 | edits, **spider, sample=40),
        **folder("spider-40", on_40, **spider, sample=40, model=SMALL),
        **folder("spider-realistic-40", methods(PUBLISHED), dataset="spider-realistic", sample=40),
        **folder("spider-realistic-40", intercol, dataset="spider-realistic", sample=40),
        **folder("geoquery-40", methods([*COMPARED, "grounded"]), dataset="geoquery", split="test", sample=40),
        **folder("geoquery-40", intercol, dataset="geoquery", split="test", sample=40),
        **folder("teaching", intercol, dataset="teaching", model=SMALL),
    }


def captions() -> Results:
    retrievers = ["random", "bm25", "ast_icl", "ast_icl_top", "ast_kernel"]
    main: Results = {"zero-shot": {"shots": 0}} | {name: {"retriever": name} for name in retrievers}
    models: Results = {"ast_icl_top": {}, "ast_icl_top-3b": {"model": None}}
    counts = {f"{name}-shots-{n}": {"retriever": name, "shots": n} for name in retrievers[:2] for n in (2, 4, 8)}
    counts |= {f"ast_icl_top-shots-{n}": {"shots": n} for n in (4, 8)}
    layers = {layer: {"layer": layer} for layer in ("sage", "gat")}
    bundled = {"dataset": "teaching", "split": "train", "sample": 30}
    shared = {"kind": "captions", "model": TINY, "retriever": "ast_icl_top"}
    return {
        **folder("cosql-s2t", main, dataset="cosql-s2t", **shared),
        **folder("cosql-s2t-100", models | counts | layers, dataset="cosql-s2t", sample=100, **shared),
        **folder("sparc-s2t-100", models, dataset="sparc-s2t", sample=100, **shared),
        **folder("spider-s2t-100", models, dataset="spider-s2t", sample=100, **shared),
        **folder("teaching-train-30", {"caption-set": {"kind": CAPTION_SET}}, **bundled),
    }


def dialogues() -> Results:
    def asking(*thresholds: float) -> Results:
        return {f"clarification-{threshold:g}": {"threshold": threshold} for threshold in thresholds}

    main: Results = {"state": {}, "utterances": {"context": "utterances"}}
    ablations: Results = {"no-history": {"context": "none"}, "no-constraints": {"constraints": False}}
    trained = {name: {"model": f"hf:{name}"} for name in ("t5-sparc", "t5-sparc-from-scratch")}
    sparc, cosql = (
        {"kind": "dialogues", "dataset": name, "sample": 100, "method": "conversadb", "checks": False}
        for name in ("sparc", "cosql")
    )
    measures: Results = {"state-mean": {"measure": "mean"}}
    default = {"method": "grounded", "checks": True}
    usual: Results = {"grounded": default, f"grounded-clarification-{THRESHOLD:g}": default | {"threshold": THRESHOLD}}
    small = {"model": SMALL, "measure": "mean"}
    return {
        **folder("sparc-100", usual | main | measures | asking(0.84), **sparc),
        **folder("cosql-100", usual | main | measures | asking(0.84), **cosql),
        **folder("sparc-100", trained, **sparc, measure="mean"),
        **folder("sparc-100", main | ablations | asking(0.84, 0.9, 0.95, 1), **sparc, **small),
        **folder("cosql-100", main | asking(0.84), **cosql, **small),
        **folder("sparc-train-60", {"state": {"split": "train", "sample": 60}}, **sparc, **small),
    }


RESULTS = questions() | captions() | dialogues()


def make(name: str, workers: int) -> None:
    def show(progress: Progress) -> None:
        print(f"{name}: {progress.done} of {progress.total}", end="\r", flush=True)

    settings = RESULTS[name]
    if settings.get("kind") == CAPTION_SET:
        data = wb.load_dataset(settings["dataset"], settings["split"])
        run = wb.CaptionSet.build(data, sample=settings["sample"], workers=workers, on_progress=show).run
    else:
        (run,) = wb.Sweep(shipped=False, **settings).run(workers, on_progress=show).runs()
    if run and run.complete:
        run.export(FOLDER / f"{name}.json")
    print(f"\n{run.summary() if run else 'No example was answered.'}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--workers", type=int, default=12)
    arguments = parser.parse_args()
    for pattern in arguments.patterns:
        if not matching(RESULTS, pattern):
            parser.error(f"no result is named {pattern}")
    for name in (name for pattern in arguments.patterns or ["*"] for name in matching(RESULTS, pattern)):
        if arguments.again or not (FOLDER / f"{name}.json").exists():
            make(name, arguments.workers) if arguments.patterns else print(name)
