"""A list of our methods and the user's own."""

from collections.abc import Iterable
from typing import Any

import traitlets
from markupsafe import Markup

from workbench.functions import latest
from workbench.methods import METHODS
from workbench.methods.options import DEFAULT_METHOD, Options
from workbench.methods.task import Method
from workbench.widgets.panel import Fields, Part, State


def as_method(method: Method | str) -> Method | str:
    Options(method)
    return method


class MethodPicker(Part):
    """`value` is the chosen method, as `wb.ask` takes it: a name, or a function of your own.

    The list holds our methods, then `methods`, and any function that `value` is set to.
    """

    value = State(as_method, DEFAULT_METHOD)

    def __init__(
        self, value: Method | str = DEFAULT_METHOD, methods: Iterable[Method | str] = (), **options: Any
    ) -> None:
        super().__init__(**options)
        self._offered: dict[str, Method | str] = {}
        self._titles: dict[str, str] = {}
        for method in (*METHODS, *methods):
            self._offer(method)
        self.value = value
        self.refresh()

    @traitlets.observe("value")
    def _offer_value(self, change: object) -> None:
        self._offer(self.value)

    def _offer(self, method: Method | str) -> str:
        """Gives its key. A function that has been defined again takes the place of its earlier self."""
        if keys := [key for key, each in self._offered.items() if each is method or each == method]:
            return keys[0]
        options = Options(method)
        key, title = options.name, options.title
        if key == "lambda":
            key = title = f"lambda {sum(each.startswith('lambda ') for each in self._offered) + 1}"
        self._offered[key], self._titles[key] = key if options.is_ours else method, title
        return key

    @property
    def _title(self) -> str:
        return self._titles[self._offer(self.value)]

    def _follow_definitions(self) -> None:
        """A function's cell may have been run again since it was offered."""
        self._offered = {key: latest(method) for key, method in self._offered.items()}
        self.value = latest(self.value)

    def _take(self, fields: Fields) -> None:
        if "method" in fields:
            self.value = self._offered[fields["method"]]

    def _markup(self) -> Markup:
        return self._page("method_picker.html", chosen=self._offer(self.value), titles=self._titles)
