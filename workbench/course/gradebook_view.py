"""A gradebook, as the teacher reads it in a notebook."""

import re

import pandas as pd


class Gradebook(pd.DataFrame):
    """A notebook shows the marks as a grid, with each student's answers and feedback folded under the name."""

    @property
    def _constructor(self) -> "type[Gradebook]":
        return Gradebook

    def _repr_html_(self) -> str | None:
        from workbench.display.rendering import render

        numbers = [name.split()[1] for name in map(str, self.columns) if re.fullmatch(r"exercise \d+", name)]
        drawn = ["student", *(f"{what} {number}" for what in ("exercise", "answer", "feedback") for number in numbers)]
        is_whole = numbers and self.columns.is_unique and set(drawn) <= set(self.columns)
        if not is_whole or not self[[f"exercise {number}" for number in numbers]].isin([0, 1]).all(axis=None):
            return pd.DataFrame(self)._repr_html_()  # type: ignore[operator]
        others = [name for name in self.columns if name not in drawn]
        return render("gradebook.html", students=self.to_dict("records"), numbers=numbers, others=others)
