import pytest

import workbench as wb
from workbench.annotation.steps import Step
from workbench.diagnosis.propagation import first_departure

GOLD = "SELECT T1.title FROM book AS T1 JOIN author AS T2 ON T1.author_id = T2.author_id WHERE T2.country = 'Chile'"
WRONG = GOLD.replace("T2.country", "T2.name")
TITLE, KEY, COUNTRY = ("book", "title"), ("book", "author_id"), ("author", "country")


def with_columns(*columns):
    texts = ["List the titles.", "List the titles by authors from Chile.", "List them all."]
    return [Step(text, pairs) for text, pairs in zip(texts, columns, strict=False)]


def with_sql(*queries):
    return [Step("A step.", sql=sql) for sql in queries]


@pytest.mark.parametrize(
    ("steps", "step", "basis", "words"),
    [
        (with_columns([TITLE], [KEY, ("author", "name")]), 1, "columns", "author.name, which the gold does not use"),
        (with_columns([TITLE], [KEY, ("author", "name")]), 1, "columns", "The final SQL carries that on"),
        (with_columns([TITLE, ("book", "year")], [KEY, COUNTRY]), 0, "columns", "does not carry that on"),
        (with_columns([("book", "name")], [KEY, COUNTRY]), 0, "columns", "the database does not have"),
        (with_columns([TITLE], [KEY], [KEY]), 1, "columns", "leaves out author.country"),
        (with_columns([TITLE], [KEY], [KEY]), 1, "columns", "lacks it too"),
        (with_columns([("book", "name")], [KEY, COUNTRY]), 0, "columns", "does not carry that on"),
        (with_columns([TITLE], [COUNTRY], [COUNTRY]), 2, "columns", "leaves out book.author_id"),
        (with_columns([("BOOK", "Title")], [KEY, COUNTRY]), None, "columns", "came in writing the SQL"),
        (with_sql("SELECT name FROM author", WRONG), 0, "sql", "uses author.name"),
        (with_sql("SELECT title FROM book", "SELECT nope", WRONG), 1, "sql", "no such column: nope"),
        (with_sql("SELECT title FROM book", GOLD.replace("Chile", "chile"), WRONG), 1, "sql", "with 'chile'"),
        (with_sql("SELECT title FROM book", GOLD + " LIMIT 1"), 1, "sql", "gives another result"),
        (with_sql(None, "SELECT name FROM author", None), 1, "sql", "uses author.name"),
        (with_sql("SELECT title FROM book", GOLD), None, "sql", "keeps to the gold"),
        (
            [Step("Take the books of each year."), Step("Keep authors whose name is Chile.")],
            1,
            "words",
            "mentions name",
        ),
        ([Step("List the titles of books.")], None, "words", "cannot be located"),
        ([], None, "none", "no steps"),
    ],
)
def test_the_first_step_that_leaves_the_gold(books, steps, step, basis, words):
    found = first_departure(steps, GOLD, WRONG, books)
    assert (found.step, found.basis) == (step, basis)
    assert words in found.explanation


def test_one_column_may_stand_for_a_star(books):
    gold = "SELECT count(*) FROM book"
    assert first_departure([Step("Count.", [TITLE])], gold, None, books).step is None
    found = first_departure([Step("Count.", [("book", "year"), TITLE])], gold, "SELECT count(year) FROM book", books)
    assert found.stray == (("book", "year"),)


def test_a_gold_that_cannot_be_parsed_is_said_so(books):
    assert "cannot be analysed" in first_departure([Step("Go.")], "SELECT )", None, books).explanation


def test_the_annotated_steps_never_leave_their_own_gold():
    train = wb.load_dataset("teaching", "train")
    for example in train:
        db = train.database(example.db_id)
        annotated = wb.intercol([step.sql for step in example.steps], db)
        steps = [Step(step.question, pairs) for step, pairs in zip(example.steps, annotated, strict=True)]
        assert first_departure(steps, example.sql, example.sql, db).step is None, example.question
