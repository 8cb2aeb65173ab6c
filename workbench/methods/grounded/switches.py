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
    variety: bool = True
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


def changes_in_words(switches: Mapping[str, bool]) -> str:
    """Those that are not as usual.

    >>> changes_in_words({"values": True, "repair": False, "retrieval": True})
    'with retrieval, without repair'
    """
    changed = (name for name, is_on in switches.items() if is_on != getattr(Switches, name, None))
    return ", ".join(sorted(f"{'with' if switches[name] else 'without'} {name}" for name in changed))
