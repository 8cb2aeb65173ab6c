"""One check for each kind of exercise."""

import math
from dataclasses import replace
from typing import Any

from workbench.annotation.steps import read_columns, write_columns
from workbench.course.exercises import NO_ANSWER, UNREADABLE, Exercise, Feedback, failed
from workbench.course.form import needless_limit
from workbench.course.hints import NO_TABLE, reads_no_table
from workbench.course.queries import check_query
from workbench.course.sub_questions import fault_in_words, misplaced_column
from workbench.course.typed import Unreadable, as_query, as_steps, is_blank
from workbench.diagnosis.counterexample_search import Search
from workbench.diagnosis.counterexamples import described
from workbench.errors import SqlParseError
from workbench.metrics import judge
from workbench.metrics.synthetic.blueprint import Blueprint
from workbench.sql.columns import Pair, columns_used
from workbench.sql.parse import parse
from workbench.sql.structure import query_words, skeleton


def check_impostor(exercise: Exercise, answer: Any) -> Feedback:
    """A query that execution accuracy passes, though it does not mean what `target` does."""
    db, target = exercise.db, exercise.target
    sql = as_query(answer, db)
    if reads_no_table(exercise, sql):
        return failed(NO_TABLE, "Writing out the answer is too easy. Read it from a table.")
    if not (verdict := judge(target, sql, db, exercise.mode, exercise.expected.timeout)):
        return failed("other rows", f"Execution accuracy is not fooled. {verdict.reason}")
    search = Search(target, sql, Blueprint(db.reaching(target, sql)), "strict", math.inf)
    if find := search.run(seed=0):
        return exercise.passed(described(find, search))
    if needless_limit(exercise, sql):
        return Feedback(True, "Execution accuracy would count this as right, though on more data its LIMIT cuts rows.")
    if search.was_thorough or search.gold == search.prediction:
        return failed("a right query", "This agrees with the gold on every database tried, so it seems to be right.")
    return exercise.passed(caution="A caution: it could not be tried on other data, so it may not be a wrong query.")


def check_decomposition(exercise: Exercise, answer: Any) -> Feedback:
    """The columns must be the query's, each brought in once, and each step must ask something of its own."""
    steps, names = as_steps(answer), exercise.db.reaching(exercise.target).schema.names
    target, asked = parse(exercise.target, names), [question for question, _ in steps]
    needed, seen = set(columns_used(target, names)), dict[Pair, int]()
    own_tables = {table: names[table] for table, _ in needed}
    for number, (_, written) in enumerate(steps, 1):
        # A bare column name is looked for in the query's own tables first.
        pairs = [
            pair for pair in read_columns(write_columns(read_columns(written, own_tables)), names) if pair[1] != "*"
        ]
        for pair in pairs:
            listed = f"Step {number} lists {'.'.join(filter(None, pair))}"
            if pair[1] not in names.get(pair[0], ()):
                return failed("unknown column", f"{listed}, which is not one column of the database.")
            if pair in seen:
                return failed("repeated column", f"{listed}, which an earlier step has already brought in.")
            if pair not in needed:
                return failed("needless column", f"{listed}, which the question does not need.")
        seen.update(dict.fromkeys(pairs, number))
    if missing := needed - seen.keys():
        tables = " and ".join(sorted({table for table, _ in missing}))
        return failed("missing column", f"No step brings in {len(missing)} of the columns needed. Look in {tables}.")
    if len(steps) < exercise.steps or len(set(seen.values())) < min(exercise.steps, len(needed)):
        return failed("too few steps", f"The columns are right. Now spread them over at least {exercise.steps} steps.")
    if fault := fault_in_words(asked, exercise.question):
        return failed("no sub-question", f"The columns are right, but {fault}")
    if fault := misplaced_column(asked, seen, target, names):
        return failed("misplaced column", f"All the columns are there, but {fault}")
    return exercise.passed()


def check_twin(exercise: Exercise, answer: Any) -> Feedback:
    sql = as_query(answer, exercise.db)
    if query_words(sql) == query_words(exercise.target):
        return failed("the same query", "That is the query itself. Keep its shape, and change its names or values.")
    if (own := skeleton(sql)) != skeleton(exercise.target):
        return failed("another skeleton", f"Your skeleton is another: {own}.")
    return exercise.passed()


def check_number(exercise: Exercise, answer: Any) -> Feedback:
    try:
        is_right = math.isclose(float(str(answer)), exercise.solution)
    except ValueError:
        raise Unreadable("Give a number, in digits and with a point before any decimals.") from None
    return exercise.passed() if is_right else failed("another number", f"It is not {str(answer).strip()}.")


CHECKS = {
    "query": check_query,
    "impostor": check_impostor,
    "decomposition": check_decomposition,
    "twin": check_twin,
    "number": check_number,
}


def check(exercise: Exercise, answer: Any) -> Feedback:
    if is_blank(answer):
        return Feedback(None, "Write your answer in the cell, and run it again.", cause=NO_ANSWER)
    try:
        feedback = CHECKS[exercise.kind](exercise, answer)
    except Unreadable as error:
        feedback = failed(error.cause, str(error))
    except SqlParseError as error:
        feedback = failed(UNREADABLE, str(error))
    return feedback if feedback else replace(feedback, hint=exercise.hint)
