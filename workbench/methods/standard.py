"""Standard prompting: each demonstration is a question and its SQL."""

from workbench.methods.prompts import Prompts, send
from workbench.methods.replies import finished_sql
from workbench.methods.task import About, Call, Solution, Task


@About("Standard", has_steps=False, has_columns=False)
def standard(task: Task, model: Call) -> Solution:
    """The model writes the SQL at once."""
    return (), finished_sql(send(model, Prompts(task).direct()))
