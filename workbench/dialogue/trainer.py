"""The training itself, with transformers' Trainer. Under torchrun, each process takes a GPU."""

import math
import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

from workbench.dialogue.t5_text import with_sql_characters
from workbench.dialogue.trained import FILE_NAME, write_record
from workbench.errors import InputError, ModelError
from workbench.models import Watch
from workbench.models.local.devices import PROCESSOR, named_device, on_what_fits

MAX_INPUT_TOKENS = 512
MAX_TARGET_TOKENS = 256
_WARMUP_STEPS = 50
_STEPS_PER_LOG = 10


def train(
    pairs: Iterable[tuple[str, str]],
    folder: Path,
    settings: dict[str, Any],
    *,
    steps: int,
    checkpoint_every: int,
    seconds: float,
    watch: Watch,
    on_step: Callable[[int, float], None] | None,
) -> None:
    """`seconds` is how long the folder's training has taken so far."""
    checkpoint = _last_checkpoint(folder)
    if checkpoint and int(checkpoint.rpartition("-")[2]) >= steps and (folder / "config.json").exists():
        return
    if (named := named_device()) is not None and named.index:
        raise InputError("Fine-tuning uses every GPU that it sees. Choose them with CUDA_VISIBLE_DEVICES.")
    network, tokenizer = _starting_point(settings)
    # The weights and their gradients. What a batch takes besides shows only when it is tried.
    needed = 2 * network.get_memory_footprint()
    del network
    reporter = _Reporter(folder, settings, seconds, watch, on_step)
    train_on = partial(_train, _encoded(pairs, tokenizer, watch), folder, settings, steps, checkpoint_every, reporter)
    if "WORLD_SIZE" in os.environ:  # one of torchrun's processes cannot leave its GPU while the others go on
        train_on(named or torch.accelerator.current_accelerator(check_available=True) or PROCESSOR)
    else:
        on_what_fits(train_on, f"Training in batches of {settings['batch_size']}", lambda device: needed, watch)
    watch.raise_if_stopped()


def _last_checkpoint(folder: Path) -> str | None:
    return get_last_checkpoint(str(folder)) if folder.is_dir() else None


def _train(
    examples: list[dict[str, list[int]]],
    folder: Path,
    settings: dict[str, Any],
    steps: int,
    checkpoint_every: int,
    reporter: "_Reporter",
    device: Any,
) -> None:
    network, tokenizer = _starting_point(settings)
    arguments = transformers.Seq2SeqTrainingArguments(
        output_dir=str(folder),
        max_steps=steps,
        per_device_train_batch_size=settings["batch_size"],
        gradient_accumulation_steps=settings["accumulation"],
        # Schemas differ so much in length that a random batch is about half padding.
        train_sampling_strategy="group_by_length",
        # T5's own recipe. A constant rate also lets a finished training be taken further.
        optim="adafactor",
        learning_rate=settings["learning_rate"],
        lr_scheduler_type="constant_with_warmup",
        warmup_steps=min(_WARMUP_STEPS, steps // 10),
        bf16=device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False),
        use_cpu=device == PROCESSOR,
        logging_nan_inf_filter=False,
        logging_steps=min(_STEPS_PER_LOG, checkpoint_every, steps),
        save_steps=checkpoint_every,
        save_total_limit=2,
        seed=settings["seed"],
        report_to=[],
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    trainer = transformers.Seq2SeqTrainer(
        model=network,
        args=arguments,
        train_dataset=examples,
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, network),
        processing_class=tokenizer,
        callbacks=[reporter],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_checkpoint(folder))
    trainer.save_model()


class _Reporter(transformers.TrainerCallback):
    def __init__(
        self,
        folder: Path,
        settings: dict[str, Any],
        seconds: float,
        watch: Watch,
        on_step: Callable[[int, float], None] | None,
    ) -> None:
        self._folder, self._settings, self._seconds, self._watch, self._on_step = (
            folder,
            settings,
            seconds,
            watch,
            on_step,
        )
        self._started = time.monotonic()

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.on_save(args, state, control)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._watch.stop.is_set():
            control.should_save = control.should_training_stop = True

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if not math.isfinite(logs.get("loss", logs.get("train_loss", 0))):
            raise ModelError(
                f"The loss is not finite at step {state.global_step}. Try a lower learning_rate in a new folder."
            )
        if self._on_step and "loss" in logs and state.is_world_process_zero:
            self._on_step(state.global_step, logs["loss"])

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            losses = [(entry["step"], round(entry["loss"], 4)) for entry in state.log_history if "loss" in entry]
            progress = {"steps": state.global_step, "seconds": round(self._seconds + time.monotonic() - self._started)}
            write_record(
                self._folder / FILE_NAME, settings=self._settings, **progress, processes=args.world_size, losses=losses
            )


def _starting_point(settings: dict[str, Any]) -> tuple[Any, Any]:
    base, pretrained = settings["base"], settings["pretrained"]
    transformers.set_seed(settings["seed"])
    transformers.logging.disable_progress_bar()
    family = transformers.AutoModelForSeq2SeqLM
    try:
        tokenizer = with_sql_characters(transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False))
        config = transformers.AutoConfig.from_pretrained(base, trust_remote_code=False)
        network = family.from_pretrained(base, dtype=torch.float32) if pretrained else family.from_config(config)
    except (OSError, ValueError) as error:
        raise ModelError(f"{base} cannot be loaded as a T5: {str(error).strip().splitlines()[0]}") from error
    if len(tokenizer) > config.vocab_size:
        network.resize_token_embeddings(len(tokenizer))
    return network, tokenizer


def _encoded(pairs: Iterable[tuple[str, str]], tokenizer: Any, watch: Watch) -> list[dict[str, list[int]]]:
    examples = []
    for text, target in pairs:
        watch.raise_if_stopped()
        # A query that is cut short would teach the model to stop in the middle.
        if len(labels := tokenizer.encode(target, verbose=False)) <= MAX_TARGET_TOKENS:
            examples.append({**tokenizer(text, truncation=True, max_length=MAX_INPUT_TOKENS), "labels": labels})
    return examples
