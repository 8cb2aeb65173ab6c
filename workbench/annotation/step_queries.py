"""What each step of an answer stands for in its SQL: a partial query, its places in the text, and stray columns.

No model is asked. A part of the query belongs to a step if the step has the words by which the question asks for that
part. Where the question only implies a part, the step's columns decide.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlglot import exp

from workbench.annotation.alignment import Word, anchors, has_word, naming, words_of
from workbench.annotation.intercol_pairs import new_columns
from workbench.annotation.partial_queries import Part, partial_query, parts_of
from workbench.annotation.steps import Step
from workbench.database import Database
from workbench.errors import SqlParseError
from workbench.sql.clauses import branches
from workbench.sql.columns import Names, Pair, columns_used, sources, table_of, tables_used
from workbench.sql.parse import parse
from workbench.sql.spans import Span, span_of

_MOST_SELECTS = 12


class StepQuery(NamedTuple):
    sql: str | None = None  # the step's own, or else cut from the answer's
    spans: tuple[Span, ...] = ()  # where the answer's SQL has what the step adds
    unused: tuple[Pair, ...] = ()  # listed by the step, and nowhere in the answer's SQL
    unlisted: tuple[Pair, ...] = ()  # first used by the step's query, and listed by no step


class _Cut(NamedTuple):
    sql: str
    nodes: list[exp.Expr]  # of the whole query's tree


def step_queries(
    steps: Sequence[Step], question: str, sql: str | None, db: Database, stand_alone: bool = True
) -> tuple[StepQuery, ...]:
    """Steps that do not `stand_alone`, such as lines of chain-of-thought, are read together with those before them."""
    if steps and sql and db.compile_error(sql) is None:
        with suppress(SqlParseError):
            return _step_queries(steps, question, sql, db, stand_alone)
    return tuple(StepQuery(step.sql) for step in steps)


def _step_queries(
    steps: Sequence[Step], question: str, sql: str, db: Database, stand_alone: bool
) -> tuple[StepQuery, ...]:
    names = db.schema.names
    tree = parse(sql, names)
    texts = [step.question for step in steps]
    if not stand_alone:
        texts = [" ".join(texts[: at + 1]) for at in range(len(texts))]
        question = texts[-1]
    whole = _Cut(sql, [*(part.node for part in parts_of(tree)), *_sources(tree)])
    cuts: list[_Cut | None] = []
    for at, text in enumerate(texts):
        listed = {pair for step in steps[: at + 1] for pair in step.columns}
        is_whole = text == question or (at == len(steps) - 1 and question not in texts)
        cuts.append(whole if is_whole else _best_cut(tree, words_of(text), words_of(question), listed, db))

    has_columns = any(step.columns for step in steps)
    every_listed = {pair for step in steps for pair in step.columns}
    unused = _unused([pair for step in steps for pair in step.columns], tree, names)
    result = []
    seen: set[int] = set()
    for step, cut, brought in zip(steps, cuts, new_columns([cut and cut.sql for cut in cuts], names), strict=True):
        new = [node for node in (cut.nodes if cut else ()) if id(node) not in seen]
        seen.update(map(id, new))
        result.append(
            StepQuery(
                step.sql or (cut.sql if cut else None),
                tuple(sorted(span for node in new for span in _spans(node, sql))),
                tuple(pair for pair in step.columns if pair in unused),
                tuple(pair for pair in brought if has_columns and pair not in every_listed and pair[1] != "*"),
            )
        )
    return tuple(result)


def _unused(listed: list[Pair], tree: exp.Query, names: Names) -> set[Pair]:
    """InterCOL writes a `*` as any one column of its table, so one for each such table is excused."""
    used, tables = columns_used(tree, names), tables_used(tree, names)
    selects = filter(None, (star.find_ancestor(exp.Select) for star in tree.find_all(exp.Star)))
    starred = {table for select in selects for table in tables_used(select, names)}
    is_all_shown = any(item.is_star for item in tree.selects)
    unused = [pair for pair in listed if pair not in used and not (pair[1] == "*" and pair[0] in tables)]
    excused = {table: (table, column) for table, column in reversed(unused) if table in starred}.values()
    return {pair for pair in unused if pair not in excused and not (is_all_shown and pair[0] in starred)}


def _best_cut(tree: exp.Query, words: list[Word], question: list[Word], listed: set[Pair], db: Database) -> _Cut | None:
    """A step may be about the outer query, a subquery or another branch: the one of which it says the most."""
    names, first = db.schema.names, branches(tree)[0]
    others = [select for select in tree.find_all(exp.Select, bfs=False) if select is not first]
    scored = []
    for query in [tree, *others[:_MOST_SELECTS]]:
        kept, score = _said_parts(query, words, question, listed, names)
        own = filter(None, (table_of(source, names) for source in _first_sources(query)))
        mentioned = [table for table in own if naming([table], words)]
        scored.append((score + len(mentioned), query, kept, mentioned))
    for _, query, kept, mentioned in sorted(scored, key=lambda each: -each[0]):
        sql = partial_query(query, kept, names, mentioned)
        if db.compile_error(sql) is None:
            read = tables_used(parse(sql, names), names)
            tables = [node for node in _sources(query) if table_of(_table_in(node), names) in read]
            return _Cut(sql, [*(part.node for part in kept), *tables])
    return None


def _said_parts(
    query: exp.Query, words: list[Word], question: list[Word], listed: set[Pair], names: Names
) -> tuple[list[Part], int]:
    """The parts that a step asks for, and how much of the step they account for."""
    parts = [part for part in parts_of(query) if part.kind != "branch"]
    table_words = naming(tables_used(query, names), question)
    places = {part: anchors(part, question, table_words) for part in parts if part.kind == "item"}
    asked_for = table_words.union(*places.values())
    places |= {part: anchors(part, question, asked_for) for part in parts if part.kind != "item"}
    kept, score = [], 0
    for part in parts:
        if places[part]:
            if all(has_word(question[at], words) for at in places[part]):
                kept.append(part)
                score += len(places[part]) * (1 if part.kind == "item" else 2)
        elif part.kind == "item":
            kept += [] if part.node.find(exp.AggFunc) else [part]
        elif part.kind == "condition" and (columns := set(columns_used(part.node, names))) and columns <= listed:
            kept.append(part)
    aggregated = [part for part in kept if part.kind != "condition" and part.node.find(exp.AggFunc)]
    is_per_group = any(part.kind != "item" for part in aggregated) or (
        bool(aggregated) and any(part.kind == "item" and part not in aggregated for part in kept)
    )
    if is_per_group:
        kept += [part for part in parts if part.kind == "grouping" and part not in kept]
    return kept, score


def _first_sources(query: exp.Query) -> list[exp.Expr]:
    select = branches(query)[0]
    return sources(select) if isinstance(select, exp.Select) else []


def _sources(query: exp.Query) -> list[exp.Expr]:
    """Each table of the FROM clause, a joined one with its condition."""
    return [source.parent if isinstance(source.parent, exp.Join) else source for source in _first_sources(query)]


def _table_in(node: exp.Expr) -> exp.Expr:
    return node.this if isinstance(node, exp.Join) else node


def _spans(node: exp.Expr, sql: str) -> Iterator[Span]:
    """A tree knows only where its names and values stand, so the brackets and the order that end a part are added."""
    limit = node.parent.args.get("limit") if isinstance(node, exp.Order) and node.parent else None
    with suppress(ValueError):  # it has neither a name nor a value
        start, end = span_of(node)[0], span_of(limit or node)[1]
        unclosed = max(0, sql.count("(", start, end) - sql.count(")", start, end))
        tail = re.match(rf"(\s*\*?\s*\)){{0,{unclosed}}}(\s+(ASC|DESC|IS\s+(NOT\s+)?NULL)\b)?", sql[end:], re.I)
        yield start, end + (tail.end() if tail else 0)
