import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import Scripted, chat_chunks, with_probability
from workbench.dialogue.confidence import joint_probability, mean_probability
from workbench.metrics.statistics import auroc, auroc_interval

TITLES = "SELECT title FROM book WHERE year > 0"
YEARS = "SELECT year FROM book"
NAMES = "SELECT name FROM author"


def talk(books, *replies, threshold=0, **options):
    return wb.Conversation(books, Scripted(*(with_probability(*r) for r in replies)), threshold=threshold, **options)


def test_sure_tokens_do_not_make_up_for_an_unsure_one(books, server):
    pieces = [("SELECT", 0.1), *[(" 1 +", 1 - 1e-12)] * 38, (" 1", 1 - 1e-12)]
    server.respond = lambda body: (200, [chat_chunks(t, logprob=math.log(p))[0] for t, p in pieces] + chat_chunks())
    joint, mean = (wb.Conversation(books, "openai:any", threshold=0, measure=m).say("Sum?") for m in ("joint", "mean"))
    assert (joint.confidence, mean.confidence) == pytest.approx((0.1 ** (1 / 10), 0.1 ** (1 / 40)))


@given(st.lists(st.floats(-20, 0), min_size=1, max_size=60))
def test_a_threshold_still_catches_every_turn_that_it_catches_by_the_papers_measure(logprobs):
    assert 0 <= joint_probability(logprobs) <= mean_probability(logprobs) + 1e-12


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT title FROM book WHERE year < 0", 0.68),
        ("SELECT count(*) FROM book WHERE year < 0", 0.68),
        ("SELECT max(year) FROM book WHERE year < 0", 0.68),
        ("SELECT 0 FROM book", 0.8),
        ("SELECT abs(-9223372036854775807 - 1)", 0),
    ],
)
def test_a_query_that_finds_nothing_or_fails_is_doubted(books, sql, expected):
    assert talk(books, (sql, 0.8)).say("Well?").confidence == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT name FROM author JOIN book ON book.author_id = author.author_id", 0.8),
        ("SELECT name FROM author JOIN book ON book.book_id = author.author_id", 0.4),
        ("SELECT name FROM author WHERE country != 'Peru'", 0.8),
        ("SELECT name FROM author WHERE country != 'P'", 0.4),
    ],
)
def test_a_query_that_the_keys_or_values_give_away_is_doubted_and_left_as_it_is(books, sql, expected):
    turn = talk(books, (sql, 0.8)).say("Well?")
    assert (turn.sql, turn.confidence) == (sql, pytest.approx(expected))


def test_each_column_up_to_three_counts_the_doubt_again_and_a_follow_up_picks_its_own(books):
    shown = [("title, year", 0.8), ("*", 0.9), ("year", 0.9)]
    chat = talk(books, *((f"SELECT {columns} FROM book", probability) for columns, probability in shown))
    assert [chat.say("And?").confidence for _ in shown] == pytest.approx([0.64, 0.512, 0.8])


def test_doubt_is_carried_past_a_failure_and_a_dropped_filter_until_the_topic_changes(books):
    chat = talk(books, (TITLES, 0.6), *[("SELECT oops", 0.9)] * 2, (YEARS, 0.9), (NAMES, 0.9), constraints=False)
    chat.say("Titles?")
    chat.remove_filter(chat.state.filters[0])
    assert [chat.say(text).confidence for text in ("Oops?", "Years?", "Authors?")] == pytest.approx([0, 0.6, 0.9])


def test_a_turn_that_the_user_settled_passes_on_no_doubt(books):
    chat = talk(books, (TITLES, 0.5), *[(YEARS, 0.9)] * 6, threshold=0.6)
    assert chat.say("Titles?").clarification
    chat.answer(0)
    assert chat.say("Years?").confidence == pytest.approx(0.9)


def test_a_reopened_conversation_keeps_its_doubt_and_its_measure(books, tmp_path):
    chat, path = talk(books, (TITLES, 0.6)), tmp_path / "talk.json"
    chat.say("Titles?")
    chat.save(path)
    model = Scripted(with_probability(YEARS, 0.9))
    assert wb.Conversation.open(path, model=model).say("Years?").confidence == pytest.approx(0.6)
    released = json.loads(path.read_text())
    del released["options"]["measure"]
    path.write_text(json.dumps(released))
    assert wb.Conversation.open(path, model=model).say("Years?").confidence == pytest.approx(0.9)


def test_an_unknown_measure_is_refused(books):
    with pytest.raises(wb.WorkbenchError, match="joint"):
        talk(books, (TITLES, 1), measure="median")


class UnsureAtFirst:
    id = "unsure at first"

    def complete(self, request, watch):
        data = wb.load_dataset("teaching-dialogues")
        example = max(data, key=lambda each: request.prompt.rfind(f": {each.question}\n"))
        return with_probability(example.sql, 0.9 if example.turn else 0.3)


def test_a_sweep_of_dialogues_varies_a_methods_own_keywords():
    def constant(task, model, number=0):
        return f"SELECT {number}"

    sweep = wb.Sweep(
        "teaching-dialogues", kind="dialogues", model=UnsureAtFirst(), sample=1, method=constant, number=[1, 2]
    )
    assert [run.results[0].prediction for run in sweep.run().runs()] == ["SELECT 1", "SELECT 2"]
    assert list(sweep.table().index) == ["number=1", "number=2"]


@pytest.mark.slow
def test_a_run_carries_doubt_as_a_conversation_does():
    data, model = wb.load_dataset("teaching-dialogues"), UnsureAtFirst()
    joint, mean = wb.Sweep(data, kind="dialogues", model=model, sample=5, measure=["joint", "mean"]).run().runs()
    for _, turns in joint.frame().groupby("dialogue"):
        examples = [data[index] for index in turns["index"]]
        chat = wb.Conversation(data.database(examples[0].db_id), model, threshold=0)
        assert list(turns["confidence"]) == pytest.approx([chat.say(each.question).confidence for each in examples])
    assert joint.frame()["confidence"].sum() < mean.frame()["confidence"].sum() and "measure" not in mean.settings


def test_the_interval_of_an_auroc_holds_it_and_resamples_whole_dialogues():
    draw = random.Random(0)
    right = [draw.random() < 0.5 for _ in range(200)]
    scores = [round(draw.gauss(each, 1), 1) for each in right]
    low, high = auroc_interval(scores, right, range(200))
    # Hanley and McNeil's standard error for these counts is 0.034.
    assert low < auroc(scores, right) < high and high - low == pytest.approx(2 * 1.96 * 0.034, abs=0.015)
    assert auroc_interval(scores * 3, right * 3, [*range(200)] * 3) == pytest.approx((low, high))
