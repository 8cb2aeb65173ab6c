import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

import workbench as wb
from tests.fakes import ScriptedServer

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """A background job ignores Ctrl-C, and so would each process that a test starts and interrupts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever reads a benchmark or starts a process is slow, without having to say so."""
    for item in items:
        if {"shared", "command"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads the user's settings or touches the user's folder."""
    for name in [name for name in os.environ if name.startswith(("WORKBENCH_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WORKBENCH_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "datasets").is_dir():
        pytest.skip("needs the benchmark data and reference results in ../shared")
    return SHARED


@pytest.fixture
def make_database(tmp_path):
    def make(script, name="test.sqlite"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return wb.Database(tmp_path / name)

    return make


@pytest.fixture
def books(make_database):
    return make_database(
        """
        CREATE TABLE author (author_id INTEGER PRIMARY KEY, name TEXT, country TEXT);
        CREATE TABLE book (book_id INTEGER PRIMARY KEY, title TEXT, author_id INTEGER REFERENCES author, year INTEGER);
        INSERT INTO author VALUES (1, 'Ana', 'Chile'), (2, 'Bo', 'Chile'), (3, 'Cy', 'Peru');
        INSERT INTO book VALUES (1, 'Dust', 1, 2011), (2, 'Echo', 1, 2011), (3, 'Fern', 2, 2005), (4, 'Gale', 3, NULL);
        """,
        "books.sqlite",
    )


# Constraints, kinds of table and names that a user's database may have and Spider's do not.
AWKWARD = """
CREATE TABLE "order" ("the id" TEXT PRIMARY KEY, "a""b" BLOB, total REAL CHECK (total > 0), twice AS (total * 2));
CREATE TABLE line (o TEXT NOT NULL REFERENCES "order", n INT, note TEXT COLLATE NOCASE UNIQUE, PRIMARY KEY (o, n))
    WITHOUT ROWID;
CREATE TABLE part (o TEXT, n INT, weight INT NOT NULL, FOREIGN KEY (o, n) REFERENCES line) STRICT;
CREATE TABLE staff (id INTEGER PRIMARY KEY AUTOINCREMENT, boss REFERENCES staff, team INT REFERENCES team, pay INT);
CREATE TABLE team (id INTEGER PRIMARY KEY, head INT REFERENCES staff -- a cycle
);
CREATE VIEW heavy AS SELECT * FROM part WHERE weight > 5;
CREATE VIRTUAL TABLE memo USING fts5(body);
INSERT INTO "order" VALUES ('A1', x'00ff', 2.5), ('it''s', x'01', 9e999);
INSERT INTO line VALUES ('A1', 1, 'x');
INSERT INTO part VALUES ('A1', 1, 7);
INSERT INTO staff VALUES (1, NULL, NULL, 10);
"""


@pytest.fixture
def awkward(make_database):
    return make_database(AWKWARD, "awkward.sqlite")


@pytest.fixture
def command():
    """Runs `workbench ...` in a process of its own."""

    def run(*arguments):
        return subprocess.run([sys.executable, "-m", "workbench", *map(str, arguments)], capture_output=True, text=True)

    return run


@pytest.fixture
def server(monkeypatch):
    """A scripted OpenAI-compatible server on loopback, which `openai:` models are pointed at."""
    with ScriptedServer() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789-never-stored")
        yield scripted
        scripted.shutdown()


@pytest.fixture
def no_live_model(monkeypatch):
    """Fails a test that needs a reply which is not recorded, before gigabytes are downloaded for it."""

    def refuse(self, request, watch):
        pytest.fail(f"No recorded reply; run benchmarks/recordings.py. The prompt ends: {request.prompt[-300:]}")

    monkeypatch.setattr("workbench.models.local.model.LocalModel.complete", refuse)
