"""Fine-tuning a T5 on dialogues with transformers' Trainer. Under torchrun, each process takes a GPU."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

from workbench.datasets import Dataset, load_dataset
from workbench.dialogue.inputs import Said, Situation, t5_input
from workbench.dialogue.state import state_of
from workbench.dialogue.t5_text import t5_target, with_sql_characters
from workbench.dialogue.trained import FILE_NAME, read_record, write_record
from workbench.errors import DatasetError, InputError, ModelError
from workbench.models import Watch

MAX_INPUT_TOKENS = 512
MAX_TARGET_TOKENS = 256
_WARMUP_STEPS = 50
_STEPS_PER_LOG = 10


def finetune(
    dataset: Dataset | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    base: str = "google-t5/t5-small",
    steps: int = 2_000,
    batch_size: int = 8,
    accumulation: int = 1,
    learning_rate: float = 1e-3,
    pretrained: bool = True,
    seed: int = 0,
    checkpoint_every: int = 100,
    watch: Watch | None = None,
    on_step: Callable[[int, float], None] | None = None,
) -> str:
    """Train until `steps`, from the folder's last checkpoint if it has one. Gives the model's name, `hf:<folder>`.

    Without `pretrained`, the network has `base`'s shape and vocabulary, and random weights.
    """
    data = dataset if isinstance(dataset, Dataset) else load_dataset(dataset, "train")
    folder, watch = Path(folder).expanduser().resolve(), watch or Watch()
    if min(steps, batch_size, accumulation, checkpoint_every) < 1 or not learning_rate > 0:
        raise InputError("steps, batch_size, accumulation, checkpoint_every and learning_rate must all be above 0.")
    settings = {"dataset": data.name, "fingerprint": data.fingerprint, "base": base, "pretrained": pretrained}
    settings |= {"batch_size": batch_size, "accumulation": accumulation, "learning_rate": learning_rate, "seed": seed}
    earlier = _earlier_record(folder, settings)
    checkpoint = get_last_checkpoint(str(folder)) if folder.is_dir() else None
    if checkpoint and int(checkpoint.rpartition("-")[2]) >= steps and (folder / "config.json").exists():
        return f"hf:{folder}"

    transformers.set_seed(seed)
    network, tokenizer = _starting_point(base, pretrained)
    arguments = transformers.Seq2SeqTrainingArguments(
        output_dir=str(folder),
        max_steps=steps,
        per_device_train_batch_size=batch_size,
        gradient_accumulation_steps=accumulation,
        # Schemas differ so much in length that a random batch is about half padding.
        train_sampling_strategy="group_by_length",
        # T5's own recipe. A constant rate also lets a finished training be taken further.
        optim="adafactor",
        learning_rate=learning_rate,
        lr_scheduler_type="constant_with_warmup",
        warmup_steps=min(_WARMUP_STEPS, steps // 10),
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False),
        use_cpu=not torch.accelerator.is_available(),
        logging_steps=min(_STEPS_PER_LOG, checkpoint_every, steps),
        save_steps=checkpoint_every,
        save_total_limit=2,
        seed=seed,
        report_to=[],
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )
    watch.on_notice(f"Preparing {len(data):,} turns of {data.name}.")
    trainer = transformers.Seq2SeqTrainer(
        model=network,
        args=arguments,
        train_dataset=_encoded(data, tokenizer, watch),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer, network),
        processing_class=tokenizer,
        callbacks=[_Reporter(folder, settings, earlier.get("seconds", 0), watch, on_step)],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    trainer.train(resume_from_checkpoint=checkpoint)
    trainer.save_model()
    watch.raise_if_stopped()
    return f"hf:{folder}"


def training_pairs(data: Dataset) -> Iterator[tuple[str, str]]:
    """Each turn's input, with the gold queries before it as its history, and its target."""
    if not data.dialogues or data.absent_databases:
        raise DatasetError(f"Fine-tuning needs dialogues and their databases, which {data.name} lacks. {data.notice}")
    for dialogue in data.dialogues:
        db = data.database(dialogue[0].db_id)
        history: list[Said] = []
        for turn in (turn for turn in dialogue if not db.compile_error(turn.sql)):
            target = t5_target(turn.sql, db.schema.names)
            yield t5_input(Situation(db, history, turn.question, "state")), target
            history.append(Said(turn.question, state_of(target, db.schema.names)))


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

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._started = time.monotonic()
        self.on_save(args, state, control)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._watch.stop.is_set():
            control.should_save = control.should_training_stop = True

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
        if self._on_step and "loss" in logs and state.is_world_process_zero:
            self._on_step(state.global_step, logs["loss"])

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            losses = [(entry["step"], round(entry["loss"], 4)) for entry in state.log_history if "loss" in entry]
            progress = {"steps": state.global_step, "seconds": round(self._seconds + time.monotonic() - self._started)}
            write_record(
                self._folder / FILE_NAME, settings=self._settings, **progress, processes=args.world_size, losses=losses
            )


def _earlier_record(folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
    record = read_record(folder / FILE_NAME)
    if record is None and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds something else. Give a new or empty folder.")
    if record and (changed := [name for name in settings if record["settings"].get(name) != settings[name]]):
        raise InputError(
            f"{folder} holds a training with another {changed[0]}. Give a new folder, or the same settings."
        )
    return record or {}


def _starting_point(base: str, pretrained: bool) -> tuple[Any, Any]:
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


def _encoded(data: Dataset, tokenizer: Any, watch: Watch) -> list[dict[str, list[int]]]:
    examples = []
    for text, target in training_pairs(data):
        watch.raise_if_stopped()
        # A query that is cut short would teach the model to stop in the middle.
        if len(labels := tokenizer.encode(target, verbose=False)) <= MAX_TARGET_TOKENS:
            examples.append({**tokenizer(text, truncation=True, max_length=MAX_INPUT_TOKENS), "labels": labels})
    return examples
