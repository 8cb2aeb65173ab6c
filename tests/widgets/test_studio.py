import base64
import json

import ipywidgets
import pytest

import workbench as wb
from tests.fakes import Scripted, chat_chunks
from tests.widgets.acting import Gated, do, python_of, settle, start, text_of, until
from workbench.models.loading import SMALL_MODEL

REPLY = (
    "1. List the titles.\nSQL table (column): book (title)\n2. List the titles from 2011.\n"
    "SQL table (column): book (yeer)\nSELECT title FROM book WHERE year = 2011"
)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    return Gated(REPLY, "SELECT title FROM book")


@pytest.fixture
def studio(books, model):
    studio = wb.Studio(
        books,
        "List the titles from 2011.",
        gold="SELECT title FROM book WHERE year > 2010",
        model=model,
        method="qdecomp_intercol",
    )
    do(studio, "ask")
    return studio


def test_nothing_runs_until_asked_and_then_the_gold_stands_beside_it(studio, model):
    assert "Dust" not in studio.html
    html = do(studio, "run")
    assert html.count("Dust") == 2 and "Same as the gold" in html
    assert "year > 2010" not in model.requests[0].prompt


def test_a_deleted_step_stays_deleted_and_the_gold_no_longer_applies(studio, model):
    do(studio, "delete", "1")
    do(studio, "apply")
    assert "2011" not in model.requests[-1].prompt.rpartition("### SQLite")[2]
    html = do(studio, "run")
    assert "Gale" in html and "Gold result" not in html


def test_edits_reach_the_prompt_in_their_new_order(studio, model):
    do(studio, "mend_column", "1 book.yeer")
    do(studio, "add_column", "0", column_0="country")
    do(studio, "remove_column", "0 book.title")
    do(studio, "add_step")
    assert "Step 3 is empty" in do(studio, "apply")
    do(studio, step_2="Mine.")
    do(studio, "move", "2 -1")
    do(studio, "continue", "2")  # a step keeps its key when it moves
    (continued,) = (
        call.request for call in studio.answer.trace.calls if "### Question" in call.request.prompt and not call.purpose
    )
    assert continued.prompt.endswith("1. List the titles.\nSQL table (column): author (country)\n2. Mine.\n")


def test_a_step_shows_its_query_and_its_rows_with_no_call(studio, model):
    before = studio.sql
    assert "SELECT title FROM book Show rows" in text_of(studio)
    assert "Gale" in do(studio, "preview", "0")
    assert (studio.sql, len(model.requests)) == (before, 1)
    assert "Gale" not in do(studio, "preview", "0")


def test_an_applied_edit_shows_what_it_changed(studio, model):
    model.replies[1:] = [wb.Reply("SELECT title, year FROM book WHERE year = 2011")]
    assert 'class="wb-primary" data-action="run"' in studio.html
    do(studio, step_0="List the titles and years.")
    assert studio.html.count("wb-primary") == 1
    assert 'class="wb-primary" data-action="apply"' in studio.html
    do(studio, "apply")
    assert studio.question == "List the titles and years from 2011."
    assert studio.html.count("<ins> and years</ins>") == 3  # both steps and the question
    assert "<ins>, year</ins>" in studio.html


def test_sql_that_is_older_than_the_steps_is_run_after_a_word_and_gets_no_verdict(studio):
    assert "Same as the gold" in do(studio, "run")
    assert "Same as the gold" not in do(studio, step_0="List the years.")
    assert "older than your edits" in do(studio, "run")
    text = do(studio, "approve")
    assert "Dust" in text
    assert "Same as the gold" not in text


def test_ask_does_not_silently_bring_a_deleted_step_back(studio, model):
    do(studio, "delete", 1)
    assert "You have edited the steps" in do(studio, "ask")
    assert len(model.requests) == 1
    do(studio, "approve")
    assert len(model.requests) == 2


@pytest.mark.parametrize("kind", ["question", "demonstration"])
@pytest.mark.parametrize(
    ("change", "words"), [({"question": "Who?"}, "for another question"), ({"step_0": "Else."}, "older than your")]
)
def test_saving_sql_that_belongs_to_something_else_asks_first(studio, tmp_path, kind, change, words):
    assert words in do(studio, "save", kind, **change)
    assert not list(tmp_path.glob("my_*.json"))


def test_a_finding_stands_beside_the_sql_with_its_mend(books):
    sql = "SELECT title FROM book WHERE author_id = 'Ana'"
    studio = wb.Studio(books, "Which books did Ana write?", model=Scripted(sql))
    text = do(studio, "ask")
    assert "No row has book.author_id = 'Ana'" in text
    assert "Mend it" in text
    assert "Mend it" not in do(studio, "mend", studio.answer.findings[0].mended)
    assert "Echo" in do(studio, "run")


def test_a_method_that_is_defined_again_is_the_one_asked(books):
    cell = {}
    exec("def mine(task, model): return 'SELECT 1'", cell)
    studio = wb.Studio(books, "Who?", method=cell["mine"], model=Scripted())
    exec("def mine(task, model): return 'SELECT 2'", cell)
    do(studio, "ask")
    assert studio.sql == "SELECT 2"


def test_a_key_does_not_follow_the_address_to_another_server(books, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    studio = wb.Studio(books, "Who?", method="standard")
    do(studio, model="openai:any", address="http://first.invalid/v1", key="sk-for-the-first")
    assert "has been cleared" in do(studio, address=server.url)
    start(studio, "ask")
    until(lambda: "Nothing has been sent yet" in studio.html)
    do(studio, "approve", "main")
    assert "sk-for-the-first" not in str(server.heads[0][1])


def test_an_unclear_upload_keeps_its_buttons_and_is_listed_with_saved_questions_in_a_new_kernel(studio):
    content = b"day,amount\n01/02/2024,5\n03/04/2024,6\n"
    sent = {"name": "days.csv", "size": len(content), "start": 0, "part": base64.b64encode(content).decode()}
    do(studio, sql="SELECT 7", question="Seven?")
    do(studio, "save", "question")
    do(studio, "approve")
    do(studio, "upload", json.dumps(sent))
    assert "Which of these is right?" in do(studio, "tab", "History")

    later = wb.Studio(model=Scripted())
    keys = {label: key for key, label in later.shelf.labels.items()}
    assert "Seven?" in do(later, "database", database=keys["books"])
    assert "Which of these is right?" in do(later, "database", database=keys["days.csv"])
    assert "Schema of days" in do(later, "settle", next(iter(later.databases._unclear.readings)))


def test_undo_redo_and_an_edit_after_undo_lose_nothing(studio):
    original = studio.sql
    do(studio, sql="SELECT 1")
    do(studio, "undo")
    assert studio.sql == original
    do(studio, "redo")
    assert studio.sql == "SELECT 1"
    do(studio, "undo")
    do(studio, sql="SELECT 2")
    do(studio, "restore", "1")
    assert studio.sql == "SELECT 1"


def test_the_python_tab_does_what_the_widget_did(no_live_model):
    data = wb.load_dataset("teaching")
    studio = wb.Studio(data.database("language_school"), method="qdecomp_intercol", model=SMALL_MODEL)
    do(studio, "sample", sample=next(each.question for each in data if "live in Leeds" in each.question))
    do(studio, "ask")
    do(studio, "delete", "2")
    do(studio, "apply")
    do(studio, "tab", "Python")
    names = {}
    exec(python_of(studio), names)
    assert names["answer"] == studio.answer
    assert "Leeds" in studio.sql and "age" not in studio.sql


def test_text_from_anywhere_stays_text(make_database):
    tag = "<script>x</script>"
    db = make_database(f"""CREATE TABLE "{tag}" ("{tag}" TEXT); INSERT INTO "{tag}" VALUES ('{tag}')""")
    studio = wb.Studio(db, tag, model=Scripted(f'1. {tag}\nSQL table (column): {tag} (y)\nSELECT * FROM "{tag}"'))
    actions = [(name, "") for name in ("ask", "run", "compare", "run_compared", "add_step")] + [("sample_rows", tag)]
    for action, argument in actions + [("tab", tab) for tab in ("Tree", "Trace", "History", "Python")]:
        do(studio, action, argument, evidence=tag)
        assert "<script" not in studio.html and "&lt;script&gt;" in studio.html and not studio.background.error


@pytest.mark.parametrize(
    ("action", "fields", "words"),
    [
        ("ask", {"question": " "}, "The question is empty"),
        ("ask", {"shots": ""}, "whole number"),
        ("ask", {"model": "openai:gpt"}, "OPENAI_API_KEY is not set"),
        ("ask", {"model": "openai:"}, "after the colon"),
        ("open", {"path": "nowhere.sqlite"}, "does not exist"),
        ("run", {"sql": "SELECT nope FROM book"}, "no such column: nope"),
        ("", {"sql": 'SELECT "titel" FROM book'}, "reads it as text"),
    ],
)
def test_errors_appear_in_words_and_keep_the_answer(studio, action, fields, words):
    assert words in do(studio, action, **fields)
    assert len(studio.answer.steps) == 2


def test_a_reply_without_steps_or_sql_is_shown_as_that(books):
    html = do(wb.Studio(books, "Who?", model=Scripted("No.")), "ask")
    assert "The reply has no steps." in html and "The reply has no SQL." in html


def test_each_database_keeps_its_own_history(studio, books):
    other = wb.load_dataset("teaching").database("outdoor_shop")
    do(studio, "open", path=f'"{other.path}"')
    assert (studio.answer, studio.sql, studio.question) == (None, "", "")
    do(studio, "database", database=str(books.path), question="Typed here?")
    assert "2011" in studio.sql and studio.question == "List the titles from 2011."
    do(studio, "database", database=str(other.path))
    assert studio.question == "Typed here?"


def test_grounded_shows_what_it_changed(books):
    studio = wb.Studio(
        books, "Who?", method="grounded", model=Scripted("SELECT nope FROM book", "SELECT title FROM book")
    )
    assert "1 change to the model" in do(studio, "ask")
    assert "validate and retry" in do(studio, "tab", "Trace") and "<del> nope</del><ins> title</ins>" in studio.html


def test_traits_are_set_observed_and_linked(books, model):
    studio, box, editor, picker, heard = (
        wb.Studio(books, model=model),
        ipywidgets.Text(),
        wb.SqlEditor(),
        wb.MethodPicker(),
        [],
    )
    assert studio.method == "grounded"
    for name, other in [("question", box), ("sql", editor), ("method", picker)]:
        ipywidgets.link((studio, name), (other, "value"))
    studio.observe(lambda change: heard.append((change.new.question, studio.sql)), "answer")
    box.value, picker.value = "Which titles?", "qdecomp"
    assert "Which titles?" in text_of(studio) and "QDecomp" in do(studio, "ask")
    assert heard == [("Which titles?", editor.value)] and "2011" in editor.value
    do(editor, sql="SELECT name FROM author")
    assert "Ana" in do(studio, "run")
    do(studio, question="Typed", method="cot")
    assert (box.value, picker.value) == ("Typed", "cot")
    studio.answer = wb.ask("From Python?", books, "standard", model, shots=1)
    assert (box.value, picker.value, editor.value) == ("From Python?", "standard", "SELECT title\nFROM book")
    for name, value in [("method", "nope"), ("answer", "SELECT 1"), ("sql", 5)]:
        with pytest.raises(wb.WorkbenchError):
            setattr(studio, name, value)
    do(studio, "undo")
    assert studio.sql == "SELECT name FROM author"


def test_sql_can_be_written_run_and_copied_before_any_answer(books):
    studio, names = wb.Studio(books, model=Scripted()), {}
    assert "Peru" in do(studio, "sample_rows", "author")
    for typed in ("SELECT", "SELECT title", "SELECT title FROM book"):
        do(studio, sql=typed)
    assert "Gale" in do(studio, "run")
    assert do(studio, "tab", "History").count("Edited the SQL") == 1
    do(studio, "tab", "Python")
    exec(python_of(studio).replace("db.run", "rows = db.run"), names)
    assert len(names["rows"]) == 4


@pytest.mark.parametrize(("action", "argument"), [("continue", 0), ("apply", ""), ("explain", "")])
def test_every_button_uses_the_model_in_the_field(studio, model, server, action, argument):
    start(studio, action, argument, model="openai:other")
    until(lambda: "Nothing has been sent yet" in studio.html)
    text = do(studio, "approve", "main")
    assert len(model.requests) == 1 and [body["model"] for body in server.bodies] == ["other"]
    assert ("from scripted" if action == "explain" else "from openai:other") in text


def test_a_steps_button_uses_the_other_fields_too(studio, model):
    do(studio, "continue", 0, schema_format="create_table", shots="0", evidence="A title is a name.", question="Other?")
    prompt = model.requests[-1].prompt
    assert prompt.count("CREATE TABLE") == 2 and "A title is a name." in prompt and "Other?" in prompt


def test_a_typed_server_and_key_are_used_and_the_key_is_kept_nowhere(books, server, monkeypatch, private_home):
    monkeypatch.delenv("OPENAI_BASE_URL")
    studio = wb.Studio(books, "Who?", method="standard")
    assert "Server address" not in text_of(studio) and "API key" in do(studio, model="openai:")
    start(studio, "ask", model="openai:any", address=server.url, key="sk-typed-secret")
    until(lambda: server.url in text_of(studio))
    assert "live reply" in do(studio, "approve", "main") and "getpass" in do(studio, "tab", "Python")
    assert "sk-typed-secret" not in str(studio.get_state()) + str(studio.drafts)
    assert not [path for path in private_home.rglob("*") if path.is_file() and b"sk-typed" in path.read_bytes()]


def test_an_address_with_a_password_is_never_drawn(studio):
    do(studio, path="postgresql://me:hunter2@127.0.0.1/none")
    assert "hunter2" not in str(studio.get_state())


@pytest.mark.parametrize(
    "change", [{"schema_format": "create_table"}, {"schema_format": "m_schema"}, {"method": "grounded"}]
)
def test_a_new_kind_of_data_is_shown_before_it_is_sent(books, server, change):
    studio = wb.Studio(books, "Who is from Chile?", method="standard", model="openai:any")
    start(studio, "ask")
    until(lambda: "Nothing has been sent yet" in studio.html)
    do(studio, "approve", "main")
    do(studio, "ask", method="cot")
    start(studio, "ask", **change)
    until(lambda: "Nothing has been sent yet" in studio.html)
    assert len(server.bodies) == 2 and "Chile" in studio.background.jobs["main"].question.message.replace(
        studio.question, ""
    )
    do(studio, "decline", "main")
    assert len(server.bodies) == 2


def test_a_cached_reply_can_be_asked_afresh(books, server):
    replies = iter(["I will not.", "SELECT 1", "SELECT 2"])
    server.respond = lambda body: (200, chat_chunks(next(replies)))
    studio = wb.Studio(books, "Who?", method="standard", model="openai:any")
    start(studio, "ask")
    until(lambda: "Nothing has been sent yet" in studio.html)
    do(studio, "approve", "main")
    assert "cached reply" in do(studio, "ask") and studio.sql == ""
    assert "live reply" in do(studio, "ask", "afresh") and studio.sql == "SELECT 1"
    assert "live reply" in do(studio, "ask", fresh="on") and studio.sql == "SELECT 2"


def test_saving_takes_what_is_on_the_screen_and_asks_before_a_gold_goes(studio):
    assert "already has a gold query" in do(studio, "save", "question", sql="SELECT 1")
    do(studio, "decline")
    assert "Differs from the gold" in do(studio, "run")
    assert "for another question" in do(studio, "save", "question", question="One?")
    do(studio, "approve")
    assert "already has a gold query" in do(studio, "save", "question", sql="SELECT 2")
    do(studio, "approve", sql="SELECT 3")  # the question was about other SQL
    assert [(each.question, each.sql) for each in wb.load_dataset("my_questions.json")] == [("One?", "SELECT 1")]
    do(studio, "save", "question", evidence="One is 3.")
    do(studio, "approve")
    assert [(each.sql, each.evidence) for each in wb.load_dataset("my_questions.json")] == [("SELECT 3", "One is 3.")]


def test_samples_say_when_they_would_run_live_and_why(no_live_model):
    studio = wb.Studio(model=SMALL_MODEL, method="qdecomp")
    assert "live ·" not in settle(studio)
    text = do(studio, "save", "demonstration", question="Mine?", sql="SELECT name FROM region")
    assert text.count("live ·") == len(studio.shelf.samples(studio.db_key)) and "with these demonstrations" in text
    assert "live ·" not in do(studio, pool="")
    assert "this model has no recorded replies" in do(studio, model="hf:someone/else")


def test_a_download_waits_for_a_yes(books, monkeypatch, no_live_model):
    monkeypatch.setattr("workbench.models.local.model.LocalModel.download_needed", lambda self: "It needs 6 GB.")
    studio = wb.Studio(books, "Who?")
    start(studio, "ask")
    until(lambda: "It needs 6 GB." in studio.html)
    assert "6 GB" not in do(studio, "decline", "main") and studio.answer is None


def test_a_repeated_delete_takes_one_step(studio):
    do(studio, "delete", 0)
    assert "no longer there" in do(studio, "delete", 0) and "List the titles from 2011." in text_of(studio)
    assert len(studio.step_editor.value) == 1


def test_other_actions_leave_an_answer_under_way_alone(studio, model):
    model.gate.clear()
    start(studio, "ask")
    assert "“Asking” is still under way" in start(studio, "compare")
    assert "still under way" in start(studio, "database", database=studio.shelf.keys[0])
    start(studio, "run", sql="SELECT name FROM author", question="My next question")
    until(lambda: "Ana" in studio.html)
    model.gate.set()
    assert "replaced what you edited" in settle(studio)
    assert (studio.sql, studio.question) == ("SELECT title\nFROM book", "My next question")
    do(studio, "take_back")
    assert (studio.sql, studio.question) == ("SELECT name FROM author", "My next question")


def test_a_sample_that_replaces_a_typed_question_can_be_undone(studio):
    do(studio, "sample", question="Mine, typed at length?", sample="List the titles from 2011.")
    assert studio.question == "List the titles from 2011."
    do(studio, "take_back")
    assert studio.question == "Mine, typed at length?"


def test_a_users_method_is_picked_compared_copied_and_shows_its_own_traceback(books):
    def guess(task, model):
        return f"SELECT {len(task.question) // task.question.count('?')}"

    studio = wb.Studio(books, "Who?", method=guess, model=Scripted("SELECT 1"))
    assert "guess" in do(studio, "compare") and studio.html.count("open_compared") == 7
    text = do(studio, "compare", question="Who")
    assert "ZeroDivisionError" in text and "task.question.count" in text
    assert studio.html.count("open_compared") == 6
    do(studio, "compare", question="Who?")
    do(studio, "open_compared", 6, method="cot")
    assert studio.method is guess and studio.sql == "SELECT 4"
    do(studio, "tab", "Python")
    names = {"guess": guess, "model": Scripted()}
    exec(python_of(studio), names)
    assert names["answer"].sql == "SELECT 4"


def test_a_table_files_notes_stand_beside_its_results(books):
    books.notes = ["Row 9 was left out."]
    assert do(wb.Studio(books), "run", sql="SELECT 1").count("Row 9 was left out.") == 2
