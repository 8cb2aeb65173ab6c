"""Opening a data set by name, by folder or by file.

>>> load_dataset("teaching", split="train")
<Dataset teaching train: 48 examples on 3 databases>
"""

import inspect
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.database import Database, Source, is_tabular, shown, table_records
from workbench.datasets import catalog, own
from workbench.datasets.catalog import BENCHMARKS
from workbench.datasets.dataset import Dataset, Example
from workbench.datasets.reading import read_records
from workbench.datasets.records import benchmark_of, read_examples
from workbench.datasets.spider2 import has_spider2_layout, spider2_dataset
from workbench.errors import DatasetError, InputError


def load_dataset(
    path_or_name: str | os.PathLike[str],
    split: str = "dev",
    *,
    db: "Database | Source | None" = None,
    **reading: Any,
) -> Dataset:
    """A data set by its name ("teaching", "spider", "bird-mini-dev", ...), from a folder or JSON file in an official
    layout, or from a file of your own questions. `db` is the database of those that name none. The keywords of
    `Database`, such as `encoding`, say how the file of questions is to be read.
    """
    if unknown := reading.keys() - inspect.signature(Database).parameters.keys():
        raise InputError(f"load_dataset has no keyword {min(unknown)!r}.")
    path = file_of(path_or_name, split).resolve()
    reading = {name: value for name, value in reading.items() if value is not None}
    records = table_records(path, **reading) if is_tabular(path) else read_records(path, reading.get("encoding"))
    if not is_tabular(path) and db is None and has_spider2_layout(records[0]):
        return replace(spider2_dataset(path, split, records), reading=reading)
    if is_tabular(path) or db is not None or own.is_own(records):
        return replace(own.own_dataset(path, split, records, db), reading=reading)
    folder = path.parent.parent if path.parent.name == "sql_state_tracking" else path.parent
    name = _known_name(path, folder)
    benchmark = BENCHMARKS.get(name or "")
    part = split if split == catalog.GOALS or (name == "geoquery" and split != "all") else None
    examples = read_examples(path, records, part)
    if not examples:
        raise DatasetError(f"{path} has no examples in the split {split!r}.")
    roots = [folder.parent, *catalog.roots()]
    if benchmark and benchmark.follows:
        examples = _with_db_ids(examples, benchmark.follows, roots)
    schema_names = (f"{split}_tables.json", "tables.json", f"{path.stem}-schema.csv")
    # A lone file of questions is taken to be about Spider's or BIRD's databases; one with schemas beside it is not.
    origin = benchmark_of(records[0]) or name
    is_like_birds = (origin or "").startswith("bird") or {"evidence", "difficulty"} <= records[0].keys()
    usual = ("bird", *catalog.BIRD_FOLDERS[::-1]) if is_like_birds else ("spider",)
    shared = [benchmark.databases_of] if benchmark else () if catalog.first_file(folder, schema_names) else usual
    folders = [folder, *(root / other for root in roots for other in shared if other)]
    found = {db_id: _database_file(db_id, folders, split) for db_id in {example.db_id for example in examples}}
    if origin is None and any(found.values()) and not any(_database_file(each, [folder], split) for each in found):
        origin = usual[0]  # its questions are on that benchmark's databases
    return Dataset(
        name=name or folder.name,
        split=split,
        path=path,
        examples=tuple(examples),
        database_paths={db_id: file for db_id, file in found.items() if file},
        schema_paths=tuple(filter(None, (catalog.first_file(place, schema_names) for place in folders))),
        reading=reading,
        rule=BENCHMARKS[origin].rule if origin else Dataset.rule,
    )


def file_of(path_or_name: str | os.PathLike[str], split: str) -> Path:
    if isinstance(path_or_name, str) and path_or_name.lower() in BENCHMARKS:
        return _file_by_name(path_or_name.lower(), split)
    path = Path(path_or_name).expanduser()
    if path.is_dir():
        return _file_in_folder(path, split)
    if not path.is_file():
        raise DatasetError(
            f"{shown(path)} is not a file, a folder or the name of a data set ({', '.join(BENCHMARKS)})."
        )
    return path


def _file_by_name(name: str, split: str) -> Path:
    if split not in BENCHMARKS[name].files:
        raise DatasetError(f"{name} has no split {split!r}; it has {', '.join(BENCHMARKS[name].files)}.")
    if found := catalog.find(name, split):
        return found
    if Path(name).is_dir():
        return _file_in_folder(Path(name), split)
    raise DatasetError(
        f"The {split} split of {name} is not here. "
        f"Get it with `workbench data download {catalog.download_name(name, split)}`, "
        "or set WORKBENCH_DATASETS to the folder that holds it."
    )


def _file_in_folder(folder: Path, split: str) -> Path:
    official = (name for benchmark in BENCHMARKS.values() for name in benchmark.files.get(split, ()))
    names = tuple(dict.fromkeys([f"{split}.json", f"cosql_{split}.json", *official]))
    present = [name for name in names if (folder / name).is_file()]
    if not present:
        raise DatasetError(f"{folder} holds no {split!r} split: expected {split}.json or a benchmark's own file name.")
    if len(present) > 1 and present[0] != f"{split}.json":
        raise DatasetError(f"{folder} holds several data sets. Give one of its files: {', '.join(present)}.")
    return folder / present[0]


def _known_name(path: Path, folder: Path) -> str | None:
    """The benchmark that a file belongs to, by its folder's name or by a file name that only one of them uses."""
    if path.name == catalog.MINI_DEV_FILE:
        is_the_only_one = folder.name == "bird" and not (folder / "dev.json").exists()
        return "bird" if is_the_only_one else "bird-mini-dev"
    owners = [
        name
        for name, benchmark in BENCHMARKS.items()
        if any(Path(file).name == path.name for files in benchmark.files.values() for file in files)
    ]
    if len(owners) == 1 and path.name != "test.json":
        return owners[0]
    return next((name for name in owners if folder.name.lower() in (name, f"{name}_data")), None)


def _with_db_ids(examples: list[Example], base: str, roots: list[Path]) -> list[Example]:
    """S2T files name no database, but they follow the dev items of the set that they were made from."""
    path = next(filter(None, (BENCHMARKS[base].find("dev", root) for root in roots)), None)
    db_ids = [example.db_id for example in read_examples(path, read_records(path)) if not example.turn] if path else []
    if len(db_ids) < len(examples):
        return examples
    return [replace(example, db_id=db_id) for example, db_id in zip(examples, db_ids, strict=False)]


def _database_file(db_id: str, folders: list[Path], split: str) -> Path | None:
    nested = (f"{split}_database", f"{split}_databases", "database", "databases")
    names = (
        *(f"{place}/{db_id}/{db_id}.sqlite" for place in nested),
        *(f"{place}/{db_id}{suffix}" for place in ("database", ".") for suffix in (".sqlite", ".db")),
        f"{db_id}-db.added-in-2020.sqlite",
    )
    return next(filter(None, (catalog.first_file(folder, names) for folder in folders)), None)
