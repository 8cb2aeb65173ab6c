"""A notebook-first workbench for text-to-SQL reasoning.

The names below are the public surface. Everything in the subpackages is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.errors import ModelError as ModelError
from workbench.errors import QueryError as QueryError
from workbench.errors import WorkbenchError as WorkbenchError

if TYPE_CHECKING:
    from workbench.database import Database as Database
    from workbench.datasets import load_dataset as load_dataset
    from workbench.scoring import judge as judge
    from workbench.scoring.statistics import compare_runs as compare_runs

# Each name is imported on first use, which keeps `import workbench` quick.
_MODULE_OF = {
    "Database": "database",
    "load_dataset": "datasets",
    "judge": "scoring",
    "compare_runs": "scoring.statistics",
}

__all__ = ["ModelError", "QueryError", "WorkbenchError"]
__all__.extend(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
