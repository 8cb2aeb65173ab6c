"""The default model's speed and memory, beside transformers' plain `generate`.

python benchmarks/local_model.py [--questions 20] [--plain 20] [--threads N] [--dataset spider]

Each side has a process of its own, on the same questions. The home folder is new, so the weights are converted and
nothing is cached. With --threads 1 the clock is processor time, which other work on the machine hardly changes.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

STARTED = time.perf_counter()

from obedience import edits_of  # noqa: E402

import workbench as wb  # noqa: E402
from workbench.datasets.sampling import sampled  # noqa: E402
from workbench.methods.prefill import prefill  # noqa: E402
from workbench.models.local.model import LocalModel  # noqa: E402

NEW = "HuggingFaceTB/SmolLM3-3B"
QUIET = wb.Watch(on_notice=lambda notice: None)
clock = time.process_time if os.environ.get("BENCHMARK_CLOCK") == "processor" else time.perf_counter

Row = dict[str, Any]


def questions(settings: argparse.Namespace) -> list[tuple[str, wb.Database]]:
    data = wb.load_dataset(settings.dataset)
    return [(each.question, data.database(each.db_id)) for each in sampled(data, settings.questions, 1)]


def start(settings: argparse.Namespace) -> list[Row]:
    """From the first import to a model that is ready. The first time, that includes the conversion."""
    LocalModel(NEW, "int8").engine(QUIET)
    return [{"seconds": time.perf_counter() - STARTED, "processor": time.process_time()}]


def new(settings: argparse.Namespace) -> list[Row]:
    """After one answer and one edit, so that the examples in their prompts have been read."""
    model = LocalModel(NEW, "int8")
    asked_and_edited(
        "How many products cost more than 50?", wb.load_dataset("teaching").database("outdoor_shop"), model
    )
    return [asked_and_edited(question, db, model) for question, db in questions(settings)]


def asked_and_edited(question: str, db: wb.Database, model: LocalModel) -> Row:
    began, line_ends = clock(), []
    prefill(db, "grounded", model, watch=QUIET)  # the studio does this while the user types
    typed = clock()
    watch = replace(QUIET, on_text=lambda piece: line_ends.extend([clock()] * piece.count("\n")))
    answer = wb.ask(question, db, "grounded", model, watch=watch)
    answered = clock()
    # Most rewordings are merged word by word. A step in other words always takes a call to carry it.
    edits = {"edit by rule": by_rule[0].steps} if (by_rule := edits_of(answer)) else {}
    edits["inserted step"] = (answer.steps[0], wb.Step("Leave out any duplicates."), *answer.steps[1:])
    seconds = {}
    for name, steps in edits.items():
        before = clock()
        answer.edit(steps, watch=QUIET)
        seconds[name] = clock() - before
    request, reply = answer.trace.calls[0].request, answer.calls[0]
    return {
        "answer": answered - began,
        "after typing": answered - typed,
        "first step": line_ends[0] - typed,
        **seconds,
        "prompt": request.prompt,
        "tokens": reply.completion_tokens,
    }


def plain(settings: argparse.Namespace) -> list[Row]:
    """In the quicker of the two stock precisions for this machine, and for as many tokens as our first call wrote."""
    import torch
    import transformers

    from workbench.models.local.weights import choose_precision

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    precision = choose_precision(device.type, transformers.AutoConfig.from_pretrained(NEW)).replace("packed", "float32")
    network = transformers.AutoModelForCausalLM.from_pretrained(NEW, dtype=precision).to(device)
    tokenizer, rows = transformers.AutoTokenizer.from_pretrained(NEW), []
    for ours in json.loads((Path(os.environ["WORKBENCH_HOME"]) / "new.json").read_text())["rows"][: settings.plain]:
        began = clock()
        inputs = tokenizer(ours["prompt"], return_tensors="pt").to(device)
        network.generate(**inputs, max_new_tokens=ours["tokens"], do_sample=False, pad_token_id=tokenizer.eos_token_id)
        rows.append({"answer": clock() - began, "ours": ours["answer"], "precision": precision})
    return rows


def report(side: Any, has_plain: bool) -> None:
    def middle(rows: list[Row], name: str = "answer") -> float:
        return median(row[name] for row in rows)

    for title in ("conversion and first start", "a later start"):
        (row,), peak = side("start")
        print(f"{title}: {row['seconds']:.1f} s ({row['processor']:.1f} s of processor time), {peak:.2f} GB")
    ours, peak = side("new")
    print(f"median answer of {len(ours)}: {middle(ours):.1f} s, {peak:.2f} GB")
    print(f"schema read ahead: {middle(ours, 'after typing'):.1f} s, first step {middle(ours, 'first step'):.1f} s")
    for name in ("edit by rule", "inserted step"):
        edited = [row for row in ours if name in row]
        share = f"{middle(edited, name) / middle(edited):.0%} of those answers' {middle(edited):.1f} s"
        print(f"{name}, on {len(edited)}: {middle(edited, name):.1f} s, {share}")
    if has_plain and (stock := side("plain")[0]):
        times = f"{middle(stock):.1f} s against our {middle(stock, 'ours'):.1f} s"
        print(f"plain generate in {stock[0]['precision']}, on the first {len(stock)}: {times}", end=", ")
        print(f"{middle(stock) / middle(stock, 'ours'):.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="spider")
    parser.add_argument("--questions", type=int, default=20)
    parser.add_argument("--plain", type=int, default=20, help="how many of them plain generate gets")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--side", choices=["start", "new", "plain"], help=argparse.SUPPRESS)
    settings = parser.parse_args()
    if settings.side:
        rows = globals()[settings.side](settings)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        (Path(os.environ["WORKBENCH_HOME"]) / f"{settings.side}.json").write_text(
            json.dumps({"rows": rows, "peak": peak})
        )
        return
    dataset = str(wb.load_dataset(settings.dataset).path)  # found under the user's own home
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"WORKBENCH_HOME": home}
        if settings.threads:
            environment |= {
                "OMP_NUM_THREADS": str(settings.threads),
                "BENCHMARK_CLOCK": "processor" * (settings.threads == 1),
            }

        def side(name: str) -> tuple[list[Row], float]:
            command = [sys.executable, __file__, *sys.argv[1:], "--dataset", dataset, "--side", name]
            subprocess.run(command, env=environment, check=True)
            measured = json.loads((Path(home) / f"{name}.json").read_text())
            return measured["rows"], measured["peak"]

        report(side, settings.plain > 0)


if __name__ == "__main__":
    main()
