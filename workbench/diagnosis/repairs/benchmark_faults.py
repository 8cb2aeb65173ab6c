"""When a prediction fails through the benchmark's fault, and not its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from workbench.database import Database
from workbench.diagnosis import causes, flags
from workbench.diagnosis.doubts import Doubt
from workbench.diagnosis.limit_ties import cuts
from workbench.errors import QueryError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row
from workbench.metrics.verdicts import Expected, as_executed

DOUBTFUL = "The gold query is doubtful."


def excuse(real: Expected, prediction: str, db: Database, found: Sequence[Doubt]) -> tuple[str, str] | None:
    """A cause and its explanation, for a prediction whose result differs from the gold's."""
    for doubt in found:
        if doubt.kind == flags.RULE:
            return causes.RULE, doubt.detail
        mended = Expected(as_executed(doubt.mended, real.mode), db, real.mode, real.timeout) if doubt.mended else None
        # Two queries that find nothing agree by chance.
        if mended and any(map(any, mended.result.rows)) and mended.judge(prediction).correct:
            return (
                causes.DOUBTFUL_GOLD,
                f"{DOUBTFUL} {doubt.detail} With that mended, it returns what the prediction does.",
            )
    tie = next((doubt for doubt in found if doubt.kind == flags.GOLD_TIE), None)
    if tie and _chooses_among_tied_rows(real, prediction, db):
        return causes.TIE, f"{tie.detail} The prediction differs only in which of them it returns."
    return None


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
