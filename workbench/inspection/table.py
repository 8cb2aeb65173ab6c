"""An inspection as a table, with a row for each example."""

import csv
import io
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workbench.files import write_text
from workbench.inspection.case import original_of
from workbench.runs.labels import Label

if TYPE_CHECKING:
    import pandas as pd

    from workbench.inspection.inspection import Inspection

COLUMNS = [
    *("index", "db_id", "hardness", "correct", "cause", "diagnosed_cause", "note", "explanation", "first_wrong_step"),
    *("doubts", "question", "gold", "prediction", "repaired_sql", "corrected_gold", "originally_correct", "rescored"),
    "lost_at",
]


def frame(inspection: "Inspection", indices: Iterable[int]) -> "pd.DataFrame":
    import pandas as pd

    rows = [_row(inspection, index) for index in indices]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"first_wrong_step": "Int64"})


def write_csv(inspection: "Inspection", indices: Iterable[int], path: str | os.PathLike[str]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for index in indices:
        writer.writerow({name: _inert(value) for name, value in _row(inspection, index).items()})
    write_text(path, "\ufeff" + text.getvalue())  # without the mark, Excel does not read UTF-8


def _row(inspection: "Inspection", index: int) -> dict[str, Any]:
    result, example, departure = inspection.result(index), inspection.example(index), inspection.departure(index)
    diagnosis, label = inspection.diagnosis(index), inspection.labels.get(index, Label())
    correct, original = inspection.is_correct(index), original_of(inspection, index)
    return {
        "index": index,
        "db_id": example.db_id,
        "hardness": result.details["hardness"],
        "correct": int(correct),
        "cause": label.cause or diagnosis.cause,
        "diagnosed_cause": diagnosis.cause,
        "note": label.note,
        "explanation": diagnosis.explanation,
        "first_wrong_step": None if departure is None or departure.step is None else departure.step + 1,
        "doubts": "; ".join(doubt.kind for doubt in inspection.doubts(index)),
        "question": example.question,
        "gold": inspection.dataset[index].sql,
        "prediction": result.prediction,
        "repaired_sql": diagnosis.repaired_sql,
        "corrected_gold": ";\n".join(example.golds) if original else "",
        "originally_correct": int(original.correct if original else correct),
        "rescored": _rescored(inspection) if original else "",
        "lost_at": loss.stage if (loss := inspection.loss(index)) else "",
    }


def _rescored(inspection: "Inspection") -> str:
    scores = inspection.corrections.scores.items()
    return "; ".join(f"{inspection.metric_titles[metric]}: {score}" for metric, score in scores)


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and (value.lstrip()[:1] in set("=+-@") or value[:1] in set("\t\r"))
    return f"'{value}" if is_formula else value
