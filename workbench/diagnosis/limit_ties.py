"""Ties that a LIMIT cuts through, where SQL leaves open which rows come out."""

from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from workbench.errors import QueryError, SqlParseError
from workbench.metrics.results import Row
from workbench.metrics.verdicts import Queryable
from workbench.sql.clauses import branches, items
from workbench.sql.columns import Names
from workbench.sql.parse import parse, render
from workbench.sql.signature import referent, signature

_ROWS_PAST_THE_LIMIT = 1000


@dataclass(frozen=True)
class Cut:
    """One LIMIT of a query. `probe` lists the rows around it, each followed by its `keys` sort keys."""

    probe: str
    keys: int
    edges: tuple[int, ...]  # how many rows come before each end of what is kept

    def tied_rows(self, db: Queryable, timeout: float) -> list[Row]:
        """The outputs of the rows that tie across the cut."""
        try:
            rows = db.fetch(self.probe, timeout).rows
        except QueryError:  # a correlated subquery cannot run by itself
            return []
        width = len(rows[0]) - self.keys if rows else 0
        tied = {rows[e][width:] for e in self.edges if 0 < e < len(rows) and rows[e][width:] == rows[e - 1][width:]}
        return [row[:width] for row in rows if row[width:] in tied]


def cuts(sql: str, schema: Names) -> list[Cut]:
    """Every constant LIMIT in a query, subqueries included. Without ORDER BY all of its rows tie."""
    found = []
    with suppress(SqlParseError):
        tree = parse(sql, schema)
        for query in tree.find_all(exp.Select, exp.SetOperation):
            limit, offset = (query.args.get(name) for name in ("limit", "offset"))
            if limit and all(part.expression.is_int for part in (limit, offset) if part and part.expression):
                skipped = offset.expression.to_py() if offset else 0
                found += (
                    _cut(query, tree, (skipped, skipped + limit.expression.to_py()), schema) if limit.expression else []
                )
    return found


def _cut(query: exp.Query, tree: exp.Query, edges: tuple[int, int], schema: Names) -> list[Cut]:
    keys = [referent(key.this, schema) for key in items(query, "order")]
    probe = query.limit(edges[1] + _ROWS_PAST_THE_LIMIT)
    probe.set("offset", None)
    if query is not tree and tree.ctes:
        probe.set("with_", tree.args["with_"].copy())
    outputs = [signature(output, schema) for output in branches(query)[0].expressions]
    for select in branches(probe):
        if isinstance(query, exp.Select):
            added = keys
        elif all(signature(key, schema) in outputs for key in keys) and len(select.expressions) == len(outputs):
            added = [select.expressions[outputs.index(signature(key, schema))].unalias() for key in keys]
        else:
            return []
        select.set("expressions", [*select.expressions, *(key.copy() for key in added)])
    return [Cut(render(probe), len(keys), edges)]
