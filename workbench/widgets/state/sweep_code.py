"""Python that runs a sweep, for the notebook that has defined its functions and models."""

import dis
import inspect
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

from workbench.datasets import Dataset
from workbench.display.code import loading_code
from workbench.functions import Function, code_of
from workbench.methods import METHODS
from workbench.sweeps.cells import Cell
from workbench.sweeps.labels import held_values
from workbench.sweeps.sweep import Sweep


def sweep_code(sweep: Sweep, limits: Mapping[str, Any]) -> str:
    sweeps = "\n    + ".join(_cell_code(cell, sweep.shipped) for cell in sweep.cells)
    imports = "import functools\n\nimport workbench as wb" if "functools." in sweeps else "import workbench as wb"
    given = {name: value for name, value in limits.items() if value is not None}
    return f"{imports}\n\nsweep = (\n    {sweeps}\n)\nsweep.run({_keywords(given)}).table()"


def _cell_code(cell: Cell, shipped: bool) -> str:
    optional = {
        "kind": None if cell.given_kind == "questions" else cell.given_kind,
        "shipped": None if shipped else False,
        "split": cell.source.split,
        "sample": cell.sample,
        "sample_seed": cell.sample_seed or None,
        "model": cell.model if _variable(cell.model) else cell.named["model"],
        "pool": cell.pool and cell.pool.given,
        "metrics": list(cell.metrics) or None,
    }
    # A list would be read as several values of the setting.
    own = {name: [value] if isinstance(value, list | tuple | range) else value for name, value in cell.settings.items()}
    given = {name: value for name, value in optional.items() if value is not None}
    return f"wb.Sweep({_code(cell.source.given)}, {_keywords(given | own)})"


def _keywords(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_code(value)}" for name, value in values.items())


def _code(value: Any) -> str:
    if isinstance(value, Dataset):
        return loading_code(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_code, value))}]"
    if not callable(value):
        return _variable(value) or repr(value)
    if isinstance(value, partial) and not value.args:
        function = f"wb.methods.{value.func.__name__}" if value.func in METHODS.values() else _code(value.func)
        return f"functools.partial({function}, {_keywords(value.keywords)})"
    return _variable(value) or _factory_call(value) or code_of(value, METHODS)


def _variable(value: Any) -> str:
    """The name that an object has in the notebook, if any."""
    if isinstance(value, int | float | str | tuple | range | dict | None):
        return ""
    variables = vars(sys.modules["__main__"])
    return next((name for name, each in list(variables.items()) if each is value and name[0] != "_"), "")


def _factory_call(function: Function) -> str:
    """The call that makes a closure again, where the closure holds all the arguments as they were given."""
    factory_name, is_inner, _ = getattr(function, "__qualname__", "").partition(".<locals>.")
    factory = getattr(function, "__globals__", {}).get(factory_name)
    if not is_inner or not inspect.isfunction(factory) or not _variable(factory):
        return ""
    held, names = held_values(function), inspect.signature(factory).parameters
    assigned = {each.argval for each in dis.get_instructions(factory) if each.opname.startswith("STORE_")}
    if any(name not in held or name in assigned for name in names):
        return ""
    return f"{_variable(factory)}({_keywords({name: held[name] for name in names})})"
