"""Signs that a verdict says more about the benchmark than about the prediction."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from workbench.database import Database, Rows
from workbench.diagnosis import flags
from workbench.diagnosis.flags import DOUBTS as DOUBTS
from workbench.diagnosis.limit_ties import cuts
from workbench.diagnosis.misreadings import misreadings
from workbench.diagnosis.traps import Subject, traps_in
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row, same_rows
from workbench.metrics.rules import RULES, USUAL_TIMEOUT, as_executed, rule_of
from workbench.metrics.verdicts import DatabaseLike, Expected, Golds, closest_gold, judge
from workbench.sql.clauses import bare, items
from workbench.sql.parse import parse, render
from workbench.sql.text import quote_name

SYSTEMS_TO_CONTRADICT = 3
_MOST_TIED_TRIED = 20
_MANY_TIED = 100  # only so many rows past a LIMIT are read, so a large count may be too low


@dataclass(frozen=True)
class Doubt:
    kind: str  # one of DOUBTS
    detail: str
    mended: str | None = None  # the gold query without this fault, where the way to mend it is known


def doubts(
    gold: Golds,
    prediction: str | None,
    db: DatabaseLike,
    systems: Mapping[str, str | None] | None = None,
    mode: str = "strict",
    timeout: float = USUAL_TIMEOUT,
    question: str = "",
    evidence: str = "",
) -> list[Doubt]:
    """Reasons to distrust a gold query, or the verdict on a prediction. Each is a lead to check, not a proof.

    With `question` and `evidence`, the gold is held against their words too. `systems` maps names to what each
    predicted for this example; include the prediction's own system to count it.
    """
    database = Database.of(db)
    rule = rule_of(mode, database)
    gold = closest_gold(gold, prediction, database, rule, timeout)
    expected = Expected(as_executed(gold, rule), database, rule, timeout)
    if expected.failure is not None:
        return [Doubt(flags.GOLD_FAILS, expected.failure.reason)]
    found: list[Doubt] = []
    verdict = expected.judge(as_executed(prediction, rule))
    if verdict.correct and not expected.result.rows:
        found.append(Doubt(flags.BOTH_EMPTY, "Both results are empty, so any query that finds nothing would pass."))
    if verdict.outcome == "mismatch":
        found += by_the_rule(gold, prediction, database, rule, timeout)
    found += about_the_gold(gold, expected, database, question, evidence)
    if systems and len(systems) >= SYSTEMS_TO_CONTRADICT:
        found += _contradictions(expected, systems)
    return found


def about_the_gold(gold: str, expected: Expected, db: Database, question: str, evidence: str) -> list[Doubt]:
    """Those that hold whatever was predicted; one of each kind."""
    found: list[Doubt] = []
    with suppress(SqlParseError):
        subject = Subject(gold, db, question)
        found += _traps(subject, expected)
        found += [Doubt(*each) for each in misreadings(subject, question, evidence)]
        found += _odd_results(subject, expected.result)
    found += _ties(expected, db)
    return [doubt for place, doubt in enumerate(found) if doubt.kind not in (each.kind for each in found[:place])]


def by_the_rule(gold: str, prediction: str | None, db: Database, rule: str, timeout: float) -> list[Doubt]:
    """For a prediction that the rule fails: whether strict comparison would pass it, and why."""
    if not judge(gold, prediction, db, "strict", timeout).correct:
        return []
    if not RULES[rule].counts_column_order:
        as_written = Expected(as_executed(gold, "strict"), db, rule, timeout).judge(as_executed(prediction, "strict"))
        why = (
            "removes DISTINCT before it runs them"
            if as_written.correct
            else "wants one order among tied rows, and equal last digits"
        )
    else:
        tolerant = Expected(as_executed(gold, rule), db, rule, timeout)
        tolerant.is_tolerant = True
        if not tolerant.judge(as_executed(prediction, rule)).correct:
            return []  # the columns come in another order, and a question mostly says which it wants
        why = "compares the last digits of fractions"
    return [
        Doubt(flags.RULE, f"The queries give the same result. The prediction fails only because {RULES[rule]} {why}.")
    ]


def _traps(gold: Subject, expected: Expected) -> Iterator[Doubt]:
    """A trap counts only where avoiding it changes the result on this database."""
    traps = [trap for trap in traps_in(gold) if trap.kind]
    for trap in traps:
        mended = gold.mended(each for each in traps if each.kind == trap.kind) if trap.action else None
        if mended is None or expected.judge(as_executed(mended, expected.mode)).outcome == "mismatch":
            yield Doubt(trap.kind, trap.words, mended)


def _odd_results(gold: Subject, result: Rows) -> Iterator[Doubt]:
    cells, different = [cell for row in result.rows for cell in row], len(set(result.rows))
    if cells and set(cells) == {None}:
        yield Doubt(flags.ONLY_NULL, "The gold query returns nothing but NULL.")
    elif len(result.rows) == 1 and gold.tree.args.get("limit") and (lacking := _rarely_null(gold, result.rows[0])):
        yield Doubt(flags.ONLY_NULL, f"The row that the gold query picks has no {lacking}, though most rows have one.")
    elif gold.tree.args.get("limit") and different < len(result.rows) and "name" in str(result.columns).lower():
        yield Doubt(flags.REPEATS_IN_TOP, f"The gold's top {len(result.rows)} rows name {different} different things.")
    select = gold.tree
    # SQLite takes a bare column from the row of a lone MIN or MAX, and otherwise from any row of the group.
    if isinstance(select, exp.Select) and not any(
        output.find(exp.Min, exp.Max, exp.Window) for output in select.selects
    ):
        is_grouped = select.args.get("group") or any(
            n.parent_select is select for o in select.selects for n in o.find_all(exp.AggFunc)
        )
        for column in (bare(output) for output in select.selects if is_grouped):
            if isinstance(column, exp.Column) and not column.is_star:
                probe = select.copy().select(exp.Count(this=exp.Distinct(expressions=[column.copy()])))
                if (most := max((row[-1] for row in gold.rows(probe) or ()), default=0)) > 1:
                    yield Doubt(
                        flags.ARBITRARY, f"The gold shows one {render(column)} for a group of rows that has {most}."
                    )


def _rarely_null(gold: Subject, row: Row) -> str | None:
    for output, cell in zip(gold.tree.selects, row, strict=False):
        if cell is None and (pair := gold.pair(bare(output))):
            table, name = map(quote_name, pair)
            if any(
                2 * filled > rows for filled, rows in gold.rows(f"SELECT COUNT({name}), COUNT(*) FROM {table}") or ()
            ):
                return pair[1]
    return None


def _ties(expected: Expected, db: Database) -> Iterator[Doubt]:
    for cut in cuts(expected.gold, db.schema.names):
        tied = list(dict.fromkeys(cut.tied_rows(db, expected.timeout)))
        if len(tied) > 1 and _choice_matters(expected, db, tied):
            amount = f"{len(tied):,}" if len(tied) < _MANY_TIED else "Many"
            detail = f"{amount} different rows tie where the gold's LIMIT cuts, so another choice is as right."
            yield Doubt(flags.GOLD_TIE, detail)
            return
    if own := expected.ranks():
        ranks = own if expected.rule.is_tolerant else Expected(expected.gold, db, "strict", expected.timeout).ranks()
        if ranks and ranks != own and len(set(zip(ranks, expected.result.rows, strict=False))) > len(set(ranks)):
            yield Doubt(
                flags.GOLD_TIE, "Different rows tie on the gold's sort keys, and Spider's rule accepts only one order."
            )


def _choice_matters(expected: Expected, db: Database, tied: list[Row]) -> bool:
    """Rows that tie in a subquery may all lead to one answer. Each is put first in turn, to see."""
    tree = parse(expected.gold, db.schema.names)
    limited = [query for query in tree.find_all(exp.Select, exp.SetOperation) if query.args.get("limit")]
    if len(limited) > 1 or len(tied) > _MOST_TIED_TRIED or limited[0] is tree:
        return True
    select, keys = limited[0], [key.copy() for key in items(limited[0], "order")]
    if not isinstance(select, exp.Select) or len(select.expressions) != len(tied[0]):
        return True
    for row in tied:
        cells = zip(map(bare, select.expressions), map(exp.convert, row), strict=True)
        is_it = exp.and_(*(exp.NullSafeEQ(this=exp.paren(output), expression=cell) for output, cell in cells))
        first = exp.Ordered(this=exp.case().when(is_it, "0").else_("1"))
        select.set("order", exp.Order(expressions=[*keys, first]))
        if not expected.judge(render(tree)).correct:
            return True
    return False


def _contradictions(expected: Expected, systems: Mapping[str, str | None]) -> Iterator[Doubt]:
    camps: list[tuple[Rows, list[str]]] = []
    gold, agreeing = expected.result, 0
    for name, sql in systems.items():
        with suppress(QueryError):
            result = expected.db.fetch(executed := as_executed(sql, expected.mode), expected.timeout)
            if expected.compare(result, executed).correct or _same(gold, result):
                agreeing += 1
            # Wrong queries often find nothing, each for a reason of its own, and models share a taste for more columns.
            elif any(any(row) for row in result.rows) and len(result.columns) == len(gold.columns):
                camp = next((camp for camp in camps if _same(camp[0], result)), None)
                camps.append((result, [name])) if camp is None else camp[1].append(name)
    names = max((names for _, names in camps), key=len, default=[])
    if len(names) >= SYSTEMS_TO_CONTRADICT and len(names) > agreeing:
        detail = f"{len(names)} of {len(systems)} systems return the same other result: {', '.join(names)}."
        yield Doubt(flags.CONTRADICTED, detail)


def _same(one: Rows, other: Rows) -> bool:
    return same_rows(*comparable(one, other))
