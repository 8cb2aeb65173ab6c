r"""Slips of form that fail many predictions at once, and that a reader of the score should know of.

>>> slips(["```sql SELECT 1```"], total=2)
['1 of the 2 predictions failed and holds a Markdown fence (```). Remove it and score again.']
"""

from collections.abc import Callable, Sequence

from workbench.sql.text import lex

# From this share on, a slip says more about the file than about the system.
_MANY = 0.1


def _outside_quotes(*marks: str) -> Callable[[str], bool]:
    def is_in(sql: str) -> bool:
        if not any(mark in sql for mark in marks):
            return False
        for lexeme in reversed(list(lex(sql))):
            if lexeme.kind in ("string", "quoted", "comment"):
                sql = sql[: lexeme.start] + sql[lexeme.end :]
        return any(mark in sql for mark in marks)

    return is_in


# What it is, how to find it, what to do, and the share from which it is told.
_SLIPS = (
    ("a Markdown fence (```)", lambda sql: "```" in sql, "Remove it", _MANY),
    ("a no-break or zero-width space", _outside_quotes(*"\xa0\u2007\u202f\u200b"), "Use plain spaces", _MANY),
    ("a curly quote", _outside_quotes(*"\u2018\u2019\u201c\u201d"), "Use straight quotes", _MANY),
    (r"an escape such as \n or \_", _outside_quotes(r"\n", r"\_", r"\*"), "Write the character itself", _MANY),
    ("bytes that are not UTF-8", lambda sql: "\ufffd" in sql, "Save the file as UTF-8", 0),
)


def slips(failed: Sequence[str], total: int) -> list[str]:
    """A sentence for each slip that is common among the `failed` ones of `total` predictions."""
    sentences = []
    for what, is_in, advice, share in _SLIPS:
        if (count := sum(map(is_in, failed))) and count >= share * total:
            verb = "holds" if count == 1 else "hold"
            sentences.append(
                f"{count:,} of the {total:,} predictions failed and {verb} {what}. {advice} and score again."
            )
    return sentences
