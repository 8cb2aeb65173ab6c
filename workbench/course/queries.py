"""Whether a student's query is right: on the lesson's database, and then on small made-up ones."""

from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlglot import exp

from workbench.course.exercises import Exercise, Feedback, failed
from workbench.course.hints import NO_TABLE, hint_for, reads_no_table, rows_that_differ
from workbench.course.typed import as_query
from workbench.database import Rows
from workbench.diagnosis.counterexample_search import TIES
from workbench.diagnosis.counterexamples import Counterexample, counterexample
from workbench.diagnosis.limit_ties import cuts
from workbench.errors import QueryError, QueryTimeout, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row
from workbench.sql.columns import Names
from workbench.sql.parse import parse, render
from workbench.sql.signature import signature
from workbench.sql.text import lex

TOO_SLOW, TOO_MANY_ROWS, FAILS = "too slow", "far too many rows", "fails when run"
# A join with no condition can return millions of rows, and there is no need to read them all.
_LEAST_ROWS_READ, _TIMES_THE_ROWS_ASKED_FOR = 10_000, 10


def check_query(exercise: Exercise, answer: Any) -> Feedback:
    """Of several right queries, the answer is held against the one that it comes out best with."""
    best = _against(exercise, answer)
    for other in exercise.alternatives:
        if not best or best.caution:
            best = max(best, _against(other, answer), key=lambda each: (bool(each), bool(each) and not each.caution))
    return best


def _against(exercise: Exercise, answer: Any) -> Feedback:
    """A class gives the same few answers in many spellings, so each is worked out once."""
    solution, sql = exercise.expected.gold, as_query(answer, exercise.db)
    if (words := _words(sql)) == _words(solution):
        return exercise.passed()
    if words not in exercise.known:
        exercise.known[words] = _run(exercise, sql)
    return exercise.known[words]


def _run(exercise: Exercise, sql: str) -> Feedback:
    db, expected = exercise.db, exercise.expected
    wanted = len(expected.result.rows)
    most = max(_LEAST_ROWS_READ, _TIMES_THE_ROWS_ASKED_FOR * wanted)
    try:
        rows = db.fetch(sql, expected.timeout, most)
        is_right_here = expected.compare(rows, sql).correct or _differs_among_ties(exercise, rows)
    except QueryTimeout:
        return failed(TOO_SLOW, f"Your query was stopped after {expected.timeout:g} s, the limit for this exercise.")
    except QueryError as error:
        if f"{most:,} rows" in str(error):
            return failed(TOO_MANY_ROWS, f"Your query returns over {most:,} rows; the question asks for {wanted:,}.")
        return failed(FAILS, f"Your query fails when it is run: {error}")
    meaning = _meaning(sql, db.schema.names), is_right_here, hash(tuple(rows.rows))
    if meaning not in exercise.known:
        exercise.known[meaning] = _examine(exercise, sql, rows, is_right_here)
    return exercise.known[meaning]


def _examine(exercise: Exercise, sql: str, rows: Rows, is_right_here: bool) -> Feedback:
    proof = counterexample(exercise.solution, sql, exercise.db) if is_right_here or exercise.illustrates else None
    if not is_right_here:
        cause, hint = hint_for(exercise, sql, rows)
        parts = ["The rows are not those asked for.", hint, rows_that_differ(exercise.expected.result, rows)]
        return failed(cause, " ".join(filter(None, parts)), proof)
    if reads_no_table(exercise, sql):
        return failed(NO_TABLE, "Your query reads no table, so it is right here only by luck.", proof)
    if proof is None:
        return exercise.passed()
    if exercise.about in proof.needs:
        said = f"It gives the right rows here, but not with {exercise.about}, and this exercise is about that."
        return failed(exercise.about, said, proof)
    if _is_excused(exercise, sql, proof):
        cases = " and ".join(proof.needs)
        return exercise.passed(proof, f"A caution: on other data, with {cases}, your query could give other rows.")
    cause, hint = hint_for(exercise, sql, rows)
    return failed(
        cause, f"It gives the right rows here, but only by luck: on other data it would not. {hint}".strip(), proof
    )


def _words(sql: str) -> tuple[str, ...]:
    lexemes = (each for each in lex(sql) if each.kind != "comment" and each.text != ";")
    return tuple(text.lower() if kind == "word" and text.isascii() else text for kind, text, _, _ in lexemes)


def _meaning(sql: str, names: Names) -> Hashable:
    """Equal for queries that differ in their aliases, or in the order of their tables and conditions."""
    with suppress(SqlParseError):
        tree = parse(sql, names)
        # A signature does not tell apart the columns of two derived tables.
        if not any(isinstance(part, exp.CTE) or part.alias for part in tree.find_all(exp.CTE, exp.Subquery)):
            return signature(tree, names)
    return _words(sql)


def _differs_among_ties(exercise: Exercise, got: Rows) -> bool:
    """Where the solution's LIMIT cuts through a tie, any of the tied rows answers the question as well as its own."""
    db, expected = exercise.db, exercise.expected
    if exercise.about == TIES or len(got.rows) < len(expected.result.rows):
        return False
    tied = [row for cut in cuts(exercise.solution, db.schema.names) for row in cut.tied_rows(db, expected.timeout)]
    count = len(expected.result.rows)
    allowed, given = comparable(replace(expected.result, rows=[*expected.result.rows, *tied]), got)
    wanted, own = _bag(allowed[:count]), _bag(given)
    return wanted != own and (wanted - own) + (own - wanted) <= _bag(allowed[count:])


def _bag(rows: list[Row]) -> Counter[Hashable]:
    return Counter(frozenset(Counter(row).items()) for row in rows)


def _is_excused(exercise: Exercise, sql: str, proof: Counterexample) -> bool:
    """Whether the queries part only on rows of a kind that the lesson's data does not hold where it would matter."""
    if TIES in proof.needs:
        # Under a LIMIT with no ORDER BY every row ties, which must not excuse a forgotten ORDER BY.
        own, solution = (parse(each, exercise.db.schema.names) for each in (sql, exercise.solution))
        if own.args.get("limit") and not own.args.get("order") and solution.args.get("order"):
            own.set("limit", None)
            return exercise.expected.judge(render(own)).correct
    return bool(proof.needs)
