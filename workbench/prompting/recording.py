"""Recording a model's replies to the bundled questions."""

from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.datasets import load_dataset
from workbench.models import Model
from workbench.models.recorded import write_recording
from workbench.prompting.answer import Answer, ask
from workbench.prompting.steps import Step


def record_method(method: str, model: Model, folder: Path, on_answer: Callable[[Answer], None]) -> None:
    """Write `<method>.jsonl` with every reply that the default settings need. Known replies are not asked again."""
    replies = {}
    for answer in bundled_answers(method, model):
        replies.update({exchange.request.key(model.id): exchange.reply for exchange in answer.exchanges})
        on_answer(answer)
    write_recording(folder / f"{method}.jsonl", model.id, replies)


def bundled_answers(method: str, model: Model) -> Iterator[Answer]:
    """The answer to each bundled dev question, then the edits that the studio notebook suggests."""
    questions = load_dataset("teaching", split="dev")
    for example in questions:
        answer = ask(example.question, questions.database(example.db_id), method, model)
        yield answer
        if method == "qdecomp_intercol" and "live in Leeds" in example.question:
            yield from (answer.revise(answer.steps[:count], final=True) for count in range(1, len(answer.steps) + 1))
        if method == "qdecomp_intercol" and "camping products" in example.question:
            first = answer.steps[0]
            yield answer.revise([Step(first.question, [*first.columns, ("product", "category")])])
            yield answer.revise(
                [Step("Show the name and price of the products whose category is camping.", first.columns)]
            )
