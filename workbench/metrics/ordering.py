"""Which rows of an ordered result tie, found by asking the engine to break the ties both ways.

This works on the text alone, so it holds for any collation, expression or query that the engine accepts.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from workbench.database import Rows
from workbench.sql.dialects import SQLITE, Dialect
from workbench.sql.text import Lexeme, lex


@dataclass(frozen=True)
class Ordering:
    through_keys: str  # the query up to the end of its ORDER BY
    offset: str
    collation: str  # under which only equal texts tie


@lru_cache(maxsize=1024)
def top_level_ordering(sql: str, dialect: Dialect = SQLITE) -> Ordering | None:
    """None unless the query itself, and not just a subquery or window in it, has ORDER BY."""
    if "order" not in sql.lower():
        return None
    outer = _outside_parentheses(sql, dialect)
    words = [lexeme.text.upper() if lexeme.kind in ("word", "symbol") else "" for lexeme in outer]
    if "ORDER" not in words:
        return None
    cuts = dialect.limit_words
    cut = next((place for place in range(words.index("ORDER"), len(words)) if words[place] in cuts), len(words))
    offset = "0"
    if "OFFSET" in words[cut:]:
        start = words.index("OFFSET", cut)
        end = next((place for place in range(start + 1, len(words)) if words[place] in (*cuts, "ROW", "ROWS")), 0)
        offset = sql[outer[start].end : outer[end - 1].end]
    elif "," in words[cut:]:
        offset = sql[outer[cut].end : outer[words.index(",", cut)].start]
    return Ordering(sql[: outer[cut - 1].end], offset, dialect.exact_collation)


def tie_ranks(ordering: Ordering, result: Rows, fetch: Callable[[str], Rows]) -> list[int]:
    """A rank for each row of the query's result, shared by the rows that tie."""
    offset = ordering.offset.strip()
    skipped = int(offset) if offset.isdecimal() else max(0, fetch(f"SELECT CAST(({offset}) AS INT)").rows[0][0] or 0)

    def with_ties_broken(direction: str) -> Rows:
        keys = "".join(f", {position + 1}{ordering.collation} {direction}" for position in range(len(result.columns)))
        return fetch(f"{ordering.through_keys}{keys} LIMIT {skipped + len(result.rows)}")

    # A run of ties ends exactly where both readings have given the same rows so far.
    ranks, rank = [], 0
    owed: Counter[object] = Counter()
    for rising, falling in zip(with_ties_broken("ASC").rows, with_ties_broken("DESC").rows, strict=False):
        ranks.append(rank)
        for row, change in ((rising, 1), (falling, -1)):
            owed[row] += change
            if not owed[row]:
                del owed[row]
        rank += not owed
    return ranks[skipped:]


def _outside_parentheses(sql: str, dialect: Dialect) -> list[Lexeme]:
    outer, depth = [], 0
    for lexeme in lex(sql, dialect=dialect):
        depth -= lexeme.text == ")"
        if depth == 0 and lexeme.kind != "comment" and lexeme.text != ";":
            outer.append(lexeme)
        depth += lexeme.text == "("
    return outer
