"""What replies gain by sharing a local model's passes: samples of one question, and the questions of a run.

python benchmarks/batching.py [--samples 5] [--voted 10] [--run 40] [--dataset spider] [--model NAME]

No reply comes from a cache. Before each timing the model has read the demonstrations, and nothing of the questions.
A count of 0 leaves its part out.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import workbench as wb
from workbench.datasets.sampling import sampled
from workbench.models.loading import local_model
from workbench.models.local.engine import Engine

QUIET = wb.Watch(on_notice=lambda notice: None)
SHOP = wb.load_dataset("teaching").database("outdoor_shop")


def timed(settings: argparse.Namespace, work: Callable[[Any], Any]) -> tuple[float, Any]:
    """The seconds that `work` takes with the model, and what it gives."""
    model = local_model(settings.model)
    loaded = model.engine(QUIET)
    if hasattr(loaded.network, "prompts_folder"):
        shutil.rmtree(folder := Path(os.environ["WORKBENCH_HOME"]) / "prompts", ignore_errors=True)
        if (demonstrations := folder.with_name("demonstrations")).exists():
            shutil.copytree(demonstrations, folder)
        loaded.network.prompts_folder = folder
    with patch.object(model, "_engine", Engine(loaded.network, loaded.tokenizer)):
        wb.ask("How many products are there?", SHOP, settings.method, model, decoding={"max_tokens": 1}, watch=QUIET)
        if hasattr(loaded.network, "prompts_folder") and folder.exists() and not demonstrations.exists():
            shutil.copytree(folder, demonstrations)
        began, processor = time.perf_counter(), time.process_time()
        result = work(model)
        seconds = time.perf_counter() - began
    print(f"  {seconds:.1f} s, with {(time.process_time() - processor) / seconds:.1f} cores at work", file=sys.stderr)
    return seconds, result


def samples(data: Any, settings: argparse.Namespace) -> None:
    times = []
    for example in sampled(data.runnable, settings.voted, 1):
        ask = partial(wb.ask, example.question, data.database(example.db_id), watch=QUIET)
        methods = settings.method, wb.methods.vote(settings.method, settings.samples)
        times.append([timed(settings, partial(ask, method))[0] for method in methods])
    one, several = map(median, zip(*times, strict=True))
    ratio = median(several / one for one, several in times)
    print(f"one sample: {one:.1f} s; {settings.samples}: {several:.1f} s; {ratio:.2f} times as long", end=" ")
    print(f"(medians of {len(times)} questions)")


def run(data: Any, settings: argparse.Namespace) -> None:
    def asked(workers: int | None, model: Any) -> Any:
        options = {"sample": settings.run, "method": settings.method, "on_progress": lambda progress: None}
        return wb.run_questions(data, model=model, workers=workers, fresh=True, watch=QUIET, **options)

    (together, first), (in_turn, second) = (timed(settings, partial(asked, workers)) for workers in (None, 1))
    same = sum(one.prediction == other.prediction for one, other in zip(first.results, second.results, strict=True))
    print(f"a run of {len(first.results)}: {together:.0f} s; in turn: {in_turn:.0f} s; {together / in_turn:.0%}")
    print(f"the same SQL for {same}; right: {first.frame().ex.sum()} in the run, {second.frame().ex.sum()} in turn")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--voted", type=int, default=10, help="how many questions are sampled")
    parser.add_argument("--run", type=int, default=40, help="how many questions the run has")
    parser.add_argument("--dataset", default="spider")
    parser.add_argument("--method", default="grounded")
    parser.add_argument("--model")
    settings = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    data = wb.load_dataset(settings.dataset)
    local_model(settings.model).engine(QUIET)  # from the user's own home, which has the converted weights
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        if settings.voted:
            samples(data, settings)
        if settings.run:
            run(data, settings)


if __name__ == "__main__":
    main()
