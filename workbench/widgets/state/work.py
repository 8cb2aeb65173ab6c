"""All that a user has made in the studio on one database."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.errors import Stopped
from workbench.methods.options import Options
from workbench.methods.task import Method
from workbench.models import Watch
from workbench.widgets.background import in_words
from workbench.widgets.state.asking import Asking
from workbench.widgets.state.trials import Trial
from workbench.widgets.state.versions import History, Version


class Compared(NamedTuple):
    """One method's answer, or its error."""

    asking: Asking
    version: Version = Version()
    error: str = ""

    @classmethod
    def ask(cls, asking: Asking, watch: Watch) -> "Compared":
        watch.on_text(f"[{asking.options.title}]\n")
        try:
            return cls(asking, Version.of(asking.answer(watch), asking))
        except Stopped:
            raise
        except Exception as error:
            return cls(asking, error=in_words(error))
        finally:
            watch.on_text("\n\n")


def methods_to_compare(offered: Iterable[Method | str], chosen: Method | str) -> list[Method | str]:
    """An agent runs queries and shows the model their rows, so it takes part only if it is the chosen method."""
    name = Options(chosen).name
    return [each for each in offered if not Options(each).about.sends_rows or Options(each).name == name]


@dataclass
class Work:
    history: History = field(default_factory=History)
    typed: tuple[str, str] = ("", "")  # the question and the evidence, while another database is on show
    result: Trial | None = None
    previews: dict[object, Trial] = field(default_factory=dict)  # by the answer's SQL and the steps up to the one shown
    labels: dict[object, dict[str, str]] = field(default_factory=dict)  # of candidates, by their question and its golds
    compared: Sequence[Compared] = ()
    compared_results: Sequence[Trial] = ()
