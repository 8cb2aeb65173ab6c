"""The part of a small database that a student needs to see."""

from typing import Any

from sqlglot import exp

from workbench.course.exercises import Exercise
from workbench.course.typed import as_query
from workbench.sql.columns import columns_used, tables_used
from workbench.sql.parse import parse_or_none


def columns_read(exercise: Exercise, answer: Any) -> dict[str, list[str]]:
    """By table, the columns that the answer or a right query reads. Empty where that cannot be told."""
    schema, read = exercise.db.schema, dict[str, set[str]]()
    base_tables = {table.name.lower() for table in schema.tables if not table.is_view}
    for sql in (as_query(answer, exercise.db), exercise.target or exercise.solution, *exercise.also):
        if (tree := parse_or_none(sql, schema.names)) is None:
            return {}
        named = {table.name.lower() for table in tree.find_all(exp.Table)}
        if named - base_tables - {cte.alias.lower() for cte in tree.find_all(exp.CTE)}:
            return {}  # such as a view, whose rows come from tables that the query does not name
        # SELECT * and NATURAL JOIN read columns without naming them.
        has_star = any(select.is_star for select in tree.find_all(exp.Select))
        reads_all = has_star or any(join.method == "NATURAL" for join in tree.find_all(exp.Join))
        for name in tables_used(tree, schema.names):
            read.setdefault(name, set()).update(schema.names[name] if reads_all else ())
        for name, column in columns_used(tree, schema.names):
            read.setdefault(name, set()).add(column)
    # For count(*), one column shows how many rows there are.
    return {
        name: [column for column in schema.names[name] if column in columns] or schema.names[name][:1]
        for name, columns in read.items()
    }
