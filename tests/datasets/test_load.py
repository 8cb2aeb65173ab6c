import json
import re
import shutil
from collections import Counter

import pytest

import workbench as wb
from workbench.datasets.sampling import stratified_sample

TEACHING = wb.load_dataset("teaching")


@pytest.fixture
def benchmarks(shared, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATASETS", str(shared / "datasets"))
    return shared / "datasets"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(TEACHING.path.parent, tmp_path / "my data")


@pytest.mark.parametrize(
    ("name", "split", "size", "dialogues", "has_databases"),
    [
        ("spider", "dev", 1034, 0, True),
        ("spider", "train", 7000, 0, True),
        ("spider-realistic", "dev", 508, 0, True),
        ("spider-syn", "dev", 1034, 0, True),
        ("spider-dk", "dev", 535, 0, True),
        ("sparc", "dev", 1203, 422, True),
        ("cosql", "dev", 1007, 293, True),
        ("cosql-s2t", "test", 293, 0, True),
        ("geoquery", "all", 877, 0, True),
        ("geoquery", "test", 279, 0, True),
        ("imdb", "dev", 131, 0, False),
        ("yelp", "dev", 128, 0, False),
        ("bird", "dev", 500, 0, False),
    ],
)
def test_official_layouts(benchmarks, name, split, size, dialogues, has_databases):
    data = wb.load_dataset(name, split)
    assert (data.name, len(data), len(data.dialogues)) == (name, size, dialogues)
    assert [example.index for example in data] == list(range(size))
    assert bool(data.absent_databases) != has_databases
    assert all(data.schema(db_id).tables for db_id in data.db_ids)
    assert wb.load_dataset(data.path, split).fingerprint == data.fingerprint


@pytest.mark.parametrize("name", ["spider-realistic", "spider-dk", "sparc", "cosql"])
def test_a_folder_finds_spiders_databases_beside_it(shared, name):
    data = wb.load_dataset(shared / "datasets" / name)
    assert (data.name, data.absent_databases) == (name, ())


def test_variables_are_filled_in(benchmarks):
    for name in ("geoquery", "imdb", "yelp"):
        data = wb.load_dataset(name, "all")
        assert not [e for e in data if re.search(r"\b[a-z_]+\d\b", e.sql + " " + e.question)]
    geo = wb.load_dataset("geoquery")
    assert geo.database("geography").fetch(geo[0].sql).rows


@pytest.mark.parametrize("name", ["spider-s2t", "sparc-s2t", "cosql-s2t"])
def test_captioned_queries_get_the_database_they_were_written_for(benchmarks, name):
    data = wb.load_dataset(name)
    assert sum(data.database(e.db_id).compile_error(e.sql) is None for e in data) >= 290
    assert all(len(example.captions) == 3 for example in data)


def test_spider_syn_gives_the_reworded_question(benchmarks):
    assert wb.load_dataset("spider-syn")[0].question != wb.load_dataset("spider")[0].question


def test_empty_databases_are_reported(benchmarks):
    assert "6 empty" in wb.load_dataset("spider", "train_others").notice


def test_without_its_databases_a_set_says_so_and_still_has_schemas(copy):
    shutil.rmtree(copy / "database")
    data = wb.load_dataset(copy)
    assert "2 absent" in data.notice and "exact match" in data.notice
    assert data.schema("outdoor_shop").names == TEACHING.schema("outdoor_shop").names
    with pytest.raises(wb.WorkbenchError, match=r"'outdoor_shop' .* is absent"):
        data.database("outdoor_shop")


def test_spiders_test_split_has_its_own_databases_and_schemas(copy):
    for old, new in [("dev.json", "test.json"), ("tables.json", "test_tables.json"), ("database", "test_database")]:
        (copy / old).rename(copy / new)
    data = wb.load_dataset(copy, "test")
    assert data.database("outdoor_shop").path.parts[-3] == "test_database"
    assert [path.name for path in data.schema_paths] == ["test_tables.json"]


def test_the_fingerprint_follows_content_not_formatting(copy):
    records = json.loads((copy / "dev.json").read_text())
    (copy / "dev.json").write_text("\ufeff" + "\r\n".join(map(json.dumps, records)), encoding="utf-8")
    assert wb.load_dataset(copy).fingerprint == TEACHING.fingerprint
    records[3]["query"] = "SELECT )"
    (copy / "dev.json").write_text(json.dumps(records))
    assert wb.load_dataset(copy).fingerprint != TEACHING.fingerprint
    assert wb.load_dataset(copy)[3].hardness == "unknown"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "not valid JSON"),
        ("[]", "list of JSON objects"),
        ('[{"question": "?", "db_id": "x", "query": [3]}]', "Record 1 .* 'query'"),
        ('[{"interaction": 3}]', "Record 1 .* known layout"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(copy, content, message):
    (copy / "dev.json").write_text(content)
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.load_dataset(copy)


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("spider", "dev", "workbench data download spider"),
        ("spidr", "dev", "not a file"),
        ("teaching", "x", "no split"),
    ],
)
def test_what_is_not_there(name, split, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.load_dataset(name, split)


def test_samples_are_proportional_seeded_and_nested(benchmarks):
    spider = wb.load_dataset("spider")
    sample = stratified_sample(spider, 100)
    assert Counter(example.hardness for example in sample) == {"easy": 24, "medium": 43, "hard": 17, "extra": 16}
    assert set(stratified_sample(spider, 40)) < set(sample)
    assert stratified_sample(spider, 100, seed=1) != sample


def test_a_sample_never_changes_since_results_are_recorded_against_it():
    assert [example.index for example in stratified_sample(TEACHING, 4)] == [4, 6, 10, 14]
    with pytest.raises(wb.WorkbenchError, match="from 1 to 24"):
        stratified_sample(TEACHING, 25)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"query": "SELECT 1"}, "strict"),
        ({"query": "SELECT 1", "evidence": "", "difficulty": "hard"}, "strict"),
        ({"query": "SELECT 1", "query_toks": []}, "spider"),
        ({"SQL": "SELECT 1", "evidence": ""}, "bird"),
    ],
)
def test_a_benchmarks_layout_alone_does_not_bring_its_rule(copy, fields, rule):
    (copy / "dev.json").write_text(json.dumps([{"db_id": "outdoor_shop", "question": "?", **fields}]))
    assert wb.load_dataset(copy).rule == rule


@pytest.mark.parametrize(("name", "rule"), [("spider", "spider"), ("sparc", "spider"), ("bird-practice", "bird")])
def test_a_benchmark_keeps_its_rule_under_any_file_name(shared, tmp_path, name, rule):
    shutil.copy(shared / "datasets" / name / "dev.json", tmp_path / "mine.json")
    assert wb.load_dataset(tmp_path / "mine.json").rule == rule


def test_a_part_of_spider_on_spiders_databases_has_its_rule(benchmarks, tmp_path):
    (tmp_path / "part.json").write_text('[{"db_id": "singer", "question": "?", "query": "SELECT 1"}]')
    assert wb.load_dataset(tmp_path / "part.json").rule == "spider"
