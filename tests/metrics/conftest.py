import json

import pytest

import workbench as wb


@pytest.fixture
def make_dataset(books, tmp_path):
    """A data set on `books` with Spider's layout and fields. Lists of queries are dialogues."""

    def make(golds):
        folder = tmp_path / "set/database/books"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "books.sqlite").write_bytes(books.path.read_bytes())
        records = [
            {
                "database_id": "books",
                "interaction": [{"utterance": "?", "utterance_toks": [], "query": q} for q in gold],
            }
            if isinstance(gold, list)
            else {"db_id": "books", "question": "?", "question_toks": ["?"], "query": gold}
            for gold in golds
        ]
        (tmp_path / "set/dev.json").write_text(json.dumps(records))
        return wb.load_dataset(tmp_path / "set")

    return make


@pytest.fixture
def make_bird(books, tmp_path):
    """A data set in BIRD's layout, with a last question on a database that is absent."""

    def make(golds, name="bird-dev/dev.json"):
        path = tmp_path / name
        (path.parent / "dev_databases/books").mkdir(parents=True, exist_ok=True)
        (path.parent / "dev_databases/books/books.sqlite").write_bytes(books.path.read_bytes())
        levels = ["challenging", "simple"] * len(golds)
        records = [
            {
                "db_id": db_id,
                "question": f"Q{n}?",
                "evidence": "A hint.",
                "SQL": gold,
                "difficulty": levels[n],
                "odd": n % 2,
            }
            for n, (gold, db_id) in enumerate([*((gold, "books") for gold in golds), ("SELECT 1", "gone")])
        ]
        path.write_text(json.dumps(records))
        return wb.load_dataset(path)

    return make
