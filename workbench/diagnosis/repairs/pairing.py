"""Which part of the gold query a part of the prediction was meant to be."""

from collections.abc import Hashable
from itertools import product
from typing import NamedTuple

from sqlglot import exp

from workbench.sql.clauses import AGGREGATES, COMPARISONS
from workbench.sql.columns import Names
from workbench.sql.signature import signature

Pairs = list[tuple[exp.Expr, exp.Expr]]

OPERATORS: tuple[tuple[type[exp.Expr], ...], ...] = (
    (*COMPARISONS, exp.Like),
    (exp.And, exp.Or),
    (exp.Add, exp.Sub, exp.Mul, exp.Div),
)


class Pairing(NamedTuple):
    pairs: Pairs  # alike, but not the same
    extra: list[exp.Expr]
    missing: list[exp.Expr]


def pair_up(own: list[exp.Expr], gold: list[exp.Expr], schema: Names, even_if_unlike: bool = True) -> Pairing:
    """Leave out what both lists have, and pair the rest by likeness."""
    missing = dict(enumerate(gold))
    places: dict[Hashable, list[int]] = {}
    for place, node in missing.items():
        places.setdefault(signature(node, schema), []).append(place)
    extra = {}
    for place, node in enumerate(own):
        if twins := places.get(signature(node, schema)):
            del missing[twins.pop(0)]
        else:
            extra[place] = node
    words = {id(node): _words(node) for node in (*extra.values(), *missing.values())}
    alike = {(i, j): _overlap(words[id(own[i])], words[id(gold[j])]) for i, j in product(extra, missing)}
    pairs = []
    for i, j in sorted(alike, key=lambda both: -alike[both]):
        if i in extra and j in missing and (even_if_unlike or alike[i, j] > 0):
            pairs.append((extra.pop(i), missing.pop(j)))
    return Pairing(pairs, list(extra.values()), list(missing.values()))


def operand_pairs(own: exp.Expr, gold: exp.Expr, schema: Names) -> Pairs:
    """The operands in pairs if two nodes are built alike, so that each can be put right by itself; otherwise none."""
    if (choice := _choice(own)) and (other := _choice(gold)):
        return list(zip(choice, other, strict=True)) if len(choice) == len(other) else []
    is_same_kind = type(own) is type(gold)
    is_same_family = any(type(own) in family and type(gold) in family for family in (*OPERATORS, AGGREGATES))
    if isinstance(own, exp.Column | exp.Neg) or not (is_same_kind or is_same_family) or _shape(own) != _shape(gold):
        return []
    if not is_same_kind and isinstance(own, AGGREGATES) and signature(own.this, schema) != signature(gold.this, schema):
        return []
    pairs = list(zip(_operands(own), _operands(gold), strict=True))
    if any(isinstance(node, exp.Ordered | exp.Identifier) for pair in pairs for node in pair):
        return []
    if isinstance(own, exp.Predicate) and not likeness(own, gold) and not isinstance(own, exp.Exists):
        return []
    if isinstance(own, exp.EQ | exp.NEQ | exp.Connector):
        return straight_or_crossed(own, gold)
    return pairs


def straight_or_crossed(own: exp.Expr, gold: exp.Expr) -> Pairs:
    """The two sides of one operator, each with the side of the other that it is more like."""
    straight = [(own.this, gold.this), (own.expression, gold.expression)]
    crossed = [(own.this, gold.expression), (own.expression, gold.this)]
    return max(straight, crossed, key=lambda way: sum(likeness(*pair) for pair in way))


def likeness(one: exp.Expr, other: exp.Expr) -> float:
    """The share of names, constants and aggregates that two nodes have in common."""
    return _overlap(_words(one), _words(other))


def _choice(node: exp.Expr) -> list[exp.Expr]:
    """The conditions and values of a CASE or an IIF, which say the same in two ways."""
    if not isinstance(node, exp.Case | exp.If) or (isinstance(node, exp.Case) and node.this):
        return []
    branches, otherwise = (node.args["ifs"], "default") if isinstance(node, exp.Case) else ([node], "false")
    parts = [*(part for branch in branches for part in (branch.this, branch.args["true"])), node.args.get(otherwise)]
    return [part for part in parts if part is not None and not isinstance(part, exp.Null)]


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(1, len(one | other))


def _words(node: exp.Expr) -> set[str]:
    found = node.find_all(exp.Column, exp.Table, exp.Literal, *AGGREGATES)
    return {part.key if isinstance(part, AGGREGATES) else part.name.lower() for part in found}


def _shape(node: exp.Expr) -> dict[str, object]:
    def shape(value: object) -> object:
        return len(value) if isinstance(value, list) else "node" if isinstance(value, exp.Expr) else value

    return {name: shape(value) for name, value in node.args.items() if value and name != "big_int"}


def _operands(node: exp.Expr) -> list[exp.Expr]:
    return sorted(node.iter_expressions(), key=lambda part: (part.arg_key != "this", part.arg_key, part.index))
