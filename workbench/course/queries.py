"""Whether a student's query is right: on the lesson's database, and then on small made-up ones."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from workbench.course.exercises import Exercise, Feedback, failed
from workbench.course.form import BY_LUCK, cautions_of_form, fault_of_form
from workbench.course.hints import NO_TABLE, hint_for, reads_no_table, rows_that_differ
from workbench.course.typed import as_query
from workbench.database import Rows
from workbench.diagnosis.counterexample_search import EMPTY_TABLE, NO_ROWS, TIES
from workbench.diagnosis.counterexamples import counterexample
from workbench.diagnosis.limit_ties import cuts
from workbench.errors import QueryError, QueryTimeout
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row, same_rows
from workbench.sql.columns import Names
from workbench.sql.dialects import dialect_of
from workbench.sql.parse import parse_or_none
from workbench.sql.text import close_operators, lex

TOO_SLOW, TOO_MANY_ROWS, FAILS = "too slow", "far too many rows", "fails when run"
UNCHECKED = "It gives the right rows here, but it could not be tried on other data, so that may be luck."


def check_query(exercise: Exercise, answer: Any) -> Feedback:
    """Of several right queries, the answer is held against the one that it comes out best with."""
    best = _against(exercise, answer)
    for other in exercise.alternatives:
        if not best or best.caution:
            best = max(best, _against(other, answer), key=lambda each: (bool(each), bool(each) and not each.caution))
    return best


def _against(exercise: Exercise, answer: Any) -> Feedback:
    """A class gives the same few answers in many spellings, so each is worked out once."""
    names = exercise.db.schema.names
    if not exercise.known:
        exercise.known[_words(exercise.expected.gold, names)] = exercise.passed()
    sql = as_query(answer, exercise.db)
    if (words := _words(sql, names)) not in exercise.known:
        exercise.known[words] = _run(exercise, sql)
    return exercise.known[words]


def _words(sql: str, names: Names) -> tuple[Hashable, ...]:
    """Equal for queries that differ only in layout, comments, letter case and what they call their tables."""
    sql = close_operators(sql, dialect := dialect_of(names))  # as the parser reads it, so that the positions agree
    numbers = _numbered_aliases(tree) if (tree := parse_or_none(sql, names)) else {}
    lexemes = (each for each in lex(sql, dialect=dialect) if each.kind != "comment" and each.text != ";")
    return tuple(
        numbers.get(start, text.lower() if kind == "word" and text.isascii() else text)
        for kind, text, start, _ in lexemes
    )


def _numbered_aliases(tree: exp.Query) -> dict[int, int]:
    """For each place in the text where a table's alias stands, a number that stands for the alias."""
    aliases = [each.args["alias"].this for each in tree.find_all(exp.Table, exp.Subquery) if each.alias]
    uses = [*aliases, *(column.args["table"] for column in tree.find_all(exp.Column) if column.table)]
    others = {each.name.lower() for each in tree.find_all(exp.Table)}
    others.update(each.name.lower() for each in uses if each.args.get("quoted") or "start" not in each.meta)
    free = [name for alias in aliases if (name := alias.name.lower()) not in others]
    return {use.meta["start"]: free.index(use.name.lower()) for use in uses if use.name.lower() in free}


def _run(exercise: Exercise, sql: str) -> Feedback:
    expected, most = exercise.expected, exercise.most_rows
    try:
        rows = exercise.fetch(sql)
        is_right_here = _is_right_here(exercise, sql, rows)
    except QueryTimeout:
        return failed(TOO_SLOW, f"Your query was stopped after {expected.timeout:g} s, the limit for this exercise.")
    except QueryError as error:
        if f"{most:,} rows" in str(error):
            wanted = len(expected.result.rows)
            return failed(TOO_MANY_ROWS, f"Your query returns over {most:,} rows; the question asks for {wanted:,}.")
        return failed(FAILS, f"Your query fails when it is run: {error}")
    if is_right_here:
        return _on_other_data(exercise, sql, rows)
    cause, hint = hint_for(exercise, sql, rows)
    parts = ["The rows are not those asked for.", hint, rows_that_differ(expected.result, rows)]
    proof = counterexample(exercise.solution, sql, exercise.db) if exercise.illustrates else None
    return failed(cause, " ".join(filter(None, parts)), proof)


def _on_other_data(exercise: Exercise, sql: str, rows: Rows) -> Feedback:
    if (fault := fault_of_form(exercise, sql, rows)) is not None:
        return fault
    outcome = exercise.trials.run(sql, exercise.about)
    find, proof = outcome.find, outcome.proof() if exercise.illustrates else None
    needs = find.needs if find else ()
    if reads_no_table(exercise, sql):
        return failed(NO_TABLE, "Your query reads no table, so it is right here only by luck.", proof)
    if find and not needs:
        cause, hint = hint_for(exercise, sql, rows, find)
        return failed(cause, f"{BY_LUCK} on other data it would not. {hint}".strip(), proof)
    if exercise.about in needs:
        said = f"It gives the right rows here, but not with {_named(exercise.about)}, and this exercise is about that."
        return failed(exercise.about, said, proof)
    cautions = cautions_of_form(exercise, sql, rows)
    if needs:
        cautions.append(f"on other data, with {' and '.join(map(_named, needs))}, your query could give other rows.")
    said = " ".join(f"A caution: {each}" for each in cautions)
    if not outcome.search.was_thorough or parse_or_none(sql, exercise.db.schema.names) is None:
        said = f"{UNCHECKED} {said}".strip()
        return Feedback(True, said, proof, caution=said)
    return exercise.passed(proof, said)


def _named(need: str) -> str:
    return NO_ROWS if need == EMPTY_TABLE else need


def _is_right_here(exercise: Exercise, sql: str, got: Rows) -> bool:
    expected = exercise.expected
    if expected.compare(got, sql).correct:
        return True
    if exercise.ranks and same_rows(*comparable(expected.result, got), exercise.ranks):
        return True
    return exercise.about != TIES and _differs_among_ties(exercise, got)


def _differs_among_ties(exercise: Exercise, got: Rows) -> bool:
    """Where the solution's LIMIT cuts through a tie, any of the tied rows answers the question as well as its own."""
    db, expected = exercise.db, exercise.expected
    if len(got.rows) < len(expected.result.rows):
        return False
    tied = [row for cut in cuts(exercise.solution, db.schema.names) for row in cut.tied_rows(db, expected.timeout)]
    if not tied:
        return False
    count = len(expected.result.rows)
    allowed, given = comparable(replace(expected.result, rows=[*expected.result.rows, *tied]), got)
    wanted, own = _bag(allowed[:count]), _bag(given)
    return wanted != own and (wanted - own) + (own - wanted) <= _bag(allowed[count:])


def _bag(rows: list[Row]) -> Counter[Hashable]:
    return Counter(frozenset(Counter(row).items()) for row in rows)
