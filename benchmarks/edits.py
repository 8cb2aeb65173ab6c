"""How often an edit of an answer's steps gives the rows that it means, with the default model and method.

    python benchmarks/edits.py [CASES.json]

Each case has an answer's steps and SQL, an edit, and the query that the edit means.
edits.json says how they are written.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import workbench as wb
from workbench.methods.asking import task_for
from workbench.methods.options import Options
from workbench.methods.trace import Trace


def steps_of(listed: list[Any]) -> list[wb.Step]:
    return [wb.Step(each) if isinstance(each, str) else wb.Step(*each) for each in listed]


def is_obeyed(case: dict[str, Any], db: wb.Database) -> bool:
    steps = steps_of(case["steps"])
    task = task_for(steps[-1].question, db, Options(), wb.load_model())
    answer = wb.Answer(task.question, tuple(steps), case["sql_before"], Trace(), task, wb.load_model())
    if "after" in case:
        edited = answer.edit(steps_of(case["after"]))
    else:
        edited = answer.edit([case["text"] if at == case["step"] else step for at, step in enumerate(steps)])
    verdict = wb.judge(case["sql"], edited.sql, db)
    print(f"{'right' if verdict.correct else 'WRONG'}, {case['kind']}, {len(edited.calls)} calls: {edited.question}")
    print(f"  {edited.sql}", *edited.problems, flush=True)
    return verdict.correct


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="?", type=Path, default=Path(__file__).with_suffix(".json"))
    content = json.loads(parser.parse_args().cases.read_bytes())
    data = wb.load_dataset(content.get("dataset", "spider"))
    right = [is_obeyed(case, data.database(case["db_id"])) for case in content["cases"]]
    print(f"{sum(right)} of {len(right)} edits give the right rows.")
