"""The search for the smallest repair."""

from collections.abc import Callable, Iterator
from itertools import combinations, islice, product

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import note_origins, spell_out_references
from workbench.diagnosis.repairs.edits import Edit, edited
from workbench.diagnosis.repairs.plans import Plan, avoiding, innermost_first, plans
from workbench.diagnosis.traps import Subject, traps_in
from workbench.sql.columns import tables_used
from workbench.sql.parse import render
from workbench.sql.signature import shared_clauses

MAX_TRAPS = 12
MAX_EDITS = 60
MAX_SMALL_CANDIDATES = 50  # for each plan and number of clauses


class RepairSearch:
    def __init__(self, gold: Subject, prediction: Subject) -> None:
        self.schema, self.gold, self.prediction = gold.names, gold.tree, prediction.tree
        found = {avoiding(trap): trap for trap in traps_in(prediction) if trap.action}
        self.traps = innermost_first(islice(found, MAX_TRAPS))
        # These are so particular that the real database alone can confirm them, which beats rebuilding the query.
        self.telling = tuple(edit for edit in self.traps if found[edit].kind or edit.cause == causes.ARITHMETIC)
        for select in list(self.gold.find_all(exp.Select)):
            spell_out_references(select, self.schema)
        note_origins(self.gold, self.schema, is_gold=True)
        note_origins(self.prediction, self.schema, is_gold=False)
        in_own_terms, by_structure = plans(self.prediction, self.gold, self.schema)
        self.differences = by_structure[0] if by_structure else ()
        self.own_plans, self.plans = ([p for p in each if len(p) <= MAX_EDITS] for each in (in_own_terms, by_structure))

    def sql(self, chosen: Plan) -> str:
        return render(edited(self.prediction, chosen, self.gold, self.schema))

    def smallest(self, passes: Callable[[str], bool], is_mended_here: Callable[[str], bool]) -> Plan | None:
        """In the prediction's own terms if that can be; then fewest clauses and edits. None of them can be left out."""
        if passes(self.sql(())):
            words = f"In this database's dialect it reads: {self.sql(())}."
            ambiguous = [plan for plan in self.own_plans if plan[0].cause == causes.INVALID_SQL]
            return (
                ambiguous[0]
                if ambiguous
                else (Edit(causes.INVALID_SQL, ("", "SELECT"), self.prediction, id, wording=words),)
            )
        for candidates, check in (
            (self._in_own_terms(), passes),
            (islice(_few(self.telling), 2 * MAX_TRAPS), is_mended_here),
            (self._by_structure(), passes),
            (iter(self.plans), is_mended_here),
        ):
            for chosen in (chosen for chosen in candidates if check(self.sql(chosen))):
                chosen = self.without_spare_edits(chosen, check)
                if self._keeps_a_table(chosen):
                    return self._with_traps(chosen, check)
        return None

    def _in_own_terms(self) -> Iterator[Plan]:
        yield from _few(self.traps)
        for plan in self.own_plans:
            yield from _few(plan)
            yield plan
            yield from map(innermost_first, islice(product(self.traps, plan), MAX_SMALL_CANDIDATES))

    def _by_structure(self) -> Iterator[Plan]:
        for count in (1, 2):
            for plan in self.plans:
                clauses = dict.fromkeys(edit.clause for edit in plan)
                bundles = [tuple(e for e in plan if e.clause in some) for some in combinations(clauses, count)]
                few = (part for size in (1, 2, 3) for bundle in bundles for part in combinations(bundle, size))
                yield from islice(
                    (part for part in few if len({e.clause for e in part}) == count), MAX_SMALL_CANDIDATES
                )
                yield from (bundle for bundle in bundles[:MAX_SMALL_CANDIDATES] if len(bundle) > 3)
        for plan in sorted(self.plans, key=lambda plan: len({edit.clause for edit in plan})):
            clauses = dict.fromkeys(edit.clause for edit in plan)
            if len(clauses) > 2:
                yield plan
                yield from (tuple(edit for edit in plan if edit.clause != spared) for spared in clauses)

    def _with_traps(self, chosen: Plan, passes: Callable[[str], bool]) -> Plan:
        """A known trap says more than a part copied from the gold, so it takes the place of such edits where it can."""
        for traps in islice(_few(self.traps), MAX_TRAPS + 10):
            near = [e for e in chosen if e not in self.traps and e.clause in {trap.clause for trap in traps}]
            for spared in [near, *([edit] for edit in near if near[1:])] if near else ():
                other = (*traps, *(edit for edit in chosen if edit not in (*spared, *traps)))
                if passes(self.sql(other)):
                    chosen = self.without_spare_edits(other, passes)
                    break
        return chosen

    def without_spare_edits(self, chosen: Plan, passes: Callable[[str], bool]) -> Plan:
        while len(chosen) > 1:
            # The last go first: one that rewrites all the outputs comes after those that mend single ones.
            fewer = (chosen[:place] + chosen[place + 1 :] for place in range(len(chosen))[::-1])
            smaller = next((edits for edits in fewer if passes(self.sql(edits))), None)
            if smaller is None:
                break
            chosen = smaller
        return chosen

    def _keeps_a_table(self, chosen: Plan) -> bool:
        """Or a clause, where only the table was wrong."""
        repaired = edited(self.prediction, chosen, self.gold, self.schema)
        if set(tables_used(repaired, self.schema)) & set(tables_used(self.prediction, self.schema)):
            return True
        pairs = product(self.prediction.find_all(exp.Select), repaired.find_all(exp.Select))
        return any(shared_clauses(own, new, self.schema) for own, new in pairs)


def _few(plan: Plan) -> Iterator[Plan]:
    return islice((part for size in (1, 2, 3) for part in combinations(plan, size)), 2 * MAX_SMALL_CANDIDATES)
