"""A conversation as a JSON file. It holds what was said and the SQL, and no rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.database import Database, is_address
from workbench.datasets.finding import described, find_dataset
from workbench.datasets.reading import read_text
from workbench.dialogue.clarification import Clarification, Option
from workbench.dialogue.turns import Turn
from workbench.errors import DatabaseError, InputError
from workbench.files import reading, shipped, write_text
from workbench.functions import name_of
from workbench.methods import METHODS

FORMAT = "workbench-conversation"
FORMAT_VERSION = 2
_KEPT = ("utterance", "sql", "confidence", "basis", "settled_by")


@dataclass(frozen=True)
class Saved:
    places: list[str]  # where the database may be, best first
    reading: Mapping[str, Any]  # how a table file was read
    model: str
    options: Mapping[str, Any]
    turns: list[Turn]

    def settings(self, given: Mapping[str, Any]) -> dict[str, Any]:
        settings = {**self.options, **given}
        if isinstance(method := settings.get("method"), dict):
            raise InputError(f"The conversation was held with your method {method['yours']}. Pass it as `method`.")
        if isinstance(pool := settings.get("pool"), dict):
            settings["pool"] = find_dataset(pool, pool["path"])
        return settings

    def database(self) -> Database:
        bundled = shipped("data").joinpath(*Path(self.places[0]).parts[-4:])
        for place in (*self.places, str(bundled)):
            if is_address(place) or Path(place).exists():
                return Database(place, **self.reading)
        raise DatabaseError(f"The conversation is about {self.places[0]}, which is not there. Pass `db` to say where.")


def write(path: Path, db: Database, model: str, options: Mapping[str, Any], turns: Sequence[Turn]) -> None:
    if path.exists() and FORMAT not in read_text(path)[:100]:
        raise InputError(f"{path} is not a saved conversation, and will not be overwritten.")
    stored = [
        {
            **{name: getattr(turn, name) for name in _KEPT},
            "clarification": turn.clarification and vars(turn.clarification),
        }
        for turn in turns
    ]
    method, pool = options["method"], options["pool"]
    if callable(method):
        name = name_of(method, METHODS)
        method = name if name in METHODS else {"yours": name}
    options = {**options, "method": method, "pool": pool and described(pool) | {"path": str(pool.path)}}
    head = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "database": db.source,
        "reading": db.reading,
        "model": model,
    }
    write_text(path, json.dumps({**head, "options": options, "turns": stored}, indent=1) + "\n")


def read(path: Path) -> Saved:
    with reading(path, "a saved conversation", FORMAT_VERSION, FORMAT) as content:
        database = content["database"]
        # A conversation that names no measure has its turns and its threshold in the paper's.
        options = {"measure": "mean", **content["options"]}
        turns = [_turn(stored) for stored in content["turns"]]
        return Saved(
            [database, str(path.parent / Path(database).name)],
            dict(content["reading"]),
            content["model"],
            options,
            turns,
        )


def _turn(stored: Mapping[str, Any]) -> Turn:
    asked = stored["clarification"]
    clarification = asked and Clarification(asked["question"], tuple(Option(*each) for each in asked["options"]))
    return Turn(**{name: stored[name] for name in _KEPT}, clarification=clarification)
