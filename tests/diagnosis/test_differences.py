import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.diagnosis.query_difference import differing_spans
from workbench.diagnosis.result_difference import result_difference

NAMES = {"author": ["id", "name"], "book": ["id", "author", "year"]}


def marked(sql, spans):
    for start, end in reversed(spans):
        sql = f"{sql[:start]}«{sql[start:end]}»{sql[end:]}"
    return sql


@pytest.mark.parametrize(
    "pair",
    [
        ("SELECT name, id FROM author WHERE name = 'x';", 'select A.id, `name` AS n from AUTHOR A where name == "x"'),
        (
            "SELECT 1 FROM author a JOIN book b ON a.id = b.author",
            "SELECT 1 FROM book INNER JOIN author ON book.author = author.id",
        ),
        ("SELECT «a.id» FROM author a, book b", "SELECT «b.id» FROM author a, book b"),
        ("SELECT id FROM book WHERE year «> =» 1 AND id = «2»", "SELECT id FROM book WHERE year «>» 1 AND id = «3»"),
        ("SELECT id FROM author WHERE name = «'É' LIMIT 1»", "SELECT id FROM author WHERE name = «'é'»"),
        ("SELECT «max»(year) FROM book ORDER BY id ASC", "SELECT «min»(year) FROM book ORDER BY id «DESC»"),
        ("SELECT id FROM «book»", "SELECT id FROM «WHERE '»"),
        ("«SELECT 1»", ""),
    ],
)
def test_only_what_differs_in_meaning_is_marked(pair):
    queries = [sql.replace("«", "").replace("»", "") for sql in pair]
    assert tuple(map(marked, queries, differing_spans(*queries, NAMES))) == pair


PIECES = ["SELECT", "FROM", "book", "b", ".", "id", "(", ")", ",", "> =", "'", '"', "1", "AS", "ORDER BY", "--", "*"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join)


@given(texts, texts)
def test_spans_are_ordered_and_inside_any_text(one, other):
    assert differing_spans(one, one, NAMES) == ([], [])
    for sql, spans in zip((one, other), differing_spans(one, other, NAMES), strict=True):
        edges = [0, *(edge for span in spans for edge in span), len(sql)]
        assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("gold", "prediction", "rows", "columns"),
    [
        ("VALUES (1, 'a'), (2, 'b')", "VALUES ('b', 2), ('a', 1)", [set(), set()], [set(), set()]),
        ("VALUES (1, 'a'), (2, 'b')", "VALUES ('c', 3), ('a', 1), ('a', 1)", [{1}, {0, 2}], [set(), set()]),
        ("VALUES ('a'), ('b')", "VALUES (1, 'a'), (2, 'b')", [set(), set()], [set(), {0}]),
        ("VALUES (0.3), (1)", "VALUES (0.1 + 0.2), (2)", [{1}, {1}], [set(), set()]),
        ("SELECT name FROM author ORDER BY 1", "VALUES ('Ana'), ('Cy'), ('Bo')", [{1, 2}, {1, 2}], [set(), set()]),
    ],
)
def test_the_rows_and_columns_that_differ_are_marked(books, gold, prediction, rows, columns):
    difference = result_difference(gold, prediction, books)
    sides = difference.gold, difference.prediction
    assert ([side.marked_rows for side in sides], [side.marked_columns for side in sides]) == (rows, columns)


def test_a_failing_query_leaves_the_other_result_to_show(books):
    difference = result_difference("SELECT 1", "SELECT nmae", books)
    assert difference.gold.result.rows == [(1,)]
    assert "nmae" in difference.prediction.error
