"""Ties that a LIMIT cuts through, where SQL leaves open which rows come out."""

from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from workbench.errors import QueryError, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row
from workbench.metrics.verdicts import Queryable
from workbench.sql.clauses import branches, items
from workbench.sql.columns import Names
from workbench.sql.parse import parse, parse_or_none, render
from workbench.sql.signature import referent, signature

_ROWS_PAST_THE_LIMIT = 1000


@dataclass(frozen=True)
class Cut:
    """One LIMIT of a query. `probe` lists the rows around it, each followed by its `keys` sort keys."""

    probe: str
    keys: int
    edges: tuple[int, ...]  # how many rows come before each end of what is kept
    is_outermost: bool
    is_arbitrary: bool  # nothing in the query sorts the rows that it cuts

    def rows(self, db: Queryable, timeout: float) -> list[Row]:
        """Those of the probe. Numbers that only rounding has parted come as one."""
        try:
            result = db.fetch(self.probe, timeout)
        except QueryError:  # a correlated subquery cannot run by itself
            return []
        return comparable(result, result)[0]

    def tied_rows(self, db: Queryable, timeout: float) -> list[Row]:
        """The outputs of the rows that tie across the cut."""
        rows = self.rows(db, timeout)
        width = len(rows[0]) - self.keys if rows else 0
        tied = {rows[e][width:] for e in self.edges if 0 < e < len(rows) and rows[e][width:] == rows[e - 1][width:]}
        return [row[:width] for row in rows if row[width:] in tied]


def cuts(sql: str, schema: Names) -> list[Cut]:
    """Every constant LIMIT in a query, subqueries included. Without ORDER BY all of its rows tie."""
    found = []
    with suppress(SqlParseError):
        tree = parse(sql, schema)
        for query in tree.find_all(exp.Select, exp.SetOperation):
            kept, offset = _rows_kept(query), query.args.get("offset")
            if kept is not None and (offset is None or offset.expression.is_int):
                skipped = offset.expression.to_py() if offset else 0
                found += _cut(query, tree, (skipped, skipped + kept), schema)
    return found


def sort_keys(sql: str, count: int, schema: Names, db: Queryable, timeout: float) -> list[Row]:
    """What each of a query's first `count` rows is sorted by. Empty where that cannot be told."""
    tree = parse_or_none(sql, schema)
    if tree is None or not items(tree, "order") or tree.args.get("offset"):
        return []
    found = _cut(tree, tree, (0, count), schema)
    return [row[-cut.keys :] for cut in found for row in cut.rows(db, timeout)[:count]]


def _rows_kept(query: exp.Expr) -> int | None:
    """The number in a query's own LIMIT or FETCH FIRST. None if it has no such number, or keeps ties too."""
    limit = query.args.get("limit")
    if limit is None or any(options.args.get("with_ties") for options in limit.find_all(exp.LimitOptions)):
        return None
    count = (limit.args.get("count") or exp.Literal.number(1)) if isinstance(limit, exp.Fetch) else limit.expression
    return int(count.name) if isinstance(count, exp.Literal) and count.is_int else None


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
    is_sorted = any(part.find(exp.Order) for part in (query, *tree.ctes))
    return [Cut(render(probe), len(keys), edges, query is tree, not is_sorted)]
