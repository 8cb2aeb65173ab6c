"""Making an answer follow an edit of its steps: the new question and later steps, and whether the SQL obeys."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from workbench.annotation.alignment import Word, naming, words_of
from workbench.annotation.intercol_pairs import new_columns
from workbench.annotation.step_queries import step_queries
from workbench.annotation.steps import Step, single_line
from workbench.database import Database
from workbench.database.values import mentioned_values
from workbench.methods.carrying import Change, extends, merged, plain_words, rewritten
from workbench.methods.grounded.review import Draft
from workbench.methods.step_changes import StepChanges, likeness
from workbench.methods.task import Ask
from workbench.methods.templating import fill
from workbench.sql.columns import Names, Pair, columns_used, pair_of
from workbench.sql.parse import parse_or_none, render
from workbench.sql.text import lex, literal, qualified_name

# A last step that is this like the question is taken for the whole question in other words.
_LIKE_THE_QUESTION = 0.75


class Carried(NamedTuple):
    question: str
    steps: tuple[Step, ...]
    changed: frozenset[int]  # the places of the steps whose text is new
    problems: tuple[str, ...]


class Demand(NamedTuple):
    """Something that an edit asks of the SQL, and that the SQL does not do."""

    order: str  # for the model
    complaint: str  # for the user


def carried(
    question: str,
    before: Sequence[Step],
    sql: str | None,
    changes: StepChanges,
    schema: Names,
    stand_alone: bool,
    model: Ask,
) -> Carried:
    """Each change goes into the question and into the later steps that the user did not write."""
    pending = [*changes.texts, *_dropped_columns(changes, before, question, sql, schema)]
    last = len(before) - 1  # whose step is usually the whole question
    last_text = before[last].question if before and stand_alone else ""
    whole = None  # the place of the step that is the question word for word
    if last in changes.origins and plain_words(last_text) == plain_words(question):
        whole = changes.origins.index(last)

    texts = [single_line(step.question) for step in changes.steps]
    for first, change in pending:
        for at in (at for at in range(first, len(texts)) if at not in changes.written and at != whole):
            new = merged(texts[at], change)
            if new is None and stand_alone and _builds_on(texts[at], change, texts[first - 1] if first else ""):
                new = rewritten(texts[at], change, model)
            texts[at] = new or texts[at]

    if last not in changes.origins and likeness(last_text, question) >= _LIKE_THE_QUESTION:
        whole = len(texts) - 1
        # A step that the user did not write has the earlier changes in it by now.
        pending = [(first, change) for first, change in pending if first <= whole and whole in changes.written]
    if whole is not None and (whole in changes.written or last not in changes.origins):
        question = texts[whole]
        pending = [(first, change) for first, change in pending if not change.is_in(question)]
    problems = []
    for first, change in pending:
        if (new := merged(question, change) or rewritten(question, change, model)) is None:
            problems.append("The model did not carry an edit into the question, so it may not have reached the SQL.")
        question = new or f"{question} {change.new}".strip()
        if whole is not None and first <= whole and whole not in changes.written:
            texts[whole] = question

    changed = {at for at, step in enumerate(changes.steps) if texts[at] != single_line(step.question)}
    steps = (replace(step, question=texts[at]) if at in changed else step for at, step in enumerate(changes.steps))
    return Carried(question, tuple(steps), changes.written | changed, tuple(dict.fromkeys(problems)))


def _builds_on(text: str, change: Change, step_before: str) -> bool:
    """Whether a step repeats what was changed. One that is about something else stays as it is."""
    if change.dropped_column:
        return True
    if extends(change.old, text):  # it was moved here from before the change
        return False
    if change.old and change.new and set(change.removed) & set(plain_words(text)) - {"the", "of", "a"}:
        return True
    return extends(text, change.old or step_before) or likeness(text, change.old) > 0.5


def _dropped_columns(
    changes: StepChanges, before: Sequence[Step], question: str, sql: str | None, schema: Names
) -> list[tuple[int, Change]]:
    """A removed column changes the question if that asks for it, and no other column or words take its place."""
    if changes.added or changes.texts or (tree := parse_or_none(sql, schema)) is None:
        return []
    dropped = []
    for pair in changes.removed:
        columns = [column for column in tree.find_all(exp.Column) if pair_of(column, schema) == pair]
        used = [column for column in columns if not column.find_ancestor(exp.Join)]
        tests = [test for column in used if (test := column.find_ancestor(exp.Predicate)) and test.find(exp.Literal)]
        is_sorted_by = any(column.find_ancestor(exp.Order) for column in used)
        if tests or is_sorted_by or (used and naming([pair[1]], words_of(question))):
            place = next(at for at, step in enumerate(before) if pair in step.columns and at in changes.origins)
            what = " and ".join(map(render, tests)) or qualified_name(*pair)
            dropped.append((changes.origins.index(place), Change("", "", what)))
    return dropped


def for_the_model(edit: Carried, changes: StepChanges) -> tuple[Step, ...]:
    """Columns that were listed for other words would lead the model back to the old query."""
    return tuple(
        Step(step.question, [pair for pair in step.columns if at not in edit.changed or pair in changes.added])
        for at, step in enumerate(edit.steps)
    )


def with_new_columns(
    steps: Sequence[Step], edit: Carried, changes: StepChanges, sql: str | None, db: Database, stand_alone: bool
) -> tuple[Step, ...]:
    """A step with new words loses the columns that the query no longer uses, and gains those that it brings in."""
    if parse_or_none(sql, db.schema.names) is None:
        return tuple(steps)
    queries = step_queries([replace(step, sql=None) for step in steps], edit.question, sql, db, stand_alone)
    listed = {pair for step in steps for pair in step.columns}
    result = list(steps)
    for at, brought in enumerate(new_columns([query.sql for query in queries], db.schema.names)):
        if at in edit.changed:
            kept = [pair for pair in steps[at].columns if pair not in queries[at].unused or pair in changes.added]
            new = [pair for pair in brought if pair not in listed and pair not in changes.removed]
            result[at] = replace(steps[at], columns=[*kept, *new])
    return tuple(result)


def unmet(changes: StepChanges, question: str, old_sql: str | None, sql: str | None, db: Database) -> list[Demand]:
    """What can be told from the query's columns and values. The rest of an edit's meaning cannot be checked."""
    names = db.schema.names
    if (tree := parse_or_none(sql, names)) is None:
        return []
    used, values, demands = columns_used(tree, names), _values(tree), []
    for name in (qualified_name(*pair) for pair in changes.removed if pair in used):
        demands.append(Demand(f"It must not use {name}.", f"it still uses {name}"))
    for name in (qualified_name(*pair) for pair in _missing(changes, sql, names)):
        demands.append(Demand(f"It must use {name}.", f"it does not use {name}"))
    asked = set(plain_words(question))
    old_values = _values(old_tree) if (old_tree := parse_or_none(old_sql, names)) else {}
    for _, change in changes.texts:
        for key, value in old_values.items():
            words = set(plain_words(key))
            if key in values and words & set(change.removed) - asked:
                demands.append(Demand(f"It must not test for {value}.", f"it still tests for {value}"))
        numbers = [word for word in change.added if re.fullmatch(r"\d+(\.\d+)?", word)]
        stored = [each.value for each in mentioned_values(db, change.new)] if change.added else []
        for value in [*numbers, *(each for each in stored if set(plain_words(each)) & set(change.added))]:
            if not any(value.strip().lower() in key for key in values) and not naming([value], _name_words(tree)):
                shown = value if value in numbers else literal(value)
                demands.append(Demand(f"It must test for {shown}.", f"it lacks {shown}"))
    return list(dict.fromkeys(demands))


def hold(draft: Draft, demands: Sequence[Demand], changes: StepChanges, db: Database) -> None:
    """Ask once more, with what is unmet. Under a grammar, a removed column cannot be written and an added one must."""
    reason, without = " ".join(each.order for each in demands), _Without.columns_of(db, changes.removed)
    note = fill("demands", orders=[single_line(each.order) for each in demands])
    draft.rewrite("edit", reason, note, without)
    names = db.schema.names
    missing = [pair for pair in _missing(changes, draft.sql, names) if pair[1] in names.get(pair[0], ())]
    if missing and draft.has_grammar and (items := _select_list(draft.sql or "")):
        draft.rewrite("edit", reason, note, without, ", ".join([items, *(qualified_name(*each) for each in missing)]))


def _missing(changes: StepChanges, sql: str | None, schema: Names) -> list[Pair]:
    used = columns_used(tree, schema) if (tree := parse_or_none(sql, schema)) else []
    return [pair for pair in changes.added if pair not in used and pair[1] != "*"]


def _select_list(sql: str) -> str:
    """The query up to its own FROM."""
    depth = 0
    for lexeme in lex(sql):
        depth += (lexeme.text == "(") - (lexeme.text == ")")
        if depth == 0 and lexeme.text.upper() == "FROM":
            return sql[: lexeme.start].rstrip()
    return ""


class _Without(Database):
    """A database that seems to lack some columns, so that the grammar and backtracking steer round them."""

    _whole: Database
    _hidden: Sequence[Pair]

    @classmethod
    def columns_of(cls, db: Database, hidden: Sequence[Pair]) -> "_Without":
        view = object.__new__(cls)
        vars(view).update(vars(db.showing(db.schema.names, hidden)), _whole=db, _hidden=hidden)
        return view

    def compile_error(self, sql: str) -> str | None:
        names = self._whole.schema.names
        if (error := self._whole.compile_error(sql)) or (tree := parse_or_none(sql, names)) is None:
            return error
        found = (column for column in tree.find_all(exp.Column) if pair_of(column, names) in self._hidden)
        return next((f"no such column: {'.'.join(part.name for part in each.parts)}" for each in found), None)


def _values(tree: exp.Expr) -> dict[str, str]:
    """Each literal as it would be said, and as it is written."""
    return {node.name.strip("% ").lower(): node.sql() for node in tree.find_all(exp.Literal)}


def _name_words(tree: exp.Expr) -> list[Word]:
    return words_of(" ".join(name.name.replace("_", " ") for name in tree.find_all(exp.Identifier)))
