"""An answer as a student typed or pasted it, or as a course platform kept it."""

import ast
import html
import re
import warnings
from typing import Any

from workbench.annotation.steps import Step, write_columns
from workbench.course.exercises import UNREADABLE
from workbench.database import Database
from workbench.diagnosis import causes
from workbench.errors import InputError
from workbench.sql.spans import with_stored_case
from workbench.sql.text import lex

MAX_CHARACTERS = 20_000

_FENCED = re.compile(r"```(?:\w*[ \t]*\r?\n|sql\b)?(.*?)```", re.DOTALL | re.IGNORECASE)
_EDITOR_TAG = re.compile(r"</?(p|div|pre|code|br|span|b|i|em|strong)\b[^<>]*>", re.IGNORECASE)
_LINE_TAGS = ("p", "div", "pre", "br")
_INVISIBLE = "\ufeff\u200b"


class Unreadable(InputError):
    def __init__(self, message: str, cause: str = UNREADABLE) -> None:
        super().__init__(message)
        self.cause = cause


def is_blank(answer: Any) -> bool:
    return answer is None or answer is ... or (isinstance(answer, str | list | tuple) and not plain(answer))


def plain(answer: Any) -> Any:
    """Text without the fence of a chat or the tags of a web form's editor. No query starts with either."""
    if not isinstance(answer, str):
        return answer
    text = answer.strip()
    if _EDITOR_TAG.match(text):
        text = html.unescape(_EDITOR_TAG.sub(lambda tag: "\n" * (tag[1].lower() in _LINE_TAGS), text)).strip()
    return (fenced[1] if (fenced := _FENCED.fullmatch(text)) else text).strip()


def as_query(answer: Any, db: Database) -> str:
    if not isinstance(answer, str):
        raise Unreadable("Give your query as text, between quotes.")
    sql = _without_closing_semicolons(_with_plain_spaces(_within_the_limit(plain(answer))), db)
    sql = with_stored_case(sql, db.schema.names)  # a student's own server may ignore it
    if error := db.compile_error(sql):
        curly = " It holds curly quotes; SQL needs straight ones." if set(sql) & set("‘’“”") else ""
        raise Unreadable(f"The database refuses this query: {error.rstrip('.')}.{curly}", causes.INVALID_SQL)
    return sql


def as_steps(answer: Any) -> list[tuple[str, str]]:
    """Pairs of a sub-question and its columns. A spreadsheet's cell holds the list as text."""
    if isinstance(answer, str):
        answer = literal(_within_the_limit(plain(answer)))
    if isinstance(answer, list | tuple):
        steps = [(step.question, write_columns(step.columns)) if isinstance(step, Step) else step for step in answer]
        if all(isinstance(step, list | tuple) and [*map(type, step)] == [str, str] for step in steps):
            _within_the_limit(str(steps))
            return [(question, columns) for question, columns in steps]
    raise Unreadable('Give a list of steps, each as ("sub-question", "table (column, column)").')


def literal(code: str | ast.expr) -> Any:
    """The value that Python code writes out, or None if it would have to be run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(code)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _within_the_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"The answer has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    return text


def _without_closing_semicolons(sql: str, db: Database) -> str:
    ends = [lexeme.end for lexeme in lex(sql, dialect=db.dialect) if lexeme.kind != "comment" and lexeme.text != ";"]
    return sql[: ends[-1]] if ends else sql


def _with_plain_spaces(sql: str) -> str:
    """A web page puts in spaces that nobody can tell from ordinary ones, and that a database takes for letters."""
    characters = [" " if (each.isspace() and not each.isascii()) or each in _INVISIBLE else each for each in sql]
    for lexeme in lex(sql):
        if lexeme.kind in ("string", "quoted"):
            characters[lexeme.start : lexeme.end] = lexeme.text
    return "".join(characters).strip()
