"""A database's sample questions, marked where the model would have to run, with the reason."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from markupsafe import Markup

from workbench.datasets import Example
from workbench.errors import WorkbenchError
from workbench.files import shipped
from workbench.models import Watch
from workbench.widgets.panel import Part
from workbench.widgets.parts.model_picker import RECORDED_MODELS
from workbench.widgets.state.asking import Asking, changed_keywords

_IN_WORDS = {
    "pool": "these demonstrations",
    "shots": "this number of demonstrations",
    "schema_format": "this schema format",
    "descriptions": "column descriptions",
    "switches": "these switches",
}


class SamplePicker(Part):
    _samples: Sequence[Example] = ()
    _checked: object = None
    _live: frozenset[str] = frozenset()
    _why = ""

    def follow(self, samples: Sequence[Example], model_name: str, asking: Callable[[], Asking], is_fresh: bool) -> None:
        """Find out, on the side, which samples have no reply at hand under these settings."""
        self._samples, every = samples, frozenset(sample.question for sample in samples)
        # Only a recorded model is loaded here: a name that is half typed would push the loaded one out of memory.
        if is_fresh or model_name.partition("@")[0] not in RECORDED_MODELS:
            why = "fresh replies are ticked" if is_fresh else "this model has no recorded replies"
            self._settle(None, every, why)
            return
        try:
            asked = replace(asking(), question="", evidence="")
        except WorkbenchError:  # Ask says what is wrong
            return
        if (asked, samples) == self._checked:
            return
        if not (asked.db.path and asked.db.path.is_relative_to(shipped("data").resolve())):
            self._settle((asked, samples), every, "replies are recorded only for the bundled databases")
        elif not asked.options.is_ours:  # a user's function is run only when they ask
            self._settle((asked, samples), every, "replies are recorded only for our methods")
        else:
            self._check(asked, samples)

    def forget(self) -> None:
        """A new reply may have been cached."""
        self._checked = None

    def _settle(self, checked: object, live: frozenset[str], why: str) -> None:
        self.background.stop("samples")
        self._checked, self._live, self._why = checked, live, why

    def _check(self, asked: Asking, samples: Sequence[Example]) -> None:
        def find(watch: Watch) -> frozenset[str]:
            each = (replace(asked, question=sample.question, evidence=sample.evidence) for sample in samples)
            return frozenset(asking.question for asking in each if not asking.is_at_hand(watch))

        changed = [_IN_WORDS.get(name, f"this {name}") for name in changed_keywords(asked.options)]
        why = f"no reply was recorded with {' and '.join(changed)}" if changed else "no reply was recorded"
        self._checked = asked, samples
        self.background.start("", find, lambda live: self._settle(self._checked, live, why), lane="samples", aside=True)

    def _markup(self, question: str = "") -> Markup:
        return self._page("sample_picker.html", samples=self._samples, live=self._live, question=question)

    @property
    def _note(self) -> str:
        return f"Samples marked “live” run the model: {self._why}." if self._live else ""
