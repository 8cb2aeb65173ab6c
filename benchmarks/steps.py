"""How real a run's steps are: how many there are, and whether they list the columns that the query uses.

python benchmarks/steps.py [RUN]
"""

import sys

import workbench as wb
from workbench.sql.columns import columns_used
from workbench.sql.parse import parse

if __name__ == "__main__":
    run = wb.load_run(sys.argv[1] if len(sys.argv) > 1 else "spider-100/grounded-3b")
    data, harder, equal = run.dataset(), [], []
    for result in (result for result in run.results if result.details["outcome"] in ("match", "mismatch")):
        example = data[result.index]
        names = data.database(example.db_id).schema.names
        listed = {tuple(pair) for step in result.steps for pair in step.columns if pair[1] != "*"}
        equal.append(listed == set(columns_used(parse(result.prediction, names), names)))
        if example.hardness != "easy":
            harder.append(len({step.question.lower() for step in result.steps}) > 1)
    print(f"Two different steps or more: {sum(harder)} of the {len(harder)} questions above easy.")
    print(f"The listed columns equal the query's: {sum(equal)} of the {len(equal)} queries that run.")
