"""Parquet, dumps and DataFrames."""

import datetime
import pickle
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pandas as pd
import pytest

import workbench as wb

SALES = "SELECT i AS id, 2023 + i % 2 AS year, i / 2 AS amount FROM range(4) t(i)"


def parquet(path, options=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.connect().execute(f"COPY ({SALES}) TO ? (FORMAT parquet{options})", [str(path)])
    return path


@pytest.mark.parametrize("name", ["sales.parquet", "year=1/it's [1].parquet"])
def test_a_parquet_file_is_read_where_it_lies(tmp_path, private_home, name):
    path = parquet(tmp_path / name)
    db, before = wb.Database(path), path.read_bytes()
    assert db.schema.names == {path.stem: ["id", "year", "amount"]}
    assert db.fetch(f'SELECT sum(amount), max(year) FROM "{path.stem}"').rows == [(3.0, 2024)]
    assert str(tmp_path) not in db.schema.tables[0].definition and not list(private_home.iterdir())
    for sql in (f"COPY (SELECT 1) TO '{path}'", f"WITH c AS (COPY (SELECT 1) TO '{path}') SELECT 1", "DROP VIEW sales"):
        with pytest.raises(wb.QueryError):
            db.run(sql)
    assert path.read_bytes() == before


def test_a_folder_of_parquet_files_and_parts(tmp_path):
    for name in ("a.parquet", "b/part-0.parquet", "b/part-1.parquet", "b/_temporary/part-2.parquet"):
        parquet(tmp_path / name)
    parquet(tmp_path / "c", ", PARTITION_BY year")
    db = wb.Database(tmp_path)
    counts = {name: db.fetch(f"SELECT count(*) FROM {name} WHERE year = 2024").rows[0][0] for name in db.schema.names}
    assert counts == {"a": 2, "b": 4, "c": 2}
    assert [list(wb.Database(tmp_path / name).schema.names) for name in "bc"] == [["b"], ["c"]]
    before = db.fingerprint()
    parquet(tmp_path / "b/part-3.parquet")
    assert len(db.refreshed().run("SELECT * FROM b")) == 12 and db.refreshed().fingerprint() != before


@pytest.mark.parametrize("name", ["sales[1].parquet", "sales?.parquet", "sales*.parquet", "[a]/sales1.parquet"])
def test_a_parquet_files_name_is_no_pattern(tmp_path, name):
    for other in ("sales1.parquet", "a/sales1.parquet"):
        parquet(tmp_path / other)
    duckdb.connect().execute("COPY (SELECT 99 AS id) TO ? (FORMAT parquet)", [str(tmp_path / "own")])
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / "own").rename(path)
    assert wb.Database(path).fetch(f'SELECT id FROM "{path.stem}"').rows == [(99,)]
    folder = wb.Database(tmp_path)
    assert sorted(len(folder.run(f'FROM "{table}"')) for table in folder.schema.names) == [1, 4, 4]


def test_parquet_files_whose_names_begin_alike_are_not_merged(tmp_path):
    for name in ("sales.parquet", "sales/part-0.parquet", "sales.old/part-0.parquet"):
        parquet(tmp_path / name)
    db = wb.Database(tmp_path)
    assert [len(db.run(f"FROM {table}")) for table in db.schema.names] == [4, 4, 4]


@pytest.mark.parametrize("opened", [".", "sales", "sales/data"])
@pytest.mark.parametrize(
    ("sign", "name"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("snapshot/LATEST", "Paimon"),
    ],
)
def test_a_table_format_that_keeps_old_rows_is_refused(tmp_path, opened, sign, name):
    parquet(tmp_path / "sales/data/part-0.parquet")
    (tmp_path / "sales" / sign).parent.mkdir()
    (tmp_path / "sales" / sign).touch()
    with pytest.raises(wb.WorkbenchError, match=name):
        wb.Database(tmp_path / opened)


@pytest.mark.parametrize("name", ["broken.parquet", "broken.duckdb"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("not what its name says")
    with pytest.raises(wb.WorkbenchError, match=f"{name} cannot be read"):
        wb.Database(tmp_path / name)


def test_a_dump_gives_the_database_that_it_was_made_from(books, tmp_path):
    with closing(sqlite3.connect(books.path)) as connection:
        script = "\r\n".join(connection.iterdump())
    more = """
    .mode column
    PRAGMA journal_mode = WAL; VACUUM;
    CREATE TABLE log (note TEXT); -- it's a note; no more
    CREATE TRIGGER noted AFTER INSERT ON author BEGIN INSERT INTO log VALUES ('a;\r\nb'); END;
    CREATE VIRTUAL TABLE memo USING fts5(body); CREATE VIRTUAL TABLE box USING rtree(id, low, high);
    INSERT INTO author VALUES (4, 'Zoë', NULL)"""
    (tmp_path / "dump.sql").write_bytes(f"\ufeff{script}{more}".encode())
    db = wb.Database(tmp_path / "dump.sql")
    assert db.schema.tables[:2] == books.schema.tables and list(db.schema.names)[2:] == ["log", "memo", "box"]
    assert db.fetch("SELECT note, (SELECT count(*) FROM book) FROM log").rows == [("a;\r\nb", 4)]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("ATTACH '{other}' AS other;", "Line 2 .* may not ATTACH"),
        ("INSERT INTO t VALUES (load_extension('x'));", "Line 2 .* not authorized"),
        ("INSERT INTO t VALUES (readfile('{other}'));", "no such function"),
        (".output {other}", "Line 2"),
        ("SET client_encoding = 'UTF8';", "Line 2 .* SQLite's dialect"),
        ("BEGIN; INSERT INTO t VALUES (1);", "cut short"),
        ("VACUUM INTO '{other}'; DROP TABLE t;", "empty"),
        (
            "INSERT INTO t WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT max(x) FROM n;",
            "takes more",
        ),
    ],
)
def test_a_dump_reaches_no_other_file_and_its_faults_are_named(tmp_path, monkeypatch, statement, cause):
    monkeypatch.setattr("workbench.database.dumps.MAX_STATEMENT_SECONDS", 0.2)
    (tmp_path / "dump.sql").write_text(f"CREATE TABLE t (n);\n{statement.format(other=tmp_path / 'other')}")
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.Database(tmp_path / "dump.sql")
    assert [path.name for path in tmp_path.iterdir()] == ["dump.sql"]


def opened(script, folder):
    (folder / "script.sql").write_text(script, encoding="utf-8")
    return wb.Database(folder / "script.sql")


def test_a_dump_opens_with_sqlites_own_tables(books, tmp_path):
    with closing(sqlite3.connect(books.path)) as connection:
        connection.executescript("CREATE TABLE gone (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE gone; ANALYZE")
        script = "\n".join(connection.iterdump())
    db = opened(f"{script}\nINSERT INTO sqlite_stat4 VALUES (1); CREATE TABLE sqlite_sequence(name,seq);", tmp_path)
    assert db.schema.tables == books.schema.tables
    assert len(db.run("SELECT * FROM book")) == 4


@pytest.mark.parametrize(
    ("script", "value"),
    [
        (r"INSERT INTO t VALUES(1,unistr('a\u000d\u000ab\\u0041 \0141\+01F600\U0001F600'));", "a\r\nb\\u0041 Ł😀😀"),
        (r"INSERT INTO t VALUES(1,replace('a\nb','\n',char(10)));", "a\nb"),
        (r"PRAGMA foreign_keys = OFF; INSERT INTO `t` VALUES (1, 'a\nb');", r"a\nb"),
        (r"BEGIN TRANSACTION; INSERT INTO t VALUES (1, 'a\nb'); COMMIT;", r"a\nb"),
        (r"INSERT INTO t VALUES (1, 'C:\new\table');", r"C:\new\table"),
        (r"INSERT INTO t VALUES (1, '\d+\n');", r"\d+\n"),
        ("INSERT INTO t VALUES (1, 'a'); -- \\n", "a"),
    ],
)
def test_a_script_for_sqlite_keeps_its_text(tmp_path, script, value):
    db = opened(f"CREATE TABLE t (id SERIAL PRIMARY KEY, body TEXT);\n{script}", tmp_path)
    assert db.fetch("SELECT * FROM t").rows == [(1, value)]


def test_sqlites_own_dump_may_hold_null_keys(tmp_path):
    rows = "CREATE TABLE t (id SERIAL);\nINSERT INTO t VALUES(NULL);"
    db = opened(f"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n{rows}\nCOMMIT;", tmp_path)
    assert db.fetch("SELECT id FROM t").rows == [(None,)]


@pytest.mark.parametrize(
    ("key", "value", "dialect"),
    [
        ("SERIAL PRIMARY KEY", "'a'", "PostgreSQL"),
        ("bigserial NOT NULL", "'a'", "PostgreSQL"),
        ("INT GENERATED ALWAYS AS IDENTITY", "'a'", "PostgreSQL"),
        ("INT AUTO_INCREMENT PRIMARY KEY", "'a'", "MySQL"),
        ("INT NOT NULL AUTO_INCREMENT", "'a'", "MySQL"),
        ("INT IDENTITY(1,1) PRIMARY KEY", "'a'", "SQL Server"),
        ("INT", r"'a\r\nb'", "MySQL"),
        ("INT", r"'O\'Brien'", "MySQL"),
        ("INT", r"'C:\\data'", "MySQL"),
        ("INT", r"""'say \"hi\"'""", "MySQL"),
        ("INT, `more` INT", r"'\d\n'", "MySQL"),
    ],
)
def test_a_script_for_another_engine_is_refused_by_name(tmp_path, key, value, dialect):
    with pytest.raises(wb.WorkbenchError, match=f"(for|to|Restore) {dialect}"):
        opened(f"CREATE TABLE t (id {key}, body TEXT);\nINSERT INTO t (body) VALUES ({value});", tmp_path)


def test_dataframes_are_taken_as_they_are_now():
    frame = pd.DataFrame(
        {
            "id": pd.array([9007199254740993, None], dtype="Int64"),
            "code": pd.Categorical(["007", "NA"]),
            "day": pd.to_datetime(["2024-01-31", None]),
            "at": [datetime.datetime(2024, 1, 31, 9, 30), None],
            "paid": [True, False],
            "price": [Decimal("1.50"), float("nan")],
            "share": pd.array([0.1, None], dtype="float32"),
            "tags": [["a"], []],
        }
    ).set_axis(pd.Index(["Ann", "Bob"], name="who"))
    db = wb.Database({"sales": frame, "totals": frame.groupby("paid")["id"].agg(["count"])})
    rows = [
        ("Ann", 9007199254740993, "007", "2024-01-31", "2024-01-31 09:30:00", 1, 1.5, 0.1, '["a"]'),
        ("Bob", None, "NA", None, None, 0, None, None, "[]"),
    ]
    assert db.schema.names["totals"] == ["paid", "count"]
    one = wb.Database({"sales": frame})
    assert wb.Database({"sales": frame.copy()}).source == one.source
    frame.loc["Ann", "paid"] = False
    assert wb.Database({"sales": frame}).fingerprint() != one.fingerprint()
    assert pickle.loads(pickle.dumps(db)).fetch("SELECT * FROM sales").rows == rows


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (pd.DataFrame({"a": [1]}), "Give it a name"),
        ({"t": [1]}, "DataFrame"),
        ({}, "empty"),
        ({"t": pd.DataFrame()}, "no columns"),
    ],
)
def test_what_is_no_dict_of_dataframes_is_named(given, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.Database(given)
