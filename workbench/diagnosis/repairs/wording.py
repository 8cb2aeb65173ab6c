"""An edit in words."""

from sqlglot import exp

from workbench.diagnosis import causes
from workbench.diagnosis.repairs.binding import readable
from workbench.diagnosis.repairs.edits import Edit
from workbench.diagnosis.repairs.pairing import Pairing
from workbench.sql.clauses import bare, join_conditions
from workbench.sql.columns import Names, pair_of, source_of
from workbench.sql.parse import render


def in_words(edit: Edit) -> str:
    if edit.wording:
        return edit.wording
    parts = [edit.before, edit.after]
    if all(part is not None and isinstance(part.parent, exp.AggFunc) for part in parts):
        parts = [part and part.parent for part in parts]  # "COUNT(*)" says more than "*"
    before, after = (None if part is None else readable(part) for part in parts)
    noun = {causes.MISSING_OUTPUT: "the output ", causes.EXTRA_OUTPUT: "the output "}.get(edit.cause, "")
    noun = "the condition " if edit.cause in (causes.MISSING_CONDITION, causes.EXTRA_CONDITION) else noun
    named = edit.target.find_ancestor(exp.CTE)
    place = (
        f" in {named.alias}" if named else " in the subquery" if before is None and edit.target.parent_select else ""
    )
    if before is None or after is None:
        return f"Add {noun}{after}{place}." if before is None else f"Remove {noun}{before}{place}."
    if before == after:  # one name in two tables
        before, after = (render(part) if part is not None else "" for part in parts)
    return f"Replace {before} with {after}{place}."


def new_operator(own: exp.Expr, gold: exp.Expr) -> str:
    if isinstance(own, exp.Func) and not isinstance(own, exp.Binary):
        return f"Replace {readable(own)} with {readable(gold)}."
    before, after = (render(type(node)(this=exp.Star(), expression=exp.Star()))[2:-2] for node in (own, gold))
    return f"Replace {before} with {after} in {readable(own)}."


def new_tables(
    own: exp.Select, gold: exp.Select, tables: Pairing, joins: Pairing, schema: Names
) -> tuple[str, str, str]:
    """The cause, the words and the reason for taking over the gold's FROM clause."""
    gone, come = (
        [*(pair[0] for pair in tables.pairs), *tables.extra],
        [*(pair[1] for pair in tables.pairs), *tables.missing],
    )
    old, new = (" and ".join(map(_source, each)) for each in (gone, come))
    wanted = [*(pair[1] for pair in joins.pairs), *joins.missing]
    on = f", on {' AND '.join(map(readable, wanted))}" if wanted else ""
    wrong = [
        condition
        for condition in (*(pair[0] for pair in joins.pairs), *joins.extra)
        if not any(source_of(column, schema) is source for column in condition.find_all(exp.Column) for source in gone)
    ]
    reasons = [_needed_for(source, gold, schema) for source in come if isinstance(source, exp.Table)]
    reasons += [f"{readable(condition)} is not how the gold query links these tables." for condition in wrong]
    if _joins(gold).count("LEFT JOIN") != _joins(own).count("LEFT JOIN"):
        reasons.append("An inner join drops the rows that have no match, and a LEFT JOIN keeps them.")
    if old and new:
        return causes.WRONG_TABLE, f"Read {new} in place of {old}{on}.", " ".join(reasons)
    if not own.args.get("from_"):
        return causes.MISSING_JOIN, f"Read {new}{on}.", "The SELECT has no FROM."
    if new:
        return causes.MISSING_JOIN, f"Join {new}{on}.", " ".join(reasons)
    if old:
        why = f"The gold query does without {old}. A needless join drops or repeats rows."
        return causes.EXTRA_JOIN, f"Do not join {old}{on.replace(', on', ', and join on')}.", " ".join([why, *reasons])
    return causes.WRONG_JOIN, f"Use {_joins(gold)} in place of {_joins(own)}.", " ".join(reasons)


def _needed_for(source: exp.Expr, gold: exp.Select, schema: Names) -> str:
    columns = (c for c in gold.find_all(exp.Column) if source_of(c, schema) is source and not c.find_ancestor(exp.Join))
    if names := dict.fromkeys(pair[1] for column in columns if (pair := pair_of(column, schema))):
        return f"The gold query takes {', '.join(names)} from {source.name}."
    return f"The gold query goes through {source.name}, which decides which rows count."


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
