"""Each kind of network and tokenizer, as a tiny random model, against transformers' own `generate`."""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import workbench as wb
from tests.models.tiny import PROMPT, QUIET, ids_of, saved
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.prefill import prefill
from workbench.models.chat import as_chat
from workbench.models.local.model import LocalModel

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def rope(kind, **more):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 10000.0, "factor": 4.0, **more}}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", rope("llama3", low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=32)),
        ("llama", rope("dynamic")),
        ("qwen3", rope("yarn", original_max_position_embeddings=1024)),
        ("smollm3", {}),
        (
            "phi3",
            rope("longrope", short_factor=[1.0] * 8, long_factor=[4.0] * 8) | {"original_max_position_embeddings": 150},
        ),
        ("gemma3", {"sliding_window": 16}),
        ("gemma3_text", {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"] * 2}),
        ("mistral", {"sliding_window": 16}),
        ("qwen2", {"sliding_window": 16, "use_sliding_window": True, "max_window_layers": 2}),
        ("phi3", {"sliding_window": 16}),
        ("granite", {"attention_multiplier": 0.1, "logits_scaling": 2.0, "embedding_multiplier": 3.0}),
        ("mixtral", {"num_local_experts": 3}),
        ("qwen3_moe", {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 16}),
        ("gpt_neox", {}),
        ("lfm2", {"full_attn_idxs": [1, 3]}),
    ],
)
def test_an_architecture_writes_what_generate_writes_with_no_logits_for_the_prompt(tmp_path, kind, settings):
    network, _ = saved(tmp_path, kind, never_ends=True, **settings)
    model, rows = LocalModel(str(tmp_path)), []
    tokenizer = model.engine(QUIET).tokenizer  # transformers gives Qwen 2 its own kind
    head = model.engine(QUIET).network.get_output_embeddings()
    head.register_forward_hook(lambda module, inputs, logits: rows.append(logits.shape[-2]))
    for prompt in (PROMPT, PROMPT[:-9] + "four"):
        ids = ids_of(tokenizer, prompt)
        plain = network.generate(
            ids, max_new_tokens=6, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        reply = model.complete(wb.Request(prompt, 6), QUIET)
        expected = [float(row[0].log_softmax(0).max()) for row in plain.logits]
        assert reply.prompt_tokens == ids.shape[1] and reply.tokens
        assert [token.logprob for token in reply.tokens] == pytest.approx(expected[: len(reply.tokens)], abs=2e-3)
    assert max(rows) < 50


def test_the_stored_type_is_read_from_a_nested_config():
    from workbench.models.local.weights import choose_precision

    config = transformers.AutoConfig.for_model("gemma3", text_config={"dtype": "bfloat16"})
    assert choose_precision("mps", config) == "bfloat16"


def test_backtracking_with_a_sentencepiece_tokenizer(tmp_path, books):
    saved(tmp_path, "llama")
    grammar = select_grammar(books.schema.names).replace("start: S? sql", "start: sql")
    request = wb.Request("Query:\n", 4, grammar=grammar, begun="SELECT title FROM bo")
    reply = LocalModel(str(tmp_path)).complete(request, QUIET)
    assert reply.text.lower().startswith("ok")


def test_a_chat_template_with_thinking_on_and_off(tmp_path, books, monkeypatch):
    from workbench.models.local.engine import Engine

    _, tokenizer = saved(tmp_path, "qwen3")
    script, contexts = [], []

    def logits(self, tokens, last, check_stop):
        contexts.append(tokenizer.decode(tokens))
        return torch.nn.functional.one_hot(torch.tensor([script.pop(0)]), len(tokenizer)) * 30.0

    monkeypatch.setattr("workbench.models.local.batches.Lane.logits", logits)
    monkeypatch.setattr("workbench.models.local.batches.Lane.takes_drafts", False)
    engine, thoughts = LocalModel(str(tmp_path)).engine(QUIET), []
    assert isinstance(engine, Engine)
    request = as_chat(wb.Request("Who <turn>?", 20, ("\n#",), instruction="Go on.", extra={"thinking": True}))

    script += tokenizer.convert_tokens_to_ids([*"a\n#b", "</think>", *"SELECT\n#"])
    reply = engine.complete(request, wb.Watch(on_thought=thoughts.append))
    assert (reply.thought, "".join(thoughts), reply.text, reply.cut_off) == ("a\n#b", "a\n#b", "SELECT", False)
    assert reply.completion_tokens > reply.thought_tokens >= 5
    assert contexts[0].startswith("<bos><turn>") and contexts[0].endswith("Who <turn>?<turn><think>\n")

    script += tokenizer.convert_tokens_to_ids(["1", "<eos>"])
    reply = engine.complete(replace(request, extra={"chat": True}), QUIET)
    assert (reply.thought, reply.text) == ("", "1") and contexts[-1].endswith("<think>\n</think>\n1")
    with pytest.raises(wb.WorkbenchError, match="top_k"):
        engine.complete(replace(request, extra={"top_k": 3}), QUIET)
    with pytest.raises(wb.WorkbenchError, match="leave out a tool message"):
        engine.complete(replace(request, messages=(*request.messages, {"role": "tool", "content": "3 rows"})), QUIET)


@pytest.mark.parametrize("rounds_inputs", [False, True])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("smollm3", {}),
        ("qwen2", {"tie_word_embeddings": False}),
        ("qwen3", rope("yarn", original_max_position_embeddings=1024)),
    ],
)
def test_8_bits_follow_the_full_weights(tmp_path, monkeypatch, kind, settings, rounds_inputs):
    from workbench.models.local.int8 import graphs
    from workbench.models.local.prefix_tree import Piece, Span
    from workbench.models.local.weights import load, with_rounded_weights

    if rounds_inputs and not torch.cpu.get_capabilities().get("avx2"):
        pytest.skip("these kernels are for x86 processors")
    monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
    monkeypatch.setattr(graphs, "rounds_its_own_inputs", lambda: rounds_inputs)
    network, tokenizer = saved(tmp_path, kind, initializer_range=0.08, **settings)
    ids = ids_of(tokenizer, PROMPT)[0].tolist()
    small, _ = load(str(tmp_path), "int8", QUIET)
    first = Span(Span(None, []), ids[:70])
    small.read([Piece(first, 0, first.tokens, 0)])
    second = Span(first, ids[70:150])
    last, other = Span(second, []), Span(first, [])
    _, rows, _ = small.read(
        [Piece(second, 0, second.tokens, 0), Piece(last, 0, ids[150:], 20), Piece(other, 0, [5], 1)]
    )
    with torch.inference_mode():
        full = network(torch.tensor([ids])).logits[0, -20:]
        on_a_gpu = with_rounded_weights(network)(torch.tensor([ids])).logits[0, -20:]
    assert (rows - full).norm() < 0.08 * full.norm()
    assert 0 < (on_a_gpu - full).norm() < 0.04 * full.norm()


def test_a_model_that_lacks_a_part_is_not_converted_until_it_is_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
    network, tokenizer = saved(tmp_path / "whole", "smollm3")
    network.save_pretrained(tmp_path / "parts", max_shard_size="300KB")
    tokenizer.save_pretrained(tmp_path / "parts")

    def text(folder):
        return LocalModel(str(tmp_path / folder), "int8").complete(wb.Request(PROMPT, 5), QUIET).text

    last = max(tmp_path.glob("parts/*.safetensors"))
    aside = last.rename(tmp_path / "aside")
    with pytest.raises(wb.ModelError, match=last.name):
        text("parts")
    aside.rename(last)
    assert text("parts") == text("whole")


def test_8_bits_are_converted_once_keep_prompts_on_disk_and_send_nothing(tmp_path, private_home, monkeypatch, books):
    from workbench.models.local.int8.network import Int8Network

    saved(tmp_path / "tiny", "smollm3", torch.bfloat16)
    monkeypatch.setenv("WORKBENCH_DEVICE", "cpu")
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: pytest.fail("the network was used"))
    read, plain = [], Int8Network.read
    monkeypatch.setattr(Int8Network, "read", lambda self, pieces: read.extend(pieces) or plain(self, pieces))

    def first_answer():
        read.clear()
        notices, model = [], LocalModel(str(tmp_path / "tiny"), "int8")
        reply = model.complete(wb.Request(PROMPT * 2, 5), wb.Watch(on_notice=notices.append))
        return model, reply.text, " ".join(notices), sum(len(piece.tokens) for piece in read)

    _, text, notices, tokens = first_answer()
    assert "100%" in notices and sys.modules["openvino_telemetry"] is None
    model, again, notices, fewer = first_answer()
    assert (again, fewer) == (text, tokens - 256) and "Converting" not in notices
    for path in private_home.glob("models/*/prompts-*/*"):
        path.write_bytes(b"damaged")
    assert first_answer()[1::2] == (text, tokens)
    assert model.id.endswith("@int8") and model.id != LocalModel(str(tmp_path / "tiny")).id

    stop = threading.Event()
    with ThreadPoolExecutor(3) as pool:
        stopped = pool.submit(model.complete, wb.Request("one", 500), wb.Watch(lambda piece: stop.set(), stop=stop))
        replies = list(pool.map(lambda prompt: model.complete(wb.Request(prompt, 3), QUIET), [PROMPT, "two"]))
    assert "Stopped" in str(stopped.exception()) and all(reply.completion_tokens for reply in replies)

    prefill(books, "standard", model, shots=1, watch=QUIET)
    read.clear()
    answer = wb.ask("Who?", books, "standard", model, shots=1, decoding={"max_tokens": 1})
    assert sum(len(piece.tokens) for piece in read) < 60 < answer.calls[0].prompt_tokens / 4
