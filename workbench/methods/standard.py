"""Standard prompting: each demonstration is a question and its SQL."""

from workbench.methods.prompts import Prompts, send
from workbench.methods.replies import finished_sql
from workbench.methods.task import About, Ask, Solution, Task


@About("Standard", has_steps=False, has_columns=False)
def standard(task: Task, model: Ask) -> Solution:
    """The model writes the SQL at once."""
    return (), finished_sql(send(model, Prompts(task).direct()))
