import pytest

import workbench as wb
from tests.fakes import Scripted, with_probability
from tests.widgets.acting import Gated, do, python_of, settle, start, until
from workbench.models.loading import SMALL_MODEL


@pytest.fixture
def model():
    return Gated(with_probability("SELECT title FROM book WHERE year = 2011", 0.99))


@pytest.fixture
def chat(books, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chat = wb.Chat(books, model=model)
    do(chat, "say", utterance="First.")
    return chat


def said(chat):
    return [turn.utterance for turn in chat.conversation.turns]


def test_the_conversation_is_a_trait_that_tells_of_each_turn(chat, books, model):
    heard = []
    chat.observe(lambda change: heard.append(len(change.new.turns)), "conversation")
    do(chat, "say", utterance="Second.")
    do(chat, "undo")
    other = wb.Conversation(wb.load_dataset("teaching").database("outdoor_shop"), SMALL_MODEL, threshold=0.5)
    chat.conversation = other
    assert heard == [2, 1, 0] and "Ask outdoor_shop" in chat.html and SMALL_MODEL in chat.html and "0.50" in chat.html
    do(chat, "database", database=str(books.path))
    assert said(chat) == ["First."]


@pytest.mark.parametrize(("typed", "left"), [("", "Second."), ("Third, half typed", "Third, half typed")])
def test_undo_cancels_the_turn_under_way_and_text_stays(chat, model, typed, left):
    model.gate.clear()
    start(chat, "say", utterance="Second.")
    until(lambda: model.calls == 2)
    assert "Cancelled: “Second.”" in start(chat, "undo", utterance=typed)
    model.gate.set()
    until(lambda: len(model.requests) == 2)
    assert said(chat) == ["First."] and f"{left}</textarea>" in chat.html


def test_text_typed_or_sent_during_a_turn_stays_in_the_box(chat, model):
    model.gate.clear()
    start(chat, "say", utterance="Second.")
    assert "still under way" in start(chat, "say", utterance="Third.") and "still under way" in start(chat, "new")
    model.gate.set()
    settle(chat)
    assert said(chat) == ["First.", "Second."] and "Third.</textarea>" in chat.html


def test_reopening_asks_first_and_brings_the_model_back(chat, model):
    do(chat, "save", model="openai:saved")
    do(chat, "say", model="scripted", utterance="Unsaved.")
    assert "not saved" in do(chat, "reopen")
    do(chat, "decline")
    assert said(chat) == ["First.", "Unsaved."]
    do(chat, "reopen")
    do(chat, "approve")
    assert said(chat) == ["First."] and chat.conversation.model.id == "openai:saved"
    assert 'name="model" value="openai:saved"' in chat.html and "not saved" not in do(chat, "reopen")


def test_another_file_is_replaced_only_after_a_yes(chat):
    do(chat, "save")
    do(chat, "new")
    do(chat, "say", utterance="Another.")
    assert "not this conversation's file" in do(chat, "save") and "First." in chat._path.read_text()
    do(chat, "approve")
    assert "Another." in chat._path.read_text()


def test_the_python_does_the_same(chat, model):
    do(chat, "remove_filter", "book.year = 2011", threshold="0.3")
    do(chat, "say", utterance="Second.")
    do(chat, "undo")
    names = {"model": model}
    exec(python_of(chat), names)
    assert [turn.sql for turn in names["chat"].turns] == [turn.sql for turn in chat.conversation.turns]
    assert names["chat"].threshold == 0.3 and len(names["chat"].turns) == 2


def test_a_suggestion_that_leaves_the_recordings_says_so_first(no_live_model):
    chat = wb.Chat(model=SMALL_MODEL, threshold=1)
    first, second = wb.load_dataset("teaching-dialogues").dialogues[0][:2]
    do(chat, "suggested", first.question)
    do(chat, "pick", 1)
    start(chat, "suggested", second.question)
    until(lambda: "The model would run live" in chat.html)
    do(chat, "decline", "main")
    assert said(chat) == [first.question]


def test_a_finding_stands_beside_its_turn_with_its_mend(books):
    model = Scripted(with_probability("SELECT title FROM book WHERE author_id = 'Ana'", 0.9))
    chat = wb.Chat(books, model=model, threshold=0)
    assert "Mend it" in do(chat, "say", utterance="Which books did Ana write?")
    text = do(chat, "mend", chat.conversation.turns[-1].findings[0].mended)
    assert "Echo" in text
    assert "Mend it" not in text


def mine(task, model):
    return ["Count them."], model(f"{task.evidence} {task.question}").text


def test_settings_reach_the_model_go_along_to_another_database_and_are_copied(books):
    model, pool = Scripted(with_probability("SELECT 1", 0.99)), wb.load_dataset("teaching", "train")
    chat = wb.Chat(books, model=model, method=mine, evidence="Given.", pool=pool, decoding={"max_tokens": 7})
    do(chat, "database", database=chat._databases.shelf.keys[0])
    do(chat, "say", utterance="First.")
    assert (model.requests[-1].prompt, model.requests[-1].max_tokens) == ("Given. First.", 7)
    do(chat, "say", utterance="Second.", method="conversadb", evidence="Typed.", decoding="")
    assert "Typed." in model.requests[-1].prompt
    names = {"model": model, "mine": mine}
    exec(python_of(chat), names)
    assert [turn.prompt for turn in names["chat"].turns] == [turn.prompt for turn in chat.conversation.turns]
    assert names["chat"].pool.fingerprint == pool.fingerprint


def test_decoding_that_is_no_json_is_refused_and_the_message_stays(chat):
    assert "is a JSON object" in do(chat, "say", utterance="Second.", decoding="max_tokens=5")
    assert "Second.</textarea>" in chat.html


def test_a_turn_shows_its_steps_and_on_request_its_trace_and_reopens_with_a_users_method(books, tmp_path):
    chat = wb.Chat(books, model=Scripted(with_probability("SELECT 1", 0.99)), method=mine, evidence="Given.")
    assert "Count them." in do(chat, "say", utterance="First.", file=str(tmp_path / "talk.json"))
    assert "Prompt Given. First. Reply SELECT 1" in do(chat, "trace", 1)
    assert "Prompt" not in do(chat, "trace", 1)
    do(chat, "save")
    do(chat, "new", method="standard")
    do(chat, "reopen")
    assert chat.conversation.method is mine
