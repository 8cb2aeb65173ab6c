"""Where a tree's names and clauses stand in the text it was parsed from, for edits that leave the rest as written."""

from collections.abc import Iterable

from sqlglot import exp

from workbench.sql.columns import Names, source_of, sources, table_of
from workbench.sql.parse import parse
from workbench.sql.text import close_operators, lex, written_name

Span = tuple[int, int]

_AFTER_FROM = {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", ";"}
_NEXT_JOIN = {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", ","}


def span_of(node: exp.Expr) -> Span:
    """From the first name or literal under a node to the last."""
    places = [part.meta for part in node.walk() if "start" in part.meta]
    return min(place["start"] for place in places), max(place["end"] for place in places) + 1


def end_of_from(sql: str, table: exp.Expr, one_join: bool = False) -> int:
    """The end of the FROM clause that holds `table`, or with `one_join` the end of that table's own join."""
    stops = _AFTER_FROM | _NEXT_JOIN if one_join else _AFTER_FROM
    start = end = span_of(table)[1]
    depth = 0
    for lexeme in lex(sql[start:]):
        depth += (lexeme.text == "(") - (lexeme.text == ")")
        if depth < 0 or (depth == 0 and lexeme.text.upper() in stops):
            break
        end = start + lexeme.end
    return end


def edited(sql: str, edits: Iterable[tuple[Span, str]]) -> str:
    for (start, end), text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def without_aliases(sql: str, schema: Names) -> str:
    """`T1.title FROM book AS T1` as `book.title FROM book`. A query that needs its aliases comes back unchanged."""
    sql = close_operators(sql)
    tree = parse(sql, schema)
    edits = []
    for table in tree.find_all(exp.Table):
        name, select = table_of(table, schema), table.find_ancestor(exp.Select)
        if name and select and table.alias:
            if [table_of(source, schema) for source in sources(select)].count(name) > 1:
                return sql
            edits.append((span_of(table), written_name(name)))
    for column in tree.find_all(exp.Column):
        source = source_of(column, schema) if column.table else None
        if source is not None and (name := table_of(source, schema)):
            if source.find_ancestor(exp.Select) is not column.find_ancestor(exp.Select):
                return sql
            edits.append((span_of(column.args["table"]), written_name(name)))
    return edited(sql, edits)
