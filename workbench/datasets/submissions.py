"""Writing predictions as each benchmark's evaluator reads them."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from workbench.datasets.dataset import Dataset
from workbench.datasets.result_tables import as_csv
from workbench.errors import InputError, QueryError
from workbench.files import write_text
from workbench.sql.text import one_line

NO_SQL = "-- no SQL"
BIRD_SEPARATOR = "\t----- bird -----\t"
FOLDER_SUFFIXES = (".sql", ".csv")

Queries = Mapping[int, str | None]  # by example index


def official_format(queries: Sequence[str | None], dialogues: Sequence[int | None]) -> str:
    """A query a line, with a blank line between dialogues. A blank prediction would read as such a break."""
    lines = [re.sub(r"[\t\r\n]", " ", one_line(query or "")) or NO_SQL for query in queries]
    blocks = groupby(zip(lines, dialogues, strict=True), key=lambda pair: pair[1])
    return "\n".join("".join(line + "\n" for line, _ in block) for _, block in blocks)


def write_bird(path: Path, queries: Queries, dataset: Dataset) -> None:
    """BIRD's JSON object. Its evaluator goes by position, so an example that was not asked keeps its place."""
    entries = {
        example.index: f"{one_line(queries.get(example.index) or '')}{BIRD_SEPARATOR}{example.db_id}"
        for example in dataset
    }
    write_text(path, json.dumps(entries, indent=1) + "\n")


def write_folder(folder: Path, queries: Queries, dataset: Dataset) -> None:
    """A file `ID.sql` for each query."""
    for index, name in _file_names(folder, queries, dataset).items():
        write_text(folder / f"{name}.sql", f"{queries[index] or NO_SQL}\n")


def write_result_folder(folder: Path, queries: Queries, dataset: Dataset, timeout: float) -> None:
    """A file `ID.csv` for each query, with its result. That of a query which fails is empty."""
    for index, name in _file_names(folder, queries, dataset).items():
        try:
            table = as_csv(dataset.database(dataset[index].db_id).fetch(queries[index] or "", timeout))
        except QueryError:
            table = ""
        write_text(folder / f"{name}.csv", table)


def _file_names(folder: Path, queries: Queries, dataset: Dataset) -> dict[int, str]:
    if not dataset.id_field:
        raise InputError(f"The examples of {dataset.name} have no ids to name the files by.")
    names = {index: str(dataset[index].fields[dataset.id_field]) for index in queries}
    if unfit := [name for name in names.values() if not re.fullmatch(r"\w[\w.-]*", name)]:
        raise InputError(f"The id {unfit[0]!r} cannot name a file.")
    if folder.is_file():
        raise InputError(f"{folder} is a file, and these predictions need a folder.")
    for file in sorted(folder.glob("*")):
        if file.suffix in FOLDER_SUFFIXES and file.stem not in names.values():
            raise InputError(f"{folder} holds {file.name}, which is not from this run. Choose an empty folder.")
    return names
