"""The settings by which a run names its data, its sample and its model."""

import hashlib
from collections.abc import Mapping
from typing import Any

from workbench.arguments import checked
from workbench.datasets import Dataset
from workbench.datasets.finding import described
from workbench.methods.grounded.switches import changes_in_words
from workbench.metrics.rules import rule_in
from workbench.models import Model, Request
from workbench.models.protocol import speaks_chat

_USUAL = {
    "sample": None,
    "shots": 4,
    "schema_format": "api_docs",
    "seed": 0,
    "selection": "random",
    "context": "state",
    "constraints": True,
    "evidence": True,
    "decoding": None,
    "repeat": 0,
}


def dataset_settings(dataset: Dataset) -> dict[str, Any]:
    """The settings by which every kind of run names its data."""
    named = {**described(dataset), "databases": dataset.database_fingerprint()}
    named |= {} if dataset.rule == rule_in({}) else {"rule": dataset.rule}
    covered = len(dataset.runnable)
    return named | ({"covers": [covered, len(dataset)]} if 0 < covered < len(dataset) else {})


def sample_settings(sample: Any, seed: Any) -> dict[str, int]:
    sample, seed = checked("sample", sample, int | None), checked("sample_seed", seed, int)
    return {} if sample is None else {"sample": sample, "sample_seed": seed}


def model_settings(model: Model) -> dict[str, str]:
    """One name on two servers is two models. An address may hold a secret, so only its hash is kept."""
    origin = getattr(model, "origin", "")
    named = {"model": model.id} | ({"model_origin": hashlib.sha256(origin.encode()).hexdigest()[:12]} if origin else {})
    # A run without this mark sent its chat model one document to continue, and is not resumed.
    return named | ({"form": "messages"} if speaks_chat(model, Request("")) else {})


def title_of(settings: Mapping[str, Any]) -> str:
    model = settings.get("shown_as") or str(settings.get("model") or settings.get("system") or "").rpartition("/")[2]
    data = f"{settings.get('dataset', '')} {settings.get('split', '')}".strip()
    unusual = [f"{name} {settings[name]}" for name, usual in _USUAL.items() if settings.get(name, usual) != usual]
    oracle = "with an oracle" if settings.get("oracle") else ""
    unusual += [changes_in_words(settings.get("switches") or {})]
    if "edited" in settings:
        unusual.append("edited templates")
    parts = [settings.get("method") or settings.get("retriever"), oracle, model, data, *unusual]
    return ", ".join(filter(None, parts))
