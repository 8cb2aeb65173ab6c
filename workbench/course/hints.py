"""What can truly be said of a wrong query without quoting the solution."""

import time
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import islice

from sqlglot import exp

from workbench.course.exercises import Exercise
from workbench.database import Rows
from workbench.diagnosis import causes
from workbench.diagnosis.counterexample_search import Find, OutOfTime
from workbench.diagnosis.repairs.search import RepairSearch
from workbench.diagnosis.traps import Subject
from workbench.errors import QueryError, SqlParseError
from workbench.metrics.equality import comparable
from workbench.metrics.results import Row, same_rows
from workbench.metrics.verdicts import Expected
from workbench.sql.columns import Names, columns_used, is_defined_in_query, tables_used
from workbench.sql.parse import parse
from workbench.sql.text import literal

NO_TABLE = "reads no table"
_ROWS_NAMED, _LONGEST_ROW = 2, 80
_MOST_CHANGES = 3
_TRIALS_FOR_A_REPAIR = 40

# By the kind of mistake alone, since a diagnosis's own words would quote the solution.
_HINTS = {
    causes.SET_OPERATION: "Check how you combine your results.",
    causes.WRONG_TABLE: "Check which table holds what the question is about.",
    causes.MISSING_JOIN: "Something that the question mentions is in a table that you do not read.",
    causes.EXTRA_JOIN: "You join a table that is not needed, and a join can drop rows or repeat them.",
    causes.WRONG_JOIN: "Check which columns link your tables, and what happens to a row without a partner.",
    causes.WRONG_VALUE: "A value differs from the question's, or from how the database spells it.",
    causes.WRONG_AGGREGATE: "Check whether to count, add up or average, and what.",
    causes.ARITHMETIC: "Check your calculation.",
    causes.WRONG_WINDOW: "Check your window: its function, its partitions and its order.",
    causes.WRONG_DATE: "Check which dates you take in, and how the database writes them.",
    causes.WRONG_COLUMN: "One of your columns is not the one that the question means.",
    causes.MISSING_CONDITION: "The question narrows the rows in a way that your query does not.",
    causes.WRONG_CONDITION: "A condition is not quite the question's.",
    causes.EXTRA_CONDITION: "Your query narrows the rows in a way that the question does not.",
    causes.GROUPING: "Check what makes one group, and that there is one row for each.",
    causes.OUTPUT_FORMAT: "Check how the values are to be written or rounded.",
    causes.ORDERING: "Check the order, and how many rows you keep.",
    causes.DISTINCT: "Think about whether a value may come twice.",
}


def hint_for(exercise: Exercise, sql: str, got: Rows, find: Find | None = None) -> tuple[str, str]:
    """The cause and a hint, which is empty where none is sure. `find` shows the mistake, if the real rows do not."""
    expected = exercise.expected
    own, wanted = len(got.columns), len(expected.result.columns)
    if reads_no_table(exercise, sql):
        return NO_TABLE, "Your query reads no table."
    if own != wanted:
        cause = causes.MISSING_OUTPUT if own < wanted else causes.EXTRA_OUTPUT
        return cause, f"You show {_counted(own, 'column')}, and the question asks for {wanted}."
    if not expected.compare(got, sql) and same_rows(*comparable(expected.result, got)):
        return causes.ORDERING, "They are all there, in another order."
    with suppress(SqlParseError, OutOfTime):
        cause, changes = _diagnosis(exercise, sql, find)
        if cause in _HINTS and _is_sure(cause, changes, sql, exercise.solution, exercise.trials.db.schema.names):
            return cause, _HINTS[cause]
    return causes.UNEXPLAINED, ""


def _diagnosis(exercise: Exercise, sql: str, find: Find | None) -> tuple[str, int]:
    """The cause that the smallest repair points to, and its number of edits. It is tried on the class's databases."""
    trials, real = exercise.trials, exercise.expected
    telling = [Expected(trials.solution, find.database, "strict")] if find else []
    small = [*telling, *islice(trials.results(), _TRIALS_FOR_A_REPAIR)]
    deadline = time.monotonic() + real.timeout

    def mind_the_time() -> None:
        if time.monotonic() > deadline:
            raise OutOfTime

    @cache
    def passes_here(repair: str) -> bool:
        mind_the_time()
        try:
            return real.compare(exercise.fetch(repair), repair).correct
        except QueryError:
            return False

    @cache
    def passes(repair: str) -> bool:
        mind_the_time()
        return all(expected.judge(repair).correct for expected in small) and passes_here(repair)

    def is_mended_here(repair: str) -> bool:
        return find is None and any(map(any, real.result.rows)) and passes_here(repair)

    search = RepairSearch(Subject(trials.solution, trials.db), Subject(sql, trials.db))
    edits = search.smallest(passes, is_mended_here) or ()
    # An edit that only the small databases call for is not why the answer failed here.
    needed = edits if find else search.without_spare_edits(edits, passes_here)
    return min((edit.cause for edit in needed), key=causes.CAUSES.index, default=causes.UNEXPLAINED), len(edits)


def _is_sure(cause: str, changes: int, sql: str, solution: str, names: Names) -> bool:
    """A repair edits toward the solution, so for a query built another way it may name a mere difference of form."""
    own, other = parse(sql, names), parse(solution, names)
    read, needed = set(tables_used(own, names)), set(tables_used(other, names))
    match cause:
        case causes.MISSING_JOIN:
            return bool(needed - read)
        case causes.EXTRA_JOIN:
            return bool(read - needed and own.find(exp.Join))
        case causes.WRONG_TABLE:
            return bool(needed - read and read - needed)
        case causes.SET_OPERATION:
            return bool(own.find(exp.SetOperation) and other.find(exp.SetOperation))
        case causes.WRONG_COLUMN if _column_names(own) == _column_names(other):
            return False
        case causes.MISSING_CONDITION if not _has_another_condition(other, own, names):
            return False
        case causes.EXTRA_CONDITION if not _has_another_condition(own, other, names):
            return False
    is_built_alike = all(len([*own.find_all(part)]) == len([*other.find_all(part)]) for part in (exp.Select, exp.Join))
    return changes <= (_MOST_CHANGES if is_built_alike else 1)


def _column_names(query: exp.Query) -> Counter[str]:
    return Counter(column.name.lower() for column in query.find_all(exp.Column))


def _has_another_condition(one: exp.Query, other: exp.Query, names: Names) -> bool:
    conditions = [list(query.find_all(exp.Predicate)) for query in (one, other)]
    columns, others = ({pair for part in parts for pair in columns_used(part, names)} for parts in conditions)
    return len(conditions[0]) > len(conditions[1]) or bool(columns - others)


def reads_no_table(exercise: Exercise, sql: str) -> bool:
    names = exercise.db.schema.names
    with suppress(SqlParseError):
        own, needed = (_reads_a_table(parse(each, names)) for each in (sql, exercise.expected.gold))
        return needed and not own
    return False


def _reads_a_table(query: exp.Query) -> bool:
    """In the schema or not."""
    return any(table.db or (table.name and not is_defined_in_query(table)) for table in query.find_all(exp.Table))


def rows_that_differ(wanted: Rows, got: Rows) -> str:
    if len(wanted.columns) != len(got.columns):
        return ""
    # Columns may come in any order, so a row is known by the values that it holds.
    one, other = comparable(wanted, got)
    lacking, surplus = _not_among(one, other), _not_among(other, one)
    parts = []
    if lacking:
        parts.append(f"lacks {_listed(lacking)}")
    if surplus:
        parts.append(f"has {_listed(surplus, ' too many')}")
    return f"Your result {', and '.join(parts)}." if parts else ""


def _not_among(rows: list[Row], others: list[Row]) -> list[Row]:
    left = Counter(frozenset(Counter(row).items()) for row in others)
    found = []
    for row in rows:
        left[key := frozenset(Counter(row).items())] -= 1
        if left[key] < 0:
            found.append(row)
    return found


def _listed(rows: list[Row], how: str = "") -> str:
    written = [", ".join(map(literal, row)) for row in rows[:_ROWS_NAMED]]
    shown = [f"({text if len(text) <= _LONGEST_ROW else text[:_LONGEST_ROW] + '…'})" for text in written]
    return f"{_counted(len(rows), 'row')}{how}{', such as' if len(rows) > _ROWS_NAMED else ':'} {' and '.join(shown)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
