"""What a query says, wherever it says it: its tables, columns, conditions, aggregates and sort keys.

Two queries that are built differently can be compared by these. Every claim that one lacks something is checked here.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from sqlglot import exp

from workbench.diagnosis.repairs.naming import is_a_link
from workbench.diagnosis.traps import Subject
from workbench.metrics.synthetic.kinds import as_number
from workbench.sql.clauses import AGGREGATES, bare, branches, conjuncts, filters, items
from workbench.sql.columns import is_defined_in_query, is_resolvable, sources, table_of, tables_used
from workbench.sql.derived import definition_of
from workbench.sql.signature import referent, signature

_DEEPEST_DEFINITION = 4
_KEYWORDS = (exp.Union, exp.Intersect, exp.Except, exp.Limit, exp.Window, exp.Exists, exp.Round)


class Measure(NamedTuple):
    """An aggregate taken apart, so that `SUM(CASE WHEN a THEN 1 END)` and `COUNT(*) ... WHERE a` both count rows."""

    function: type[exp.Expr]
    is_distinct: bool
    operand: exp.Expr | None  # None where it counts rows
    when: exp.Expr | None

    @classmethod
    def of(cls, total: exp.Expr) -> "Measure":
        inner, when = bare(total.this or exp.Star()), None
        is_distinct = isinstance(inner, exp.Distinct)
        inner = bare(inner.expressions[0]) if is_distinct else inner
        is_one_case = isinstance(inner, exp.Case) and not inner.this and len(inner.args["ifs"]) == 1
        branch = inner.args["ifs"][0] if is_one_case else inner
        otherwise = inner.args.get("default") or inner.args.get("false") or exp.Null()
        skips_the_rest = isinstance(otherwise, exp.Null) or (isinstance(total, exp.Sum) and otherwise.name == "0")
        if isinstance(branch, exp.If) and skips_the_rest:
            when, inner = branch.this, bare(branch.args["true"])
        elif isinstance(total, exp.Sum) and isinstance(inner, exp.Predicate | exp.Connector):
            when, inner = inner, exp.Literal.number(1)
        counts = isinstance(total, exp.Count) or (isinstance(total, exp.Sum) and inner.name in ("1", "1.0"))
        if counts and isinstance(inner, exp.Star | exp.Literal):
            return cls(exp.Count, False, None, when)
        return cls(type(total), is_distinct, inner, when)

    def written(self) -> exp.Expr:
        inner = self.operand.copy() if self.operand else exp.Literal.number(1) if self.when else exp.Star()
        inner = exp.case().when(self.when, inner) if self.when else inner
        return self.function(this=exp.Distinct(expressions=[inner]) if self.is_distinct else inner)


class Facts:
    def __init__(self, query: Subject) -> None:
        self.query, self.tree = query, query.tree
        self.selects = list(self.tree.find_all(exp.Select))
        self.tables = tables_used(self.tree, query.names)
        self.outputs = [bare(output) for output in branches(self.tree)[0].expressions]
        predicates = [node for node in self.tree.find_all(exp.Predicate) if not is_a_link(node)]
        self.conditions: list[exp.Expr] = [n.parent if isinstance(n.parent, exp.Not) else n for n in predicates]
        # Those that a row must meet. An OR is one of them.
        clauses = [clause for select in self.selects for clause in filters(select)]
        self.filters = [part for clause in clauses for part in conjuncts(clause) if not is_a_link(part)]
        self.links = [node for node in self.tree.find_all(exp.EQ) if is_a_link(node)]
        self.columns = [c for c in self.tree.find_all(exp.Column) if query.pair(c) and not is_a_link(c.parent)]
        self.totals = [node for node in self.tree.find_all(*AGGREGATES) if not node.expressions]
        # A text means nothing apart from its condition. A number may be a bound in one query, a LIMIT in the other.
        loose = (n for n in self.tree.find_all(exp.Literal) if n.is_number or not isinstance(n.parent, exp.Predicate))
        self.constants = [node for node in loose if referent(node, query.names) is node]
        self.sorts = [referent(key.this, query.names) for key in self.tree.find_all(exp.Ordered)]
        self.keywords = {_keyword(node) for node in self.tree.find_all(*_KEYWORDS)}
        self.keywords |= {f"{join.side} JOIN" for join in self.tree.find_all(exp.Join) if join.side}
        self.groups = [referent(key, query.names) for select in self.selects for key in items(select, "group")]

    def of(self, node: exp.Expr | None, depth: int = 0) -> Hashable:
        """Equal for two parts that say the same of the same stored columns, in whichever SELECT they stand."""

        def special(part: exp.Expr) -> Hashable:
            if isinstance(part, exp.Column) and not part.is_star:
                if pair := self.query.pair(part):
                    return pair
                meant = definition_of(part, self.query.names) if depth < _DEEPEST_DEFINITION else None
                return self.of(meant, depth + 1) if meant else part.name.lower()
            if isinstance(part, exp.Literal):
                number = as_number(part.name)
                return "constant", part.name if number is None else number
            return self.of(part.this, depth) if isinstance(part, exp.Cast) else None

        return signature(node, self.query.names, special)

    def of_measure(self, total: exp.Expr) -> Hashable:
        function, is_distinct, operand, _ = Measure.of(total)
        return function.key, is_distinct, self.of(operand)

    def not_among(self, nodes: Iterable[exp.Expr], others: Iterable[exp.Expr]) -> list[exp.Expr]:
        known = set(map(self.of, others))
        return [node for node in nodes if self.of(node) not in known]

    def different(self, nodes: Iterable[exp.Expr]) -> list[exp.Expr]:
        return list({self.of(node): node for node in nodes}.values())

    def roughly(self, node: exp.Expr) -> Hashable:
        """Like `of`, but COUNT(*) and COUNT(id) are the same."""

        def special(part: exp.Expr) -> Hashable:
            if isinstance(part, exp.Count) and not part.find(exp.Distinct, exp.If):
                return "rows"
            return None if part.find(exp.Count) else self.of(part)

        return signature(node, self.query.names, special)

    def equal_to(self, column: exp.Expr) -> set[Hashable]:
        """A column and those that the joins equate with it, also by way of other columns."""

        def mention(side: exp.Expr) -> Hashable:
            return id(side.parent_select), side.sql().lower()  # two aliases of one table stay apart

        required = (part for select in self.selects for clause in filters(select) for part in conjuncts(clause))
        links = [
            {mention(side): self.of(side) for side in link.iter_expressions()} for link in filter(is_a_link, required)
        ]
        start = self.of(column)
        found = {key: start for link in links for key in link if link[key] == start}
        for link in links * len(links):
            if link.keys() & found.keys():
                found |= link
        return {start, *found.values()}

    def has_condition(self, condition: exp.Expr) -> bool:
        if isinstance(condition, exp.EQ) and is_a_link(condition):
            left, right = self.of(condition.left), self.of(condition.right)
            if left != right and right in self.equal_to(condition.left):
                return True
        return not self.not_among([condition], [*self.conditions, *self.filters, *self.links])

    def has_as_alternative(self, condition: exp.Expr, select: exp.Expr) -> bool:
        """Whether a SELECT has the condition as one side of an OR."""
        alternatives = (
            side
            for clause in filters(select)
            for either in conjuncts(clause)
            if isinstance(either, exp.Or)
            for side in either.flatten()
        )
        return not self.not_among([condition], alternatives)

    def has_more(self, part: exp.Expr, other: "Facts") -> bool:
        """Whether a part of this query has a table, an aggregate or a plain condition that the other query lacks."""
        inside, measures = set(map(id, part.walk())), set(map(other.of_measure, other.totals))
        plain = [each for each in self.conditions if id(each) in inside and not each.find(exp.Select)]
        return (
            not _read(part) <= _read(other.tree)
            or any(self.of_measure(total) not in measures for total in self.totals if id(total) in inside)
            or bool(self.not_among(plain, other.conditions))
        )

    def tests(self, name: str) -> bool:
        """Whether a condition may depend on a column of that name, also through an alias or a subquery's output."""
        pending = [*self.conditions, *self.links]
        for _ in range(_DEEPEST_DEFINITION):
            columns = [column for part in pending for column in part.find_all(exp.Column)]
            # A name that does not exist may be this one, misspelt.
            if any(each.name.lower() == name.lower() or not is_resolvable(each, self.query.names) for each in columns):
                return True
            pending = [definition_of(each, self.query.names) or referent(each, self.query.names) for each in columns]
        return False

    def rows_aggregated(self) -> list[int]:
        """For each SELECT that makes one row of many, how many those are."""
        totalled = [s for s in self.selects if any(total.parent_select is s for total in self.totals)]
        counted = (self.query.over(s, exp.Count(this=exp.Star())) for s in totalled if not s.args.get("group"))
        return [rows[0][0] for rows in counted if len(rows) == 1]

    def read_by(self, select: exp.Select) -> set[str]:
        return set(filter(None, (table_of(source, self.query.names) for source in sources(select))))

    @property
    def build(self) -> list[tuple[int, bool]]:
        """Equal for two queries that nest alike: how deep each SELECT lies, and whether it reads stored tables only."""
        found = []
        for select in self.selects:
            is_plain = bool(sources(select)) and all(table_of(each, self.query.names) for each in sources(select))
            found.append((_nesting(select), is_plain))
        return sorted(found)


def _read(node: exp.Expr) -> set[str]:
    return {table.name.lower() for table in node.find_all(exp.Table) if not is_defined_in_query(table)}


def _keyword(node: exp.Expr) -> str:
    return "a window" if isinstance(node, exp.Window) else node.key.upper()


def _nesting(select: exp.Select) -> int:
    return 1 + _nesting(select.parent_select) if select.parent_select else 0
