"""A query's structure without its names and values: its graph, its skeleton and its type.

>>> skeleton('SELECT T1.name FROM author AS T1 WHERE country = "Chile" ORDER BY born DESC LIMIT 3')
'SELECT col FROM tbl WHERE col = ? ORDER BY col DESC LIMIT ?'
>>> graph_of("SELECT a FROM t").labels
('Select', 'Column', 'Identifier', 'From', 'Table', 'Identifier')
"""

from typing import NamedTuple

from sqlglot import exp

from workbench.errors import SqlParseError
from workbench.sql.parse import parse, render
from workbench.sql.text import close_operators, lex

QUERY_TYPES = ("simple", "nested", "aggregate")


class Graph(NamedTuple):
    """Nodes in depth-first order. A label is a sqlglot type name, then any flag that the tree has no node for."""

    labels: tuple[str, ...]
    parents: tuple[int, ...]  # -1 for the root

    @property
    def types(self) -> list[str]:
        return [label.partition(" ")[0] for label in self.labels]


def tree_of(sql: str) -> exp.Query:
    """Parse with no schema. A double-quoted word that something is compared with is then taken for a string."""
    sql = close_operators(sql)
    tree = parse(sql)
    for column in list(tree.find_all(exp.Column)) if '"' in sql else []:
        is_compared = isinstance(column.parent, exp.Predicate) and column.arg_key != "this"
        if is_compared and not column.table and sql[column.this.meta.get("start", 0)] == '"':
            column.replace(exp.Literal.string(column.name)).update_positions(column.this)
    return tree


def graph_of(sql: str) -> Graph:
    nodes = list(tree_of(sql).walk(bfs=False))
    places = {id(node): place for place, node in enumerate(nodes)}
    return Graph(tuple(map(label_of, nodes)), tuple(places.get(id(node.parent), -1) for node in nodes))


def label_of(node: exp.Expr) -> str:
    flags = [word for name, word in (("desc", "DESC"), ("negate", "NOT")) if node.args.get(name)]
    return " ".join([type(node).__name__, *flags, *filter(None, [node.args.get("side")])])


def skeleton(sql: str) -> str:
    """The query with its names and literals masked, and without aliases."""
    tree = tree_of(sql)
    for node in list(tree.walk())[::-1]:
        if isinstance(node, exp.Column):
            node.replace(exp.Star() if node.is_star else exp.column("col"))
        elif isinstance(node, exp.Table):
            node.replace(exp.table_("tbl"))
        elif isinstance(node, exp.Literal):
            node.replace(exp.Placeholder())
        elif isinstance(node, exp.Alias):
            node.replace(node.this)
        elif isinstance(node, exp.Subquery):
            node.set("alias", None)
        elif isinstance(node, exp.Ordered) and not node.args.get("desc"):
            node.set("desc", None)
    return render(tree)


def query_type(sql: str) -> str:
    """`nested` with a SELECT inside another, else `aggregate` with an aggregate or GROUP BY, else `simple`."""
    try:
        tree = parse(sql)
    except SqlParseError:
        return "unknown"
    if any(select.find_ancestor(exp.Select) for select in tree.find_all(exp.Select)):
        return "nested"
    return "aggregate" if tree.find(exp.AggFunc, exp.Group) else "simple"


def query_words(sql: str) -> tuple[str, ...]:
    """Equal for texts that differ only in case, spacing, comments, the kind of quotes and a closing semicolon."""
    lexemes = (lexeme for lexeme in lex(close_operators(sql)) if lexeme.kind != "comment" and lexeme.text != ";")
    return tuple(f"'{text[1:-1]}'" if text[0] in "'\"" else text.lower() for _, text, _, _ in lexemes)
