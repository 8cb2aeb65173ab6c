"""Ways to go from a prediction to the gold. A repair is part of one plan; edits of two plans may not mix."""

from collections.abc import Callable, Iterable, Iterator

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import is_ambiguous
from workbench.diagnosis.repairs.differences import Differ
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.naming import ARITHMETIC
from workbench.diagnosis.repairs.pairing import likeness, pair_up
from workbench.diagnosis.traps import Trap
from workbench.sql.clauses import AGGREGATES, branches, conjuncts, join_conditions
from workbench.sql.columns import Names, columns_used, sources, table_of
from workbench.sql.parse import render

Plan = tuple[Edit, ...]

_CLAUSE_NAMES = {"expressions": "SELECT", "from_": "FROM", "joins": "FROM", "group": "GROUP BY", "order": "ORDER BY"}
_OF_THE_RESULT = (("", "SELECT"), ("", "ORDER BY"), ("", "LIMIT"))


def plans(prediction: exp.Query, gold: exp.Query, schema: Names) -> tuple[list[Plan], list[Plan]]:
    """Those that keep the way the prediction is built, and those that go by the gold's structure."""
    differ = Differ(schema)
    defined = {cte.alias.lower(): cte.this for cte in gold.ctes}
    shared = [(cte.this, defined[cte.alias.lower()]) for cte in prediction.ctes if cte.alias.lower() in defined]
    inside = [edit for pair in shared for edit in differ.within("WITH").queries(*pair)]
    by_structure = [(*inside, *differ.queries(prediction, gold))]
    if isinstance(prediction, exp.SetOperation) != isinstance(gold, exp.SetOperation):
        by_structure.append((*inside, *Differ(schema, takes_likelier_side=False).queries(prediction, gold)))
    in_own_terms = [_qualify_ambiguous(prediction, schema)]
    if any(len(list(query.find_all(exp.Select))) > 1 for query in (prediction, gold)):
        # A whole subquery of the gold's in place of an output is no explanation.
        of_result = [e for e in by_structure[0] if e.clause in _OF_THE_RESULT and not _brings_a_subquery(e)]
        in_own_terms.append(innermost_first([*_anywhere(prediction, gold, schema), *of_result]))
        in_own_terms.append(innermost_first([*_in_named_queries(prediction, gold, schema), *of_result]))
    return list(filter(None, in_own_terms)), list(filter(None, by_structure))


def avoiding(trap: Trap) -> Edit:
    assert trap.action is not None
    return Edit(trap.cause, clause_of(trap.target), trap.target, trap.action, wording=trap.remedy, why=trap.words)


def innermost_first(edits: Iterable[Edit]) -> Plan:
    alike = {(id(e.target), e.cause, e.wording, e.after and render(e.after)): e for e in edits}
    return tuple(sorted(alike.values(), key=lambda edit: -edit.target.depth))


def _anywhere(prediction: exp.Query, gold: exp.Query, schema: Names) -> Iterator[Edit]:
    """A wrong value, window or sum stays just that where one query joins and the other nests."""

    def differ(node: exp.Expr) -> Differ:
        return Differ(schema, True, *clause_of(node))

    def paired(
        parts: Callable[[exp.Query], list[exp.Expr]], even_if_unlike: bool = False
    ) -> list[tuple[exp.Expr, exp.Expr]]:
        return pair_up(parts(prediction), parts(gold), schema, even_if_unlike).pairs

    pairs, extra, missing = pair_up(_simple_conditions(prediction), _simple_conditions(gold), schema, False)
    pairs += paired(lambda query: list(query.find_all(exp.Window)), even_if_unlike=True)
    pairs += paired(lambda query: [n for n in query.find_all(*AGGREGATES) if not isinstance(n.parent, exp.Window)])
    pairs += paired(lambda query: [n for n in query.find_all(*ARITHMETIC) if not n.find(exp.Select)])
    pairs += paired(
        lambda query: [c for s in query.find_all(exp.Select) for on in join_conditions(s) for c in conjuncts(on)]
    )
    pairs += paired(lambda query: [limit.expression for limit in query.find_all(exp.Limit) if limit.expression], True)
    yield from (edit for own, other in pairs for edit in differ(own).nodes(own, other))
    for key in prediction.find_all(exp.Ordered):
        if others := list(gold.find_all(exp.Ordered)):
            yield from differ(key).directions(key, max(others, key=lambda other: likeness(key, other)))
    yield from (differ(condition).without_condition(condition) for condition in extra if _is_required(condition))
    for condition in filter(_is_required, missing):
        tables = {table for table, _ in columns_used(condition, schema)}
        for select in prediction.find_all(exp.Select) if tables and not condition.find(exp.AggFunc) else ():
            if tables <= {table_of(source, schema) for source in sources(select)}:
                place = Differ(
                    schema, True, *(clause_of(select) if select.parent_select or select.parent else ("", "WHERE"))
                )
                yield place.with_condition(select, "where", condition)


def _in_named_queries(prediction: exp.Query, gold: exp.Query, schema: Names) -> Iterator[Edit]:
    """A WITH or a subquery in FROM, against the SELECT of the gold that is most like it, whatever their names."""
    for named in prediction.find_all(exp.CTE, exp.Subquery):
        if isinstance(named, exp.CTE) or isinstance(named.parent, exp.From | exp.Join):
            other = max(gold.find_all(exp.Select), key=lambda select: likeness(named.this, select))
            yield from Differ(schema, True, *clause_of(named)).queries(named.this, other)


def _simple_conditions(query: exp.Query) -> list[exp.Expr]:
    """Those on a constant, each with its NOT, and ORs of them."""
    found = [
        part
        for clause in query.find_all(exp.Where, exp.Having)
        for part in conjuncts(clause)
        if not part.find(exp.Select)
    ]
    within = {id(node) for part in found for node in part.walk()}
    found += [node for node in query.find_all(exp.Predicate) if id(node) not in within and not node.find(exp.Select)]
    return [node for node in found if node.find(exp.Literal, exp.Null, exp.Boolean)]


def _is_required(condition: exp.Expr) -> bool:
    return any(part is condition for part in conjuncts(condition.find_ancestor(exp.Where, exp.Having)))


def _brings_a_subquery(edit: Edit) -> bool:
    return any(node is not None and node.find(exp.Select) for node in (edit.before, edit.after))


def _qualify_ambiguous(prediction: exp.Query, schema: Names) -> Plan:
    for column in prediction.find_all(exp.Column):
        if is_ambiguous(column, schema):
            # There is nothing to do here, as the columns of every candidate get the qualifiers that they need.
            words = f"Say which table's {column.name} is meant."
            return (Edit(causes.INVALID_SQL, clause_of(column), column, lambda _: None, wording=words),)
    return ()


def clause_of(node: exp.Expr) -> tuple[str, str]:
    outer = [id(select) for select in branches(node.root())]
    while node.parent is not None and id(node.parent) not in outer and node.parent.parent is not None:
        node = node.parent
    branch = str(outer.index(id(node.parent)) + 1) if len(outer) > 1 and id(node.parent) in outer else ""
    key = node.arg_key or "expressions"
    return branch, _CLAUSE_NAMES.get(key, key.strip("_").upper())
