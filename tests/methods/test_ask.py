import subprocess
import sys

import pytest

import workbench as wb
from benchmarks.recordings import bundled_answers
from tests.fakes import PROMPTING, Scripted, chat_chunks
from workbench.models import load_model

QUESTION = "List the titles of books from 2011."
STEPS = (
    f"1. List the titles of books.\nSQL table (column): book (title)\n2. {QUESTION}\nSQL table (column): book (year)\n"
)
SQL = "SELECT title FROM book WHERE year = 2011"
REPLY = f"{STEPS}# Thus, the answer for the question is: {QUESTION}\n{SQL}"
TARGET = f"""### SQLite SQL tables, with their properties:
#
# author (author_id, name, country)
# book (book_id, title, author_id, year)
#
### Question: {QUESTION}
"""


def test_the_papers_layout(books):
    answer = wb.ask(QUESTION, books, "qdecomp_intercol", Scripted(REPLY), shots=2)
    assert answer.prompt.endswith(f"\n\n{TARGET}decompose the question\n")
    assert answer.prompt.count("# Thus, the answer for the question is:") == 2
    assert answer.steps == (
        wb.Step("List the titles of books.", [("book", "title")]),
        wb.Step(QUESTION, [("book", "year")]),
    )
    assert (answer.sql, answer.reply, answer.problems) == (SQL, REPLY, [])


@pytest.mark.parametrize("method", PROMPTING)
@pytest.mark.parametrize("schema_format", ["api_docs", "create_table"])
@pytest.mark.parametrize("shots", [0, 1, 48])
def test_every_method_format_and_count(books, method, schema_format, shots):
    model = Scripted(REPLY)
    assert wb.ask(QUESTION, books, method, model, shots, schema_format).sql == SQL
    prompt = model.requests[0].prompt
    assert prompt.count("### Question:") == shots + 1
    assert ("SQL table (column)" in prompt) == (method in ("qdecomp_intercol", "grounded"))
    assert ("Let's think step by step." in prompt) == (method == "cot")
    assert ("3\tFern\t2\t2005\n*/" in prompt) == (schema_format == "create_table")
    assert "Gale" not in prompt


def test_least_to_most_shows_each_call_the_earlier_sql(books):
    model = Scripted("1. List the titles of books.\n2. Something else.", "SELECT title FROM book", "No idea.", SQL)
    answer = wb.ask(QUESTION, books, "least_to_most", model)
    assert [(step.question, step.sql) for step in answer.steps] == [
        ("List the titles of books.", "SELECT title FROM book"),
        ("Something else.", None),
        (QUESTION, SQL),
    ]
    assert model.requests[2].prompt.endswith("books.\nSELECT title FROM book\n### Question: Something else.\n")


def test_demonstrations_are_seeded_and_from_other_databases():
    pool = wb.load_dataset("teaching", "train")
    db = pool.database(pool[0].db_id)
    first, again, other = (wb.ask("Who?", db, model=Scripted(""), shots=8, seed=seed) for seed in (1, 1, 2))
    assert first.prompt == again.prompt != other.prompt
    assert db.name not in {example.db.name for example in first.demonstrations}


def test_continuing_keeps_the_steps_word_for_word(books):
    model = Scripted(REPLY, f"2. The rest.\n{SQL}")
    edited = wb.Step("Name  the books!", [("book", "nonsense")])
    revised = wb.ask(QUESTION, books, model=model).revise([edited])
    assert revised.prompt.endswith(
        f"{QUESTION}\ndecompose the question\n1. Name  the books!\nSQL table (column): book (nonsense)\n"
    )
    assert revised.steps == (edited, wb.Step("The rest."))


@pytest.mark.parametrize("method", PROMPTING)
def test_final_steps_leave_no_trace_of_the_question(books, method):
    model = Scripted(REPLY)
    answer = wb.ask(QUESTION, books, method, model)
    asked = len(model.requests)
    revised = answer.revise([wb.Step("List the titles of books.")], final=True)
    (request,) = model.requests[asked:]
    assert "from 2011" not in request.prompt + request.grammar
    assert "### Question: List the titles of books.\n" in request.prompt
    assert len(revised.steps) == (method != "standard")


def test_a_chat_model_that_restates_the_steps_does_not_change_them(books, server):
    server.respond = lambda body: (200, chat_chunks(f"Sure:\n\n{REPLY}"))
    answer = wb.ask(QUESTION, books, model="openai:m")
    mine = wb.Step("My own first step.")
    assert answer.revise([mine]).steps == (mine, answer.steps[1])
    assert server.bodies[-1]["messages"][-1]["content"].endswith("1. My own first step.")
    assert answer.revise([mine], final=True).steps == (mine,)


def test_a_reply_without_steps_or_sql_says_so(books):
    answer = wb.ask(QUESTION, books, model=Scripted(wb.Reply("I cannot", cut_off=True)))
    assert (answer.steps, answer.sql) == ((), None)
    assert [problem.split()[-1] for problem in answer.problems] == ["limit.", "steps.", "SQL."]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"question": " \n"}, "question is empty"),
        ({"question": "x" * 20_000}, "limit is 10,000"),
        ({"method": "qdecomp+"}, "not a method"),
        ({"schema_format": "ddl"}, "not a schema format"),
        ({"shots": -1}, "shots cannot be -1"),
        ({"shots": 49}, "only 48"),
        ({"model": "gpt-4"}, "openai:<name>"),
        ({"method": "qdecomp", "switches": {"values": False}}, "as published"),
        ({"method": "grounded", "switches": {"value": False}}, "not a switch"),
        ({"db": None}, "Expected a Database"),
    ],
)
def test_bad_arguments_name_their_cause(books, arguments, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.ask(**{"question": QUESTION, "db": books, "model": Scripted(""), **arguments})


@pytest.mark.parametrize("method", PROMPTING)
def test_every_reply_that_the_notebooks_need_is_recorded(no_live_model, method):
    sources = [answer.source for answer in bundled_answers(method, load_model())]
    assert len(sources) >= 24
    assert set(sources) == {"recorded"}


def test_a_recorded_answer_loads_no_heavy_library():
    code = (
        "import sys, workbench as wb; data = wb.load_dataset('teaching');"
        "print(wb.ask(data[0].question, data.database(data[0].db_id)).source,"
        "{'torch', 'matplotlib', 'transformers', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "recorded set()\n"


def by_hand(task, model):
    return wb.extract_sql(model(task.question).text)


@pytest.mark.parametrize("method", [*wb.methods.METHODS, by_hand])
def test_a_reply_that_was_cut_off_in_its_query_gives_no_sql(books, method):
    answer = wb.ask(
        "How many are from Peru?", books, method, Scripted(wb.Reply("SELECT count(*) FROM author", cut_off=True))
    )
    assert answer.sql is None
    assert "cut off" in answer.problems[0]


def test_a_turn_that_was_cut_off_in_its_query_is_not_run(books):
    model = Scripted(wb.Reply("SELECT count(*) FROM author", cut_off=True))
    assert wb.Conversation(books, model).say("How many are from Peru?").rows is None


@pytest.mark.parametrize("method", wb.methods.METHODS)
def test_a_reply_that_writes_gives_no_sql_and_the_reason(books, method):
    answer = wb.ask("Drop Ana.", books, method, Scripted("DELETE FROM author WHERE name IN (SELECT 'Ana')"))
    assert answer.sql is None
    assert any("writes" in problem for problem in answer.problems)
