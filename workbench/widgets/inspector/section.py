"""The base of the inspector's parts. Each has one job, and shows its own questions and errors beside its controls."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from markupsafe import Markup

from workbench.errors import InputError
from workbench.inspection.case import Case
from workbench.inspection.inspection import Inspection
from workbench.models import Watch
from workbench.runs.runner import Progress
from workbench.widgets.panel import Panel

if TYPE_CHECKING:
    from workbench.widgets.inspector.panel import InspectorPanel

T = TypeVar("T")


class Section(Panel):
    lane = ""  # of its background jobs

    def __init__(self, screen: "InspectorPanel") -> None:
        super().__init__(screen)
        self.screen = screen

    @property
    def inspection(self) -> Inspection:
        if self.screen.inspection is None:
            raise InputError("Open a run first.")
        return self.screen.inspection

    @property
    def case(self) -> Case:
        if self.screen.case is None:
            raise InputError("Open an example first.")
        return self.screen.case

    def opened(self, is_same_run: bool) -> None:
        """Called when a run has been opened, or the same run under another metric."""

    def rescored(self) -> None:
        """Called when a gold query has been corrected or restored."""

    def markup(self) -> Markup:
        raise NotImplementedError

    def status(self) -> Markup:
        return self.screen.messages.beside(self)

    def start(self, label: str, work: Callable[[Watch], T], done: Callable[[T], object], **options: Any) -> None:
        """Start a job in this section's lane. If it fails, the error appears in this section."""

        def owned(watch: Watch) -> T:
            try:
                return work(watch)
            except Exception:
                if not watch.stop.is_set():
                    self.screen.messages.owner = self
                raise

        self.background.start(label, owned, done, lane=self.lane, **options)

    def tell(self, notice: str) -> None:
        self.background.clear()
        self.background.tell(notice)
        self.screen.messages.owner = self

    def as_notices(self, watch: Watch) -> Callable[[Progress], None]:
        return self._paced(lambda progress: watch.on_notice(f"{progress.done:,} of {progress.total:,}"))
