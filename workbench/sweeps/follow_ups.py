"""A user's own kind of experiment: ask each question, then hand the answer to their function."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.errors import InputError
from workbench.functions import Function, name_of
from workbench.methods.answer import Answer
from workbench.methods.trace import Trace, as_json
from workbench.models import Watch, load_model
from workbench.runs.judging import Judge
from workbench.runs.kinds import Kind
from workbench.runs.questions import QUESTIONS, ask_example, question_experiment, result_of
from workbench.runs.result import Result, traced
from workbench.runs.runner import Experiment
from workbench.runs.settings import RunSettings


def follow_up(function: Function, name: str, given: Function | str) -> Kind:
    """`function(answer, watch)` returns a list of answers and a dict of further columns. The last answer is judged.

    A function that also takes `example` can see the gold query, so its runs are marked as an oracle's.
    """
    return replace(
        QUESTIONS,
        name=name,
        follows_up=given,
        experiment=partial(_experiment, function),
        functions=lambda settings: QUESTIONS.functions(settings) | {"kind": function},
    )


def _experiment(function: Function, asked: RunSettings) -> Experiment:
    data, model, settings = asked.data, load_model(asked.model), asked.options
    plain, judge = question_experiment(asked), Judge(data)
    is_oracle = "example" in inspect.signature(function).parameters

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        example = data[index]
        first = ask_example(data, example, model, settings, watch)
        returned = function(first, example=example, watch=watch) if is_oracle else function(first, watch=watch)
        answers, columns = _checked(returned, function)
        before = result_of(first, example, judge)
        result = before if answers[-1] is first else result_of(answers[-1], example, judge)
        details: dict[str, Any] = {f"{metric}_before": verdict for metric, verdict in before.verdicts.items()}
        details |= {"outcome_before": before.details.get("outcome"), **as_json(columns)}
        events = [*first.trace, *(event for answer in answers if answer is not first for event in answer.trace)]
        return replace(result, details={**result.details, **details}, **traced(Trace(events)))

    named = {**plain.settings, "oracle": True} if is_oracle else plain.settings
    return replace(plain, settings=named, solve=solve)


def _checked(returned: Any, function: Function) -> tuple[Sequence[Answer], Mapping[Any, Any]]:
    match returned:
        case [[*answers], {**columns}] if answers and all(isinstance(answer, Answer) for answer in answers):
            return answers, columns
    raise InputError(
        f"A follow-up returns a list of answers and a dict of columns; {name_of(function)} returned {returned!r:.80}."
    )
