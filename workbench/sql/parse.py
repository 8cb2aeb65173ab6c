"""SQL text to a sqlglot tree and back, within limits that keep the parser quick.

A tree says nothing about validity: ask the engine for that, and execute the original text where there is one.

>>> render(parse('SELECT name FROM author WHERE country = "Chile"', {"author": ["name", "country"]}))
"SELECT name FROM author WHERE country = 'Chile'"
>>> from workbench.sql.dialects import POSTGRESQL
>>> render(parse("SELECT born::text ILIKE '19%' FROM author", SchemaNames({}, POSTGRESQL)).selects[0])
"CAST(born AS TEXT) ILIKE '19%'"
"""

from contextlib import suppress
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError

from workbench.errors import SqlParseError
from workbench.sql.columns import Names, is_resolvable
from workbench.sql.dialects import DIALECTS, SQLITE, Dialect, Name, SchemaNames, dialect_of
from workbench.sql.text import close_operators, lex

MAX_CHARACTERS = 100_000
MAX_NESTING = 30
MAX_CHAINED_OPERATORS = 300
# sqlglot's parse time doubles with each JOIN that has no ON.
MAX_JOINS_WITHOUT_ON = 10

_DIALECT = "dialect"  # a note on each node, so that any part or copy of a tree is rendered as it was read
_CHAINING = {"AND", "OR", "UNION", "INTERSECT", "EXCEPT", "+", "-", "*", "/", "%", "||", "=", "<", ">", "&", "|"}
_PREFIXES = {"NOT", "-", "+", "~"}


def parse(sql: str, schema: Names | None = None) -> exp.Query:
    """Parse one query in its schema's dialect. In SQLite's, double-quoted names that name nothing become strings."""
    if schema is None:
        return _parse_in_any_dialect(sql)
    dialect = dialect_of(schema)
    sql = close_operators(sql, dialect)
    tree = _parse_text(sql, dialect)
    for column in _quoted_strings(sql, tree, schema):
        string = exp.Literal.string(column.name)
        string.update_positions(column.this)
        column.replace(string)
    for node in () if dialect.goes_without_saying else tree.walk():
        node.meta[_DIALECT] = dialect.sqlglot
        if isinstance(node, exp.Identifier):
            node.set("this", Name(node.this, dialect, node.quoted))
    return tree


def parse_or_none(sql: str | None, schema: Names) -> exp.Query | None:
    with suppress(SqlParseError):
        return parse(sql, schema) if sql else None
    return None


def render(tree: exp.Expr, pretty: bool = False) -> str:
    """Text for a tree. It can differ in meaning from the text that was parsed, so execute it before trusting."""
    dialect = next(filter(None, (node.meta_get(_DIALECT) for node in tree.walk())), SQLITE.sqlglot)
    return tree.sql(dialect=_reader(dialect), pretty=pretty, comments=False, unsupported_level=ErrorLevel.IGNORE)


def names_read_as_strings(sql: str, schema: Names) -> list[str]:
    """Double-quoted words that name no column, which SQLite silently reads as strings. Other engines refuse them."""
    dialect = dialect_of(schema)
    if not dialect.reads_unknown_names_as_text:
        return []
    sql = close_operators(sql, dialect)
    return [column.name for column in _quoted_strings(sql, _parse_text(sql, dialect), schema)]


def _parse_in_any_dialect(sql: str) -> exp.Query:
    """With no schema to say which. If none reads it, the complaint is that of the first."""
    first, *others = DIALECTS
    try:
        return _parse_text(close_operators(sql), first)
    except SqlParseError:
        for dialect in others:
            with suppress(SqlParseError):
                return parse(sql, SchemaNames({}, dialect))
        raise


@cache
def _reader(dialect: str) -> sqlglot.Dialect:
    return sqlglot.Dialect.get_or_raise(dialect)


def _quoted_strings(sql: str, tree: exp.Query, schema: Names) -> list[exp.Column]:
    if '"' not in sql or not dialect_of(schema).reads_unknown_names_as_text:
        return []
    return [
        column
        for column in tree.find_all(exp.Column)
        if not column.table and sql[column.this.meta.get("start", 0)] == '"' and not is_resolvable(column, schema)
    ]


def _parse_text(sql: str, dialect: Dialect) -> exp.Query:
    _check_limits(sql, dialect)
    if "--" in sql or "/*" in sql:
        # sqlglot does not read `ORDER /* note */ BY`. Spaces keep every position where it was.
        for comment in (lexeme for lexeme in lex(sql, dialect=dialect) if lexeme.kind == "comment"):
            sql = sql[: comment.start] + " " * len(comment.text) + sql[comment.end :]
    try:
        trees = _reader(dialect.sqlglot).parse(sql)
        statements = [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise SqlParseError(f"The SQL cannot be parsed near {near!r}." if near else "The SQL is incomplete.") from None
    except (SqlglotError, RecursionError, ValueError, TypeError, IndexError, AttributeError) as error:
        # On malformed text sqlglot's function builders raise plain Python errors too.
        raise SqlParseError(f"The SQL cannot be parsed ({type(error).__name__}).") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise SqlParseError("The SQL is not a single SELECT query.")
    return statements[0]


def _check_limits(sql: str, dialect: Dialect) -> None:
    if len(sql) > MAX_CHARACTERS:
        raise SqlParseError(f"The SQL has {len(sql):,} characters; at most {MAX_CHARACTERS:,} can be analysed.")
    words = [lexeme.text.upper() for lexeme in lex(sql, dialect=dialect) if lexeme.kind != "comment"]
    if not words or words[0] not in dialect.openings:
        raise SqlParseError("The SQL is not a single SELECT query.")
    depth = prefixes = 0
    open_joins = [0]
    for word in words:
        depth = max(0, depth + (word in ("(", "{", "CASE")) - (word in (")", "}", "END")))
        prefixes = prefixes + 1 if word in _PREFIXES else 0
        if depth + prefixes > MAX_NESTING:
            raise SqlParseError(f"The SQL is nested more than {MAX_NESTING} deep and cannot be analysed.")
        # One count per open parenthesis: the cost multiplies through nesting and only adds up across branches.
        if word == "(":
            open_joins.append(0)
        elif word == ")" and len(open_joins) > 1:
            open_joins.pop()
        elif word == "SELECT":
            open_joins[-1] = 0
        elif word in ("JOIN", "ON", "USING"):
            open_joins[-1] = open_joins[-1] + 1 if word == "JOIN" else max(0, open_joins[-1] - 1)
            if sum(open_joins) > MAX_JOINS_WITHOUT_ON:
                raise SqlParseError(f"The SQL has over {MAX_JOINS_WITHOUT_ON} JOINs without ON and cannot be analysed.")
    if sum(word in _CHAINING for word in words) > MAX_CHAINED_OPERATORS:
        raise SqlParseError(f"The SQL has over {MAX_CHAINED_OPERATORS} operators and cannot be analysed.")
