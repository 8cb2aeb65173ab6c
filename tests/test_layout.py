"""Each package imports only from those above it, and no modules import each other in a circle."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import workbench as wb

ROOT = Path(wb.__file__).parent
LAYERS = (
    "sql database datasets models metrics retrieval annotation diagnosis methods runs captioning dialogue course "
    "sweeps inspection display widgets cli"
).split()
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports(node):
    """Of our modules, those imported when the code runs. A value may import `display` to draw itself."""
    if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "workbench":
        for name in node.names:
            whole = f"{node.module}.{name.name}".removeprefix("workbench.")
            yield whole if whole in MODULES else whole.rpartition(".")[0]
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    if not is_for_types and not (isinstance(node, ast.FunctionDef) and node.name.startswith("_repr_")):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


GRAPH = {name: set(imports(ast.parse(path.read_bytes()))) - {name} for name, path in MODULES.items()}


def layer(module):
    package = module.partition(".")[0]
    return LAYERS.index(package) if package in LAYERS else -1


def test_no_import_points_down_the_list():
    down = {one for one in GRAPH for other in GRAPH[one] if layer(other) > layer(one)}
    assert down == {"__main__"}


def test_no_imports_go_in_a_circle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) >= len(MODULES)
