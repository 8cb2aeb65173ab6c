"""Messages, tools and notes: what is sent, what the trace keeps, and what a replay changes."""

import json

import pytest

import workbench as wb
from tests.fakes import Scripted, chat_chunks
from workbench.methods.trace import Call, Note, ToolUse

QUERY = "SELECT count(*) FROM book"


def calling(*calls):
    """As OpenAI streams tool calls: the name first, then the arguments in pieces."""
    pieces = []
    for index, (name, arguments) in enumerate(calls):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        pieces.append({"index": index, "id": f"call_{index}", "type": "function", "function": {"name": name}})
        pieces += [{"index": index, "function": {"arguments": part}} for part in (text[:5], text[5:])]
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    return [*chunks, *chat_chunks(finish="tool_calls")]


def in_turn(server, *responses):
    """The response depends on how many turns the model has had, so a replay gets the same."""
    server.respond = lambda body: (200, responses[sum(each["role"] == "assistant" for each in body["messages"])])


def agent(task, model):
    def peek(table: str, limit: int = 1) -> str:
        """Show a table's first rows."""
        return str(task.db.fetch(f"SELECT * FROM {table} LIMIT {limit}").rows)

    messages = [{"role": "system", "content": "Look first."}, {"role": "user", "content": task.question}]
    while (reply := model(messages, tools=[peek], stage="looking")).tool_calls:
        messages.append(reply.message)
        for call in reply.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": peek(**call.arguments)})
    return wb.extract_sql(reply.text)


@pytest.fixture
def looking(server):
    in_turn(server, calling(("peek", {"table": "author"}), ("peek", {"table": "book"})), chat_chunks(QUERY))
    return server


def test_messages_and_tools_go_to_the_server_as_they_are(looking, books):
    wb.ask("How many?", books, agent, "openai:m")
    first, second = looking.bodies
    assert first["messages"] == [{"role": "system", "content": "Look first."}, {"role": "user", "content": "How many?"}]
    (tool,) = first["tools"]
    assert tool["function"]["description"] == "Show a table's first rows."
    assert tool["function"]["parameters"]["properties"]["limit"] == {"default": 1, "type": "integer"}
    assert [call["id"] for call in second["messages"][2]["tool_calls"]] == ["call_0", "call_1"]


def test_a_loop_is_traced_in_order_and_cached(looking, books):
    wb.ask("How many?", books, agent, "openai:m")
    answer = wb.ask("How many?", books, agent, "openai:m")
    assert [type(event) for event in answer.trace] == [Call, ToolUse, ToolUse, Call]
    assert {event.stage for event in answer.trace} == {"looking"}
    assert answer.trace[1].result == "[(1, 'Ana', 'Chile')]"
    assert (answer.sql, answer.source, len(looking.bodies)) == (QUERY, "cached", 2)


def test_each_use_has_its_result_though_the_server_repeats_an_id(server, books):
    in_turn(server, *[calling(("peek", {"table": "author"}))] * 2, chat_chunks(QUERY))
    trace = wb.ask("How many?", books, agent, "openai:m").trace
    assert trace[1].result == trace[3].result == "[(1, 'Ana', 'Chile')]"


def test_a_run_stores_the_whole_trace_and_a_results_file_none_of_its_texts(looking, books, tmp_path):
    (tmp_path / "own.csv").write_text(f"question,sql\nHow many are secret?,{QUERY}\n")
    data = wb.load_dataset(tmp_path / "own.csv", db=books)
    run = wb.run_questions(data, method=agent, model="openai:m", evidence="A private glossary.")
    trace = wb.load_run(run.id).trace(0)
    assert trace[3].messages == tuple(looking.bodies[1]["messages"])
    assert trace[0].reply.tool_calls[1].arguments == {"table": "book"}
    run.export(tmp_path / "out.json")
    assert [
        word for word in ("secret", "Look first", "Ana", "private") if word in (tmp_path / "out.json").read_text()
    ] == []
    assert [type(event) for event in wb.load_run(tmp_path / "out.json").trace(0)] == [type(event) for event in trace]


def test_a_replay_tells_the_model_another_result_and_repeats_no_earlier_call(looking, books):
    replayed = wb.ask("How many?", books, agent, "openai:m").replay(2, result="No rows.")
    assert [each["content"] for each in looking.bodies[-1]["messages"][3:]] == ["[(1, 'Ana', 'Chile')]", "No rows."]
    assert [call.source for call in replayed.calls] == ["cached", "live"]
    assert replayed.trace[2].result == "No rows."


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "peek", "arguments": {"table": "book"}}\n</tool_call>',
        'I will look. [{"name": "peek", "parameters": {"table": "book"}}]',
        "<tool_call>\n<function=peek>\n<parameter=table>\nbook\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_a_call_that_the_server_left_in_the_text_is_read_and_goes_back_as_text(server, books, text):
    in_turn(server, chat_chunks(text), chat_chunks(QUERY))
    assert wb.ask("How many?", books, agent, "openai:m").trace[1].arguments == {"table": "book"}
    assert server.bodies[1]["messages"][2] == {"role": "assistant", "content": text}


def test_arguments_that_are_no_json_are_told(server, books):
    in_turn(server, calling(("peek", '{"table": ')))
    assert "A tool call was left out" in " ".join(wb.ask("How many?", books, agent, "openai:m").problems)


def test_a_text_is_one_user_message_and_system_is_a_message(server, books):
    wb.ask(
        "How many?", books, lambda task, model: (model(" Hi\n"), model("Hi", system="Be brief."))[1].text, "openai:m"
    )
    assert server.bodies[0]["messages"] == [{"role": "user", "content": " Hi\n"}]
    assert server.bodies[1]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert "system" not in server.bodies[1]


@pytest.mark.parametrize(
    ("call", "model", "cause"),
    [
        (lambda model: model("Hi", n=3), "openai:m", "n must be 1"),
        (lambda model: model([{"content": "Hi"}]), "openai:m", "each have a role"),
        (lambda model: model("Hi", tools=["peek"]), "openai:m", "function or a schema"),
        (lambda model: model([{"role": "user", "content": "Hi"}]), "openai-completions:m", "takes no messages"),
    ],
)
def test_a_call_that_cannot_be_made_names_its_cause(server, books, call, model, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.ask("How many?", books, lambda task, model: call(model), model)


@pytest.mark.parametrize("method", ["standard", "cot", "qdecomp", "qdecomp_intercol", "grounded"])
def test_our_methods_give_a_chat_model_the_demonstrations_as_turns(server, books, method):
    answer = wb.ask("How many?", books, method, "openai:m", shots=2)
    messages = server.bodies[0]["messages"]
    assert [each["role"] for each in messages] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert [each["content"].splitlines()[-1].startswith("SELECT") for each in messages[2::2]] == [True, True]
    assert "How many?" in messages[-1]["content"]
    assert len(answer.demonstrations) == 2


def test_a_repair_goes_on_with_the_chat(server, books):
    server.respond = lambda body: (200, chat_chunks(QUERY if len(body["messages"]) > 4 else "SELECT nothing"))
    assert wb.ask("How many?", books, "grounded", "openai:m", shots=1).sql == QUERY
    assert [each["content"][:14] for each in server.bodies[1]["messages"][4:]] == ["SELECT nothing", "# SQLite rejec"]


def test_a_wrapper_that_unpacks_grounded_loses_nothing(books):
    def wrapper(task, model):
        steps, sql = wb.methods.grounded(task, lambda prompt, **settings: model(prompt, **settings))
        return list(steps), sql

    ours, wrapped = (
        wb.ask("How many?", books, each, Scripted("SELECT nothing", QUERY)) for each in ("grounded", wrapper)
    )
    assert wrapped.trace == ours.trace
    assert [each.kind for each in wrapped.interventions] == ["validate and retry"]


def pipeline(task, model):
    tables = model.note("linking", tables=model("Which tables?").text.split()).tables
    drafts = model.note("drafts", candidates=[f"SELECT count(*) FROM {table}" for table in tables]).candidates
    return model.note("selection", candidates=drafts[:1]).candidates[0]


def test_a_call_without_a_stage_belongs_to_the_next_note_and_no_demonstrations_are_recorded(books):
    answer = wb.ask("How many?", books, pipeline, Scripted("author"))
    assert [event.stage for event in answer.trace] == ["linking", "linking", "drafts", "selection"]
    assert answer.demonstrations == ()


def test_a_replay_keeps_earlier_edits_and_drops_later_ones(books):
    model = Scripted("author")
    linked = wb.ask("How many?", books, pipeline, model).replay("linking", tables=["book", "author"])
    assert linked.sql == QUERY
    picked = linked.replay("selection", candidates=["SELECT 7"])
    assert (picked.sql, picked.trace[1].tables) == ("SELECT 7", ["book", "author"])
    assert picked.replay("linking", tables=["book"]).sql == QUERY
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("stage", "fields", "cause"),
    [
        ("linkng", {"tables": []}, "Choose from linking, drafts, selection"),
        ("linking", {"table": []}, "field of 'linking': tables"),
        ("linking", {"tables": "book"}, "tables is a list"),
    ],
)
def test_a_replay_that_fits_nothing_is_refused(books, stage, fields, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.ask("How many?", books, pipeline, Scripted("author")).replay(stage, **fields)


def test_a_replay_of_groundeds_linking_changes_its_prompt(books):
    answer = wb.ask("Which titles are there?", books, model=Scripted(QUERY))
    assert "# author (" not in answer.replay("linking", tables=["BOOK"]).prompt.rpartition("SQL tables")[2]


def test_the_stages_repair_what_fails_or_finds_nothing_and_select_by_result(books):
    drafts = ["SELECT nothing", "SELECT 1", "SELECT title FROM book WHERE year = 0"]
    task, model = wb.prepare("How many?", books, model=Scripted(*drafts, QUERY, "SELECT 2 + 2"))
    repaired = wb.methods.repair(task, model, wb.methods.draft(task, model, 3, wb.methods.standard))
    assert repaired == [QUERY, "SELECT 1", "SELECT 2 + 2"]
    assert wb.methods.select(task, model, repaired) == QUERY
    assert [event.stage for event in model.trace if isinstance(event, Note)] == ["drafts", "repair", "selection"]


def test_a_methods_own_keywords_are_passed_on(books):
    def counting(task, model, table="author"):
        return f"SELECT count(*) FROM {table}"

    assert wb.ask("How many?", books, counting, table="book").sql == QUERY
    with pytest.raises(wb.WorkbenchError, match="'tabel' is not a setting"):
        wb.ask("How many?", books, counting, tabel="book")


def test_m_schema_has_types_keys_and_examples(books):
    lines = wb.prepare("How many?", books, schema_format="m_schema")[0].schema.splitlines()
    assert lines[:5] == [
        *("【DB_ID】 books", "【Schema】", "# Table: author", "["),
        "(author_id:INTEGER, Primary Key, Examples: [1, 2, 3]),",
    ]
    assert lines[-2:] == ["【Foreign keys】", "book.author_id=author.author_id"]


def test_the_agent_has_only_its_tools_and_they_only_read(server, books):
    looks = [("list_tables", {}), ("describe_table", {"table": "Book"}), ("search_values", {"text": "chile"})]
    bad = [("run_sql", {"sql": "DELETE FROM book"}), ("shell", {"command": "ls"}), ("run_sql", {"query": "x"})]
    many = ("run_sql", {"sql": "SELECT a.title FROM book AS a, book AS b"})
    in_turn(server, calling(*looks, *bad, many), calling(("submit", {"sql": QUERY})))
    before, answer = books.path.read_bytes(), wb.ask("How many?", books, "explore", "openai:m")
    results = [event.result for event in answer.trace[1:8]]
    assert results[0] == "author, book"
    assert "Dust" in results[1]
    assert results[2] == "author.country = 'Chile'"
    assert [result[:6] for result in results[3:6]] == ["Error:", "There ", "Error:"]
    assert results[6].splitlines()[6:] == ["(16 rows)"]
    assert (answer.sql, books.path.read_bytes()) == (QUERY, before)


def test_an_agent_that_repeats_itself_is_asked_for_its_query_below_what_it_found(server, books):
    tried = calling(("run_sql", {"sql": "SELECT title FROM book WHERE year = 1"}))
    server.respond = lambda body: (200, tried if "tools" in body else chat_chunks(QUERY))
    answer = wb.ask("How many?", books, "explore", "openai:m")
    assert answer.sql == QUERY
    assert answer.trace[1].result.startswith("No rows.")
    assert "tools" not in server.bodies[-1]
    assert "# Tried: SELECT title FROM book WHERE year = 1 (0 rows)" in answer.trace.calls[-1].request.prompt


def test_the_agent_is_told_which_table_has_a_column(server, books):
    in_turn(server, calling(("run_sql", {"sql": "SELECT country FROM book"})), calling(("submit", {"sql": QUERY})))
    answer = wb.ask("How many?", books, "explore", "openai:m")
    assert answer.trace[1].result == "Error: no such column: country. It is a column of author."


def test_the_agent_stops_at_its_turn_limit_with_its_last_query_that_ran(server, books):
    server.respond = lambda body: (200, calling(("run_sql", {"sql": f"{QUERY} LIMIT {len(server.bodies)}"})))
    answer = wb.ask("How many?", books, "explore", "openai:m", turns=3)
    assert answer.sql == f"{QUERY} LIMIT 3"
    assert sum("tools" in body for body in server.bodies) == 3
