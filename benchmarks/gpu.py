"""Tokens a second on a GPU beside transformers' `generate`, then a question, a conversation and a training there.

python -m benchmarks.gpu [--replies 24] [--tokens 128] [--repeats 3] [--layers 36] [--parts speed uses small]

Nothing is downloaded: the network is SmolLM3-3B's with random weights, and the tokenizer is learnt from the bundled
questions' prompts. Each time includes reading the prompts. `small` takes most of an NVIDIA card's memory away.
"""

import argparse
import json
import os
import string
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import tokenizers
import torch
import transformers

import workbench as wb
from tests.fakes import Scripted
from workbench.models.local.batches import Lane
from workbench.models.local.devices import give_back_memory
from workbench.models.local.engine import Engine
from workbench.models.local.model import LocalModel

SMOLLM3 = {"vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 11008, "max_position_embeddings": 65536}
SMOLLM3 |= {"num_attention_heads": 16, "num_key_value_heads": 4, "tie_word_embeddings": True}
SPECIAL = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
DATA = wb.load_dataset("teaching")
QUIET = wb.Watch(on_notice=lambda notice: None)
TOLD = wb.Watch(on_notice=lambda notice: print(f"  | {notice}"))


def learnt_tokenizer(texts: list[str], size: int) -> Any:
    """Made-up words fill the vocabulary, since a random network writes any token."""
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(texts, special_tokens=["<pad>", "</s>"], show_progress=False)
    described = json.loads(backend.to_str())
    vocabulary = described["model"]["vocab"]
    vocabulary |= {f"Ġw{number}": number for number in range(len(vocabulary), size)}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(json.dumps(described)),
        pad_token="<pad>",
        eos_token="</s>",
        padding_side="left",
    )


def save_random_model(folder: Path, prompts: list[str], layers: int) -> None:
    config = transformers.SmolLM3Config(num_hidden_layers=layers, **SMOLLM3, **SPECIAL)
    with DEVICE:
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    learnt_tokenizer(prompts, config.vocab_size).save_pretrained(folder)


def speed(folder: Path, prompts: list[str], settings: argparse.Namespace) -> None:
    loaded = LocalModel(str(folder), "bfloat16").engine(QUIET)
    stock = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).to(DEVICE)
    print(
        f"prompts of {median(map(len, loaded.tokenizer(prompts).input_ids)):.0f} tokens, replies of {settings.tokens}"
    )

    def ours(prompts: list[str], temperature: float) -> int:
        engine = Engine(loaded.network, loaded.tokenizer)  # which has read nothing yet
        requests = [
            wb.Request(each, settings.tokens, temperature=temperature, draw=n) for n, each in enumerate(prompts)
        ]
        # A random network repeats itself when greedy, and guesses would then flatter us. When it samples, they fail.
        with ThreadPoolExecutor(len(prompts)) as pool, patch.object(Lane, "takes_drafts", temperature > 0):
            return sum(reply.completion_tokens for reply in pool.map(partial(engine.complete, watch=QUIET), requests))

    def generate(prompts: list[str], temperature: float) -> int:
        inputs = loaded.tokenizer(prompts, return_tensors="pt", padding=True).to(DEVICE)
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {}
        written = stock.generate(**inputs, max_new_tokens=settings.tokens, **sampling)
        return written[:, inputs.input_ids.shape[1] :].cpu().numel()

    def rate(write: Callable[..., int], *arguments: Any) -> float:
        began = time.perf_counter()
        return write(*arguments) / (time.perf_counter() - began)

    for count in (1, settings.replies):
        for title, temperature in (("greedy, no guesses", 0.0), ("sampled", 0.7)):
            asked = list(islice(cycle(prompts), count)), temperature
            # The first round warms the kernels up.
            _, *rounds = ((rate(ours, *asked), rate(generate, *asked)) for _ in range(settings.repeats + 1))
            own, theirs = map(median, zip(*rounds, strict=True))
            print(f"{count} at once, {title}: {own:.1f} tokens a second; generate {theirs:.1f}; {own / theirs:.0%}")


def uses(folder: Path, prompts: list[str], settings: argparse.Namespace) -> None:
    model, db, short = LocalModel(str(folder), "int8"), DATA.database(DATA[0].db_id), {"max_tokens": 40}
    print(f"the int8 model is on {model.engine(TOLD).device}")
    for method in ("grounded", wb.methods.vote("grounded")):
        answer = wb.ask(DATA[0].question, db, method, model, decoding=short, watch=TOLD)
        print(f"ask: {len(answer.calls)} calls, {sum(call.completion_tokens for call in answer.calls)} tokens")
    run = wb.run_questions(DATA, model=model, method="grounded", decoding=short, on_progress=lambda progress: None)
    print(f"a run: {len(run.results)} answers, {len(run.failures)} failures")
    converse(db, model)
    trained = LocalModel(train(folder, prompts, "trained").removeprefix("hf:"))
    print(f"the trained model is on {trained.engine(TOLD).device}")
    converse(db, trained)


def converse(db: wb.Database, model: LocalModel) -> None:
    conversation = wb.Conversation(db, model)
    turns = [conversation.say(question) for question in (DATA[0].question, "Only the first three.")]
    print(f"a conversation: {len(turns)} turns, {sum(len(turn.calls) for turn in turns)} calls")


def train(folder: Path, prompts: list[str], name: str, steps: int = 40) -> str:
    """A network of t5-small's size."""
    base, losses = folder.parent / "t5", []
    pieces = {*string.printable.strip(), "▁", *(f"▁{word}" for prompt in prompts for word in prompt.lower().split())}
    vocabulary = [(piece, -1.0) for piece in ("<pad>", "</s>", "<unk>", *sorted(pieces))]
    transformers.T5Tokenizer(vocab=vocabulary).save_pretrained(base)
    transformers.T5Config(vocab_size=len(vocabulary), decoder_start_token_id=0).save_pretrained(base)
    options = {"base": str(base), "pretrained": False, "steps": steps, "watch": TOLD}
    trained = wb.finetune(
        "teaching-dialogues", folder.parent / name, on_step=lambda step, loss: losses.append(f"{loss:.1f}"), **options
    )
    print(f"finetune: {steps} steps, loss {', '.join(losses)}")
    return trained


def small(folder: Path, prompts: list[str], settings: argparse.Namespace) -> None:
    def leave(gigabytes: float) -> Any:
        """A ballast that takes all but this much of the card."""
        give_back_memory()
        return torch.empty(torch.cuda.mem_get_info()[0] - int(gigabytes * 1e9), dtype=torch.uint8, device=DEVICE)

    def reply_to(model: LocalModel, prompts: list[str]) -> None:
        with ThreadPoolExecutor(len(prompts)) as pool:
            replies = list(pool.map(lambda prompt: model.complete(wb.Request(prompt, 8), TOLD), prompts))
        print(f"  {len(replies)} replies on {model.engine(TOLD).device}")

    for free in (4, 7.2):
        print(f"a card with {free} GB free")
        ballast, model = leave(free), LocalModel(str(folder), "int8")
        reply_to(model, prompts[: 1 if free == 4 else None])
        del ballast, model
    print("a card that another program fills after loading")
    model = LocalModel(str(folder), "int8")
    model.engine(TOLD)
    for free, count, repeats in ((0.8, None, 1), (0.05, 1, 3)):
        ballast = leave(free)
        reply_to(model, [f"{free} {prompt}" * repeats for prompt in prompts[:count]])
        del ballast
    print("a training with 0.6 GB free")
    ballast = leave(0.6)
    train(folder, prompts, "squeezed", steps=2)
    del ballast


def main() -> None:
    parts = {part.__name__: part for part in (speed, uses, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replies", type=int, default=24)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--layers", type=int, default=36)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    settings = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    transformers.logging.disable_progress_bar()
    name = torch.cuda.get_device_name() if DEVICE.type == "cuda" else DEVICE
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}")
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        prompts = [
            wb.ask(each.question, DATA.database(each.db_id), "qdecomp_intercol", Scripted("")).prompt for each in DATA
        ]
        save_random_model(folder := Path(home) / "random", prompts, settings.layers)
        for part in settings.parts:
            give_back_memory()
            parts[part](folder, prompts, settings)


if __name__ == "__main__":
    main()
