"""Verdicts against a gold that is a result table, with no query."""

from collections import Counter
from collections.abc import Sequence

from workbench.database import Rows
from workbench.datasets import GoldTable
from workbench.datasets.result_tables import rows_of
from workbench.errors import QueryError
from workbench.metrics.equality import comparable
from workbench.metrics.rules import RULES, USUAL_TIMEOUT, time_limit
from workbench.metrics.verdicts import Verdict, best_of, failed_with


def judge_table(golds: Sequence[GoldTable], csv: str, rule: str, timeout: float = USUAL_TIMEOUT) -> Verdict:
    """The verdict on a result that is given as CSV text. Matching any one of the golds is enough."""
    try:
        result = rows_of(csv)
        return best_of(ExpectedTable(gold, rule, timeout).compare(result) for gold in golds)
    except QueryError as error:
        return failed_with(error)


class ExpectedTable:
    """A gold table under one rule. A prediction may leave out the columns that the gold does not require."""

    noun = "gold table"

    def __init__(self, gold: GoldTable, rule: str, timeout: float = USUAL_TIMEOUT) -> None:
        self.rule, self.timeout = RULES[rule], time_limit(rule, timeout)
        self.is_tolerant, self.wants_column_order = self.rule.is_tolerant, self.rule.counts_column_order
        self.is_ordered, self.result = gold.is_ordered, Rows((), [])
        self.failure: Verdict | None = None
        try:
            self.result = rows_of(gold.csv)
        except QueryError as error:
            self.failure = Verdict("gold_error", f"The gold table is damaged: {error}")
        columns = gold.checked if self.rule.is_by_column and gold.checked is not None else gold.columns
        self.required = columns or tuple(range(len(self.result.columns)))
        if self.failure is None and max(self.required) >= len(self.result.columns):
            self.failure = Verdict("gold_error", "The gold table lacks a column that it is said to require.")

    def compare(self, result: Rows) -> Verdict:
        if self.failure is not None:
            return self.failure
        return self.rule.compare(columns_of(self.result, self.compared_columns(result)), result, self)

    def compared_columns(self, result: Rows) -> list[int]:
        """The required columns. Where whole rows are compared, also the optional ones whose values the result holds."""
        kept = set(self.required)
        if not self.rule.is_by_column and self.result.rows:
            wanted, offered = (
                [Counter(column) for column in zip(*rows, strict=True)]
                for rows in comparable(self.result, result, self.is_tolerant)
            )
            for place in sorted(range(len(wanted)), key=lambda place: place not in self.required):
                if wanted[place] in offered:
                    offered.remove(wanted[place])
                    kept.add(place)
        return sorted(kept)

    def ranks(self) -> list[int] | None:
        return list(range(len(self.result.rows))) if self.is_ordered else None


def columns_of(result: Rows, places: Sequence[int]) -> Rows:
    rows = [tuple(row[place] for place in places) for row in result.rows]
    return Rows(tuple(result.columns[place] for place in places), rows)
