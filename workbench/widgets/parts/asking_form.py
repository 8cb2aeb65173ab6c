"""The studio's settings of `ask` other than the method and the model."""

from dataclasses import replace

from markupsafe import Markup

from workbench.database import Database
from workbench.datasets import Dataset
from workbench.methods.grounded.switches import MEANINGS, Switches
from workbench.methods.options import Options
from workbench.methods.schema_formats import SCHEMA_FORMATS
from workbench.methods.task import Method
from workbench.widgets.panel import Panel, Part, whole_number


class AskingForm(Part):
    """What has no field, such as the seed, stays as in the options that it was filled from."""

    def __init__(self, screen: Panel, options: Options) -> None:
        super().__init__(screen)
        self.fill(options)

    def fill(self, options: Options) -> None:
        self._given = options
        self.drafts.update(shots=str(options.shots), schema_format=options.schema_format, pool="on")
        self.drafts["descriptions"] = "on" if options.descriptions else ""
        for name, is_on in vars(Switches.of(options.switches)).items():
            self.drafts[f"switch-{name}"] = "on" if is_on else ""

    @property
    def pool(self) -> Dataset | None:
        return self._given.pool

    def offer_pool(self, pool: Dataset, is_ticked: bool) -> None:
        self._given, self.drafts["pool"] = replace(self._given, pool=pool), "on" if is_ticked else ""

    def options(self, method: Method | str) -> Options:
        chosen = Options(method)
        switched = {name: on for name, on in self._switches.items() if on != getattr(Switches, name)}
        return replace(
            self._given,
            method=method,
            shots=whole_number(self.drafts["shots"], "The number of demonstrations"),
            schema_format=self.drafts["schema_format"],
            pool=self.pool if self.drafts["pool"] else None,
            descriptions=bool(self.drafts["descriptions"]),
            switches=switched if switched and self._takes_switches(chosen) else None,
        )

    @property
    def _switches(self) -> dict[str, bool]:
        return {name: bool(self.drafts[f"switch-{name}"]) for name in vars(Switches())}

    def _takes_switches(self, chosen: Options) -> bool:
        """A user's method that was given some may pass them on to one of ours."""
        return chosen.about.has_switches or (not chosen.is_ours and bool(self._given.switches))

    def _markup(self) -> Markup:
        return self._page("asking_form.html", schema_formats=SCHEMA_FORMATS)

    def _boxes_markup(self, method: Method | str, db: Database, is_fresh: bool) -> Markup:
        switches = self._switches if self._takes_switches(Options(method)) else {}
        return self._page(
            "asking_boxes.html", switches=switches, meanings=MEANINGS, pool=self.pool, db=db, is_fresh=is_fresh
        )
