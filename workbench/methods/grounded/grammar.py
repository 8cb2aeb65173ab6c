"""Grammars of the SELECT queries that use only one database's tables and columns.

The full grammar lets a query use a name that it coins later, so it cannot turn a model away from an invented column
as that is written. The guide can, and takes fewer queries in return.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import jinja2

from workbench.sql.columns import Names
from workbench.sql.dialects import SQLITE, Dialect, dialect_of
from workbench.sql.text import quote_name, written_name


def select_grammar(schema: Names, guide: bool = False) -> str:
    """A whole grammar: one query, then the end of the line or of the text."""
    return f"start: S? sql END?\n{select_rules(schema, guide)}"


def select_rules(schema: Names, guide: bool = False) -> str:
    """The rule `sql` and the terminal `END`, for use in a larger grammar."""
    dialect = dialect_of(schema)
    return "\n".join(
        [
            _fixed_rules("guide" if guide else "select", dialect),
            r"END: / ?;|;?\n+/",
            f"TABLE: {_any_name(schema, dialect, is_exact=dialect.case_matters_in == 'table names')}",
            f"COLUMN: {_any_name((column for columns in schema.values() for column in columns), dialect)}",
        ]
    )


def widened(grammar: str, dialect: Dialect = SQLITE) -> str:
    """A grammar that holds the guide, with the full grammar in its place."""
    return grammar.replace(_fixed_rules("guide", dialect), _fixed_rules("select", dialect))


def exactly(text: str) -> str:
    """Text as a terminal that matches only itself."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def any_case(text: str) -> str:
    # SQLite folds the case of ASCII letters only.
    return exactly(text) + ("i" if text.isascii() else "")


def _any_name(names: Iterable[str], dialect: Dialect, is_exact: bool = False) -> str:
    def terminal(form: str) -> str:
        keeps_its_case = dialect.case_matters_in == "quoted names" and form[0] in dialect.quotes
        return exactly(form) if is_exact or keeps_its_case else any_case(form)

    forms = (
        form
        for name in names
        for form in (written_name(name), quote_name(name), *(f"{mark}{name}{mark}" for mark in dialect.quotes[1:]))
    )
    return f"({' | '.join(dict.fromkeys(map(terminal, forms)))})"


def _fixed_rules(name: str, dialect: Dialect) -> str:
    rules = _read(name)
    for added in map(_read, dialect.grammars):
        replaced = re.compile("(?m)^(" + "|".join(re.findall(r"(?m)^\w+:", added)) + ")")
        renamed = replaced.sub(lambda rule: ("BASE_" if rule[0].isupper() else "base_") + rule[0], rules)
        rules = f"{renamed}\n{added}"
    return rules


def _read(name: str) -> str:
    return _rules(files(__package__).joinpath(f"{name}.lark").read_text(encoding="utf-8"))


@cache
def _rules(template: str) -> str:
    # The grammar is part of a reply's cache key, which a reworded comment should not change.
    return jinja2.Template(re.sub(r"(?m)^(//.*)?\n", "", template), trim_blocks=True).render()
