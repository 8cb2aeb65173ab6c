"""Several gold queries written as one text, as in defog's question files.

>>> alternatives("SELECT {id, name}, sum(n) FROM t GROUP BY {}; SELECT ';'")  # doctest: +NORMALIZE_WHITESPACE
['SELECT id, sum(n) FROM t GROUP BY id', 'SELECT name, sum(n) FROM t GROUP BY name',
 'SELECT id, name, sum(n) FROM t GROUP BY id, name', "SELECT ';'"]
"""

from itertools import combinations, pairwise

from workbench.errors import DatasetError
from workbench.sql.text import first_word, lex

MAX_ALTERNATIVES = 255


def alternatives(text: str) -> list[str]:
    """A `;` parts queries. `{a, b}` stands for a, b or both, and a later `{}` repeats the choice."""
    ends = [-1, *(lexeme.start for lexeme in lex(text) if lexeme.text == ";"), len(text)]
    queries = [query for start, end in pairwise(ends) if first_word(query := text[start + 1 : end].strip())]
    found = [each for query in queries for each in _expanded(query)]
    return found if len(queries) > 1 or found != queries else [text]


def _expanded(sql: str) -> list[str]:
    if not (marks := _first_choice(sql)):
        return [sql]
    options = [sql[start + 1 : end].strip() for start, end in pairwise(marks)]
    before, after = sql[: marks[0]], sql[marks[-1] + 1 :]
    found: list[str] = []
    for size in range(1, len(options) + 1):
        for chosen in map(", ".join, combinations(options, size)):
            found += _expanded(before + chosen + _with_repeats(after, chosen))
            if len(found) > MAX_ALTERNATIVES:
                raise DatasetError(f"The braces in {sql[:60]!r} stand for more than {MAX_ALTERNATIVES} gold queries.")
    return found


def _first_choice(sql: str) -> list[int]:
    """Where the first `{a, b}` has its braces and its commas. DuckDB's `{'a': 1}` is a value, and no choice."""
    lexemes = list(lex(sql))
    marks: list[int] = []
    depth = 0
    for place, lexeme in enumerate(lexemes):
        ahead = [each.text for each in lexemes[place + 1 : place + 4]]
        if not marks:
            is_a_value = ahead[:1] == ["}"] or (ahead[1:2] == [":"] and ahead[2:] != [":"])
            marks = [lexeme.start] if lexeme.text == "{" and not is_a_value else []
        elif lexeme.text == "}" and depth == 0:
            return [*marks, lexeme.start]
        elif lexeme.text == "," and depth == 0:
            marks.append(lexeme.start)
        else:
            depth += (lexeme.text in ("(", "{")) - (lexeme.text in (")", "}"))
    return []


def _with_repeats(sql: str, chosen: str) -> str:
    for one, other in reversed(list(pairwise(lex(sql)))):
        if (one.text, other.text) == ("{", "}"):
            sql = sql[: one.start] + chosen + sql[other.end :]
    return sql
