"""The one way that widgets do slow work: on a thread, stoppable, and never at the cost of work that is under way."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from workbench.errors import Stopped, WorkbenchError
from workbench.functions import users_traceback
from workbench.models import Watch

T = TypeVar("T")

# Held around every action and callback. All widgets share it, since linked ones change each other.
LOCK = threading.RLock()
_ENDED = threading.Condition(LOCK)
MAIN = "main"
# Jupyter drops messages that come too fast, so tokens travel in batches.
_SECONDS_BETWEEN_UPDATES = 0.08
_CHARACTERS_STREAMED = 8_000


class Busy(WorkbenchError):
    """An action that has to wait for another."""


@dataclass(frozen=True)
class Question:
    """What the user is asked before something is lost, sent or started."""

    title: str
    text: str
    yes: str
    no: str
    then: Callable[[], object]
    message: str = ""  # what would be sent
    kinds: Sequence[str] = ()  # of the data that later messages may hold


@dataclass(eq=False)
class Job:
    label: str
    gives_way: bool
    aside: bool
    undone: Callable[[], object]
    stop: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.monotonic)
    notice: str = ""
    text: str = ""
    thought: str = ""
    question: Question | None = None

    @property
    def waited(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        if minutes:
            return f"{minutes} min {seconds} s"
        return f"{seconds} s" if seconds else ""


class Background:
    """A screen's jobs, one to a lane, and what the screen has to tell or ask the user.

    The screen is redrawn at the end of `changing`. `on_text` is called several times a second while a job runs.
    """

    def __init__(self, changing: Callable[[], AbstractContextManager[None]], on_text: Callable[[], None]) -> None:
        self.jobs: dict[str, Job] = {}
        self.allowed: set[tuple[str, str]] = set()
        self.place = ""  # where the screen shows progress and messages, if not in its usual place
        self._changing, self._on_text = changing, on_text
        self.clear()

    def clear(self) -> None:
        """Forget what the last action said."""
        self.error = self.refusal = self.notice = ""
        self.undo: Callable[[], object] | None = None
        self.question: Question | None = None
        if MAIN not in self.jobs:
            self.place = ""

    @property
    def shown(self) -> dict[str, Job]:
        return {lane: job for lane, job in self.jobs.items() if not job.aside}

    def tell(self, notice: str, undo: Callable[[], object] | None = None) -> None:
        self.notice, self.undo = notice, undo

    def ask(self, title: str, text: str, yes: str, no: str, then: Callable[[], object]) -> None:
        self.question = Question(title, text, yes, no, then)

    def require_idle(self, lane: str = MAIN) -> None:
        if (job := self.jobs.get(lane)) and not job.gives_way:
            remedy = "Answer its question first" if job.question else "Wait for it, or press Stop"
            raise Busy(f"Not done, because “{job.label}” is still under way. {remedy}.")

    def start(
        self,
        label: str,
        work: Callable[[Watch], T],
        done: Callable[[T], Any] = lambda result: None,
        *,
        undone: Callable[[], object] = lambda: None,
        lane: str = MAIN,
        gives_way: bool = False,
        aside: bool = False,
        sends: Iterable[str] = (),
        why_live: str = "",
    ) -> None:
        """Run `work` on a thread, then `done` on its result, or `undone` if it fails or is stopped.

        A job in the same lane makes this one Busy, unless it `gives_way`. One that runs `aside` always does, and is
        neither shown nor waited for. `sends` names the kinds of data in its prompts: the user sees a message before a
        new kind goes to a server. The user is also asked before a download and, with `why_live`, before a live reply.
        """
        with LOCK:
            self.require_idle(lane)
            self._end(lane)
            job = self.jobs[lane] = Job(label, gives_way or aside, aside, undone)
        watch = self._watch(job, list(sends), why_live)
        threading.Thread(target=self._run, args=(lane, job, partial(work, watch), done), daemon=True).start()
        if not aside:
            threading.Thread(target=self._tick, args=(job,), daemon=True).start()

    def stop(self, lane: str = "") -> None:
        """End one lane's job, or all, at once. Work that cannot be interrupted, such as a download, ends unseen."""
        with LOCK:
            for each in [lane] if lane else list(self.jobs):
                self._end(each)

    def wait(self, timeout: float | None = None, lane: str = "") -> bool:
        """Until one lane is idle, or all that are shown."""

        with _ENDED:
            return _ENDED.wait_for(lambda: lane not in self.jobs if lane else not self.shown, timeout)

    def _end(self, lane: str, is_done: bool = False) -> None:
        if job := self.jobs.pop(lane, None):
            self.refusal = self.refusal if job.gives_way else ""
            _ENDED.notify_all()
            job.stop.set()
            if not is_done:
                job.undone()

    def _run(self, lane: str, job: Job, work: Callable[[], T], done: Callable[[T], Any]) -> None:
        failure = None
        try:
            result = work()
        except BaseException as error:  # a job that ended unheard would be shown as under way for ever
            failure = error
        with LOCK:
            if self.jobs.get(lane) is not job:
                return
            with self._changing():
                try:
                    self._end(lane, is_done=failure is None)
                    if failure is None:
                        done(result)
                except Exception as error:
                    failure = error
                if failure is not None and not job.aside and not isinstance(failure, Stopped):
                    self.error = in_words(failure)

    def _tick(self, job: Job) -> None:
        while not job.stop.wait(_SECONDS_BETWEEN_UPDATES):
            self._on_text()

    def _watch(self, job: Job, sends: list[str], why_live: str) -> Watch:
        def on_piece(name: str, piece: str) -> None:
            setattr(job, name, (getattr(job, name) + piece)[-_CHARACTERS_STREAMED:])
            job.notice = ""

        def on_send(address: str, message: str) -> None:
            kinds = sends or ["your text"]
            text = f"This message would go to {address}. Your part is at its end."
            wanted = {(address, kind) for kind in kinds}
            asked = partial(Question, "Nothing has been sent yet.", text, "Send it", "Do not send")
            self._allow(job, wanted, partial(asked, message=message, kinds=kinds))

        def on_live(download: str) -> None:
            reasons = list(filter(None, [why_live, download]))
            wanted = {("live", reason) for reason in reasons}
            asked = partial(Question, "The model would run live.", " ".join(reasons), "Run it live", "Not now")
            self._allow(job, wanted, asked)

        return Watch(
            on_text=partial(on_piece, "text"),
            on_thought=partial(on_piece, "thought"),
            on_notice=partial(setattr, job, "notice"),
            stop=job.stop,
            on_send=on_send,
            on_live=on_live,
        )

    def _allow(self, job: Job, wanted: set[tuple[str, str]], question: Callable[..., Question]) -> None:
        """Hold the job's thread until the user has allowed all that is wanted."""

        def allow() -> None:
            self.allowed |= wanted
            job.question, job.started = None, time.monotonic()

        while not wanted <= self.allowed:
            if not job.question:
                with self._changing():
                    if not job.question and not wanted <= self.allowed:
                        job.question = question(then=allow)
            if job.stop.wait(0.05):
                raise Stopped("Nothing was sent.")


def in_words(error: BaseException) -> str:
    if theirs := users_traceback(error):
        return theirs
    if isinstance(error, WorkbenchError | OSError):
        return str(error)
    logging.getLogger("workbench").error("A widget action failed", exc_info=error)
    return f"Something unexpected went wrong ({type(error).__name__}: {error})."
