"""How often wrong predictions on Spider dev get a repair and a counter-example, and how long that takes.

python benchmarks/diagnosis.py [SYSTEM ...] [--mode official|strict] [--size N] [--data FOLDER]
python benchmarks/diagnosis.py [SYSTEM ...] --against CHECKOUT [--size N] [--data FOLDER]

The folder, by default WORKBENCH_DATASETS, holds `spider/` and `predictions/spider-dev/SYSTEM.txt`. `--size` takes that
many examples, evenly spread. With `--against`, only the processor time for diagnosing a run of BIRD Mini-Dev is
measured, in this checkout and in another. That needs `bird-mini-dev/` and `predictions/bird-mini-dev/SYSTEM.json`.
"""

import argparse
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from sqlglot import exp

import workbench as wb
from workbench.datasets import Dataset
from workbench.datasets.predictions import read_predictions
from workbench.diagnosis.counterexamples import counterexample
from workbench.diagnosis.repairs import diagnose
from workbench.metrics.suites import suite_for
from workbench.sql.clauses import branches, set_operators
from workbench.sql.columns import Names
from workbench.sql.parse import parse
from workbench.sql.signature import clauses_of, shared_clauses

# Spider's components: HAVING belongs to GROUP BY, and LIMIT to ORDER BY.
PART_OF = {"having": "group", "limit": "order"}
# Run in each checkout, so it keeps to what older ones have too.
TIMING = """
import sys, time
import workbench as wb
from workbench.datasets.predictions import read_predictions

folder, system, size = sys.argv[1:]
data = wb.load_dataset(f"{folder}/bird-mini-dev")
queries = read_predictions(f"{folder}/predictions/bird-mini-dev/{system}.json", data)
examples = list(data.runnable)
examples = examples[:: max(1, len(examples) // int(size))]
cases = [(e, queries[e.index], data.database(e.db_id)) for e in examples]
wrong = [(e, sql, db) for e, sql, db in cases if not wb.judge(e.golds, sql, db, "bird").correct]
diagnose, start = wb.diagnose, time.process_time()
for e, sql, db in wrong:
    diagnose(e.golds, sql, db, "bird", question=e.question, evidence=e.evidence)
print(f"{time.process_time() - start:.1f} s for the {len(wrong)} failures among {len(examples)} examples")
"""


def is_small(prediction: str, repair: str, schema: Names, part_of: dict[str, str]) -> bool:
    """At most two clauses or one branch of a set operation changed, judged from the two texts alone."""
    trees = parse(prediction, schema), parse(repair, schema)
    before, after = map(branches, trees)

    def changed(one: exp.Expr, other: exp.Expr) -> int:
        names = (clauses_of(one).keys() | clauses_of(other).keys()) - shared_clauses(one, other, schema)
        return len({part_of.get(name, name) for name in names})

    if len(before) == len(after):
        counts = [changed(*pair) for pair in zip(before, after, strict=True)]
        operators = set_operators(trees[0]) != set_operators(trees[1])
        return sum(counts) + operators <= 2 or (len(before) > 1 and sum(map(bool, counts)) == 1 and not operators)
    # A branch that comes or goes counts as one clause.
    fewer, more = sorted((before, after), key=len)
    return len(more) - len(fewer) + sum(min(changed(one, other) for other in more) for one in fewer) <= 2


def respects_keys(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as connection:
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            with suppress(sqlite3.OperationalError):  # a key that SQLite cannot check
                if connection.execute("SELECT 1 FROM pragma_foreign_key_check(?)", (table,)).fetchone():
                    return False
    return True


def measure(data: Dataset, predictions: list[str], mode: str, scratch: Path, size: int) -> None:
    counts: Counter[str] = Counter()
    needs: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    rows, seconds, baseline = [], [], []
    suites: dict[str, Any] = {}
    for example, prediction in list(zip(data, predictions, strict=True))[:: max(1, len(data) // size)]:
        db, start = data.database(example.db_id), time.perf_counter()
        verdict = wb.judge(example.sql, prediction, db, "official")
        if verdict.correct:
            continue
        baseline.append(time.perf_counter() - start)
        start = time.perf_counter()  # from the path, so that nothing is open or known yet
        diagnosis = diagnose(example.sql, prediction, db.path, mode)
        found = counterexample(example.sql, prediction, db.path, mode=mode)
        seconds.append(time.perf_counter() - start)

        causes[diagnosis.cause] += 1
        repair = diagnosis.repaired_sql
        counts["repaired"] += repair is not None
        if example.db_id not in suites:
            suites[example.db_id] = suite_for(db, [e.sql for e in data if e.db_id == example.db_id])
        # The data set's suite is not the one that the repair was searched on.
        if repair is not None and suites[example.db_id].judge(example.sql, repair, mode).correct:
            counts["... and passing the data set's suite"] += 1
            counts["... and small, of 5 clauses"] += is_small(prediction, repair, db.schema.names, PART_OF)
            counts["... and small, of 7 clauses"] += is_small(prediction, repair, db.schema.names, {})
        counts["executable"] += verdict.outcome == "mismatch"
        if found is not None and verdict.outcome == "mismatch":
            path = found.save(scratch)
            if wb.judge(example.sql, prediction, path, mode).outcome == "mismatch" and respects_keys(path):
                rows.append(found.row_count)
                needs.update(found.needs or ["nothing"])
            else:
                print(f"  example {example.index}: the saved counter-example does not hold")
    wrong, executable = len(seconds), counts.pop("executable")
    print(f"  {wrong} wrong; causes: {dict(causes.most_common())}")
    for name, count in counts.items():
        print(f"  {name}: {count} ({count / wrong:.1%})")
    print(f"  counter-examples: {len(rows)} of {executable} ({len(rows) / executable:.1%}), median {median(rows)} rows")
    print(f"  they need: {dict(needs.most_common())}")
    for name, times in (("diagnosis and counter-example", seconds), ("the verdict alone", baseline)):
        print(
            f"  {name}: median {median(times):.3f} s, p95 {quantiles(times, n=20)[-1]:.3f} s, most {max(times):.2f} s"
        )


def compare_times(folder: Path, system: str, other: Path, size: int) -> None:
    for checkout in (other.resolve(), Path(__file__).resolve().parents[1]):
        print(f"{system}, {checkout}: ", end="", flush=True)
        command = [sys.executable, "-c", TIMING, str(folder.resolve()), system, str(size)]
        subprocess.run(command, cwd=checkout, env={**os.environ, "PYTHONPATH": str(checkout)}, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*")
    parser.add_argument("--mode", default="official")
    parser.add_argument("--size", type=int, default=sys.maxsize)
    parser.add_argument("--against", type=Path)
    folder = os.environ.get("WORKBENCH_DATASETS")
    parser.add_argument("--data", type=Path, default=folder, required=not folder)
    arguments = parser.parse_args()
    if arguments.against:
        for system in arguments.systems or ["ta-gpt-4-turbo"]:
            compare_times(arguments.data, system, arguments.against, arguments.size)
        sys.exit()
    spider = wb.load_dataset(arguments.data / "spider")
    with tempfile.TemporaryDirectory() as scratch:
        for system in arguments.systems or ["din-sql-gpt4", "sft-codes-7b"]:
            print(f"{system}, {arguments.mode} mode")
            queries = read_predictions(arguments.data / f"predictions/spider-dev/{system}.txt", spider)
            measure(spider, queries, arguments.mode, Path(scratch) / "counterexample.sqlite", arguments.size)
