"""The DataFrame that result tables come as."""

import pandas as pd

_ROWS_SHOWN = 200


class Table(pd.DataFrame):
    """A notebook shows every column of it, and a figure that is missing as a blank."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def _repr_html_(self) -> str:
        return self.to_html(na_rep="", float_format="{:g}".format, max_rows=_ROWS_SHOWN, border=0)
