"""The question experiment: ask a model each question of a data set, and judge its SQL."""

import hashlib
import inspect
import json
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.sampling import stratified_sample
from workbench.errors import DatasetError, InputError
from workbench.models import Model, Watch, load_model
from workbench.prompting import Answer, Step, ask
from workbench.prompting.answer import stored_answer
from workbench.prompting.settings import Switches, settings_for
from workbench.runs.judging import Judge
from workbench.runs.run import Result, Run, StoredStep, dataset_settings, described, find_dataset
from workbench.runs.runner import Experiment, Progress, execute

KIND = "questions"
# Any other setting names a run only when it is changed, so a new option of `ask` leaves stored runs resumable.
_ALWAYS_NAMED = ("method", "shots", "schema_format", "seed")
_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(ask).parameters.items()
    if name not in ("question", "db", "model", "watch")
}


def run_questions(
    dataset: Dataset | str | os.PathLike[str] = "teaching",
    *,
    sample: int | None = None,
    sample_seed: int = 0,
    model: Model | str | None = None,
    workers: int = 1,
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Run:
    """Run, or resume, `wb.ask` with `settings` on every question of a data set or on a stratified sample of it."""
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
    experiment = question_experiment(data, sample, sample_seed, load_model(model), settings)
    return execute(experiment, workers, watch, on_progress)


def question_experiment(
    data: Dataset, sample: int | None, sample_seed: int, model: Model, settings: Mapping[str, Any]
) -> Experiment:
    if data.dialogues:
        raise InputError(f"{data.name} holds dialogues, whose turns cannot be asked as single questions.")
    if data.absent_databases:
        raise DatasetError(f"A run needs every database. {data.notice}")
    examples = list(data) if sample is None else stratified_sample(data, sample, sample_seed)
    pool = settings.get("pool") or load_dataset("teaching", "train")
    if not isinstance(pool, Dataset):
        raise InputError(f"pool is a data set from wb.load_dataset, not {pool!r}.")
    named = {
        **dataset_settings(data),
        **({} if sample is None else {"sample": sample, "sample_seed": sample_seed}),
        "model": model.id,
        **_named_settings(settings),
        "pool": described(pool),
        **model_origin(model),
    }
    judge = Judge(data)
    pool_index = {(example.db_id, " ".join(example.question.split())): example.index for example in pool}

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        example = data[index]
        answer = ask(example.question, data.database(example.db_id), model=model, watch=watch, **settings)
        shown = [pool_index.get((each.db.name, each.question)) for each in answer.demonstrations]
        return result_of(answer, example, judge, demonstrations=shown)

    return Experiment(KIND, named, [[example.index] for example in examples], solve, str(data.path))


def result_of(answer: Answer, example: Example, judge: Judge, **details: Any) -> Result:
    calls = answer.calls
    return judge.result(
        example,
        answer.sql,
        {"cut_off": answer.cut_off, "interventions": [each.kind for each in answer.interventions], **details},
        steps=tuple(StoredStep(step.question, tuple(step.columns), step.sql) for step in answer.steps),
        prompt=answer.prompt,
        reply=answer.reply,
        calls=len(calls),
        prompt_tokens=_total([call.prompt_tokens for call in calls]),
        completion_tokens=_total([call.completion_tokens for call in calls]),
        seconds=sum(call.seconds for call in calls),
    )


def asked_with(run: Run) -> dict[str, Any]:
    """The keyword arguments of `ask` that a run was made with."""
    if run.kind != KIND:
        raise InputError(f"Run {run.id} holds {run.kind}, which were not asked here and cannot be continued.")
    settings = {name: run.settings[name] for name in ("model", *_DEFAULTS) if name in run.settings}
    return settings | {"pool": find_dataset(run.settings["pool"], str(Path(run.dataset_path).parent))}


def answer_of(result: Result, dataset: Dataset, settings: Mapping[str, Any]) -> Answer:
    """A stored result as an answer that can be revised, with no call to the model."""
    example = dataset[result.index]
    asked = settings_for(example.question, dataset.database(example.db_id), **settings)
    steps = [Step(*step) for step in result.steps]
    return stored_answer(asked, example.question, steps, result.prediction, result.prompt, result.reply)


def model_origin(model: Model) -> dict[str, str]:
    """One name on two servers is two models. An address may hold a secret, so only its hash is kept."""
    origin = getattr(model, "origin", "")
    return {"model_origin": hashlib.sha256(origin.encode()).hexdigest()[:12]} if origin else {}


def check_names(settings: Mapping[str, Any]) -> None:
    if unknown := settings.keys() - _DEFAULTS.keys():
        raise InputError(f"{min(unknown)!r} is not a setting. Choose from {', '.join(_DEFAULTS)}.")


def _named_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    check_names(settings)
    named = {
        name: value
        for name, value in {**_DEFAULTS, **settings}.items()
        if name in _ALWAYS_NAMED or (name != "pool" and value not in (_DEFAULTS[name], {}))
    }
    if named["method"] == "grounded":
        named["switches"] = vars(Switches.of(named.get("switches", {})))
    try:
        return json.loads(json.dumps(named, default=operator.index))  # a NumPy integer is an integer
    except TypeError:
        raise InputError(f"A run's settings are stored, so they must be plain values: {named!r}.") from None


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
