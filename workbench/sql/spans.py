"""Where a tree's names and clauses stand in the text it was parsed from, for edits that leave the rest as written."""

import re
from collections.abc import Iterable

from sqlglot import exp

from workbench.sql.columns import Names, source_of, sources, table_of
from workbench.sql.dialects import dialect_of
from workbench.sql.parse import parse, parse_or_none
from workbench.sql.text import close_operators, lex, written_name

Span = tuple[int, int]

_AFTER_FROM = {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", ";"}
_NEXT_JOIN = {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", ","}
_JOIN_KEYWORDS = re.compile(r"(\s*,|(\s+(NATURAL|LEFT|RIGHT|FULL|OUTER|INNER|CROSS))*\s+JOIN)\s*$", re.I)


def span_of(node: exp.Expr) -> Span:
    """From the first name or literal under a node to the last."""
    places = [part.meta for part in node.walk() if "start" in part.meta]
    return min(place["start"] for place in places), max(place["end"] for place in places) + 1


def span_of_join(sql: str, table: exp.Expr) -> Span:
    """The join that brings in `table`, from the space before its keywords to the end of its condition."""
    before = sql[: span_of(table)[0]]
    return len(_JOIN_KEYWORDS.sub("", before)), _end_before(sql, table, _AFTER_FROM | _NEXT_JOIN)


def end_of_from(sql: str, table: exp.Expr) -> int:
    """The end of the FROM clause, joins included, that holds `table`."""
    return _end_before(sql, table, _AFTER_FROM)


def _end_before(sql: str, table: exp.Expr, stops: set[str]) -> int:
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


def with_stored_case(sql: str, schema: Names) -> str:
    """Where letter case matters in a table's name, the query with its tables and aliases spelt as they were defined.

    >>> from workbench.sql.dialects import MYSQL, SchemaNames
    >>> with_stored_case("select B.title from BOOK b", SchemaNames({"Book": ["title"]}, MYSQL))
    'select b.title from Book b'
    """
    dialect = dialect_of(schema)
    if dialect.case_matters_in != "table names" or close_operators(sql, dialect) != sql:
        return sql
    if (tree := parse_or_none(sql, schema)) is None:
        return sql
    edits = []

    def respell(identifier: exp.Identifier, name: str) -> None:
        if identifier.name != name:
            edits.append((span_of(identifier), written_name(name)))
            identifier.set("this", name)

    for table in tree.find_all(exp.Table):
        if table.name not in schema and not table.db and (name := table_of(table, schema)):
            respell(table.this, name)
    for column in tree.find_all(exp.Column):
        if column.table and (source := source_of(column, schema)) is not None:
            respell(column.args["table"], source.alias_or_name)
    return edited(sql, edits)


def without_aliases(sql: str, schema: Names) -> str:
    """`T1.title FROM book AS T1` as `book.title FROM book`. A query that needs its aliases comes back unchanged."""
    sql = close_operators(sql, dialect_of(schema))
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
