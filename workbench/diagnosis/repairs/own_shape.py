"""Edits that keep the way a prediction is built. They take facts from the gold, and execution decides among them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs import edits
from workbench.diagnosis.repairs.binding import readable
from workbench.diagnosis.repairs.differences import Differ
from workbench.diagnosis.repairs.edits import Edit, clause_of
from workbench.diagnosis.repairs.facts import Facts, Measure
from workbench.diagnosis.repairs.naming import cause_of_replacing, is_a_link
from workbench.diagnosis.repairs.pairing import OPERATORS, likeness, pair_up
from workbench.diagnosis.repairs.wording import new_operator
from workbench.diagnosis.traps.arithmetic import pieces
from workbench.diagnosis.traps.leaves import leaves, unjoin
from workbench.diagnosis.traps.subject import Action, column_of, stored, wrap
from workbench.sql.clauses import COMPARISONS, bare, without_not
from workbench.sql.columns import columns_used, tables_used
from workbench.sql.parse import render
from workbench.sql.text import quote_name

_RANKINGS = (exp.RowNumber, exp.Rank, exp.DenseRank)
_OTHER_END: dict[type[exp.Expr], type[exp.Expr]] = {exp.Min: exp.Max, exp.Max: exp.Min}


class OwnShape:
    def __init__(self, own: Facts, gold: Facts) -> None:
        self.own, self.gold, self.names = own, gold, own.query.names
        self.extra = own.not_among(own.conditions, gold.conditions)
        self.missing = gold.different(gold.not_among(gold.conditions, own.conditions))
        # `first || ' ' || last` stands for two outputs, unless the gold joins texts too.
        is_split = not gold.tree.find(exp.DPipe, exp.Concat)
        parts = [(is_split and pieces(output)) or [output] for output in own.outputs]
        shown = [part for each in parts for part in each]
        unmatched = [o for o, each in zip(own.outputs, parts, strict=True) if own.not_among(each, gold.outputs) == each]
        self.outputs = pair_up(unmatched, gold.not_among(gold.outputs, shown), self.names)
        self.surplus = len(shown) - len(gold.outputs)

    def width(self) -> Iterator[Edit]:
        """Edits that give the result as many columns as the gold's."""
        select = self.own.tree
        if isinstance(select, exp.Select) and not select.is_star and not self.gold.tree.is_star:
            for output in self.outputs.extra[: max(self.surplus, 0)]:
                whole = next(each for each in select.expressions if bare(each) is output)
                yield Edit(causes.EXTRA_OUTPUT, ("", "SELECT"), whole, edits.remove_output(self.names), before=whole)
            for output in self.outputs.missing[: max(-self.surplus, 0)]:
                whole = output.parent if isinstance(output.parent, exp.Alias) else output
                action = edits.add_output(whole, self.names)
                yield Edit(causes.MISSING_OUTPUT, ("", "SELECT"), select, action, after=whole)

    def likely(self) -> Iterator[Edit]:
        """Where one query has a fact that the other lacks."""
        own, gold = self.own, self.gold
        paired = [(each, other) for each in filter(_is_simple, self.extra) for other in self._likest(each)]
        near = [self._respelt(*pair) or self._least_change(*pair) for pair in paired]
        yield from filter(None, near)
        yield from self._measures()
        spare = own.not_among([*own.filters, *own.conditions, *own.links], gold.filters + gold.conditions + gold.links)
        yield from (self._differ(each).without_condition(each) for each in spare if _is_removable(each))
        for operation, side in product(own.tree.find_all(exp.SetOperation), ("expression", "this")):
            if operation.key.upper() not in gold.keywords:
                yield self._differ(operation).without_branch(operation, side)
        # Beside an equality of the prediction's own, another test of that column could only empty the result.
        settled = [each.this for each in self.extra if isinstance(each, exp.EQ) and each.expression.is_string]
        for condition in gold.not_among(gold.different(gold.filters + self.missing), own.filters + own.conditions):
            if own.not_among([condition.this], settled):
                yield from self._additions(condition)
        yield from (_replacing(*pair) for pair, edit in zip(paired, near, strict=True) if edit is None)
        pairs = [*self.outputs.pairs]
        for kind in (exp.Window, exp.Limit, exp.Offset):
            pairs += pair_up([*own.tree.find_all(kind)], [*gold.tree.find_all(kind)], self.names).pairs
        yield from (edit for node, other in pairs for edit in self._differ(node).nodes(node, other))
        yield from self._roundings()
        yield from self._rewordings()
        for role in ("columns", "constants", "groups", "sorts", "links"):
            has, wants = getattr(own, role), getattr(gold, role)
            for node, other in product(own.not_among(has, wants), gold.different(gold.not_among(wants, has))):
                if _may_stand_for(node, other):
                    yield _replacing(node, other)
        yield from self._operators()
        for source in leaves(own.tree, self.names):
            if source.name.lower() not in map(str.lower, gold.tables):
                edit = _said(
                    causes.EXTRA_JOIN, source, partial(unjoin, names=self.names), f"Do not read {source.name}."
                )
                yield replace(edit, gone=(source,))
        for join in own.tree.find_all(exp.Join):
            rows = f"rows that have no match in {join.this.name or 'its subquery'}"
            if join.side == "LEFT":
                why = f"The LEFT JOIN keeps {rows}."
                yield _said(causes.WRONG_JOIN, join, partial(_put_on_side, None), "Use an inner join.", why)
            elif not join.side and join.args.get("on") and join.kind != "CROSS":
                why = f"The inner join drops {rows}."
                yield _said(causes.WRONG_JOIN, join, partial(_put_on_side, "LEFT"), "Use a LEFT JOIN.", why)

    def guesses(self) -> Iterator[Edit]:
        """Turns that the gold's text need not show: `max` may stand for `DESC`, and NOT EXISTS for a LEFT JOIN."""
        own, gold, tree = self.own, self.gold, self.own.tree
        for key in tree.find_all(exp.Ordered):
            is_descending = bool(key.args.get("desc"))
            turned = exp.Ordered(this=key.this.copy(), desc=not is_descending, nulls_first=is_descending)
            yield from self._differ(key).directions(key, turned)
        for total in own.totals:
            if other_end := _OTHER_END.get(type(total)):
                yield _replacing(total, other_end(this=total.this.copy()), edits.change_kind(other_end()))
        for condition in own.conditions:
            is_negated, positive = without_not(condition)
            if isinstance(positive, exp.In | exp.Exists) and positive.find(exp.Select):
                old, new = f"NOT {positive.key.upper()}", positive.key.upper()
                old, new = (old, new) if is_negated else (new, old)
                action = wrap(lambda node: node.this if isinstance(node, exp.Not) else exp.Not(this=node))
                why = f"The condition with {old} is the wrong way round."
                yield _said(causes.WRONG_CONDITION, condition, action, f"Use {new} in place of {old}.", why)
        for window in tree.find_all(exp.Window):
            yield from self._other_windows(window)
        if isinstance(tree, exp.Select):
            has, wants = tree.args.get("distinct"), None if tree.args.get("distinct") else exp.Distinct()
            yield Edit(causes.DISTINCT, ("", "SELECT"), tree, edits.set_clause("distinct", wants), has, wants)
        # A filter that both queries have may still be absent from one SELECT, or be one too many there.
        if own.selects[1:] or gold.selects[1:]:
            for condition in filter(gold.has_condition, own.filters):
                if _is_simple(condition) and _is_removable(condition):
                    yield self._differ(condition).without_condition(condition)
            for condition in gold.different(filter(own.has_condition, gold.filters)):
                yield from self._additions(condition)

    def _likest(self, condition: exp.Expr) -> list[exp.Expr]:
        """Of the gold's conditions that test the same thing, or share a word or a table with it."""
        tables = self._tables(condition)

        def nearness(other: exp.Expr) -> tuple[bool, float, bool]:
            is_same_subject = self.own.of(condition.this) == self.own.of(other.this)
            return is_same_subject, likeness(condition, other), bool(tables & self._tables(other))

        near = [each for each in self.missing if _is_simple(each) and any(nearness(each))]
        return sorted(near, key=nearness, reverse=True)[:2]

    def _least_change(self, condition: exp.Expr, other: exp.Expr) -> Edit | None:
        of = self.own.of
        if (
            isinstance(condition, COMPARISONS)
            and isinstance(other, COMPARISONS)
            and of(condition.this) == of(other.this)
        ):
            if type(condition) is type(other):
                return _replacing(condition.right, other.right)
            if of(condition.right) == of(other.right):
                return replace(
                    _replacing(condition, other, edits.change_kind(other)), wording=new_operator(condition, other)
                )
        return next(self._differ(condition).nodes(condition, other), None) if likeness(condition, other) else None

    def _respelt(self, condition: exp.Expr, other: exp.Expr) -> Edit | None:
        """The gold's `id = 7`, for a prediction that asks by name."""
        if isinstance(condition, exp.EQ | exp.Is) and isinstance(other, exp.EQ) and not other.right.find(exp.Column):
            query = self.own.query
            old, new = query.pair(condition.this), query.pair(other.this)
            if old and new and old != new and old[0] == new[0]:
                values = stored(query.db, old, "{value}", f"{quote_name(new[1])} = {render(other.right)}", most=2) or []
                if len(values) == 1 and isinstance(values[0], str) and values[0] != condition.right.name:
                    wanted = condition.this.eq(values[0])
                    why = f"The prediction has {readable(condition)}, but the gold's {readable(other)} means "
                    edit = _replacing(condition, wanted)
                    return replace(edit, cause=causes.WRONG_VALUE, why=f"{why}{render(wanted.right)}.")
        return None

    def _measures(self) -> Iterator[Edit]:
        own = self.own
        has, wants = ({own.of_measure(total): total for total in f.totals} for f in (own, self.gold))
        for total, (key, model) in product(own.totals, wants.items()):
            if key not in has or own.of_measure(total) not in wants:
                old, wanted = Measure.of(total), Measure.of(model)
                is_but_for_distinct = old.function is wanted.function and own.of(old.operand) == own.of(wanted.operand)
                cause = causes.DISTINCT if is_but_for_distinct else causes.WRONG_AGGREGATE
                action = wrap(partial(_measured, wanted))
                words = f"Replace {readable(total)} with {readable(_measured(wanted, total))}."
                yield Edit(cause, clause_of(total), total, action, total, model, words)

    def _roundings(self) -> Iterator[Edit]:
        for output, wanted in self.outputs.pairs:
            if isinstance(wanted, exp.Round) and "ROUND" not in self.own.keywords:
                action = wrap(partial(_rounded, wanted))
                words = f"Put the output in {render(_rounded(wanted, exp.var('…')))}."
                why = "The gold query rounds its result, and the prediction does not."
                yield _said(causes.ARITHMETIC, output, action, words, why)

    def _rewordings(self) -> Iterator[Edit]:
        """`CASE WHEN x = '+' THEN 'Yes' ELSE 'No' END`, where the gold returns the value itself."""
        for output, wanted in self.outputs.pairs:
            choice = output.args["ifs"][0] if isinstance(output, exp.Case) and not output.this else output
            if isinstance(choice, exp.If) and isinstance(choice.this, exp.EQ) and not wanted.find(exp.If):
                why = f"The prediction rewords a value as {render(choice.args['true'])}, and the gold query does not."
                action = edits.replace_with(choice.this.this)
                yield _said(causes.OUTPUT_FORMAT, output, action, "Return the tested value itself.", why)

    def _operators(self) -> Iterator[Edit]:
        for family in OPERATORS:
            nodes, others = (
                [node for node in facts.tree.find_all(*family) if node not in facts.links]
                for facts in (self.own, self.gold)
            )
            lacking = Counter(map(type, others)) - Counter(map(type, nodes))
            for node, model in product(nodes, {type(each): each for each in others if type(each) in lacking}.values()):
                if type(node) is not type(model) and not any(isinstance(each, exp.Like) for each in (node, model)):
                    after = model.copy()
                    after.set("this", node.this.copy())
                    after.set("expression", node.expression.copy())
                    yield replace(_replacing(node, after, edits.change_kind(model)), wording=new_operator(node, after))

    def _other_windows(self, window: exp.Window) -> Iterator[Edit]:
        for kind in _RANKINGS if isinstance(window.this, _RANKINGS) else ():
            if kind is not type(window.this):
                yield _replacing(window.this, kind())
        correlated = [link.this for link in self.gold.links if not link.find_ancestor(exp.Join)]
        for partition in [[], *([key] for key in self.gold.different([*self.gold.groups, *correlated]))]:
            if list(map(self.own.of, partition)) != list(map(self.own.of, window.args.get("partition_by") or [])):
                changed = window.copy()
                changed.set("partition_by", [key.copy() for key in partition])
                yield _replacing(window, changed)

    def _additions(self, condition: exp.Expr) -> Iterator[Edit]:
        """To each SELECT that can test it, and to each CASE of an aggregate."""
        own, tables, is_on_groups = self.own, self._tables(condition), bool(condition.find_ancestor(exp.Having))
        if not _is_simple(condition) or not (tables or is_on_groups):
            return
        for select in own.selects:
            present = [part for part in own.filters if part.parent_select is select]
            if not own.not_among([condition], present) or (is_on_groups and not select.args.get("group")):
                continue
            differ = self._differ(select) if select.parent else Differ(self.names, clause="WHERE")
            if tables <= own.read_by(select):
                yield differ.with_condition(select, "having" if is_on_groups else "where", condition)
            elif not is_on_groups and (reaching := self._through_a_key(select, condition)):
                words = f"Add the condition {readable(condition)}, in a subquery on {min(tables)}."
                yield replace(differ.with_condition(select, "where", reaching), after=condition, wording=words)
        for total in own.totals if not is_on_groups else ():
            when = Measure.of(total).when
            if when and total.parent_select and tables <= own.read_by(total.parent_select):
                action = wrap(lambda node: exp.and_(node, condition))
                words = f"Add the condition {readable(condition)} to {readable(when)}."
                yield replace(_said(causes.MISSING_CONDITION, when, action, words), after=condition)

    def _through_a_key(self, select: exp.Select, condition: exp.Expr) -> exp.Expr | None:
        """`key IN (SELECT ...)`, for a condition on a neighbouring table that the SELECT does not read."""
        tables = self._tables(condition)
        far = self.own.query.db.schema.table(min(tables))
        around = self.own.read_by(select.parent_select) if select.parent_select else set()
        if far is None or len(tables) > 1 or far.name in {*around, *tables_used(select, self.names)}:
            return None
        for source, near in self.own.query.tables(select):
            ways = [(key.columns, key.parent_columns) for key in near.foreign_keys if key.parent == far.name]
            ways += [(key.parent_columns, key.columns) for key in far.foreign_keys if key.parent == near.name]
            if len(ways) == 1:
                table, ((key, *_), (far_key, *_)) = exp.table_(far.name, quoted=True), ways[0]
                inner = exp.select(column_of(table, far_key)).from_(table).where(condition.copy())
                return column_of(source, key).isin(query=inner)
        return None

    def _tables(self, node: exp.Expr) -> set[str]:
        return {table for table, _ in columns_used(node, self.names)}

    def _differ(self, node: exp.Expr) -> Differ:
        return Differ(self.names, True, *clause_of(node))


def _replacing(node: exp.Expr, other: exp.Expr, action: Action | None = None) -> Edit:
    return Edit(
        cause_of_replacing(node, other), clause_of(node), node, action or edits.replace_with(other), node, other
    )


def _said(cause: str, target: exp.Expr, action: Action, wording: str, why: str = "") -> Edit:
    return Edit(cause, clause_of(target), target, action, wording=wording, why=why)


def _measured(wanted: Measure, total: exp.Expr) -> exp.Expr:
    return wanted._replace(when=Measure.of(total).when).written()


def _rounded(model: exp.Expr, value: exp.Expr) -> exp.Expr:
    rounding = model.copy()
    rounding.set("this", value)
    return rounding


def _put_on_side(side: str | None, join: exp.Expr) -> None:
    join.set("side", side)
    join.set("kind", None)


def _may_stand_for(node: exp.Expr, other: exp.Expr) -> bool:
    if isinstance(node, exp.Literal):
        are_bounds = all(isinstance(each.parent, exp.Predicate | exp.Limit) for each in (node, other))
        return node.is_string == other.is_string and (are_bounds or type(node.parent) is type(other.parent))
    return not is_a_link(node) or likeness(node, other) > 0


def _is_simple(condition: exp.Expr) -> bool:
    return not condition.find(exp.Select)


def _is_removable(condition: exp.Expr) -> bool:
    while isinstance(condition.parent, exp.Paren):
        condition = condition.parent
    return isinstance(condition.parent, exp.Where | exp.Having | exp.Connector)
