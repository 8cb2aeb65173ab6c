"""The parts of the grounded method, each of which can be turned off."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from workbench.errors import InputError


@dataclass(frozen=True)
class Switches:
    """What `grounded` adds to QDecomp + InterCOL."""

    constraints: bool = True
    plain_names: bool = True
    foreign_keys: bool = False
    columns: bool = True
    values: bool = True
    variety: bool = False
    retrieval: bool = False
    repair: bool = True
    pruning: bool = True

    @classmethod
    def of(cls, changes: Mapping[str, bool] | None) -> "Switches":
        names = [field.name for field in fields(cls)]
        for name, value in (changes or {}).items():
            if name not in names or not isinstance(value, bool):
                raise InputError(f"{name}={value!r} is not a switch. Set any of {', '.join(names)} to true or false.")
        return cls(**(changes or {}))


MEANINGS = {
    "constraints": "Hold a local model to SQL that compiles. A server is shown its error and tries again.",
    "plain_names": "Show names in lower case, and demonstrations without aliases such as T1.",
    "foreign_keys": "List the foreign keys under the schema.",
    "columns": "List the columns that the question names, and show exact columns in the demonstrations.",
    "values": "List the stored values that the question mentions.",
    "variety": "Take the demonstrations that show the most SQL constructs.",
    "retrieval": "Take the demonstrations whose questions are closest. This is slower.",
    "repair": "Check the query against keys and stored values, and show the model what is found.",
    "pruning": "Ask the model about a join or a total that the question does not call for.",
}


def changes_in_words(switches: Mapping[str, bool]) -> str:
    """Those that are not as usual.

    >>> changes_in_words({"values": True, "repair": False, "retrieval": True})
    'with retrieval, without repair'
    """
    changed = (name for name, is_on in switches.items() if is_on != getattr(Switches, name, None))
    return ", ".join(sorted(f"{'with' if switches[name] else 'without'} {name}" for name in changed))
