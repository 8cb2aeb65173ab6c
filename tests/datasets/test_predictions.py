import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.datasets import Example
from workbench.datasets.predictions import load_predictions, read_predictions
from workbench.datasets.submissions import official_format, write_bird

QUERIES = ["SELECT a,\tb FROM\tsinger", "SELECT \"x;y\" FROM t WHERE n = 'é\u2028'", "select 3"]
DB_IDS = ["concert", "singer", "singer"]
DATA = replace(wb.load_dataset("teaching"), examples=tuple(Example("?", "", db, i) for i, db in enumerate(DB_IDS)))
DIALOGUES = replace(DATA, examples=tuple(replace(e, dialogue=min(e.index, 1)) for e in DATA))


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content, data=DATA):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_predictions(tmp_path / name, data)

    return read


PAIRS = list(zip(QUERIES, DB_IDS, strict=True))
FILES = {
    "plain.txt": "\n".join(QUERIES),
    "windows.txt": "\ufeff" + "\r\n".join(QUERIES) + "\r\n\r\n",
    "spaced.sql": "\n\n".join(QUERIES),
    "tagged.txt": "".join(f"{sql}\t{db}\n" for sql, db in PAIRS),
    "one-tag.txt": "\n".join(QUERIES) + "\tsinger",
    "list.json": json.dumps(QUERIES),
    "nested.json": json.dumps([QUERIES[:1], QUERIES[1:]]),
    "wrapped.json": json.dumps({"model": "m", "predictions": QUERIES}),
    "bird.json": json.dumps({str(i): f"{PAIRS[i][0]}\t----- bird -----\t{PAIRS[i][1]}" for i in (2, 0, 1)}),
    "beside-gold.json": json.dumps([{"query": "SELECT 0", "predicted_sql": sql} for sql in QUERIES]),
    "own-name.json": json.dumps([{"gold_sql": "SELECT 0", "answer": sql} for sql in QUERIES]),
    "shuffled.jsonl": "\n".join(json.dumps({"index": i, "pred": QUERIES[i]}) for i in (1, 2, 0)),
    "header.csv": as_csv([("Prediction", "DB ID"), *PAIRS]),
    "titled.csv": as_csv([("Results",), (), ("sql", "db_id"), *PAIRS, ("", "")], ";"),
    "tabs.tsv": as_csv([("sql", "db_id"), *PAIRS], "\t"),
    "quoted.txt": as_csv(PAIRS, ";"),
    "db-first.txt": as_csv([(db, sql, "note") for sql, db in PAIRS], "\t"),
    "no-header.csv": as_csv(PAIRS),
    "one-column.csv": as_csv([(sql,) for sql in QUERIES]),
    "really-lines.csv": "\n".join(QUERIES),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_queries(read, name):
    assert read(name, FILES[name]) == QUERIES


@pytest.mark.parametrize(
    ("name", "content", "data"),
    [
        ("p.txt", "SELECT 1\n\nSELECT 3\n", DATA),
        ("p.txt", "SELECT 1\tconcert\n\tsinger\nSELECT 3\tsinger\n", DATA),
        ("p.txt", "SELECT 1\n\n\nSELECT 3\n\n", DIALOGUES),
        ("p.json", '["SELECT 1", null, "SELECT 3"]', DATA),
        ("p.csv", 'pred\nSELECT 1\n""\nSELECT 3\n', DATA),
    ],
)
def test_an_empty_prediction_keeps_its_place(read, name, content, data):
    assert read(name, content, data) == ["SELECT 1", "", "SELECT 3"]


def test_a_bad_byte_spoils_one_query_only(read):
    assert read("p.txt", b"SELECT 1\nSELECT '\xe9'\nSELECT 3") == ["SELECT 1", "SELECT '\ufffd'", "SELECT 3"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.txt", "SELECT 1\nSELECT 2\n", "2 predictions.*3 examples"),
        ("p.txt", "", "0 predictions.*3 examples"),
        ("p.txt", "SELECT 1\tsinger\nSELECT 2\tconcert\nSELECT 3\tsinger", "Prediction 1 .* another order"),
        ("p.txt", "SELECT 1\n".encode("utf-16"), "Save it as UTF-8"),
        ("p.json", '["SELECT 1",', "not valid JSON"),
        ("p.json", '[{"query": "SELECT 0", "answer": "SELECT 1"}]', r"which field.*\(query, answer\)"),
        ("p.json", '[{"gold": "SELECT 0"}]', "which field"),
        ("p.csv", "sql\nSELECT a, b FROM t\n", "Row 1 .* more fields"),
        ("p.csv", "a,b\n1,SELECT 1\n", "no header row"),
        ("p.csv", "index,sql\n0,SELECT 1\n0,SELECT 1\n2,SELECT 3", "same index"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        read(name, content)


def test_a_turn_in_the_wrong_dialogue_is_noticed(read):
    with pytest.raises(wb.WorkbenchError, match=r"Dialogue 1 .* 2 predictions for 1 turns"):
        read("p.txt", "SELECT 1\nSELECT 2\n\nSELECT 3\n", DIALOGUES)


@given(st.lists(st.from_regex(r"(SELECT '[a-z ;,\"é]{0,8}')?", fullmatch=True), min_size=3, max_size=3), st.booleans())
def test_the_official_format_reads_back(tmp_path_factory, queries, in_dialogues):
    data, path = DIALOGUES if in_dialogues else DATA, tmp_path_factory.mktemp("p") / "p.txt"
    path.write_text(official_format(queries, [example.dialogue for example in data]), encoding="utf-8")
    assert read_predictions(path, data) == queries


@given(st.text('[]{}",;:\t\n\r\0 sql1', max_size=30), st.sampled_from(["txt", "csv", "json"]))
def test_any_text_gives_predictions_or_one_of_our_errors(tmp_path_factory, text, suffix):
    path = tmp_path_factory.mktemp("p") / f"p.{suffix}"
    path.write_text(text)
    try:
        assert len(read_predictions(path, DATA)) == len(DATA)
    except wb.WorkbenchError as error:
        assert path.name in str(error)


def test_published_prediction_files(shared):
    spider = wb.load_dataset(shared / "datasets/spider")
    files = sorted((shared / "datasets/predictions/spider-dev").iterdir())
    assert len(files) == 6
    for path in files:
        for query, example in zip(read_predictions(path, spider), spider, strict=True):
            assert query.upper().startswith("SELECT")
            assert not query.endswith(("\r", f"\t{example.db_id}"))
    sparc = wb.load_dataset(shared / "datasets/sparc")
    assert len(read_predictions(shared / "datasets/sparc/dev_gold.txt", sparc)) == 1203


def test_sql_nested_in_each_record_is_read_and_one_of_several_systems_is_chosen(read, tmp_path):
    def records(*systems):
        return json.dumps(
            [
                {"sql": ["SELECT 0"], "predictions": {s: {"predicted_sql": sql, "prompt": "SELECT"} for s in systems}}
                for sql in QUERIES
            ]
        )

    assert read("p.json", records("one")) == QUERIES
    with pytest.raises(wb.WorkbenchError, match=r"one/predicted_sql.*p\.json#NAME"):
        read("p.json", records("one", "Org/Two"))
    assert read_predictions(f"{tmp_path}/p.json#Org/Two", DATA) == QUERIES
    with pytest.raises(wb.WorkbenchError, match="holds a query"):
        read("p.json", json.dumps([{"sql": "SELECT 0", "prediction": {}}] * 3))


def test_birds_format_reads_back_with_gaps(tmp_path):
    write_bird(tmp_path / "p.json", {0: "SELECT\n1 -- one", 2: None}, DATA)
    assert read_predictions(tmp_path / "p.json", DATA) == ["SELECT 1", "", ""]


def test_each_prediction_comes_with_its_whole_record(tmp_path):
    records = [
        {"index": i, "sql": sql, "Team": "a", "draft": "SELECT 0", "trace": [{"stage": "x", "output": "SELECT 0"}]}
        for i, sql in enumerate(QUERIES)
    ]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, records[::-1])))
    for source in (tmp_path / "p.jsonl", records[::-1]):
        found = load_predictions(source, DATA).by_index
        assert [(found[i].sql, found[i].record) for i in range(3)] == list(zip(QUERIES, records, strict=True))


def test_a_trace_of_one_line_is_one_prediction(read):
    line = json.dumps({"index": 1, "sql": "SELECT 1", "messages": [{"role": "assistant", "content": "SELECT 0"}]})
    assert read("p.jsonl", line) == ["", "SELECT 1", ""]
