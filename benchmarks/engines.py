"""The same ten questions about Chinook, asked live in the studio on SQLite, DuckDB, PostgreSQL and MariaDB.

python -m benchmarks.engines CHINOOK_FOLDER [--model NAME]

The folder holds Chinook's published SQLite file and PostgreSQL script. The questions and gold queries are
model-written. The servers are started as in the tests.
"""

import argparse
import tempfile
from pathlib import Path

import workbench as wb
from tests.servers import chinook_on_each, chinook_on_mariadb, running_mariadb, running_postgres, spelt_for

QUESTIONS = {
    "How many tracks are there?": "SELECT count(*) FROM track",
    "List the last names of the customers in Brazil.": "SELECT last_name FROM customer WHERE country = 'Brazil'",
    "What are the names of the three longest tracks?": "SELECT name FROM track ORDER BY milliseconds DESC LIMIT 3",
    "Which country has the most customers?": (
        "SELECT country FROM customer GROUP BY country ORDER BY count(*) DESC LIMIT 1"
    ),
    "What are the titles of the albums by Aerosmith?": (
        "SELECT title FROM album JOIN artist ON album.artist_id = artist.artist_id WHERE name = 'Aerosmith'"
    ),
    "Show each genre's name and number of tracks.": (
        "SELECT genre.name, count(*) FROM genre JOIN track ON genre.genre_id = track.genre_id GROUP BY genre.name"
    ),
    "How many artists have no album?": (
        "SELECT count(*) FROM artist WHERE artist_id NOT IN (SELECT artist_id FROM album)"
    ),
    "What is the average total of an invoice?": "SELECT avg(total) FROM invoice",
    "How many invoices are from the year 2023?": (
        "SELECT count(*) FROM invoice WHERE invoice_date >= '2023-01-01' AND invoice_date < '2024-01-01'"
    ),
    "Which cities have both a customer and an employee?": (
        "SELECT city FROM customer INTERSECT SELECT city FROM employee"
    ),
}


def asked(db: wb.Database, model: str | None) -> None:
    studio, right = wb.Studio(db, model=model), 0
    for question, gold in QUESTIONS.items():
        studio.question, gold = question, spelt_for(db, gold)
        for action in ("ask", "run"):
            studio.act(action)
            studio.background.wait()
            assert not studio.background.error, studio.background.error
        right += (verdict := wb.judge(gold, studio.sql, db)).correct
        cause = wb.diagnose(gold, studio.sql, db).cause
        print(f"  {studio.answer.source}, {verdict.outcome}, {cause}: {studio.sql}", flush=True)
    print(f"{db.dialect}: {right} of {len(QUESTIONS)} right", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chinook", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    with running_postgres() as server, tempfile.TemporaryDirectory() as folder:
        for database in chinook_on_each(server, arguments.chinook, Path(folder)):
            asked(database, arguments.model)
    with running_mariadb() as mariadb:
        asked(chinook_on_mariadb(mariadb, arguments.chinook), arguments.model)
