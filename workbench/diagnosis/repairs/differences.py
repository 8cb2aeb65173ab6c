"""The edits, each as small as can be, that together turn a predicted query into the gold query."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs import edits, wording
from workbench.diagnosis.repairs.binding import adopt_from_clause, readable
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.naming import CHOICES, cause_of_replacing
from workbench.diagnosis.repairs.pairing import Pairing, likeness, operand_pairs, pair_up, straight_or_crossed
from workbench.sql.clauses import bare, conditions, conjuncts, items, join_conditions
from workbench.sql.columns import Names, source_of, sources
from workbench.sql.signature import bag, from_signature, signature

_OF_A_SECOND_QUERY = {
    "union": "adds the rows of",
    "intersect": "keeps only the rows that also come from",
    "except": "takes away the rows of",
}
_SIDES = ("this", "expression")


@dataclass(frozen=True)
class Differ:
    """Each method takes a part of the prediction and its counterpart in the gold, and gives inner edits first."""

    schema: Names
    takes_likelier_side: bool = True  # of a set operation that only one of the queries has
    branch: str = ""
    clause: str = ""  # fixed by the outermost SELECT: a change in a subquery is a change of the clause that holds it

    def within(self, clause: str) -> "Differ":
        return self if self.clause else replace(self, clause=clause)

    def queries(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        own, gold = bare(own), bare(gold)
        if self._of(own) == self._of(gold):
            return
        operator = self.within("set operation")
        if isinstance(own, exp.Select) and isinstance(gold, exp.Select):
            yield from self._selects(own, gold)
        elif isinstance(own, exp.SetOperation) and isinstance(gold, exp.SetOperation):
            yield from self._set_operations(own, gold)
        elif isinstance(gold, exp.SetOperation):
            side, other = self._sides(gold, own)
            yield from self.queries(own, gold.args[side])
            place = "after" if other == "expression" else "before"
            words = f"Add a branch {place} the query, by {gold.key.upper()}: {readable(gold.args[other])}."
            edit = operator._edit(causes.SET_OPERATION, own, edits.add_branch(gold, side), words=words)
            why = f"The gold query {_OF_A_SECOND_QUERY[gold.key]} a second query."
            yield replace(edit, why=why, come=(gold.args[other],))
        elif isinstance(own, exp.SetOperation):
            side, other = self._sides(own, gold)
            yield from self.queries(own.args[side], gold)
            if own.args.get("order") or own.args.get("limit"):
                yield from self._ordering(own, gold)
            yield operator.without_branch(own, other)

    def without_branch(self, operation: exp.Expr, side: str) -> Edit:
        kept = next(other for other in _SIDES if other != side)
        words = f"Remove the {operation.key.upper()} with {readable(operation.args[side])}."
        edit = self._edit(causes.SET_OPERATION, operation, edits.keep_branch(kept), words=words)
        why = f"The prediction {_OF_A_SECOND_QUERY[operation.key]} a second query."
        return replace(edit, why=why, gone=(operation.args[side],))

    def nodes(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        own, gold = bare(own), bare(gold)
        if self._of(own) == self._of(gold):
            return
        if isinstance(own, exp.Query) and isinstance(gold, exp.Query):
            yield from self.queries(own, gold)
            return
        cause = cause_of_replacing(own, gold)
        operands = operand_pairs(own, gold, self.schema)
        parts = [edit for pair in operands for edit in self.nodes(*pair)]
        if operands and type(own) is not type(gold) and not isinstance(own, CHOICES):
            parts.append(self._edit(cause, own, edits.change_kind(gold), own, gold, wording.new_operator(own, gold)))
        # Half of a changed comparison is one that neither query makes, and could be right only by luck.
        # Quotes around a number hardly count as a change.
        real = [
            e for e in parts if not (isinstance(e.before, exp.Literal) and e.after and e.before.name == e.after.name)
        ]
        is_one_test = isinstance(own, exp.Predicate) and not own.find(exp.Select) and len(real) > 1
        if operands and not is_one_test:
            yield from parts
        else:
            target = own.parent if isinstance(own.parent, exp.Subquery) else own
            cause = parts[0].cause if len({part.cause for part in parts}) == 1 else cause
            yield self._edit(cause, target, edits.replace_with(gold), own, gold)

    def directions(self, key: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        if wording.direction(key) != wording.direction(gold):
            words = f"Sort by {readable(gold.this)} {wording.direction(gold)}, not {wording.direction(key)}."
            cause = causes.WRONG_WINDOW if key.find_ancestor(exp.Window) else causes.ORDERING
            yield self._edit(cause, key, edits.change_kind(gold), key, gold, words)

    def _set_operations(self, own: exp.SetOperation, gold: exp.SetOperation) -> Iterator[Edit]:
        pairs = straight_or_crossed(own, gold)
        for number, pair in enumerate(pairs, 1):
            yield from (self if self.clause else replace(self, branch=f"{self.branch}{number}")).queries(*pair)
        yield from self._ordering(own, gold)
        operator = self.within("set operation")
        if pairs[0][1] is not gold.this and isinstance(gold, exp.Except):
            edit = operator._edit(causes.SET_OPERATION, own, edits.swap_sides, words="Swap the two branches.")
            yield replace(edit, why="The two branches have to change places.")
        before, after = (f"{query.key.upper()}{'' if query.args.get('distinct') else ' ALL'}" for query in (own, gold))
        if before != after:
            edit = operator._edit(causes.SET_OPERATION, own, edits.change_kind(gold))
            why = f"The prediction has {before}, where the gold query has {after}."
            yield replace(edit, wording=f"Replace {before} with {after}.", why=why)

    def _selects(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        yield from self.within("FROM")._tables(own, gold)
        yield from self.within("WHERE")._conditions(own, gold, "where")
        if bag(map(self._of, items(own, "group"))) != bag(map(self._of, items(gold, "group"))):
            yield self.within("GROUP BY")._whole_clause(causes.GROUPING, own, gold, "group")
        yield from self.within("HAVING")._conditions(own, gold, "having")
        yield from self._ordering(own, gold)
        # Last, as taking an output away rewrites the references that other clauses make to it.
        yield from self.within("SELECT")._outputs(own, gold)

    def _outputs(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        pairs, extra, missing = pair_up(own.expressions, gold.expressions, self.schema)
        for pair in pairs:
            yield from self.nodes(*pair)
        for output in extra:
            yield self._edit(causes.EXTRA_OUTPUT, output, edits.remove_output(self.schema), before=output)
        for output in missing:
            yield self._edit(causes.MISSING_OUTPUT, own, edits.add_output(output, self.schema), after=output)
        # Between the branches of a set operation, columns are matched by position.
        is_branch = isinstance(own.parent, exp.SetOperation) or isinstance(gold.parent, exp.SetOperation)
        if is_branch and len(gold.expressions) > 1 and self._of(own.expressions) != self._of(gold.expressions):
            words = f"Output {', '.join(map(readable, gold.expressions))}, in that order."
            edit = self._edit(causes.WRONG_COLUMN, own, edits.set_outputs(gold, self.schema), words=words)
            yield replace(edit, why="A branch has other outputs than the gold query's, or has them in another order.")
        if bool(own.args.get("distinct")) != bool(gold.args.get("distinct")):
            yield self._whole_clause(causes.DISTINCT, own, gold, "distinct")

    def _tables(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        has, wants = from_signature(own, self._of), from_signature(gold, self._of)
        if has == wants:
            return
        tables = pair_up(sources(own), sources(gold), self.schema)
        own_on, gold_on = ([part for on in join_conditions(select) for part in conjuncts(on)] for select in (own, gold))
        joins = pair_up(own_on, gold_on, self.schema)
        only_subqueries_differ = all(isinstance(source, exp.Subquery) for pair in tables.pairs for source in pair)
        has_same_layout = has[2] == wants[2] and not (tables.extra or tables.missing or joins.extra or joins.missing)
        if only_subqueries_differ and has_same_layout:
            yield from (edit for pair in [*tables.pairs, *joins.pairs] for edit in self.nodes(*pair))
        else:
            gone, come = _unshared(tables)
            old, new = _unshared(joins)
            cause, words = wording.new_tables(own, gold, gone, come, new)
            edit = self._edit(cause, own, partial(adopt_from_clause, gold=gold, schema=self.schema), words=words)
            # A condition on a table that goes needs no mention.
            old = [on for on in old if not any(source_of(c, self.schema) in gone for c in on.find_all(exp.Column))]
            yield replace(edit, gone=(*gone, *old), come=tuple(come))

    def _conditions(self, own: exp.Select, gold: exp.Select, name: str) -> Iterator[Edit]:
        has, wants = own.args.get(name), gold.args.get(name)
        unshared = pair_up(conditions(has), conditions(wants), self.schema, even_if_unlike=False)
        has_same_parts = not (unshared.extra or unshared.missing or unshared.pairs[1:])
        if has and wants and has_same_parts and len(conjuncts(has)) != len(conjuncts(wants)):
            yield from self.nodes(has.this, wants.this)
            return
        pairs, extra, missing = pair_up(conjuncts(has), conjuncts(wants), self.schema, even_if_unlike=False)
        for pair in pairs:
            yield from self.nodes(*pair)
        yield from map(self.without_condition, extra)
        yield from (self.with_condition(own, name, part) for part in missing)

    def without_condition(self, condition: exp.Expr) -> Edit:
        return self._edit(causes.EXTRA_CONDITION, condition, edits.remove_condition, before=condition)

    def with_condition(self, select: exp.Expr, clause: str, condition: exp.Expr) -> Edit:
        return self._edit(causes.MISSING_CONDITION, select, edits.add_condition(clause, condition), after=condition)

    def _ordering(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        keys, wanted = items(own, "order"), items(gold, "order")
        order = self.within("ORDER BY")
        if len(keys) != len(wanted):
            yield order._whole_clause(causes.ORDERING, own, gold, "order")
        else:
            for key, other in zip(keys, wanted, strict=True):
                yield from order.nodes(key.this, other.this)
                yield from order.directions(key, other)
        for name in ("limit", "offset"):
            if self._of(own.args.get(name)) != self._of(gold.args.get(name)):
                yield self.within("LIMIT")._whole_clause(causes.ORDERING, own, gold, name)

    def _sides(self, operation: exp.Expr, query: exp.Expr) -> list[str]:
        """The side of a set operation that stands for a plain query, then the other."""
        sides = sorted(_SIDES, key=lambda side: -likeness(operation.args[side], query))
        return sides if self.takes_likelier_side else sides[::-1]

    def _whole_clause(self, cause: str, own: exp.Expr, gold: exp.Expr, name: str) -> Edit:
        wanted = gold.args.get(name)
        return self._edit(cause, own, edits.set_clause(name, wanted), own.args.get(name), wanted)

    def _edit(
        self,
        cause: str,
        target: exp.Expr,
        action: edits.Action,
        before: exp.Expr | None = None,
        after: exp.Expr | None = None,
        words: str = "",
    ) -> Edit:
        return Edit(cause, (self.branch, self.clause), target, action, before, after, words)

    def _of(self, node: object) -> Hashable:
        return signature(node, self.schema)


def _unshared(pairing: Pairing) -> tuple[list[exp.Expr], list[exp.Expr]]:
    pairs, extra, missing = pairing
    return [*(own for own, _ in pairs), *extra], [*(gold for _, gold in pairs), *missing]
