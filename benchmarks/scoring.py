"""How fast scoring is and how sharp the generated suite is, on Spider dev, each beside its baseline.

python benchmarks/scoring.py [speed] [suite] [mutants] [sample] [--data FOLDER] [--save data/metrics/spider_dev.json]

The folder, by default WORKBENCH_DATASETS, holds `spider/`, `predictions/spider-dev/*.txt` and `chinook/`.
"""

import argparse
import json
import os
import resource
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

import workbench as wb
from workbench.datasets import Dataset
from workbench.datasets.predictions import read_predictions
from workbench.metrics.distillation import distil
from workbench.metrics.mutants import Mutant, mutants
from workbench.metrics.scores import score
from workbench.metrics.suites import suite_for
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.verdicts import Expected, Queryable, as_executed

# Test-suite accuracy on the official suites: Li et al., "CodeS", SIGMOD 2024, table 5.
PUBLISHED = {"din-sql-gpt4": 74.2, "dail-sql-gpt4": 76.6, "sft-codes-7b": 80.3, "resdsql-3b-natsql": 73.5}


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def execute_bare(data: Dataset, predictions: list[str]) -> None:
    for db_id, path in data.database_paths.items():
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            pairs = (pair for pair in zip(data, predictions, strict=True) if pair[0].db_id == db_id)
            for sql in (sql for example, prediction in pairs for sql in (example.sql, prediction)):
                with suppress(sqlite3.Error):
                    connection.execute(sql).fetchall()


def speed(folder: Path) -> None:
    def fresh() -> Dataset:  # with nothing opened or parsed yet
        return wb.load_dataset(folder / "spider")

    def tenfold(data: Dataset, predictions: list[str]) -> tuple[Dataset, list[str]]:
        """Each copy of a query has its own text, so that none is answered from another."""
        examples = [
            replace(example, sql=f"/*{copy}*/{example.sql}", index=copy * len(data) + example.index)
            for copy in range(10)
            for example in data
        ]
        return replace(data, examples=tuple(examples)), [
            f"/*{copy}*/{sql}" for copy in range(10) for sql in predictions
        ]

    for system in PUBLISHED:
        predictions = read_predictions(folder / f"predictions/spider-dev/{system}.txt", fresh())
        rounds = [
            [timed(execute_bare, fresh(), predictions)]
            + [timed(score, fresh(), predictions, mode, "ex") for mode in ("official", "strict")]
            for _ in range(3)
        ]
        bare, official, strict = map(median, zip(*rounds, strict=True))
        print(f"{system:18} bare {bare:.2f} s, official {official / bare:.2f} times that, strict {strict / bare:.2f}")
    many = timed(score, *tenfold(fresh(), predictions), "official", "ex")
    print(f"ten times the predictions: {many / official:.1f} times the time")


def suite(folder: Path, save: Path | None) -> None:
    data = wb.load_dataset(folder / "spider")
    systems = []
    for system, published in PUBLISHED.items():
        predictions = folder / f"predictions/spider-dev/{system}.txt"
        for mode in ("strict", "official"):
            start = time.perf_counter()
            ex, em, ts = (100 * score(folder / "spider", predictions, mode)[["ex", "em", "ts"]].mean()).round(1)
            print(f"{system:18} {mode:8} ex {ex}, em {em}, ts {ts} in {time.perf_counter() - start:.1f} s")
        print(f"{system:18} published ts {published}")
        figures = {"execution": ex, "exact match": em, "generated suite": ts, "published suite": published}
        systems.append({"system": system, "examples": len(data), **figures})
    if save:
        save.write_text(json.dumps({"version": 1, "mode": "official", "seed": 0, "systems": systems}, indent=1) + "\n")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def held_out_mutants(folder: Path) -> None:
    data = wb.load_dataset(folder / "spider")
    halved: Counter[tuple[str, str]] = Counter()
    unseen: Counter[tuple[str, str]] = Counter()
    for db_id in data.db_ids:
        db, random = data.database(db_id), Random(db_id)
        golds = sorted({as_executed(gold, "official") for gold in golds_of(data, db_id)})
        made = {gold: mutants(gold, db.schema.names) for gold in golds}
        # Hold out by text, since two gold queries can share a mutant.
        held = {sql for sql in sorted({m.sql for gold in golds for m in made[gold]}) if random.random() < 0.5}
        blueprint, seen = Blueprint(db), {mutant.sql for some in made.values() for mutant in some}
        for gold in golds:
            rest = {gold: [m.sql for m in made[gold] if m.sql not in held]}
            half_suite = distil(blueprint, rest, list(blueprint.tables), seed=0)
            halved += told_apart(db, half_suite, gold, [m for m in made[gold] if m.sql in held])
            new = [m for m in mutants(gold, db.schema.names, seed=1) if m.sql not in seen]
            unseen += told_apart(db, suite_for(db, [gold]).databases("spider"), gold, new)
    for title, counts in (("distilled with half, tried on the other half", halved), ("as built, on new ones", unseen)):
        print(title)
        for kind in sorted({kind for kind, _ in counts}):
            total = counts[kind, "total"]
            shares = ", ".join(f"{by} {100 * counts[kind, by] / total:.1f}%" for by in ("suite", "original"))
            print(f"  {kind:15} {total:6,} mutants: {shares}")


def told_apart(db: wb.Database, suite: Iterable[Queryable], gold: str, some: list[Mutant]) -> Counter[tuple[str, str]]:
    """Of the executable mutants of each kind, how many the original database and the whole suite fail."""
    counts: Counter[tuple[str, str]] = Counter()
    expected = Expected(gold, db, "spider", timeout=1)
    expected.timeout = 0.1  # for the mutants, some of which are cross joins
    on_suite = [each for each in (Expected(gold, small, "spider") for small in suite) if each.failure is None]
    for mutant in (mutant for mutant in some if db.compile_error(mutant.sql) is None):
        # A mutant too slow on the original is not counted as told apart by it.
        by_original = expected.judge(mutant.sql).outcome == "mismatch"
        by_suite = by_original or not all(each.judge(mutant.sql).correct for each in on_suite)
        for kind in ("all", mutant.kind):
            counts[kind, "total"] += 1
            counts[kind, "original"] += by_original
            counts[kind, "suite"] += by_suite
    return counts


def sample(folder: Path) -> None:
    """The processor time of a run with `sample=1` on Chinook, from sets of few and of many gold queries."""
    db = wb.Database(folder / "chinook/Chinook_Sqlite.sqlite")
    tracks = "SELECT t.Name FROM Track AS t JOIN Album AS a ON a.AlbumId = t.AlbumId WHERE a.ArtistId"

    def right(task: wb.Task, model: object) -> str:
        return f"{tracks} IN ({task.question})"

    def seconds(size: int) -> float:
        with tempfile.TemporaryDirectory() as home:
            os.environ["WORKBENCH_HOME"], path = home, Path(home, "questions.json")
            path.write_text(json.dumps([{"question": str(n + 1), "query": f"{tracks} = {n + 1}"} for n in range(size)]))
            start = time.process_time()
            run = wb.run_questions(wb.load_dataset(path, db=db), sample=1, method=right)
            assert run.results[0].verdicts["ts"]
            return time.process_time() - start

    seconds(10)  # for the imports
    few, many = (median(seconds(size) for _ in range(3)) for size in (10, 240))
    print(f"one question of 10: {few:.2f} s; of 240: {many:.2f} s, {many / few:.2f} times that")


def golds_of(data: Dataset, db_id: str) -> list[str]:
    return [example.sql for example in data if example.db_id == db_id]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "suite", "mutants", "sample"])
    parser.add_argument("--save", type=Path, help="where `suite` writes its accuracies, for the notebook")
    folder = os.environ.get("WORKBENCH_DATASETS")
    parser.add_argument("--data", type=Path, default=folder, required=not folder)
    arguments = parser.parse_args()
    parts = {
        "speed": speed,
        "suite": partial(suite, save=arguments.save),
        "mutants": held_out_mutants,
        "sample": sample,
    }
    os.environ.pop("WORKBENCH_DATASETS", None)  # so that no official suite kept there is used
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as home:
            os.environ["WORKBENCH_HOME"] = home  # so that the suite is built here, and not read from a cache
            parts[part](arguments.data)
