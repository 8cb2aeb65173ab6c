"""When a prediction fails through the benchmark's fault, and not its own."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from workbench.database import Database
from workbench.diagnosis import causes, flags
from workbench.diagnosis.doubts import Doubt, about_the_gold
from workbench.diagnosis.limit_ties import cuts
from workbench.diagnosis.traps import Subject
from workbench.diagnosis.traps.leaves import idle_leaves, unjoin
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row
from workbench.metrics.verdicts import Expected, as_executed, judge
from workbench.sql.parse import render
from workbench.sql.text import lex


def doubtful(doubt: Doubt) -> str:
    return f"The gold query is doubtful: {doubt.detail}"


def excuse(real: Expected, prediction: str, db: Database, found: Sequence[Doubt]) -> tuple[str, str] | None:
    """A cause and its explanation, for a prediction whose result differs from the gold's."""
    for doubt in found:
        if doubt.kind == flags.RULE:
            return causes.RULE, doubt.detail
        mended = Expected(as_executed(doubt.mended, real.mode), db, real.mode, real.timeout) if doubt.mended else None
        # Two queries that find nothing agree by chance.
        if mended and any(map(any, mended.result.rows)) and mended.judge(prediction).correct:
            return causes.DOUBTFUL_GOLD, f"{doubtful(doubt)} With that mended, it returns what the prediction does."
    tie = next((doubt for doubt in found if doubt.kind == flags.GOLD_TIE), None)
    if tie and _chooses_among_tied_rows(real, prediction, db):
        return causes.TIE, f"{tie.detail} The prediction differs only in which of them, or how many, it returns."
    return None


def copied_doubts(
    found: Sequence[Doubt], before: str, after: str, real: Expected, db: Database, question: str, evidence: str
) -> list[Doubt]:
    """The doubts about the gold that a repair brings into a query. A tie cannot be copied."""

    def flaws(sql: str) -> set[str]:
        expected = Expected(as_executed(sql, real.mode), db, real.mode, real.timeout)
        return {doubt.kind for doubt in about_the_gold(sql, expected, db, question, evidence)}

    suspects = [doubt for doubt in found if doubt.kind != flags.GOLD_TIE]
    gained = flaws(after) - flaws(before) if suspects and before != after and not db.compile_error(before) else set()
    return [doubt for doubt in suspects if doubt.kind in gained]


def without_idle_joins(gold: str, prediction: str, db: Database, rule: str, timeout: float) -> str:
    """The gold without the tables that the prediction never names, and that make no difference on this database."""
    named = {lexeme.text.strip('"`[]').lower() for lexeme in lex(prediction)}
    with suppress(SqlParseError):
        tree, names = Subject(as_executed(gold, "strict"), db).tree, db.schema.names
        for place, source in enumerate(idle_leaves(tree, names)):
            if source.name.lower() not in named:
                fewer = tree.copy()
                unjoin(list(idle_leaves(fewer, names))[place], names)
                if judge(gold, render(fewer), db, rule, timeout).correct:
                    return without_idle_joins(render(fewer), prediction, db, rule, timeout)
    return gold


def _chooses_among_tied_rows(real: Expected, prediction: str, db: Database) -> bool:
    try:
        got = real.fetch(prediction)
    except QueryError:
        return False
    at_cuts = [row for cut in cuts(real.gold, db.schema.names) for row in cut.tied_rows(db, real.timeout)]
    allowed, given = comparable(replace(real.result, rows=[*real.result.rows, *at_cuts]), got, real.is_tolerant)
    count = len(real.result.rows)
    gold, tied, rows = _bag(allowed[:count]), _bag(allowed[count:]), _bag(given)
    settled = gold - tied
    is_all_of_them = rows.keys() == (settled + tied).keys()
    return is_all_of_them or (rows.total() == gold.total() and settled <= rows <= settled + tied)


def _bag(rows: list[Row]) -> Counter[frozenset[object]]:
    return Counter(map(frozenset, rows))  # the order of the columns is another matter
