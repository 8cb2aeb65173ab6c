"""Mistakes that a query's rows can hide: an order left to chance, a needless LIMIT, and swapped column names."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from workbench.course.exercises import Exercise, Feedback, failed
from workbench.database import Rows
from workbench.diagnosis import causes
from workbench.diagnosis.limit_ties import Cut, cuts
from workbench.diagnosis.probes import Probes, any_holds
from workbench.metrics.equality import comparable
from workbench.metrics.ordering import top_level_ordering
from workbench.metrics.verdicts import Expected
from workbench.sql.clauses import bare, branches
from workbench.sql.parse import parse_or_none

SWAPPED_NAMES = "swapped column names"
BY_LUCK = "It gives the right rows here, but only by luck:"


def fault_of_form(exercise: Exercise, sql: str, got: Rows) -> Feedback | None:
    """For an answer that gives the right rows on the lesson's database."""
    if len(misnamed := _misnamed(exercise, got)) > 1:
        return failed(SWAPPED_NAMES, f"The values are right, but the names {' and '.join(misnamed)} are swapped.")
    if needless_limit(exercise, sql):
        fault = "the question asks for all the rows, and on more data your LIMIT would cut some off."
    elif _lacks_an_order(exercise, sql) and not _is_sorted_inside(exercise, sql):
        fault = "the question asks for an order, and without ORDER BY a database may return rows in any."
    elif _leaves_ties_open(exercise, sql):
        fault = "some rows tie under your ORDER BY, and the question says in which order they come."
    elif _cuts_by_chance(exercise, sql):
        fault = "your query does not say which rows its LIMIT keeps, so a database may keep others."
    else:
        return None
    return failed(causes.ORDERING, f"{BY_LUCK} {fault}")


def cautions_of_form(exercise: Exercise, sql: str, got: Rows) -> list[str]:
    """For an answer with no such fault."""
    found = []
    if _lacks_an_order(exercise, sql):
        found.append("only an ORDER BY on the outermost query is sure to sort the result.")
    if (misnamed := _misnamed(exercise, got)) and (tree := parse_or_none(sql, exercise.db.schema.names)):
        aliases = {output.alias.lower() for output in branches(tree)[0].expressions}
        found += [f"the name {name} may belong to another of your columns." for name in misnamed if name in aliases]
    return found


def needless_limit(exercise: Exercise, sql: str) -> bool:
    """Whether a query ends in a LIMIT that cuts nothing here, where the solution lists rows without end."""
    solution, db = exercise.expected, exercise.db
    cut = next((cut for cut in cuts(sql, db.schema.names) if cut.is_outermost), None)
    # LIMIT 1 is also a way to say "the largest", and the small databases tell whether it does.
    if cut is None or cut.edges[1] < 2 or len(cut.rows(db, solution.timeout)) > cut.edges[1]:
        return False
    tree = parse_or_none(solution.gold, db.schema.names)
    if tree is None or bare(tree).args.get("limit") or tree.find(exp.RowNumber, exp.Rank, exp.DenseRank):
        return False
    is_the_solutions = any(own.edges == cut.edges for own in cuts(solution.gold, db.schema.names))
    return not is_the_solutions and any(len(each.result.rows) > 1 for each in _results(exercise))


def _results(exercise: Exercise) -> Iterator[Expected]:
    """The solution's, on the lesson's database and on plain small ones."""
    yield exercise.expected
    yield from exercise.trials.results()


def _lacks_an_order(exercise: Exercise, sql: str) -> bool:
    if top_level_ordering(sql, exercise.db.dialect) or not top_level_ordering(exercise.solution, exercise.db.dialect):
        return False
    return any(len(set(each.ranks() or ())) > 1 for each in _results(exercise))


def _is_sorted_inside(exercise: Exercise, sql: str) -> bool:
    """By a window or a subquery in FROM, whose order the engines mostly keep."""
    tree = parse_or_none(sql, exercise.db.schema.names)
    orders = tree.find_all(exp.Order) if tree else ()
    return any(not order.find_ancestor(exp.Where, exp.Having) for order in orders)


def _leaves_ties_open(exercise: Exercise, sql: str) -> bool:
    if not exercise.ranks:
        return False
    own = Expected(sql, exercise.db, "strict", exercise.expected.timeout).ranks() or []
    ranks = zip(exercise.ranks, own, strict=False)
    return any(wanted != next_wanted and got == next_got for (wanted, got), (next_wanted, next_got) in pairwise(ranks))


def _cuts_by_chance(exercise: Exercise, sql: str) -> bool:
    """Whether a LIMIT chooses among more tied rows of the lesson's database than the solution does."""
    db, names = exercise.db, exercise.db.schema.names

    def choices(among: list[Cut]) -> int:
        return max([1, *(len(set(cut.tied_rows(db, exercise.expected.timeout))) for cut in among)])

    own = choices([cut for cut in cuts(sql, names) if cut.is_arbitrary or (cut.is_outermost and cut.keys)])
    if own == 1:
        return False
    allowed = cuts(exercise.solution, names)
    is_left_open = any(cut.is_arbitrary for cut in allowed) or any_holds(Probes(exercise.solution, names).ties, db)
    return not is_left_open and own > choices(allowed)


def _misnamed(exercise: Exercise, got: Rows) -> list[str]:
    """The names that both results have once, for columns that hold different values."""
    wanted = exercise.expected.result
    names = [[name.lower() for name in result.columns] for result in (wanted, got)]
    # An engine names a column that has no alias by its text, or by its function.
    shared = [name for name in names[1] if "(" not in name and all(own.count(name) == 1 for own in names)]
    if not shared:
        return []
    one, other = (list(map(Counter, zip(*rows, strict=True))) for rows in comparable(wanted, got))
    held = ((name, other[names[1].index(name)]) for name in shared if one and other)
    return [name for name, values in held if values != one[names[0].index(name)] and values in one]
