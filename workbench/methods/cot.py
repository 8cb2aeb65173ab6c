"""Chain-of-thought: the query's clauses in words, then the query."""

from workbench.annotation.steps import Step
from workbench.methods.prompts import Layout, Prompts, send
from workbench.methods.step_replies import read_solution
from workbench.methods.task import About, Ask, Solution, Task

_LAYOUT = Layout("clauses", "Let's think step by step.", lambda example: list(map(Step, example.reasoning)))


@About("Chain-of-thought", has_steps=True, has_columns=False, steps_are_questions=False)
def cot(task: Task, model: Ask) -> Solution:
    """The model describes the clauses in the order of execution, then writes the SQL."""
    return read_solution(send(model, Prompts(task).stepwise(_LAYOUT)), task)
