"""Parts that a question does not seem to ask for, and that a small model adds freely: a join, or a column of totals.

>>> schema = {"shop": ["id", "name"], "sale": ["shop_id"]}
>>> without_idle_joins("SELECT name FROM shop JOIN sale ON id = shop_id ORDER BY name", "List the shops.", schema)
'SELECT name FROM shop ORDER BY name'
>>> most = "SELECT shop_id, count(*) AS n FROM sale GROUP BY shop_id ORDER BY n DESC LIMIT 1"
>>> without_unasked_total(most, "Which shop has the largest number of sales?", schema)
('count(*)', 'SELECT shop_id FROM sale GROUP BY shop_id ORDER BY count(*) DESC LIMIT 1')
>>> without_unasked_total(most, "Which shop has the most sales, and how many?", schema) is None
True
"""

import re

from sqlglot import exp

from workbench.annotation.alignment import name_words, naming, words_of
from workbench.annotation.partial_queries import tidy
from workbench.errors import SqlParseError
from workbench.sql.columns import Names, source_of, sources
from workbench.sql.parse import parse, render
from workbench.sql.spans import span_of_join

# With one of these in the question, a join may be the condition itself: "shops that have sold something".
_CONDITION_WORDS = frozenset(
    "who whom whose which that where with without have has had having any some least ever been not no".split()
)
_TOTAL = re.compile(r"many|much|numbers?|counts?|totals?|sum|average|mean|amount|frequency|times|often|maximum|minimum")
# After one of these, a total says which rows are meant: "the largest number of sales", "whose average price".
_SELECTING = re.compile(r"most|least|more|less|fewer|\w{2,}est|maximum|minimum|max|min|top|whose|by")


def without_idle_joins(sql: str, question: str, schema: Names) -> str:
    """Drop each joined table that the query reads nothing from, and that the question neither names nor implies."""
    words = words_of(question)
    if any(word.text in _CONDITION_WORDS for word in words[1:]):
        return sql
    try:
        select = parse(sql, schema)
    except SqlParseError:
        return sql
    if not isinstance(select, exp.Select) or select.find(exp.Star) or select.args.get("group"):
        return sql
    if select.args.get("distinct") and not any(word.text in ("different", "distinct", "unique") for word in words):
        return sql  # it undoes the join's repeats, so the join is there to filter: "List all managers"
    for join in reversed(select.args.get("joins") or []):
        table = join.this
        others = {word for source in sources(select) if source is not table for word in name_words(source.name)}
        is_read = any(
            source_of(column, schema) is table and column.find_ancestor(exp.Join) is not join
            for column in select.find_all(exp.Column)
        )
        is_named = naming(set(name_words(table.name)) - others, words)
        is_plain = isinstance(table, exp.Table) and join.args.get("on") and not join.find(exp.Literal)
        if is_plain and not is_read and not is_named:
            start, end = span_of_join(sql, table)
            return without_idle_joins(sql[:start] + sql[end:], question, schema)
    return sql


def without_unasked_total(sql: str, question: str, schema: Names) -> tuple[str, str] | None:
    """An aggregate that is shown although it only picks the rows, and the query without it."""
    words = [word.text for word in words_of(question)]
    for at, word in enumerate(words):
        is_selecting = any(map(_SELECTING.fullmatch, words[max(0, at - 3) : at + 1]))
        if (_TOTAL.fullmatch(word) and not is_selecting) or word in ("each", "every", "per"):
            return None
    select = parse(sql, schema)
    if not isinstance(select, exp.Select) or not select.args.get("group"):
        return None
    totals = [item for item in select.expressions if item.find(exp.AggFunc)]
    picking = [select.args.get("having"), select.args.get("order") if select.args.get("limit") else None]
    if len(totals) != 1 or len(select.expressions) == 1 or not any(picking):
        return None
    item, total = totals[0], totals[0].unalias()
    is_named = naming((column.name for column in total.find_all(exp.Column)), words_of(question))
    if is_named and "and" in words and not isinstance(total, exp.Count):
        return None  # "the best rated film and its rating"
    for clause in filter(None, (select.args.get("having"), select.args.get("order"))):
        for column in list(clause.find_all(exp.Column)):
            if not column.table and column.name.lower() == item.alias.lower():
                column.replace(total.copy())
    if not any(node == total for clause in filter(None, picking) for node in clause.walk()):
        return None
    item.pop()
    return tidy(render(total)), tidy(render(select))
