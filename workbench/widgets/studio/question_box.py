"""The question: typing it, choosing a sample, and asking."""

from contextlib import suppress
from dataclasses import replace

from workbench.errors import WorkbenchError
from workbench.methods.prefill import prefill
from workbench.models import Watch
from workbench.widgets.panel import Fields
from workbench.widgets.state.asking import Asking, keywords_of
from workbench.widgets.state.versions import Version
from workbench.widgets.studio.workspace import Section


class QuestionBox(Section):
    _prefilled: Asking | None = None

    def on_sample(self, argument: str) -> None:
        studio = self.studio
        typed = studio.question, studio.evidence
        for sample in studio.shelf.samples(studio.db_key):
            if sample.question == self.drafts["sample"]:
                if studio.is_question_unsaved:
                    self.background.tell("The sample has replaced your question.", lambda: studio.set_question(*typed))
                studio.set_question(sample.question, sample.evidence)

    def on_ask(self, how: str) -> None:
        asking = self.studio.latest_asking()

        def answer(watch: Watch) -> Version:
            return Version.of(asking.answer(watch.afresh(how == "afresh")), asking)

        def ask() -> None:
            self.studio.make_version("Asking", asking, answer)

        if self.studio.version.is_undone_by_asking(asking.question):
            text = "Ask starts from the question alone, so the model's own steps would come back."
            self.background.ask("You have edited the steps.", text, "Ask anyway", "Keep my steps", ask)
        else:
            ask()

    def _take(self, fields: Fields) -> None:
        studio = self.studio
        studio.set_question(fields.get("question", studio.question), fields.get("evidence", studio.evidence))
        if "question" in fields and not self.background.shown and studio.is_question_unsaved:
            with suppress(WorkbenchError):  # Ask says what is wrong
                self._prefill(replace(studio.asking(), question="", evidence=""))

    def _prefill(self, asking: Asking) -> None:
        """A local model reads the demonstrations and the schema while the user is still typing."""
        if asking != self._prefilled and asking.options.is_ours:
            self._prefilled, keywords = asking, keywords_of(asking.options)
            self.background.start(
                "",
                lambda watch: prefill(asking.db, model=asking.model, watch=watch, **keywords),
                lane="prefill",
                aside=True,
            )
