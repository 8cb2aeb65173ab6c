"""QDecomp: cumulative sub-questions, then the query, in one reply."""

from workbench.methods.prompts import Layout, Prompts, send
from workbench.methods.step_replies import read_solution
from workbench.methods.task import About, Ask, Solution, Task


@About("QDecomp", has_steps=True, has_columns=False)
def qdecomp(task: Task, model: Ask) -> Solution:
    """The model writes sub-questions that each add to the one before, then the SQL."""
    return read_solution(send(model, Prompts(task).stepwise(Layout("questions"))), task)
