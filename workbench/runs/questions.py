"""The question experiment: ask a model each question of a data set, and judge its SQL."""

import hashlib
import os
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.annotation.steps import Step
from workbench.arguments import checked
from workbench.datasets import Dataset, Example, load_dataset
from workbench.datasets.finding import described, find_dataset
from workbench.datasets.sampling import sampled
from workbench.errors import DatasetError, InputError
from workbench.functions import Function, name_of
from workbench.methods import METHODS
from workbench.methods.answer import Answer
from workbench.methods.asking import ask, checked_evidence, task_for
from workbench.methods.grounded.switches import Switches
from workbench.methods.options import DEFAULTS, Options, with_keywords_bound
from workbench.methods.prompts import Layout, Prompts
from workbench.methods.trace import as_json
from workbench.metrics.measures import Metrics
from workbench.models import Model, Watch, load_model
from workbench.retrieval.difficulty import SELECTIONS
from workbench.runs.judging import Judge
from workbench.runs.kinds import Keywords, Kind
from workbench.runs.launching import FUNCTIONS, launch
from workbench.runs.naming import dataset_settings
from workbench.runs.result import Result, StoredStep, traced
from workbench.runs.run import Run
from workbench.runs.runner import Experiment, Progress
from workbench.runs.settings import RunSettings
from workbench.texts import edits

KIND = "questions"
# Any other setting names a run only when it is changed, so a new option of `ask` leaves stored runs resumable.
_ALWAYS_NAMED = ("method", "shots", "schema_format", "seed")
_DEFAULTS = DEFAULTS | {"evidence": True}


def run_questions(
    dataset: Dataset | str | os.PathLike[str] = "teaching",
    *,
    sample: int | None = None,
    sample_seed: int = 0,
    model: Model | str | None = None,
    workers: int | None = None,
    metrics: Metrics | None = None,
    fresh: bool = False,
    recheck: bool = True,
    name: str = "",
    watch: Watch | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Run:
    """Run, or resume, `wb.ask` with `settings` on every question of a data set or on a stratified sample of it.

    Each question comes with its own evidence, unless `evidence=False`; a text is added to the evidence of all.
    Each of `metrics` adds a column. `fresh` asks the model again, as a run of its own. `name` then serves wherever the
    run's id does. Your own functions are called again on every example, unless `recheck=False`.
    """
    asked = RunSettings.of(QUESTIONS, dataset, sample, sample_seed, model, settings, metrics)
    experiment = question_experiment(asked)
    return launch(
        experiment, asked.data, workers, watch, on_progress, metrics=metrics, fresh=fresh, recheck=recheck, name=name
    )


def question_experiment(asked: RunSettings) -> Experiment:
    data, model, settings = asked.data, load_model(asked.model), asked.options
    if data.dialogues:
        raise InputError(f"{data.name} holds dialogues, whose turns cannot be asked as single questions.")
    if not data.runnable:
        raise DatasetError(f"A run needs the databases. {data.notice}")
    examples = sampled(data.runnable, asked.sample, asked.sample_seed)
    pool = settings.get("pool") or load_dataset("teaching", "train")
    if not isinstance(pool, Dataset):
        raise InputError(f"pool is a data set from wb.load_dataset, not {pool!r}.")
    about_the_data = {**dataset_settings(data), "pool": described(pool)}
    if made_with := _made_with(data, settings):
        about_the_data["made_with"] = made_with
    judge = Judge(data)
    pool_index = {(example.db_id, " ".join(example.question.split())): example.index for example in pool}

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        answer = ask_example(data, data[index], model, settings, watch)
        shown = [pool_index.get((each.db.name, each.question)) for each in answer.demonstrations]
        result = result_of(answer, data[index], judge, watch, demonstrations=shown)
        return replace(result, evidence=answer.task.evidence) if isinstance(settings.get("evidence"), str) else result

    return asked.experiment(about_the_data, [[example.index] for example in examples], solve)


def ask_example(data: Dataset, example: Example, model: Model, settings: Keywords, watch: Watch) -> Answer:
    options = {**settings, "evidence": evidence_for(example, settings)}
    return ask(example.question, data.database(example.db_id), model=model, watch=watch, **options)


def result_of(answer: Answer, example: Example, judge: Judge, watch: Watch | None = None, **details: Any) -> Result:
    return judge.result(
        example,
        answer.sql,
        {"cut_off": answer.cut_off, "interventions": [each.kind for each in answer.interventions], **details},
        steps=tuple(StoredStep(step.question, tuple(step.columns), step.sql) for step in answer.steps),
        watch=watch,
        **traced(answer.trace),
    )


def asked_with(run: Run) -> dict[str, Any]:
    """The settings of `run_questions` that a run was made with."""
    if run.kind != KIND:
        raise InputError(f"Run {run.id} holds {run.kind}, which were not asked here and cannot be continued.")
    settings = {name: run.settings[name] for name in ("model", *QUESTIONS.defaults) if name in run.settings}
    ours: dict[str, Collection[str]] = {"method": METHODS, "selection": SELECTIONS}
    settings |= {role: _function(run, role) for role in ours if settings.get(role, DEFAULTS[role]) not in ours[role]}
    return settings | {"pool": find_dataset(run.settings["pool"], str(Path(run.dataset_path).parent))}


def answer_of(result: Result, dataset: Dataset, settings: Keywords) -> Answer:
    """A stored result as an answer that can be revised, with no call to the model."""
    example = dataset[result.index]
    evidence = result.evidence or evidence_for(example, {"evidence": bool(settings.get("evidence", True))})
    model = load_model(settings["model"])
    task = task_for(example.question, dataset.database(example.db_id), options_of(settings), model, evidence)
    return Answer(
        task.question, tuple(Step(*step) for step in result.steps), result.prediction, result.trace, task, model
    )


def options_of(settings: Keywords) -> Options:
    return Options(**{name: value for name, value in settings.items() if name in DEFAULTS})


def evidence_for(example: Example, settings: Keywords) -> str:
    given = settings.get("evidence", True)
    if isinstance(given, str):
        return f"{given} {example.evidence}".strip()
    return example.evidence if given else ""


def named_evidence(evidence: Any) -> bool | str:
    """A text is part of the prompts, which a results file does not hold, so a run names it by a digest."""
    if not isinstance(evidence := checked("evidence", evidence, bool | str), str):
        return evidence
    text = checked_evidence(evidence)
    return f"text {hashlib.sha256(text.encode()).hexdigest()[:8]}" if text else True


def users_functions(settings: Keywords) -> dict[str, Function]:
    options = options_of({**settings, "pool": None})
    given = {"method": None if options.is_ours else options.function, "selection": options.selection}
    return {role: function for role, function in given.items() if callable(function)}


def _function(run: Run, role: str) -> Function:
    """From this process's runs, or else the function of that name in the notebook."""
    name = run.settings[role]
    defined = [each for each in vars(sys.modules["__main__"]).values() if callable(each)]
    alike = (each for each in defined if name_of(each) == name.removesuffix(" (yours)"))
    if function := FUNCTIONS.get(run.id, {}).get(role) or next(alike, None):
        return function
    raise InputError(
        f"Run {run.id} was made with your {role} {name}, which is not defined here. "
        "Run the cells that define it and that start the run."
    )


def _named_settings(settings: Keywords) -> dict[str, Any]:
    full = dict(settings)
    options = options_of(full | {"pool": None})
    full |= {"method": options.name, "selection": options.selection_name, "pool": None}
    full["evidence"] = named_evidence(full["evidence"])
    named = {name: value for name, value in full.items() if name in _ALWAYS_NAMED or value not in (_DEFAULTS[name], {})}
    if options.about.has_switches:
        named["switches"] = vars(Switches.of(options.switches))
    return as_json(named | edits("methods"))


def _made_with(data: Dataset, settings: Keywords) -> dict[str, Any]:
    version = options_of(settings).about.version
    has_evidence = any(evidence_for(example, settings) for example in data)
    return ({"method_version": version} if version > 1 else {}) | ({"evidence": True} if has_evidence else {})


def _first_prompt(data: Dataset, example: Example, settings: Keywords) -> str:
    """A user's functions are not called for an estimate, so a usual prompt stands in for theirs."""
    options = options_of({**settings, "selection": "random"} if callable(options_of(settings).selection) else settings)
    db, evidence = data.database(example.db_id), evidence_for(example, settings)
    prompts = Prompts(task_for(example.question, db, options, load_model(), evidence))
    layout = Layout("intercol" if options.about.has_columns else "questions")
    return (prompts.stepwise(layout) if options.about.has_steps else prompts.direct()).prompt


QUESTIONS = Kind(
    KIND,
    _DEFAULTS,
    question_experiment,
    _named_settings,
    _first_prompt,
    made_with=_made_with,
    functions=users_functions,
    bound=lambda settings: with_keywords_bound(settings, _DEFAULTS),
    averaged="seed",  # sets of demonstrations, as in the QDecomp paper
)
