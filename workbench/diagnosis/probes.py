"""Small queries, cut out of a larger one, that tell whether a database puts it in a special case.

>>> Probes("SELECT name FROM t WHERE size > (SELECT max(size) FROM t WHERE red)", {"t": []}).empty_aggregates
['SELECT COUNT(*) = 0 FROM t WHERE red']
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlglot import exp

from workbench.errors import QueryError
from workbench.metrics.synthetic.small import SMALL_TIMEOUT
from workbench.metrics.verdicts import Queryable
from workbench.sql.clauses import bare, items
from workbench.sql.columns import Names, source_of
from workbench.sql.parse import parse_or_none, render
from workbench.sql.signature import referent


class Probes:
    """A probe holds on a database if the last column of one of its rows is true."""

    def __init__(self, sql: str, names: Names) -> None:
        self.names, self.tree = names, parse_or_none(sql, names) or exp.Select()
        selects = list(self.tree.find_all(exp.Select))
        inner = [select for select in selects if select is not self.tree]
        # Ties where one row is picked by other means than a LIMIT that can be run by itself.
        self.ties = [self._text(probe) for select in selects for probe in self._ties(select)]
        # A subquery that adds up no rows.
        self.empty_aggregates = [
            self._text(_rows_of(select).select(_count().eq(0), append=False))
            for select in inner
            if _aggregates(select) and not select.args.get("group")
        ]
        # A subquery that stands for one value and has several rows. SQLite takes the first, and other engines fail.
        self.several_rows = [
            self._text(exp.select(_count() > 1).from_(select.subquery("probed")))
            for select in inner
            if _is_scalar(select)
        ]

    @property
    def has_aggregate(self) -> bool:
        return self.tree.find(exp.AggFunc, exp.Anonymous) is not None

    @property
    def keeps_rows_without_a_partner(self) -> bool:
        """By an outer join, or by a subquery that is worked out for each row."""
        has_outer_join = any(join.side for join in self.tree.find_all(exp.Join))
        return has_outer_join or any(map(self._is_correlated, self.tree.find_all(exp.Select)))

    @property
    def defaults(self) -> set[str]:
        """The texts that the query writes in place of a NULL."""
        return {part.name for each in self.tree.find_all(exp.Coalesce) for part in each.expressions if part.is_string}

    def _ties(self, select: exp.Select) -> Iterator[exp.Select]:
        keys = [referent(key.this, self.names) for key in items(select, "order")]
        whole = select.copy()
        for clause in ("order", "limit", "offset", "distinct"):
            whole.set(clause, None)
        for window in select.find_all(exp.Window):
            if window.parent_select is select and isinstance(window.this, exp.RowNumber) and items(window, "order"):
                yield whole.select(_repeats([*(window.args.get("partition_by") or ()), *items(window, "order")]))
        if keys and (distinct := select.args.get("distinct")) and distinct.args.get("on"):
            yield whole.select(_repeats(keys))
        if keys and select.args.get("limit") and self._is_correlated(select):
            whole.set("where", None)
            yield whole.select(_repeats(keys))
        # SQLite takes a column beside max() or min() from one row that has that value.
        groups = [referent(key, self.names) for key in items(select, "group")]
        shown = [own for each in select.expressions if isinstance(own := bare(each), exp.Column) and own not in groups]
        for extreme in (each for each in _aggregates(select) if isinstance(each, exp.Max | exp.Min)):
            read = [source_of(column, self.names) for column in extreme.find_all(exp.Column)]
            if any(source_of(column, self.names) in read for column in shown):
                yield _rows_of(select).select(_repeats([*groups, extreme.this]), append=False)

    def _is_correlated(self, select: exp.Select) -> bool:
        read = (source_of(column, self.names) for column in select.find_all(exp.Column))
        return any(source is not None and source.depth <= select.depth + 1 for source in read)

    def _text(self, probe: exp.Select) -> str:
        if self.tree.ctes:
            probe.set("with_", self.tree.args["with_"].copy())
        return render(probe)


def any_holds(probes: Iterable[str], db: Queryable) -> bool:
    for probe in probes:
        with suppress(QueryError):  # a part of a correlated subquery cannot run by itself
            if any(row[-1] for row in db.fetch(probe, SMALL_TIMEOUT).rows):
                return True
    return False


def _aggregates(select: exp.Select) -> list[exp.AggFunc]:
    found = (each for output in select.expressions for each in output.find_all(exp.AggFunc))
    return [each for each in found if each.parent_select is select and not isinstance(each.parent, exp.Window)]


def _is_scalar(select: exp.Select) -> bool:
    around = select.parent
    return isinstance(around, exp.Subquery) and isinstance(around.parent, exp.Binary | exp.Alias | exp.Between)


def _rows_of(select: exp.Select) -> exp.Select:
    """Its FROM and WHERE alone."""
    own = select.copy()
    return exp.Select(**{clause: own.args.get(clause) for clause in ("from_", "joins", "where")})


def _count() -> exp.Count:
    return exp.Count(this=exp.Star())


def _repeats(keys: list[exp.Expr]) -> exp.Expr:
    return exp.Window(this=_count(), partition_by=[bare(key).copy() for key in keys]) > 1
