"""A query under suspicion, and the means to ask the database about it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from workbench.database import Database, Table
from workbench.errors import QueryError
from workbench.metrics.results import Row
from workbench.sql.columns import Pair, pair_of, sources, table_of
from workbench.sql.derived import definition_of
from workbench.sql.dialects import dialect_of
from workbench.sql.parse import parse, render
from workbench.sql.text import quote_name, written_name

Action = Callable[[Any], object]

_LOOKUP_SECONDS = 2.0
_KEPT_TYPES = (exp.DType.DECIMAL, exp.DType.DATE, exp.DType.DATETIME, exp.DType.TIMESTAMP)


@dataclass(frozen=True, eq=False)
class Trap:
    kind: str  # the flag that it puts on a gold query; empty for what is no fault in itself
    cause: str  # what it is called in a prediction
    words: str
    target: exp.Expr
    action: Action | None = None  # given the target's twin in a copy of the query; None where no mend is known
    remedy: str = ""


class Subject:
    """Raises SqlParseError for a query that cannot be analysed."""

    def __init__(self, sql: str, db: Database, question: str = "") -> None:
        self.sql, self.db, self.names, self.question = sql, db, db.schema.names, question
        self.tree = parse(sql, self.names)
        for cast in self.tree.find_all(exp.Cast) if dialect_of(db).is_loosely_typed else ():
            # sqlglot would write what the author meant by these, and not what SQLite makes of them.
            if cast.to.this in _KEPT_TYPES:
                cast.set("to", exp.DataType(this=exp.DType.USERDEFINED, kind=cast.to.sql()))

    def mended(self, traps: Iterable[Trap]) -> str:
        copy = self.tree.copy()
        twin = dict(zip(map(id, self.tree.walk()), copy.walk(), strict=True))
        for trap in sorted(traps, key=lambda trap: -trap.target.depth):
            if trap.action:
                trap.action(twin[id(trap.target)])
        return render(copy)

    def rows(self, query: str | exp.Expr) -> list[Row] | None:
        """None when it does not run, as a correlated subquery does not by itself."""
        if isinstance(query, exp.Expr):
            query = query.copy()
            if self.tree.ctes and not query.args.get("with_"):
                query.set("with_", self.tree.args["with_"].copy())
            query = render(query)
        return looked_up(self.db, query)

    def over(self, select: exp.Select, *outputs: exp.Expr) -> list[Row]:
        """Other outputs for each group of a SELECT."""
        probe = select.copy()
        for name in ("distinct", "having", "order", "limit", "offset"):
            probe.set(name, None)
        probe.set("expressions", [*outputs, *probe.expressions])  # its clauses may name its own outputs
        for key in probe.args["group"].expressions if probe.args.get("group") else ():
            if key.is_int:
                key.replace(exp.Literal.number(key.to_py() + len(outputs)))
        return [row[: len(outputs)] for row in self.rows(probe) or ()]

    def pair(self, node: exp.Expr | None) -> Pair | None:
        """The stored column that a node is, also through subqueries in FROM and WITH."""
        for _ in range(10):
            if not isinstance(node, exp.Column):
                break
            if pair := pair_of(node, self.names):
                return pair
            node = definition_of(node, self.names)
        return None

    def tables(self, select: exp.Select) -> Iterator[tuple[exp.Expr, Table]]:
        for source in sources(select):
            if table := self.db.schema.table(table_of(source, self.names) or ""):
                yield source, table


def looked_up(db: Database, sql: str) -> list[Row] | None:
    try:
        return db.fetch(sql, _LOOKUP_SECONDS).rows
    except QueryError:
        return None


def stored(
    db: Database, pair: Pair, condition: str = "{} IS NOT NULL", value: str = "", most: int = 1
) -> list[Any] | None:
    """Some of a column's distinct values. In `condition`, `{}` is the column and `{value}` the SQL text `value`."""
    table, name = map(quote_name, pair)
    rows = looked_up(
        db, f"SELECT DISTINCT {name} FROM {table} WHERE {condition.format(name, value=value)} LIMIT {most}"
    )
    return None if rows is None else [found for (found,) in rows]


def column_of(source: exp.Expr, name: str) -> exp.Column:
    """A column of a FROM item, quoted only where it must be."""
    from_item = (source.args.get("alias") or source).this
    return exp.Column(this=exp.to_identifier(name, quoted=written_name(name) != name), table=from_item.copy())


def own(select: exp.Expr, *kinds: type[exp.Expr]) -> list[Any]:
    """The nodes of some kinds in a SELECT itself, and not in its subqueries."""
    return [node for node in select.find_all(*kinds) if node.parent_select is select]


def wrap(make: Callable[[exp.Expr], exp.Expr]) -> Action:
    return lambda node: node.replace(make(node.copy()))
