"""The dialogue experiment: each turn is asked with the system's own earlier predictions as its history."""

from collections.abc import Sequence
from typing import Any

from workbench.datasets import Dataset, Example
from workbench.datasets.finding import described
from workbench.datasets.sampling import dialogue_sample
from workbench.dialogue.conversation import Conversation, check_options, options_for
from workbench.dialogue.generation import STATE_PROMPT
from workbench.dialogue.inputs import Situation, request_for
from workbench.dialogue.turns import Turn
from workbench.errors import DatasetError, InputError
from workbench.methods.options import Options, with_keywords_bound
from workbench.methods.trace import as_json
from workbench.metrics import judge as judge_query
from workbench.models import Watch, load_model
from workbench.runs.judging import Judge
from workbench.runs.kinds import Keywords, Kind, defaults_of
from workbench.runs.naming import dataset_settings
from workbench.runs.questions import evidence_for, named_evidence, users_functions
from workbench.runs.result import Result, traced
from workbench.runs.runner import Experiment
from workbench.runs.settings import RunSettings
from workbench.texts import edits

# What a stored run means when it does not name a setting.
_UNNAMED = {
    "measure": "mean",
    "checks": False,
    "method": STATE_PROMPT,
    "evidence": True,
    "pool": None,
    "decoding": None,
}


def _experiment(asked: RunSettings) -> Experiment:
    data, model = asked.data, load_model(asked.model)
    if not data.dialogues:
        raise InputError(f"{data.name} holds single questions, not dialogues.")
    if data.absent_databases:
        raise DatasetError(f"A run needs every database. {data.notice}")
    options, judge = _options(asked.options), Judge(data)

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        example = data[index]
        own: dict[str, Any] = options | {"evidence": evidence_for(example, options)}
        conversation = Conversation(data.database(example.db_id), model, **own)
        conversation.replay((_as_a_turn(data[each.index], each) for each in earlier), watch)
        first = turn = conversation.say(example.question, watch=watch)

        def is_right(sql: str | None) -> bool:
            return judge_query(example.sql, sql, conversation.db, data.rule).correct

        if first.clarification:
            # The simulated user knows the gold query, which makes this an upper bound.
            right = (at for at, option in enumerate(first.clarification.options) if is_right(option.sql))
            turn = conversation.answer(next(right, 0), watch=watch)
        details = {
            "confidence": round(first.confidence or 0.0, 4),
            "asked": first.clarification is not None,
            "ex_before": int(is_right(first.sql)),
        }
        return judge.result(example, turn.sql, details, watch=watch, **traced(turn.trace))

    about_the_data = dataset_settings(data)
    if options["pool"]:
        about_the_data["pool"] = described(options["pool"])
    if options["threshold"]:
        about_the_data["oracle"] = True
    dialogues = dialogue_sample(data.dialogues, asked.sample, asked.sample_seed)
    return asked.experiment(about_the_data, [[turn.index for turn in turns] for turns in dialogues], solve)


def _as_a_turn(example: Example, result: Result) -> Turn:
    settled_by = "the simulated user" if result.details["asked"] else ""
    return Turn(example.question, result.prediction, result.details["confidence"], settled_by=settled_by)


def _named(settings: Keywords) -> dict[str, Any]:
    options = _options(settings)
    method = options["method"]
    options |= {"method": method if method == STATE_PROMPT else Options(method).name, "pool": None}
    options["evidence"] = named_evidence(options["evidence"])
    named = {name: value for name, value in options.items() if name not in _UNNAMED or value != _UNNAMED[name]}
    return as_json(named) | edits("dialogue", "methods")


def _options(settings: Keywords) -> dict[str, Any]:
    options = dict(settings)
    check_options(*(options[name] for name in ("threshold", "context", "constraints", "measure", "checks")))
    options_for(*(options[name] for name in ("method", "constraints", "checks", "pool", "decoding")))
    return options | {"threshold": float(options["threshold"])}


def _functions(settings: Keywords) -> dict[str, Any]:
    method = settings.get("method", STATE_PROMPT)
    return {} if method == STATE_PROMPT else users_functions({"method": method})


def _bound(settings: Keywords) -> Keywords:
    is_a_function = settings.get("method") != STATE_PROMPT
    return with_keywords_bound(settings, DIALOGUES.defaults) if is_a_function else settings


def _first_prompt(data: Dataset, example: Example, settings: Keywords) -> str:
    return request_for(Situation(data.database(example.db_id), [], example.question, settings["context"])).prompt


# A run asks for no clarification unless it is given a threshold, since the simulated user is an oracle.
DIALOGUES = Kind(
    "dialogues",
    defaults_of(Conversation, "db") | {"threshold": 0.0, "evidence": True},
    _experiment,
    _named,
    _first_prompt,
    functions=_functions,
    bound=_bound,
)
