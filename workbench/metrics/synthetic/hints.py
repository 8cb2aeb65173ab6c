"""What a random database must hold for some queries to have anything to say about it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from sqlglot import exp

from workbench.database import Table
from workbench.errors import SqlParseError
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.metrics.synthetic.boundaries import boundaries
from workbench.metrics.synthetic.kinds import Text
from workbench.metrics.synthetic.values import Profile
from workbench.sql.clauses import branches, items
from workbench.sql.columns import Names, Pair, columns_used, pair_of, source_of, spelling, tables_used
from workbench.sql.derived import definition_of, named_query
from workbench.sql.parse import parse
from workbench.sql.signature import referent
from workbench.sql.text import lex

# Tables are drawn to the size of a count or a LIMIT below this. A larger count gets a few databases of its own.
MAX_TABLE_ROWS = 300
_COUNTING = exp.Count, exp.RowNumber, exp.Rank, exp.DenseRank


@dataclass(frozen=True)
class Hints:
    profile: Profile
    tables: list[str]
    columns: set[Pair] = field(default_factory=set)
    constants: dict[Pair, list[Any]] = field(default_factory=lambda: defaultdict(list))
    near_misses: dict[Pair, list[Any]] = field(default_factory=lambda: defaultdict(list))
    compared: list[tuple[Pair, Pair]] = field(default_factory=list)  # columns whose values should meet
    named: set[tuple[Pair, Any]] = field(default_factory=set)  # the values that a column is asked to equal
    counts: list[int] = field(default_factory=list)
    large_counts: list[int] = field(default_factory=list)
    limits: list[int] = field(default_factory=list)
    grouped: set[Pair] = field(default_factory=set)
    counted: set[Pair] = field(default_factory=set)  # with DISTINCT
    usual_nulls: set[Pair] = field(default_factory=set)  # the gold asks about their NULLs, or a tree's roots have them
    usual_repeats: set[Pair] = field(default_factory=set)  # the gold groups their own table by them

    @cached_property
    def names(self) -> set[Pair]:
        """The columns in which a repeat is a special case."""
        return self.profile.name_columns(self.columns) - self.usual_repeats

    def key(self) -> str:
        """Hints with the same key draw the same rows."""
        parts = (getattr(self, each.name) for each in fields(self) if each.name != "profile")
        ordered = [sorted(part, key=repr) if isinstance(part, set) else part for part in parts]
        return repr([self.profile.learnt, *ordered])


def read_hints(blueprint: Blueprint, *queries: str) -> Hints:
    """The first query is the gold. One that cannot be analysed still tells which tables matter."""
    named, names = blueprint.named_in(*queries), blueprint.names
    hints = Hints(Profile(blueprint), [table.name for table in named if not table.is_view])
    views = [table for table in named if table.is_view]
    for sql in queries:
        with suppress(SqlParseError):
            tree = _with_views(parse(sql, names), views, names)
            if sql == queries[0]:
                _read_usual_cases(tree, hints)
            _read_query(tree, hints, is_gold=sql == queries[0])
    drawn = blueprint.parents_first(hints.tables)
    for link in (link for link in blueprint.hierarchies if link.table in drawn):
        hints.usual_nulls.update(blueprint.pairs(link.table)[position] for position in link.columns)
    # What both queries say counts once.
    for values in (*hints.constants.values(), *hints.near_misses.values(), hints.counts, hints.limits):
        values[:] = dict.fromkeys(values)
    hints.large_counts[:], hints.compared[:] = sorted(set(hints.large_counts)), sorted(set(hints.compared))
    return hints


def _with_views(tree: exp.Query, views: list[Table], names: Names) -> exp.Query:
    """With each view as a common table expression, so that a condition on a view reaches its tables."""
    for view in views:
        with suppress(SqlParseError):
            query = parse(_query_of(view.definition), names)
            columns = [] if query.is_star else [exp.to_identifier(name) for name in view.column_names]
            cte = exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(view.name), columns=columns))
            tree.set("with_", exp.With(expressions=[*tree.ctes, cte]))
    return tree


def _read_usual_cases(gold: exp.Query, hints: Hints) -> None:
    names = hints.profile.blueprint.names
    for test in gold.find_all(exp.Is, exp.Coalesce):
        if isinstance(test.this, exp.Column):
            hints.usual_nulls.update(filter(hints.profile.has_nulls, _operands([test.this], names)[0]))
    for select in (select for select in gold.find_all(exp.Select) if not select.args.get("joins")):
        hints.usual_repeats.update(_operands(items(select, "group"), names)[0])


def _read_query(tree: exp.Query, hints: Hints, is_gold: bool) -> None:
    names = hints.profile.blueprint.names
    hints.columns.update(columns_used(tree, names))
    for pair, text in _asked_for(tree, names):
        hints.profile.look_up(pair, text)
        if isinstance(kind := hints.profile.kind(pair), Text):
            if is_gold:  # a gold with a misspelt value would otherwise find nothing on any database
                kind.admit(text)
            hints.named.update((pair, value) for value in kind.spellings(text))
    for node in tree.walk():
        if isinstance(node, exp.Column):
            hints.columns.update(_stored_as(node, names))
        elif isinstance(node, exp.Predicate) and node.find(exp.Column, *_COUNTING):
            _read_predicate(node, hints)
        elif isinstance(node, exp.Case) and node.this:
            for branch in node.args["ifs"]:
                _read_predicate(node, hints, [node.this, branch.this])
        elif isinstance(node, exp.SetOperation):
            for outputs in zip(*(select.expressions for select in branches(node)), strict=False):
                _compare([pair for output in outputs for pair in _operands([output], names)[0]], hints)
        elif isinstance(node, exp.Limit | exp.Offset | exp.Fetch):
            hints.limits.extend(_sizes(_operands([node], names)[1]))
        elif isinstance(node, exp.Group):
            hints.grouped.update(_operands(node.expressions, names)[0])
        elif isinstance(node, exp.Count) and isinstance(node.this, exp.Distinct):
            hints.counted.update(_operands(node.this.expressions, names)[0])


def _stored_as(column: exp.Column, names: Names) -> list[Pair]:
    """The stored column that a name reads, directly or through a subquery that passes it on."""
    if pair := pair_of(column, names):
        return [pair]
    source = source_of(column, names)
    inner = None if source is None else named_query(source)
    if inner is None:
        return []
    if (defined := definition_of(column, names)) is not None:
        return list(filter(None, [pair_of(defined, names)])) if isinstance(defined, exp.Column) else []
    return [(table, name) for table in tables_used(inner, names) if (name := spelling(column.name, names[table]))]


def _asked_for(tree: exp.Expr, names: Names) -> Iterator[tuple[Pair, str]]:
    for predicate in tree.find_all(exp.EQ, exp.NEQ, exp.In):
        sides = list(predicate.iter_expressions())
        for pair in (pair for side in sides if isinstance(side, exp.Column) for pair in _stored_as(side, names)):
            yield from ((pair, side.name) for side in sides if side.is_string)


def _query_of(view: str) -> str:
    return view[next((lexeme.end for lexeme in lex(view) if lexeme.text.upper() == "AS"), 0) :]


def _read_predicate(predicate: exp.Expr, hints: Hints, parts: list[exp.Expr] | None = None) -> None:
    names, profile = hints.profile.blueprint.names, hints.profile
    pairs, values, is_count = _operands(parts or [predicate], names)
    if is_count or not pairs:
        hints.counts.extend(_sizes(values))
        if is_count and not pairs:
            hints.large_counts.extend(value for value in values if isinstance(value, int) and value >= MAX_TABLE_ROWS)
        return
    _compare(pairs, hints)
    wanted = [(pair, value) for pair in pairs for value in values]
    for pair, value in [*wanted, *boundaries(predicate, profile)]:
        kind = profile.kind(pair)
        if isinstance(value, str) and isinstance(predicate, exp.Glob):
            value = value.replace("?", "_").replace("*", "%")
        if isinstance(value, str):
            profile.look_up(pair, value)
        if isinstance(value, str) and isinstance(predicate, exp.Like | exp.ILike | exp.Glob):
            hints.constants[pair] += kind.matching(value) if isinstance(kind, Text) else []
            value = value.replace("%", "")
        hints.constants[pair] += kind.spellings(value)
        hints.near_misses[pair] += kind.beside(value)


def _operands(nodes: list[exp.Expr], names: Names) -> tuple[list[Pair], list[Any], bool]:
    """The columns and constants that an expression's value comes from, and whether it counts rows."""
    pairs: list[Pair] = []
    values, is_count = [], False
    pending, seen = list(nodes), set()
    while pending:
        part = referent(pending.pop(), names)
        if id(part) in seen:  # a recursive WITH defines its columns by themselves
            continue
        seen.add(id(part))
        if isinstance(part, _COUNTING):
            is_count = True
        elif isinstance(part, exp.Column):
            if (defined := definition_of(part, names)) is not None:
                pending.append(defined)
            else:
                pairs += _stored_as(part, names)
        elif isinstance(part, exp.Literal):
            values.append(
                part.this if part.is_string else _number(("-" if isinstance(part.parent, exp.Neg) else "") + part.this)
            )
        elif isinstance(part, exp.Query):
            pending += branches(part)[0].expressions
        else:
            pending += part.iter_expressions()
    return pairs, [value for value in values if value is not None], is_count


def _compare(pairs: list[Pair], hints: Hints) -> None:
    hints.compared.extend((pairs[0], other) for other in pairs[1:])


def _sizes(values: list[Any]) -> list[int]:
    return [value for value in values if isinstance(value, int) and 0 < value < MAX_TABLE_ROWS]


def _number(text: str) -> int | float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    if text.removeprefix("-").isdecimal() and abs(number) < 2**62:
        return int(text)
    return number if math.isfinite(number) else None
