import random
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.sql.drawing import drawing_of
from workbench.sql.structure import query_type, skeleton

METHODS = ["random", "bm25", "ast_icl", "ast_icl_top", "ast_kernel"]
POOL = wb.load_dataset("teaching", "train")
QUERY = "SELECT title FROM course WHERE fee > (SELECT avg(fee) FROM course)"


@pytest.mark.parametrize("method", METHODS)
def test_picks_are_distinct_seeded_and_survive_a_broken_query(method):
    texts = [example.sql for example in POOL]
    pool = ["I cannot (", *texts, *(f"{sql.replace('SELECT', 'select ')} ;" for sql in texts)]
    picks = wb.Retriever(pool, method).select(QUERY, k=1000)
    assert sorted(picks) == list(range(method.startswith("ast"), len(texts) + 1))
    first, second = wb.Retriever(pool, method), wb.Retriever(pool, method)
    second.select(texts[0])
    assert first.select(QUERY) == second.select(QUERY)
    assert first.skipped == ([0] if method.startswith("ast") else [])


@pytest.mark.parametrize(
    "options", [{"method": "ast_kernel"}, {}, {"layer": "sage"}, {"layer": "gat"}, {"sizes": (16, 8, 64)}]
)
def test_structure_outweighs_words(options):
    pool = [
        "SELECT title, fee FROM course ORDER BY fee",
        "SELECT avg(fee) FROM course",
        "SELECT a FROM t WHERE b > (SELECT avg(c) FROM u)",
    ]
    assert wb.Retriever(pool, **options).select(QUERY, k=1) == [2]


def test_bm25_goes_by_words_and_the_seed_moves_all_but_the_kernel():
    assert wb.Retriever(["SELECT a FROM t", "SELECT b FROM u", "SELECT fee FROM course"], "bm25").select(QUERY, 1) == [
        2
    ]
    picks = {
        method: {tuple(wb.Retriever(POOL, method, seed).select(QUERY, 6)) for seed in range(3)} for method in METHODS
    }
    assert [method for method in METHODS if len(picks[method]) == 1] == ["bm25", "ast_kernel"]


def test_ast_icl_draws_from_the_querys_own_cluster():
    counts = [f"SELECT count(*) FROM t{n}" for n in range(8)]
    nested = [f"SELECT a FROM t WHERE b > (SELECT {f}(b) FROM u{n})" for n in range(8) for f in ("avg", "max")]
    for seed in range(3):
        assert set(
            wb.Retriever(counts + nested, "ast_icl", seed, clusters=3).select("SELECT count(*) FROM x", 4)
        ) < set(range(8))


def test_the_silhouette_chooses_the_number_of_clusters():
    from sklearn.metrics import silhouette_score

    index = wb.Retriever(POOL, "ast_icl", clusters="silhouette")._vectors
    assert silhouette_score(index.vectors, index.cluster_of_shape) == pytest.approx(max(index.silhouettes.values()))
    assert len(index.silhouettes) > 5


@pytest.mark.parametrize("method", METHODS)
def test_node_types_that_the_pool_never_had(method):
    assert (
        len(
            wb.Retriever(POOL, method).select(
                "WITH w AS (SELECT rank() OVER (ORDER BY a) r FROM t) SELECT CAST(r AS text) FROM w"
            )
        )
        == 2
    )


def test_indexing_leaves_the_global_generators_alone():
    import rich.style  # noqa: F401  (torch brings it in, and it draws one number as it loads)
    import torch

    before = torch.random.get_rng_state(), random.getstate()
    wb.Retriever(POOL, "ast_icl", seed=5)
    assert torch.equal(before[0], torch.random.get_rng_state()) and before[1] == random.getstate()


def test_a_kept_index_gives_the_same_picks_and_a_damaged_one_is_rebuilt(private_home):
    pool = [f"{example.sql} LIMIT {n}" for n in range(12) for example in POOL]
    built = wb.Retriever(pool, "ast_icl").select(QUERY, 5)
    files = {path: path.stat().st_mtime_ns for path in (private_home / "indexes").iterdir()}
    assert files and wb.Retriever(pool, "ast_icl").select(QUERY, 5) == built
    assert files == {path: path.stat().st_mtime_ns for path in files}
    for path in files:
        path.write_text("[1, ")
    assert wb.Retriever(pool, "ast_icl").select(QUERY, 5) == built


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: wb.Retriever([]), "from 1 to"),
        (lambda: wb.Retriever("spider"), "data set"),
        (lambda: wb.Retriever(["nonsense"]), "No query"),
        (lambda: wb.Retriever(POOL, "nearest"), "not a retriever"),
        (lambda: wb.Retriever(POOL, sizes=(100, 2)), "sizes"),
        (lambda: wb.Retriever(POOL, "ast_kernel").select("SELECT ("), "cannot be parsed|incomplete"),
        (lambda: wb.Retriever(POOL, "bm25").select(QUERY, -1), "whole number"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        call()


def test_the_kernel_finds_twice_as_many_twins_as_bm25(shared):
    pool, dev = (wb.load_dataset(shared / "datasets/spider", split) for split in ("train", "dev"))

    def twins(method):
        retriever = wb.Retriever(pool, method)
        return mean(skeleton(pool[at].sql) == skeleton(e.sql) for e in dev[::12] for at in retriever.select(e.sql))

    assert twins("ast_kernel") >= 2 * twins("bm25") > 0


def test_query_types():
    queries = ["SELECT a FROM t UNION SELECT b FROM u", "SELECT a FROM t GROUP BY a", QUERY, "what?"]
    assert list(map(query_type, queries)) == ["simple", "aggregate", "nested", "unknown"]


def test_each_node_knows_its_text():
    drawing = drawing_of(
        "SELECT DISTINCT T1.a, count(*) FROM t AS T1 LEFT JOIN u ON T1.k = u.k "
        "WHERE b NOT IN (SELECT c FROM v) AND d IS NULL GROUP BY a ORDER BY max(e) DESC LIMIT 3;"
    )
    texts = {node.label: drawing.text_of(node) for node in drawing.nodes[::-1]}
    assert texts["Select"] == drawing.sql.rstrip(";")
    assert texts.items() >= {
        ("Distinct", "DISTINCT"),
        ("Count", "count(*)"),
        ("From", "FROM t AS T1"),
        ("Join LEFT", "LEFT JOIN u ON T1.k = u.k"),
        ("Where", "WHERE b NOT IN (SELECT c FROM v) AND d IS NULL"),
        ("Subquery", "(SELECT c FROM v)"),
        ("Null", "NULL"),
        ("Order", "ORDER BY max(e) DESC"),
        ("Limit", "LIMIT 3"),
    }


@given(st.sampled_from(POOL.examples), st.sampled_from([str, str.lower, lambda sql: sql.replace(" ", " /* 🙂 */\n")]))
def test_a_nodes_text_lies_within_its_parents_and_is_balanced(example, respelt):
    drawing = drawing_of(respelt(example.sql))
    for node in drawing.nodes[1:]:
        assert set(node.lexemes) <= set(drawing.nodes[node.parent].lexemes)
        assert drawing.text_of(node).count("(") == drawing.text_of(node).count(")")
    assert not drawing.absent_from(drawing_of(example.sql))
