"""Asking one question with every method, side by side."""

from workbench.methods.answer import checked_text
from workbench.widgets.state.trials import try_sql
from workbench.widgets.state.work import Compared, methods_to_compare
from workbench.widgets.studio.workspace import Section


class Comparison(Section):
    def on_compare(self, argument: str) -> None:
        studio, work = self.studio, self.studio.work
        checked_text(studio.latest_asking().question, "The question")
        askings = list(map(studio.asking, methods_to_compare(studio.methods._offered.values(), studio.method)))

        def show(compared: list[Compared]) -> None:
            work.compared, work.compared_results, studio.tab = compared, (), "Methods"

        sends = list(dict.fromkeys(kind for asking in askings for kind in asking.sends))
        studio.call_model(
            "Comparing the methods", lambda watch: [Compared.ask(each, watch) for each in askings], show, sends
        )

    def on_open_compared(self, argument: str) -> None:
        asking, version, _ = self.studio.work.compared[int(argument)]
        self.studio.method, self.studio.tab = asking.options.method, "Result"
        self.studio.add_version(version)

    def on_run_compared(self, argument: str) -> None:
        work, db, compared = self.studio.work, self.studio.db, self.studio.work.compared
        golds = self.studio.golds(compared[0].asking.question)
        self.background.start(
            "Running",
            lambda watch: [try_sql(db, each.version.sql, watch, golds) for each in compared],
            lambda trials: setattr(work, "compared_results", trials if work.compared is compared else ()),
            lane="query",
        )
