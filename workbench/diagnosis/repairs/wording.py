"""An edit in words."""

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import readable
from workbench.diagnosis.repairs.edits import Edit
from workbench.sql.clauses import bare, join_conditions
from workbench.sql.parse import render

_INSIDE = " in the subquery"


def in_words(edit: Edit) -> str:
    texts = list(dict.fromkeys(map(_in_one_place, (edit, *edit.twins))))
    if edit.twins and not texts[1:]:
        return f"{texts[0].removesuffix('.').removesuffix(_INSIDE)}, in {len(edit.twins) + 1} places."
    return " ".join(texts)


def _in_one_place(edit: Edit) -> str:
    if edit.wording:
        return edit.wording
    parts = [edit.before, edit.after]
    if all(part is not None and isinstance(part.parent, exp.AggFunc) for part in parts):
        parts = [part and part.parent for part in parts]  # "COUNT(*)" says more than "*"
    before, after = (None if part is None else readable(part) for part in parts)
    noun = {causes.MISSING_OUTPUT: "the output ", causes.EXTRA_OUTPUT: "the output "}.get(edit.cause, "")
    noun = "the condition " if edit.cause in (causes.MISSING_CONDITION, causes.EXTRA_CONDITION) else noun
    named = edit.target.find_ancestor(exp.CTE)
    place = f" in {named.alias}" if named else _INSIDE if before is None and edit.target.parent_select else ""
    if before is None or after is None:
        return f"Add {noun}{after}{place}." if before is None else f"Remove {noun}{before}{place}."
    if before == after:  # one name in two tables
        before, after = (render(part) if part is not None else "" for part in parts)
    return f"Replace {before} with {after}{place}."


def new_operator(own: exp.Expr, gold: exp.Expr) -> str:
    if isinstance(own, exp.Func) and not isinstance(own, exp.Binary):
        return f"Replace {readable(own)} with {readable(gold)}."
    return f"Replace {operator(own)} with {operator(gold)} in {readable(own)}."


def operator(node: exp.Expr) -> str:
    return render(type(node)(this=exp.Star(), expression=exp.Star()))[2:-2] if isinstance(node, exp.Binary) else ""


def new_tables(
    own: exp.Select, gold: exp.Select, gone: list[exp.Expr], come: list[exp.Expr], links: list[exp.Expr]
) -> tuple[str, str]:
    """The cause and the words for taking over the gold's FROM clause."""
    old, new = (" and ".join(dict.fromkeys(map(_source, each))) for each in (gone, come))
    on = f", on {' AND '.join(map(readable, links))}" if links else ""
    if old and new:
        return causes.WRONG_TABLE, f"Read {new} in place of {old}{on}."
    if new:
        return causes.MISSING_JOIN, f"{'Join' if own.args.get('from_') else 'Read'} {new}{on}."
    if old:
        return causes.EXTRA_JOIN, f"Do not join {old}{on.replace(', on', ', and join on', 1)}."
    return causes.WRONG_JOIN, f"Use {_joins(gold)} in place of {_joins(own)}."


def direction(key: exp.Expr) -> str:
    descending, nulls_first = bool(key.args.get("desc")), bool(key.args.get("nulls_first"))
    nulls = "" if descending != nulls_first else f" with NULLs {'first' if nulls_first else 'last'}"
    return ("descending" if descending else "ascending") + nulls


def _source(source: exp.Expr) -> str:
    return source.name if isinstance(source, exp.Table) else readable(bare(source))


def _joins(select: exp.Select) -> str:
    kinds = dict.fromkeys(f"{join.method} {join.side} JOIN".strip() for join in select.args.get("joins") or [])
    on = " AND ".join(map(readable, join_conditions(select)))
    return f"{' and '.join(kinds)} {f'ON {on}' if on else 'with no ON'}"
