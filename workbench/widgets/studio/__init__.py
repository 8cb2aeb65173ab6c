"""The studio: ask a question, see the reasoning, edit it, then run the SQL."""

from workbench.widgets.studio.screen import Studio

__all__ = ["Studio"]
