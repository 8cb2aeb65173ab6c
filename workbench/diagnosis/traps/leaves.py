"""Tables that a SELECT can lose without its other tables falling apart."""

from collections.abc import Iterator
from itertools import pairwise

from sqlglot import exp

from workbench.sql.clauses import conjuncts, join_conditions
from workbench.sql.columns import Names, source_of, sources


def leaves(tree: exp.Expr, names: Names) -> Iterator[exp.Table]:
    """Those that are linked to at most one other table, or by one column."""
    for select in tree.find_all(exp.Select):
        if not any(join.args.get("using") or join.method for join in select.args.get("joins") or []):
            for source in (each for each in sources(select) if isinstance(each, exp.Table)):
                columns = [column for link in _links(source, names) for column in link.find_all(exp.Column)]
                keys = {column.name.lower() for column in columns if source_of(column, names) is source}
                if len(keys) == 1 or len({id(source_of(column, names)) for column in columns}) <= 2:
                    yield source


def idle_leaves(tree: exp.Expr, names: Names) -> Iterator[exp.Table]:
    """Those of which nothing is shown or tested, so that they can only drop or repeat rows."""
    for source in leaves(tree, names):
        select, links = source.parent_select, _links(source, names)
        in_links = {id(column) for link in links if not link.find(exp.Literal) for column in link.find_all(exp.Column)}
        uses = (column for column in tree.find_all(exp.Column) if source_of(column, names) is source)
        if links and select and not select.is_star and all(id(column) in in_links for column in uses):
            yield source


def unjoin(source: exp.Expr, names: Names) -> None:
    """Take a leaf out of its FROM clause. Tables that met in it are linked to each other."""
    select, links = source.parent_select, _links(source, names)
    assert select is not None
    met = [column for link in links for column in link.find_all(exp.Column) if source_of(column, names) is not source]
    partners = {id(source_of(column, names)): column for column in met}.values()
    loose: list[exp.Expr] = [one.eq(other) for one, other in pairwise(partners)]
    joins = []
    for join in select.args.get("joins") or []:
        kept = [part for part in conjuncts(join.args.get("on")) if not any(part is link for link in links)]
        if join.this is source or (isinstance(source.parent, exp.From) and join.index == 0):
            loose += kept
        else:
            join.set("on", exp.and_(*kept) if kept else loose.pop() if loose else None)
            joins.append(join)
    if isinstance(source.parent, exp.From):
        select.set("from_", exp.From(this=select.args["joins"][0].this) if select.args.get("joins") else None)
    select.set("joins", joins)
    select.where(*loose, copy=False)


def _links(source: exp.Expr, names: Names) -> list[exp.Expr]:
    parts = (part for on in join_conditions(source.parent_select or source) for part in conjuncts(on))
    return [part for part in parts if any(source_of(c, names) is source for c in part.find_all(exp.Column))]
