"""The time of `wb.stages`, beside that of executing each distinct query once.

    python benchmarks/stages.py [--questions 1000]

Each question is one of BIRD Mini-Dev's, with 8 candidates: those of seven public systems, and one that fails.
It needs Mini-Dev, and the systems' predictions in WORKBENCH_DATASETS.
"""

import argparse
import json
import os
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import workbench as wb
from workbench.datasets.predictions import read_predictions

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--questions", type=int, default=1000)
    bird = wb.load_dataset("bird-mini-dev")
    files = sorted(Path(os.environ["WORKBENCH_DATASETS"], "predictions/bird-mini-dev").glob("*.json"))
    systems = [read_predictions(file, bird) for file in files]
    questions, lines = [], []
    for number, example in enumerate(islice(cycle(bird.runnable), parser.parse_args().questions)):
        # The comment makes every question's queries its own.
        gold, *drafts = (f"/* {number} */ {sql}" for sql in [example.sql, *(each[example.index] for each in systems)])
        db = bird.database(example.db_id)
        questions.append({"question": f"{number} {example.question}", "query": gold, "database": db.source})
        linking = {"stage": "linking", "tables": list(db.schema.names)[:3], "columns": []}
        trace = [linking, {"stage": "drafts", "candidates": [*drafts, f"SELECT nothing_{number}"]}]
        lines.append({"sql": drafts[0], "trace": trace})

    with tempfile.TemporaryDirectory() as folder:
        os.environ["WORKBENCH_HOME"] = folder
        Path(folder, "questions.json").write_text(json.dumps(questions))
        data = wb.load_dataset(Path(folder, "questions.json"))
        run = wb.run_of_predictions(lines, data)

        start = time.process_time()
        for example, line in zip(data, lines, strict=True):
            for sql in {example.sql, *line["trace"][1]["candidates"]}:
                with suppress(wb.QueryError):
                    data.database(example.db_id).fetch(sql)
        executing = time.process_time() - start
        print(wb.stages(run))
        staging = time.process_time() - start - executing
    print(f"wb.stages: {staging:.1f} s. Each query once: {executing:.1f} s. Ratio: {staging / executing:.2f}.")
