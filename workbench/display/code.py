"""Python that opens a data set or a database, for "Copy as Python"."""

from workbench.database import Database
from workbench.datasets import Dataset
from workbench.datasets.catalog import is_bundled


def loading_code(data: Dataset) -> str:
    given = f", db={opening_code(data.given_db)}" if data.given_db else ""
    given += "".join(f", {name}={value!r}" for name, value in data.reading.items())
    return f"wb.load_dataset({data.name if is_bundled(data.name) else str(data.path)!r}, {data.split!r}{given})"


def opening_code(db: Database) -> str:
    return f"wb.Database({', '.join([repr(db.source), *(f'{name}={value!r}' for name, value in db.reading.items())])})"
