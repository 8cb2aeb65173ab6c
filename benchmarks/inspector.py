"""How long the inspector takes to open an example, beside the bare time to execute its two queries.

python benchmarks/inspector.py [DATASETS_FOLDER]

Each example is opened for the first time, by the action that a click sends, while the rest of the run is being
diagnosed in the background. The time runs until its HTML is ready to send; the browser's drawing is not in it.
"""

import json
import os
import random
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import workbench as wb
from workbench.datasets.predictions import read_predictions
from workbench.runs.result import Result
from workbench.runs.run import Run
from workbench.runs.settings import dataset_settings
from workbench.runs.store import save_run

SYSTEM, OPENED, LARGE = "din-sql-gpt4", 100, 10_000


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


def measure(run: Run) -> None:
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

    chosen = random.Random(0).sample(inspection.select()[1:], OPENED)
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


if __name__ == "__main__":
    root = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("WORKBENCH_DATASETS") or sys.exit(__doc__)
    datasets = Path(root).resolve()
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        for size in (1034, LARGE):
            file = datasets / f"predictions/spider-dev/{SYSTEM}.txt"
            measure(stored_run(datasets / "spider", file, size, Path(home) / f"spider-{size}"))
