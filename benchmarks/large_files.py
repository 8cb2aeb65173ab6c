"""Opening 10 million rows of SQLite and a million of CSV, beside plain sqlite3 and pandas.

python benchmarks/large_files.py
"""

import os
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pandas as pd

import workbench as wb

ROWS = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
SELECT i AS id, 'city ' || (i % 900) AS city, date(2460000 + i % 700) AS day, i % 5000 / 4.0 AS amount FROM n"""


def timed(what: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    print(f"{what:<52}{time.perf_counter() - started:8.3f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        database, table = Path(home, "large.sqlite"), Path(home, "large.csv")
        with closing(sqlite3.connect(database)) as connection:
            connection.execute(f"CREATE TABLE sale AS {ROWS.format(10_000_000)}")
            pd.read_sql(ROWS.format(1_000_000), connection).to_csv(table, index=False)
        timed("10 million rows: wb.Database", lambda: wb.Database(database))
        timed(
            "  baseline: sqlite3 reads the schema",
            lambda: sqlite3.connect(database).execute("PRAGMA table_list").fetchall(),
        )
        timed("  the studio on it, imports included", lambda: wb.Studio(database))
        timed("A million rows of CSV: the first wb.Database", lambda: wb.Database(table))
        timed("  each later one", lambda: wb.Database(table))
        timed(
            "  baseline: read_csv and to_sql",
            lambda: pd.read_csv(table).to_sql("t", sqlite3.connect(Path(home, "plain"))),
        )


if __name__ == "__main__":
    main()
