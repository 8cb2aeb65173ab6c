"""The review of a caption set: each rater gives each query's kept captions a point of the paper's scale."""

import traitlets

from workbench.captioning.caption_sets import CaptionSet
from workbench.captioning.ratings import SCALE, agreement, known_as
from workbench.errors import InputError
from workbench.widgets.panel import Fields, Panel, State


class CaptionReview(Panel):
    """Rate each query's captions under the name in the trait `rater`. Agreement shows once that rater has finished."""

    rater = State()

    def __init__(self, captions: CaptionSet, rater: str = "") -> None:
        super().__init__()
        if not captions.run.results:
            raise InputError("The caption set has no captions to review yet.")
        self.captions, self._data = captions, captions.run.dataset()
        self._indices = [result.index for result in captions.run.results]
        self._place, self._has_ended_early = 0, False
        self.rater = rater
        self.refresh()

    def on_step(self, way: str) -> None:
        self._place = max(0, min(len(self._indices) - 1, self._place + int(way)))

    def on_rate(self, argument: str) -> None:
        index, label = argument.split(" ", 1)
        if not self._name:
            raise InputError("Enter your name first. Your labels are saved under it.")
        self.captions.rate(int(index), self._name, label)
        self._place, self._has_ended_early = self._indices.index(int(index)), False
        self.on_step("1")

    def on_finish(self, argument: str) -> None:
        self._has_ended_early = True

    def on_remove(self, rater: str) -> None:
        count = len(self.captions.ratings().get(rater, ()))
        text = f"Their {count} label{'s' * (count != 1)} would be deleted for good."
        self.background.ask(f"Remove {rater}?", text, "Remove", "Keep", lambda: self.captions.remove_rater(rater))

    def render(self) -> str:
        ratings, index = self.captions.ratings(), self._indices[self._place]
        own = ratings.get(self._name, {})
        has_finished = bool(own) and (self._has_ended_early or len(own) == len(self._indices))
        # Unless the user chooses otherwise, a rater with fewer labels does not shrink what the others share.
        covering = {name for name, theirs in ratings.items() if theirs.keys() >= (own.keys() or set(self._indices))}
        chosen = [name for name in ratings if self.drafts.get(f"counts {name}", name in covering)]
        counted = chosen if has_finished else [] if self._name else sorted(covering)
        return self._page(
            "review.html",
            **{"scale": SCALE, "place": self._place, "total": len(self._indices), "typed": self.rater},
            **{"rater": self._name, "own": own, "has_finished": has_finished, "counted": counted},
            raters={name: len(theirs) for name, theirs in ratings.items()},
            example=self._data[index],
            captions=self.captions.kept(index),
            agreement=agreement(ratings, counted),
        )

    @property
    def _name(self) -> str:
        return known_as(self.rater, self.captions.ratings())

    def _take(self, fields: Fields) -> None:
        self.rater = fields.get("rater", self.rater)

    @traitlets.observe("rater")
    def _begin(self, change: object) -> None:
        """A rater goes on at the first query that they have not labelled."""
        own = self.captions.ratings().get(self._name, {})
        self._place = next((place for place, index in enumerate(self._indices) if index not in own), 0)
        self._has_ended_early = False
