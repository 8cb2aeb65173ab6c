"""Noticing that a database has been written to, on every engine."""

import shutil
import sqlite3
from contextlib import closing, suppress

import duckdb
import pytest

import workbench as wb
from workbench.errors import DatabaseBusy, DatabaseError

ROWS = "INSERT INTO t VALUES (1), (2)"
SCRIPT = f"CREATE TABLE t (n INT); {ROWS}"


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", "mysql"])
def db(request, make_on):
    return make_on(request.param, SCRIPT)


@pytest.fixture
def write(request, db):
    def run(sql):
        if db.dialect.name == "MySQL":
            request.getfixturevalue("mariadb").run(sql, db.name)
        elif db.dialect.name == "PostgreSQL":
            with request.getfixturevalue("postgres").connect(db.name) as connection:
                connection.execute(sql)
        else:
            with closing(sqlite3.connect(db.path, isolation_level=None) if db.file else duckdb.connect(db.path)) as own:
                own.execute(sql)

    return run


def test_reading_leaves_the_stamp_as_it_is(db):
    db.fingerprint()
    before = db.stamp()
    db.run("SELECT n, count(*) FROM t GROUP BY n ORDER BY 2")
    assert db.stamp() == before


def test_rows_that_are_deleted_and_restored_change_the_stamp(db, write):
    stamp, fingerprint = db.stamp(), db.fingerprint()
    write("DELETE FROM t")
    assert db.fingerprint() != fingerprint
    write(ROWS)
    assert db.stamp() != stamp
    assert db.refreshed().fetch("SELECT count(*) FROM t").rows == [(2,)]


@pytest.mark.parametrize("db", ["postgresql", "mysql"], indirect=True)
def test_a_servers_fingerprint_comes_back_with_its_rows(db, write):
    before = db.fingerprint()
    write("TRUNCATE t")
    assert db.fingerprint() != before
    write(ROWS)
    assert db.refreshed().fingerprint() == before


@pytest.mark.parametrize("storage", ["InnoDB", "MyISAM"])
def test_a_write_on_mysql_counts_when_it_is_committed(mariadb, storage):
    db = wb.Database(mariadb.address(mariadb.create(f"CREATE TABLE t (n INT) ENGINE = {storage}"), "reader"))
    before = db.fingerprint()
    with mariadb.connect(db.name) as writer:
        writer.begin()
        writer.query(ROWS)
        db.fingerprint()
        writer.query("SET autocommit = 0")
        writer.query("SET autocommit = 1")  # commits, and is no counted statement
    assert db.fingerprint() != before


@pytest.mark.parametrize("db", ["sqlite", "duckdb"], indirect=True)
def test_a_change_is_opened_once(db, write):
    write("CREATE TABLE extra (n INT)")
    assert "extra" in db.refreshed().schema.names
    assert db.refreshed() is db.refreshed()


@pytest.mark.parametrize("db", ["sqlite", "duckdb"], indirect=True)
@pytest.mark.parametrize("size", [0, 50, 5000])
def test_a_file_that_is_overwritten_with_itself(db, size):
    content, stamp, fingerprint = db.path.read_bytes(), db.stamp(), db.fingerprint()
    db.path.write_bytes(content[:size])
    assert db.fingerprint() != fingerprint
    with suppress(DatabaseError):
        assert db.refreshed() is not db
    db.path.write_bytes(content)
    assert db.stamp() != stamp
    assert db.refreshed().fingerprint() == fingerprint


def test_a_file_that_is_cut_short_is_no_verdict(make_database):
    db = make_database("CREATE TABLE t AS SELECT zeroblob(50000) AS body")
    db.path.write_bytes(db.path.read_bytes()[:10000])
    with pytest.raises(DatabaseBusy, match="damaged"):
        db.run("SELECT body FROM t")


def test_a_folder_that_has_gone_raises_our_own_error(tmp_path):
    (folder := tmp_path / "tables").mkdir()
    (folder / "t.csv").write_text("who,n\nana,1\n")
    db = wb.Database(folder)
    shutil.rmtree(folder)
    with pytest.raises(DatabaseError):
        db.refreshed()
