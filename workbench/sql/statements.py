"""Finding SQL statements in a script or among prose. The dialects' parsers decide where one ends.

>>> [each.sql for each in in_prose("Try this:\\nFROM game\\nSELECT $$a;b$$\\nThat is all.")]
['FROM game SELECT $$a;b$$']
>>> [each.writes for each in in_script("DELETE FROM a WHERE b IN (SELECT 1); SELECT 2")]
[True, False]
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

import sqlglot

from workbench.sql.dialects import DIALECTS
from workbench.sql.text import Lexeme, has_valid_syntax, joined, lex

MAX_STATEMENTS = 200

_LONGEST_FOR_SQLGLOT = 20_000
_GAP = r"(?:\s|--[^\n]*|/\*[^*]*\*/)++"
_APART = r"(?:^|(?<=[:：`\]>\"*]))[ \t]*"
_QUERY = (
    r"^[ \t]*\((?=\s*SELECT\b[^;]{0,2000}?\)\s*(?:UNION|INTERSECT|EXCEPT)\b)|\bSELECT\b"
    rf'|\bWITH{_GAP}(?:RECURSIVE{_GAP})?(?:"[^"\n]+"|[^\s(]+)\s*(?:\([^()]*\)\s*)?AS\b[\w\s]{{0,20}}\('
)
_WRITE = (
    r"\b(?:(?:INSERT(?: OR \w+| IGNORE)?|REPLACE|MERGE)\s+INTO|DELETE\s+FROM|UPDATE\s+\S+\s+(?:(?:AS\s+)?\w+\s+)?SET"
    r"|(?:CREATE(?: OR REPLACE)?(?: TEMP\w*| MATERIALIZED)?|DROP|ALTER)\s+(?:TABLE|VIEW|INDEX))\b"
    rf"|{_APART}(?-i:INSERT|UPDATE|DELETE|CREATE|DROP|TRUNCATE|COPY)\s"
)
_FROM_FIRST = r"\b(?-i:FROM\s(?=[^;()]{1,300}?\bSELECT\b))"
# These also begin clauses and sentences, so they count only where they begin a passage.
_RARE = rf"{_APART}(?!{_FROM_FIRST})(?:FROM|VALUES|TABLE|PIVOT|UNPIVOT|SUMMARIZE|DESCRIBE)\b"
_OPENING = re.compile(rf"(?P<query>{_QUERY})|(?P<write>{_WRITE})|(?P<rare>{_RARE})|{_FROM_FIRST}", re.I | re.M)
_WRITING_WORDS = re.compile(
    r"^(?:INSERT|REPLACE|MERGE|UPDATE|DELETE|CREATE|DROP|ALTER|TRUNCATE|COPY)\b"
    r"|\bINTO (?!NAME \S+ VALUE)|[()] (?:DELETE FROM|UPDATE .{1,300}? SET)\b"
)
_BEFORE_A_SUBQUERY = re.compile(
    r"(?:(?:[=<>,+/(]|\b(?:IN|EXISTS|FROM|JOIN|AS|ANY|ALL|SELECT))\s*\(|\b(?-i:UNION|UNION ALL|INTERSECT|EXCEPT))\s*\Z",
    re.I,
)
_BEGINS_A_PASSAGE = re.compile(r"(?:\A|[:：`>\]\"*.?]|\n\r?\n)\s*\Z")
_HASH_COMMENT = re.compile(r"# ?[^\W\d](?:(?!FROM)[^\n=<>])*+$", re.M)  # words alone, for # is also an operator
_SETS_APART = (":", "：", "`", ">", "]", '"', "**")
_SEMICOLONS = (";", "；")
CLOSING_MARK = re.compile(r"[;；。]|```|~~~|</[A-Za-z]|\[/[A-Za-z]+\]|<[|｜]|(?<! )\*\*(?:\s|$)|#(?:#|(?<=\n#))")
JOINING_WORDS = frozenset(
    "FROM WHERE GROUP ORDER BY HAVING LIMIT OFFSET JOIN INNER LEFT RIGHT FULL CROSS NATURAL OUTER ON USING AND OR NOT "
    "IN IS LIKE BETWEEN AS UNION INTERSECT EXCEPT ALL CASE WHEN THEN ELSE OVER WINDOW DISTINCT EXISTS "
    "COLLATE ESCAPE GLOB NULLS FILTER QUALIFY ILIKE FETCH INTO SET RETURNING".split()
)
_OPERATORS = frozenset([*",(=<>+-/%", "<=", ">=", "<>", "!=", "==", "||"])


class Statement(NamedTuple):
    sql: str  # on one line, without comments
    start: int
    end: int
    stands_alone: bool = True  # it begins a line

    @property
    def writes(self) -> bool:
        return _writes(self.sql)


def parses(sql: str) -> bool:
    """Whether the parser of some dialect accepts a statement: SQLite's own, or for a query sqlglot's of another."""
    if has_valid_syntax(sql):
        return True
    if len(sql) > _LONGEST_FOR_SQLGLOT or _writes(sql):
        return False
    for dialect in (each for each in DIALECTS if not each.runs_in_memory):
        with suppress(sqlglot.errors.SqlglotError, RecursionError):
            if not isinstance(sqlglot.parse_one(sql, dialect=dialect.sqlglot), sqlglot.exp.Alias):
                return True
    return False


def in_script(script: str) -> Iterator[Statement]:
    """The statements of a text that is meant as SQL. One that parses up to its semicolon needs no guess at its end."""
    rest = _lexemes(script, 0)
    for first in islice((each for each in rest if each.text not in _SEMICOLONS), MAX_STATEMENTS):
        lexemes = [first, *takewhile(lambda each: each.text not in _SEMICOLONS, rest)]
        sql = joined(lexemes)
        is_whole = _OPENING.match(sql.lstrip("( ")) and (_writes(sql) or parses(sql))
        if is_whole and not CLOSING_MARK.match(lexemes[-1].text):  # SQLite takes `[/SQL]` for an alias
            yield Statement(sql, first.start, lexemes[-1].end)
        else:
            yield from (each for each in in_prose(script[: lexemes[-1].end], first.start) if each.stands_alone)


def in_prose(text: str, position: int = 0) -> Iterator[Statement]:
    """The statements of a text that also holds other words. A part of a statement is never one by itself."""
    end = position
    for _ in range(MAX_STATEMENTS):
        if not (opening := _OPENING.search(text, end)):
            return
        start, end = opening.end() - len(opening[0].lstrip()), opening.end()
        before = text[max(text.rfind("\n", 0, start) + 1, position) : start].strip()
        if before.startswith("--") or _BEFORE_A_SUBQUERY.search(text, max(start - 100, 0), start):
            continue
        if opening["rare"] and not _BEGINS_A_PASSAGE.search(text[position:start][-100:]):
            continue
        backtick = text.find("`", start) if before.endswith("`") else -1
        lexemes = _up_to_its_end(text[:backtick] if backtick > 0 else text, start)
        sql = joined(lexemes)
        if before.endswith('"') and sql.count('"') % 2:
            sql = sql[: sql.rindex('"')]
        if sql.endswith(".") and not sql[:4].istitle() and parses(sql[:-1]):
            sql = sql[:-1]  # the full stop of a sentence around it
        is_statement = _is_query if opening["query"] else _is_write if opening["write"] else _is_rare_query
        if is_statement(sql, before):
            end = max(lexemes[-1].end, backtick)
            yield Statement(sql, start, lexemes[-1].end, stands_alone=not before)


def _is_query(sql: str, before: str) -> bool:
    """English can start with "Select" too. In capitals and set apart it counts even when broken, so it can be shown."""
    set_apart = not before or before.endswith(_SETS_APART)
    if sql.lstrip("( ")[:4].isupper() and set_apart:
        return len(sql.split()) > 1
    reads_a_table = any(lexeme.text.upper() == "FROM" for lexeme in lex(sql))
    if sql.endswith((".", "?")) or not parses(sql):
        return not before and sql[:4].islower() and reads_a_table and not sql.endswith((".", "?"))
    return (set_apart or sql[:4].isupper()) and (reads_a_table or (not before and not sql.split()[-1].isalpha()))


def _is_write(sql: str, before: str) -> bool:
    """One that is broken counts too, so that the query inside it is not taken."""
    if sql[:4].isupper() and set(re.findall(r"\w+", sql)) & (JOINING_WORDS | {"TABLE"}):
        return True
    set_apart = not before or before.endswith(_SETS_APART)
    return set_apart and not sql.endswith((".", ":")) and (sql[:4].islower() or parses(sql))


def _is_rare_query(sql: str, before: str) -> bool:
    is_a_quoted_clause = before.endswith("`") and sql[:4].upper() == "FROM" and "SELECT" not in sql.upper()
    return not is_a_quoted_clause and not sql[:4].istitle() and parses(sql)


def _writes(sql: str) -> bool:
    words = ("?" if each.kind in ("string", "quoted") else each.text.upper() for each in lex(sql))
    return bool(_WRITING_WORDS.search(" ".join(words)))


def _lexemes(text: str, position: int) -> Iterator[Lexeme]:
    """Without comments, which includes `# ...` at the end of a line, and without Markdown's backslashes."""
    lexemes, previous = lex(text, position), None
    while lexeme := next(lexemes, None):
        if lexeme.text == "\\" and text.startswith(tuple("_*<>()|"), lexeme.end):
            lexeme = next(lexemes)._replace(start=lexeme.start)
        is_mid_line = lexeme.text == "#" and previous and "\n" not in text[previous.end : lexeme.start]
        if is_mid_line and (comment := _HASH_COMMENT.match(text, lexeme.start)):
            lexemes = lex(text, comment.end())
        elif lexeme.kind != "comment":
            previous = lexeme
            yield lexeme


def _up_to_its_end(text: str, start: int) -> list[Lexeme]:
    lines = _lines(text, start)
    lexemes = next(lines)
    for line in lines:
        if not _continues(lexemes, line):
            break
        lexemes += line
    return lexemes


def _lines(text: str, start: int) -> Iterator[list[Lexeme]]:
    """The lexemes up to a closing mark, split at each line break where a statement could end."""
    line: list[Lexeme] = []
    depth = 0
    awaits_its_body = text[start : start + 7].upper().startswith(("WITH", "INSERT", "REPLACE", "MERGE"))
    for lexeme in _lexemes(text, start):
        word = lexeme.text.upper()
        if line and ((word == ")" and not depth) or CLOSING_MARK.match(text, lexeme.start)):
            break
        if line and "\n" in text[line[-1].end : lexeme.start] and not depth and not awaits_its_body:
            leads_on = line[-1].text.upper() in JOINING_WORDS | _OPERATORS | {"SELECT", "*"}
            if not leads_on and word not in _OPERATORS - {"-", "(", ">"}:
                yield line
                line = []
        depth += (word == "(") - (word == ")")
        if not depth and word in ("SELECT", "FROM", "VALUES", "SET", "PIVOT", "UNPIVOT"):
            awaits_its_body = False
        line.append(lexeme)
    yield line


def _continues(so_far: list[Lexeme], line: list[Lexeme]) -> bool:
    """A line that starts with a keyword belongs to the statement even if it is broken, or half a query would run."""
    first, is_one_word = line[0].text, len(line) == 1 and line[0].kind == "word"
    if first.upper() in JOINING_WORDS | {"END", "ASC", "DESC"}:
        if first.isupper() or is_one_word or (first.islower() and line[-1].text not in (".", ":")):
            return True
    elif first == "-" and line[1:] and line[1].text == "(":
        return True
    elif is_one_word or first.istitle():  # any word would parse, as an alias
        return False
    return line[-1].text not in (".", ":") and parses(joined([*so_far, *line]))
