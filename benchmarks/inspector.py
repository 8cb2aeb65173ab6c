"""How long the inspector takes to open an example, and to reopen a run that has been diagnosed.

python benchmarks/inspector.py [opening] [reopening] [--size N] [--data FOLDER]

opening: each example is opened for the first time, by the action that a click sends, while the rest of the run is being
diagnosed in the background. The time runs until its HTML is ready to send; the browser's drawing is not in it. The
baseline is the bare time to execute its two queries.

reopening: a BIRD Mini-Dev run is diagnosed once, which is the baseline. Then it is opened again until the whole chart
of causes is ready to send: in the same process, and in a new one as after a kernel restart.
"""

import argparse
import json
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import workbench as wb
from workbench.datasets import Example
from workbench.datasets.predictions import read_predictions
from workbench.runs.naming import dataset_settings
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.store import save_run

SYSTEM, BIRD_SYSTEM, OPENED, SIZES = "din-sql-gpt4", "gpt-4", 100, (1034, 10_000)


def stored_run(spider: Path, predictions: Path, size: int, folder: Path) -> Run:
    """Spider dev and one system's predictions, repeated up to `size`. The inspector shares no work between repeats."""
    data = wb.load_dataset(spider)
    queries = read_predictions(predictions, data)
    scores = wb.score(data, queries, "strict", ["ex"])
    places = [index % len(data) for index in range(size)]
    folder.mkdir()
    (folder / "database").symlink_to(spider / "database")
    records = [{"db_id": data[at].db_id, "question": data[at].question, "query": data[at].sql} for at in places]
    (folder / "dev.json").write_text(json.dumps(records))
    once = [
        Result(
            row.Index, queries[row.Index], {"ex_strict": row.ex}, details={"db_id": row.db_id, "hardness": row.hardness}
        )
        for row in scores.itertuples()
    ]
    results = tuple(replace(once[at], index=index) for index, at in enumerate(places))
    run = Run("predictions", dataset_settings(wb.load_dataset(folder)), size, results, dataset_path=str(folder))
    save_run(run)
    return run


def opening(run: Run) -> None:
    start = time.perf_counter()
    inspector = wb.Inspector(run.id)
    panel, inspection = inspector.panel, inspector.inspection
    panel.background.wait(lane="case")
    first_view = time.perf_counter() - start
    print(f"\n{run.total:,} examples, {len(inspection.select()):,} wrong: first view in {first_view:.2f} s")

    def seconds(action: str, argument: str = "", **fields: str) -> float:
        start = time.perf_counter()
        panel.act(action, argument, fields)
        panel.background.wait(lane="case")
        assert not panel.background.error, panel.background.error
        return time.perf_counter() - start

    def bare_seconds(index: int) -> float:
        example, start = inspection.dataset[index], time.perf_counter()
        for sql in (example.sql, inspection.result(index).prediction):
            with suppress(wb.QueryError):
                inspection.dataset.database(example.db_id).fetch(sql)
        return time.perf_counter() - start

    chosen = random.Random(0).sample(wrong := inspection.select()[1:], min(OPENED, len(wrong)))
    report("open an example", [seconds("open", str(index)) for index in chosen])
    report(
        "search, and open a hit",
        [seconds("", text=word) for word in ("average", "name", "order", "how many", "")],
    )
    inspector.close()
    report("baseline: both queries", [bare_seconds(index) for index in chosen])


def report(what: str, times: list[float]) -> None:
    median, p95, most = np.percentile(times, [50, 95, 100])
    print(f"  {what:<26} median {median:.3f} s, 95th percentile {p95:.3f} s, most {most:.3f} s (of {len(times)})")


def reopening(datasets: Path, size: int | None) -> None:
    data = wb.load_dataset(datasets / "bird-mini-dev")
    queries = read_predictions(datasets / f"predictions/bird-mini-dev/{BIRD_SYSTEM}.json", data)

    def judged(example: Example) -> Result:
        """By execution alone, since a test suite takes long to build."""
        sql = queries[example.index]
        verdict = wb.judge(example.golds, sql, data.database(example.db_id), "bird")
        details = {"db_id": example.db_id, "hardness": example.hardness}
        return Result(example.index, sql, {"ex": int(verdict.correct)}, details=details)

    results = tuple(map(judged, data.runnable[:size]))
    run = Run("predictions", dataset_settings(data), len(results), results, dataset_path=str(data.path))
    save_run(run)
    inspection, start, spent = wb.Inspection(run, "ex"), time.perf_counter(), time.process_time()
    counts = inspection.count_causes()
    for index in inspection.indices:
        inspection.doubts(index)
    print(f"\n{len(run.results)} examples, {sum(counts.values())} wrong")
    print(f"  baseline, diagnosing: {since(start, spent)}")
    print(f"  reopening in this process: {reopened(run, counts)}")
    with ProcessPoolExecutor(1, get_context("spawn")) as new:
        print(f"  reopening in a new process, with the widgets' imports: {new.submit(reopened, run, counts).result()}")


def reopened(run: Run, counts: dict[str, int]) -> str:
    start, spent = time.perf_counter(), time.process_time()
    inspector = wb.Inspector(wb.Inspection(run, "ex"))
    assert inspector.inspection.count_causes(wait=False) == counts
    took = since(start, spent)
    inspector.panel.background.wait()
    inspector.close()
    return took


def since(start: float, spent: float) -> str:
    return f"{time.perf_counter() - start:.2f} s ({time.process_time() - spent:.2f} s of processor time)"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["opening", "reopening"])
    parser.add_argument("--size", type=int, help="the number of examples")
    parser.add_argument("--data", default=os.environ.get("WORKBENCH_DATASETS"))
    given = parser.parse_args()
    datasets = Path(given.data or parser.error("Give --data, or set WORKBENCH_DATASETS.")).resolve()
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        if "opening" in given.parts:
            file = datasets / f"predictions/spider-dev/{SYSTEM}.txt"
            for size in [given.size] if given.size else SIZES:
                opening(stored_run(datasets / "spider", file, size, Path(home) / f"spider-{size}"))
        if "reopening" in given.parts:
            reopening(datasets, given.size)
