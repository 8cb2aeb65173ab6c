import threading
from dataclasses import replace

import pytest

import workbench as wb
from tests.fakes import SMALL_MODEL, Scripted
from workbench.errors import ContextWindowError, Stopped
from workbench.methods.grounded.grammar import select_grammar
from workbench.methods.grounded.valid_sql import decode_valid_sql
from workbench.models import load_model
from workbench.models.local.model import LocalModel

pytestmark = pytest.mark.live

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def small():
    return LocalModel(SMALL_MODEL, "float32")


def prompt_for(question, db):
    return wb.ask(question, db, "qdecomp_intercol", Scripted(""), shots=1).prompt


def assert_equals_plain_generate(model, prompt, count):
    """Plain `generate` recomputes everything, with no draft and no kept cache."""
    engine = model.engine(wb.Watch())
    ids = engine.tokenizer(prompt, return_tensors="pt").input_ids.to(engine.network.device)
    plain = engine.network.generate(
        ids, max_new_tokens=count, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    new = plain.sequences[0, -len(plain.logits) :]
    reply = model.complete(wb.Request(prompt, count), wb.Watch())
    assert reply.text.strip("\ufffd ") == engine.tokenizer.decode(new, skip_special_tokens=True).strip("\ufffd ")
    expected = [float(row[0].log_softmax(0)[token]) for row, token in zip(plain.logits, new, strict=True)]
    assert [token.logprob for token in reply.tokens] == pytest.approx(expected[: len(reply.tokens)], abs=2e-3)
    assert reply.tokens


def test_the_tuned_path_keeps_the_plain_paths_tokens(small, books):
    first = prompt_for("Which authors are from Chile?", books)
    for prompt in (
        first,
        "Émile a écrit 日本語:",
        first + "1. List the authors.\n",
        prompt_for("How many books?", books),
    ):
        assert_equals_plain_generate(small, prompt, 40)


def test_a_shared_prefix_is_read_once_and_drafts_save_passes(small, books):
    small.complete(wb.Request(prompt_for("How many books?", books), 1), wb.Watch())
    read = []
    hook = (
        small.engine(wb.Watch())
        .network.get_input_embeddings()
        .register_forward_pre_hook(lambda module, inputs: read.append(inputs[0].shape[1]))
    )
    reply = small.complete(wb.Request(prompt_for("How many authors?", books), 60), wb.Watch())
    hook.remove()
    assert read[0] < 40 < reply.prompt_tokens / 4
    assert len(read) < 0.7 * reply.completion_tokens


def test_packed_weights_give_float32s_reply(small, books):
    if "fbgemm" not in torch.backends.quantized.supported_engines:
        pytest.skip("packed weights are for x86 processors")
    request = wb.Request(prompt_for("Which authors are from Chile?", books), 40)
    assert (
        LocalModel(SMALL_MODEL, "packed").complete(request, wb.Watch()).text == small.complete(request, wb.Watch()).text
    )


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("gpt2", {"n_embd": 32, "n_layer": 2, "n_head": 2}),
        (
            "mistral",
            {
                "hidden_size": 32,
                "num_hidden_layers": 2,
                "num_attention_heads": 2,
                "num_key_value_heads": 1,
                "intermediate_size": 32,
                "sliding_window": 8,
            },
        ),
        ("mamba", {"hidden_size": 32, "num_hidden_layers": 2}),
    ],
)
def test_other_architectures_from_a_folder(small, tmp_path, kind, sizes):
    tokenizer = small.engine(wb.Watch()).tokenizer
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), initializer_range=0.5, bos_token_id=1, eos_token_id=2, **sizes
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load_model(f"hf:{tmp_path}").model
    for prompt in ("one two three " * 8, "one two three " * 7 + "four"):
        assert_equals_plain_generate(model, prompt, 12)


def test_streaming_and_stopping_leave_the_model_usable(small):
    request = wb.Request("Monday, Tuesday,", 20, stop=(" Friday",))
    pieces = []
    whole = small.complete(request, wb.Watch(on_text=pieces.append))
    assert "".join(pieces) == whole.text == " Wednesday, Thursday,"
    stop = threading.Event()
    with pytest.raises(Stopped):
        small.complete(wb.Request(request.prompt, 200), wb.Watch(on_text=lambda piece: stop.set(), stop=stop))
    assert small.complete(request, wb.Watch()).text == whole.text


def test_a_prompt_over_the_window_gives_both_sizes(small):
    with pytest.raises(ContextWindowError, match=r"9,000 tokens.*8,192"):
        small.complete(wb.Request(" word" * 9000), wb.Watch())


def test_a_folder_that_holds_no_model_is_named(tmp_path, books):
    with pytest.raises(wb.ModelError, match="cannot be loaded"):
        wb.ask("Who?", books, model=f"hf:{tmp_path}")


def test_a_constraint_overrules_an_invented_column_and_keeps_its_probability(small, books):
    prompt = "SELECT nationality FROM author\n" * 3
    reply = small.complete(wb.Request(prompt, 30, grammar=select_grammar(books.schema.names, guide=True)), wb.Watch())
    assert small.complete(wb.Request(prompt, 4), wb.Watch()).text.startswith("SELECT nationality")
    overruled = next(token for token in reply.tokens if token.overruled)
    assert overruled.overruled == " nationality" and overruled.logprob < -2
    assert "nationality" not in reply.text


def test_an_avoided_word_is_not_how_the_reply_goes_on(small, books):
    request = wb.Request("SELECT name FROM author\n" * 3, 3, grammar=select_grammar(books.schema.names), begun="SELECT")
    assert small.complete(request, wb.Watch()).text.startswith(" name")
    assert not small.complete(replace(request, avoid=("name",)), wb.Watch()).text.strip().startswith("n")


def test_grounded_names_only_what_exists(small, books):
    answer = wb.ask("What is the nationality of each writer?", books, "grounded", small, shots=2)
    assert books.compile_error(answer.sql) is None
    pairs = [pair for step in answer.steps for pair in step.columns]
    assert pairs and all(column in books.schema.names[table] for table, column in pairs)
    assert answer.steps[-1].question.lower() == answer.question.lower()


def test_an_encoder_decoder_follows_the_grammar(books):
    t5 = LocalModel("google-t5/t5-small")
    assert_equals_plain_generate(t5, "translate English to German: The house is small.", 10)
    request = wb.Request(
        "translate English to German: SELECT title FROM book", 30, grammar=select_grammar(books.schema.names)
    )
    reply, _ = decode_valid_sql(lambda request, purpose: t5.complete(request, wb.Watch()), request, books)
    assert books.compile_error(reply.text) is None


@pytest.mark.live
def test_replies_made_at_once_equal_those_of_the_plain_cache_and_one_can_stop():
    from concurrent.futures import ThreadPoolExecutor

    from workbench.models.local.engine import Engine
    from workbench.models.local.readers import StepReader
    from workbench.models.local.weights import load

    engine = Engine(*load(SMALL_MODEL, "float32", wb.Watch()))
    start = "".join(f"Table {number} holds {number * 7} rows. " for number in range(14))
    prompts = [f"{start}Table 14 holds", f"{start}Table 14 holds", f"{start}In all", start[:150], "Hi"]
    stopping = wb.Watch(on_text=lambda piece: stopping.stop.set())
    with ThreadPoolExecutor(6) as pool:
        stopped = pool.submit(engine.complete, wb.Request(start, 50), stopping)
        replies = list(pool.map(lambda prompt: engine.complete(wb.Request(prompt, 8), wb.Watch()), prompts))
    assert "Stopped" in str(stopped.exception())
    prompts.append(prompts[2] + replies[2].text + " So")
    replies.append(engine.complete(wb.Request(prompts[-1], 8), wb.Watch()))
    for prompt, reply in zip(prompts, replies, strict=True):
        alone = engine._complete(wb.Request(prompt, 8), wb.Watch(), StepReader(engine.network))
        assert reply.text == alone.text
        assert [t.logprob for t in reply.tokens] == pytest.approx([t.logprob for t in alone.tokens], abs=0.002)
    samples = [engine.complete(wb.Request("Hi", 6, temperature=1.0, draw=draw), wb.Watch()).text for draw in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]
