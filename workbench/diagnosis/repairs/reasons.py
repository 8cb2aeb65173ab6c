"""What went wrong, in words. A sentence quotes the two queries, or says what their facts or the database confirm."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from textwrap import shorten

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import readable
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.facts import Facts, Measure
from workbench.diagnosis.repairs.naming import FORMATTING, is_constant
from workbench.diagnosis.repairs.wording import operator
from workbench.diagnosis.traps.arithmetic import pieces
from workbench.diagnosis.traps.subject import stored
from workbench.diagnosis.traps.values import unstored_values
from workbench.sql.clauses import AGGREGATES, bare, items, without_not
from workbench.sql.columns import is_resolvable, source_of, table_of
from workbench.sql.parse import render
from workbench.sql.text import literal

_RANKINGS = {
    exp.RowNumber: "ROW_NUMBER numbers tied rows apart",
    exp.Rank: "RANK gives tied rows one rank and then skips",
    exp.DenseRank: "DENSE_RANK gives tied rows one rank and skips none",
}
_MEASURES = {
    "count": "counts",
    "sum": "adds up",
    "avg": "averages",
    "min": "takes the least",
    "max": "takes the greatest",
}
_VERBS = {
    exp.Where: "filters on",
    exp.Having: "filters on",
    exp.Join: "joins on",
    exp.Group: "groups by",
    exp.Order: "sorts by",
}
_LONGEST_QUOTE, _LONGEST_VALUE, _MOST_LISTED = 160, 40, 4


class Reasons:
    def __init__(self, own: Facts, gold: Facts) -> None:
        self.own, self.gold, self.query = own, gold, own.query

    def of(self, edit: Edit, plan: Iterable[Edit]) -> str:
        """Empty for a name that does not exist, of which the database's own message tells."""
        before, after = (None if part is None else bare(part) for part in (edit.before, edit.after))
        names = self.query.names
        if edit.why:
            return edit.why
        if other_way := self._other_way(edit):
            return other_way
        if edit.gone or edit.come or (edit.cause == causes.WRONG_JOIN and before is None):
            is_unknown = edit.cause == causes.EXTRA_JOIN and not any(table_of(each, names) for each in edit.gone)
            return " ".join(self._tables(edit)) or ("" if is_unknown else "The two queries' FROM clauses differ.")
        if before and not all(is_resolvable(column, names) for column in before.find_all(exp.Column)):
            return ""
        if edit.cause in (causes.EXTRA_OUTPUT, causes.MISSING_OUTPUT):
            return self._outputs(edit, [each for each in plan if each.cause == edit.cause])
        if isinstance(edit.before, exp.Ordered):
            return f"The prediction puts the {'greatest' if edit.before.args.get('desc') else 'least'} values first."
        if after and (contrast := _extreme_against_limit(after, self.gold, self.own, ("gold query", "prediction"))):
            return contrast
        if before and after:
            said = [self._replaced(before, after, bool(edit.twins)), self._aside(edit.cause, before, after)]
            return self._stored_instead(before, after) or " ".join(filter(None, said))
        return self._lacking(edit, after) if after else self._surplus(edit, before) if before else ""

    def cause(self, edit: Edit) -> str:
        """A condition that stands in an OR is not missing, and a table that links two others is not extra."""
        if self._other_way(edit):
            return causes.WRONG_JOIN
        is_added = edit.cause == causes.MISSING_CONDITION and isinstance(edit.target, exp.Select)
        if is_added and edit.after and self.own.has_as_alternative(edit.after, edit.target):
            return causes.WRONG_CONDITION
        return edit.cause

    def differences(self) -> Iterator[str]:
        """The facts that only one of the queries has."""
        for name, one, other in (("prediction", self.own, self.gold), ("gold query", self.gold, self.own)):
            measures = {_tally(other, total) for total in other.totals}
            tested, keys = set(map(other.roughly, other.conditions)), set(map(other.of, other.groups))
            tests = [
                part
                for part in one.different(one.conditions)
                if not part.find(exp.Select) and one.roughly(part) not in tested
            ]
            groups = [key for key in one.groups if not keys & (one.equal_to(key) | other.equal_to(key))]
            nested = [text for text in _nested(one) if text not in _nested(other)]
            shown = [o for o in one.not_among(one.outputs, other.outputs) if not o.find(exp.AggFunc, exp.Select)]
            facts = {
                "reads": [table for table in one.tables if table not in other.tables],
                "tests": [*map(_quoted, tests), *nested],
                "joins on": [_quoted(link) for link in one.links if not other.has_condition(link)],
                "groups by": map(_quoted, groups),
                "sorts by": [
                    _quoted(key) for key in one.sorts if one.roughly(key) not in map(other.roughly, other.sorts)
                ],
                "returns": [_quoted(o) for o in shown if one.query.pair(o) or not isinstance(o, exp.Column)],
                "uses": sorted(one.keywords - other.keywords),
            }
            said = [f"{verb} {_listed(texts)}" for verb, each in facts.items() if (texts := list(each))]
            said += dict.fromkeys(_measure(total) for total in one.totals if _tally(one, total) not in measures)
            if said:
                yield f"Only the {name} {'; '.join(said)}."
        has, wants = (_listed(f"{rows:,}" for rows in facts.rows_aggregated()) for facts in (self.own, self.gold))
        if has and wants and has != wants:
            yield f"The prediction's aggregates run over {has} rows, and the gold query's over {wants}."

    def _outputs(self, edit: Edit, alike: list[Edit]) -> str:
        own, is_extra = self.own, edit.cause == causes.EXTRA_OUTPUT
        parts = [bare(part) for each in alike if (part := each.before or each.after)]
        text = _listed(map(_quoted, parts))
        if any((each.target.parent if is_extra else each.target) is not own.tree for each in alike):
            return f"A subquery or branch {'need not' if is_extra else 'has to'} return {text}."
        if is_extra:
            return f"The prediction has {text} as {'extra columns' if parts[1:] else 'an extra column'}."
        shown = [piece for output in own.outputs for piece in (output, *pieces(output))]
        if own.tree.is_star or own.not_among(parts, shown) != parts:
            return f"The gold query has a column of its own for {text}."
        return f"The prediction does not return {text}."

    def _lacking(self, edit: Edit, part: exp.Expr) -> str:
        own, text = self.own, _quoted(part)
        if edit.cause == causes.MISSING_CONDITION:
            if self.cause(edit) == causes.WRONG_CONDITION:
                return f"The prediction has {text} as one side of an OR, where the gold query requires it."
            if own.has_condition(part):
                return f"The prediction has {text} too, but does not apply it to all the rows that the gold query does."
            names = _tested(part)
            if names and not any(map(own.tests, names)):
                return f"A filter on {_listed(names)} is missing: the gold query requires {text}."
            return f"The gold query requires {text}, a condition that the prediction does not have."
        if edit.cause == causes.DISTINCT:
            return "The prediction keeps repeated rows."
        if own.tree.find(type(part)):
            return f"One SELECT of the prediction lacks the gold query's {text}."
        return f"The gold query has {text}, and the prediction has no {_keyword(part)}."

    def _surplus(self, edit: Edit, part: exp.Expr) -> str:
        gold, text = self.gold, _quoted(part)
        if edit.cause == causes.EXTRA_CONDITION:
            if gold.has_condition(part):
                return f"The gold query has {text} too, but does not apply it to all the rows that the prediction does."
            if contrast := _extreme_against_limit(part, self.own, gold, ("prediction", "gold query")):
                return contrast
            unstored = (trap.words for trap in unstored_values(self.query) if trap.target.parent is part)
            does = "also lets in rows with" if isinstance(part.parent, exp.Or) else "requires"
            return " ".join(
                [f"The prediction {does} {text}, a condition that the gold query does not have.", *unstored]
            )
        if edit.cause == causes.DISTINCT:
            return "DISTINCT merges rows that the gold query keeps apart."
        if gold.tree.find(type(part)):
            return f"One SELECT of the prediction has {text}, and should do without it."
        return f"The prediction has {text}, and the gold query has no {_keyword(part)}."

    def _replaced(self, before: exp.Expr, after: exp.Expr, is_in_several_places: bool) -> str:
        are_columns = isinstance(before, exp.Column) and isinstance(after, exp.Column)
        is_the_golds = after.root() is self.gold.tree
        old, new = (_in_context(before), _in_context(after)) if is_the_golds else (before, after)
        are_totals = is_the_golds and isinstance(old, AGGREGATES) and isinstance(new, AGGREGATES)
        if are_totals and self._differ_in_measure(old, new):
            return f"The prediction {_measure(old)}, where the gold query {_measure(new)}."
        if are_columns and not isinstance(before.find_ancestor(exp.Join, exp.Select), exp.Join):
            old, new = before, after
        verb = "has"
        if old is before and not is_constant(before) and not isinstance(before, exp.Limit | exp.Group | exp.Order):
            verb = _VERBS.get(type(before.find_ancestor(*_VERBS, exp.Select)), "uses")  # type: ignore[arg-type]
            verb = "returns" if any(before is output for output in self.own.outputs) else verb
            verb = "uses" if is_in_several_places else verb
        has, wants = _quoted(old), _quoted(new)
        if has == wants:
            has, wants = render(old), render(new)
        if not is_the_golds and operator(before) and operator(after) not in ("", operator(before)):
            return f"The prediction has {operator(before)} where {operator(after)} is needed."
        if not is_the_golds:
            return f"The prediction {verb} {has}, where {wants} is needed."
        return f"The prediction {verb} {has}, where the gold query has {wants}."

    def _differ_in_measure(self, old: exp.Expr, new: exp.Expr) -> bool:
        """Two counts under different conditions differ in those, whichever column each of them names."""
        own = self.own
        if _tally(own, old) == _tally(own, new) and own.of(Measure.of(old).when) != own.of(Measure.of(new).when):
            return False
        return own.of_measure(old) != own.of_measure(new)

    def _stored_instead(self, before: exp.Expr, after: exp.Expr) -> str:
        parent = before.parent
        pair = self.query.pair(parent.this) if isinstance(parent, exp.EQ | exp.NEQ | exp.In) else None
        if (
            pair
            and before.is_string
            and after.is_string
            and self._holds(pair, before) is False
            and self._holds(pair, after)
        ):
            return f"{'.'.join(pair)} stores {render(after)}, and never {render(before)}."
        return ""

    def _aside(self, cause: str, before: exp.Expr, after: exp.Expr) -> str:
        """What makes the difference plain to someone who knows neither the data nor the fine points of SQL."""
        kinds, old, new = {type(before), type(after)}, self.query.pair(before), self.query.pair(after)
        if is_constant(before) and before.name == after.name and before.is_string != after.is_string:
            return "One is text and the other a number."
        if isinstance(before.parent, exp.TimeToStr) and before.arg_key == "format":
            return f"{render(before)} takes another part of the date than {render(after)}."
        if kinds in ({exp.GT, exp.GTE}, {exp.LT, exp.LTE}):
            return f"It {'takes in' if isinstance(before, exp.GTE | exp.LTE) else 'leaves out'} the boundary itself."
        if isinstance(before, exp.EQ | exp.NEQ) and isinstance(before.expression, exp.Null):
            return "A comparison with NULL is never true."
        if cause == causes.OUTPUT_FORMAT and isinstance(before, FORMATTING) and new:
            return "It rewords a value that the gold query returns as it is stored."
        if cause == causes.WRONG_WINDOW:
            return _windows(before, after)
        if cause == causes.WRONG_DATE and (pair := self.query.pair(_in_context(before).find(exp.Column))):
            return "".join(f"{'.'.join(pair)} stores values like {value}." for value in self._example(pair))
        if old and new and old != new:
            constant = before.parent.expression if isinstance(before.parent, exp.EQ | exp.NEQ) else None
            if (
                constant
                and constant.is_string
                and (self._holds(old, constant), self._holds(new, constant)) == (False, True)
            ):
                return f"{render(constant)} is stored in {'.'.join(new)}, and never in {'.'.join(old)}."
            if len({*(examples := self._example(old) + self._example(new))}) == 2 and cause == causes.WRONG_COLUMN:
                return f"{'.'.join(old)} holds values like {examples[0]}, and {'.'.join(new)} like {examples[1]}."
        return ""

    def _other_way(self, edit: Edit) -> str:
        """Where the prediction links two tables through a third, and the gold query by other columns."""
        own, gold = self.own, self.gold
        linked = [{pair[0] for side in link.iter_expressions() if (pair := own.query.pair(side))} for link in own.links]
        thirds = [
            table for part in edit.gone if (table := table_of(part, self.query.names)) not in (None, *gold.tables)
        ]
        keys = [
            (side, pair) for link in gold.links for side in link.iter_expressions() if (pair := gold.query.pair(side))
        ]
        for third, (key, one), (_, other) in product(thirds, keys, keys):
            is_between = one[0] != other[0] and {third, one[0]} in linked and {third, other[0]} in linked
            if is_between and other in gold.equal_to(key) - own.equal_to(key):
                way = f"The prediction links {one[0]} to {other[0]} through {third}"
                return f"{way}, where the gold query matches {'.'.join(one)} with {'.'.join(other)}."
        return ""

    def _tables(self, edit: Edit) -> Iterator[str]:
        own, gold, names = self.own, self.gold, self.query.names
        for source in edit.come:
            if (table := table_of(source, names)) in own.tables:
                yield f"The gold query reads {table} in a place where the prediction does not."
            elif table:
                taken = [column.name for column in gold.columns if source_of(column, names) is source]
                does = f"takes {_listed(taken)} from" if taken else "goes through"
                yield f"The gold query {does} {table}, which the prediction never reads."
        gone = [table for part in edit.gone if (table := table_of(part, names))]
        if unread := _listed(table for table in gone if table not in gold.tables):
            yield f"The prediction reads {unread}, which the gold query does without."
        if misplaced := _listed(table for table in gone if table in gold.tables):
            yield f"The prediction reads {misplaced} in a place where the gold query does not."
        for part in edit.gone:
            if isinstance(part, exp.Predicate | exp.Connector) and not gold.has_condition(part):
                yield f"The prediction joins on {_quoted(part)}, and the gold query does not."
        has, wants = (any(join.side == "LEFT" for join in facts.tree.find_all(exp.Join)) for facts in (own, gold))
        if has != wants and edit.cause == causes.WRONG_JOIN:
            yield f"Only the {'prediction' if has else 'gold query'} has a LEFT JOIN, which keeps rows without a match."

    def _holds(self, pair: tuple[str, str], constant: exp.Expr) -> bool | None:
        found = stored(self.query.db, pair, "{} = {value}", render(constant))
        return None if found is None else bool(found)

    def _example(self, pair: tuple[str, str]) -> list[str]:
        texts = map(literal, stored(self.query.db, pair) or ())
        return [text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…" for text in texts]


def _nested(facts: Facts) -> list[str]:
    """How each column is compared with a subquery."""
    found = []
    for is_negated, condition in map(without_not, facts.conditions):
        if isinstance(condition.this, exp.Column) and (inner := condition.find(exp.Subquery)):
            sign = "IN" if isinstance(condition, exp.In) else operator(condition) if inner.parent is condition else ""
            found += [f"{condition.this.name} {'NOT ' if is_negated else ''}{sign} a subquery"] if sign else []
    return found


def _tally(facts: Facts, total: exp.Expr) -> Hashable:
    """COUNT(*) and COUNT(id) are too near to be told of as a difference."""
    return "rows" if Measure.of(total)[:2] == (exp.Count, False) else facts.of_measure(total)


def _windows(before: exp.Expr, after: exp.Expr) -> str:
    old, new = (node.find(exp.Window) or node.find_ancestor(exp.Window) for node in (before, after))
    has, wants = (type(window.this if window else node) for window, node in ((old, before), (new, after)))
    if has is not wants and has in _RANKINGS and wants in _RANKINGS:
        return f"{_RANKINGS[has]}, while {_RANKINGS[wants]}."
    if old is None or new is None:
        return ""
    parts = [_listed(key.name or render(key) for key in each.args.get("partition_by") or []) for each in (old, new)]
    if parts[0].lower() != parts[1].lower():
        ranges = [f"starts again for each {each}" if each else "runs over all rows" for each in parts]
        return f"By its PARTITION BY, the first {ranges[0]}, and the second {ranges[1]}."
    orders = [[re.sub(r"\w+\.", "", render(key)).lower() for key in items(each, "order")] for each in (old, new)]
    return "The window puts its rows in another order." if orders[0] != orders[1] else ""


def _in_context(node: exp.Expr) -> exp.Expr:
    """A value or a name says little without the comparison, call or LIMIT that it stands in."""
    if isinstance(node.parent, exp.Window):
        return node.parent
    if isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.AggFunc | exp.Window):
        return node
    around = node.find_ancestor(exp.Predicate, exp.AggFunc, exp.Limit, exp.Offset, exp.Window, exp.Select)
    if around is None or isinstance(around, exp.Select) or around.find(exp.Select):
        return node.parent if is_constant(node) and isinstance(node.parent, exp.Func | exp.Binary) else node
    return around.parent if isinstance(around.parent, exp.Not) else around


def _measure(total: exp.Expr) -> str:
    function, is_distinct, operand, _ = Measure.of(total)
    if operand is None:
        return "counts rows"
    verb, name = _MEASURES[function.key], _quoted(operand)
    if is_distinct:
        return f"{verb} the distinct values of {name}"
    return f"counts each row that has a value for {name}" if function is exp.Count else f"{verb} {name}"


def _extreme_against_limit(condition: exp.Expr, one: Facts, other: Facts, names: tuple[str, str]) -> str:
    inner = bare(condition.expression) if isinstance(condition, exp.EQ) else None
    extreme = bare(inner.selects[0]) if isinstance(inner, exp.Select) else None
    order, limit = (other.tree.args.get(name) for name in ("order", "limit"))
    if isinstance(extreme, exp.Min | exp.Max) and order and limit and not one.tree.find(exp.Limit):
        keeps = f"keeps every row that has the {'least' if isinstance(extreme, exp.Min) else 'greatest'}"
        cuts = f"{_quoted(order)} {_quoted(limit)}"
        return f"The {names[0]} {keeps} {_quoted(extreme.this)}, while the {names[1]} has {cuts}."
    return ""


def _tested(condition: exp.Expr) -> list[str]:
    """The columns of a condition, outside its subqueries."""
    return [c.name for c in condition.find_all(exp.Column) if c.parent_select is condition.parent_select]


def _keyword(clause: exp.Expr) -> str:
    return {"group": "GROUP BY", "order": "ORDER BY"}.get(clause.key, clause.key.upper())


def _quoted(node: exp.Expr) -> str:
    return shorten(readable(node), _LONGEST_QUOTE, placeholder=" …") if node.find(exp.Select) else readable(node)


def _listed(texts: Iterable[str]) -> str:
    names = list(dict.fromkeys(texts))
    if len(names) > _MOST_LISTED + 1:
        names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]]) if names[1:] else "".join(names)
