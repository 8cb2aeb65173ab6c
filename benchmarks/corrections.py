"""The oracle of notebook 14, read from that notebook, so that what it shows is what is measured.

workbench run --dataset spider --sample 100 --method qdecomp_intercol --kind benchmarks/corrections.py:corrections
"""

import ast
import json

from workbench.files import shipped
from workbench.functions import Function


def defined_in(notebook: str, name: str) -> Function:
    """Only the notebook's imports and function definitions are run."""
    path = shipped("notebooks") / notebook
    cells = ("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code")
    statements = ast.parse("\n".join(cells)).body
    kept = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom | ast.FunctionDef)]
    namespace = {"__name__": "__main__"}
    exec(compile(ast.Module(kept, []), notebook, "exec"), namespace)
    return namespace[name]


corrections = defined_in("14_does_correcting_a_step_help.ipynb", "corrections")
