"""Naming a prediction's mistake."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from sqlglot import exp

from workbench.database import Database, Rows
from workbench.diagnosis import causes, flags
from workbench.diagnosis.counterexample_search import caveat
from workbench.diagnosis.doubts import Doubt, about_the_gold, by_the_rule
from workbench.diagnosis.repairs.benchmark_faults import copied_doubts, doubtful, excuse, without_idle_joins
from workbench.diagnosis.repairs.checking import Checker
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.finishing import finished
from workbench.diagnosis.repairs.reasons import Reasons
from workbench.diagnosis.repairs.refusals import refusal, without_slips
from workbench.diagnosis.repairs.search import OF_THE_WIDTH, Plan, RepairSearch
from workbench.diagnosis.repairs.wording import in_words
from workbench.diagnosis.traps import Subject
from workbench.drawable import Drawable
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.rules import USUAL_TIMEOUT, as_executed, rule_of
from workbench.metrics.synthetic.blueprint import row_count
from workbench.metrics.verdicts import DatabaseLike, Expected, Golds, Verdict, closest_gold
from workbench.sql.text import literal

_LONGEST_ASIDE = 150
_ROWS_SHOWN = 3
_SEEN_IN_THE_DATA = (flags.UNSTORED_VALUE, flags.REPEATED_ROWS, flags.TEXT_AGAINST_NUMBER, flags.NUMBERS_AS_TEXT)
# A sentence ends at a full stop outside quotes, before a space. The apostrophe of "gold's" opens no quote.
_SENTENCE = re.compile(r"""(?:(?<!\w)'(?:[^']|'')*'|"[^"]*"|.)*?\.(?=\s|$)""", re.DOTALL)


@dataclass(frozen=True)
class Change:
    cause: str
    clause: str  # of the outermost SELECT, even for a change in a subquery
    description: str
    why: str = ""  # what went wrong


@dataclass(frozen=True)
class Diagnosis(Drawable):
    cause: str  # one of CAUSES
    explanation: str  # what it means first, then the details and the edits
    repaired_sql: str | None = None
    changes: tuple[Change, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # about the gold query; the explanation tells of them too
    kind: str = ""  # of invalid SQL: "cut off", "unknown name" or "syntax error"; empty for any other

    @property
    def meaning(self) -> str:
        """The explanation's first sentence."""
        first = _SENTENCE.match(self.explanation)
        return first[0] if first else self.explanation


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
    """Say what went wrong in a prediction, by the smallest edit that makes it return the gold's result.

    Where the gold query or the scoring rule is at fault, it says so; `question` and `evidence` help to find that.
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
        return _Case(gold, real, Checker(real, executed, database, seed), question, evidence).of_a_match(written)
    is_mismatch = verdict.outcome == "mismatch"
    found = by_the_rule(gold, prediction, database, rule, timeout) if is_mismatch else []
    found += about_the_gold(gold, real, database, question, evidence)
    excused = excuse(real, executed, database, found) if is_mismatch else None
    if excused and excused[0] != causes.TIE:
        return Diagnosis(*excused, doubts=tuple(found))
    # A repair must copy neither a value that the gold has misspelt nor a join that does nothing.
    respelt = next((doubt for doubt in found if doubt.kind == flags.UNSTORED_VALUE and doubt.mended), None)
    model = without_idle_joins((respelt and respelt.mended) or gold, written, database, rule, timeout)
    real = real if model == gold else Expected(as_executed(model, rule), database, rule, timeout)
    checker = Checker(real, executed, database, seed)
    if excused and ((proof := checker.proof()) is None or caveat(proof)):
        return Diagnosis(*excused, doubts=tuple(found))
    own = _Case(model, real, checker, question, evidence, found).of_a_failure(written, verdict)
    if respelt and own.cause not in (causes.INVALID_SQL, causes.DOUBTFUL_GOLD):
        own = _opened(["The gold query is doubtful.", respelt.detail, "Apart from that:"], own)
    untold = [doubt.detail for doubt in found if doubt.detail not in own.explanation]
    if untold and own.cause != causes.DOUBTFUL_GOLD and not respelt:
        untold.insert(0, "Apart from that, the gold query is doubtful.")
    return replace(own, explanation=_joined([own.explanation, *untold]), doubts=tuple(found))


@dataclass(frozen=True)
class _Case:
    gold: str
    real: Expected
    checker: Checker
    question: str
    evidence: str
    doubts: Sequence[Doubt] = ()

    @property
    def db(self) -> Database:
        return self.checker.blueprint.db

    def of_a_match(self, prediction: str) -> Diagnosis:
        proof = self.checker.proof()
        if proof is None and self.checker.passes(prediction):
            return Diagnosis(
                causes.CORRECT, f"{self._judged(prediction).reason} No generated database told the queries apart."
            )
        opening = "The results match on this database, but not on others with its schema."
        return _opened([opening, caveat(proof) if proof else ""], self._repaired(prediction))

    def of_a_failure(self, prediction: str, verdict: Verdict) -> Diagnosis:
        db = self.db
        if (error := db.compile_error(as_executed(prediction, self.real.mode))) is None:
            return _opened(
                [] if verdict.outcome == "mismatch" else [_short(verdict.reason)], self._repaired(prediction)
            )
        mended, slips = without_slips(prediction, db)
        kind = causes.SYNTAX_ERROR if slips else refusal(error, prediction, db, guesses=False)[0]
        tidying = tuple(Change(causes.INVALID_SQL, "SELECT", words, why) for why, words in slips)
        opening = [text for change in tidying for text in (change.why, change.description)]
        if slips and self._judged(mended).correct:
            return _opened(opening, Diagnosis(causes.INVALID_SQL, "", mended, tidying, kind=kind))
        own = self._repaired(mended)
        if error := db.compile_error(mended) if slips else error:
            opening += ["Even then it fails."] if slips else []
            opening.append(refusal(error, mended, db, guesses=not own.changes)[1])
        changes = (*tidying, *own.changes) if own.changes else ()
        return _opened(opening, replace(own, cause=causes.INVALID_SQL, changes=changes, kind=kind))

    def _repaired(self, prediction: str) -> Diagnosis:
        checker, db = self.checker, self.db
        try:
            subject = Subject(prediction, db, self.question)
            search = RepairSearch(Subject(as_executed(self.gold, "strict"), db), subject, checker)
        except SqlParseError as error:
            return Diagnosis(causes.UNEXPLAINED, "" if db.compile_error(prediction) else str(error))
        reasons = Reasons(search.own, search.gold)
        is_lucky = checker.passes_here(prediction)
        is_right_but_for_form = is_lucky and not self._judged(prediction).correct
        chosen = () if is_right_but_for_form else search.smallest()
        if chosen is None:
            return self._without_repair(prediction, search, reasons)
        needed = search.needed(chosen)
        if self.doubts or not search.is_built_alike:  # then the gold is no guide for other data
            chosen = needed
        first, spare = _changes(needed, reasons), _changes(tuple(e for e in chosen if e not in needed), reasons)
        own = tuple(filter(_is_its_own_fault, needed))
        without, whole = search.sql(own), search.sql(needed)
        if copied := copied_doubts(self.doubts, without, whole, self.real, db, self.question, self.evidence):
            faults = _changes(own, reasons)
            told = [*_told(faults), doubtful(copied[0]), "To match it, the prediction would have to do the same."]
            cause = faults[0].cause if faults else causes.DOUBTFUL_GOLD
            return Diagnosis(cause, _joined([*told, *(change.why for change in first)]), None, tuple(faults))
        repaired, last = finished(search.sql(chosen), self.gold, self.real, db)
        first += [Change(cause, "SELECT", words, why) for cause, words, why in last]
        if not first:
            return self._without_repair(prediction, search, reasons)
        told = _told(first)
        if more := _joined([change.description for change in spare if change.description not in told]):
            more = more if len(more) <= _LONGEST_ASIDE else "see the repair's further changes."
            told.append(f"To match the gold query on other data too: {more}")
        if chosen and not self.doubts and not is_lucky and search.sql(chosen) not in checker.passed:
            told.append("That mends it on this database; on other data the queries can still differ.")
        return Diagnosis(first[0].cause, _joined(told), repaired, (*first, *spare))

    def _without_repair(self, prediction: str, search: RepairSearch, reasons: Reasons) -> Diagnosis:
        """Only what is certain."""
        cause, lead = causes.BUILT_DIFFERENTLY, "The two queries are built differently, and no small repair was found."
        if search.is_built_alike:
            cause, lead = causes.UNEXPLAINED, "No small repair was found."
        told = [lead, self._results(prediction), *reasons.differences()]
        told += [trap.words for trap in search.found if trap.kind in _SEEN_IN_THE_DATA or search.drops_a_fraction(trap)]
        if self._judged(prediction).outcome == "mismatch" and (proof := self.checker.proof()):
            rows = row_count(proof.database.content)
            told += [f"A counter-example tells them apart with {rows} row{'' if rows == 1 else 's'}.", caveat(proof)]
        return Diagnosis(cause, _joined(told))

    def _results(self, prediction: str) -> str:
        try:
            got, wanted = self.real.fetch(as_executed(prediction, self.real.mode)), self.real.result
        except QueryError:
            return ""
        verdict = self.real.compare(got, prediction)
        if verdict.correct:
            return ""
        if max(len(set(got.rows)), len(set(wanted.rows))) <= _ROWS_SHOWN and set(got.rows) != set(wanted.rows):
            return f"The prediction returns {_shown(got)}, and the gold query {_shown(wanted)}."
        if len(got.columns) != len(wanted.columns):
            return f"The prediction returns {_size(got)}, and the gold query {_size(wanted)}."
        return verdict.reason

    def _judged(self, sql: str) -> Verdict:
        return self.real.judge(as_executed(sql, self.real.mode))


def _is_its_own_fault(edit: Edit) -> bool:
    """Traps and plain outputs are. Any other edit may lead the prediction into a fault of the gold's."""
    brings_a_total = edit.after is not None and edit.after.find(exp.AggFunc) is not None
    return bool(edit.trap) or (edit.cause in (*OF_THE_WIDTH, causes.OUTPUT_FORMAT) and not brings_a_total)


def _changes(edits: Plan, reasons: Reasons) -> list[Change]:
    in_order = sorted(edits, key=lambda edit: causes.CAUSES.index(edit.cause))
    return [Change(reasons.cause(e), e.clause[1], in_words(e), reasons.of(e, edits)) for e in in_order]


def _told(changes: list[Change]) -> list[str]:
    return [*(change.why for change in changes), *(change.description for change in changes)]


def _shown(result: Rows) -> str:
    rows = (
        ", ".join(shorten(literal(cell), 40, placeholder="…") for cell in row) for row in dict.fromkeys(result.rows)
    )
    return " and ".join(f"({row})" for row in rows) or "no rows"


def _size(result: Rows) -> str:
    rows, columns = len(result.rows), len(result.columns)
    return f"{rows:,} row{'' if rows == 1 else 's'} of {columns} column{'' if columns == 1 else 's'}"


def _joined(sentences: list[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _opened(sentences: list[str], diagnosis: Diagnosis) -> Diagnosis:
    return replace(diagnosis, explanation=_joined([*sentences, diagnosis.explanation]))


def _short(text: str) -> str:
    """SQLite's message can quote the whole query."""
    return shorten(text, 2 * _LONGEST_ASIDE, placeholder="…").rstrip(".") + "."
