"""A trace in a widget, where a prompt that was cut short can be shown in full."""

from collections.abc import Mapping

from markupsafe import Markup

from workbench.methods.trace import Trace
from workbench.widgets.panel import Panel


class TraceViewer(Panel):
    def __init__(self, screen: Panel) -> None:
        super().__init__(screen)
        self._trace = Trace()
        self._whole: set[int] = set()

    def on_whole_prompt(self, place: str) -> None:
        self._whole.add(int(place))

    def _markup(
        self, trace: Trace, sql: str | None, labels: Mapping[str, str] | None = None, editor: Panel | None = None
    ) -> Markup:
        """`editor` is the studio's, which adds its controls."""
        if trace is not self._trace:
            self._trace, self._whole = trace, set()
        return self._page(
            "trace_viewer.html", trace=trace, sql=sql, labels=labels or {}, whole=self._whole, editor=editor
        )
