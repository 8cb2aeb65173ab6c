"""A stand-in model for the tests of runs. As a script it runs the teaching set, logging each question it answers."""

import os
import signal
import sys
import time
from pathlib import Path

import workbench as wb
from workbench.models import Reply

DATA = wb.load_dataset("teaching")


class Scripted:
    """Right on examples with an even index. `before` sees each index first, and may raise."""

    id = "test:scripted"

    def __init__(self, before=lambda index: None):
        self.before, self.asked = before, []

    def complete(self, request, watch):
        example = max(DATA, key=lambda example: request.prompt.rfind(example.question))
        self.before(example.index)
        self.asked.append(example.index)
        table = DATA.schema(example.db_id).tables[0].name
        sql = f"SELECT name, 1 FROM {table}" if example.index % 2 else example.sql
        text = (
            f"1. Start simply.\nSQL table (column): {table} (name)\n2. {example.question}\n"
            f"# Thus, the answer for the question is: {example.question}\n{sql}"
        )
        return Reply(text, prompt_tokens=100, completion_tokens=example.index, seconds=0.5)


if __name__ == "__main__":
    log, seed, fatal = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])

    def answer_or_die(index):
        if index == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        with log.open("a") as file:
            print(index, file=file)

    wb.run_questions(DATA, model=Scripted(answer_or_die), seed=seed)
