"""A few examples that between them show the SQL constructs a pool uses most.

A random draw of four often has no join, or no grouping, and a small model then writes none.
"""

from collections import Counter
from functools import lru_cache

from sqlglot import exp

from workbench.datasets import Dataset
from workbench.errors import SqlParseError
from workbench.sql.parse import parse

# What a construct is still worth once it has been shown.
_WORTH_OF_A_REPEAT = 0.4
_MOST_RANKED = 32


@lru_cache(maxsize=4)
def rank_by_variety(pool: Dataset) -> list[int]:
    """Positions in the pool: each next example adds the most to those before it."""
    constructs = {position: _constructs(example.sql) for position, example in enumerate(pool)}
    worth = {name: float(count) for name, count in Counter(name for own in constructs.values() for name in own).items()}
    ranked: list[int] = []
    while constructs and len(ranked) < _MOST_RANKED:
        best = max(constructs, key=lambda position: sum(worth[name] for name in constructs[position]))
        for name in constructs.pop(best):
            worth[name] *= _WORTH_OF_A_REPEAT
        ranked.append(best)
    return ranked + list(constructs)


def _constructs(sql: str) -> list[str]:
    try:
        tree = parse(sql)
    except SqlParseError:
        return []
    kinds = exp.Where | exp.Group | exp.Having | exp.Order | exp.Limit | exp.Distinct | exp.AggFunc | exp.SetOperation
    names = {node.key for node in tree.walk() if isinstance(node, kinds | exp.Subquery | exp.Not | exp.And)}
    # Reading one table is a construct too: shown only joins, a model joins for every question.
    names.add("join" if tree.find(exp.Join) else "one table")
    if any(literal.is_string for literal in tree.find_all(exp.Literal)):
        names.add("text value")
    if len(tree.selects) > 1:
        names.add("several columns")
    return sorted(names)
