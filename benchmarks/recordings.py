"""Record the replies that ship in data/replies. A stopped command resumes from the reply cache.

    python benchmarks/recordings.py [NAME ...] [--model MODEL]

A name is a method, `captions` or `dialogues`. With no name, all are recorded.
"""

import argparse
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.annotation.steps import Step
from workbench.captioning.captions import caption
from workbench.datasets import Example, load_dataset
from workbench.dialogue.conversation import Conversation
from workbench.files import shipped
from workbench.methods import METHODS
from workbench.methods.answer import Answer
from workbench.methods.asking import ask
from workbench.models import DEFAULT_MODEL, SMALL_MODEL, Model, load_model
from workbench.models.recorded import Recorder

Job = Callable[[Model], object]


def bundled_answers(method: str, model: Model, examples: Iterable[Example] | None = None) -> Iterator[Answer]:
    """The answer to each bundled dev question, each followed by the edits that the notebooks suggest for it."""
    questions = load_dataset("teaching", split="dev")
    edits = tomllib.loads((shipped("data") / "replies" / "edits.toml").read_text(encoding="utf-8"))["edits"]
    for example in questions if examples is None else examples:
        yield (answer := ask(example.question, questions.database(example.db_id), method, model))
        for edit in edits:
            if method in edit["methods"] and edit["question"] in example.question and answer.steps:
                yield from _edited(answer, edit)


def _edited(answer: Answer, edit: dict[str, Any]) -> Iterator[Answer]:
    first, steps = answer.steps[0], list(answer.steps)
    if "replace" in edit:
        old, new = edit["replace"]
        for at in [at for at, step in enumerate(steps) if old in step.question][:1]:
            steps[at] = replace(steps[at], question=steps[at].question.replace(old, new))
            yield from (answer.edit(steps), answer.edit(steps, upto=at + 1))
    elif "delete" in edit:
        yield answer.edit([step for number, step in enumerate(steps, 1) if number != edit["delete"]])
    elif "add_column" in edit:
        steps[0] = Step(first.question, list(dict.fromkeys([*first.columns, tuple(edit["add_column"])])))
        yield from (answer.revise(steps[:1]), answer.edit(steps), answer.edit(steps, upto=1))
    else:
        yield from (answer.revise(steps[:count], final=True) for count in range(1, len(steps) + 1))


def method_jobs(method: str, model: Model) -> list[Job]:
    def job(example: Example) -> Job:
        return lambda recorder: list(bundled_answers(method, recorder, [example]))

    return list(map(job, load_dataset("teaching", split="dev")))


def caption_jobs(model: Model) -> list[Job]:
    """What "Explain back" asks about the bundled answers of the default method and of the paper's."""
    methods = ("qdecomp_intercol",) if model.id == SMALL_MODEL else ("qdecomp_intercol", "grounded")
    queries = dict.fromkeys(answer.sql for method in methods for answer in bundled_answers(method, model))
    return [partial(caption, sql) for sql in queries if sql]


def dialogue_jobs(model: Model) -> list[Job]:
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


RECORDINGS: dict[str, Callable[[Model], list[Job]]] = {
    **{method: partial(method_jobs, method) for method in METHODS if method != "explore"},
    "captions": caption_jobs,
    "dialogues": dialogue_jobs,
}


def record(name: str, model: Model) -> None:
    recorder = Recorder(model, lambda reply: print(f"{reply.source}: {reply.text!r}", flush=True))
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda job: job(recorder), RECORDINGS[name](model)))
    of = "" if model.id == load_model(DEFAULT_MODEL).id else re.sub(r"[^\w.@-]", "_", "." + model.id.rpartition("/")[2])
    recorder.save(shipped("data") / "replies" / f"{name}{of}.jsonl")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - RECORDINGS.keys():
        parser.error(f"no recording is named {min(unknown)}")
    for name in arguments.names or RECORDINGS:
        record(name, load_model(arguments.model))
