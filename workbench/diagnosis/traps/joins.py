"""Joins and groups that repeat, drop or merge the things that a question is about."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import combinations, permutations

from sqlglot import exp

from workbench.database import Schema
from workbench.diagnosis import causes, flags
from workbench.diagnosis.traps.leaves import idle_leaves, unjoin
from workbench.diagnosis.traps.subject import Subject, Trap, column_of, own
from workbench.sql.clauses import bare, conjuncts, items
from workbench.sql.columns import source_of
from workbench.sql.parse import render
from workbench.sql.signature import referent
from workbench.sql.text import quote_name

_COUNTED = re.compile(
    r"(?:how many|(?:number|percent(?:age)?|proportion|ratio) of|^count)(?: of)?(?: all)?(?: the)? (.*)"
)
_AFTER_THE_NOUN = re.compile(r"in|of|with\w*|that|wh\w+|ha[sdv]e?|[aw]e?re|did|do(es)?|is|was|from|for|to|by|\w{3,}ed")
_NEGATION = re.compile(r"\b(without|no|not|never)\b|n't", re.IGNORECASE)
_NEARLY_UNIQUE = 0.7


def repeated_rows(query: Subject) -> Iterator[Trap]:
    counted = _table_counted(query.question, query.db.schema)
    for select in query.tree.find_all(exp.Select):
        totals = _totals(select)
        counts = [node for node in totals if counted_when(node) is not None]
        for table, key, source in _keys(query, select) if totals else ():
            sums = [
                n
                for n in totals
                if n not in counts and {id(source_of(c, query.names)) for c in n.find_all(exp.Column)} == {id(source)}
            ]
            by_key = [n for n in counts if source and not counted and query.pair(n.this) == (table, key.name)]
            suspects = counts if table == counted else by_key
            if not suspects and not sums:
                continue
            sizes = query.over(
                select, exp.Count(this=key.copy()), exp.Count(this=exp.Distinct(expressions=[key.copy()]))
            )
            # Where the conditions leave one row of the table, its key merely stands in for `*`.
            rows, distinct = next((size for size in sizes if size[0] > size[1] > 1), (0, 0))
            if rows:
                words = (
                    f"{render((suspects or sums)[0])} runs over {rows:,} rows for {distinct:,} different {table} rows"
                    f"{' in one group' if select.args.get('group') else ''}, as some come more than once."
                )
                action = partial(_count_once, None if table == counted else suspects, key) if suspects else None
                yield Trap(
                    flags.REPEATED_ROWS, causes.DISTINCT, words, select, action, f"Count DISTINCT {render(key)}."
                )


def repeated_outputs(query: Subject) -> Iterator[Trap]:
    select = query.tree
    if (
        isinstance(select, exp.Select)
        and select.args.get("joins")
        and not own(select, exp.AggFunc, exp.Group, exp.Star)
    ):
        words = "The prediction returns some rows more than once."
        yield Trap("", causes.DISTINCT, words, select, lambda node: node.distinct(copy=False), "Add DISTINCT.")
        # Spider's rule takes DISTINCT away.
        yield Trap("", causes.GROUPING, words, select, _group_by_outputs, "Group by the outputs.")


def unlinked_tables(query: Subject) -> Iterator[Trap]:
    for select in query.tree.find_all(exp.Select):
        comparisons = (list(node.find_all(exp.Column)) for node in own(select, exp.Predicate))
        meeting = [{id(source_of(column, query.names)) for column in columns} for columns in comparisons]
        linked = {source for each in meeting if len(each) > 1 for source in each}
        is_meant = "cross join" in query.sql.lower()  # the tree has CROSS for a comma too
        if is_meant or any(join.args.get("using") or join.method for join in select.args.get("joins") or []):
            continue
        for (one, child), (other, parent) in permutations(query.tables(select), 2):
            key = next((key for key in child.foreign_keys if key.parent == parent.name), None)
            if key and not {id(one), id(other)} <= linked:
                link = exp.and_(
                    *(
                        column_of(one, a).eq(column_of(other, b))
                        for a, b in zip(key.columns, key.parent_columns, strict=True)
                    )
                )
                words = f"No condition links {child.name} to {parent.name}, so every row meets every other."
                action = partial(lambda link, node: node.where(link.copy(), copy=False), link)
                yield Trap(
                    flags.UNLINKED, causes.WRONG_JOIN, words, select, action, f"Add the condition {render(link)}."
                )


def siblings(query: Subject) -> Iterator[Trap]:
    """Two tables that meet only in a parent of both, though a third table says which of their rows belong together."""
    for select in query.tree.find_all(exp.Select):
        read = {table.name for _, table in query.tables(select)}
        idle = list(idle_leaves(select, query.names))
        for (one, first), (other, second) in combinations(query.tables(select), 2):
            parents = [{key.parent for key in table.foreign_keys} for table in (first, second)]
            if not parents[0] & parents[1] or first is second or first.name in parents[1] or second.name in parents[0]:
                continue
            for link in (table for table in query.db.schema.tables if table.name not in read):
                keys = [next((k for k in link.foreign_keys if k.parent == each.name), None) for each in (first, second)]
                if keys[0] and keys[1]:
                    parent = min(parents[0] & parents[1])
                    words = f"Each {first.name} is paired with every {second.name} of the same {parent}"
                    # Going through the third table would still repeat the rows, once for each of its own.
                    if unused := next((source for source in (one, other) if source in idle), None):
                        words += f", though nothing of {unused.name} is used."
                        drop = partial(unjoin, names=query.names)
                        yield Trap(
                            flags.SIBLINGS, causes.EXTRA_JOIN, words, unused, drop, f"Do not join {unused.name}."
                        )
                        continue
                    via = exp.table_(link.name, quoted=True)
                    linked = [
                        column_of(via, own_name).eq(column_of(source, name))
                        for source, key in ((one, keys[0]), (other, keys[1]))
                        for own_name, name in zip(key.columns, key.parent_columns, strict=True)
                    ]
                    words += f", though {link.name} says which belong together."
                    # A question about the parent may mean just that.
                    kind = "" if parent.lower() in query.question.lower() else flags.SIBLINGS
                    action = partial(_join, via, exp.and_(*linked))
                    yield Trap(kind, causes.MISSING_JOIN, words, select, action, f"Join them through {link.name}.")


def dropped_rows(query: Subject) -> Iterator[Trap]:
    """A share whose whole loses the rows that have nothing to join."""
    for select in query.tree.find_all(exp.Select):
        shares = [node for node in own(select, exp.Div) if isinstance(bare(node.expression), exp.Count)]
        for join in select.args.get("joins") or [] if shares else ():
            uses = [
                c
                for c in own(select, exp.Column)
                if source_of(c, query.names) is join.this and not c.find_ancestor(exp.Join)
            ]
            above = [
                column
                for share in shares
                for column in share.this.find_all(exp.Column)
                if column.find_ancestor(exp.If, exp.Predicate)
            ]
            if uses and not join.side and {*map(id, uses)} <= {*map(id, above)}:
                words = f"The inner join drops the rows that have no {join.this.name} from the whole of the share."
                yield Trap(flags.DROPPED_ROWS, causes.WRONG_JOIN, words, join, _left_join, "Use a LEFT JOIN.")


def merged_namesakes(query: Subject) -> Iterator[Trap]:
    for select in query.tree.find_all(exp.Select):
        keys = [referent(key, query.names) for key in items(select, "group")]
        for source, table in query.tables(select):
            own_keys = [key for key in keys if isinstance(key, exp.Column) and source_of(key, query.names) is source]
            if len(table.primary_key) != 1 or len(own_keys) != 1 or not re.search("(?i)name|title", own_keys[0].name):
                continue
            name = quote_name(own_keys[0].name)
            for rows, distinct in (
                query.rows(f"SELECT COUNT({name}), COUNT(DISTINCT {name}) FROM {quote_name(table.name)}") or ()
            ):
                if rows > distinct >= _NEARLY_UNIQUE * rows:
                    key = column_of(source, table.primary_key[0])
                    words = f"Different {table.name} rows share one {own_keys[0].name}, so grouping merges them."
                    action = partial(lambda key, node: node.group_by(key.copy(), copy=False), key)
                    yield Trap(flags.NAMESAKES, causes.GROUPING, words, select, action, f"Group by {render(key)}.")


def negated_rows(query: Subject) -> Iterator[Trap]:
    """`pet != 'cat'` keeps an owner who has a dog as well as a cat."""
    for select in query.tree.find_all(exp.Select):
        shown = [query.pair(column) for output in select.expressions for column in output.find_all(exp.Column)]
        for condition in conjuncts(select.args.get("where")):
            if (
                not isinstance(condition, exp.NEQ)
                or not isinstance(condition.this, exp.Column)
                or not condition.expression.is_string
            ):
                continue
            home = source_of(condition.this, query.names)
            for source, table in (each for each in query.tables(select) if each[0] is home):
                for key in table.foreign_keys:
                    if shown and all(
                        pair and (pair[0] == key.parent or pair == (table.name, *key.columns)) for pair in shown
                    ):
                        link = column_of(source, key.columns[0])
                        having = (
                            exp.select(link.copy()).from_(source.copy()).where(condition.this.eq(condition.expression))
                        )
                        lacking = link.isin(query=having.where(link.is_(exp.null()).not_())).not_()
                        words = f"{render(condition)} keeps a {key.parent} if just one of its {table.name} rows fits."
                        kind = flags.NEGATED_ROWS if _NEGATION.search(query.question) else ""
                        action = partial(lambda new, node: node.replace(new.copy()), lacking)
                        remedy = f"Leave out each {key.parent} that has such a row, with NOT IN."
                        yield Trap(kind, causes.WRONG_CONDITION, words, condition, action, remedy)


def _table_counted(question: str, schema: Schema) -> str | None:
    """The table named by the noun in "how many ..." or "the percentage of ..."."""
    match = _COUNTED.search(question.lower())
    for place, word in enumerate(re.findall(r"[\w-]+", match[1])[:4] if match else ()):
        if place and _AFTER_THE_NOUN.fullmatch(word):
            break
        forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word), f"{word}s"}
        if found := next((table.name for table in schema.tables if table.name.lower() in forms), None):
            return found
    return None


def _keys(query: Subject, select: exp.Select) -> Iterator[tuple[str, exp.Column, exp.Expr | None]]:
    """Each table that a SELECT's rows tell of, a column that identifies its rows, and any FROM item of its own."""
    tables = list(query.tables(select))
    seen = {table.name for _, table in tables}
    for source, table in tables:
        if len(table.primary_key) == 1 and len(tables) > 1:
            yield table.name, column_of(source, table.primary_key[0]), source
        for key in table.foreign_keys:
            if key.parent not in seen and len(key.columns) == 1:
                seen.add(key.parent)
                yield key.parent, column_of(source, key.columns[0]), None


def counted_when(total: exp.Expr) -> exp.Expr | None:
    """The condition under which an aggregate counts a row; None if it does not count rows."""
    inner = bare(total.this) if total.this else exp.Star()
    branch = inner.args["ifs"][0] if isinstance(inner, exp.Case) and len(inner.args["ifs"]) == 1 else inner
    if isinstance(branch, exp.If) and not (isinstance(inner, exp.Case) and inner.this):
        return (
            branch.this
            if isinstance(total, exp.Count) or (isinstance(total, exp.Sum) and branch.args["true"].name == "1")
            else None
        )
    if isinstance(total, exp.Count):
        return exp.true()
    return inner if isinstance(total, exp.Sum) and isinstance(inner, exp.Predicate | exp.Connector) else None


def _count_once(only: list[exp.Expr] | None, key: exp.Column, select: exp.Expr) -> None:
    for total in _totals(select):
        if (when := counted_when(total)) is not None and (only is None or total in only):
            counted = key.copy() if isinstance(when, exp.Boolean) else exp.case().when(when, key.copy())
            total.replace(exp.Count(this=exp.Distinct(expressions=[counted])))


def _totals(select: exp.Expr) -> list[exp.Expr]:
    found = own(select, exp.Count, exp.Sum, exp.Avg)
    return [node for node in found if not node.find(exp.Distinct) and not isinstance(node.parent, exp.Window)]


def _join(table: exp.Table, condition: exp.Expr, select: exp.Select) -> None:
    select.join(table.copy(), on=condition.copy(), copy=False)


def _group_by_outputs(select: exp.Select) -> None:
    select.group_by(*(output.unalias().copy() for output in select.expressions), copy=False)


def _left_join(join: exp.Expr) -> None:
    join.set("kind", None)
    join.set("side", "LEFT")
