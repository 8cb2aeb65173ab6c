"""The databases that a user can pick from, each with its sample questions."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.database import SUFFIXES, Database
from workbench.datasets.dataset import Dataset, Example
from workbench.datasets.load import load_dataset
from workbench.display.code import loading_code, opening_code
from workbench.errors import DatasetError
from workbench.files import home


class Shelf:
    """A data set's databases, by default the bundled ones, and any that the user adds. Each one's key is its source."""

    def __init__(self, dataset: Dataset | None = None) -> None:
        self.labels: dict[str, str] = {}
        self._opened: dict[str, Database] = {}
        self._samples: dict[str, list[Example]] = defaultdict(list)
        self._code: dict[str, str] = {}
        self._readings: dict[str, Mapping[str, Any]] = {}
        for data in (
            [load_dataset("teaching", "dev"), load_dataset("teaching", "train")] if dataset is None else [dataset]
        ):
            self.add_dataset(data)
        if dataset is not None and not self.labels:
            raise DatasetError(f"There is no database to ask. {dataset.notice}")

    @property
    def keys(self) -> list[str]:
        return list(self.labels)

    def add(self, db: Database) -> str:
        key = db.source
        self._opened[key] = db
        self.labels.setdefault(key, db.path.name if db.path else f"{db.name} ({db.dialect})")
        return key

    def add_dataset(self, data: Dataset) -> None:
        """Its questions become samples. One that is there already gets this set's gold query."""
        asked: dict[str, list[Example]] = defaultdict(list)
        for example in (example for example in data if example.db_id in data.database_paths):
            asked[example.db_id].append(example)
        for db_id, examples in asked.items():
            place = data.database_paths[db_id]
            key = str(place.resolve() if isinstance(place, Path) else place)
            self.labels.setdefault(key, db_id)
            self._readings.setdefault(key, data.readings.get(db_id, {}))
            self._code.setdefault(key, f"{loading_code(data)}.database({db_id!r})")
            questions = {example.question for example in examples}
            self._samples[key] = [*examples, *(each for each in self._samples[key] if each.question not in questions)]

    def add_uploads(self) -> None:
        """Every file that was ever uploaded, the latest first. None is opened until it is chosen."""
        files = sorted((home() / "uploads").glob("*/*"), key=lambda file: file.stat().st_mtime, reverse=True)
        for file in (file for file in files if file.suffix.lower() in SUFFIXES):
            label = file.name
            if label in self.labels.values():
                label += f" ({time.strftime('%Y-%m-%d %H:%M', time.localtime(file.stat().st_mtime))})"
            self.labels.setdefault(str(file.resolve()), label)

    def add_question(self, key: str, question: str, gold: str, evidence: str = "") -> None:
        others = [example for example in self._samples[key] if example.question != question]
        self._samples[key] = [Example(question, gold, self.labels[key], evidence=evidence), *others]

    def database(self, key: str) -> Database:
        if key not in self._opened:
            self.add(Database(key, **self._readings.get(key, {})))
        return self._opened[key]

    def samples(self, key: str) -> list[Example]:
        return self._samples[key]

    def golds(self, key: str, question: str) -> tuple[str, ...]:
        return next((each.golds for each in self._samples[key] if each.question.split() == question.split()), ())

    def code(self, db: Database) -> str:
        """Python that opens a database."""
        return self._code.get(db.source, opening_code(db))
