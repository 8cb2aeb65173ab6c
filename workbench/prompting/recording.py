"""Recording a model's replies to the bundled questions."""

from collections.abc import Callable
from pathlib import Path

from workbench.datasets import load_dataset
from workbench.models import Model
from workbench.models.recorded import write_recording
from workbench.prompting.answer import Answer, ask


def record_method(method: str, model: Model, folder: Path, on_answer: Callable[[Answer], None]) -> None:
    """Write `<method>.jsonl` with every reply that the default settings need. Known replies are not asked again."""
    questions = load_dataset("teaching", split="dev")
    replies = {}
    for example in questions:
        answer = ask(example.question, questions.database(example.db_id), method, model)
        replies.update({exchange.request.key(model.id): exchange.reply for exchange in answer.exchanges})
        on_answer(answer)
    write_recording(folder / f"{method}.jsonl", model.id, replies)
