"""One change to a predicted query, and the query that some of them make."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlglot import exp

from workbench.diagnosis.repairs.binding import rebind, spell_out_references
from workbench.sql.clauses import bare, branches
from workbench.sql.columns import Names

Action = Callable[[exp.Expr], object]

_CLAUSE_NAMES = {"expressions": "SELECT", "from_": "FROM", "joins": "FROM", "group": "GROUP BY", "order": "ORDER BY"}


@dataclass(frozen=True, eq=False)
class Edit:
    cause: str
    clause: tuple[str, str]  # the branch of the outermost set operation, and the clause of it that holds the change
    target: exp.Expr  # a node of the prediction; `action` is given its twin in a copy
    action: Action
    before: exp.Expr | None = None
    after: exp.Expr | None = None
    wording: str = ""  # where "replace, add or remove" would not say it
    why: str = ""  # what went wrong, where the two nodes do not tell
    gone: tuple[exp.Expr, ...] = ()  # the tables, join conditions or branch that it takes away
    come: tuple[exp.Expr, ...] = ()  # and those that it brings
    twins: tuple["Edit", ...] = ()  # the same edit in other places
    trap: str = ""  # the flag of the trap that it avoids


def edited(prediction: exp.Query, edits: Iterable[Edit], gold: exp.Query, schema: Names) -> exp.Expr:
    """Edits come inner ones first, so that each finds its target still in the tree."""
    holder = exp.Paren(this=prediction.copy())
    twin = dict(zip(map(id, prediction.walk()), holder.this.walk(), strict=True))
    for edit in (each for first in edits for each in (first, *first.twins)):
        if twin[id(edit.target)].root() is holder:  # else an earlier edit has replaced a part around it
            edit.action(twin[id(edit.target)])
    tree: exp.Expr = holder.this.pop()
    _keep_needed_definitions(tree, [*prediction.ctes, *gold.ctes])
    rebind(tree, schema)
    return tree


def clause_of(node: exp.Expr) -> tuple[str, str]:
    outer = [id(select) for select in branches(node.root())]
    while node.parent is not None and id(node.parent) not in outer and node.parent.parent is not None:
        node = node.parent
    branch = str(outer.index(id(node.parent)) + 1) if len(outer) > 1 and id(node.parent) in outer else ""
    key = node.arg_key or "expressions"
    return branch, _CLAUSE_NAMES.get(key, key.strip("_").upper())


def replace_with(new: exp.Expr) -> Action:
    def action(node: exp.Expr) -> None:
        needs_parentheses = isinstance(new, exp.Binary) and isinstance(node.parent, exp.Binary | exp.Not)
        if isinstance(node.parent, exp.Connector) and not isinstance(new, exp.Connector):
            needs_parentheses = False
        if isinstance(new, exp.Select | exp.SetOperation) and not isinstance(node.parent, exp.Subquery):
            node.replace(exp.Subquery(this=new.copy()))
        else:
            node.replace(exp.Paren(this=new.copy()) if needs_parentheses else new.copy())

    return action


def change_kind(model: exp.Expr) -> Action:
    """Make a node the operator or function that `model` is, keeping its operands."""

    def action(node: exp.Expr) -> None:
        changed = model.copy()
        for name in ("this", "expression", "order", "limit", "offset", "with_"):
            if node.args.get(name) or changed.args.get(name):
                changed.set(name, node.args.get(name))
        node.replace(changed)

    return action


def set_clause(name: str, clause: exp.Expr | None) -> Action:
    return lambda node: node.set(name, None if clause is None else clause.copy())


def add_output(output: exp.Expr, schema: Names) -> Action:
    position = output.index or 0

    def action(select: exp.Expr) -> None:
        if any(key.is_int for clause in select.find_all(exp.Group, exp.Ordered) for key in clause.iter_expressions()):
            spell_out_references(select, schema)  # positions are about to shift
        select.set("expressions", [*select.expressions[:position], output.copy(), *select.expressions[position:]])

    return action


def remove_output(schema: Names) -> Action:
    def action(output: exp.Expr) -> None:
        assert output.parent is not None
        spell_out_references(output.parent, schema)
        output.pop()

    return action


def set_outputs(model: exp.Select, schema: Names) -> Action:
    def action(select: exp.Expr) -> None:
        spell_out_references(select, schema)
        select.set("expressions", [output.copy() for output in model.expressions])

    return action


def add_condition(name: str, condition: exp.Expr) -> Action:
    return lambda select: getattr(select, name)(condition.copy(), copy=False)


def remove_condition(condition: exp.Expr) -> None:
    while isinstance(condition.parent, exp.Paren):
        condition = condition.parent
    parent = condition.parent
    assert parent is not None
    is_one_of_two = isinstance(parent, exp.Connector)
    parent.replace((parent.expression if parent.this is condition else parent.this) if is_one_of_two else None)


def add_branch(model: exp.Expr, side: str) -> Action:
    """Put a query on one side of the gold's set operation, whose other side is taken as it is."""

    def action(query: exp.Expr) -> None:
        operation = model.copy()
        operation.set("with_", query.args.get("with_"))
        query.set("with_", None)
        query.replace(operation)
        operation.set(side, query)

    return action


def keep_branch(side: str) -> Action:
    def action(operation: exp.Expr) -> None:
        kept = bare(operation.args[side])
        for name in ("order", "limit", "offset", "with_"):
            if operation.args.get(name):
                kept.set(name, operation.args[name])
        operation.replace(kept)

    return action


def swap_sides(operation: exp.Expr) -> None:
    left, right = operation.this, operation.expression
    operation.set("this", right)
    operation.set("expression", left)


def _keep_needed_definitions(tree: exp.Expr, available: list[exp.CTE]) -> None:
    """Leave the query with the common table expressions that it now reads, whichever query they come from."""
    if not available:
        return
    clause = tree.args.get("with_")
    definitions: dict[str, exp.Expr] = {}
    for cte in [*(clause.expressions if clause else []), *available]:
        definitions.setdefault(cte.alias.lower(), cte)
    tree.set("with_", None)
    needed: set[str] = set()
    pending = [tree]
    while pending:
        fresh = {table.name.lower() for table in pending.pop().find_all(exp.Table)} & definitions.keys() - needed
        needed |= fresh
        pending += [definitions[name] for name in fresh]
    if needed:
        recursive = any(cte.parent and cte.parent.args.get("recursive") for cte in available)
        kept = [cte.copy() for name, cte in definitions.items() if name in needed]
        tree.set("with_", exp.With(expressions=kept, recursive=recursive))
