"""SQL in a form that T5 can write: a vocabulary with the characters that it lacks, and one spelling for each query."""

import json
from contextlib import suppress
from typing import Any

from workbench.errors import SqlParseError
from workbench.sql.columns import Names
from workbench.sql.parse import names_read_as_strings
from workbench.sql.spans import without_aliases
from workbench.sql.text import close_operators, lex, literal

# Without these, `age < 30` would be read and written as `age <unk> 30`.
_MISSING_PIECES = ("<", "▁<", "`", "\\", "^", "~", "{", "}")
_SCORE = -10.0
_NO_SPACE_BEFORE = (",", ")", ".")
_SPACED_BEFORE_A_BRACKET = frozenset(
    "select from where having in and or not exists on join by union intersect except".split()
)


def with_sql_characters(tokenizer: Any) -> Any:
    """The pieces join the vocabulary itself. As added tokens they would put a space in `<=`."""
    vocabulary = [tuple(entry) for entry in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"]]
    known = {piece for piece, _ in vocabulary}
    return type(tokenizer)(
        vocab=[*vocabulary, *((piece, _SCORE) for piece in _MISSING_PIECES if piece not in known)],
        model_max_length=10**6,
    )


def t5_target(sql: str, schema: Names) -> str:
    """Lower case, which takes T5 far fewer tokens, with single-quoted strings, even spacing and no needless aliases.

    >>> t5_target('SELECT count ( * ) FROM Dog AS T1 WHERE T1.Name ! = "Rex";', {"Dog": ["Name"]})
    "select count(*) from dog where dog.name != 'Rex'"
    """
    sql, strings = close_operators(sql), []
    with suppress(SqlParseError):
        sql = without_aliases(sql, schema)
        strings = names_read_as_strings(sql, schema)
    text = previous = ""
    for kind, word, _, _ in (each for each in lex(sql) if each.kind != "comment" and each.text != ";"):
        if kind == "quoted" and word[0] == '"' and word[1:-1].replace('""', '"') in strings:
            word = literal(word[1:-1].replace('""', '"'))
        elif kind == "word" and word.isascii():
            word = word.lower()
        is_a_call = word == "(" and previous.isidentifier() and previous not in _SPACED_BEFORE_A_BRACKET
        text += word if word in _NO_SPACE_BEFORE or previous in ("", "(", ".") or is_a_call else f" {word}"
        previous = word
    return text
