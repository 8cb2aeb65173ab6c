"""Our own rule, for all data that is no benchmark's. It keeps DISTINCT, and forgives ties and rounding noise."""

from collections.abc import Callable

from workbench.database import Rows
from workbench.errors import QueryError
from workbench.metrics.ordering import tie_ranks, top_level_ordering
from workbench.metrics.rules.rule import Rule
from workbench.sql.dialects import Dialect
from workbench.sql.text import close_operators


def _ranks(sql: str, result: Rows, dialect: Dialect, fetch: Callable[[str], Rows]) -> list[int] | None:
    """Order counts under a top-level ORDER BY, where rows that tie may swap."""
    ordering, fixed = top_level_ordering(sql, dialect), list(range(len(result.rows)))
    if ordering is None or len(fixed) < 2:
        return None
    try:
        ranks = tie_ranks(ordering, result, fetch)
    except QueryError:
        return fixed
    return ranks if len(ranks) == len(fixed) else fixed


STRICT = Rule(
    "strict",
    "the strict rule",
    prepare=close_operators,
    ranks=_ranks,
    is_tolerant=True,
    is_tolerant_on_suites=True,
    adds_nulls=True,
)
