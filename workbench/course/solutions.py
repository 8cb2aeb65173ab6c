"""A lesson's solutions, as the instructor reads them."""

from typing import Any

import pandas as pd

from workbench.course.markdown import as_written
from workbench.sql.text import with_line_breaks


class Solutions(pd.DataFrame):
    """A notebook shows it as text, since the tasks are Markdown and the queries too long for a table's cells."""

    def _repr_html_(self) -> None:
        return None

    def _repr_markdown_(self) -> str:
        return "\n\n---\n\n".join(
            f"**Exercise {number}.** {as_written(task)}\n\n{_as_typed(solution)}"
            + f"\n\nA common mistake:\n\n{_as_typed(mistake)}\n\nThe student is then told: *{as_written(feedback)}*"
            * bool(feedback)
            for number, task, solution, mistake, feedback in self.itertuples(name=None)
        )


def _as_typed(answer: Any) -> str:
    if isinstance(answer, list):
        steps = "".join(f"    ({question!r},\n     {columns!r}),\n" for question, columns in answer)
        return f"```python\n[\n{steps}]\n```"
    return f"```sql\n{with_line_breaks(str(answer))}\n```"
