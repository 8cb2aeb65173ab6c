"""One example's candidate queries and linked tables, held against its gold. Each query is run at most once."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from sqlglot import exp

from workbench.datasets import Dataset
from workbench.methods.stages import result_key
from workbench.metrics.verdicts import Expected, as_executed
from workbench.runs.result import Result
from workbench.sql.columns import columns_used, tables_used
from workbench.sql.parse import parse_or_none


class Candidates:
    def __init__(self, data: Dataset, result: Result, rule: str, metric: str = "ex") -> None:
        self.prediction = result.prediction
        self._example, self._rule = data[result.index], rule
        self._db = data.database(self._example.db_id)
        self._verdicts = {None: False, "": False, result.prediction: bool(result.verdicts[metric])}
        self._keys: dict[str, int | None] = {}

    def is_right(self, sql: str | None) -> bool:
        if sql not in self._verdicts:
            self._verdicts[sql] = any(gold.judge(as_executed(sql, self._rule)) for gold in self._expected)
        return self._verdicts[sql]

    def result_of(self, sql: str) -> int | None:
        """The same number for queries with the same rows; None for one that fails."""
        if sql not in self._keys:
            key = result_key(sql, self._db)
            self._keys[sql] = None if key is None else hash(key)
        return self._keys[sql]

    def voted(self, queries: Sequence[str]) -> str | None:
        """As `wb.methods.select` chooses."""
        votes = Counter(key for key in map(self.result_of, queries) if key is not None)
        return max(queries, key=lambda sql: votes.get(self.result_of(sql) or 0, 0), default=None)

    def dropped(self, tables: Collection[str] | None) -> list[str]:
        """The gold's tables that are not among `tables`, which are in lower case. Of several golds, the nearest."""
        if tables is None:
            return []
        lacking = (
            [table for table in used if table.lower() not in tables and table.lower().rpartition(".")[2] not in tables]
            for used in (tables_used(tree, self._db.schema.names) for tree in self._trees)
        )
        return min(lacking, key=len, default=[])

    @property
    def gold_columns(self) -> set[tuple[str, str]]:
        used = columns_used(self._trees[0], self._db.schema.names) if self._trees else ()
        return {(table.lower(), column.lower()) for table, column in used if column != "*"}

    @cached_property
    def _expected(self) -> list[Expected]:
        return [Expected(as_executed(gold, self._rule), self._db, self._rule) for gold in self._example.golds]

    @cached_property
    def _trees(self) -> list[exp.Query]:
        trees = (parse_or_none(gold, self._db.schema.names) for gold in self._example.golds)
        return [tree for tree in trees if tree is not None]
