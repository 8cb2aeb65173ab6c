"""Replies that share passes, by the one path that every device takes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import workbench as wb
from tests.fakes import Scripted
from tests.models.tiny import PROMPT, QUIET, ids_of, saved, torch
from workbench.errors import Stopped
from workbench.models.local import engine, slots
from workbench.models.local.model import LocalModel

pytestmark = pytest.mark.slow

SHORT = {"max_tokens": 12}


@pytest.fixture(params=["processor", "gpu"])
def pace(request, monkeypatch):
    """A GPU differs only in these numbers."""
    if request.param == "gpu":
        monkeypatch.setattr(engine, "_ON_A_PROCESSOR", engine._ON_A_GPU)


@pytest.fixture
def passes(monkeypatch):
    """Those that the network has made."""
    made, plain = [], slots.Pass.finish
    monkeypatch.setattr(slots.Pass, "finish", lambda self, *results: made.append(self) or plain(self, *results))
    return made


@pytest.fixture
def model(tmp_path):
    saved(tmp_path, "smollm3", never_ends=True)
    return LocalModel(str(tmp_path))


def most_replies(passes):
    return max(sum(piece.logits > 0 for piece in each.pieces) for each in passes)


def at_once(model, requests):
    """Each one's future."""
    with ThreadPoolExecutor(len(requests)) as pool:
        return [pool.submit(model.complete, request, QUIET) for request in requests]


def logprobs_of(network, tokenizer, request):
    plain = network.generate(
        ids_of(tokenizer, request.prompt),
        max_new_tokens=request.max_tokens,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return pytest.approx([float(row[0].log_softmax(0).max()) for row in plain.logits], abs=2e-3)


def branching_requests(count):
    """Prompts that part from each other at any place, with replies of any length."""
    chance, prompts = random.Random(0), [PROMPT * 2]
    for _ in range(count - 1):
        other = chance.choice(prompts)
        prompts.append(other[: chance.randrange(1, len(other))] + "four five " * chance.randrange(15))
    return [wb.Request(prompt, chance.randrange(2, 12)) for prompt in prompts]


@pytest.mark.parametrize(("kind", "settings"), [("smollm3", {}), ("mistral", {"sliding_window": 16})])
def test_replies_that_come_and_go_are_those_of_generate(tmp_path, pace, kind, settings):
    network, tokenizer = saved(tmp_path, kind, never_ends=True, **settings)
    requests = branching_requests(20)
    for request, future in zip(requests, at_once(LocalModel(str(tmp_path)), requests), strict=True):
        assert [token.logprob for token in future.result().tokens] == logprobs_of(network, tokenizer, request)


def test_8_bit_replies_at_once_are_those_made_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
    saved(tmp_path, "smollm3", never_ends=True, initializer_range=0.08)
    requests = [wb.Request(request.prompt, 1) for request in branching_requests(12)]
    together = [future.result() for future in at_once(LocalModel(str(tmp_path), "int8"), requests)]
    alone = map(partial(LocalModel(str(tmp_path), "int8").complete, watch=QUIET), requests)
    first = [[reply.tokens[0].logprob for reply in replies] for replies in (together, alone)]
    assert first[0] == pytest.approx(first[1], abs=0.15)


def test_a_shared_beginning_is_read_once_and_each_reply_keeps_its_grammar(model, pace, passes):
    words = ["apple", "berry", "cherry", "damson"]
    requests = [wb.Request(f"{PROMPT * 3}{word}", grammar=f"start: /({word}|{word.upper()}){{2}}/") for word in words]
    replies = [future.result() for future in at_once(model, requests)]
    assert [reply.text.lower() for reply in replies] == [word * 2 for word in words]
    assert sum(len(each.tokens) for each in passes) < 1.5 * replies[0].prompt_tokens
    assert most_replies(passes) > 1


def test_the_samples_of_a_vote_share_passes_and_keep_their_order(model, passes, books):
    class InTurn:
        id, complete = "in turn", model.complete

    def voted(model):
        pieces = []
        watch = wb.Watch(on_text=pieces.append, on_notice=lambda notice: None)
        answer = wb.ask("Who?", books, wb.methods.vote(twice), model, watch=watch)
        return [(each.request, each.reply.text) for each in answer.exchanges], "".join(pieces)

    def twice(task, model):
        return model(PROMPT + model(PROMPT, **SHORT).text, purpose="Again", **SHORT).text

    together = voted(model)
    assert most_replies(passes) == 5
    assert together == voted(InTurn())


def test_stop_ends_every_sample_of_a_vote(model, passes, books):
    watch = wb.Watch(on_text=lambda piece: watch.stop.set(), on_notice=lambda notice: None)
    with pytest.raises(Stopped):
        wb.ask("Who?", books, wb.methods.vote("standard"), model, shots=0, decoding={"max_tokens": 3000}, watch=watch)
    passes.clear()
    model.complete(wb.Request("one", 5), QUIET)
    assert most_replies(passes[-1:]) == 1


def test_the_error_of_one_sample_is_the_votes(model, books):
    def failing(task, model):
        model("one", **SHORT)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        wb.ask("Who?", books, wb.methods.vote(failing), model, watch=QUIET)


def test_calls_from_a_methods_own_threads_are_all_kept_and_their_texts_do_not_mix(books):
    barrier, pieces = threading.Barrier(3), []

    class Interleaving:
        id = "interleaving"

        def complete(self, request, watch):
            for _ in range(3):
                barrier.wait()
                watch.on_text(request.prompt)
            return wb.Reply(request.prompt)

    def threaded(task, model):
        with ThreadPoolExecutor(3) as pool:
            return max(reply.text for reply in pool.map(model, "abc"))

    answer = wb.ask("Who?", books, threaded, Interleaving(), watch=wb.Watch(on_text=pieces.append))
    assert sorted(call.text for call in answer.calls) == ["a", "b", "c"]
    assert sorted("".join(pieces).split("\n\n[Answer]\n")) == ["aaa", "bbb", "ccc"]


@pytest.mark.parametrize(("workers", "shares"), [(None, True), (1, False)])
def test_a_run_on_a_local_model_shares_passes_unless_told_not_to(model, passes, workers, shares):
    wb.run_questions(sample=4, model=model, method="standard", shots=0, decoding=SHORT, workers=workers, watch=QUIET)
    assert (most_replies(passes) > 1) == shares


def test_a_run_on_any_other_model_asks_in_turn():
    threads = set()
    wb.run_questions(sample=4, model=Scripted(""), method=lambda task, model: threads.add(threading.current_thread()))
    assert threads == {threading.current_thread()}


def test_fewer_replies_share_a_pass_where_memory_runs_out(tmp_path, pace, monkeypatch):
    network, tokenizer = saved(tmp_path, "smollm3", never_ends=True)
    plain, refused = slots.Slots.fill, []

    def fill(self, this):
        if sum(piece.logits > 0 for piece in this.pieces) > 2:
            refused.append(this)
            raise torch.OutOfMemoryError("CUDA out of memory.")
        plain(self, this)

    monkeypatch.setattr(slots.Slots, "fill", fill)
    requests = branching_requests(8)
    for request, future in zip(requests, at_once(LocalModel(str(tmp_path)), requests), strict=True):
        assert [token.logprob for token in future.result().tokens] == logprobs_of(network, tokenizer, request)
    assert refused


@pytest.mark.parametrize(
    ("kind", "precision", "weight"),
    [
        ("smollm3", "float32", "model.layers.1.mlp.up_proj.weight"),
        ("smollm3", "float32", "model.norm.weight"),
        ("smollm3", "int8", "model.layers.1.input_layernorm.weight"),
        ("gpt_neox", "float32", "gpt_neox.final_layer_norm.weight"),
    ],
)
def test_a_pass_that_gives_nan_is_an_error_and_no_answer(tmp_path, kind, precision, weight):
    network, _ = saved(tmp_path, kind)
    network.get_parameter(weight).data[0] = torch.nan
    network.save_pretrained(tmp_path)
    run = wb.run_questions(sample=2, model=f"hf:{tmp_path}@{precision}", method="standard", shots=0, watch=QUIET)
    assert not run.results
    assert ["not finite" in error for error in run.failures.values()] == [True, True]


def test_an_8_bit_pass_that_gives_nan_is_an_error(tmp_path, monkeypatch, private_home):
    monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
    saved(tmp_path, "smollm3")
    LocalModel(str(tmp_path), "int8").engine(QUIET)
    (scales,) = private_home.glob("models/*/model.layers.3.mlp.down_proj.weight.scales.npy")
    np.save(scales, np.load(scales) * np.nan)
    with pytest.raises(wb.ModelError, match="not finite"):
        LocalModel(str(tmp_path), "int8").complete(wb.Request(PROMPT, 3), QUIET)


def test_a_reply_that_overflows_does_not_spoil_those_beside_it(tmp_path, pace):
    network, tokenizer = saved(tmp_path, "smollm3", never_ends=True, tie_word_embeddings=False)
    network.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("!")] = torch.inf
    network.save_pretrained(tmp_path)
    sound = wb.Request(PROMPT, 5)
    spoilt, other = at_once(LocalModel(str(tmp_path)), [wb.Request(PROMPT + "!", 5), sound])
    assert "not finite" in str(spoilt.exception())
    assert [token.logprob for token in other.result().tokens] == logprobs_of(network, tokenizer, sound)
