"""The ways in which a prompt shows a schema: API Docs, Create Table + Select 3, and M-Schema."""

from functools import lru_cache

from jinja2 import Template

from workbench.annotation.steps import single_line
from workbench.database import Database, Table
from workbench.errors import QueryError
from workbench.methods.templating import current
from workbench.sql.text import written_name

SCHEMA_FORMATS = {"api_docs": "API Docs", "create_table": "Create Table + Select 3", "m_schema": "M-Schema"}

_LONGEST_SHOWN_VALUE = 60
_ROWS_FOR_EXAMPLES = 100


def write_schema(db: Database, schema_format: str, lower_case: bool = False) -> str:
    # Rows can change while a database is open, so a format that shows them is written anew each time.
    return (_remembered if schema_format == "api_docs" else _written)(
        db, schema_format, lower_case, current(schema_format)
    )


def _written(db: Database, schema_format: str, lower_case: bool, template: Template) -> str:
    lower_case = lower_case and db.dialect.ignores_case
    if schema_format == "m_schema":
        return template.render(db=db, examples={table.name: _examples(db, table) for table in db.schema.tables})
    tables = [
        {
            "name": shown_name(written_name(table.name), lower_case),
            "columns": [shown_name(written_name(name), lower_case) for name in table.column_names],
            "definition": "\n".join(line.rstrip() for line in table.definition.splitlines() if line.strip()),
            "rows": _first_rows(db, table) if schema_format == "create_table" else [],
        }
        for table in db.schema.tables
    ]
    return template.render(tables=tables, dialect=db.dialect)


_remembered = lru_cache(maxsize=64)(_written)


def shown_name(name: str, lower_case: bool) -> str:
    # SQLite folds the case of ASCII letters only.
    return single_line(name.lower() if lower_case and name.isascii() else name)


def _first_rows(db: Database, table: Table, count: int = 3) -> list[list[str]]:
    try:
        rows = db.fetch(f"SELECT * FROM {written_name(table.name)} LIMIT {count}", timeout=2).rows
    except QueryError:
        return []  # a slow view or a huge value costs the prompt that table's rows, and no more
    return [[shown_value(value) for value in row] for row in rows]


def _examples(db: Database, table: Table) -> list[list[str]]:
    """For each column, up to three different values from the table's first rows."""
    rows = _first_rows(db, table, _ROWS_FOR_EXAMPLES)
    columns = ([row[at] for row in rows if row[at] not in ("NULL", "")] for at in range(len(table.columns)))
    return [list(dict.fromkeys(values))[:3] for values in columns]


def shown_value(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    text = "NULL" if value is None else single_line(str(value)).replace("\t", " ").replace("*/", "* /")
    return text if len(text) <= _LONGEST_SHOWN_VALUE else text[:_LONGEST_SHOWN_VALUE] + "..."
