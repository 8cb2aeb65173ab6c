"""Judge the predictions of every committed results file again, and correct the verdicts that have changed.

WORKBENCH_DATASETS=FOLDER python benchmarks/rejudge.py

Nothing else in a file is touched, and no model is asked.
"""

import json
from functools import cache
from pathlib import Path

import workbench as wb
from workbench.files import shipped, write_text
from workbench.runs.judging import METRICS, Judge


@cache
def judge_of(path: Path, split: str) -> Judge:
    return Judge(wb.load_dataset(path, split))


@cache
def judged(judge: Judge, index: int, prediction: str | None) -> tuple[dict[str, float], dict[str, int] | None]:
    """Kept, since many runs give the same query for a question."""
    result = judge.result(judge.dataset[index], prediction)
    return dict(result.verdicts), result.details.get("components")


def corrected(line: str, judge: Judge, name: str) -> str:
    record = json.loads(line.removesuffix(","))
    verdicts, components = judged(judge, record["index"], record["prediction"])
    # Further metrics stay. One of the judge's goes if the data set's rule does not report it.
    verdicts = {metric: old for metric, old in record["verdicts"].items() if metric not in METRICS} | verdicts
    if verdicts != record["verdicts"]:
        if changed := {metric: new for metric, new in verdicts.items() if record["verdicts"].get(metric) != new}:
            print(f"{name}, example {record['index']}: {changed}")
        record["verdicts"] = verdicts
        record["details"]["components"] = components
        if components is None:
            del record["details"]["components"]
    return json.dumps(record) + "," * line.endswith(",")


if __name__ == "__main__":
    for path in sorted((shipped("data") / "results").glob("*/*.json")):
        run = wb.load_run(path)
        if all("ex" in result.verdicts for result in run.results):
            data, (head, *lines, tail) = run.dataset(), path.read_text("utf-8").splitlines()
            lines = [
                corrected(line, judge_of(data.path, data.split), f"{path.parent.name}/{path.stem}") for line in lines
            ]
            write_text(path, "\n".join([head, *lines, tail, ""]))
