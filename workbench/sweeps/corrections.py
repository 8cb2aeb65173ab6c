"""The oracle experiment: ask each question, and where the SQL is wrong correct one annotation and continue."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.methods.trace import Trace
from workbench.models import Model, Watch
from workbench.runs.judging import Judge
from workbench.runs.kinds import Keywords
from workbench.runs.questions import QUESTIONS, ask_example, options_of, question_experiment, result_of
from workbench.runs.result import Result, traced
from workbench.runs.runner import Experiment
from workbench.sweeps.oracle import corrected_steps


def _experiment(data: Dataset, sample: int | None, sample_seed: int, model: Model, settings: Keywords) -> Experiment:
    plain, judge = question_experiment(data, sample, sample_seed, model, settings), Judge(data)
    if options_of(settings).about.has_columns is False:
        raise InputError(
            f"The steps of {plain.settings['method']} name no columns, so it has no annotations to correct."
        )

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        example = data[index]
        answer = ask_example(data, example, model, settings, watch)
        first = result_of(answer, example, judge)
        before: dict[str, Any] = {f"{metric}_before": verdict for metric, verdict in first.verdicts.items()}
        before |= {"outcome_before": first.details["outcome"], "edited_step": None}
        steps = () if first.verdicts["ex"] else corrected_steps(answer, example.sql)
        if not steps:
            return replace(first, details={**first.details, **before})
        revised = answer.revise(steps, watch=watch)
        edit = {"edited_step": len(steps), "replaced": answer.steps[len(steps) - 1].columns, "sql_before": answer.sql}
        return replace(
            result_of(revised, example, judge, **before | edit), **traced(Trace([*answer.trace, *revised.trace]))
        )

    return replace(plain, kind=CORRECTIONS.kind, settings={**plain.settings, "oracle": True}, solve=solve)


CORRECTIONS = replace(QUESTIONS, kind="corrections", experiment=_experiment)
