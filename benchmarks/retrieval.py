"""Indexing and look-up times beside rank-bm25's, and how often each retriever finds a query of the same skeleton.

python benchmarks/retrieval.py [data/metrics/retrieval.json]
"""

import json
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import mean

import sklearn.cluster  # noqa: F401  (imports are not what is timed)
from rank_bm25 import BM25Okapi

import workbench as wb
import workbench.retrieval.network
from workbench.errors import SqlParseError
from workbench.retrieval.retriever import RETRIEVERS
from workbench.sql.structure import query_words, skeleton

SEEDS = (0, 1, 2)
AST_METHODS = [method for method in RETRIEVERS if method.startswith("ast")]


@cache
def skeleton_of(sql: str) -> str:
    with suppress(SqlParseError):
        return skeleton(sql)
    return sql


def milliseconds_each(look_up: Callable[[str], object], queries: list[str]) -> float:
    started = time.process_time()
    for sql in queries:
        look_up(sql)
    return round(1000 * (time.process_time() - started) / len(queries), 3)


def opened(pool: list[str], method: str) -> tuple[wb.Retriever, float]:
    started = time.perf_counter()
    return wb.Retriever(pool, method), round(time.perf_counter() - started, 2)


def measure(pool: list[str], queries: list[str], method: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        (_, indexing), (retriever, reopening) = opened(pool, method), opened(pool, method)
        look_up = milliseconds_each(retriever.select, queries[::4])
        seeded = (
            [retriever] if method in ("bm25", "ast_kernel") else [workbench.Retriever(pool, method, s) for s in SEEDS]
        )
        twins = mean(
            skeleton_of(pool[position]) == skeleton_of(sql)
            for each in seeded
            for sql in queries
            for position in each.select(sql)
        )
    return {"index_s": indexing, "reopen_s": reopening, "look_up_ms": look_up, "same_skeleton": round(100 * twins, 1)}


def main() -> None:
    pool, queries = ([example.sql for example in wb.load_dataset("spider", split)] for split in ("train", "dev"))
    plain = BM25Okapi([query_words(sql) for sql in pool])
    baseline = milliseconds_each(lambda sql: plain.get_top_n(query_words(sql), pool, 2), queries[::4])
    methods = {method: measure(pool, queries, method) for method in RETRIEVERS}
    print(f"rank-bm25 on all {len(pool):,} queries: {baseline} ms a look-up")
    for method, figures in methods.items():
        print(f"{method:<12}", figures, f"{baseline / figures['look_up_ms']:.0f} times as fast")

    # Ten copies, each with a longer SELECT list, so that texts and shapes are new.
    large = [
        re.sub("(?i)SELECT (DISTINCT )?", rf"\g<0>{'c, ' * copy}", sql, count=1) for copy in range(10) for sql in pool
    ]
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        for method in AST_METHODS:
            retriever, seconds = opened(large, method)
            print(retriever, f"{seconds} s,", milliseconds_each(retriever.select, queries[::10]), "ms a look-up")
    print(f"Peak memory of this whole run: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    if len(sys.argv) > 1:
        stored = {"format": 1, "pool": len(pool), "queries": len(queries), "rank_bm25_ms": baseline, "methods": methods}
        Path(sys.argv[1]).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
