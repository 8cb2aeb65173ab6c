"""A pool's distinct queries, grouped by the shape of their trees."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sqlglot

from workbench.errors import InputError, SqlParseError
from workbench.retrieval.index_cache import digest, remembered
from workbench.sql.structure import Graph, graph_of, query_words

MAX_POOL = 1_000_000


class Pool:
    def __init__(self, examples: Iterable[Any]) -> None:
        if isinstance(examples, str) or not isinstance(examples, Iterable):
            raise InputError("A pool is a data set, or a list of examples or of queries.")
        self.queries: list[str] = [getattr(example, "sql", example) for example in examples]
        if not 0 < len(self.queries) <= MAX_POOL:
            raise InputError(f"A pool holds from 1 to {MAX_POOL:,} examples, not {len(self.queries):,}.")
        if not all(isinstance(sql, str) for sql in self.queries):
            raise InputError("Each example of a pool is a query, or has one in `.sql`.")
        self.key = digest(sqlglot.__version__, self.queries)
        # For each position, the first that holds the same query.
        self.firsts: list[int] = remembered(digest(self.key, "firsts"), len(self), self._find_firsts)
        self.distinct = [position for position, first in enumerate(self.firsts) if position == first]

    def __len__(self) -> int:
        return len(self.queries)

    @cached_property
    def shapes(self) -> dict[Graph, list[int]]:
        """The distinct queries of each shape. One that cannot be parsed has none."""
        stored = remembered(digest(self.key, "shapes"), len(self), self._find_shapes)
        if not stored:
            raise InputError("No query of the pool can be parsed.")
        return {Graph(tuple(labels), tuple(parents)): members for labels, parents, members in stored}

    @cached_property
    def shape_numbers(self) -> dict[Graph, int]:
        return {graph: number for number, graph in enumerate(self.shapes)}

    @cached_property
    def members(self) -> Sequence[list[int]]:
        return list(self.shapes.values())

    def by_score(self, scores: Any, sql: str) -> Iterator[int]:
        """The queries of the best shape first. Among equals the query itself leads, then the pool's order decides."""
        # Rounded, so that float noise cannot order two shapes that are the same to the method.
        order = np.argsort(-scores.round(12), kind="stable")
        itself = self._first_with.get(sql)
        if itself is not None:
            yield itself
        yield from (position for shape in order for position in self.members[shape] if position != itself)

    @cached_property
    def _first_with(self) -> dict[str, int]:
        return dict(zip(self.queries, self.firsts, strict=True))

    def _find_firsts(self) -> list[int]:
        seen: dict[tuple[str, ...], int] = {}
        return [seen.setdefault(query_words(sql), position) for position, sql in enumerate(self.queries)]

    def _find_shapes(self) -> list[Any]:
        shapes: dict[Graph, list[int]] = {}
        for position in self.distinct:
            try:
                shapes.setdefault(graph_of(self.queries[position]), []).append(position)
            except SqlParseError:
                continue
        return [[*graph, members] for graph, members in shapes.items()]
