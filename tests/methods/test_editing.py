"""`answer.edit`, and what each step stands for in the SQL."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import SMALL_MODEL, Scripted, chat_chunks
from workbench.methods.carrying import Change, merged

TITLE, YEAR, NAME = ("book", "title"), ("book", "year"), ("author", "name")
STEPS = [
    wb.Step("List the titles of the books.", [TITLE]),
    wb.Step("List the titles of the books from 2011.", [YEAR]),
    wb.Step("List the titles of the books from 2011, in reverse order."),
]
SQL = "SELECT title FROM book WHERE year = 2011 ORDER BY title DESC"
OF_2005 = SQL.replace("2011", "2005")


def answered(db, *later_replies, steps=STEPS, sql=SQL, question="", method="grounded", **more):
    """An answer with these steps, whose model gives `later_replies` from then on."""
    model = Scripted(sql, *later_replies, **more)
    steps = tuple(wb.Step(each) if isinstance(each, str) else each for each in steps)
    return replace(wb.ask(question or steps[-1].question, db, method, model), steps=steps, sql=sql), model


def texts(answer):
    return [step.question for step in answer.steps]


def target(request):
    return request.prompt.rpartition("### SQLite")[2]


@pytest.mark.parametrize("as_given", [str, wb.Step, lambda text: replace(STEPS[1], question=text)])
@pytest.mark.parametrize("method", ["grounded", "qdecomp", "qdecomp_intercol", "cot"])
def test_a_rewording_reaches_the_later_steps_and_the_question_with_no_call(books, method, as_given):
    answer, model = answered(books, OF_2005, method=method)
    edited = answer.edit([STEPS[0], as_given("List the titles of the books from 2005."), STEPS[2]])
    assert edited.question == "List the titles of the books from 2005, in reverse order."
    assert texts(edited) == [STEPS[0].question, "List the titles of the books from 2005.", edited.question]
    assert [step.columns for step in edited.steps] == [step.columns for step in STEPS]
    assert (edited.sql, edited.problems) == (OF_2005, [])
    assert len(edited.calls) == 1
    assert "2011" not in target(model.requests[-1])


@pytest.mark.parametrize(
    ("steps", "question"),
    [
        (STEPS[:2], "List the titles of the books from 2011."),
        (STEPS[::2], "List the titles of the books, in reverse order."),
        (STEPS[:1], "List the titles of the books."),
        (
            ["List the titles and years of the books.", STEPS[1], "List the titles of the books from 2005, in order."],
            "List the titles and years of the books from 2005, in order.",
        ),
        (
            [STEPS[0], "List the titles of the books from 2005.", "Give the titles of 2005, last first."],
            "Give the titles of 2005, last first.",
        ),
        (
            [*STEPS[:2], "List the titles of the books from 2011 by Ana.", STEPS[2]],
            "List the titles of the books from 2011 by Ana, in reverse order.",
        ),
        (
            [*STEPS, "List the titles of the books from 2011, in reverse order, each once."],
            "List the titles of the books from 2011, in reverse order, each once.",
        ),
        (["List the titles of the books from 2005.", STEPS[0], STEPS[2]], STEPS[2].question.replace("2011", "2005")),
        ([STEPS[2], STEPS[0], STEPS[1]], STEPS[2].question),
    ],
)
def test_what_the_question_becomes_and_the_users_words_stay(books, steps, question):
    answer, model = answered(books, "SELECT title FROM book")
    edited = answer.edit(steps)
    assert edited.question == question
    assert all(texts(edited)[at] == step for at, step in enumerate(steps) if isinstance(step, str))
    assert len(edited.steps) == len(steps)
    assert f"### Question: {question}\n" in model.requests[1].prompt


def test_the_first_of_two_conditions_can_be_taken_out(books):
    steps = ["List the books that Ana wrote.", "List the books that Ana wrote and are from 2011."]
    edited = answered(books, steps=steps)[0].edit(["List the books.", steps[1]])
    assert edited.question == "List the books that are from 2011."


def test_a_rewrite_that_loses_the_rest_of_the_question_is_not_taken(books):
    steps = ["Find the authors from Chile.", "Name the Chilean authors of books from 2011."]
    edited = answered(books, "Name the authors from Peru.", SQL, steps=steps)[0].edit(
        ["Find those from Peru.", steps[1]]
    )
    assert "2011" in edited.question
    assert "did not carry" in edited.problems[0]


def test_the_model_rewrites_what_stands_in_other_words(books):
    steps = ["Find the authors from Chile.", "Name the Chilean authors."]
    new_sql = "SELECT name FROM author WHERE country = 'Peru'"
    answer, model = answered(
        books, "New question: Name the Peruvian authors.", new_sql, steps=steps, sql=new_sql.replace("Peru", "Chile")
    )
    edited = answer.edit(["Find the authors from Peru.", steps[1]])
    assert texts(edited) == ["Find the authors from Peru.", "Name the Peruvian authors."]
    assert (edited.question, edited.sql, edited.problems) == ("Name the Peruvian authors.", new_sql, [])
    assert model.requests[1].prompt.endswith("Step after: Find the authors from Peru.\nNew question:")
    assert [each.stage for each in edited.exchanges] == ["edit", "draft"]


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([STEPS[0], "List the titles of the books from 2005.", STEPS[2]], "still tests for 2011"),
        ([STEPS[0], "List the titles of the books from 2005.", STEPS[2]], "lacks 2005"),
        (["List the titles of the books by Ana.", *STEPS[1:]], "lacks 'Ana'"),
        (["List the titles of the long books.", *STEPS[1:]], "same as before"),
        (["Count them.", *STEPS[1:]], "did not carry an edit into the question"),
        ([STEPS[0], wb.Step(STEPS[1].question), STEPS[2]], "still uses book.year"),
        ([wb.Step(STEPS[0].question, [TITLE, ("AUTHOR", "Name")]), *STEPS[1:]], "does not use author.name"),
        ([wb.Step(STEPS[0].question, [TITLE, ("book", "nope")]), *STEPS[1:]], "does not use book.nope"),
    ],
)
def test_an_edit_that_does_not_reach_the_sql_is_said(books, steps, said):
    edited = answered(books)[0].edit(steps)
    assert edited.sql == SQL
    assert any(said in problem for problem in edited.problems)


def test_an_unmet_edit_goes_back_to_the_model_once(books):
    answer, model = answered(books, SQL, OF_2005)
    edited = answer.edit([STEPS[0], "List the titles of the books from 2005.", STEPS[2]])
    assert (edited.sql, edited.problems) == (OF_2005, [])
    assert "must not test for 2011" in model.requests[-1].prompt
    assert [each.kind for each in edited.interventions] == ["edit"]


def test_a_reworded_step_loses_the_columns_that_it_no_longer_needs_and_gains_others(books):
    answer, _ = answered(books, "SELECT title FROM book WHERE author_id = 1 ORDER BY title DESC")
    edited = answer.edit([STEPS[0], replace(STEPS[1], question="List the titles of the books of author 1."), STEPS[2]])
    assert edited.steps[1].columns == (("book", "author_id"),)


def test_steps_made_from_their_texts_alone_remove_no_column(books):
    answer, _ = answered(books, OF_2005)
    edited = answer.edit([wb.Step(step.question.replace("2011", "2005")) for step in STEPS])
    assert (edited.sql, edited.problems) == (OF_2005, [])


def test_an_edit_can_be_edited_and_can_leave_the_later_steps_to_the_model(books):
    answer, model = answered(books, OF_2005, f"3. Sort them.\n{SQL.replace('2011', '1999')}")
    first = answer.edit([STEPS[0], "List the titles of the books from 2005.", STEPS[2]])
    second = first.edit([STEPS[0], "List the titles of the books from 1999.", first.steps[2]], upto=2)
    assert second.question == "List the titles of the books from 1999, in reverse order."
    assert texts(second)[1:] == ["List the titles of the books from 1999.", "Sort them."]
    assert model.requests[-1].prompt.endswith("2. List the titles of the books from 1999.\n")


def test_least_to_most_solves_the_edited_steps(books):
    replies = ["SELECT title FROM book", "SELECT title FROM book WHERE year = 2005", OF_2005]
    answer, model = answered(books, method="least_to_most")
    model.replies, model.requests = list(map(wb.Reply, replies)), []
    edited = answer.edit([STEPS[0], "List the titles of the books from 2005.", STEPS[2]])
    assert [step.sql for step in edited.steps] == replies
    assert edited.sql == OF_2005


def test_a_users_method_that_ignores_the_steps_follows_through_the_question(books):
    def mine(task, model):
        year = "".join(filter(str.isdigit, task.question))
        return [f"Find the books from {year}.", "Count them."], f"SELECT count(*) FROM book WHERE year = {year}"

    answer = wb.ask("How many books from 2011 are there?", books, mine, Scripted("no call is made"))
    edited = answer.edit(["Find the books from 2005.", answer.steps[1]])
    assert texts(edited) == ["Find the books from 2005.", "Count them."]
    assert edited.sql == "SELECT count(*) FROM book WHERE year = 2005"
    assert edited.calls == ()


def test_a_server_is_told_to_rewrite_and_then_answers(books, server):
    replies = iter([f"1. Find the new books.\n2. Name the latest.\n{SQL}", "Name the earliest.", OF_2005])
    server.respond = lambda body: (200, chat_chunks(next(replies)))
    answer = wb.ask("Name the latest.", books, model="openai:any")
    edited = answer.edit(["Find the old books.", answer.steps[1]])
    assert (edited.question, edited.sql) == ("Name the earliest.", OF_2005)
    assert "new question alone" in str(server.bodies[1]["messages"])


@pytest.mark.parametrize(
    ("steps", "words"), [([], "no steps"), ("One.", "list of steps"), ([" "], "Step 1 is empty"), ([7], "is text")]
)
def test_bad_steps_are_refused(books, steps, words):
    with pytest.raises(wb.WorkbenchError, match=words):
        answered(books)[0].edit(steps)


def test_a_method_without_steps_has_none_to_edit(books):
    with pytest.raises(wb.WorkbenchError, match="no steps to edit"):
        wb.ask("Who?", books, "standard", Scripted(SQL)).edit(["One."])


@pytest.mark.live
def test_a_local_model_is_held_to_the_columns_even_if_its_method_is_not(books):
    steps = [wb.Step("List the books.", [TITLE, YEAR])]

    def stubborn(task, model):
        model(f"{task.schema}### Question: {task.question}\n", max_tokens=1)
        return steps, "SELECT title, year FROM book"

    answer = wb.ask("List the books.", books, stubborn, f"hf:{SMALL_MODEL}")
    edited = answer.edit([wb.Step("List the books.", [TITLE, NAME])])
    (used,) = wb.intercol([edited.sql], books)
    assert NAME in used
    assert YEAR not in used or "*" in edited.sql


words = st.lists(st.sampled_from("red books of the year 2011 by Ana in Peru".split()), min_size=1, max_size=6)


@given(words, words, words)
def test_a_merge_of_a_step_that_another_begins_with_keeps_the_rest(old, new, rest):
    old, new, rest = (" ".join(each) for each in (old, new, ["then", *(word * 2 for word in rest)]))
    assert merged(f"List {old} {rest}.", Change(f"List {old}.", f"List {new}.")) in (None, f"List {new} {rest}.")


@pytest.mark.parametrize(
    ("steps", "sql", "partial"),
    [
        (STEPS, SQL, ["SELECT title FROM book", "SELECT title FROM book WHERE year = 2011"]),
        (
            ["What is the average year of the books?", "List the titles of the books later than the average year."],
            "SELECT title FROM book WHERE year > (SELECT avg(year) FROM book)",
            ["SELECT avg(year) FROM book"],
        ),
        (
            ["Find the authors of Echo.", "Find the authors of Dust.", "Find the authors of both Dust and Echo."],
            "SELECT author_id FROM book WHERE title = 'Dust' INTERSECT SELECT author_id FROM book WHERE title = 'Echo'",
            [f"SELECT author_id FROM book WHERE title = '{title}'" for title in ("Echo", "Dust")],
        ),
        (
            ["Show the names of the authors.", "Show the names of the authors with the most books."],
            "SELECT name FROM author JOIN book ON author.author_id = book.author_id GROUP BY name "
            "ORDER BY count(*) DESC LIMIT 1",
            ["SELECT name FROM author"],
        ),
    ],
)
def test_each_step_has_the_part_of_the_query_that_it_asks_for(books, steps, sql, partial):
    answer, _ = answered(books, steps=steps, sql=sql)
    assert [query.sql for query in answer.step_queries] == [*partial, sql]


def test_each_step_points_at_what_it_adds(books):
    marked = [[SQL[slice(*span)] for span in query.spans] for query in answered(books)[0].step_queries]
    assert marked == [["title", "book"], ["year = 2011"], ["title DESC"]]


def test_a_step_shows_where_its_columns_and_the_querys_differ(books):
    answer, _ = answered(books, steps=[wb.Step(STEPS[0].question, [TITLE, NAME]), STEPS[1].question, STEPS[2]])
    assert [(query.unused, query.unlisted) for query in answer.step_queries] == [((NAME,), ()), ((), (YEAR,)), ((), ())]
    assert "not in the SQL" in answer._repr_html_()
    assert "not listed" in answer._repr_html_()


def test_a_query_that_does_not_compile_is_not_cut(books):
    answer, _ = answered(books, sql="SELECT nope FROM book")
    assert [query.sql for query in answer.step_queries] == [None] * 3
