import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import workbench as wb
from workbench.database import ForeignKey
from workbench.database.joins import join_path
from workbench.database.values import mentioned_values
from workbench.errors import QueryTimeout, Stopped

ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "


def test_rows_come_as_a_frame(books):
    frame = books.run("SELECT title, year, year FROM book WHERE book_id > 2;")
    assert list(frame.columns) == ["title", "year", "year"]
    assert frame["title"].tolist() == ["Fern", "Gale"]
    assert frame.iloc[:, 1].isna().tolist() == [False, True]


@pytest.mark.parametrize("other", ["NULL", "0.5", "1"])
def test_long_integers_are_not_rounded(books, other):
    assert int(books.run(f"SELECT 9007199254740993 UNION ALL SELECT {other}").iloc[0, 0]) == 9007199254740993


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE book",
        "DROP TABLE IF EXISTS nothing_here",
        "DELETE FROM book RETURNING *",
        "WITH x AS (SELECT 1) UPDATE book SET year = 0",
        "UPDATE sqlite_master SET sql = ''",
        "REPLACE INTO author VALUES (1, 'x', 'y')",
        "CREATE TEMP TABLE t AS SELECT 1",
        "ATTACH '{other}' AS other",
        "ATTACH ':memory:' AS other",
        "VACUUM",
        "VACUUM INTO '{other}'",
        "ANALYZE",
        "BEGIN EXCLUSIVE",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
        "PRAGMA case_sensitive_like = ON",
        "PRAGMA writable_schema = ON",
        "SELECT 1; DROP TABLE book",
        "SELECT 1; SELECT 2",
        "SELECT load_extension('x')",
        "-- only a comment",
        "SELECT '\0'",
        "SELECT '\ud800'",
    ],
)
def test_nothing_but_one_reading_query_gets_through(books, tmp_path, sql):
    before = books.path.read_bytes()
    with pytest.raises(wb.QueryError):
        books.run(sql.format(other=tmp_path / "other.sqlite"))
    assert books.path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [books.path]
    assert len(books.run("SELECT * FROM book WHERE title LIKE 'dust'")) == 1


@pytest.mark.parametrize("sql", ["PRAGMA table_info(book)", "SELECT * FROM json_each('[1, 2, 3, 4]')"])
def test_describing_pragmas_and_table_functions_read(books, sql):
    assert len(books.run(sql)) == 4


def test_the_time_limit_and_stop_interrupt_a_query(books):
    with pytest.raises(QueryTimeout, match=r"0\.05 s"):
        books.run(ENDLESS + "SELECT count(*) FROM n", timeout=0.05)
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        books.fetch(ENDLESS + "SELECT count(*) FROM n", stop=stop)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (ENDLESS + "SELECT x FROM n", "more than 1,000,000 rows"),
        (ENDLESS + "SELECT zeroblob(100000) FROM n", "larger than 250 MB"),
        ("SELECT zeroblob(20000000)", "larger than 10 MB"),
    ],
)
def test_caps_are_errors_that_state_them(books, sql, message):
    with pytest.raises(wb.QueryError, match=message):
        books.run(sql, timeout=120)


@pytest.mark.parametrize("name", ["a b.sqlite", "what?mode=rwc#1%20.db", "données"])
def test_odd_paths_names_and_bytes(make_database, name):
    db = make_database(
        '''CREATE TABLE "order ""x""" ("from" TEXT, "a.b (%)" INT);
        INSERT INTO "order ""x""" VALUES (CAST(X'61ff62' AS TEXT), 1);
        CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;''',
        name,
    )
    assert db.schema.names == {'order "x"': ["from", "a.b (%)"]}
    assert db.run('SELECT "from" FROM "order ""x"""').iloc[0, 0] == "a\ufffdb"


def test_what_is_not_a_database_is_named_and_never_created(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, though long enough to have a header" * 3)
    for name, cause in [("missing.sqlite", "does not exist"), ("notes.txt", "not a database"), (".", "folder")]:
        with pytest.raises(wb.WorkbenchError, match=cause):
            wb.Database(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_rows_that_another_program_is_writing_in_wal_mode_are_seen(books):
    with closing(sqlite3.connect(books.path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute("DELETE FROM book WHERE book_id > 1")
        assert len(wb.Database(books.path).run("SELECT * FROM book")) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize("log_is_left", [False, True])
def test_a_wal_database_opens_in_a_read_only_folder(books, log_is_left):
    # Permissions do not bind root, so the reader gives that up.
    program = (
        "import os, sys, workbench as wb; wb.Database(sys.argv[2]); os.geteuid() or os.seteuid(65534); "
        "print(wb.Database(sys.argv[1]).fetch('SELECT count(*) FROM book').rows)"
    )
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(books.path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; DELETE FROM book WHERE book_id > 1")
        if not log_is_left:
            writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        copies = [shutil.copy(f"{books.path}{ending}", folder) for ending in ("", "-wal")[: 1 + log_is_left]]
        Path(folder).chmod(0o555)
        read = subprocess.run([sys.executable, "-c", program, copies[0], books.path], capture_output=True, text=True)
        assert read.stdout == "[(1,)]\n", read.stderr
        assert len(list(Path(folder).iterdir())) == len(copies)


def test_search_and_rtree_tables_are_read_without_their_shadows(make_database):
    db = make_database(
        """CREATE VIRTUAL TABLE memo USING fts5(body); CREATE VIRTUAL TABLE old USING fts4(body);
        CREATE VIRTUAL TABLE box USING rtree(id, low, high); CREATE TABLE memo_notes (n);
        INSERT INTO memo VALUES ('red fox'); INSERT INTO old VALUES ('red fox'); INSERT INTO box VALUES (1, 2, 3);"""
    )
    assert list(db.schema.names) == ["memo", "old", "box", "memo_notes"]
    sql = "SELECT id FROM box, memo, old WHERE low < 5 AND memo MATCH 'fox' AND old MATCH 'fox'"
    assert db.compile_error(sql) is None and db.fetch(sql).rows == [(1,)]
    for write in ("DELETE FROM box", "DELETE FROM box_node RETURNING *", "PRAGMA page_size = 512"):
        with pytest.raises(wb.QueryError, match="read-only"):
            db.run(write)


def test_any_thread_or_process_may_use_it(books):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: len(books.run("SELECT * FROM book")), range(20))) == {4}
    assert pickle.loads(pickle.dumps(books)).schema == books.schema


def test_keys_and_join_paths(make_database):
    db = make_database(
        """CREATE TABLE A (Id PRIMARY KEY); CREATE TABLE c (x, y, PRIMARY KEY (y, x));
        CREATE TABLE alone (z REFERENCES no);
        CREATE TABLE b (a REFERENCES a (ID), p, q, FOREIGN KEY (p, q) REFERENCES c);"""
    )
    keys = (ForeignKey(("a",), "A", ("Id",)), ForeignKey(("p", "q"), "c", ("y", "x")))
    assert db.schema.table("b").foreign_keys == keys
    assert [link.other for link in join_path(db.schema, ["A"], "c")] == ["b", "c"]
    assert join_path(db.schema, ["A"], "alone") is None


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Who lives in new york?", ["New York"]),
        ("Which Asian cats are there?", ["Asia", "cat"]),
        ("Show us the categories of O'Neil'); --", ["O'Neil"]),
        ("Who is in the US or 'York'?", ["York", "US"]),
    ],
)
def test_mentioned_values(make_database, question, values):
    stored = "('New York'), ('York'), ('Asia'), ('cat'), ('US'), ('the'), ('O''Neil'), (''), (NULL)"
    db = make_database(f"CREATE TABLE t (v TEXT); INSERT INTO t VALUES {stored}")
    assert [mention.value for mention in mentioned_values(db, question)] == values


def test_a_hidden_column_leaves_the_schema_with_its_keys(books):
    book = books.showing(["author", "book"], without=[("author", "author_id"), ("book", "year")]).schema.table("book")
    assert book.column_names == ["book_id", "title", "author_id"]
    assert book.foreign_keys == ()
    assert "year" not in book.definition
