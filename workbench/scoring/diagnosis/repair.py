"""The search for the smallest repair."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from sqlglot import exp

from workbench.database.execution import DEFAULT_TIMEOUT
from workbench.errors import SqlParseError
from workbench.scoring.diagnosis import causes
from workbench.scoring.diagnosis.binding import note_origins, spell_out_references
from workbench.scoring.diagnosis.checking import Checker
from workbench.scoring.diagnosis.differences import differences
from workbench.scoring.diagnosis.edits import Edit, edited
from workbench.scoring.diagnosis.wording import in_words
from workbench.scoring.verdicts import DatabaseLike, Expected, Verdict, as_database, as_executed
from workbench.sql.columns import Names
from workbench.sql.parse import parse, render
from workbench.sql.signature import clause_signatures

MAX_EDITS = 60
MAX_SMALL_CANDIDATES = 60

_LUCK = "The results match on this database, but not on others with its schema."

Edits = tuple[Edit, ...]


@dataclass(frozen=True)
class Change:
    cause: str
    clause: str  # of the outermost SELECT, even for a change in a subquery
    description: str


@dataclass(frozen=True)
class Diagnosis:
    cause: str  # one of CAUSES
    explanation: str
    repaired_sql: str | None = None
    changes: tuple[Change, ...] = ()


def diagnose(
    gold: str,
    prediction: str | None,
    db: DatabaseLike,
    mode: str = "strict",
    seed: int = 0,
    timeout: float = DEFAULT_TIMEOUT,
) -> Diagnosis:
    """Name a prediction's mistake by the smallest repair that passes on `db` and on a suite generated for the gold.

    A prediction that is right on `db` only by luck is diagnosed too.
    """
    database, executed = as_database(db), as_executed(prediction, mode)
    real = Expected(as_executed(gold, mode), database, mode, timeout)
    verdict = real.judge(executed)
    if verdict.outcome in ("gold_error", "no_sql"):
        return Diagnosis(causes.NO_SQL if verdict.outcome == "no_sql" else causes.GOLD_FAILS, verdict.reason)
    if executed == real.gold:
        return Diagnosis(causes.CORRECT, "The prediction is the gold query.")
    checker = Checker(real, executed, database, seed)
    if verdict.correct and checker.is_right(executed, seed):
        return Diagnosis(causes.CORRECT, f"{verdict.reason} No generated database told the queries apart.")
    is_invalid = database.compile_error(executed) is not None
    try:
        repair = _Repair(as_executed(gold, "strict"), as_executed(prediction, "strict"), database.schema.names)
    except SqlParseError as error:
        return _unrepaired(verdict, is_invalid, str(error))
    chosen = repair.smallest(checker.passes)
    if chosen is None:
        return _unrepaired(verdict, is_invalid, "No repair was found that keeps a clause of the prediction.")

    def rank(edit: Edit) -> tuple[bool, int]:
        # An edit that only the generated databases call for is not why the prediction failed here.
        rest = tuple(other for other in chosen if other is not edit)
        is_spare = (
            bool(rest) and verdict.outcome == "mismatch" and real.judge(as_executed(repair.sql(rest), mode)).correct
        )
        return is_spare, causes.CAUSES.index(edit.cause)

    changes = tuple(Change(edit.cause, edit.clause[1], in_words(edit, database)) for edit in sorted(chosen, key=rank))
    opening = (
        [_LUCK] if verdict.correct else [] if verdict.outcome == "mismatch" else [verdict.reason.rstrip(".") + "."]
    )
    explanation = " ".join([*opening, *(change.description for change in changes)])
    return Diagnosis(causes.INVALID_SQL if is_invalid else changes[0].cause, explanation, repair.sql(chosen), changes)


def _unrepaired(verdict: Verdict, is_invalid: bool, why: str) -> Diagnosis:
    if is_invalid:
        return Diagnosis(causes.INVALID_SQL, verdict.reason)
    return Diagnosis(causes.UNEXPLAINED, f"{_LUCK if verdict.correct else verdict.reason.rstrip('.') + '.'} {why}")


class _Repair:
    def __init__(self, gold: str, prediction: str, schema: Names) -> None:
        self.schema, self.gold, self.prediction = schema, parse(gold, schema), parse(prediction, schema)
        for select in list(self.gold.find_all(exp.Select)):
            spell_out_references(select, schema)
        note_origins(self.gold, schema, is_gold=True)
        note_origins(self.prediction, schema, is_gold=False)
        self.edits = tuple(differences(self.prediction, self.gold, schema))
        self.clauses = {clause for branch in clause_signatures(self.prediction, schema) for clause in branch.items()}

    def sql(self, chosen: Edits) -> str:
        return render(edited(self.prediction, chosen, self.gold, self.schema))

    def smallest(self, passes: Callable[[str], bool]) -> Edits | None:
        """Fewest clauses first, then fewest edits. No edit of the result can be left out."""
        if len(self.edits) > MAX_EDITS:
            return None
        for chosen in self._candidates():
            if passes(self.sql(chosen)):
                chosen = self._without_spare_edits(chosen, passes)
                if self._keeps_a_clause(chosen):
                    return chosen
        return None

    def _candidates(self) -> Iterator[Edits]:
        clauses = list(dict.fromkeys(edit.clause for edit in self.edits))
        for count in (1, 2):
            bundles = [tuple(e for e in self.edits if e.clause in some) for some in combinations(clauses, count)]
            few = (part for size in (1, 2, 3) for bundle in bundles for part in combinations(bundle, size))
            yield from islice((part for part in few if len({e.clause for e in part}) == count), MAX_SMALL_CANDIDATES)
            yield from (bundle for bundle in bundles[:MAX_SMALL_CANDIDATES] if len(bundle) > 3)
        if len(clauses) > 2:
            yield self.edits
            yield from (tuple(e for e in self.edits if e.clause != spared) for spared in clauses)

    def _without_spare_edits(self, chosen: Edits, passes: Callable[[str], bool]) -> Edits:
        while len(chosen) > 1:
            fewer = (chosen[:place] + chosen[place + 1 :] for place in range(len(chosen)))
            smaller = next((edits for edits in fewer if passes(self.sql(edits))), None)
            if smaller is None:
                break
            chosen = smaller
        return chosen

    def _keeps_a_clause(self, chosen: Edits) -> bool:
        branches = clause_signatures(edited(self.prediction, chosen, self.gold, self.schema), self.schema)
        return any(clause in self.clauses for branch in branches for clause in branch.items())
