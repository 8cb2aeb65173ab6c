"""The base of our widgets: HTML rendered in Python, and clicks that come back as method calls.

In a template, `data-action="name"` on a button or a field calls `on_name` with the element's `data-argument`. What is
typed in an element with a `name` reaches `drafts` and `_take` soon after, and always before the next action. So Python
holds all that is on the screen, and a reloaded page is drawn from it. An argument or a field's name says which step,
example or row it was drawn for, never only its place, since the screen may change before a click arrives.
"""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from markupsafe import Markup

from workbench.display.rendering import render, stylesheet
from workbench.errors import InputError
from workbench.runs.runner import Progress
from workbench.widgets.background import LOCK, MAIN, Background, Busy, in_words

STATIC = Path(__file__).parent / "static"
_SECONDS_BETWEEN_REDRAWS = 0.5

Fields = Mapping[str, str]


def script(*names: str) -> str:
    """The shared scripts, then those that add to their `extensions`."""
    return _static("patch.js", "panel.js", "editor.js", "trees.js", *names)


def _static(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


def whole_number(text: str, what: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise InputError(f"{what} is a whole number, 0 or more.")
    return int(text)


def typed_path(text: str) -> str:
    """Windows' "Copy as path" puts quotes around it."""
    return text.strip().strip("\"'")


def as_text(value: object) -> str:
    if not isinstance(value, str | None):
        raise InputError(f"Expected text, not {value!r:.80}.")
    return value or ""


class State(traitlets.TraitType[Any, Any]):
    """A trait that is drawn. `check` gives the value to keep, or raises."""

    def __init__(self, check: Callable[[Any], Any] = as_text, default: Any = "") -> None:
        super().__init__(default)
        self._check = check

    def validate(self, owner: object, value: Any) -> Any:
        return self._check(value)


def _styles() -> str:
    """Sheets are global to the page, so every widget brings them all.

    Nested in `:root`, they also outrank the theme that a drawn value brings later. Keyframes cannot be nested.
    """
    rules = stylesheet("trees.css", "inspector.css") + _static("parts.css", "studio.css", "explorer.css", "chat.css")
    return f"{_static('keyframes.css')}:root {{\n{rules}}}"


class Panel(anywidget.AnyWidget):
    """Drawn from its first `refresh` on, after each action and each change of a State.

    One that is given a `screen` is a part of that, which draws it and passes on its fields and clicks.
    """

    _esm = script()
    _css = _styles()

    html = traitlets.Unicode().tag(sync=True)
    # What streams travels alone, so that a token does not cost a whole page. It fills the `data-stream` elements.
    stream = traitlets.Dict().tag(sync=True)
    # For each view of the widget, the number of its last message that has been acted on.
    _seen = traitlets.Dict().tag(sync=True)

    def __init__(self, screen: "Panel | None" = None, **widget_options: Any) -> None:
        self._screen: Panel = screen or self
        self._panels: list[Panel] = []
        self._screen._panels.append(self)
        self._depth, self._is_built = 0, False
        self.background: Background = screen.background if screen else Background(self._changing, self._show_stream)
        self.drafts: dict[str, str] = screen.drafts if screen else {}
        super().__init__(**widget_options)
        self.on_msg(lambda _, message, buffers: self._receive(**message))

    def render(self) -> str:
        raise NotImplementedError

    def act(self, action: str = "", argument: str = "", fields: Fields | None = None) -> None:
        """Do what typing `fields` and then a click do. An error is shown in the widget."""
        with self._changing():
            if fields:
                self.background.question = None  # it was about the fields as they were
            if action and action not in ("approve", "take_back"):
                self.background.clear()
            try:
                self.drafts.update(fields or {})
                for panel in self._panels if fields else ():
                    panel._take(fields or {})
                if action:
                    name = f"on_{action}"
                    getattr(next((each for each in self._panels if hasattr(each, name)), self), name)(argument)
            except Busy as error:
                self.background.refusal = str(error)
            except Exception as error:
                self.background.error = in_words(error)

    def refresh(self) -> None:
        with self._changing():
            self._is_built = True

    def open(self) -> None:
        if self._screen is self:  # a part needs no channel of its own to the page
            super().open()

    def close(self) -> None:
        if self._screen is self:
            self.background.stop()
        super().close()

    def on_stop(self, lane: str) -> None:
        if job := self.background.jobs.get(lane or MAIN):
            self.background.tell(f"Stopped. “{job.label}” was not finished.")
            self.background.stop(lane or MAIN)

    def on_approve(self, lane: str) -> None:
        asker = self.background.jobs.get(lane) if lane else self.background
        question = asker.question if asker else None
        self.background.clear()
        if question:
            question.then()

    def on_decline(self, lane: str) -> None:
        if lane:
            self.background.stop(lane)

    def on_take_back(self, argument: str) -> None:
        undo = self.background.undo
        self.background.clear()
        if undo:
            undo()

    def _take(self, fields: Fields) -> None:
        """Carry what was typed into traits."""

    def _publish(self) -> None:
        """Bring parts and side jobs up to date with the state, before it is drawn."""

    def _paced(self, show: Callable[[Progress], object]) -> Callable[[Progress], None]:
        """For a job's `on_progress`: the screen is redrawn with it, but not for every example."""
        last = 0.0

        def report(progress: Progress) -> None:
            nonlocal last
            if time.monotonic() - last > _SECONDS_BETWEEN_REDRAWS:
                with self._changing():
                    show(progress)
                last = time.monotonic()

        return report

    def _page(self, template: str, **values: Any) -> Markup:
        return Markup(
            render(template, id=self._screen.model_id, background=self.background, drafts=self.drafts, **values)
        )

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """The screen is drawn once, when the outermost change has ended."""
        screen = self._screen
        with LOCK:
            screen._depth += 1
            try:
                yield
            finally:
                if screen._depth == 1 and screen._is_built and screen.comm:
                    screen._draw()
                screen._depth -= 1

    def _draw(self) -> None:
        try:
            self._publish()
            html = self.render()
        except Exception as error:
            self.background.error = in_words(error)
            html = self._page("undrawn.html")
        with self.hold_sync():
            self.html = _sendable(html)
            self._show_stream()

    def _receive(self, view: str, number: int, **message: Any) -> None:
        with LOCK, self.hold_sync():
            self.act(**message)
            self._seen = {**self._seen, view: number}

    def _show_stream(self) -> None:
        with LOCK:
            self.stream = {
                f"{lane} {name}": _sendable(getattr(job, name))
                for lane, job in self.background.shown.items()
                for name in ("waited", "notice", "text", "thought")
            }

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(type(self), name, None), State):
            with self._changing():
                super().__setattr__(name, value)
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: run this cell in JupyterLab to use it>"


class Part(Panel):
    """A control with a `value`. A screen places its `_markup`; alone, it also shows its own messages."""

    def render(self) -> str:
        return self._page("part.html", markup=self._markup())

    def _markup(self) -> Markup:
        raise NotImplementedError


def _sendable(text: str) -> str:
    """A lone surrogate, which a pasted question can hold, cannot be sent to the browser."""
    return text.encode(errors="replace").decode()
