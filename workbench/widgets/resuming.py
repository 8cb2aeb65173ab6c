"""Finding the screen that a cell made when it last ran.

JupyterLab forgets a cell's output if the page is reloaded before the notebook is saved. The kernel still has the
screen, so the one that the cell makes when it is run again takes over its work.
"""

import sys
from typing import TypeVar, cast

from workbench.widgets.panel import Panel

P = TypeVar("P", bound=Panel)

_MADE: dict[tuple[object, ...], tuple[int, Panel]] = {}


def earlier_screen(screen: P, *given: object) -> P | None:
    """The screen that the running cell made earlier from the same `given` values, if it was used in a browser."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return None
    key = (type(screen).__name__, shell.history_manager.input_hist_raw[-1], *given)
    run, earlier = _MADE.get(key, (shell.execution_count, screen))
    _MADE[key] = shell.execution_count, screen
    if run == shell.execution_count or not earlier._seen:
        return None
    earlier.background.stop()
    screen._seen = dict(earlier._seen)  # so that it hands the work on in its turn
    screen.drafts.update(earlier.drafts)
    screen.background.tell("Your earlier work is back.")
    return cast(P, earlier)
