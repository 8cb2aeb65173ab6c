"""The record that fine-tuning leaves beside a model's weights."""

import json
from pathlib import Path
from typing import Any

from workbench.datasets.reading import parse_json, read_text
from workbench.files import check_version, write_text
from workbench.models import Model

FILE_NAME = "training.json"
FORMAT = "workbench-training"
FORMAT_VERSION = 1


def training_record(model: Model) -> dict[str, Any] | None:
    """None for a model that was not fine-tuned here."""
    kind, _, folder = model.id.partition(":")
    return read_record(Path(folder) / FILE_NAME) if kind == "hf" else None


def read_record(path: Path) -> dict[str, Any] | None:
    record = parse_json(read_text(path), path) if path.is_file() else None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        return None
    check_version(path, record["version"], FORMAT_VERSION)
    return record


def write_record(path: Path, **content: Any) -> None:
    write_text(path, json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **content}) + "\n")
