"""Least-to-most: one call lists sub-questions, and one more solves each."""

from dataclasses import replace

from workbench.annotation.steps import Step, single_line
from workbench.methods.prompts import Layout, Prompts, send
from workbench.methods.replies import finished_sql
from workbench.methods.step_replies import read_steps
from workbench.methods.task import About, Ask, Solution, Task

# Each sub-question costs a call, and a small model can list them without end.
MAX_NEW_SUB_QUESTIONS = 6


@About("Least-to-most", has_steps=True, has_columns=False)
def least_to_most(task: Task, model: Ask) -> Solution:
    """The model lists sub-questions, then writes SQL for each in turn, seeing the SQL of those before."""
    prompts, steps = Prompts(task), list(task.steps)
    if not task.final:
        reply = send(model, prompts.stepwise(Layout("reduce")), stage="decomposition")
        new = dict.fromkeys(Step(step.question) for step in read_steps(reply.text, len(steps)))
        steps += [step for step in new if step.question != task.question][:MAX_NEW_SUB_QUESTIONS]
        # The method ends on the user's own question, whatever the model's last sub-question was.
        if not steps or single_line(steps[-1].question) != task.question:
            steps.append(Step(task.question))
    solved: list[Step] = []
    for number, step in enumerate(steps, 1):
        reply = send(model, prompts.solve([*solved, replace(step, sql=None)]), f"Solve step {number}")
        solved.append(replace(step, sql=finished_sql(reply)))
    return solved, solved[-1].sql
