"""Tiny networks with random weights, saved as a user's folder is."""

import string

import pytest

import workbench as wb

torch = pytest.importorskip("torch")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

SIZES = {"hidden_size": 64, "num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 2}
SIZES |= {"intermediate_size": 96, "head_dim": 16, "max_position_embeddings": 4096, "initializer_range": 0.2}
TEMPLATE = (
    "{{ bos_token }}<turn>{% for each in messages if each.role != 'tool' %}{{ each.content }}<turn>{% endfor %}"
    "{% if not enable_thinking %}<think>\n</think>\n{% endif %}"
)
PROMPT = "one two three, " * 12
QUIET = wb.Watch(on_notice=lambda notice: None)


def sentencepiece_tokenizer():
    """Like Llama 2's, it puts a space before any text. Like Gemma's, only its template writes the start token."""
    pieces = ["<pad>", "<bos>", "<eos>", *string.printable.replace(" ", "▁"), *(f"<0x{n:02X}>" for n in range(256))]
    pieces += ["▁S", "▁n"]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("▁", "S"), ("▁", "n")], byte_fallback=True))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    steps = tokenizers.decoders
    backend.decoder = steps.Sequence([steps.Replace("▁", " "), steps.ByteFallback(), steps.Fuse(), steps.Strip(" ", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<bos>",
        eos_token="<eos>",
        extra_special_tokens=["<turn>", "<think>", "</think>"],
        chat_template=TEMPLATE,
    )


def saved(folder, kind, dtype=torch.float32, never_ends=False, **settings):
    tokenizer = sentencepiece_tokenizer()
    settings = (
        SIZES | {"vocab_size": len(tokenizer), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2} | settings
    )
    if kind == "gemma3":
        vision = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
        settings = {"text_config": settings, "vision_config": vision}
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(kind, **settings))
    for name, values in network.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(values, std=0.2)
    network.get_output_embeddings().weight.data[103:359] *= 0.01  # a lone byte would make no text
    if never_ends:
        network.get_output_embeddings().weight.data[[0, 1, 2, -3, -2, -1]] *= 0.01  # the special tokens
    network.to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network.eval(), tokenizer


def ids_of(tokenizer, prompt):
    return torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(prompt)]])
