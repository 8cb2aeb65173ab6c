import json

import pytest

import workbench as wb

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
def make_dataset(books, tmp_path):
    """A data set on `books` in Spider's layout. Lists of queries are dialogues."""

    def make(golds):
        folder = tmp_path / "set/database/books"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "books.sqlite").write_bytes(books.path.read_bytes())
        records = [
            {"database_id": "books", "interaction": [{"utterance": "?", "query": sql} for sql in gold]}
            if isinstance(gold, list)
            else {"db_id": "books", "question": "?", "query": gold}
            for gold in golds
        ]
        (tmp_path / "set/dev.json").write_text(json.dumps(records))
        return wb.load_dataset(tmp_path / "set")

    return make
