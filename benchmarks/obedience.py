"""How often the SQL obeys a step that is reworded or deleted. A rule makes the edits, and no gold query is used.

    workbench run --dataset spider --sample 40 --kind benchmarks/obedience.py:edits

An edit is tried only where the first SQL shows what the step's words asked for. A rewording gives a compared value
another value, or else turns a word such as "highest" into its opposite. It is obeyed when the SQL has the new value
and not the old, or the other direction. A deletion takes out the last step, where that alone names a value or a column
of the query. It is obeyed when the SQL has none of those. Notebook 14 tabulates the results.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from workbench.annotation.alignment import name_words
from workbench.annotation.steps import Step
from workbench.database import Database
from workbench.errors import QueryError
from workbench.methods.answer import Answer
from workbench.models import Watch
from workbench.sql.columns import Names, columns_used, pair_of
from workbench.sql.parse import parse_or_none
from workbench.sql.text import quote_name

NAMES = ("reword, and continue", "reword, and write SQL", "delete, and write SQL")
_PAIRS = {
    **{"highest": "lowest", "largest": "smallest", "maximum": "minimum", "longest": "shortest", "most": "least"},
    **{"descending": "ascending", "oldest": "youngest", "above": "below", "after": "before"},
    **{"more than": "less than", "greater than": "less than", "older than": "younger than"},
}
_OPPOSITES = {second: first for first, second in reversed(_PAIRS.items())} | _PAIRS
_DIRECTED = re.compile(rf"(?<!at )\b(?:{'|'.join(_OPPOSITES)})\b", re.I)


class Edit(NamedTuple):
    name: str  # one of NAMES
    change: str  # in words
    steps: tuple[Step, ...]  # the whole list after the edit
    number: int  # of the step that is edited
    test: Callable[[exp.Query], bool]

    @property
    def upto(self) -> int | None:
        return self.number if self.name == NAMES[0] else None

    def is_obeyed(self, sql: str | None, schema: Names) -> bool:
        return (tree := parse_or_none(sql, schema)) is not None and self.test(tree)


def edits(answer: Answer, watch: Watch) -> tuple[list[Answer], dict[str, Any]]:
    """The first answer is the one to judge, since an edited one answers another question."""
    db, revisions, tried = answer.task.db, [], []
    for edit in edits_of(answer):
        revised = answer.edit(edit.steps, upto=edit.upto, watch=watch)
        revisions.append(revised)
        tried.append(
            {
                "edit": edit.name,
                "step": edit.number,
                "steps": len(answer.steps),
                "change": edit.change,
                "sql": revised.sql,
                "obeyed": edit.is_obeyed(revised.sql, db.schema.names),
                "compiles": db.compile_error(revised.sql or "") is None,
            }
        )
    return [*revisions, answer], {"edits": tried}


def edits_of(answer: Answer) -> list[Edit]:
    """Those of NAMES that can be checked on this answer: it must show in the SQL what the step's words asked for."""
    db, steps = answer.task.db, answer.steps
    if (tree := parse_or_none(answer.sql, db.schema.names)) is None:
        return []
    found = []
    for old, new, test in _rewordings(tree, steps, db):
        if places := [at for at, step in enumerate(steps) if _phrase(old).search(step.question)]:
            at = places[0]  # one edits the step that brings the words in
            reworded = _phrase(old).sub(new.replace("\\", r"\\"), steps[at].question)
            edited = (*steps[:at], replace(steps[at], question=reworded, sql=None), *steps[at + 1 :])
            found += [Edit(name, f"{old} → {new}", edited, at + 1, test) for name in NAMES[:2]]
            break
    return found + list(_deletion(tree, steps, db.schema.names))


def _rewordings(
    tree: exp.Query, steps: Sequence[Step], db: Database
) -> Iterator[tuple[str, str, Callable[[exp.Query], bool]]]:
    """Another value for one that the query compares with; then the opposite of a word such as "highest"."""
    for node in _compared(tree):
        if (new := _other_value(node, db)) and new.lower() not in _values(tree):

            def has_the_new_one(edited: exp.Query, old: str = node.name, new: str = new) -> bool:
                return _values(edited) & {old.lower(), new.lower()} == {new.lower()}

            yield node.name, new, has_the_new_one
    words = {word.lower() for step in steps for word in _DIRECTED.findall(step.question)}
    if len(words) == 1 and len(directions := _directions(tree)) == 1:
        yield (word := words.pop()), _OPPOSITES[word], lambda edited: _directions(edited) == {not max(directions)}


def _deletion(tree: exp.Query, steps: Sequence[Step], schema: Names) -> Iterator[Edit]:
    """Of the last step, where only it speaks of one of the query's values or columns."""

    def things(query: exp.Query) -> set[str]:
        return _values(query) | {" ".join(name_words(column)) for _, column in columns_used(query, schema)}

    def says(step: Step, thing: str) -> bool:
        return bool(_phrase(thing, "(?:e?s)?").search(step.question.replace("_", " ")))

    kept = tuple(steps[:-1])
    listed = {" ".join(name_words(column)) for step in kept for _, column in step.columns}
    said = {each for each in things(tree) - listed if kept and says(steps[-1], each)}
    if own := {each for each in said if not any(says(step, each) for step in kept)}:
        yield Edit(
            NAMES[2], f"without {', '.join(sorted(own))}", kept, len(steps), lambda edited: not own & things(edited)
        )


def _other_value(node: exp.Literal, db: Database) -> str | None:
    """The next number, or the first other text that is stored in the column."""
    if node.name.isdecimal():
        return str(int(node.name) + 1)
    column = node.parent.this if isinstance(node.parent, exp.EQ | exp.NEQ) else None
    if not isinstance(column, exp.Column) or not (pair := pair_of(column, db.schema.names)):
        return None
    with suppress(QueryError):
        rows = db.fetch(f"SELECT DISTINCT {quote_name(pair[1])} FROM {quote_name(pair[0])} ORDER BY 1 LIMIT 20").rows
        texts = (text.strip() for (text,) in rows if isinstance(text, str) and text.strip())
        return next((text for text in texts if node.name.lower() not in text.lower()), None)
    return None


def _compared(tree: exp.Query) -> list[exp.Literal]:
    return [node for node in tree.find_all(exp.Literal) if isinstance(node.parent, exp.Predicate) and node.name]


def _values(tree: exp.Query) -> set[str]:
    return {node.name.strip("% ").lower() for node in _compared(tree)} - {""}


def _directions(tree: exp.Query) -> set[bool]:
    """True for each part of the query that seeks the large, and False for each that seeks the small."""
    parts = tree.find_all(exp.Ordered, exp.Max, exp.Min, exp.GT, exp.GTE, exp.LT, exp.LTE)
    return {bool(part.args.get("desc")) or isinstance(part, exp.Max | exp.GT | exp.GTE) for part in parts}


def _phrase(text: str, ending: str = "") -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.])(?<!\d,){re.escape(text)}{ending}(?!\w|[.,]\d)", re.I)
