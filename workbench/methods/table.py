"""Our methods by name."""

from workbench.functions import resolved
from workbench.methods.cot import cot
from workbench.methods.explore import explore
from workbench.methods.grounded.method import grounded
from workbench.methods.least_to_most import least_to_most
from workbench.methods.qdecomp import qdecomp
from workbench.methods.qdecomp_intercol import qdecomp_intercol
from workbench.methods.standard import standard
from workbench.methods.task import Method

METHODS: dict[str, Method] = {
    "standard": standard,
    "cot": cot,
    "least_to_most": least_to_most,
    "qdecomp": qdecomp,
    "qdecomp_intercol": qdecomp_intercol,
    "grounded": grounded,
    "explore": explore,
}


def get(method: Method | str) -> Method:
    """The function for a method's name or for `file.py:function`."""
    return resolved(method, "method", METHODS)
