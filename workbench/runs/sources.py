"""Where a data set is. A sweep holds that in place of the data, so it shows without them and can go to a worker."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from workbench.database import Database
from workbench.datasets import Dataset, load_dataset
from workbench.datasets.catalog import BENCHMARKS
from workbench.datasets.load import file_of
from workbench.errors import InputError

Data = Dataset | str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    name: str  # a benchmark's, or a path
    split: str
    db: Database | None = None  # for questions that name no database
    reading: str = "{}"  # how the file is read, as JSON

    @classmethod
    def of(cls, data: Data, split: str) -> "Source":
        if isinstance(data, Dataset):
            return cls(str(data.path), data.split, data.given_db, json.dumps(dict(data.reading)))
        if not isinstance(data, str | os.PathLike):
            raise InputError(f"A data set is given by its name or its path, not as {data!r}.")
        path = Path(data).expanduser()
        if data in BENCHMARKS or not path.exists():
            return cls(str(data), split)
        return cls(str(path.resolve()), split)  # a worker has its own working directory

    @property
    def given(self) -> Dataset | str:
        """What `Sweep` takes for it: the name, where that is enough."""
        return self.name if self == Source(self.name, self.split) else self.open()

    def open(self) -> Dataset:
        path = file_of(self.name, self.split)
        return _read(self, path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _read(source: Source, path: Path, modified: int) -> Dataset:
    return load_dataset(path, source.split, db=source.db, **json.loads(source.reading))
