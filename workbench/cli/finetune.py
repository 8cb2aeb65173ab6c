"""`workbench finetune`: train a T5 on dialogues."""

from pathlib import Path
from typing import Annotated

import typer


def finetune(
    folder: Annotated[Path, typer.Argument(help="For the weights and checkpoints. The same folder again resumes.")],
    dataset: Annotated[str, typer.Option(help="A set of dialogues, whose train split is used.")] = "sparc",
    base: Annotated[
        str, typer.Option(help="A T5's hub id or folder, such as google-t5/t5-large.")
    ] = "google-t5/t5-small",
    steps: int = 2_000,
    batch_size: Annotated[int, typer.Option(help="For each process.")] = 8,
    accumulation: Annotated[int, typer.Option(help="Batches to a step.")] = 1,
    learning_rate: float = 1e-3,
    pretrained: Annotated[bool, typer.Option(help="Start from the base's weights, not random ones.")] = True,
    seed: int = 0,
    checkpoint_every: int = 100,
) -> None:
    """Fine-tune a T5 and print its name. For several GPUs: torchrun --nproc-per-node N -m workbench finetune ..."""
    from workbench.dialogue import finetuning

    name = finetuning.finetune(
        dataset,
        folder,
        base=base,
        steps=steps,
        batch_size=batch_size,
        accumulation=accumulation,
        learning_rate=learning_rate,
        pretrained=pretrained,
        seed=seed,
        checkpoint_every=checkpoint_every,
        on_step=lambda step, loss: typer.echo(f"step {step} of {steps}: loss {loss:.3f}", err=True),
    )
    typer.echo(name)
