"""Queries on the copy of table files. SQLite would add up `12 kg` as 12 and `9:05` as 9, so that is refused."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlglot import exp

from workbench.database.engines.sqlite import Sqlite
from workbench.database.execution import Limits, Rows
from workbench.database.tabular.times import read_time
from workbench.errors import QueryError, SqlParseError
from workbench.sql.parse import parse, render
from workbench.sql.text import written_name

_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Abs, exp.Round)
_WHOLLY_A_NUMBER = re.compile(r"\s*(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?\s*)?", re.I | re.ASCII)
_NUMERIC_RESULTS = (exp.Predicate, exp.Count, exp.Length)


class TableCopy(Sqlite):
    def __init__(self, file: Path, meanings: Mapping[str, Mapping[str, str]]) -> None:
        super().__init__(file)
        columns = (column for table in meanings.values() for column in table.items())
        self._texts = {name.lower() for name, meaning in columns if meaning.startswith(("text", "times"))}

    def fetch(self, sql: str, limits: Limits) -> Rows:
        if any(name.replace('"', "") in sql.lower().replace('"', "") for name in self._texts):
            with suppress(SqlParseError):
                self._check_operands(parse(sql, self.schema.names), limits)
        return super().fetch(sql, limits)

    def _check_operands(self, tree: exp.Expr, limits: Limits) -> None:
        """A trial run sees the values themselves, so a query that leaves the text out or cleans it is let through."""
        operands, refused = _operands(tree, self._texts), list[str]()

        def number(value: Any, source: str) -> Any:
            if isinstance(value, str) and not _WHOLLY_A_NUMBER.fullmatch(value):
                refused.append(_refusal(value, source))
                raise ValueError(value)  # ends the trial
            return value

        for operand, source in reversed(operands):  # the inner ones first
            operand.replace(exp.Anonymous(this="checked", expressions=[operand.copy(), exp.Literal.string(source)]))
        if operands:
            self._connection().create_function("checked", 2, number)
            with suppress(QueryError):  # the query itself will tell any other fault in the user's own words
                super().fetch(render(tree), limits)
        if refused:
            raise QueryError(refused[0])


def _operands(tree: exp.Expr, texts: Collection[str]) -> list[tuple[exp.Expr, str]]:
    """What is taken as a number and may come from a column of text, with that column's name."""
    names = set(texts)

    def source(node: exp.Expr) -> str:
        parts = node.walk(prune=lambda part: isinstance(part, _NUMERIC_RESULTS))
        return next((part.name for part in parts if isinstance(part, exp.Column) and part.name.lower() in names), "")

    known = 0
    while known < len(names):  # other names for such a column
        known = len(names)
        names |= {alias.alias.lower() for alias in tree.find_all(exp.Alias) if source(alias)}
        names |= {name.lower() for cte in tree.find_all(exp.CTE) if source(cte) for name in cte.alias_column_names}
    operands = [
        part
        for node in filter(_calculates, tree.walk())
        for child in node.iter_expressions()
        for part in (child.expressions if isinstance(child, exp.Distinct) else [child])
    ]
    return [(operand, name) for operand in operands if (name := source(operand))]


def _calculates(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):  # in ORDER BY it is the usual way to put 9B before 12A
        return node.to.is_type(*exp.DataType.NUMERIC_TYPES) and not isinstance(node.parent, exp.Ordered)
    return isinstance(node, _ARITHMETIC) or (isinstance(node, exp.Anonymous) and node.name.lower() == "total")


def _refusal(value: str, source: str) -> str:
    advice = (
        f"For hours, write (strftime('%s', {written_name(source)}) - strftime('%s', '00:00')) / 3600.0."
        if read_time(value)
        else "Mend the file, leave such cells out with WHERE, or cut the number out with replace() or substr()."
    )
    return f"The query calculates with {value[:30]!r} from {source}, which is text and no number. {advice}"
