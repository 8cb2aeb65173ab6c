"""Naming a prediction's mistake."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from textwrap import shorten

from workbench.database import Database
from workbench.diagnosis import causes, flags
from workbench.diagnosis.counterexample_search import caveat
from workbench.diagnosis.doubts import Doubt, about_the_gold, by_the_rule
from workbench.diagnosis.repairs.benchmark_faults import DOUBTFUL, excuse
from workbench.diagnosis.repairs.checking import Checker, OutOfTime
from workbench.diagnosis.repairs.finishing import finished
from workbench.diagnosis.repairs.plans import Plan
from workbench.diagnosis.repairs.reasons import reason
from workbench.diagnosis.repairs.refusals import what_is_amiss, without_slips
from workbench.diagnosis.repairs.search import RepairSearch
from workbench.diagnosis.repairs.wording import in_words
from workbench.diagnosis.traps import Subject
from workbench.drawable import Drawable
from workbench.errors import SqlParseError
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed, rule_of
from workbench.metrics.verdicts import DatabaseLike, Expected, Golds, Verdict, closest_gold

_DIFFERENCES_LISTED = 6
_LONGEST_ASIDE = 150
_ONLY_HERE = " That mends it on this database; on other data the queries can still differ."


@dataclass(frozen=True)
class Change:
    cause: str
    clause: str  # of the outermost SELECT, even for a change in a subquery
    description: str
    why: str = ""  # what went wrong


@dataclass(frozen=True)
class Diagnosis(Drawable):
    cause: str  # one of CAUSES
    explanation: str
    repaired_sql: str | None = None
    changes: tuple[Change, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # about the gold query; the explanation tells of them too


def diagnose(
    gold: Golds,
    prediction: str | None,
    db: DatabaseLike,
    mode: str = "strict",
    seed: int = 0,
    timeout: float = USUAL_TIMEOUT,
    question: str = "",
    evidence: str = "",
) -> Diagnosis:
    """Say what went wrong in a prediction, by the smallest repair that passes on `db` and on small generated databases.

    Where the gold query or the scoring rule is at fault, it says so first; `question` and `evidence` help to find that.
    A prediction that is right on `db` only by luck is diagnosed too. Of several golds the nearest is taken.
    """
    database = Database.of(db)
    rule = rule_of(mode, database)
    gold, executed = closest_gold(gold, prediction, database, rule, timeout), as_executed(prediction, rule)
    real = Expected(as_executed(gold, rule), database, rule, timeout)
    verdict = real.judge(executed)
    if verdict.outcome in ("gold_error", "no_sql"):
        return Diagnosis(causes.NO_SQL if verdict.outcome == "no_sql" else causes.GOLD_FAILS, verdict.reason)
    if executed == real.gold:
        return Diagnosis(causes.CORRECT, "The prediction is the gold query.")
    written = as_executed(prediction, "strict")
    if verdict.correct:
        return _of_a_match(gold, written, real, verdict, database, seed, question)
    is_mismatch = verdict.outcome == "mismatch"
    found = by_the_rule(gold, prediction, database, rule, timeout) if is_mismatch else []
    found += about_the_gold(gold, real, database, question, evidence)
    if is_mismatch and (excused := excuse(real, executed, database, found)) and excused[0] != causes.TIE:
        return Diagnosis(*excused, doubts=tuple(found))
    # A repair must not copy a value that the gold has misspelt.
    if respelt := next((doubt.mended for doubt in found if doubt.kind == flags.UNSTORED_VALUE), None):
        gold, real = respelt, Expected(as_executed(respelt, rule), database, rule, timeout)
    checker = Checker(real, executed, database, seed)
    if is_mismatch and excused and ((proof := checker.proof()) is None or caveat(proof)):
        return Diagnosis(*excused, doubts=tuple(found))
    own = _of_a_failure(gold, written, real, verdict, checker, question)
    doubtful = [f"{DOUBTFUL} {' '.join(doubt.detail for doubt in found)}"] * bool(found)
    parts = [*doubtful, f"Apart from that: {own.explanation}" if found else own.explanation]
    if own.cause == causes.INVALID_SQL:  # which no fault of the gold's excuses
        parts = [own.explanation, *doubtful]
    return replace(own, explanation=" ".join(parts), doubts=tuple(found))


def _of_a_match(
    gold: str, prediction: str, real: Expected, verdict: Verdict, db: Database, seed: int, question: str
) -> Diagnosis:
    checker = Checker(real, as_executed(prediction, real.mode), db, seed)
    proof = checker.proof()
    if proof is None and checker.passes(prediction):
        return Diagnosis(causes.CORRECT, f"{verdict.reason} No generated database told the queries apart.")
    opening = ["The results match on this database, but not on others with its schema.", caveat(proof) if proof else ""]
    return _opened(opening, _repaired(gold, prediction, real, checker, question))


def _of_a_failure(
    gold: str, prediction: str, real: Expected, verdict: Verdict, checker: Checker, question: str
) -> Diagnosis:
    db = checker.blueprint.db
    if (error := db.compile_error(as_executed(prediction, real.mode))) is None:
        own = _repaired(gold, prediction, real, checker, question)
        return own if verdict.outcome == "mismatch" and own.changes else _opened([_sentence(verdict.reason)], own)
    mended, slips = without_slips(prediction, db)
    tidying = tuple(Change(causes.INVALID_SQL, "SELECT", words, why) for why, words in slips)
    opening = [_sentence(verdict.reason), _told(tidying)]
    if slips and real.judge(as_executed(mended, real.mode)).correct:
        return _opened(opening, Diagnosis(causes.INVALID_SQL, "", mended, tidying))
    own = _repaired(gold, mended, real, checker, question)
    error = (db.compile_error(mended) or "") if slips else error
    opening += [f"Then it fails again: {_sentence(error)}"] * bool(slips and error)
    opening.append(what_is_amiss(error, mended, db, guesses=not own.changes))
    return _opened(opening, replace(own, cause=causes.INVALID_SQL, changes=own.changes and (*tidying, *own.changes)))


def _repaired(gold: str, prediction: str, real: Expected, checker: Checker, question: str) -> Diagnosis:
    db = checker.blueprint.db
    try:
        subject = Subject(prediction, db, question)
        search = RepairSearch(Subject(as_executed(gold, "strict"), db), subject)
    except SqlParseError as error:
        return Diagnosis(causes.UNEXPLAINED, "" if db.compile_error(prediction) else str(error))

    def changes(edits: Plan) -> list[Change]:
        in_order = sorted(edits, key=lambda edit: causes.CAUSES.index(edit.cause))
        return [Change(edit.cause, edit.clause[1], in_words(edit), reason(edit, subject)) for edit in in_order]

    chosen = None
    is_right_but_for_form = (
        checker.passes_here(prediction) and not real.judge(as_executed(prediction, real.mode)).correct
    )
    with suppress(OutOfTime):
        chosen = () if is_right_but_for_form else search.smallest(checker.passes, checker.is_mended_here)
    if chosen is None:
        listed = _told(changes(search.differences)[:_DIFFERENCES_LISTED])
        return Diagnosis(
            causes.UNEXPLAINED, f"No repair was found that keeps a table of the prediction. {listed}".strip()
        )
    # An edit that only the generated databases call for is not why the prediction failed here.
    is_lucky = checker.passes_here(prediction)
    needed = chosen if is_lucky else search.without_spare_edits(chosen, checker.passes_here)
    first, spare = changes(needed), changes(tuple(edit for edit in chosen if edit not in needed))
    repaired, last = finished(search.sql(chosen), gold, real, db)
    first += [Change(cause, "SELECT", words, why) for cause, words, why in last]
    if not first:
        return Diagnosis(causes.UNEXPLAINED, "No repair was found.")
    more = " ".join(change.description for change in spare if change.description not in _told(first))
    more = more if len(more) <= _LONGEST_ASIDE else "see the repair's further changes."
    also = f" To be right on other data too: {more}" * bool(more)
    also += _ONLY_HERE * bool(chosen and search.sql(chosen) not in checker.passed)
    return Diagnosis(first[0].cause, _told(first) + also, repaired, (*first, *spare))


def _told(changes: Iterable[Change]) -> str:
    return " ".join(dict.fromkeys(text for change in changes for text in (change.why, change.description) if text))


def _opened(sentences: list[str], diagnosis: Diagnosis) -> Diagnosis:
    return replace(diagnosis, explanation=" ".join(filter(None, [*sentences, diagnosis.explanation])))


def _sentence(text: str) -> str:
    """SQLite's message can quote the whole query."""
    return shorten(text, 2 * _LONGEST_ASIDE, placeholder="…").rstrip(".") + "."
