"""Where the inspector shows progress, questions and errors."""

from collections.abc import Collection
from copy import copy

from markupsafe import Markup

from workbench.display.rendering import render
from workbench.widgets.background import Background
from workbench.widgets.inspector.section import Section

# These lanes show their progress in the summary line, so that the page does not jump. The first under way has it.
IN_SUMMARY = ("opening", "comparing", "exporting", "case", "survey")


class Messages:
    """Each section draws those that it caused. The rest, such as those of a hidden section, go to the top."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.owner: Section | None = None  # of the error or notice
        self._drawn: list[Section] = []

    def beside(self, section: Section) -> Markup:
        self._drawn.append(section)
        return self._status([section.lane], section is self.owner)

    def rest(self) -> Markup:
        """Call it last in each drawing."""
        drawn, self._drawn = self._drawn, []
        lanes = self._background.jobs.keys() - {section.lane for section in drawn}
        return self._status(lanes, self.owner not in drawn)

    def _status(self, lanes: Collection[str], has_message: bool) -> Markup:
        part = copy(self._background)
        part.jobs = {lane: job for lane, job in part.jobs.items() if lane in lanes}
        if not has_message:
            part.clear()
        return Markup(render("inspector_status.html", background=part, in_summary=IN_SUMMARY))
