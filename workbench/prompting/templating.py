"""Prompt templates, which are the text files in `templates/`."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("workbench.prompting"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.txt").render(values)
