"""Marks for pairs of queries that are known, from how they are built, to mean the same or not.

python benchmarks/marking.py [DATABASE ...] [--pairs 200] [--seed 0]

Each pair is a common exercise, filled in with a database's own tables and values, and one way in which students solve
it or get it wrong. A wrong answer is filled in several ways, and one that gives the right rows on the real data is
preferred, since only those are hard to mark. Some right answers mean the same only without NULLs or repeated names,
so a right answer is used only where it gives the right rows. The bundled databases are always used.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path
from random import Random
from typing import Any

import pandas as pd

import workbench as wb
from workbench.database import Table
from workbench.sql.text import literal

TRIES = 12

# {t} is a table with the key {id}, a {name}, a number {x} and a category {c} that holds {a} and {b}. Its {fk} refers to
# the {pid} of the table {p}, which has a {pname} such as {pa}. {n} is a number near those of {x}, and {k} is small.
JOIN = "FROM {t} t JOIN {p} p ON t.{fk} = p.{pid}"
LEFT = "FROM {p} p LEFT JOIN {t} t ON t.{fk} = p.{pid}"
IN_A = "FROM {t} WHERE {c} = {a}"
NAMES = "SELECT {name} FROM {t}"
# Each solution, its right answers and its wrong ones.
EXERCISES = {
    NAMES + " WHERE {x} > {n}": (
        [
            NAMES + " WHERE NOT {x} <= {n}",
            "WITH big AS (SELECT * FROM {t} WHERE {n} < {x}) SELECT {name} FROM big;;",
            NAMES + " WHERE {id} NOT IN (SELECT {id} FROM {t} WHERE {x} <= {n})",
            NAMES + " WHERE {x} - {n} > 0 ORDER BY {name}",
        ],
        [
            NAMES + " WHERE {x} >= {n}",
            NAMES + " WHERE {x} > {n} LIMIT {many}",
            NAMES + " WHERE {x} > {n} AND {x} <= {top}",
            NAMES + " WHERE {x} > {n} + 1",
            NAMES + " WHERE {x} > {n} AND {c} <> {b}",
        ],
    ),
    NAMES + " WHERE ({c} = {a} OR {c} = {b}) AND {x} >= {n}": (
        [
            NAMES + " WHERE {c} IN ({a}, {b}) AND {x} >= {n}",
            NAMES + " WHERE {c} = {a} AND {x} >= {n} OR {c} = {b} AND {x} >= {n}",
            "SELECT {name} " + IN_A + " AND {x} >= {n} UNION ALL " + NAMES + " WHERE {c} = {b} AND {x} >= {n}",
            NAMES + " WHERE lower({c}) IN (lower({a}), lower({b})) AND NOT {x} < {n}",
        ],
        [
            NAMES + " WHERE {c} = {a} OR {c} = {b} AND {x} >= {n}",
            NAMES + " WHERE {c} = {a} AND {x} >= {n}",
            NAMES + " WHERE {c} IN ({a}, {b})",
            NAMES + " WHERE {c} IN ({a}, {b}) AND {x} > {n}",
        ],
    ),
    "SELECT t.{name} " + JOIN + " WHERE p.{pname} = {pa}": (
        [
            NAMES + " WHERE {fk} IN (SELECT {pid} FROM {p} WHERE {pname} = {pa})",
            NAMES + " WHERE {fk} = (SELECT {pid} FROM {p} WHERE {pname} = {pa})",
            "SELECT t.{name} FROM {p} p, {t} t WHERE p.{pid} = t.{fk} AND p.{pname} LIKE {pa}",
            NAMES + " t WHERE EXISTS (SELECT 1 FROM {p} p WHERE p.{pid} = t.{fk} AND p.{pname} = {pa})",
        ],
        [
            NAMES + " WHERE {fk} = {pa_id}",
            "SELECT t.{name} " + JOIN + " WHERE p.{pid} = {pa_id}",
            "SELECT t.{name} FROM {t} t JOIN {p} p ON t.{id} = p.{pid} WHERE p.{pname} = {pa}",
            "SELECT t.{name} " + JOIN + " WHERE p.{pname} = {pa} LIMIT {many}",
        ],
    ),
    "SELECT count(*) " + JOIN + " WHERE p.{pname} = {pa}": (
        [
            "SELECT count(t.{id}) " + JOIN + " WHERE p.{pname} = {pa} GROUP BY p.{pname}",
            "SELECT count(*) " + JOIN + " GROUP BY p.{pid} HAVING p.{pname} = {pa}",
            "SELECT sum(CASE WHEN p.{pname} = {pa} THEN 1 ELSE 0 END) " + JOIN,
            "SELECT count(DISTINCT t.{id}) " + LEFT + " WHERE p.{pname} = {pa}",
        ],
        [
            "SELECT count(*) " + LEFT + " WHERE p.{pname} = {pa}",
            "SELECT count(DISTINCT t.{x}) " + JOIN + " WHERE p.{pname} = {pa}",
            "SELECT count(*) FROM {t} WHERE {fk} = {pa_id}",
        ],
    ),
    "SELECT p.{pname}, count(t.{id}) " + LEFT + " GROUP BY p.{pid}": (
        [
            "SELECT {pname}, (SELECT count(*) FROM {t} t WHERE t.{fk} = p.{pid}) FROM {p} p",
            "SELECT count(t.{fk}) AS n, p.{pname} " + LEFT + " GROUP BY p.{pname} ORDER BY n DESC",
            "SELECT {pname}, coalesce(n, 0) FROM {p} p LEFT JOIN (SELECT {fk} AS k, count(*) AS n FROM {t} "
            "GROUP BY {fk}) g ON g.k = p.{pid}",
        ],
        [
            "SELECT p.{pname}, count(*) " + LEFT + " GROUP BY p.{pid}",
            "SELECT p.{pname}, count(*) " + JOIN + " GROUP BY p.{pid}",
            "SELECT p.{pname}, count(DISTINCT t.{x}) " + LEFT + " GROUP BY p.{pid}",
        ],
    ),
    "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} HAVING count(*) > {k}": (
        [
            "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid}, p.{pname} HAVING count(t.{id}) >= {k} + 1",
            "SELECT {pname} FROM {p} WHERE {pid} IN (SELECT {fk} FROM {t} GROUP BY {fk} HAVING count(*) > {k})",
            "SELECT {pname} FROM {p} p WHERE (SELECT count(*) FROM {t} t WHERE t.{fk} = p.{pid}) > {k}",
        ],
        [
            "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} HAVING count(*) >= {k}",
            "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} HAVING count(*) = {k} + 1",
            "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} HAVING count(DISTINCT t.{x}) > {k}",
        ],
    ),
    "SELECT {pname} FROM {p} WHERE {pid} NOT IN (SELECT {fk} " + IN_A + ")": (
        [
            "SELECT p.{pname} " + LEFT + " AND t.{c} = {a} WHERE t.{id} IS NULL",
            "SELECT {pname} FROM {p} p WHERE NOT EXISTS (SELECT * FROM {t} t WHERE t.{fk} = p.{pid} AND t.{c} = {a})",
            "SELECT {pname} FROM {p} EXCEPT SELECT p.{pname} " + JOIN + " WHERE t.{c} = {a}",
        ],
        [
            "SELECT DISTINCT p.{pname} " + JOIN + " WHERE t.{c} <> {a}",
            "SELECT DISTINCT p.{pname} " + LEFT + " WHERE t.{c} <> {a} OR t.{id} IS NULL",
        ],
    ),
    "SELECT max({x}) " + IN_A: (
        [
            "SELECT {x} " + IN_A + " ORDER BY {x} DESC LIMIT 1",
            "SELECT max(CASE WHEN {c} = {a} THEN {x} END) FROM {t}",
            "SELECT max({x}) FROM {t} GROUP BY {c} HAVING {c} = {a}",
            "SELECT DISTINCT {x} " + IN_A + " AND {x} = (SELECT max({x}) " + IN_A + ")",
        ],
        ["SELECT max({x}) FROM {t}", "SELECT {x} " + IN_A + " LIMIT 1", "SELECT avg({x}) " + IN_A],
    ),
    "SELECT sum({x}) " + IN_A: (
        [
            "SELECT coalesce(sum({x}), 0) " + IN_A,
            "SELECT sum(CASE WHEN {c} = {a} THEN {x} ELSE 0 END) FROM {t}",
            "SELECT s FROM (SELECT {c}, sum({x}) AS s FROM {t} GROUP BY {c}) g WHERE {c} = {a}",
        ],
        ["SELECT sum(DISTINCT {x}) " + IN_A, "SELECT sum({x}) " + IN_A + " AND {x} < {top} + 1"],
    ),
    "SELECT {c}, count(*) FROM {t} GROUP BY {c} ORDER BY {c}": (
        [
            "SELECT {c}, count({id}) AS n FROM {t} GROUP BY 1 ORDER BY 1 ASC",
            "SELECT DISTINCT {c}, count(*) OVER (PARTITION BY {c}) FROM {t} ORDER BY {c}",
        ],
        [
            "SELECT {c}, count(*) FROM {t} GROUP BY {c}",
            "SELECT {c}, count(*) FROM {t} GROUP BY {c} ORDER BY {c} LIMIT {many}",
            "SELECT {c}, count(DISTINCT {fk}) FROM {t} GROUP BY {c} ORDER BY {c}",
        ],
    ),
    NAMES + " ORDER BY {x} DESC, {id} LIMIT {k}": (
        [
            NAMES + " ORDER BY -{x}, {id} ASC LIMIT {k} OFFSET 0",
            "SELECT {name} FROM (SELECT {name}, row_number() OVER (ORDER BY {x} DESC, {id}) AS r FROM {t}) w "
            "WHERE r <= {k} ORDER BY r",
        ],
        [
            NAMES + " ORDER BY {x}, {id} LIMIT {k}",
            NAMES + " ORDER BY {x} DESC, {id} DESC LIMIT {k}",
            NAMES + " WHERE {c} <> {b} ORDER BY {x} DESC, {id} LIMIT {k}",
        ],
    ),
    NAMES + " ORDER BY {id} LIMIT {k}": ([NAMES + " t ORDER BY t.{id} ASC LIMIT {k}"], [NAMES + " LIMIT {k}"]),
    "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} ORDER BY count(*) DESC LIMIT 1": (
        [
            "SELECT {pname} FROM {p} WHERE {pid} = (SELECT {fk} FROM {t} GROUP BY {fk} ORDER BY count(*) DESC LIMIT 1)",
            "WITH n AS (SELECT {fk} AS k, count(*) AS size FROM {t} GROUP BY {fk}) "
            "SELECT {pname} FROM {p} JOIN n ON k = {pid} WHERE size = (SELECT max(size) FROM n)",
        ],
        [
            "SELECT p.{pname} " + JOIN + " GROUP BY p.{pid} ORDER BY sum(t.{x}) DESC LIMIT 1",
            "SELECT p.{pname} " + JOIN + " ORDER BY t.{x} DESC LIMIT 1",
        ],
    ),
    NAMES + " WHERE {x} > (SELECT avg({x}) FROM {t})": (
        [
            NAMES + ", (SELECT avg({x}) AS mean FROM {t}) m WHERE {x} > mean",
            "SELECT {name} FROM (SELECT *, avg({x}) OVER () AS mean FROM {t}) w WHERE {x} > mean",
        ],
        [NAMES + " WHERE {x} >= (SELECT avg({x}) FROM {t})", NAMES + " WHERE {x} > {mean}"],
    ),
    NAMES + " t WHERE {x} = (SELECT max({x}) FROM {t} WHERE {c} = t.{c})": (
        [
            NAMES + " WHERE ({c}, {x}) IN (SELECT {c}, max({x}) FROM {t} GROUP BY {c})",
            "SELECT {name} FROM (SELECT *, rank() OVER (PARTITION BY {c} ORDER BY {x} DESC) r FROM {t}) w WHERE r = 1",
            NAMES + " t WHERE NOT EXISTS (SELECT 1 FROM {t} u WHERE u.{c} = t.{c} AND u.{x} > t.{x})",
        ],
        [NAMES + " WHERE {x} IN (SELECT max({x}) FROM {t} GROUP BY {c})"],
    ),
    "SELECT {fk} " + IN_A + " INTERSECT SELECT {fk} FROM {t} WHERE {x} > {n}": (
        [
            "SELECT DISTINCT {fk} " + IN_A + " AND {fk} IN (SELECT {fk} FROM {t} WHERE {x} > {n})",
            "SELECT DISTINCT t.{fk} FROM {t} t JOIN {t} u ON t.{fk} = u.{fk} WHERE t.{c} = {a} AND u.{x} > {n}",
        ],
        [
            "SELECT DISTINCT {fk} " + IN_A + " AND {x} > {n}",
            "SELECT {fk} " + IN_A + " AND {fk} IN (SELECT {fk} FROM {t} WHERE {x} > {n})",
        ],
    ),
    "SELECT min({x}) AS lowest, max({x}) AS highest FROM {t}": (
        ["SELECT max({x}) AS highest, min({x}) AS lowest FROM {t}", "SELECT min({x}), max({x}) AS most FROM {t}"],
        ["SELECT max({x}) AS lowest, min({x}) AS highest FROM {t}"],
    ),
}


@dataclass(frozen=True)
class Pair:
    database: str
    solution: str
    answer: str
    is_right: bool
    gives_the_rows: bool


def settings(db: wb.Database) -> Iterator[dict[str, str]]:
    """The ways to choose tables and columns."""

    def columns(table: Table) -> tuple[list[str], list[str], list[str]]:
        keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
        frame = db.run(f"SELECT * FROM {table.name}").drop(columns=list(keys))
        numbers = [name for name in frame.select_dtypes("number") if frame[name].nunique() > 2]
        words = [name for name in frame.select_dtypes(exclude="number") if frame[name].dropna().str.match(r"\D").all()]
        categories = [name for name in words if 1 < frame[name].nunique() <= 0.7 * frame[name].count()]
        return [name for name in words if frame[name].nunique() > 0.8 * len(frame)], numbers, categories

    for table in (table for table in db.schema.tables if len(table.primary_key) == 1):
        names, numbers, categories = columns(table)
        for key in (key for key in table.foreign_keys if key.parent != table.name):
            fixed = {"t": table.name, "id": table.primary_key[0], "name": [*names, *table.primary_key][0]}
            fixed |= {"fk": key.columns[0], "p": key.parent, "pid": key.parent_columns[0]}
            for x, c, pname in product(numbers, categories, columns(db.schema.table(key.parent))[0][:1]):
                yield fixed | {"x": x, "c": c, "pname": pname}


def filled_in(db: wb.Database, setting: dict[str, str], random: Random) -> dict[str, Any]:
    def rows(sql: str) -> list[tuple[Any, ...]]:
        return db.fetch(sql.format(**setting)).rows

    (a,), (b,) = random.sample(rows("SELECT DISTINCT {c} FROM {t} WHERE {c} IS NOT NULL ORDER BY 1"), 2)
    pa, pa_id = random.choice(rows("SELECT p.{pname}, p.{pid} " + JOIN + " ORDER BY 2"))
    [(top, mean, many)] = rows("SELECT max({x}), round(avg({x}), 2), count(*) FROM {t}")
    n = int(random.choice(rows("SELECT {x} FROM {t} WHERE {x} IS NOT NULL ORDER BY 1"))[0]) - random.randint(0, 2)
    values = {"a": a, "b": b, "pa": pa, "pa_id": pa_id, "top": top, "mean": mean, "n": max(n, 1)}
    values |= {"k": random.choice((2, 3, 5, 7, 10)), "many": 10 ** len(str(many))}
    return setting | {name: literal(value) for name, value in values.items()}


def made_up_pairs(databases: Sequence[wb.Database], count: int, seed: int) -> list[Pair]:
    """Half of them right. Every way to answer is used before any is used again."""
    random, pairs = Random(seed), []
    choices = [(db, own) for db in databases if (own := list(settings(db)))]

    def pair_for(solution: str, form: str, is_right: bool) -> Pair:
        for _ in range(TRIES):
            db, own = random.choice(choices)
            values = filled_in(db, random.choice(own), random)
            texts = solution.format(**values), form.format(**values)
            if gives_the_rows := wb.judge(texts[0], texts[1].rstrip(";"), db).correct:
                break
        return Pair(db.source, *texts, is_right, gives_the_rows)

    for is_right in (True, False):
        forms = [(solution, form) for solution, own in EXERCISES.items() for form in own[0 if is_right else 1]]
        random.shuffle(forms)
        made = (pair_for(solution, form, is_right) for solution, form in cycle(forms))
        pairs += islice((pair for pair in made if pair.gives_the_rows or not pair.is_right), count // 2)
    return pairs


def marked(pairs: Sequence[Pair], folder: Path) -> pd.DataFrame:
    exercises = (
        f'[[exercises]]\nquestion = "?"\ndatabase = {json.dumps(pair.database)}\nsolution = {json.dumps(pair.solution)}'
        for pair in pairs
    )
    (folder / "pairs.toml").write_text("\n".join(exercises), encoding="utf-8")
    answers = pd.DataFrame({"student": "Ada", "exercise": range(1, len(pairs) + 1), "sql": [p.answer for p in pairs]})
    grades = wb.Lesson(folder / "pairs.toml").grade(answers)
    return pd.DataFrame(pairs).join(grades[["correct", "caution", "message"]])


def bundled_databases() -> list[wb.Database]:
    return [wb.Database(path) for path in sorted(Path(__file__).parents[1].glob("data/teaching/database/*/*.sqlite"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("databases", nargs="*", type=wb.Database)
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    made = made_up_pairs([*bundled_databases(), *given.databases], given.pairs, given.seed)
    with tempfile.TemporaryDirectory() as scratch:
        start = time.process_time()
        marks = marked(made, Path(scratch))
    print(f"{len(marks)} pairs on {marks['database'].nunique()} databases, {time.process_time() - start:.1f} s of CPU")
    print(marks.groupby(["is_right", "gives_the_rows", "correct", "caution"]).size().to_string())
    for row in marks.query("is_right != correct").itertuples():
        print("", row.solution, row.answer, row.message, sep="\n")
