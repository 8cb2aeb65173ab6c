"""A full disk, a locked database, an interrupt, a read-only home and a poor console."""

import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import pytest

import workbench as wb
from tests.fakes import Scripted, chat_chunks
from tests.runs import scripted
from workbench.datasets.own import save_example

WORKBENCH = [sys.executable, "-m", "workbench"]


@contextmanager
def full_disk():
    """No file can grow past a few bytes."""
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_leaves_the_older_file_whole(tmp_path, books):
    run = wb.run_questions(sample=2, model=scripted.Scripted(), dataset=scripted.DATA)
    conversation = wb.Conversation(books, Scripted("SELECT 1"))
    writers = {
        "run.json": run.export,
        "predictions.txt": run.save_predictions,
        "my_questions.json": lambda path: save_example(path, f"Is it {time.time()}?", "SELECT 1", books),
        "talk.json": conversation.save,
    }
    folder = tmp_path / "files"
    for name, write in writers.items():
        write(folder / name)
        before = (folder / name).read_bytes()
        with pytest.raises(wb.WorkbenchError, match="cannot be written"), full_disk():
            write(folder / name)
        assert (folder / name).read_bytes() == before
    assert {file.name for file in folder.iterdir()} == set(writers)


@pytest.mark.slow
def test_a_locked_database_is_a_failure_that_is_tried_again(books, tmp_path):
    (tmp_path / "own.csv").write_text("question,sql\nHow many?,SELECT count(*) FROM book\n")
    data = wb.load_dataset(tmp_path / "own.csv", db=books)
    with closing(sqlite3.connect(books.path, isolation_level=None)) as writer:

        class Locking(Scripted):
            def complete(self, request, watch):
                writer.execute("ROLLBACK" if self.requests else "BEGIN EXCLUSIVE")
                return super().complete(request, watch)

        seen = []
        model = Locking("SELECT count(*) FROM book")
        run = wb.run_questions(data, method="standard", model=model, on_progress=seen.append)
    assert run.results[0].verdicts["ex"] == 1 and [each.failed for each in seen] == [0, 1, 0]


@pytest.mark.slow
def test_an_interrupt_does_not_wait_for_a_slow_server(server):
    hanging, released = threading.Semaphore(0), threading.Event()

    def respond(body):
        if len(server.bodies) > 8:
            hanging.release()
            released.wait()
        return 200, chat_chunks("SELECT 1")

    server.respond = respond
    arguments = ["run", "--dataset", "teaching", "--model", "openai:m", "--workers", "8"]
    with subprocess.Popen([*WORKBENCH, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert all(hanging.acquire(timeout=60) for _ in range(8))
            process.send_signal(signal.SIGINT)
            assert process.wait(30) != 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
            released.set()
    assert 1 <= wb.list_runs()["done"].sum() <= 8


def test_replies_under_way_at_stop_are_not_asked_for_again(server):
    watch = wb.Watch()

    def respond(body):
        if len(server.bodies) == 10:
            watch.stop.set()
        time.sleep(0.2)
        return 200, chat_chunks("SELECT 1")

    server.respond = respond
    sweep = wb.Sweep("teaching", sample=24, model="openai:m")
    (stopped,) = sweep.run(8, watch=watch).runs()
    assert not (stopped and stopped.complete)
    assert sweep.run(8).runs()[0].complete and len(server.bodies) == 24


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["run", "--dataset", "teaching"], ["run", "list"], ["sql", "SELECT 1", "--db", "rows.csv"]]
)
def test_a_home_that_cannot_be_written_is_named_in_one_line(arguments, command, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # not even root can make a folder in a file
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "file" / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.csv").write_text("a\n1\n")
    done = command(*arguments)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and str(tmp_path / "file") in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_console_that_lacks_letters_still_gets_the_output(encoding, books, tmp_path):
    (tmp_path / "idea.py").write_text("def mine(task, model): return \"SELECT 'Łódź'\"", encoding="utf-8")

    def printed(*arguments):
        return subprocess.check_output([*WORKBENCH, *arguments], env={**os.environ, "PYTHONIOENCODING": encoding})

    assert printed("sql", "SELECT 'Łódź' AS city", "--db", books.path).decode() == "city\nŁódź\n"
    assert b"--dataset" in printed("run", "--help")
    answer = printed("ask", "Where?", "--db", books.path, "--method", f"{tmp_path}/idea.py:mine", "--json")
    assert json.loads(answer)["sql"] == "SELECT 'Łódź'"
