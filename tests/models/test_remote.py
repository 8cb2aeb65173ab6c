import socket
import sqlite3
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.fakes import SMALL_MODEL, chat_chunks
from workbench.errors import ContextWindowError, Stopped
from workbench.models import load_model
from workbench.models.streaming import ReplyStream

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


def test_retries_are_bounded(server):
    server.respond = lambda body: (503, {"error": {"message": "overloaded"}})
    with pytest.raises(wb.ModelError, match=r"503.*overloaded"):
        complete()
    assert len(server.bodies) == 5
    server.respond = lambda body: (429, {}) if len(server.bodies) < 7 else (200, chat_chunks("SELECT 1"))
    assert complete().text == "SELECT 1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (chat_chunks("SELECT na")[:1], "before the reply was finished"),
        ([{"error": {"message": "out of memory"}}], "out of memory"),
        ({"unexpected": True}, "No usable reply"),
    ],
)
def test_a_broken_response_is_an_error_and_not_an_answer(server, content, cause):
    server.respond = lambda body: (200, content)
    with pytest.raises(wb.ModelError, match=cause):
        complete()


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
    assert (
        wb.Request("a", hints=("b",)).key("hf:m") == "ba4b7fc012f544c7f7244a65203f7b6bf958ff0d4f1dee5092f92ad4e25e03af"
    )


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
