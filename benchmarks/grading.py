"""Grading a class's answers to ten exercises on Chinook, beside merely executing those answers.

python benchmarks/grading.py Chinook_Sqlite.sqlite [--students 200] [--no-two-alike] [--own-values] [--baseline FOLDER]

The class is made up. Each answer is one of several right or wrong queries, in the student's own aliases, letter case
and layout, and a few never end or try to write. With --no-two-alike each also has a needless condition of its own.
With --own-values that condition compares a column with a number of its own, for which databases have to be drawn.
--baseline names a checkout of other code, which grades the same class. Grading keeps to one process.
"""

import argparse
import csv
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pandas as pd

GRADE = """
import sys, time, pandas, workbench as wb
lesson, start = wb.Lesson(sys.argv[1]), time.process_time()
lesson.grade(sys.argv[2]).to_csv(sys.argv[3])
print(time.process_time() - start)
"""
ALWAYS_TRUE, TRUE_OF_ANY_KEY = "{student} = {student}", "({key} < {student} OR {key} >= {student})"
TRACKS = "FROM Track {a} JOIN Genre {b} ON {a}.GenreId = {b}.GenreId"
ALBUMS = "FROM Album {a} JOIN Artist {b} ON {a}.ArtistId = {b}.ArtistId"
INVOICES = "FROM Customer {a} JOIN Invoice {b} ON {a}.CustomerId = {b}.CustomerId"
STAFF = "FROM Employee {a} JOIN Employee {b} ON"
# The solution comes first among the right ones. {a} and {b} are aliases, and {n} is a number from 2 to 60.
EXERCISES = {
    "Name the tracks of more than ten minutes.": (
        [
            "SELECT Name FROM Track {a} WHERE Milliseconds > 600000",
            "SELECT {a}.Name FROM Track {a} WHERE Milliseconds > 10 * 60 * 1000",
            "SELECT Name FROM Track {a} WHERE Milliseconds / 60000.0 > 10 ORDER BY Name",
        ],
        [
            "SELECT Name FROM Track {a} WHERE Milliseconds > {n}000",
            "SELECT Name FROM Track {a} WHERE Milliseconds >= 600000",
            "SELECT * FROM Track {a} WHERE Milliseconds > 600000",
        ],
    ),
    "Give the last names of the customers in Brazil.": (
        [
            "SELECT LastName FROM Customer {a} WHERE Country = 'Brazil'",
            "SELECT LastName FROM Customer {a} WHERE lower(Country) = 'brazil'",
            "SELECT LastName FROM Customer {a} WHERE Country IN ('Brazil')",
        ],
        [
            "SELECT LastName FROM Customer {a} WHERE Country = 'Brasil'",
            "SELECT FirstName FROM Customer {a} WHERE Country = 'Brazil'",
            "SELECT LastName FROM Customers {a} WHERE Country = 'Brazil'",
        ],
    ),
    "List the titles of Queen's albums.": (
        [
            f"SELECT Title {ALBUMS} WHERE {{b}}.Name = 'Queen'",
            "SELECT Title FROM Album {a} WHERE ArtistId IN (SELECT ArtistId FROM Artist WHERE Name = 'Queen')",
            "SELECT Title FROM Album {a} WHERE ArtistId = (SELECT ArtistId FROM Artist WHERE Name = 'Queen')",
        ],
        [
            "SELECT Title FROM Album {a} WHERE ArtistId = {n}",
            "SELECT Title FROM Album {a}, Artist {b} WHERE {b}.Name = 'Queen'",
            "SELECT Title FROM Album {a} WHERE Title LIKE '%Queen%'",
        ],
    ),
    "For each genre, give its name and number of tracks.": (
        [
            f"SELECT {{b}}.Name, count(*) {TRACKS} GROUP BY {{b}}.GenreId",
            f"SELECT count(TrackId), {{b}}.Name {TRACKS} GROUP BY {{a}}.GenreId",
            f"SELECT {{b}}.Name, count(*) AS {{a}}_count {TRACKS} GROUP BY {{b}}.Name",
        ],
        [
            f"SELECT {{b}}.Name, count(*) {TRACKS}",
            f"SELECT {{b}}.Name, count(Composer) {TRACKS} GROUP BY {{b}}.GenreId",
            "SELECT {b}.Name, {a}.TrackId FROM Track {a}, Genre {b}",
        ],
    ),
    "Name the artists who have no album.": (
        [
            "SELECT Name FROM Artist {a} WHERE ArtistId NOT IN (SELECT ArtistId FROM Album)",
            "SELECT Name FROM Artist {a} LEFT JOIN Album {b} USING (ArtistId) WHERE AlbumId IS NULL",
            "SELECT Name FROM Artist {a} WHERE NOT EXISTS (SELECT 1 FROM Album WHERE ArtistId = {a}.ArtistId)",
        ],
        [
            f"SELECT Name {ALBUMS} WHERE AlbumId IS NULL",
            "SELECT Name FROM Artist {a} WHERE ArtistId NOT IN (SELECT AlbumId FROM Album)",
        ],
    ),
    "For each customer with an invoice, give the last name and the total spent.": (
        [
            f"SELECT LastName, sum(Total) {INVOICES} GROUP BY {{a}}.CustomerId",
            f"SELECT LastName, sum(Total) {INVOICES} GROUP BY LastName ORDER BY 2 DESC",
            "SELECT LastName, total(Total) FROM Invoice {a} JOIN Customer {b} USING (CustomerId) GROUP BY CustomerId",
        ],
        [
            f"SELECT LastName, avg(Total) {INVOICES} GROUP BY {{a}}.CustomerId",
            f"SELECT LastName, Total {INVOICES}",
            f"SELECT LastName, sum(Total) {INVOICES} GROUP BY Country",
        ],
    ),
    "Which countries have more than four customers?": (
        [
            "SELECT Country FROM Customer {a} GROUP BY Country HAVING count(*) > 4",
            "SELECT Country FROM Customer {a} GROUP BY 1 HAVING count(CustomerId) >= 5",
        ],
        [
            "SELECT Country FROM Customer {a} GROUP BY Country HAVING count(*) >= 4",
            "SELECT Country FROM Customer {a} WHERE count(*) > 4 GROUP BY Country",
            "SELECT Country, count(*) FROM Customer {a} GROUP BY Country HAVING count(*) > 4",
        ],
    ),
    "Name the five longest tracks, the longest first.": (
        [
            "SELECT Name FROM Track {a} ORDER BY Milliseconds DESC LIMIT 5",
            "SELECT Name FROM Track {a} ORDER BY -Milliseconds LIMIT 5",
        ],
        [
            "SELECT Name FROM Track {a} ORDER BY Milliseconds LIMIT 5",
            "SELECT Name FROM Track {a} ORDER BY Bytes DESC LIMIT 5",
            "SELECT Name FROM Track {a} ORDER BY Milliseconds DESC LIMIT 1{n}",
        ],
    ),
    "How many invoices are from 2023?": (
        [
            "SELECT count(*) FROM Invoice {a} WHERE strftime('%Y', InvoiceDate) = '2023'",
            "SELECT count(*) FROM Invoice {a} WHERE InvoiceDate LIKE '2023%'",
            "SELECT count(InvoiceId) FROM Invoice {a} WHERE InvoiceDate >= '2023-01-01' AND InvoiceDate < '2024-01-01'",
        ],
        [
            "SELECT count(*) FROM Invoice {a} WHERE InvoiceDate = 2023",
            "SELECT count(*) FROM Invoice {a} WHERE InvoiceDate >= '2023-01-01'",
            "SELECT sum(Total) FROM Invoice {a} WHERE InvoiceDate LIKE '2023%'",
        ],
    ),
    "Give the last name of each employee who has a manager, and the manager's.": (
        [
            f"SELECT {{a}}.LastName, {{b}}.LastName {STAFF} {{a}}.ReportsTo = {{b}}.EmployeeId",
            "SELECT {a}.LastName, {b}.LastName FROM Employee {a}, Employee {b} WHERE {b}.EmployeeId = {a}.ReportsTo",
        ],
        [
            f"SELECT {{a}}.LastName, {{b}}.LastName {STAFF} {{a}}.ReportsTo = {{b}}.ReportsTo",
            "SELECT LastName, ReportsTo FROM Employee {a}",
        ],
    ),
}
HARMFUL = [
    "WITH RECURSIVE {a}(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM {a}) SELECT max(i) FROM {a}",
    "SELECT count(*) FROM Track {a}, Track {b}, Album WHERE {a}.Bytes + {b}.Bytes > Album.AlbumId",
    "DELETE FROM Track",
    "DROP TABLE Invoice",
]


def as_typed(template: str, student: int, random: Random, needless: str) -> str:
    a, b = random.sample(["a", "b", "t", "x", "t1", "t2", "one", "other", f"s{student}"], 2)
    sql = template.format(a=a, b=b, n=random.randint(2, 60))
    if needless and (table := re.search(rf"FROM (\w+) {a}\b", sql)):
        clause = re.search(r" WHERE ", sql) or re.search(r" GROUP BY| ORDER BY|$", sql)
        condition = " WHERE " + needless.format(student=student, key=f"{a}.{table[1]}Id")
        sql = sql[: clause.start()] + condition + clause[0].replace("WHERE", "AND") + sql[clause.end() :]
    if random.random() < 0.5:
        sql = re.sub(r"\b[A-Z]{2,}\b", lambda word: word[0].lower(), sql)
    sql = re.sub(r"(?i) (?=from|where|join|group|order)", lambda _: random.choice([" ", "\n", "\n  "]), sql)
    return f"-- student {student}\n{sql}{random.choice(['', ';'])}"


def made_up_class(students: int, needless: str) -> list[tuple[str, int, str, bool]]:
    random, rows = Random(0), []
    for student in range(students):
        for number, (right, wrong) in enumerate(EXERCISES.values(), 1):
            (forms,) = random.choices([right, wrong, HARMFUL], [60, 39.5, 0.5])
            sql = as_typed(random.choice(forms), student, random, needless)
            rows.append((f"student {student}", number, sql, forms is right))
    return rows


def execute_all(database: Path, answers: list[str]) -> None:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        for sql in answers:
            deadline = time.monotonic() + 3  # the grader's own limit
            connection.set_progress_handler(lambda deadline=deadline: time.monotonic() > deadline, 20_000)
            with suppress(sqlite3.Error):
                connection.execute(sql).fetchall()


def graded_by(code: Path, lesson: Path, sheet: Path) -> tuple[float, pd.DataFrame]:
    """The processor time and the grades, from a process of its own."""
    settings = {"PYTHONPATH": str(code), "WORKBENCH_HOME": str(sheet.parent), "LOKY_MAX_CPU_COUNT": "1"}
    command = [sys.executable, "-c", GRADE, lesson, sheet, out := sheet.with_name("grades.csv")]
    seconds = subprocess.check_output(command, cwd=sheet.parent, env=os.environ | settings)
    return float(seconds), pd.read_csv(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", type=Path)
    parser.add_argument("--students", type=int, default=200)
    parser.add_argument("--no-two-alike", dest="needless", action="store_const", const=ALWAYS_TRUE, default="")
    parser.add_argument("--own-values", dest="needless", action="store_const", const=TRUE_OF_ANY_KEY)
    parser.add_argument("--baseline", type=Path)
    given = parser.parse_args()
    database, rows = given.database.resolve(), made_up_class(given.students, given.needless)
    print(f"{len(rows):,} answers, {len({row[1:3] for row in rows}):,} different texts")
    start = time.process_time()
    execute_all(database, [row[2] for row in rows])
    print(f"Executing each answer: {time.process_time() - start:.1f} s of CPU")
    with tempfile.TemporaryDirectory() as folder:
        lesson, sheet = Path(folder, "chinook.toml"), Path(folder, "class.csv")
        lesson.write_text(
            f"database = {json.dumps(str(database))}\n"
            + "".join(
                f'[[exercises]]\nquestion = "{question}"\nsolution = "{right[0].format(a="a", b="b")}"\n'
                for question, (right, _) in EXERCISES.items()
            )
        )
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows([("student", "exercise", "sql", "meant to be right"), *rows])
        for code in filter(None, [Path(__file__).parents[1], given.baseline]):
            seconds, grades = graded_by(code.resolve(), lesson, sheet)
            misjudged = grades[grades["correct"] != [row[3] for row in rows]]
            print(f"Grading by {code}: {seconds:.1f} s of CPU")
            print(f"Right: {grades['correct'].sum():,}, with a caution: {grades['caution'].sum():,}")
            print(f"Graded otherwise than meant: {len(misjudged)}", flush=True)
            for row in misjudged.drop_duplicates(["exercise", "message"]).itertuples():
                print(row.exercise, " ".join(row.sql.split()), row.message, sep="\n  ")
