import json
import queue
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import SMALL_MODEL, ScriptedServer, chat_chunks
from workbench.errors import ContextWindowError, Stopped
from workbench.models import Token, load_model
from workbench.models.streaming import ReplyStream
from workbench.models.thinking import ThinkingStream

REQUEST = wb.Request("Question?\n", 50, ("\n\n", "\n### Question"))


def complete(name="openai:m", **watch):
    return load_model(name).complete(REQUEST, wb.Watch(**watch))


def refusal(message, **more):
    return 400, {"error": {"message": message, **more}}


def test_chat_streams_with_probabilities_and_usage(server):
    server.respond = lambda body: (200, chat_chunks("SELECT", " 1", logprob=-0.5))
    pieces = []
    reply = complete(on_text=pieces.append)
    assert pieces == ["SELECT", " 1"]
    assert [token[:2] for token in reply.tokens] == [("SELECT", -0.5), (" 1", -0.5)]
    assert (reply.prompt_tokens, reply.completion_tokens, reply.cut_off) == (11, 2, False)
    assert (server.bodies[0]["temperature"], server.bodies[0]["stop"]) == (0, ["\n### Question"])


def test_plain_completions_from_a_server_that_does_not_stream(server):
    logprobs = {"tokens": ["SELECT", " 1\n", "\nmore"], "token_logprobs": [-0.1, -0.2, -0.3]}
    server.respond = lambda body: (200, {"choices": [{"text": "SELECT 1\n\nmore", "logprobs": logprobs}]})
    reply = complete("openai-completions:m")
    assert server.bodies[0]["prompt"] == REQUEST.prompt
    assert (reply.text, [token.logprob for token in reply.tokens]) == ("SELECT 1", [-0.1, -0.2])


def test_null_content_and_a_cut_off_reply(server):
    server.respond = lambda body: (200, chat_chunks(None, finish="length"))
    reply = complete()
    assert (reply.text, reply.tokens, reply.cut_off) == ("", (), True)
    assert complete().source == "live"


def test_a_reasoning_model_is_asked_without_what_it_refuses(server):
    def respond(body):
        if "max_tokens" in body:
            return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", param="max_tokens")
        for name in ("temperature", "stop", "logprobs"):
            if name in body:
                return refusal(f"Unsupported parameter: '{name}'")
        return 200, chat_chunks("SELECT 1\n### Quest", "ion: more")

    server.respond = respond
    assert complete().text == "SELECT 1"
    assert server.bodies[-1]["max_completion_tokens"] > 1000
    asked = len(server.bodies)
    load_model("openai:m").complete(wb.Request("Another?"), wb.Watch())
    assert len(server.bodies) == asked + 1


def test_retries_are_bounded_and_announced(server):
    notices = []
    server.respond = lambda body: (503, {"error": {"message": "overloaded"}})
    with pytest.raises(wb.ModelError, match=r"503.*overloaded"):
        complete(on_notice=notices.append)
    assert len(server.bodies) == 5
    assert len(notices) == 4 and "answered 503. Try 2 of 5 follows in 0.0 s; 0 s waited" in notices[0]
    server.respond = lambda body: (429, {}) if len(server.bodies) < 7 else (200, chat_chunks("SELECT 1"))
    assert complete().text == "SELECT 1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (chat_chunks("SELECT na")[:1], "before the reply was finished"),
        ([{"error": {"message": "out of memory"}}], "out of memory"),
        ({"unexpected": True}, "No usable reply"),
        ({"error": {"message": "model crashed"}}, "model crashed"),
        ({"error": "model crashed"}, "model crashed"),
        ([{"object": "error", "message": "engine dead"}], "engine dead"),
        ([{"choices": [{"delta": {"content": "SELECT"}, "error": {"message": "upstream"}}]}], "upstream"),
        ([{"choices": [{"delta": {"content": 7}}]}], "No usable reply"),
        *((chat_chunks("SELECT 1", finish=why), why) for why in ("abort", "error", "content_filter", "new_reason")),
    ],
)
def test_a_broken_response_is_an_error_and_not_an_answer(server, content, cause):
    server.respond = lambda body: (200, content)
    with pytest.raises(wb.ModelError, match=cause):
        complete()
    server.respond = lambda body: (200, chat_chunks("SELECT 2"))
    assert complete().text == "SELECT 2"


def test_a_prompt_over_the_window_passes_on_both_sizes(server):
    server.respond = lambda body: refusal(
        "The maximum context length is 4096 tokens, but with max_tokens you need 5000."
    )
    with pytest.raises(ContextWindowError, match=r"4096.*5000"):
        complete()
    assert len(server.bodies) == 1


def test_the_key_reaches_no_error_log_or_cache(server, private_home, caplog):
    key = "sk-test-0123456789-never-stored"
    server.respond = lambda body: (401, {"error": {"message": f"Incorrect API key: {key}"}})
    with pytest.raises(wb.ModelError, match="OPENAI_API_KEY") as error:
        complete()
    server.respond = lambda body: (200, chat_chunks("SELECT 1"))
    complete()
    stored = b"".join(path.read_bytes() for path in private_home.iterdir())
    assert b"SELECT 1" in stored
    assert key not in "".join(
        [*traceback.format_exception(error.value), caplog.text, repr(load_model("openai:m")), str(stored)]
    )


def test_a_missing_key_is_named_before_any_call():
    with pytest.raises(wb.ModelError, match="OPENAI_API_KEY is not set"):
        complete()


def test_stop_works_while_the_server_is_silent(server):
    stop, released = threading.Event(), threading.Event()
    server.respond = lambda body: (stop.set(), released.wait(60), (200, chat_chunks("late")))[-1]
    with pytest.raises(Stopped):
        complete(stop=stop)
    released.set()


def test_the_cache_is_per_model_and_server(server, monkeypatch, private_home):
    assert [complete(name).source for name in ("openai:m", "openai:m", "openai:other")] == ["live", "cached", "live"]
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/second")
    assert complete().source == "live"
    with closing(sqlite3.connect(private_home / "replies.sqlite")) as cache:
        cache.execute("PRAGMA user_version = 99")
    with pytest.raises(wb.WorkbenchError, match="newer workbench"):
        complete()


def test_cache_keys_stay_as_released():
    request = wb.Request("a", hints=("b",), chosen=("max_tokens",))
    assert request.key("hf:m") == "ba4b7fc012f544c7f7244a65203f7b6bf958ff0d4f1dee5092f92ad4e25e03af"


@given(st.lists(st.text("ab\n#", max_size=4)))
def test_what_streams_is_the_text_up_to_the_first_stop(pieces):
    shown = []
    stream = ReplyStream(("\n\n", "\n##"), wb.Watch(on_text=shown.append))
    for piece in pieces:
        stream.add(piece)
    stream.close([])
    assert "".join(shown) == stream.text == "".join(pieces).split("\n\n")[0].split("\n##")[0]


@pytest.mark.live
def test_against_transformers_serve(books, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL, "--dtype", "float32"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, (tmp_path / "log").read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            answer = wb.ask("List the titles of all books.", books, "standard", f"openai-completions:{SMALL_MODEL}", 2)
            assert "title" in answer.sql.lower()
            chat = load_model(f"openai:{SMALL_MODEL}").complete(wb.Request("Count from one to fifty.", 6), wb.Watch())
            assert chat.text and chat.cut_off and chat.prompt_tokens > chat.completion_tokens > 0
        finally:
            process.kill()


def test_a_spent_quota_is_not_tried_again(server):
    server.respond = lambda body: (429, {"error": {"message": "No credit.", "code": "insufficient_quota"}})
    with pytest.raises(wb.ModelError, match="No credit"):
        wb.caption("SELECT 1", "openai:any")
    assert len(server.bodies) == 1


THOUGHT = "Let me see.\n\n### Question: it asks for one. " * 20


def thinker(style):
    """Like a real server, it charges the thought to the limit, and lets a stop text end it."""

    def respond(body):
        if body.get("chat_template_kwargs", {}).get("enable_thinking") is False:
            return 200, chat_chunks("SELECT 1")
        is_whole = body.get("max_tokens", 10_000) > 1000 and not body.get("stop")
        thought, text = (THOUGHT, "\n\nSELECT 1\n### Question: more") if is_whole else (THOUGHT[:12], "")
        deltas = {
            "tags": [{"content": piece} for piece in ("<th", "ink>", thought, "</think>" * is_whole, text)],
            "parts": [
                {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}]},
                {"content": [{"type": "text", "text": text}]},
            ],
        }.get(style, [{style: thought}, {"content": text}])
        usage = {"prompt_tokens": 9, "completion_tokens": 300, "completion_tokens_details": {"reasoning_tokens": 290}}
        last = {"choices": [{"delta": {}, "finish_reason": "stop" if body.get("stop") else "length"}], "usage": usage}
        return 200, [*({"choices": [{"delta": delta}]} for delta in deltas), last]

    return respond


@pytest.mark.parametrize("style", ["reasoning", "reasoning_content", "tags", "parts"])
def test_a_thinking_model_gets_room_and_its_thought_is_kept_apart(server, books, style):
    server.respond = thinker(style)
    for source in ("live", "cached"):
        texts, thoughts = [], []
        reply = complete(on_text=texts.append, on_thought=thoughts.append)
        assert (reply.text, "".join(texts), reply.cut_off, reply.source) == ("SELECT 1", "SELECT 1", False, source)
        assert reply.thought == THOUGHT.strip() and reply.thought in "".join(thoughts)
        assert (reply.completion_tokens, reply.thought_tokens) == (300, 290)
    assert wb.ask("Which?", books, "standard", "openai:m").sql == "SELECT 1"
    assert len(server.bodies) == 3  # that it thinks is learnt once
    off = wb.ask("Which?", books, "standard", "openai:m", decoding={"thinking": False})
    assert (off.sql, off.calls[0].thought, server.bodies[-1]["reasoning_effort"]) == ("SELECT 1", "", "none")
    assert "thinking" not in server.bodies[-1]


def test_room_to_think_that_does_not_fit_the_window_is_left_to_the_server(server):
    def respond(body):
        too_long = body.get("max_tokens", 0) > 4096
        return refusal("The maximum context length is 4096 tokens.") if too_long else thinker("reasoning")(body)

    server.respond = respond
    assert complete().text == "SELECT 1"


@given(st.sampled_from(["<think>", " \n<think>\n", ""]), st.lists(st.integers(0, 50)))
def test_a_thought_is_split_off_wherever_the_pieces_break(opening, cuts):
    whole = f"{opening}a\n\nb</think>\n\nSELECT 1\n\nmore"
    pieces = [whole[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    stream = ThinkingStream(("\n\n",), wb.Watch())
    for piece in pieces:
        stream.add(piece)
    tokens = stream.close([Token(piece, -1) for piece in pieces])
    assert (stream.thought.strip(), stream.answer.text) == ("a\n\nb", "SELECT 1")
    assert "".join(token.text for token in tokens) == "SELECT 1"


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, ({"error": {"code": 400, "message": "Logprobs is not enabled for this model"}},)),  # a JSON list
        (400, {"error": {"message": "Log probabilities are unavailable.", "param": "model"}}),
        (422, {"detail": [{"loc": ["body", "logprobs"], "msg": "Extra", "input": {"max_tokens": 1, "stop": 1}}]}),
        (200, {"error": {"message": "LOG_PROBS: unsupported"}}),
    ],
)
def test_probabilities_refused_in_any_words_are_left_out_and_nothing_else_is(server, status, body):
    server.respond = lambda sent: (status, body) if "logprobs" in sent else (200, chat_chunks("SELECT 1"))
    assert complete().text == "SELECT 1"
    assert server.bodies[0].keys() - server.bodies[-1].keys() == {"logprobs"}


def test_a_users_own_field_is_sent_and_never_dropped_in_silence(server, books):
    server.respond = lambda body: refusal("Unknown field top_k")
    with pytest.raises(wb.ModelError, match="top_k"):
        wb.ask("Which?", books, "standard", "openai:m", decoding={"top_k": 3})
    assert [body["top_k"] for body in server.bodies] == [3]


def with_usage(chunks, read, written, total=None, **more):
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": total or read + written}
    return 200, [*chunks, {"choices": [], "usage": usage, **more}]


def cutting(window, kept, **more):
    """Like Ollama, it reads only `kept` tokens of a prompt that is over its window. Here a character is a token."""

    def respond(body):
        size = len(body["messages"][-1]["content"])
        return with_usage(chat_chunks("SELECT 1"), size if size <= window else kept, 2, **more)

    return respond


def of_size(size):
    return wb.Request(("customers " * size)[:size])


@pytest.mark.parametrize(
    "respond",
    [
        cutting(100, 100),
        cutting(4096, 4096),
        cutting(4096, 4095),
        cutting(4096, 2050),
        cutting(3000, 1502, system_fingerprint="fp_ollama"),
    ],
)
def test_a_prompt_that_the_server_cut_is_an_error_and_not_cached(server, respond):
    server.respond = respond
    with pytest.raises(ContextWindowError, match="cut the prompt"):
        load_model("openai:m").complete(of_size(5000), wb.Watch())
    server.respond = cutting(8192, 8192)
    assert load_model("openai:m").complete(of_size(5000), wb.Watch()).source == "live"


def test_a_prompt_whose_size_only_looks_like_a_window_is_answered(server):
    server.respond = cutting(8192, 8192, system_fingerprint="fp_ollama")
    replies = [load_model("openai:m").complete(of_size(size), wb.Watch()) for size in (2048, 1500)]
    assert [reply.prompt_tokens for reply in replies] == [2048, 1500]
    assert len(server.bodies) == 3  # the shorter one needs no check


WHOLE = "SELECT count(*) FROM customer WHERE city = 'Denver'"
HALF = "SELECT count(*) FROM customer"


def hidden_thinker(finish="length", needs=900, counts=True):
    """Like Gemini, it charges a thought to the limit, and shows it only in the total."""

    def respond(body):
        is_cut = body["max_tokens"] < needs
        chunks = chat_chunks(HALF, finish=finish)[:-1] if is_cut else chat_chunks(WHOLE)[:-1]
        return with_usage(chunks, 11, 7, 11 + min(needs, body["max_tokens"] - 4)) if counts else (200, chunks)

    return respond


@pytest.mark.parametrize("respond", [hidden_thinker(), hidden_thinker("stop"), hidden_thinker(counts=False)])
def test_a_thought_that_the_server_hides_gets_room(server, respond):
    server.respond = respond
    assert [(reply.text, reply.source) for reply in (complete(), complete())] == [(WHOLE, "live"), (WHOLE, "cached")]


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_a_reply_that_is_cut_off_even_so_says_it_and_is_not_cached(server, finish):
    server.respond = hidden_thinker(finish, needs=50_000)
    assert [(reply.cut_off, reply.source) for reply in (complete(), complete())] == [(True, "live")] * 2


def test_a_cut_off_reply_in_an_older_cache_is_asked_for_again(server, private_home):
    complete()
    with closing(sqlite3.connect(private_home / "replies.sqlite")) as cache, cache:
        cache.execute("UPDATE reply SET reply = ?", [json.dumps(wb.Reply(HALF, cut_off=True).stored())])
    server.respond = hidden_thinker()
    assert [(reply.text, reply.source) for reply in (complete(), complete())] == [(WHOLE, "live"), (WHOLE, "cached")]


def test_a_thought_that_the_chat_template_opened_gets_room(server):
    start = f"Perhaps this will do:\n{HALF};\nBut then"
    whole = chat_chunks(start, " no.</think>\n", WHOLE)
    server.respond = lambda body: (200, whole if body["max_tokens"] > 1000 else chat_chunks(start, finish="length"))
    assert complete().text == WHOLE


def test_a_model_that_only_runs_on_is_given_room_once(server):
    server.respond = lambda body: (200, chat_chunks("a" * body["max_tokens"], finish="length"))
    assert [len(complete().text) for _ in range(2)] == [50, 50]
    assert [body["max_tokens"] for body in server.bodies] == [50, 8050, 50]


def refusing(*names):
    def respond(body):
        refused = next((name for name in names if name in body), None)
        return refusal(f"Unsupported parameter: '{refused}'") if refused else (200, chat_chunks("SELECT 1"))

    return respond


@pytest.mark.parametrize(
    ("decoding", "fields"),
    [
        ({"temperature": 0.2}, ["temperature"]),
        ({"thinking": False}, ["chat_template_kwargs", "reasoning_effort"]),
        ({"thinking": True}, ["chat_template_kwargs", "reasoning_effort"]),
    ],
)
def test_a_users_setting_that_is_refused_is_an_error(server, books, decoding, fields):
    server.respond = refusing(*fields)
    wb.ask("Which?", books, "standard", "openai:m")  # what is learnt here must not drop it either
    for _ in range(2):
        with pytest.raises(wb.ModelError, match=f"refuses your setting '{next(iter(decoding))}'"):
            wb.ask("Which?", books, "standard", "openai:m", decoding=decoding)


@pytest.mark.parametrize("fields", [["temperature"], ["max_tokens", "max_completion_tokens"]])
def test_so_is_one_that_equals_our_own_though_a_reply_without_it_is_cached(server, fields):
    server.respond = refusing(*fields)
    complete()
    with pytest.raises(wb.ModelError, match=f"refuses your setting '{fields[0]}'"):
        load_model("openai:m").complete(replace(REQUEST, chosen=(fields[0],)), wb.Watch(fresh=len(fields) > 1))


@pytest.mark.parametrize(("thinking", "effort"), [(False, "none"), (True, "medium")])
def test_thinking_is_set_in_the_words_that_the_server_takes(server, books, thinking, effort):
    server.respond = refusing("chat_template_kwargs")
    wb.ask("Which?", books, "standard", "openai:m", decoding={"thinking": thinking})
    assert server.bodies[-1]["reasoning_effort"] == effort


def test_a_model_that_thinks_though_told_not_to_is_an_error(server, books):
    server.respond = lambda body: (200, chat_chunks("<think>Hm.</think>SELECT 1"))
    with pytest.raises(wb.ModelError, match="still thinks"):
        wb.ask("Which?", books, "standard", "openai:m", decoding={"thinking": False})


def test_chat_cannot_be_switched_off_for_a_chat_server(server, books):
    with pytest.raises(wb.WorkbenchError, match="openai-completions"):
        wb.ask("Which?", books, "standard", "openai:m", decoding={"chat": False})


def test_a_run_says_that_greedy_decoding_was_refused(server, tmp_path):
    server.respond = refusing("temperature")
    said = "In 2 of 2 examples: The server refused greedy decoding"
    live = wb.run_questions(sample=2, method="standard", model="openai:m")
    live.export(tmp_path / "results.json")
    assert said in live.summary()
    assert said in wb.load_run(tmp_path / "results.json").remark
    wb.delete_run(live)
    asked = len(server.bodies)
    assert said in wb.run_questions(sample=2, method="standard", model="openai:m").remark
    assert len(server.bodies) == asked


def test_a_vote_goes_on_at_the_servers_own_temperature(server, books):
    server.respond = refusing("temperature")
    answer = wb.ask("Which?", books, wb.methods.vote("standard", 2), "openai:m")
    assert "The server refused temperature 0.7, and sampled at its own temperature." in answer.problems


@pytest.mark.parametrize(
    "words",
    [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 198902 + 2000 > 200000",
        "The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).",
        "Input is too long for requested model.",
        "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
    ],
)
def test_a_prompt_over_the_window_in_other_servers_words(server, words):
    server.respond = lambda body: refusal(words)
    with pytest.raises(ContextWindowError):
        complete()


def test_a_rate_limit_on_tokens_is_not_the_window(server):
    server.respond = lambda body: (429, {"error": {"message": "Too many tokens, please wait."}})
    with pytest.raises(wb.ModelError, match="answered 429"):
        complete(on_notice=lambda notice: None)


@pytest.mark.parametrize(
    ("status", "page", "said"),
    [
        (200, b"<!doctype html><html><title>Open WebUI</title><body>", r'web page "Open WebUI"\).*ends in /v1'),
        (502, b"<html>\r\n<head><title>502 Bad Gateway</title></head>", r'502 with the web page "502 Bad.*gateway'),
        (403, b"<html><body>stop: no stream for you</body></html>", r"403 with a web page"),
        (200, b"Ollama is running", "other than JSON: Ollama is running"),
        (200, b"", "other than JSON: nothing"),
    ],
)
def test_a_web_page_is_called_one(server, status, page, said):
    server.respond = lambda body: (status, page)
    with pytest.raises(wb.ModelError, match=said) as error:
        complete(on_notice=lambda notice: None)
    assert "<" not in str(error.value)


@pytest.mark.parametrize("silent_before", ["the response", "SELECT", " 1"])
def test_a_silent_server_is_announced(server, monkeypatch, silent_before):
    monkeypatch.setattr("workbench.models.connection.SILENT_SECONDS", 0.2)
    notices = queue.SimpleQueue()
    heard = []

    def wait_for_a_notice(place):
        if silent_before in str(place):
            while not notices.empty():
                notices.get()
            heard.append(notices.get(timeout=30))

    server.respond = lambda body: (wait_for_a_notice("the response"), (200, chat_chunks("SELECT", " 1")))[-1]
    server.before_a_chunk = lambda chunk: chunk["choices"] and wait_for_a_notice(chunk["choices"][0]["delta"])
    assert complete(on_notice=notices.put).text == "SELECT 1"
    assert heard[0].startswith(f"{server.url} has sent nothing for")


@pytest.fixture
def credentials(server, monkeypatch):
    """All that the openai client takes from the environment."""
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", f"secret-{name}")
    headers = "Authorization: Bearer secret-token\nX-Gateway: secret-gateway\nUser-Agent: secret-agent"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)


@pytest.mark.parametrize("key", ["own-key", ""])
def test_nothing_from_the_environment_goes_to_another_server(credentials, key):
    with ScriptedServer() as other:
        wb.load_model("openai:m", url=other.url, key=key).complete(REQUEST, wb.Watch())
        other.shutdown()
    ((_, headers),) = other.heads
    assert "secret" not in str(headers)
    assert headers.get_all("Authorization") == [f"Bearer {key or 'none'}"]


@pytest.mark.parametrize(("key", "sent"), [("own-key", "own-key"), ("", "secret-token")])
def test_the_environments_server_gets_its_headers_and_a_given_key(server, credentials, key, sent):
    wb.load_model("openai:m", key=key).complete(REQUEST, wb.Watch())
    headers = server.heads[0][1]
    assert (headers["X-Gateway"], headers["OpenAI-Project"]) == ("secret-gateway", "secret-PROJECT_ID")
    assert headers.get_all("Authorization") == [f"Bearer {sent}"]


def test_headers_that_are_set_later_are_for_another_server(server, monkeypatch):
    model = load_model("openai:m")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    model.complete(REQUEST, wb.Watch())
    assert "secret" not in str(server.heads[0][1])


def test_no_credential_follows_a_redirect_to_another_server(server, credentials):
    with ScriptedServer() as other:
        server.respond = lambda body: (307, f"{other.url}/chat/completions")
        complete()
        other.shutdown()
    assert "secret" not in str(other.heads[0][1])


def test_a_header_that_an_error_quotes_is_blanked(server, credentials):
    server.respond = lambda body: (401, {"error": {"message": "Bad secret-token or secret-gateway"}})
    with pytest.raises(wb.ModelError, match=r"Bad \[key\] or \[key\]"):
        complete()


def test_two_servers_at_once_each_with_its_own_key_and_query(server):
    with ScriptedServer() as other:
        other.respond = lambda body: (200, chat_chunks("SELECT 2"))
        azure = wb.load_model("openai:m", url=f"{other.url}/deployments/d?api-version=2024-10-21", key="own-key")
        assert [model.complete(REQUEST, wb.Watch()).text for model in (azure, load_model("openai:m"))] == [
            "SELECT 2",
            "SELECT 1",
        ]
        wb.load_model("openai:m", url=other.url).complete(REQUEST, wb.Watch())
        other.shutdown()
    (path, headers), (_, keyless) = other.heads
    assert (path, headers["api-key"]) == ("/v1/deployments/d/chat/completions?api-version=2024-10-21", "own-key")
    assert "sk-test" not in keyless["Authorization"]


def test_no_try_follows_a_stop(server):
    stop = threading.Event()
    server.respond = lambda body: (503, {})
    server.retry_after_ms = 400
    with pytest.raises(Stopped):
        complete(stop=stop, on_notice=lambda notice: stop.set())
    time.sleep(0.6)
    assert len(server.bodies) == 1
