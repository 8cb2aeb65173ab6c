"""Keeping columns attached to their tables while parts move from one query to another with other aliases."""

from itertools import count

from sqlglot import exp

from workbench.sql.columns import Names, source_of, sources, spelling, table_of
from workbench.sql.parse import render
from workbench.sql.signature import origin, referent

_ORIGIN, _FROM_GOLD, _SHOWN_TABLE = "origin", "from_gold", "shown_table"


def note_origins(tree: exp.Expr, schema: Names, is_gold: bool) -> None:
    """Write on each column where it comes from. The note survives copying."""
    for column in tree.find_all(exp.Column):
        column.meta[_FROM_GOLD] = is_gold
        if source_of(column, schema) is not None:
            column.meta[_ORIGIN], column.meta[_SHOWN_TABLE] = origin(column, schema), _shown_table(column, schema)


def _shown_table(column: exp.Column, schema: Names) -> str | None:
    """Its table's name where there are several tables, and its alias where that table comes twice."""
    source, select = source_of(column, schema), column.parent_select
    assert source is not None and select is not None
    table, around = table_of(source, schema), [table_of(each, schema) for each in sources(select)]
    if table is None or around.count(table) > 1 or (source.parent_select is not select and table in around):
        return column.table or None
    return table if around[1:] or source.parent_select is not select else None


def spell_out_references(select: exp.Expr, schema: Names) -> None:
    """Put a SELECT's outputs themselves where its other clauses refer to them by alias or position."""
    for node in list(select.find_all(exp.Column, exp.Literal)):
        is_own = node.find_ancestor(exp.Select, exp.SetOperation) is select
        if is_own and (meant := referent(node, schema)) is not node:
            node.replace(meant.copy())


def rebind(tree: exp.Expr, schema: Names) -> None:
    """Qualify each column for the tables that are now around it."""
    for column in list(tree.find_all(exp.Column)):
        if _ORIGIN not in column.meta:
            continue
        source = _source_now(column, schema)
        if source is None:
            if (column.meta[_FROM_GOLD] and column.meta[_ORIGIN] is not None) or source_of(column, schema) is None:
                column.set("table", None)  # its table is gone; another may have a column of that name
            continue
        neighbours = sources(source.parent_select) if source.parent_select else []
        wants_one = (len(neighbours) > 1 or source.alias) if column.meta[_FROM_GOLD] else column.table
        if (
            wants_one
            or _offering(neighbours, column.name, schema) > 1
            or source.parent_select is not column.parent_select
        ):
            column.set("table", (source.args.get("alias") or source).this.copy())
        else:
            column.set("table", None)


def is_ambiguous(column: exp.Column, schema: Names) -> bool:
    select = column.parent_select
    return not column.table and select is not None and _offering(sources(select), column.name, schema) > 1


def adopt_from_clause(select: exp.Expr, gold: exp.Select, schema: Names) -> None:
    """Give a SELECT the gold's tables and joins, under its own aliases."""
    assert isinstance(select, exp.Select)
    own: dict[str, list[str]] = {}
    for source in sources(select):
        own.setdefault(table_of(source, schema) or "", []).append(source.alias)
    taken = {source.alias_or_name.lower() for source in select.root().find_all(exp.Table, exp.Subquery)}
    unused = (name for number in count(1) if (name := f"T{number}").lower() not in taken)
    uses_aliases = any(alias for aliases in own.values() for alias in aliases)
    copy = gold.copy()
    derived = {source.alias_or_name.lower() for source in sources(gold) if not table_of(source, schema)}
    select.set("from_", copy.args.get("from_"))
    select.set("joins", copy.args.get("joins"))
    tables = [(source, table) for source in sources(select) if (table := table_of(source, schema))]
    inherited = {id(source): own[table].pop(0) for source, table in tables if own.get(table)}
    # A table that takes another's place takes its alias too, so that the other clauses can stay as written.
    freed = (alias for aliases in own.values() for alias in aliases if alias and alias.lower() not in derived)
    named = set()
    for source, table in tables:
        alias = inherited.get(id(source))
        if alias is None:
            alias = next(freed, None) or (next(unused) if uses_aliases or table in named else "")
        source.set("alias", exp.TableAlias(this=exp.to_identifier(alias)) if alias else None)
        named.add(table)


def readable(node: exp.Expr) -> str:
    """A part of a query as text that stands by itself: table names in place of aliases, where a column needs one."""
    copy = node.copy()
    for column in list(copy.find_all(exp.Column)):
        if _SHOWN_TABLE in column.meta and column.parent_select is None:
            column.set("table", exp.to_identifier(column.meta[_SHOWN_TABLE]))
    holder = exp.Paren(this=copy)
    for negation in [each for each in copy.find_all(exp.Not) if isinstance(each.this, exp.Is)]:
        negation.replace(exp.Is(this=negation.this.this, expression=exp.Not(this=negation.this.expression)))
    for negation in [each for each in holder.find_all(exp.Not) if isinstance(each.this, exp.In | exp.Between)][::-1]:
        test = negation.this  # sqlglot would write `NOT x IN (...)`
        test.set("this", exp.var(f"{render(test.this)} NOT"))
        negation.replace(test)
    text = render(holder.this)
    return (
        f"({text})"
        if isinstance(node, exp.Select) and node.parent_select and not isinstance(node.parent, exp.SetOperation)
        else text
    )


def _offering(tables: list[exp.Expr], name: str, schema: Names) -> int:
    return sum(spelling(name, schema.get(table_of(table, schema) or "", ())) is not None for table in tables)


def _source_now(column: exp.Column, schema: Names) -> exp.Expr | None:
    if column.meta[_ORIGIN] is None:
        return None
    table, mention, outward = column.meta[_ORIGIN]
    scopes = []
    select = column.parent_select
    while select is not None:
        scopes.append(select)
        select = select.parent_select
    # A part of the gold's may land deeper or less deep than it stood.
    for scope in scopes[outward : outward + 1] + (scopes if column.meta[_FROM_GOLD] else []):
        if mentions := [source for source in sources(scope) if table_of(source, schema) == table]:
            return mentions[min(mention, len(mentions) - 1)]
    return None
