"""The diagnosis of each of a run's answers, and the doubts about its gold query."""

from collections.abc import Sequence
from functools import partial

from pydantic import TypeAdapter

from workbench.database import Database
from workbench.datasets import Dataset, Example, GoldTable
from workbench.diagnosis.doubts import Doubt, doubts
from workbench.diagnosis.from_results import explained
from workbench.diagnosis.repairs import Diagnosis, diagnose
from workbench.inspection.stored_findings import StoredFindings
from workbench.runs.run import Run


class Findings:
    """`others` are the runs whose agreement can cast doubt on a gold query."""

    def __init__(self, run: Run, dataset: Dataset, rule: str, others: Sequence[Run]) -> None:
        self._rule, self._predictions = rule, _predictions(run)
        self._systems = {f"{each.title} ({each.id[:4]})": _predictions(each) for each in (run, *others)}
        self.diagnoses = StoredFindings(run.id, f"diagnosis {rule}", TypeAdapter(Diagnosis), dataset, self._diagnosing)
        self.doubts = StoredFindings(run.id, f"doubts {rule}", TypeAdapter(list[Doubt]), dataset, self._doubting)

    def _diagnosing(self, example: Example, db: Database) -> "partial[Diagnosis]":
        if example.gold_tables:
            return partial(_from_results, example.gold_tables, self._predictions.get(example.index), db, self._rule)
        queries = example.golds, self._predictions.get(example.index)
        return partial(diagnose, *queries, db, mode=self._rule, question=example.question, evidence=example.evidence)

    def _doubting(self, example: Example, db: Database) -> "partial[list[Doubt]]":
        if example.gold_tables:
            return partial(list)
        systems = {name: each[example.index] for name, each in self._systems.items() if example.index in each}
        queries = example.golds, self._predictions.get(example.index)
        return partial(doubts, *queries, db, systems, self._rule, question=example.question, evidence=example.evidence)


def _from_results(golds: Sequence[GoldTable], prediction: str | None, db: Database, rule: str) -> Diagnosis:
    found = explained(golds, prediction, db, rule)
    return Diagnosis(found.cause, found.explanation)


def _predictions(run: Run) -> dict[int, str | None]:
    return {result.index: result.prediction for result in run.results}
