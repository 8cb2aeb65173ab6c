"""What the database's keys and stored values hold against a query that compiles. None of it needs the model.

A finding is a doubt and no proof: people do ask about a city that has no customers, and do join on other columns than
keys. So only `respellings` may be applied unasked.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

from sqlglot import exp

from workbench.annotation.partial_queries import tidy
from workbench.database import Database
from workbench.database.joins import join_path, links
from workbench.database.values import mentioned_values
from workbench.errors import QueryError, SqlParseError
from workbench.methods.grounded.backtracking import joined_in, rejoined
from workbench.methods.grounded.unasked import without_idle_joins, without_unasked_total
from workbench.sql.columns import Pair, pair_of, source_of, sources, table_of, tables_used
from workbench.sql.parse import parse, render
from workbench.sql.spans import edited, span_of
from workbench.sql.text import close_operators, literal, qualified_name, quote_name, written_name

KINDS = ("keys", "values", "contradiction", "unasked")
MAX_FINDINGS = 4
FEW_VALUES = 5
SECONDS_A_LOOK_UP = 2
_LONGEST_SHOWN_VALUE = 60


class Finding(NamedTuple):
    reason: str
    mended: str = ""  # the query with the likeliest mend, where one compiles


def findings(sql: str | None, question: str, db: Database, kinds: Collection[str] = KINDS) -> list[Finding]:
    """Each mend is of `sql` itself. What cannot be checked, such as a query that does not compile, has no findings."""
    found: dict[str, Finding] = {}
    if not sql or not kinds or db.compile_error(sql):
        return []
    sql = close_operators(sql)
    with suppress(SqlParseError):
        tree = parse(sql, db.schema.names)
        checks = {
            "keys": _off_the_keys(sql, tree, db),
            "values": _unstored(sql, tree, db, question),
            "contradiction": _contradictory(sql, tree, db),
            "unasked": _unasked(sql, tree, db, question),
        }
        for kind in kinds:
            with suppress(QueryError):
                for finding in checks[kind]:
                    found.setdefault(finding.reason, finding)
                    if len(found) == MAX_FINDINGS:
                        return list(found.values())
    return list(found.values())


def respellings(sql: str | None, db: Database) -> Iterator[Finding]:
    """Texts that their own column stores in one other letter case or padding. Each mend builds on the one before."""
    if not sql or db.compile_error(sql):
        return
    sql = close_operators(sql)
    edits = []
    with suppress(SqlParseError, QueryError):
        for value, pair in _texts_that_no_row_has(parse(sql, db.schema.names), db):
            if len(alike := _spellings(db, pair, value.name)) == 1:
                edits.append((span_of(value), literal(alike[0], db.dialect)))
                yield Finding(f"{qualified_name(*pair)} stores it as {literal(alike[0])}.", edited(sql, edits))


def _first_valid(mends: Iterable[str], db: Database) -> str:
    return next((mend for mend in mends if db.compile_error(mend) is None), "")


def _off_the_keys(sql: str, tree: exp.Expr, db: Database) -> Iterator[Finding]:
    """A join on two columns that are no key pair, of tables that keys do connect."""
    parent_of = {
        (link.table, own): (link.other, other)
        for link in links(db.schema)
        for own, other in zip(link.columns, link.other_columns, strict=True)
    }
    for join in tree.find_all(exp.Join):
        on = join.args.get("on")
        sides = [side for side in on.args.values() if isinstance(side, exp.Column)] if isinstance(on, exp.EQ) else []
        if join.side or len(sides) != 2:
            continue
        one, other = (pair_of(side, db.schema.names) for side in sides)
        if not one or not other or one[0] == other[0] or not (path := join_path(db.schema, [one[0]], other[0])):
            continue
        are_keys = {one, parent_of.get(one)} & {other, parent_of.get(other)} - {None}
        # Columns of one name are often a key that nobody declared, unless it is a name that every table has.
        is_undeclared = one[1].lower() == other[1].lower() and len(path) > 1 and one[1].lower() not in ("id", "name")
        if not are_keys and not is_undeclared:
            keys = ", ".join(
                f"{qualified_name(link.table, link.columns[0])} = {qualified_name(link.other, link.other_columns[0])}"
                for link in path
            )
            mends = (each.begun + (each.rest or "") for each in rejoined(sql, sides[0], db.schema))
            reason = f"{qualified_name(*one)} and {qualified_name(*other)} are no key pair. The keys are {keys}."
            yield Finding(reason, _first_valid(mends, db))


def _unasked(sql: str, tree: exp.Expr, db: Database, question: str) -> Iterator[Finding]:
    names = db.schema.names
    if (pruned := without_idle_joins(sql, question, names)) != sql and db.compile_error(pruned) is None:
        idle = [table for table in tables_used(tree, names) if table not in tables_used(parse(pruned, names), names)]
        joined = f"The join with {' and '.join(map(written_name, idle))}" if idle else "A join"
        yield Finding(f"{joined} adds no column. It is right only if the rows must have a match there.", pruned)
    if (total := without_unasked_total(sql, question, names)) and db.compile_error(total[1]) is None:
        wanted = tidy(", ".join(map(render, parse(total[1], names).selects)))
        yield Finding(f"The question asks only for {wanted}, so {total[0]} is one column too many.", total[1])


def _texts_that_no_row_has(tree: exp.Expr, db: Database) -> Iterator[tuple[exp.Expr, Pair]]:
    """Each text that is compared with a column for equality, with that column."""
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.In):
        sides = [side for side in (test.this, test.expression, *test.expressions) if side is not None]
        column = next(
            (side for side in sides[: 1 if isinstance(test, exp.In) else 2] if isinstance(side, exp.Column)), None
        )
        if column is None or not (pair := pair_of(column, db.schema.names)):
            continue
        own = quote_name(pair[1])
        for value in (side for side in sides if side.is_string and side.name.strip()):
            text = literal(value.name, db.dialect)
            if not _stored(db, pair, f"{own} = {text}") and _stored(db, pair, f"{own} IS NOT NULL"):
                yield value, pair


def _spellings(db: Database, pair: Pair, text: str) -> list[Any]:
    # SQLite's lower() knows ASCII letters only, so the usual cases of the others are spelt out.
    forms = dict.fromkeys(case(text.strip()) for case in (str, str.lower, str.upper, str.title, str.capitalize))
    listed = ", ".join(f"lower({literal(form, db.dialect)})" for form in forms)
    own = f"CAST({quote_name(pair[1])} AS {db.dialect.text_type})"
    stored = _stored(db, pair, f"lower(trim({own})) IN ({listed})", FEW_VALUES)
    return [value for value in stored if isinstance(value, str)]


def _unstored(sql: str, tree: exp.Expr, db: Database, question: str) -> Iterator[Finding]:
    """A text that its column never holds, where the database has something to say about what was meant."""
    for value, pair in _texts_that_no_row_has(tree, db):
        text, own, test = value.name, quote_name(pair[1]), value.parent
        missing = f"No row has {qualified_name(*pair)} = {literal(text)}."
        if alike := _spellings(db, pair, text):
            mended = edited(sql, [(span_of(value), literal(alike[0], db.dialect))]) if len(alike) == 1 else ""
            yield Finding(f"{missing} It is stored as {' and '.join(map(literal, alike))}.", mended)
            continue
        mentions = mentioned_values(db, question)
        meant = [each for each in mentions if each.value.strip().lower() == text.lower()]
        is_asked_for = re.search(rf"(?<!\w){re.escape(text)}(?:e?s|a?n)?(?!\w)", question, re.I)
        if not meant and not is_asked_for:  # a code that the model made up for a name
            written = {each.name.lower() for each in tree.find_all(exp.Literal)}
            meant = [each for each in mentions if each.value.strip().lower() not in written]
        if meant:
            table, name, stored = min(meant, key=lambda each: _distance(db, pair[0], each.table))
            mended = ""
            if isinstance(test, exp.Binary) and test.right is value:
                mended = _first_valid(_tested_on(sql, test, (table, name), stored, db), db)
            yield Finding(f"{missing} A row has {qualified_name(table, name)} = {literal(stored)}.", mended)
        elif len(held := _stored(db, pair, f"{own} IS NOT NULL", FEW_VALUES + 1)) <= FEW_VALUES:
            # 'F' for 'female', or the other way round.
            initials = [each for each in map(str, held) if _is_initial(each, text) or _is_initial(text, each)]
            mended = edited(sql, [(span_of(value), literal(initials[0], db.dialect))]) if len(initials) == 1 else ""
            listed = ", ".join(sorted(literal(each)[:_LONGEST_SHOWN_VALUE] for each in held))
            yield Finding(f"{missing} That column holds only {listed}.", mended)


def _is_initial(letter: str, word: str) -> bool:
    return letter.isalpha() and letter.lower() == word[:1].lower()


def _stored(db: Database, pair: Pair, condition: str, most: int = 1) -> list[Any]:
    """Some of a column's values that meet a condition."""
    table, column = map(quote_name, pair)
    found = db.fetch(f"SELECT DISTINCT {column} FROM {table} WHERE {condition} LIMIT {most}", SECONDS_A_LOOK_UP)
    return [value for (value,) in found.rows]


def _distance(db: Database, start: str, goal: str) -> int:
    path = join_path(db.schema, [start], goal)
    return len(db.schema.tables) if path is None else len(path)


def _tested_on(sql: str, test: exp.Binary, pair: Pair, value: str, db: Database) -> Iterator[str]:
    """The query with this test made of another column, whose table is joined if need be."""
    names, select = db.schema.names, test.find_ancestor(exp.Select)
    present = [each for each in (sources(select) if select else []) if table_of(each, names) == pair[0]]
    column = f"{written_name(present[0].alias_or_name if present else pair[0])}.{written_name(pair[1])}"
    edits = [(span_of(test.left), column), (span_of(test.right), literal(value, db.dialect))]
    if present:
        yield edited(sql, edits)
    elif select and not any(item.is_star for item in select.expressions):
        # The new table may bring namesakes of the columns that stand unqualified.
        for each in select.find_all(exp.Column):
            own = pair_of(each, names)
            source = next((source for source in sources(select) if own and table_of(source, names) == own[0]), None)
            if source and not each.table and each is not test.left and each.find_ancestor(exp.Select) is select:
                edits.append(((span_of(each)[0],) * 2, f"{written_name(source.alias_or_name)}."))
        changed = edited(sql, edits)
        for new in parse(changed, names).find_all(exp.Column):
            if (new.table, new.name) == pair and pair_of(new, names) is None:
                yield from (
                    each.begun + each.rest for each in joined_in(changed, new, db.schema) if each.rest is not None
                )


def _contradictory(sql: str, tree: exp.Expr, db: Database) -> Iterator[Finding]:
    """Two conditions that no one row can meet are about two rows: the answer is what both halves have in common."""
    where = tree.args.get("where")
    if not isinstance(tree, exp.Select) or not where or not isinstance(where.this, exp.And):
        return
    if tree.args.get("order") or tree.args.get("limit") or tree.args.get("group") or tree.find(exp.AggFunc, exp.Star):
        return
    tests = [each for each in where.this.flatten(unnest=False) if _is_simple(each)]
    for one, other in combinations(tests, 2):
        is_one_column = one.this.name.lower() == other.this.name.lower()
        is_one_row = source_of(one.this, db.schema.names) is source_of(other.this, db.schema.names)
        if is_one_column and is_one_row and _exclude(one, other):
            first, second = (sql[slice(*span_of(each))] for each in (one, other))
            halves = (_without(sql, each, kept) for each, kept in ((other, one), (one, other)))
            reason = f"No row can have both {first} and {second}. INTERSECT finds what two rows have in common."
            yield Finding(reason, _first_valid([" INTERSECT ".join(halves)], db))


def _is_simple(test: exp.Expr) -> bool:
    is_comparison = isinstance(test, exp.EQ | exp.LT | exp.LTE | exp.GT | exp.GTE)
    return is_comparison and isinstance(test.this, exp.Column) and isinstance(test.expression, exp.Literal)


def _exclude(one: exp.Expr, other: exp.Expr) -> bool:
    if isinstance(one, exp.EQ) and isinstance(other, exp.EQ):
        return one.expression.name != other.expression.name
    below, above = (one, other) if isinstance(one, exp.LT | exp.LTE) else (other, one)
    are_bounds = isinstance(below, exp.LT | exp.LTE) and isinstance(above, exp.GT | exp.GTE)
    are_numbers = below.expression.is_number and above.expression.is_number
    return are_bounds and are_numbers and below.expression.to_py() < above.expression.to_py()


def _without(sql: str, dropped: exp.Expr, kept: exp.Expr) -> str:
    start, end = span_of(dropped)
    if start > span_of(kept)[0]:
        return sql[:start].rstrip()[: -len("AND")].rstrip() + sql[end:]
    return sql[:start] + sql[end:].lstrip()[len("AND") :].lstrip()
