"""Using a widget without a browser: what typing and clicking send, and what the page then says."""

import re
import threading
from html import unescape

from tests.fakes import Scripted
from workbench.widgets.background import LOCK


def text_of(widget):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", getattr(widget, "panel", widget).html)).split())


def settle(widget, but=("survey",)):
    """Wait for every job, and for those that they start."""
    task = getattr(widget, "panel", widget).background
    while True:
        # Without the lock, no job would be seen between the end of one and the start of the next that it leads to.
        with LOCK:
            if not (lanes := [lane for lane in task.jobs if lane not in but]):
                return text_of(widget)
        assert task.wait(60, lanes[0])


def start(widget, action="", argument="", **fields):
    getattr(widget, "panel", widget).act(
        action, str(argument), {re.sub(r"_(?=\d)", "-", k): v for k, v in fields.items()}
    )
    return text_of(widget)


def do(widget, action="", argument="", **fields):
    start(widget, action, argument, **fields)
    return settle(widget)


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        threading.Event().wait(0.01)
    raise AssertionError("it never came")


def python_of(widget):
    return unescape(re.search(r'aria-label="Python">(.*?)</pre>', getattr(widget, "panel", widget).html, re.S)[1])


class Gated(Scripted):
    """Answers only while `gate` is set."""

    def __init__(self, *replies):
        super().__init__(*replies)
        self.gate, self.calls = threading.Event(), 0
        self.gate.set()

    def complete(self, request, watch):
        self.calls += 1
        assert self.gate.wait(60)
        return super().complete(request, watch)
