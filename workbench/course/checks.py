"""One check for each kind of exercise."""

import math
import re
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from workbench.annotation.steps import read_columns, write_columns
from workbench.course.exercises import NO_ANSWER, UNREADABLE, Exercise, Feedback, failed
from workbench.course.hints import NO_TABLE
from workbench.course.queries import check_query
from workbench.course.typed import Unreadable, as_query, as_steps, is_blank
from workbench.diagnosis.counterexamples import counterexample
from workbench.errors import SqlParseError
from workbench.metrics import judge
from workbench.sql.columns import columns_used, tables_used
from workbench.sql.parse import parse
from workbench.sql.structure import query_words, skeleton

_SHORTEST_SHARED_WORD = 4


def check_impostor(exercise: Exercise, answer: Any) -> Feedback:
    """A query that execution accuracy passes, though it does not mean what `target` does."""
    db, target = exercise.db, exercise.target
    sql = as_query(answer, db)
    if not tables_used(parse(sql, db.schema.names), db.schema.names):
        return failed(NO_TABLE, "Writing out the answer is too easy. Read it from a table.")
    if not (verdict := judge(target, sql, db, exercise.mode, exercise.expected.timeout)):
        return failed("other rows", f"Execution accuracy is not fooled. {verdict.reason}")
    if (proof := counterexample(target, sql, db)) is None:
        return failed("a right query", "This agrees with the gold on every database tried, so it fools nobody.")
    return exercise.passed(proof)


def check_decomposition(exercise: Exercise, answer: Any) -> Feedback:
    """The columns must be the query's, each brought in once, and each step must ask something of its own."""
    steps, names = as_steps(answer), exercise.db.schema.names
    needed, seen = set(columns_used(parse(exercise.target, names), names)), set[tuple[str, str]]()
    grounded, own_tables = 0, {table: names[table] for table, _ in needed}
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
        seen.update(pairs)
        grounded += bool(pairs)
    if missing := needed - seen:
        tables = " and ".join(sorted({table for table, _ in missing}))
        return failed("missing column", f"No step brings in {len(missing)} of the columns needed. Look in {tables}.")
    if len(steps) < exercise.steps or grounded < min(exercise.steps, len(needed)):
        return failed("too few steps", f"The columns are right. Now spread them over at least {exercise.steps} steps.")
    if fault := _fault_in_words([question for question, _ in steps], exercise.question):
        return failed("no sub-question", f"The columns are right, but {fault}")
    return exercise.passed()


def _fault_in_words(asked: list[str], question: str) -> str:
    words = [" ".join(re.findall(r"\w+", text.casefold())) for text in asked]
    for number, own in enumerate(words, 1):
        if not any(map(str.isalpha, own)):
            return f"step {number} has no sub-question. Say in words what it asks."
        if own in words[: number - 1]:
            return f"step {number} asks what an earlier step asked. Each step adds something."
    shared = SequenceMatcher(None, "|".join(words), question.casefold(), autojunk=False).find_longest_match()
    return "" if shared.size >= _SHORTEST_SHARED_WORD else "your sub-questions use no word of the question."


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
