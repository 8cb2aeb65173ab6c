import json

import pytest

import workbench as wb
from tests.fakes import chat_chunks


def test_ask_prints_a_recorded_answer(command, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    data = wb.load_dataset("teaching")
    arguments = ["ask", "--db", data.database(data[1].db_id).path, data[1].question]
    answer = json.loads(command(*arguments, "--json").stdout)
    assert answer["source"] == "recorded" and ["product", "name"] in answer["steps"][0]["columns"]
    assert [event["reply"]["text"] for event in answer["trace"] if event["type"] == "call"] == [answer["reply"]]
    assert command(*arguments).stdout.splitlines()[-1] == answer["sql"]


def test_ask_takes_its_model_from_the_environment(command, books, server, monkeypatch):
    monkeypatch.setenv("WORKBENCH_MODEL", "openai:m")
    assert command("ask", "--db", books.path, "--method", "standard", "Who?").stdout == "SELECT 1\n"
    server.respond = lambda body: (200, chat_chunks("No."))
    refused = command("ask", "--db", books.path, "Why?")
    assert refused.returncode == 1 and "no SQL" in refused.stderr


def test_sql_prints_csv(command, books):
    result = command("sql", "--db", books.path, "SELECT title || ', \"x\"' AS t, year FROM book WHERE book_id > 2")
    assert result.stdout == 't,year\n"Fern, ""x""",2005\n"Gale, ""x""",\n'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sql", "--db", "{db}", "DROP TABLE book"], "read-only"),
        (["sql", "--db", "missing.sqlite", "SELECT 1"], "does not exist"),
        (["ask", "--db", "{db}", "--method", "magic", "Who?"], "not a method"),
        (["ask", "Who?"], "--db"),
        (["lab", "{db}"], "exists"),
    ],
)
def test_a_failure_is_one_line(command, books, arguments, cause):
    result = command(*(argument.format(db=books.path) for argument in arguments))
    assert result.returncode != 0 and not result.stdout
    (line,) = result.stderr.splitlines()
    assert cause in line
