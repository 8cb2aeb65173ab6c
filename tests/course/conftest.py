import pytest
from typer.testing import CliRunner

import workbench as wb
from workbench.cli import app

LESSON = """
title = "Books"
database = "books.sqlite"

[[exercises]]
question = "Name the authors from Chile."
solution = "SELECT name FROM author WHERE country = 'Chile'"

[[exercises]]
question = "How many books are there?"
solution = "SELECT count(*) FROM book"
"""


@pytest.fixture
def write_lesson(books, tmp_path):
    """A lesson on `books`, with more text after its two exercises."""

    def write(more="", start=LESSON, **how):
        (tmp_path / "mine.toml").write_text(start + more, **{"encoding": "utf-8", **how})
        return tmp_path / "mine.toml"

    return write


@pytest.fixture
def lesson_command():
    """Runs `workbench lesson ...` in this process, and gives what it prints."""
    return lambda *arguments: CliRunner().invoke(app, ["lesson", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def lesson(write_lesson):
    return wb.Lesson(write_lesson())
