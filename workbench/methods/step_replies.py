"""Finding the numbered steps in whatever a model wrote.

>>> read_steps("1. List the titles.\\nSQL table (column): book (title)\\nSELECT title FROM book")
(Step(question='List the titles.', columns=(('book', 'title'),), sql=None),)
"""

import re
from dataclasses import replace

from workbench.annotation.steps import Step, read_columns
from workbench.methods.replies import CONCLUSION_LINE, finished_sql, first_example, without_thinking
from workbench.methods.task import Solution, Task
from workbench.models import Reply
from workbench.sql.columns import Names

_STEP_LINE = re.compile(r"[\s#*>-]*(?:(?:step|sub-?question) *(\d{1,3}) *[:.)]|(\d{1,3})[.)](?!\d))[*\s]*(.*)", re.I)
_COLUMNS_LINE = re.compile(r"[\s#*>-]*SQL tables? *\(columns?\)[*: ]*(.*)", re.I)


def read_steps(reply: str, after: int = 0, schema: Names | None = None) -> tuple[Step, ...]:
    """The numbered steps of a reply. Chat models often restate the `after` steps they were given: those are dropped."""
    numbered: list[tuple[int, Step]] = []
    for line in first_example(without_thinking(reply)).splitlines():
        if CONCLUSION_LINE.match(line) or (numbered and line.startswith(("SELECT ", "WITH "))):
            break
        if (columns := _COLUMNS_LINE.match(line)) and numbered:
            number, step = numbered[-1]
            numbered[-1] = number, replace(step, columns=(*step.columns, *read_columns(columns[1], schema)))
        elif (match := _STEP_LINE.match(line)) and (question := match[3].replace("**", "").strip()):
            number = int(match[1] or match[2])
            if numbered and number < numbered[-1][0]:
                break  # a second list explains the answer
            numbered.append((number, Step(question)))
    return tuple(step for number, step in numbered if number > after)


def read_solution(reply: Reply, task: Task) -> Solution:
    """The user's kept steps followed by the reply's new ones, and the reply's SQL."""
    new = () if task.final else read_steps(reply.text, len(task.steps), task.db.schema.names)
    return (*task.steps, *new), finished_sql(reply)
