"""What each release promised still holds. `pin.py` wrote the folders beside this file."""

import json
import shutil

import pytest

import workbench as wb
from tests.released import pin

RELEASES = sorted(path.parent for path in pin.HERE.glob("*/expected.json"))
LATEST = pin.HERE / "e3a281e"
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
# CHANGELOG.md has the upgrade step for each.
REMOVED = {"workbench record"}
NEW_DEFAULTS = {("Studio", "method"): "'grounded'", ("ask", "method"): "'grounded'"}
NEW_DEFAULTS |= {("Lesson.record", "methods"): "('grounded',)"}
NEW_DEFAULTS |= {(name, "threshold"): "0.68" for name in ("Conversation", "Chat")}
NEW_DEFAULTS |= {(name, "workers"): "None" for name in ("run_questions", "run_captions", "Sweep.run")}


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, no_live_model):
    return request.param


@pytest.fixture
def expected(release, private_home):
    shutil.copytree(release / "home", private_home, dirs_exist_ok=True)
    return read(release, "expected")


def test_every_name_and_parameter_is_still_there(no_live_model):
    today = pin.surface()
    assert [name for name in read(LATEST, "surface") if name not in today] == []
    for name, promised in read(LATEST, "surface").items():
        if promised is None:
            continue
        kept = [[*each[:2], NEW_DEFAULTS.get((name, each[0]), each[2])] for each in promised]
        by_position = [each for each in kept if each[1] in POSITIONAL]
        assert today[name][: len(by_position)] == by_position, name
        assert [each for each in kept if each not in today[name]] == [], name
        assert [
            each for each in today[name] if each[2] == "required" and "VAR_" not in each[1] and each not in promised
        ] == [], name


def test_every_command_and_flag_is_still_there():
    today = pin.flags()
    assert [
        (name, flag)
        for name, flags in read(LATEST, "flags").items()
        for flag in flags
        if name not in REMOVED and flag not in today[name]
    ] == []


def test_a_run_store_opens_with_its_labels_and_ratings(expected):
    run = wb.load_run(expected["run"])
    assert run.id == expected["run"] and run.complete
    assert [[each.index, each.prediction, each.verdicts, each.prompt[-80:]] for each in run.results] == expected[
        "results"
    ]
    (label,) = wb.Inspection(run).labels.values()
    assert (label.cause, label.note) == ("wrong gold", "Née à Zürich,\nsecond line")
    assert [list(own.values()) for own in wb.CaptionSet(expected["captions"]).ratings().values()] == [
        ["full consistency"]
    ]
    assert wb.CaptionSet(expected["captions"]).frame()["copy"].any()
    assert set(wb.list_runs()["id"]) >= {expected["run"], expected["captions"]}


def test_a_stored_run_is_not_asked_again(expected):
    settings = {"sample": 8, "model": wb.load_run(expected["run"]).settings["model"], "method": "qdecomp_intercol"}
    assert wb.run_questions("teaching", **settings).id == expected["run"]
    assert wb.Sweep("teaching", **settings, shipped=False).runs()[0].id == expected["run"]


def test_a_results_file_opens(expected, private_home):
    run = wb.load_run(private_home / "results.json")
    assert run.id == expected["run"]
    assert [[each.index, each.prediction, each.verdicts] for each in run.results] == [
        each[:3] for each in expected["results"]
    ]
    assert [each.steps for each in run.results] == [each.steps for each in wb.load_run(run.id).results]


def test_a_conversation_opens(expected, private_home):
    conversation = wb.Conversation.open(private_home / "conversation.json")
    assert [turn.sql for turn in conversation.turns] == expected["said"]
    assert all(turn.rows is not None for turn in conversation.turns)


@pytest.mark.parametrize("release", [LATEST], indirect=True)
def test_corrected_golds_open(expected):
    assert list(wb.Inspection(expected["run"]).corrected_golds().values()) == [("SELECT 1",)]


@pytest.mark.parametrize("release", [LATEST], indirect=True)
def test_a_users_method_that_does_the_same_finds_its_run_and_its_labels(expected, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", expected["server"])
    stored = wb.load_run("own")
    again = wb.run_questions("teaching", sample=3, method=pin.mine, model=pin.SERVED, metrics=[pin.length])
    assert (again.id, again.name) == (stored.id, "own")
    assert [label.note for label in wb.Inspection(again).labels.values()] == ["kept"]


@pytest.mark.parametrize("release", [LATEST], indirect=True)
def test_a_reply_cache_answers_with_its_server_gone(expected, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", expected["server"])
    db = wb.load_dataset("teaching").database("outdoor_shop")
    answer = wb.ask(pin.QUESTION, db, "standard", pin.SERVED, watch=wb.Watch(on_send=pytest.fail))
    assert (answer.source, answer.sql, answer.tokens[0].logprob) == ("cached", "SELECT count(*) FROM product", -0.5)
