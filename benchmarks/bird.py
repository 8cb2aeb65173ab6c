"""Public systems on BIRD Mini-Dev: their scores, the causes of their failures, and the doubts about the gold queries.

python benchmarks/bird.py table --data FOLDER [--save data/metrics/bird_mini_dev.json]
python benchmarks/bird.py flags --data FOLDER
python benchmarks/bird.py sample --data FOLDER [--systems PATTERN] [--size 20] [--skip 20] [--questions NAME]

The folder, by default WORKBENCH_DATASETS, holds `bird-mini-dev/` and `predictions/bird-mini-dev/SYSTEM.json`. `flags`
and `sample` print examples to be read and judged. The saved table holds indices and verdicts, and no text of BIRD's.
"""

import argparse
import json
import os
from itertools import islice
from pathlib import Path
from random import Random
from textwrap import shorten

import pandas as pd

import workbench as wb
from workbench.datasets import Dataset, Example
from workbench.datasets.predictions import read_predictions
from workbench.diagnosis.doubts import Doubt, doubts
from workbench.errors import WorkbenchError
from workbench.files import write_text

Systems = dict[str, list[str]]


def diagnosis(data: Dataset, example: Example, sql: str) -> tuple[str, str]:
    db = data.database(example.db_id)
    found = wb.diagnose(example.golds, sql, db, "bird", question=example.question, evidence=example.evidence)
    return found.cause, found.explanation


def flags_of(data: Dataset, example: Example, systems: Systems) -> list[Doubt]:
    predicted = {name: queries[example.index] for name, queries in systems.items()}
    db = data.database(example.db_id)
    return doubts(example.golds, None, db, predicted, "bird", 5, example.question, example.evidence)


def show(example: Example) -> None:
    print(f"\n{example.index}. {example.question}\n  evidence: {example.evidence}\n  gold: {example.sql}")


def flags(data: Dataset, systems: Systems) -> None:
    found = {example.index: flags_of(data, example, systems) for example in data.runnable}
    for index in filter(found.get, found):
        show(data[index])
        print(*(f"  {doubt.kind}: {doubt.detail}" for doubt in found[index]), sep="\n")
    print(f"\n{sum(map(bool, found.values()))} of {len(found)} gold queries are flagged")


def brief_result(db: wb.Database, sql: str) -> str:
    try:
        rows = db.fetch(sql, timeout=30).rows
    except WorkbenchError as error:
        return str(error)
    return f"{len(rows)} rows, {len(set(rows))} distinct: {shorten(str(rows[:4]), 300)}"


def sample(data: Dataset, systems: Systems, size: int, skipped: int) -> None:
    """`size` failures of each system from one fixed shuffle, after `skipped` of each. No question is drawn twice."""
    undrawn = list(data.runnable)
    Random(0).shuffle(undrawn)

    def draw(queries: list[str], count: int) -> list[Example]:
        failures = (e for e in undrawn if not wb.judge(e.golds, queries[e.index], data.database(e.db_id), "bird"))
        drawn = list(islice(failures, count))
        undrawn[:] = [example for example in undrawn if example not in drawn]
        return drawn

    for queries in systems.values():
        draw(queries, skipped)
    for name, queries in systems.items():
        for example in draw(queries, size):
            sql, db = queries[example.index], data.database(example.db_id)
            show(example)
            print(f"  {name}: {' '.join(sql.split())}")
            print(f"  gold result: {brief_result(db, example.sql)}\n  predicted result: {brief_result(db, sql)}")
            print("  " + ": ".join(diagnosis(data, example, sql)), flush=True)


def table(data: Dataset, systems: Systems, save: Path | None) -> None:
    frames = []
    for name, queries in systems.items():
        scores = wb.score(data, queries, "bird", "ex,ts,soft_f1").dropna(subset="ex").round({"soft_f1": 4})
        for mode in ("spider", "strict"):
            scores[f"ex_{mode}"] = wb.score(data, queries, mode, "ex")["ex"]
        scores["cause"] = [
            None if right else diagnosis(data, data[index], queries[index])[0]
            for index, right in zip(scores["index"], scores["ex"], strict=True)
        ]
        frames.append(scores.assign(system=name))
        print(
            name,
            (100 * scores[["ex", "ex_spider", "ex_strict", "ts", "soft_f1"]].mean()).round(1).to_dict(),
            flush=True,
        )
    columns = ["system", "index", "ex", "ex_spider", "ex_strict", "ts", "soft_f1", "cause"]
    verdicts = pd.concat(frames)[columns]
    print(verdicts["cause"].value_counts().to_string())
    if save:
        examples = [
            [e.index, e.db_id, e.difficulty, [d.kind for d in flags_of(data, e, systems)]] for e in data.runnable
        ]
        parts = {
            "examples": (["index", "db_id", "difficulty", "flags"], examples),
            "verdicts": (columns, json.loads(verdicts.to_json(orient="values"))),
        }
        tables = (
            f'"{key}": {{"columns": {json.dumps(names)}, "data": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]}"
            for key, (names, rows) in parts.items()
        )
        write_text(save, '{"version": 1, ' + ",\n".join(tables) + "}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["table", "flags", "sample"])
    parser.add_argument("--save", type=Path, help="where `table` writes its verdicts, for the notebook")
    parser.add_argument("--systems", nargs="+", default=["bird-mini-dev/*"], help="under predictions/, without .json")
    parser.add_argument("--size", type=int, default=20, help="how many failures of each system `sample` prints")
    parser.add_argument("--skip", type=int, default=0, help="how many failures of each system `sample` passes over")
    parser.add_argument("--questions", default="bird-mini-dev", help="the folder of other BIRD questions")
    folder = os.environ.get("WORKBENCH_DATASETS")
    parser.add_argument("--data", type=Path, default=folder, required=not folder)
    arguments = parser.parse_args()
    mini_dev = wb.load_dataset(arguments.data / arguments.questions)
    files = sorted(path for name in arguments.systems for path in arguments.data.glob(f"predictions/{name}.json"))
    predictions = {path.stem: read_predictions(path, mini_dev) for path in files}
    if arguments.part == "table":
        table(mini_dev, predictions, arguments.save)
    elif arguments.part == "flags":
        flags(mini_dev, predictions)
    else:
        sample(mini_dev, predictions, arguments.size, arguments.skip)
