"""A database that the user's own process has open keeps its locks, whatever the workbench does with it."""

import hashlib
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import workbench as wb

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="only POSIX ties a lock to the process")
COUNT = "SELECT count(*) FROM t"


def in_another_process(path, sql):
    program = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.executescript(sys.argv[2]); db.close()"
    subprocess.run([sys.executable, "-S", "-c", program, path, sql], check=True)


def is_locked(path):
    program = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    return b"BlockingIOError" in subprocess.run([sys.executable, "-S", "-c", program, path], capture_output=True).stderr


@pytest.fixture
def live(tmp_path, request):
    """The path of a database in WAL mode, and the user's own connection to it."""
    path = tmp_path / getattr(request, "param", "live.sqlite")
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
        yield path, connection


@pytest.mark.parametrize("live", ["live.sqlite", "live.db", "live.sql", "live.duckdb"], indirect=True)
def test_a_run_loses_no_committed_row(live, tmp_path):
    path, own = live
    (tmp_path / "questions.csv").write_text(f"question,query\nHow many?,{COUNT}\n")
    (tmp_path / "predictions.txt").write_text(f"{COUNT}\n")
    wb.run_of_predictions(tmp_path / "predictions.txt", wb.load_dataset(tmp_path / "questions.csv", db=path))
    in_another_process(path, COUNT)
    own.execute("INSERT INTO t VALUES (2)")
    in_another_process(path, "INSERT INTO t VALUES (3)")
    own.execute("INSERT INTO t VALUES (4)")
    own.close()
    with closing(sqlite3.connect(path)) as fresh:
        assert fresh.execute("SELECT n FROM t ORDER BY n").fetchall() == [(1,), (2,), (3,), (4,)]


SLIPS = {
    "as a data set": lambda path, db: wb.load_dataset(path),
    "as predictions": lambda path, db: wb.score("teaching", path),
    "as a run": lambda path, db: wb.load_run(path),
    "as a lesson": lambda path, db: wb.Lesson(path),
    "as a class's answers": lambda path, db: wb.Lesson(1).grade(path),
    "as a conversation": lambda path, db: wb.Conversation.open(path),
    "saved over by a conversation": lambda path, db: wb.Conversation(db).save(path),
    "saved over by a proof": lambda path, db: wb.counterexample(COUNT, "SELECT 1", db).save(path),
    "written over": lambda path, db: wb.files.write_text(path, "text"),
}


@pytest.mark.parametrize("ending", ["", "-shm"])
@pytest.mark.parametrize("slip", SLIPS)
def test_a_database_given_for_another_file_is_refused_and_stays_locked(live, slip, ending):
    path = Path(f"{live[0]}{ending}")
    with pytest.raises(wb.WorkbenchError):
        SLIPS[slip](path, wb.Database(live[0]))
    assert is_locked(path)


def test_a_side_file_is_not_opened_as_a_database(live):
    with pytest.raises(wb.WorkbenchError, match=r"side file of the database live\.sqlite"):
        wb.Database(f"{live[0]}-shm")
    assert is_locked(f"{live[0]}-shm")


def test_the_fingerprint_is_that_which_stored_runs_hold(books):
    assert books.fingerprint() == hashlib.sha256(books.path.read_bytes()).digest()


@pytest.mark.parametrize("name", ["live.duckdb", "live.db", "live.sqlite"])
def test_a_duckdb_writer_keeps_its_lock(tmp_path, name):
    path = tmp_path / name
    duckdb.connect(path).close()
    db = wb.Database(path)
    (tmp_path / "other name").hardlink_to(path)
    with duckdb.connect(tmp_path / "other name"):
        db.fingerprint()
        with pytest.raises(wb.WorkbenchError, match="another connection"):
            wb.Database(path)
        with pytest.raises(wb.WorkbenchError, match="will not be overwritten"):
            wb.files.write_text(path, "text")
        assert is_locked(path)


def test_a_duckdb_reader_keeps_its_lock_until_it_closes(make_on):
    db = make_on("duckdb", "CREATE TABLE t (n INT)")
    with duckdb.connect(db.path, read_only=True):
        assert db.fetch(COUNT).rows == [(0,)]
        assert is_locked(db.path)
    assert not is_locked(db.path)
