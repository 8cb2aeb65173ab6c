"""QDecomp + InterCOL: each sub-question is followed by the columns that it brings in."""

from workbench.methods.prompts import Layout, Prompts, send
from workbench.methods.step_replies import read_solution
from workbench.methods.task import About, Ask, Solution, Task


@About("QDecomp + InterCOL", has_steps=True, has_columns=True)
def qdecomp_intercol(task: Task, model: Ask) -> Solution:
    """The model writes sub-questions, each with its tables and columns, then the SQL."""
    return read_solution(send(model, Prompts(task).stepwise(Layout("intercol"))), task)
