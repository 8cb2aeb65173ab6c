import re
from html import unescape

import pytest

import workbench as wb
from tests.fakes import Scripted
from tests.widgets.acting import do, python_of, start, text_of, until
from workbench.models import ToolCall
from workbench.runs.questions import answer_of, asked_with

TITLES, NAMES = "SELECT title FROM book", "SELECT name FROM author"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pipeline(task, model):
    plan = model.note("plan", hint="none", limit=9, words=["a"], **{"my field": None})
    drafts = [model(f"{plan.hint} {task.question}", draw=draw).text + f" LIMIT {plan.limit:d}" for draw in (0, 1)]
    return wb.methods.select(task, model, model.note("drafts", candidates=drafts).candidates)


def calling(name, **arguments):
    return wb.Reply("", tool_calls=(ToolCall(name, name, arguments),))


def stage_html(studio, stage):
    return studio.html.partition(f'aria-label="Stage {stage}"')[2].partition('aria-label="Stage ')[0]


def argument(studio, stage, action):
    return unescape(re.search(f'data-action="{action}" data-argument="(.*?)"', stage_html(studio, stage), re.S)[1])


def edit(studio, stage, typed):
    """Open a stage's first form, fill in the boxes with these labels, and press Replay."""
    do(studio, "tab", "Trace")
    key = argument(studio, stage, "edit_event")
    do(studio, "edit_event", key)
    boxes = re.findall(r'name="(event-[^"]*)"(?:[^>]*aria-label="([^"]*)"|[^>]*>([^<]*)</label>)', studio.html)
    names = {label or ticked: name for name, label, ticked in boxes}
    studio.act(fields={names[label]: text for label, text in typed.items()})
    return do(studio, "replay", key)


@pytest.fixture
def model():
    return Scripted(TITLES, NAMES)


@pytest.fixture
def studio(books, model):
    studio = wb.Studio(books, "Who?", gold=NAMES, method=pipeline, model=model)
    do(studio, "ask")
    return studio


def test_candidates_are_grouped_by_result_and_another_is_picked_with_no_call(studio, model):
    assert "result A, 4 rows, wrong; result B, 3 rows, right" in do(studio, "run_candidates")
    do(studio, "pick_candidate", argument(studio, "drafts", "pick_candidate"))
    assert studio.answer.sql == f"{NAMES} LIMIT 9"
    assert len(model.requests) == 2
    do(studio, "take_back")
    assert studio.answer.sql == f"{TITLES} LIMIT 9"


@pytest.mark.parametrize(
    ("stage", "typed", "fields"),
    [
        ("plan", {"hint": "Say 'it'.\n"}, {"hint": "Say 'it'.\n"}),
        ("plan", {"limit": "2", "words": " b\n\nc"}, {"limit": 2, "words": ["b", "c"]}),
        ("plan", {"my field": '{"a": [true]}'}, {"my field": {"a": [True]}}),
        (
            "drafts",
            {"Candidate 1": "", "Candidate 2": "", "Another candidate": "SELECT 1"},
            {"candidates": ["SELECT 1"]},
        ),
    ],
)
def test_any_field_is_edited_and_the_python_does_the_same(studio, stage, typed, fields):
    edit(studio, stage, typed)
    assert studio.answer.overrides[-1].fields == fields
    do(studio, "tab", "Python")
    names = {"pipeline": pipeline, "model": Scripted(TITLES, NAMES)}
    exec(python_of(studio), names)
    assert names["answer"] == studio.answer


@pytest.mark.parametrize(
    ("typed", "words"),
    [({}, "Nothing is changed"), ({"limit": "two"}, "limit is not valid JSON"), ({"limit": "2.5"}, "plan.limit:d")],
)
def test_an_error_stands_in_its_stage_with_what_was_typed(studio, typed, words):
    edit(studio, "plan", typed)
    assert words in stage_html(studio, "plan")
    assert studio.html.count('role="alert"') == 1
    assert f"{typed.get('limit', 9)}</textarea>" in stage_html(studio, "plan")
    assert len(studio.history.versions) == 1


def test_a_press_that_was_meant_for_another_answer_is_not_done(studio):
    picked = argument(studio, "drafts", "pick_candidate")
    do(studio, "ask", question="Who else?")
    assert "another answer is on show" in do(studio, "pick_candidate", picked)


def test_a_replay_says_first_that_it_does_not_use_changed_settings(studio):
    do(studio, shots="1")
    assert "settings have changed" in edit(studio, "plan", {"limit": "1"})
    do(studio, "approve")
    assert studio.sql.endswith("LIMIT 1")


def test_the_tables_chosen_for_grounded_outlast_an_edit_of_the_steps_and_that_outlasts_a_replay(books):
    model = Scripted(f"1. List the titles.\nSQL table (column): book (title)\n{TITLES}")
    studio = wb.Studio(books, "List the titles.", model=model)
    do(studio, "ask")
    edit(studio, "linking", {"author": ""})
    assert studio.answer.tables == ("book",)
    do(studio, "add_column", 0, column_0="book.year")
    do(studio, "apply")
    assert studio.answer.trace[0].tables == ["book"]
    edit(studio, "edit", {"Candidate 1": "SELECT title, year FROM book"})
    assert studio.answer.sql == "SELECT title, year FROM book"


def test_a_tools_result_is_changed_and_the_agent_goes_on_from_it(books):
    model = Scripted(calling("list_tables"), calling("submit", sql=TITLES), calling("submit", sql=NAMES))
    studio = wb.Studio(books, "Who?", method="explore", turns=3, model=model)
    do(studio, "ask")
    assert "1 call reused, 1 new" in edit(studio, "exploring", {"result": "author"})
    assert model.requests[-1].messages[-1]["content"] == "author"
    assert studio.answer.sql == NAMES
    assert "answer.replay('list_tables', result='author')" in do(studio, "tab", "Python")
    assert "functools.partial(wb.methods.explore, turns=3)" in python_of(studio)


def test_an_answer_from_a_stored_run_is_replayed_with_no_call():
    model = Scripted("SELECT 1", "SELECT 2")
    run = wb.load_run(wb.run_questions(sample=1, method=pipeline, model=model).id)
    answer, asked = answer_of(run.results[0], run.dataset(), asked_with(run) | {"model": model}), len(model.requests)
    studio = wb.Studio(model=model).show(answer)
    edit(studio, "plan", {"limit": "1"})
    assert studio.answer.sql == "SELECT 1 LIMIT 1"
    assert len(model.requests) == asked


@pytest.mark.parametrize(("method", "count"), [("grounded", 6), ("explore", 7)])
def test_the_agent_is_compared_only_when_it_is_chosen(books, method, count):
    studio = wb.Studio(books, "Who?", method=method, model=Scripted(NAMES))
    do(studio, "compare")
    assert studio.html.count("open_compared") == count


@pytest.mark.parametrize("screen", ["Studio", "Chat"])
@pytest.mark.parametrize("method", ["explore", pipeline])
def test_a_method_that_may_send_rows_asks_again(books, server, screen, method):
    widget = getattr(wb, screen)(books, method=method, model="openai:any")
    action, fields = ("ask", {"question": "Who?"}) if screen == "Studio" else ("say", {"utterance": "Who?"})
    start(widget, action, **fields, method="standard")
    until(lambda: "Send it" in widget.html)
    assert "rows of its tables" not in text_of(widget)
    do(widget, "approve", "main")
    sent = len(server.bodies)
    start(widget, action, **fields, method=getattr(method, "__name__", method))
    until(lambda: "rows of its tables" in widget.html)
    do(widget, "decline", "main")
    assert len(server.bodies) == sent
