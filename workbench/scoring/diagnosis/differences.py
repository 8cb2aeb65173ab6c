"""The edits, each as small as can be, that together turn a predicted query into the gold query."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from sqlglot import exp

from workbench.scoring.diagnosis import causes, edits
from workbench.scoring.diagnosis.binding import adopt_from_clause, readable
from workbench.scoring.diagnosis.edits import Edit
from workbench.sql.clauses import AGGREGATES, COMPARISONS, bare, conditions, conjuncts, items, join_conditions
from workbench.sql.columns import Names, sources
from workbench.sql.signature import from_signature, referent, signature

_SIDES = ("this", "expression")
_INTERCHANGEABLE = ((*COMPARISONS, exp.Like), (exp.And, exp.Or), (exp.Add, exp.Sub, exp.Mul, exp.Div), AGGREGATES)

Pairs = list[tuple[exp.Expr, exp.Expr]]


def differences(prediction: exp.Query, gold: exp.Query, schema: Names) -> list[Edit]:
    differ = _Differ(schema)
    defined = {cte.alias.lower(): cte.this for cte in gold.ctes}
    shared = [(cte.this, defined[cte.alias.lower()]) for cte in prediction.ctes if cte.alias.lower() in defined]
    inside = [edit for pair in shared for edit in differ.within("WITH").queries(*pair)]
    return [*inside, *differ.queries(prediction, gold)]


@dataclass(frozen=True)
class _Differ:
    schema: Names
    branch: str = ""
    clause: str = ""  # fixed by the outermost SELECT: a change in a subquery is a change of the clause that holds it
    known: dict[int, Hashable] = field(default_factory=dict)

    def within(self, clause: str) -> "_Differ":
        return self if self.clause else replace(self, clause=clause)

    def of(self, node: object) -> Hashable:
        if not isinstance(node, exp.Expr):
            return signature(node, self.schema)
        if id(node) not in self.known:
            self.known[id(node)] = signature(node, self.schema)
        return self.known[id(node)]

    def edit(
        self, cause: str, target: exp.Expr, action: edits.Action, *parts: exp.Expr | None, wording: str = ""
    ) -> Edit:
        before, after = parts or (None, None)
        return Edit(cause, (self.branch, self.clause), target, action, before, after, wording)

    def queries(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        own, gold = bare(own), bare(gold)
        if self.of(own) == self.of(gold):
            return
        operator = self.within("set operation")
        if isinstance(own, exp.Select) and isinstance(gold, exp.Select):
            yield from self._selects(own, gold)
        elif isinstance(own, exp.SetOperation) and isinstance(gold, exp.SetOperation):
            yield from self._set_operations(own, gold)
        elif isinstance(gold, exp.SetOperation):
            side, other = sorted(_SIDES, key=lambda side: -self._likeness(own, gold.args[side]))
            yield from self.queries(own, gold.args[side])
            wording = f"Combine the query by {gold.key.upper()} with {readable(gold.args[other])}."
            yield operator.edit(causes.SET_OPERATION, own, edits.add_branch(gold, side), wording=wording)
        elif isinstance(own, exp.SetOperation):
            side, other = sorted(_SIDES, key=lambda side: -self._likeness(own.args[side], gold))
            yield from self.queries(own.args[side], gold)
            yield from self._ordering(own, gold) if own.args.get("order") or own.args.get("limit") else ()
            wording = f"Remove the {own.key.upper()} with {readable(own.args[other])}."
            yield operator.edit(causes.SET_OPERATION, own, edits.keep_branch(side), wording=wording)

    def _set_operations(self, own: exp.SetOperation, gold: exp.SetOperation) -> Iterator[Edit]:
        orders = [(gold.this, gold.expression), (gold.expression, gold.this)]
        left, right = max(orders, key=lambda o: self._likeness(own.this, o[0]) + self._likeness(own.expression, o[1]))
        for number, (side, wanted) in enumerate(zip(_SIDES, (left, right), strict=True), 1):
            inner = self if self.clause else replace(self, branch=f"{self.branch}{number}")
            yield from inner.queries(own.args[side], wanted)
        yield from self._ordering(own, gold)
        operator = self.within("set operation")
        if left is not gold.this and isinstance(gold, exp.Except):
            yield operator.edit(causes.SET_OPERATION, own, edits.swap_sides, wording="Swap the two branches.")
        before, after = (f"{q.key.upper()}{'' if q.args.get('distinct') else ' ALL'}" for q in (own, gold))
        if before != after:
            wording = f"Replace {before} with {after}."
            yield operator.edit(causes.SET_OPERATION, own, edits.change_kind(gold), wording=wording)

    def _selects(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        yield from self.within("FROM")._tables(own, gold)
        yield from self.within("WHERE")._conditions(own, gold, "where")
        if Counter(map(self.of, items(own, "group"))) != Counter(map(self.of, items(gold, "group"))):
            yield self.within("GROUP BY")._whole_clause(causes.GROUPING, own, gold, "group")
        yield from self.within("HAVING")._conditions(own, gold, "having")
        yield from self._ordering(own, gold)
        # Last, as taking an output away rewrites the references that other clauses make to it.
        yield from self.within("SELECT")._outputs(own, gold)

    def _outputs(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        pairs, extra, missing = self._paired(own.expressions, gold.expressions, pair_all=True)
        for pair in pairs:
            yield from self.nodes(*pair)
        for output in extra:
            yield self.edit(causes.EXTRA_OUTPUT, output, edits.remove_output(self.schema), output, None)
        for output in missing:
            yield self.edit(
                causes.MISSING_OUTPUT, own, edits.add_output(output, output.index or 0, self.schema), None, output
            )
        if bool(own.args.get("distinct")) != bool(gold.args.get("distinct")):
            yield self._whole_clause(causes.DISTINCT, own, gold, "distinct")

    def _tables(self, own: exp.Select, gold: exp.Select) -> Iterator[Edit]:
        if from_signature(own, self.of) == from_signature(gold, self.of):
            return
        pairs, extra, missing = self._paired(sources(own), sources(gold), pair_all=True)
        own_on, gold_on = ([part for on in join_conditions(select) for part in conjuncts(on)] for select in (own, gold))
        joins, extra_joins, missing_joins = self._paired(own_on, gold_on, pair_all=True)
        same_kinds = from_signature(own, self.of)[2] == from_signature(gold, self.of)[2]
        derived = all(isinstance(source, exp.Subquery) for pair in pairs for source in pair)
        if same_kinds and derived and not (extra or missing or extra_joins or missing_joins):
            yield from (edit for pair in [*pairs, *joins] for edit in self.nodes(*pair))
            return
        dropped, added = [*(pair[0] for pair in pairs), *extra], [*(pair[1] for pair in pairs), *missing]
        old, new = (" and ".join(map(_source_text, tables)) for tables in (dropped, added))
        if dropped and added:
            cause, wording = causes.WRONG_TABLE, f"Read {new} in place of {old}."
        elif added or dropped:
            cause, wording = (
                (causes.MISSING_JOIN, f"Join {new}.") if added else (causes.EXTRA_JOIN, f"Do not join {old}.")
            )
        else:
            cause, wording = causes.WRONG_JOIN, f"Use {_join_text(gold)} in place of {_join_text(own)}."
        yield self.edit(cause, own, partial(adopt_from_clause, gold=gold, schema=self.schema), wording=wording)

    def _conditions(self, own: exp.Select, gold: exp.Select, name: str) -> Iterator[Edit]:
        one, other = own.args.get(name), gold.args.get(name)
        if (
            one
            and other
            and len(conditions(one)) == len(conditions(other))
            and len(conjuncts(one)) != len(conjuncts(other))
        ):
            yield from self.nodes(one.this, other.this)  # AND against OR
            return
        pairs, extra, missing = self._paired(conjuncts(one), conjuncts(other), pair_all=False)
        for pair in pairs:
            yield from self.nodes(*pair)
        for part in extra:
            yield self.edit(causes.EXTRA_CONDITION, part, edits.remove_condition, part, None)
        for part in missing:
            yield self.edit(causes.MISSING_CONDITION, own, edits.add_condition(name, part), None, part)

    def _ordering(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        keys, wanted = items(own, "order"), items(gold, "order")
        order = self.within("ORDER BY")
        if len(keys) != len(wanted):
            yield order._whole_clause(causes.ORDERING, own, gold, "order")
        for key, other in zip(keys, wanted, strict=True) if len(keys) == len(wanted) else ():
            yield from order.nodes(key.this, other.this)
            if bool(key.args.get("desc")) != bool(other.args.get("desc")) or key.args.get(
                "nulls_first"
            ) != other.args.get("nulls_first"):
                wording = f"Sort by {_sort_text(other)}, not {_sort_text(key)}."
                yield order.edit(causes.ORDERING, key, edits.change_kind(other), wording=wording)
        for name in ("limit", "offset"):
            if self.of(own.args.get(name)) != self.of(gold.args.get(name)):
                yield self.within("LIMIT")._whole_clause(causes.ORDERING, own, gold, name)

    def nodes(self, own: exp.Expr, gold: exp.Expr) -> Iterator[Edit]:
        own, gold = bare(own), bare(gold)
        if self.of(own) == self.of(gold):
            return
        if all(isinstance(node, exp.Select | exp.SetOperation) for node in (own, gold)):
            yield from self.queries(own, gold)
            return
        cause = causes.cause_of_replacing(own, gold)
        operands = self._operands(own, gold)
        if operands is None:
            target = own.parent if isinstance(own.parent, exp.Subquery) else own
            yield self.edit(cause, target, edits.replace_with(gold), own, gold)
            return
        for pair in operands:
            yield from self.nodes(*pair)
        if type(own) is not type(gold):
            yield self.edit(cause, own, edits.change_kind(gold), own, gold)

    def _operands(self, own: exp.Expr, gold: exp.Expr) -> Pairs | None:
        """The operands in pairs, if the two nodes are built alike, so that each can be put right by itself."""
        is_family = any(type(own) in family and type(gold) in family for family in _INTERCHANGEABLE)
        if isinstance(own, exp.Column | exp.Literal | exp.Neg) or (type(own) is not type(gold) and not is_family):
            return None
        if _shape(own) != _shape(gold) or referent(own, self.schema) is not own:
            return None
        pairs = list(zip(_parts(own), _parts(gold), strict=True))
        if any(isinstance(node, exp.Ordered | exp.Identifier) for pair in pairs for node in pair):
            return None
        if isinstance(own, exp.EQ | exp.NEQ | exp.Connector):
            crossed = [(own.this, gold.expression), (own.expression, gold.this)]
            pairs = max(pairs, crossed, key=lambda way: sum(self._likeness(*pair) for pair in way))
        is_new_aggregate = (
            type(own) is not type(gold) and isinstance(own, AGGREGATES) and self.of(own.this) != self.of(gold.this)
        )
        return pairs if pairs and not is_new_aggregate else None

    def _whole_clause(self, cause: str, own: exp.Expr, gold: exp.Expr, name: str) -> Edit:
        return self.edit(
            cause, own, edits.set_clause(name, gold.args.get(name)), own.args.get(name), gold.args.get(name)
        )

    def _paired(
        self, own: list[exp.Expr], gold: list[exp.Expr], pair_all: bool
    ) -> tuple[Pairs, list[exp.Expr], list[exp.Expr]]:
        """Leave out what both have, and pair the rest by likeness. Gives the pairs, the extra and the missing."""
        extra, missing = [], dict(enumerate(gold))
        for node in own:
            twin = next((place for place, other in missing.items() if self.of(other) == self.of(node)), None)
            extra.append(node) if twin is None else missing.pop(twin)
        unpaired, pairs = dict(enumerate(extra)), []
        likeness = {(i, j): self._likeness(extra[i], gold[j]) for i, j in product(unpaired, missing)}
        for i, j in sorted(likeness, key=lambda places: -likeness[places]):
            if i in unpaired and j in missing and (pair_all or likeness[i, j] > 0):
                pairs.append((unpaired.pop(i), missing.pop(j)))
        return pairs, list(unpaired.values()), list(missing.values())

    def _likeness(self, one: exp.Expr, other: exp.Expr) -> float:
        """The share of names, constants and aggregates that two nodes have in common."""
        left, right = _words(one), _words(other)
        return len(left & right) / len(left | right) if left or right else 0


def _words(node: exp.Expr) -> set[str]:
    found = node.find_all(exp.Column, exp.Table, exp.Literal, *AGGREGATES)
    return {part.key if isinstance(part, AGGREGATES) else part.name.lower() for part in found}


def _shape(node: exp.Expr) -> dict[str, object]:
    def shape(value: object) -> object:
        return len(value) if isinstance(value, list) else "node" if isinstance(value, exp.Expr) else value

    return {name: shape(value) for name, value in node.args.items() if value and name != "big_int"}


def _parts(node: exp.Expr) -> list[exp.Expr]:
    return sorted(node.iter_expressions(), key=lambda part: (part.arg_key != "this", part.arg_key, part.index))


def _source_text(source: exp.Expr) -> str:
    return source.name if isinstance(source, exp.Table) else f"({readable(bare(source))})"


def _join_text(select: exp.Select) -> str:
    kinds = dict.fromkeys(f"{join.method} {join.side} JOIN".strip() for join in select.args.get("joins") or [])
    return (
        f"{' and '.join(kinds)} {' AND '.join(f'ON {readable(on)}' for on in join_conditions(select)) or 'with no ON'}"
    )


def _sort_text(key: exp.Expr) -> str:
    is_usual = bool(key.args.get("nulls_first")) != bool(key.args.get("desc"))
    return (
        f"{readable(key.this)} {'descending' if key.args.get('desc') else 'ascending'}" if is_usual else readable(key)
    )
