"""Naming a data set in plain values that can be stored, and finding it again from them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from workbench.database import Database, UnclearFile
from workbench.datasets.dataset import Dataset
from workbench.datasets.load import load_dataset
from workbench.errors import DatabaseError, DatasetError


def described(dataset: Dataset) -> dict[str, Any]:
    # A user's own set cannot be found again by its name.
    own: dict[str, Any] = {"file": str(dataset.path)} if dataset.is_own else {}
    own |= {"given_db": [db.source, db.reading]} if (db := dataset.given_db) else {}
    own |= {"file_reading": dict(dataset.reading)} if dataset.reading else {}
    return {"dataset": dataset.name, "split": dataset.split, "fingerprint": dataset.fingerprint, **own}


def find_dataset(description: Mapping[str, Any], last_seen: str) -> Dataset:
    """The data set that `described` gave this for: where it was last seen, or else by its name."""
    problems = []
    for place in filter(None, (description.get("file"), last_seen, description["dataset"])):
        try:
            source, reading = description.get("given_db", ("", {}))
            data = _loaded(place, description, source, reading)
        except (DatasetError, DatabaseError) as error:
            problems.append(str(error))
            continue
        if data.fingerprint == description["fingerprint"]:
            return data
        problems.insert(0, f"The examples in {data.path} are not those that the run was made with.")
    raise DatasetError(problems[0])


def _loaded(place: str, description: Mapping[str, Any], source: str, reading: Mapping[str, Any]) -> Dataset:
    """A question about a table file that the run never met has the answer that gives the run's own rows."""
    try:
        db = Database(source, **reading) if source else None
    except UnclearFile as error:
        for choice in () if error.option in reading else error.choices.values():
            with suppress(DatabaseError):
                data = _loaded(place, description, source, {**reading, **choice})
                if data.database_fingerprint() == description.get("databases"):
                    return data
        raise
    return load_dataset(place, description["split"], db=db, **description.get("file_reading", {}))
