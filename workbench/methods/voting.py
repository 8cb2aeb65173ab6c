"""Self-consistency by execution result."""

from workbench.arguments import Positive, PositiveCount, checked
from workbench.functions import code_of, name_of
from workbench.methods import stages
from workbench.methods.table import METHODS, get
from workbench.methods.task import Ask, Method, Solution, Task, about


def vote(method: Method | str, samples: int = 5, temperature: float = 0.7) -> Method:
    """A method that asks `method` several times and keeps the answer whose result comes most often.

    The first sample is the method's own answer, and wins a tie; the others are drawn at `temperature`.
    On a local model they are drawn at once. The queries run read-only, within the usual time limit.
    """
    voter = get(method)
    checked("samples", samples, PositiveCount)
    checked("temperature", temperature, Positive)

    @about(voter)  # it has the same kind of steps
    def voted(task: Task, model: Ask) -> Solution:
        drawn = stages.samples(task, model, voter, range(samples), temperature)
        candidates = task.tracer(model).note("drafts", candidates=[sql for _, sql in drawn if sql]).candidates
        chosen = stages.select(task, model, candidates)
        return next((steps for steps, sql in drawn if sql == chosen), task.steps), chosen

    unusual = f", {temperature}" if temperature != 0.7 else ""
    voted.__name__ = f"vote({method if isinstance(method, str) else name_of(voter)}, {samples}{unusual})"
    vars(voted)["python"] = f"wb.methods.vote({code_of(method, METHODS)}, {samples}, {temperature})"
    return voted
