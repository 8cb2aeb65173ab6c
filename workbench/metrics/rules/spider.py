"""Spider's rule. It removes DISTINCT from both queries.

>>> SPIDER.prepare("SELECT count(DISTINCT a) FROM t WHERE a IS DISTINCT FROM b")
'SELECT count( a) FROM t WHERE a IS DISTINCT FROM b'
"""

import re
from collections.abc import Callable

from workbench.database import Rows
from workbench.metrics.rules.rule import Rule
from workbench.sql.dialects import Dialect
from workbench.sql.text import close_operators, lex

_ORDER_BY = re.compile(r"order\s+by", re.IGNORECASE)


def _without_distinct(sql: str) -> str:
    sql = close_operators(sql)
    if "distinct" not in sql.lower():
        return sql
    kept, start, previous = [], 0, ""
    for lexeme in lex(sql):
        word = lexeme.text.upper()
        if word == "DISTINCT" and previous not in ("IS", "NOT"):
            kept.append(sql[start : lexeme.start])
            start = lexeme.end
        previous = word
    return "".join([*kept, sql[start:]])


def _ranks(sql: str, result: Rows, dialect: Dialect, fetch: Callable[[str], Rows]) -> list[int] | None:
    """Order counts if the gold has ORDER BY anywhere, and then no two rows may swap."""
    return list(range(len(result.rows))) if _ORDER_BY.search(sql) else None


SPIDER = Rule("spider", "Spider's rule", prepare=_without_distinct, ranks=_ranks, metrics=("ex", "em", "ts"))
