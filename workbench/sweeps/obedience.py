"""The edits experiment: ask each question, reword or delete a step, and see whether the new SQL obeys."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.datasets import Dataset
from workbench.errors import InputError
from workbench.methods.trace import Trace
from workbench.models import Model, Watch
from workbench.runs.judging import Judge
from workbench.runs.kinds import Keywords
from workbench.runs.questions import QUESTIONS, ask_example, options_of, question_experiment, result_of
from workbench.runs.result import Result, traced
from workbench.runs.runner import Experiment
from workbench.sweeps.step_edits import edits_of


def _experiment(data: Dataset, sample: int | None, sample_seed: int, model: Model, settings: Keywords) -> Experiment:
    plain, judge = question_experiment(data, sample, sample_seed, model, settings), Judge(data)
    if options_of(settings).about.has_steps is False:
        raise InputError(f"{plain.settings['method']} writes no steps, so it has none to edit.")

    def solve(index: int, earlier: Sequence[Result], watch: Watch) -> Result:
        """The prediction and its verdicts are the first answer's: an edited one answers another question."""
        answer = ask_example(data, data[index], model, settings, watch)
        db, calls, tried = answer.task.db, list(answer.trace), []
        for edit in edits_of(answer):
            revised = answer.edit(edit.steps, upto=edit.upto, watch=watch)
            calls += revised.trace
            tried.append(
                {
                    "edit": edit.name,
                    "step": edit.number,
                    "steps": len(answer.steps),
                    "change": edit.change,
                    "sql": revised.sql,
                }
                | {"obeyed": edit.is_obeyed(revised.sql, db.schema.names)}
                | {"compiles": db.compile_error(revised.sql or "") is None}
            )
        return replace(result_of(answer, data[index], judge, edits=tried), **traced(Trace(calls)))

    named = {**plain.settings, "made_with": _made_with(data, settings)}
    return replace(plain, kind=EDITS.kind, settings=named, solve=solve)


def _made_with(data: Dataset, settings: Keywords) -> dict[str, object]:
    """A run without this mark used `revise`, and is not resumed."""
    return QUESTIONS.made_with(data, settings) | {"edit_version": 2}


EDITS = replace(QUESTIONS, kind="edits", experiment=_experiment, made_with=_made_with)
