"""HTML from the templates in `templates/`. Every value is escaped unless it was built here."""

import math
from heapq import nsmallest
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.sql import SqlLexer

from workbench.database import uploads
from workbench.datasets.descriptions import column_descriptions
from workbench.diagnosis.result_difference import MarkedResult
from workbench.display import trace_view
from workbench.display.differences import word_diff
from workbench.sql.text import qualified_name, with_line_breaks

_PACKAGE = Path(__file__).parents[1]
_ROWS_SHOWN = 30
_LONGEST_SHOWN_VALUE = 200
_LONGEST_HIGHLIGHTED_SQL = 20_000
_SQL = SqlLexer(stripnl=False, ensurenl=False)
_SPANS = HtmlFormatter(nowrap=True, classprefix="wb-sql-")


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def stylesheet(*names: str) -> str:
    """The shared sheets, then others of `static/`."""
    sheets = (_PACKAGE / "display/static" / name for name in ("theme.css", "trace.css", *names))
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


def highlighted(sql: str) -> Markup:
    if len(sql) > _LONGEST_HIGHLIGHTED_SQL:
        return Markup.escape(sql)
    return Markup(highlight(sql, _SQL, _SPANS).removesuffix("\n"))


def cell_text(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_SHOWN_VALUE else f"{text[:_LONGEST_SHOWN_VALUE]}…"


def shown_rows(marked: MarkedResult) -> list[int]:
    """Of a long result, the rows that differ come before those that agree."""
    positions = range(len(marked.result.rows))
    return sorted(nsmallest(_ROWS_SHOWN, positions, key=lambda position: position not in marked.marked_rows))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([_PACKAGE / "display/templates", _PACKAGE / "widgets/templates"]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(most_uploaded=uploads.MAX_BYTES, column_descriptions=column_descriptions)
_TEMPLATES.filters.update(
    highlighted=highlighted, cell_text=cell_text, probability=math.exp, with_line_breaks=with_line_breaks
)
_TEMPLATES.globals.update(
    shown_rows=shown_rows,
    trace_view=trace_view,
    word_diff=word_diff,
    unmarked=MarkedResult,
    qualified=lambda table, column: qualified_name(table, column) if table else column,
)
