"""For the inspector: the stage at which each wrong answer was lost, and its candidates grouped by their results."""

from typing import TYPE_CHECKING

from workbench.inspection.candidates import Candidates
from workbench.inspection.stage_outputs import stage_outputs
from workbench.inspection.stages import Loss, loss_of
from workbench.methods.trace import LAST_STAGE

if TYPE_CHECKING:
    from workbench.inspection.inspection import Inspection


class Losses:
    def __init__(self, inspection: "Inspection") -> None:
        self._inspection = inspection
        self._known: dict[tuple[int, tuple[str, ...]], Loss | None] = {}

    def known(self, index: int) -> Loss | None:
        return self._known.get((index, self._inspection.example(index).golds))

    def get(self, index: int) -> Loss | None:
        key = index, self._inspection.example(index).golds
        if key not in self._known:
            outputs = stage_outputs(self._inspection.result(index))
            noted = (each for name, each in outputs.items() if name != LAST_STAGE)
            has_stages = any(each.tables is not None or each.candidates is not None for each in noted)
            self._known[key] = loss_of(self._candidates(index), outputs) if has_stages else None
        return self._known[key]

    def labels(self, index: int) -> dict[str, str]:
        """For each candidate its group and its verdict, such as "result 1, right"."""
        judge, groups, labels = self._candidates(index), dict[int, int](), {}
        for output in stage_outputs(self._inspection.result(index)).values():
            for sql in filter(None, output.candidates or ()):
                if (result := judge.result_of(sql)) is None:
                    labels[sql] = "fails"
                else:
                    number = groups.setdefault(result, len(groups) + 1)
                    labels[sql] = f"result {number}, {'right' if judge.is_right(sql) else 'wrong'}"
        return labels

    def _candidates(self, index: int) -> Candidates:
        of = self._inspection
        return Candidates(of.corrections.dataset, of.result(index), of.rule, of.metric)
