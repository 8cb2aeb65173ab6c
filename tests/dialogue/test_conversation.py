import datetime
import json
import math
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import Scripted, chat_chunks, with_probability
from workbench.dialogue.periods import period_notes

DIALOGUES = wb.load_dataset("teaching-dialogues")
SHOP = DIALOGUES.database("outdoor_shop")
CHILEAN = (
    "SELECT T1.title FROM book AS T1 JOIN author AS T2 ON T1.author_id = T2.author_id "
    'WHERE T2.country = "Chile" AND (T1.year > 2010 OR T1.year IS NULL)'
)
BEST = "SELECT product_id FROM sale GROUP BY product_id ORDER BY sum({}) DESC LIMIT 1"


def sure(*queries):
    return Scripted(*(with_probability(sql, 0.99) for sql in queries))


def unsure():
    others = [
        BEST.format("amount + 0"),
        "SELECT nothing",
        BEST.format("quantity"),
        "SELECT 1 WHERE 0",
        BEST.format("quantity"),
    ]
    return Scripted(*(with_probability(sql, 0.5) for sql in [BEST.format("amount"), *others, "SELECT 42"]))


def test_the_state_is_read_from_the_tree_and_shown_to_the_next_turn(books):
    model = sure(CHILEAN, "SELECT 1")
    chat = wb.Conversation(books, model)
    turn = chat.say("Recent books from Chile?")
    assert turn.state.tables == ("book", "author") and ("book", "year") in turn.state.columns
    assert turn.state.filters == ("author.country = 'Chile'", "(book.year > 2010 OR book.year IS NULL)")
    assert (turn.state.result_columns, turn.state.sql, list(turn.rows["title"])) == (
        ("title",),
        CHILEAN,
        ["Dust", "Echo"],
    )
    chat.say("Count those.")
    assert f"{CHILEAN}\n# State: {turn.state.serialised()}\n### Next question: Count those." in model.requests[1].prompt


def test_a_new_topic_lets_go_and_a_failed_turn_changes_nothing(books):
    model = sure(
        "SELECT title FROM book WHERE year = 2011", "SELECT * FROM author", "SELECT oops", "I cannot say.", "SELECT 1"
    )
    chat = wb.Conversation(books, model)
    chat.say("Books of 2011?")
    authors = chat.say("And the authors?")
    assert (authors.state.tables, authors.state.filters) == (("author",), ())
    assert authors.state.result_columns == ("author_id", "name", "country")
    assert ("filters", "book.year = 2011", "dropped") in authors.changes
    failed = chat.say("Gibberish")
    assert failed.error and failed.state == authors.state == chat.state and failed.confidence == 0
    chat.say("Count them.")
    assert "2011" not in model.requests[-1].prompt and "Gibberish" not in model.requests[-1].prompt


@pytest.mark.parametrize(
    ("context", "shown"), [("state", {"first words", "2011"}), ("utterances", {"first words"}), ("none", set())]
)
def test_the_ablations_withhold_what_they_say(books, context, shown):
    model = sure("SELECT title FROM book WHERE year = 2011")
    chat = wb.Conversation(books, model, context=context)
    chat.say("first words")
    chat.say("then more")
    assert {text for text in ("first words", "2011") if text in model.requests[1].prompt} == shown


def test_a_first_turn_is_the_answer_that_ask_gives(books):
    settings = {"evidence": "Recent means after 2010.", "decoding": {"max_tokens": 77}}
    asked, talked = (Scripted(f"1. List the books.\n{CHILEAN}") for _ in range(2))
    answer = wb.ask("Recent books from Chile?", books, model=asked, **settings)
    turn = wb.Conversation(books, talked, threshold=0, **settings).say("Recent books from Chile?")
    assert (turn.sql, turn.steps) == (answer.sql, answer.steps)
    assert talked.requests[: len(asked.requests)] == asked.requests


def test_a_follow_up_has_the_evidence_the_pool_and_the_decoding_and_they_are_saved(books, tmp_path):
    (tmp_path / "own.csv").write_text("question,sql\nHow many tomes?,SELECT count(*) FROM book\n")
    pool, model = wb.load_dataset(tmp_path / "own.csv", db=books), sure(CHILEAN)
    chat = wb.Conversation(books, model, evidence="A tome is a book.", pool=pool, decoding={"max_tokens": 77})
    chat.say("Recent books from Chile?")
    chat.save(tmp_path / "talk.json")
    wb.Conversation.open(tmp_path / "talk.json", model=model).say("Count those.")
    assert "A tome is a book." in model.requests[-1].prompt
    assert "How many tomes?" in model.requests[-1].prompt
    assert model.requests[-1].max_tokens == 77


def test_a_users_method_takes_every_turn_and_is_told_what_came_before(books, tmp_path):
    tasks = []

    def mine(task, model):
        tasks.append(task)
        return wb.extract_sql(model(task.question).text)

    chat = wb.Conversation(books, sure(CHILEAN), method=mine)
    chat.say("Recent books from Chile?")
    assert chat.say("Count those.").prompt == "Earlier questions: Recent books from Chile? Next question: Count those."
    assert tasks[1].history == (("Recent books from Chile?", CHILEAN),)
    chat.save(tmp_path / "talk.json")
    with pytest.raises(wb.WorkbenchError, match="your method mine"):
        wb.Conversation.open(tmp_path / "talk.json", model=sure(""))


def test_a_chat_model_gets_the_earlier_turns_as_turns(books, server):
    server.respond = lambda body: (200, chat_chunks(CHILEAN, logprob=-0.01))
    chat = wb.Conversation(books, "openai:any")
    chat.say("Recent books from Chile?")
    chat.say("Count those.")
    assert server.bodies[-1]["messages"][-2] == {"role": "assistant", "content": CHILEAN}


def test_removing_a_filter_and_undoing(books):
    chat = wb.Conversation(books, sure(CHILEAN))
    first = chat.say("Recent books from Chile?")
    assert list(chat.remove_filter("author.country = 'Chile'").rows["title"]) == ["Dust", "Echo", "Gale"]
    assert len(chat.remove_filter(chat.state.filters[0]).rows) == 4 and chat.state.filters == ()
    with pytest.raises(wb.WorkbenchError, match="not an active filter"):
        chat.remove_filter("1 = 1")
    chat.undo()
    chat.undo()
    assert chat.turns == (first,)


@pytest.mark.parametrize("measure", ["joint", "mean"])
def test_confidence_is_taken_over_the_sql_alone(books, server, measure):
    def respond(body):
        pieces = [("Maybe:\n```sql\n", 0.01), ("SELECT", 0.9), ("\n  1", 0.4), ("\n```", 0.01)]
        return 200, [chat_chunks(text, logprob=math.log(p))[0] for text, p in pieces] + chat_chunks()

    server.respond = respond
    chat = wb.Conversation(books, "openai:any", threshold=0, measure=measure)
    assert chat.say("One?").confidence == pytest.approx(0.6)


def test_without_probabilities_it_says_so_and_counts_agreeing_samples(server):
    replies = iter(["amount", "amount", "quantity", "amount * 1", "quantity", "quantity"])
    server.respond = lambda body: (200, chat_chunks(BEST.format(next(replies))))
    turn = wb.Conversation(SHOP, "openai:any", threshold=0.5).say("Best product?")
    assert turn.confidence == 0.4 and "no token probabilities" in turn.notice and len(turn.clarification.options) == 2
    assert [body["temperature"] > 0 for body in server.bodies] == [False] + [True] * 5


@pytest.mark.parametrize(
    "answer", [lambda c: c.answer(1), lambda c: c.answer("2"), lambda c: c.say("By quantity, please.")]
)
def test_a_clarification_offers_readings_that_differ_and_the_answer_settles_the_turn(answer):
    chat = wb.Conversation(SHOP, unsure(), threshold=0.6)
    asked = chat.say("Best product?").clarification
    assert (
        asked.question
        == "Which do you mean: by the total amount, highest first; or by the total quantity, highest first?"
    )
    settled = answer(chat)
    assert (settled.sql, settled.clarification, len(chat.turns)) == (BEST.format("quantity"), None, 1)
    assert ("sale", "quantity") in chat.state.columns
    chat.undo()
    assert chat.turns[0].clarification == asked


def test_an_answer_in_other_words_is_put_to_the_model():
    model = unsure()
    chat = wb.Conversation(SHOP, model, threshold=0.6)
    chat.say("Best product?")
    assert chat.answer("the one with the most buyers").sql == "SELECT 42" and len(chat.turns) == 1
    assert "Best product? | the one with the most buyers" in model.requests[-1].prompt


def test_nothing_is_asked_above_the_threshold_or_when_all_readings_agree():
    assert wb.Conversation(SHOP, unsure(), threshold=0.4).say("Best?").clarification is None
    assert wb.Conversation(SHOP, sure("SELECT 1"), threshold=1).say("One?").clarification is None


def test_a_saved_conversation_reopens_whole_beside_its_moved_database(books, tmp_path):
    chat = wb.Conversation(books, Scripted(*(with_probability(s, 0.5) for s in [CHILEAN, "SELECT 7"])), threshold=0.7)
    chat.say("Recent books from Chile? <b>ü")
    chat.save(tmp_path / "talk.json")
    with pytest.raises(wb.WorkbenchError):
        chat.save(books.path)
    (tmp_path / "moved").mkdir()
    for path in (books.path, tmp_path / "talk.json"):
        shutil.move(path, tmp_path / "moved")
    again = wb.Conversation.open(tmp_path / "moved/talk.json", model=Scripted(""))
    assert (again.threshold, again.state, again.turns[0].clarification) == (
        0.7,
        chat.state,
        chat.turns[0].clarification,
    )
    assert again.answer(1).sql == "SELECT 7"
    (tmp_path / "new.json").write_text(json.dumps({"format": "workbench-conversation", "version": 3}))
    with pytest.raises(wb.WorkbenchError, match="newer"):
        wb.Conversation.open(tmp_path / "new.json")


@pytest.mark.parametrize(
    ("utterance", "filters", "start", "end"),
    [
        ("the previous quarter?", ["d BETWEEN '2024-10-01' AND '2024-12-31'"], "2024-07-01", "2024-10-01"),
        ("the quarter before", ["d >= '2024-01-01'", "d <= '2024-03-31 23:59:59'"], "2023-10-01", "2024-01-01"),
        ("and next month", ["d LIKE '2024-12%'"], "2025-01-01", "2025-02-01"),
        ("last year", ["STRFTIME('%Y', d) = '2024'"], "2023-01-01", "2024-01-01"),
        ("same quarter last year", ["d >= '2024-04-01'", "d < '2024-07-01'"], "2023-04-01", "2023-07-01"),
        (
            "prior quarter",
            ["STRFTIME('%Y', d) = '2024'", "STRFTIME('%m', d) IN ('04', '05', '06')"],
            "2024-01-01",
            "2024-04-01",
        ),
        ("and for 2023?", ["d LIKE '2024-05%'"], "2023-01-01", "2024-01-01"),
        ("just Q3", ["d LIKE '2023%'"], "2023-07-01", "2023-10-01"),
        ("what about in May", ["d LIKE '2023%'"], "2023-05-01", "2023-06-01"),
        ("the day after", ["DATE(d) = '2024-02-28'"], "2024-02-29", "2024-03-01"),
    ],
)
def test_periods_are_resolved_against_the_active_filter(utterance, filters, start, end):
    (note,) = period_notes(utterance, filters)
    assert note.endswith(f": d >= '{start}' AND d < '{end}'")


def test_periods_that_cannot_be_resolved_give_no_note():
    assert period_notes("the previous year", ["book.year = 2011"]) == ["previous year: book.year = 2010"]
    assert period_notes("in 2024", [], date_column="d") == ["2024: d >= '2024-01-01' AND d < '2025-01-01'"]
    assert period_notes("in 2024", []) == []
    assert period_notes("the previous quarter", []) == period_notes("last month", ["d = '2024-13-45'"]) == []
    assert period_notes("May I see the last name?", ["d LIKE '2023%'"]) == []


@given(
    st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)), st.sampled_from(["day", "month", "quarter", "year"])
)
def test_the_next_period_after_the_previous_one_holds_the_day(day, unit):
    def moved(way, filters):
        return period_notes(f"{way} {unit}", filters)[0].partition(": ")[2].split(" AND ")

    start, end = (text.split("'")[1] for text in moved("next", moved("previous", [f"d = '{day}'"])))
    assert start <= str(day) < end


@pytest.mark.parametrize("threshold", [0, 1])
def test_every_bundled_dialogue_is_recorded(no_live_model, threshold):
    assert len(DIALOGUES.dialogues) == 8
    for turns in DIALOGUES.dialogues:
        chat = wb.Conversation(DIALOGUES.database(turns[0].db_id), threshold=threshold)
        assert all(chat.db.fetch(turn.sql).rows for turn in turns)
        assert {chat.say(turn.question).calls[0].source for turn in turns} == {"recorded"}


class GoldAfterAGuess:
    """Its own reading is wrong on every first turn, where a sample is right."""

    id = "gold after a guess"

    def __init__(self):
        self.prompts = []

    def complete(self, request, watch):
        self.prompts.append(request.prompt)
        example = next(each for each in DIALOGUES if request.prompt.endswith(f": {each.question}\n"))
        is_a_guess = example.turn == 0 and not request.temperature
        return with_probability("SELECT -1" if is_a_guess else example.sql, 0.3 if is_a_guess else 0.9)


@pytest.mark.slow
def test_the_experiment_feeds_back_its_own_predictions_and_labels_the_simulated_user():
    model = GoldAfterAGuess()
    sweep = wb.Sweep(
        "teaching-dialogues", kind="dialogues", model=model, sample=5, method="conversadb", threshold=[0, 0.5]
    ).run()
    assert any("SELECT -1\n# State" in prompt for prompt in model.prompts)
    alone, helped = (row for _, row in sweep.table().iterrows())
    assert alone["turns"] >= 5 and alone["dialogues"] == 2
    assert (alone["interaction ex"], alone["asked"], alone["upper bound"]) == (0, 0, "")
    assert (helped["interaction ex"], helped["upper bound"]) == (100, "yes")
    assert helped["asked"] == round(100 - alone["ex"], 1)
    assert list(sweep.table("turns").iloc[0][["turn 1", "follow-ups"]]) == [0, 100]
    assert list(sweep.table("confidence")["auroc"]) == [1, 1]
    assert all(wb.plot_sweep(sweep, view)._repr_png_() for view in ("match", "turns", "confidence", "threshold"))
