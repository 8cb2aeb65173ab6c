"""The replies that ship beside those of the methods: captions and dialogues."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from workbench.captioning.captions import caption
from workbench.datasets import Example, load_dataset
from workbench.dialogue.conversation import Conversation
from workbench.models import DEFAULT_MODEL, Model, Reply, Request, Watch
from workbench.models.protocol import follows_grammars
from workbench.models.recorded import write_recording
from workbench.prompting import ask

Job = Callable[[Model], object]


def caption_jobs() -> list[Job]:
    """What "Explain back" asks about the default method's answer to each bundled question."""
    data = load_dataset("teaching")
    answers = (ask(example.question, data.database(example.db_id), model=DEFAULT_MODEL) for example in data)
    return [partial(caption, answer.sql) for answer in answers if answer.sql]


def dialogue_jobs() -> list[Job]:
    """Each bundled dialogue at the highest threshold, so that every setting of the slider finds its replies."""
    data = load_dataset("teaching-dialogues")

    def job(turns: tuple[Example, ...]) -> Job:
        def talk(model: Model) -> None:
            conversation = Conversation(data.database(turns[0].db_id), model, threshold=1)
            for turn in turns:
                if conversation.say(turn.question).clarification:
                    conversation.answer(0)

        return talk

    return list(map(job, data.dialogues))


RECORDINGS = {"captions": caption_jobs, "dialogues": dialogue_jobs}


def record(name: str, model: Model, folder: Path, workers: int) -> None:
    """Write `<name>.jsonl` with every reply that its jobs need. Known replies are not asked again."""
    recorder = _Recorder(model)
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda job: job(recorder), RECORDINGS[name]()))
    write_recording(folder / f"{name}.jsonl", model.id, dict(sorted(recorder.replies.items())))


@dataclass
class _Recorder:
    model: Model
    replies: dict[str, Reply] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.model.id

    @property
    def follows_grammars(self) -> bool:
        return follows_grammars(self.model)

    def complete(self, request: Request, watch: Watch) -> Reply:
        reply = self.replies[request.key(self.id)] = self.model.complete(request, watch)
        return reply
