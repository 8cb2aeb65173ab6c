"""A student rewrites a step of a model's answer, and sees the SQL follow."""

from collections.abc import Iterable
from dataclasses import dataclass

from workbench.annotation.steps import Step
from workbench.course.checks import check
from workbench.course.exercises import NO_ANSWER, Exercise, Feedback
from workbench.errors import ModelError, WorkbenchError
from workbench.methods.answer import Answer
from workbench.models import Watch


@dataclass(frozen=True)
class Mend:
    feedback: Feedback
    answer: Answer | None = None  # None while there is no new one

    def _repr_html_(self) -> str:
        return "".join(part._repr_html_() for part in (self.answer, self.feedback) if part is not None)


def mend(answer: Answer, steps: Iterable[Step | str], solution: str) -> Mend:
    if steps in (list(answer.steps), [step.question for step in answer.steps]):
        return Mend(Feedback(None, "Change the wrong step, and run the cell again.", cause=NO_ANSWER))
    try:
        edited = answer.edit(steps, watch=Watch(on_live=_refuse_to_download))
    except WorkbenchError as error:
        return Mend(Feedback(None, str(error), cause=NO_ANSWER))
    return Mend(check(Exercise(answer.task.db, answer.question, solution), edited.sql), edited)


def _refuse_to_download(download: str) -> None:
    if download:
        raise ModelError(
            "Your wording may be fine, but the model's reply to it is not recorded, and the model is not on this "
            "computer. Nothing was downloaded. Use the suggested wording to see the SQL follow."
        )
