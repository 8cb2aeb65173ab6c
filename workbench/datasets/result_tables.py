"""Results as CSV text. They pass through pandas both ways, as they do in Spider 2.0's evaluator.

>>> rows_of(as_csv(Rows(("name", "share"), [("Ana", "0.5"), ("Bo", None)])))
Rows(columns=('name', 'share'), rows=[('Ana', 0.5), ('Bo', None)])
"""

import io
from typing import TYPE_CHECKING

from workbench.database import Rows
from workbench.errors import QueryError

if TYPE_CHECKING:
    import pandas as pd


def as_csv(result: Rows) -> str:
    import pandas as pd

    return pd.DataFrame(result.rows, columns=list(result.columns)).to_csv(index=False, lineterminator="\r\n")


def frame_of(csv: str) -> "pd.DataFrame":
    import pandas as pd

    try:
        return pd.read_csv(io.StringIO(csv), low_memory=False)
    except ValueError as error:
        raise QueryError(f"The result cannot be read as CSV ({' '.join(str(error).split())}).") from None


def rows_of(csv: str) -> Rows:
    frame = frame_of(csv)
    values = frame.to_numpy(dtype=object, copy=True)
    values[frame.isna().to_numpy(dtype=bool)] = None
    return Rows(tuple(frame.columns), list(map(tuple, values.tolist())))
