"""What an answer was asked with, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from workbench.database import Database
from workbench.errors import InputError
from workbench.models import Model
from workbench.prompting.demonstrations import Demonstration

METHODS = {
    "standard": "Standard",
    "cot": "Chain-of-thought",
    "least_to_most": "Least-to-most",
    "qdecomp": "QDecomp",
    "qdecomp_intercol": "QDecomp + InterCOL",
    "grounded": "Grounded",
}
METHODS_WITH_COLUMNS = ("qdecomp_intercol", "grounded")


@dataclass(frozen=True)
class Switches:
    """What `grounded` adds to QDecomp + InterCOL."""

    constraints: bool = True
    plain_names: bool = True
    foreign_keys: bool = True
    values: bool = True
    retrieval: bool = False
    repair: bool = True

    @classmethod
    def of(cls, changes: Mapping[str, bool]) -> "Switches":
        names = [field.name for field in fields(cls)]
        for name, value in changes.items():
            if name not in names or not isinstance(value, bool):
                raise InputError(f"{name}={value!r} is not a switch. Set any of {', '.join(names)} to true or false.")
        return cls(**changes)


@dataclass(frozen=True)
class Settings:
    db: Database
    method: str
    model: Model
    schema_format: str
    seed: int
    switches: Switches
    demonstrations: tuple[Demonstration, ...]
