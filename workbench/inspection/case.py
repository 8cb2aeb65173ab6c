"""One example of a run, with all that can be said of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.annotation.steps import Step
from workbench.datasets import Example
from workbench.diagnosis.causes import CORRECT, OF_THE_BENCHMARK
from workbench.diagnosis.counterexamples import Counterexample, counterexample
from workbench.diagnosis.doubts import Doubt
from workbench.diagnosis.from_results import explained
from workbench.diagnosis.propagation import Departure, first_departure
from workbench.diagnosis.repairs import Diagnosis
from workbench.diagnosis.result_difference import ResultDifference, result_difference
from workbench.inspection.stages import Loss
from workbench.methods.trace import Trace
from workbench.metrics.verdicts import closest_gold
from workbench.runs.judging import METRICS

if TYPE_CHECKING:
    from workbench.inspection.inspection import Inspection


@dataclass(frozen=True)
class Original:
    """An example as it was before the user corrected its gold."""

    golds: tuple[str, ...]
    correct: bool


@dataclass(frozen=True)
class Case:
    """One example with its answer, diagnosis and proof. All of it follows a corrected gold query."""

    example: Example
    earlier_turns: tuple[str, ...]  # of its dialogue
    prediction: str | None
    steps: tuple[Step, ...]
    correct: bool
    diagnosis: Diagnosis
    results: ResultDifference
    counterexample: Counterexample | None
    departure: Departure | None
    doubts: tuple[Doubt, ...]
    measures: Mapping[str, float]  # the run's further metrics, such as a user's
    gold: str  # of the example's gold queries, the one that the results are shown for
    original: Original | None  # None unless the gold has been corrected
    trace: Trace
    loss: Loss | None
    candidates: Mapping[str, str]  # each with the label of its result


def case_of(inspection: "Inspection", example: Example) -> Case:
    index, rule = example.index, inspection.rule
    result, db = inspection.result(index), inspection.dataset.database(example.db_id)
    diagnosis = inspection.diagnosis(index)
    if example.gold_tables:
        gold, proof = "", None
        results = explained(example.gold_tables, result.prediction, db, rule).results
    else:
        gold = closest_gold(example.golds, result.prediction, db, rule)
        results = result_difference(gold, result.prediction, db, rule)
        is_at_fault = diagnosis.cause not in (CORRECT, *OF_THE_BENCHMARK)
        proof = counterexample(example.golds, result.prediction, db, mode=rule) if is_at_fault else None
    return Case(
        example=example,
        earlier_turns=tuple(turn.question for turn in inspection.dataset[index - (example.turn or 0) : index]),
        prediction=result.prediction,
        steps=tuple(Step(*step) for step in result.steps),
        correct=inspection.is_correct(index),
        diagnosis=diagnosis,
        results=results,
        counterexample=proof,
        departure=departure_of(inspection, example),
        doubts=inspection.doubts(index),
        measures={name: value for name, value in result.verdicts.items() if name not in METRICS},
        gold=gold,
        original=original_of(inspection, index),
        trace=result.trace,
        loss=inspection.loss(index),
        candidates=inspection.losses.labels(index) if result.trace else {},
    )


def departure_of(inspection: "Inspection", example: Example) -> Departure | None:
    result, db = inspection.result(example.index), inspection.dataset.database(example.db_id)
    if not result.steps or example.gold_tables or inspection.is_correct(example.index):
        return None
    gold = closest_gold(example.golds, result.prediction, db, inspection.rule)
    return first_departure([Step(*step) for step in result.steps], gold, result.prediction, db)


def original_of(inspection: "Inspection", index: int) -> Original | None:
    if index not in inspection.corrections.golds:
        return None
    stored = next(result for result in inspection.run.results if result.index == index)
    return Original(inspection.dataset[index].golds, bool(stored.verdicts[inspection.metric]))
