"""The search for the smallest repair."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import combinations, islice, product

from sqlglot import exp

from workbench.diagnosis import causes, flags
from workbench.diagnosis.repairs.binding import is_ambiguous, note_origins, spell_out_references
from workbench.diagnosis.repairs.checking import Checker, OutOfTime
from workbench.diagnosis.repairs.differences import Differ
from workbench.diagnosis.repairs.edits import Edit, clause_of, edited
from workbench.diagnosis.repairs.facts import Facts
from workbench.diagnosis.repairs.own_shape import OwnShape
from workbench.diagnosis.repairs.pairing import likeness
from workbench.diagnosis.traps import Subject, Trap, traps_in
from workbench.sql.clauses import AGGREGATES
from workbench.sql.columns import tables_used
from workbench.sql.parse import render
from workbench.sql.signature import shared_clauses

Plan = tuple[Edit, ...]
Check = Callable[[str], bool]

MAX_TRAPS = 12
MAX_EDITS = 60
MAX_SMALL_CANDIDATES = 50  # for each plan and number of clauses
POOLS = {1: 50, 2: 10, 3: 6}  # how many edits in the prediction's own shape are tried singly, in pairs and in threes
PLAINLY_SMALL = 6  # by `_size`: no smaller repair is looked for
STILL_SMALL = 12  # the most that is borrowed from a gold which is built differently
OF_THE_WIDTH = (causes.EXTRA_OUTPUT, causes.MISSING_OUTPUT)


class RepairSearch:
    def __init__(self, gold: Subject, prediction: Subject, checker: Checker) -> None:
        self.schema, self.checker, self.sql = gold.names, checker, cache(self._sql)
        for select in list(gold.tree.find_all(exp.Select)):
            spell_out_references(select, self.schema)
        note_origins(gold.tree, self.schema, is_gold=True)
        note_origins(prediction.tree, self.schema, is_gold=False)
        self.own, self.gold = Facts(prediction), Facts(gold)
        self.is_built_alike = self.own.build == self.gold.build
        self.found = traps_in(prediction)
        self.traps = self._merged(
            Edit(t.cause, clause_of(t.target), t.target, t.action, wording=t.remedy, why=t.words, trap=t.kind)
            for t in self.found
            if t.action
        )[:MAX_TRAPS]

    def smallest(self) -> Plan | None:
        """None of its edits can be left out. None if only rebuilding the prediction would do."""
        passes, is_mended_here = self.checker.passes, self.checker.is_mended_here
        found: list[Plan] = []
        with suppress(OutOfTime):
            if passes(self.sql(())):
                return (self._rewriting(),)
            # These are so particular that the real database alone can confirm them.
            telling = [edit for edit in self.traps if edit.trap or edit.cause == causes.ARITHMETIC]
            if plain := self._first(_few(self.traps), passes) or self._first(_few(telling), is_mended_here):
                return plain
            first = self._by_structure() if self.is_built_alike else self._in_own_shape()
            found += filter(None, [first])
            if not first or self._cost(first) > PLAINLY_SMALL or self.sql(first) not in self.checker.passed:
                is_fine = first is not None and all(_size((edit,)) <= PLAINLY_SMALL for edit in self.needed(first))
                second = self._in_own_shape(singly=is_fine) if self.is_built_alike else self._by_structure()
                # The gold's structure is no reason to take more edits than the prediction's own shape needs.
                if second and (self.is_built_alike or not first or len(self.needed(second)) <= len(first)):
                    found.append(second)
        return min(found, key=self._cost, default=None)

    def _cost(self, plan: Plan) -> int:
        """A repair that holds on this database alone may be luck, so it gives way to one that is nearly as small."""
        return _size(self.needed(plan)) + (0 if self.sql(plan) in self.checker.passed else 2)

    def needed(self, chosen: Plan) -> Plan:
        """An edit that only the generated databases call for is not why the prediction failed here."""
        passes_here = self.checker.passes_here
        return chosen if passes_here(self.own.query.sql) else self._without_spare_edits(chosen, passes_here)

    def drops_a_fraction(self, trap: Trap) -> bool:
        """Whether it is a division of whole numbers that changes the prediction's result on the real database."""
        query = self.own.query
        is_a_division = trap.kind == flags.WHOLE_DIVISION
        return is_a_division and query.rows(query.mended([trap])) not in (None, query.rows(query.tree))

    def _sql(self, chosen: Plan) -> str:
        return render(edited(self.own.tree, chosen, self.gold.tree, self.schema))

    def _rewriting(self) -> Edit:
        """What was mended just by writing the query out, in its dialect and with the qualifiers that it needs."""
        column = next((each for each in self.own.tree.find_all(exp.Column) if is_ambiguous(each, self.schema)), None)
        words = f"Say which table's {column.name} is meant." if column else f"In this dialect it reads: {self.sql(())}."
        return Edit(causes.INVALID_SQL, ("", "SELECT"), self.own.tree, id, wording=words)

    def _in_own_shape(self, singly: bool = False) -> Plan | None:
        shape, checker = OwnShape(self.own, self.gold), self.checker
        is_split = not self.gold.tree.find(exp.DPipe, exp.Concat)
        sure = [
            e for e in self.traps if e.trap == flags.UNSTORED_VALUE or (is_split and e.cause == causes.OUTPUT_FORMAT)
        ]
        sure = [*_apart(sure), *shape.width()]
        likely, guesses = (
            self._merged(
                e for e in edits if _size((e,)) <= STILL_SMALL and not self._rebuilds(e) and _is_apart(e, sure)
            )
            for edits in (shape.likely(), shape.guesses())
        )
        traps = [edit for edit in self.traps if edit not in sure and _is_apart(edit, sure)]
        # Alternatives for one part wait until each part has had its likeliest edit.
        first = _apart([*(edit for edit in traps if edit.trap), *likely])
        pool = [*first, *(edit for edit in (*guesses, *traps, *likely) if edit not in first)]
        tiers: list[Iterable[Iterable[Edit]]] = [combinations(pool[:most], size) for size, most in POOLS.items()]
        unbacked = [*guesses, *(edit for edit in traps if not edit.trap)]
        for size, tier in enumerate(([()], tiers[0]) if singly else ([()], *tiers, [_apart(likely), first])):
            plans = [_innermost_first([*sure, *edits]) for edits in tier if len(_apart(edits)) == len([*edits])]
            # The less the gold backs an edit, the better it has to do on the small databases, or it may be luck.
            values = [plan for plan in plans if all(edit in sure or _respells(edit) for edit in plan)]
            backed = [plan for plan in plans if not any(edit in unbacked for edit in plan)]
            for candidates, check in (
                (plans, checker.passes),
                (values, checker.is_mended_here),
                (backed, partial(checker.is_nearer, least_gain=0 if size < 2 else 1)),
                (plans, partial(checker.is_nearer, least_gain=2)),
            ):
                if found := self._first(candidates, check):
                    return found
        return None

    def _by_structure(self) -> Plan | None:
        passes, is_mended_here = self.checker.passes, self.checker.is_mended_here
        for candidates, check in ((self._parts_of_plans(), passes), (self._plans, is_mended_here)):
            if found := self._first(candidates, check):
                found = self._with_traps(found, check)
                if self.is_built_alike or _size(self.needed(found)) <= STILL_SMALL:
                    return found
        return None

    @cached_property
    def _plans(self) -> list[Plan]:
        """Ways to go from the prediction to the gold. A repair is part of one; the edits of two may not mix."""
        own, gold, differ = self.own.tree, self.gold.tree, Differ(self.schema)
        defined = {cte.alias.lower(): cte.this for cte in gold.ctes}
        shared = [(cte.this, defined[cte.alias.lower()]) for cte in own.ctes if cte.alias.lower() in defined]
        inside = [edit for pair in shared for edit in differ.within("WITH").queries(*pair)]
        plans = [(*inside, *differ.queries(own, gold))]
        if isinstance(own, exp.SetOperation) != isinstance(gold, exp.SetOperation):
            plans.append((*inside, *Differ(self.schema, takes_likelier_side=False).queries(own, gold)))
        if self.own.selects[1:] or self.gold.selects[1:]:
            plans.append(_innermost_first([*self._select_by_select(), *OwnShape(self.own, self.gold).width()]))
        plans = [tuple(e for e in plan if self.is_built_alike or not self._rebuilds(e)) for plan in plans]
        return [plan for plan in plans if 0 < len(plan) <= MAX_EDITS]

    def _select_by_select(self) -> Iterator[Edit]:
        """Each SELECT of stored tables against the gold's that is most like it, wherever the two stand."""
        others = [select for select in self.gold.selects if self.gold.read_by(select)]
        for select in filter(self.own.read_by, self.own.selects) if others else ():
            differ = Differ(self.schema, True, *clause_of(select)) if select.parent else Differ(self.schema)
            edits = differ.queries(select, max(others, key=lambda other: likeness(select, other)))
            yield from (edit for edit in edits if edit.cause not in OF_THE_WIDTH)

    def _parts_of_plans(self) -> Iterator[Plan]:
        for count, plan in product((1, 2), self._plans):
            clauses = dict.fromkeys(edit.clause for edit in plan)
            bundles = [tuple(e for e in plan if e.clause in some) for some in combinations(clauses, count)]
            few = (part for size in (1, 2, 3) for bundle in bundles for part in combinations(bundle, size))
            yield from islice((part for part in few if len({e.clause for e in part}) == count), MAX_SMALL_CANDIDATES)
            yield from (bundle for bundle in bundles[:MAX_SMALL_CANDIDATES] if len(bundle) > 3)
        for plan in sorted(self._plans, key=lambda plan: len({edit.clause for edit in plan})):
            clauses = dict.fromkeys(edit.clause for edit in plan)
            if len(clauses) > 2:
                yield plan
                yield from (tuple(edit for edit in plan if edit.clause != spared) for spared in clauses)

    def _first(self, candidates: Iterable[Plan], check: Check) -> Plan | None:
        passing = (self._without_spare_edits(plan, check) for plan in candidates if plan and check(self.sql(plan)))
        return next(filter(self._keeps_a_table, passing), None)

    def _with_traps(self, chosen: Plan, check: Check) -> Plan:
        """A known trap says more than a part copied from the gold, so it takes the place of such edits where it can."""
        for traps in _few([edit for edit in self.traps if edit.trap or check == self.checker.passes]):
            near = [e for e in chosen if e not in self.traps and e.clause in {trap.clause for trap in traps}]
            for spared in [near, *([edit] for edit in near if near[1:])] if near else ():
                other = (*traps, *(edit for edit in chosen if edit not in (*spared, *traps)))
                if check(self.sql(other)):
                    chosen = self._without_spare_edits(other, check)
                    break
        return chosen

    def _without_spare_edits(self, chosen: Plan, check: Check) -> Plan:
        # The last go first: one that rewrites all the outputs comes after those that mend single ones.
        # Two neighbours can be spare only together, as when both sides of a comparison change their form.
        fewer = (chosen[:at] + chosen[at + size :] for size in (1, 2) for at in range(len(chosen) - size, -1, -1))
        smaller = next((edits for edits in fewer if edits and check(self.sql(edits))), None)
        return chosen if smaller is None else self._without_spare_edits(smaller, check)

    def _keeps_a_table(self, chosen: Plan) -> bool:
        """Or a clause, where only the table was wrong."""
        repaired = edited(self.own.tree, chosen, self.gold.tree, self.schema)
        if set(tables_used(repaired, self.schema)) & set(self.own.tables):
            return True
        pairs = product(self.own.selects, repaired.find_all(exp.Select))
        return any(shared_clauses(own, new, self.schema) for own, new in pairs)

    def _rebuilds(self, edit: Edit) -> bool:
        """Whether it swaps a subquery for something else, or only moves what the other query has in another place."""
        if edit.cause in OF_THE_WIDTH or (edit.wording and not (edit.gone or edit.come)):
            return False
        old, new = edit.before, edit.after
        if old and new and (old.find(exp.Select) or (old.find(exp.AggFunc) and new.find(exp.Select))):
            return True
        if edit.come and isinstance(edit.target, exp.Select) and not edit.target.args.get("from_"):
            return True
        sides = ((self.own, self.gold, (*edit.gone, edit.before)), (self.gold, self.own, (*edit.come, edit.after)))
        return any(
            part and part.find(exp.Table) and not facts.has_more(part, other)
            for facts, other, parts in sides
            for part in parts
        )

    def _merged(self, edits: Iterable[Edit]) -> list[Edit]:
        """One mistake is often made in several places. It is mended in all of them first, and then in each."""
        places: dict[Hashable, dict[int, Edit]] = {}
        for edit in edits:
            is_a_measure = isinstance(edit.before, AGGREGATES) and isinstance(edit.after, AGGREGATES)
            of: Callable[..., Hashable] = self.own.of_measure if is_a_measure else self.own.of
            key = (of(edit.before), of(edit.after)) if edit.before or edit.after else (edit.wording, edit.why)
            places.setdefault(key, {}).setdefault(id(edit.target), edit)
        groups = [_innermost_first(group.values()) for group in places.values()]
        return [
            *(replace(first, twins=tuple(others)) for first, *others in groups),
            *(edit for group in groups if group[1:] for edit in group),
        ]


def _size(plan: Plan) -> int:
    """Roughly, how many names, values and functions come and go."""

    def words(*parts: exp.Expr | None) -> Counter[str]:
        nodes = (node for part in parts if part for node in part.find_all(exp.Column, exp.Literal, exp.Table, exp.Func))
        return Counter(node.key if isinstance(node, exp.Func) else node.name.lower() for node in nodes)

    changes = [(words(e.before, *e.gone), words(e.after, *e.come)) for e in plan if e.cause not in OF_THE_WIDTH]
    return sum(1 + (old - new).total() + (new - old).total() + (old + new).total() // 4 for old, new in changes)


def _respells(edit: Edit) -> bool:
    return edit.cause == causes.WRONG_VALUE and not (edit.before and edit.before.is_number)


def _is_apart(edit: Edit, others: Iterable[Edit]) -> bool:
    """Whether none of the others undoes it, by working on the same part or by taking away a part around it."""

    def clash(one: Edit, other: Edit) -> bool:
        if one.cause == other.cause == causes.EXTRA_CONDITION and isinstance(one.target.parent, exp.Or):
            return one.target.parent is other.target.parent or one.target.parent is other.target
        if isinstance(one.target, exp.Query) or (one.after and not one.before):
            return one.target is other.target and one.after is other.after and one.wording == other.wording
        is_overwritten = one.before is not None and not one.wording and not isinstance(one.before, AGGREGATES)
        return one.target is other.target or (is_overwritten and any(n is other.target for n in one.target.walk()))

    pairs = (pair for other in others for pair in product((edit, *edit.twins), (other, *other.twins)))
    return not any(clash(one, other) or clash(other, one) for one, other in pairs)


def _apart(edits: Iterable[Edit]) -> list[Edit]:
    kept: list[Edit] = []
    for edit in edits:
        if _is_apart(edit, kept):
            kept.append(edit)
    return kept


def _innermost_first(edits: Iterable[Edit]) -> Plan:
    alike = {(id(e.target), e.cause, e.wording, e.after and render(e.after)): e for e in edits}
    return tuple(sorted(alike.values(), key=lambda edit: -edit.target.depth))


def _few(edits: list[Edit]) -> Iterator[Plan]:
    parts = (part for size in (1, 2, 3) for part in combinations(edits, size) if len(_apart(part)) == size)
    return map(_innermost_first, islice(parts, 2 * MAX_TRAPS))
