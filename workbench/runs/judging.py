"""The verdicts that a run keeps for a predicted query."""

from collections.abc import Mapping
from typing import Any

from workbench.datasets import Dataset, Example
from workbench.runs.run import Result
from workbench.scoring import judge
from workbench.scoring.exact_match import exact_match, outline


class Judge:
    """`ex` is execution accuracy in official mode, `ex_strict` in strict mode, and `em` is exact match."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset

    def result(
        self, example: Example, sql: str | None, details: Mapping[str, Any] | None = None, **fields: Any
    ) -> Result:
        verdicts = {}
        if example.db_id in self.dataset.database_paths:
            for metric, mode in (("ex", "official"), ("ex_strict", "strict")):
                verdict = judge(example.sql, sql, self.dataset.database(example.db_id), mode)
                verdicts[metric] = int(verdict.correct)
        schema = self.dataset.schema(example.db_id)
        verdicts["em"] = int(exact_match(outline(example.sql, schema), outline(sql, schema)))
        place = {} if example.dialogue is None else {"dialogue": example.dialogue, "turn": example.turn}
        about = {"db_id": example.db_id, "hardness": example.hardness, **place, **(details or {})}
        return Result(example.index, sql, verdicts, details=about, **fields)
