"""A shop in SQL that every engine reads, and answers to exercises on it, each with the mark that it deserves."""

import json

import pandas as pd

import workbench as wb

SCRIPT = """
CREATE TABLE genre (genre_id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE track (
    track_id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL, genre_id INTEGER NOT NULL, price INTEGER NOT NULL,
    composer VARCHAR(40), FOREIGN KEY (genre_id) REFERENCES genre (genre_id));
CREATE TABLE list (list_id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE entry (
    list_id INTEGER NOT NULL, track_id INTEGER NOT NULL, PRIMARY KEY (list_id, track_id),
    FOREIGN KEY (list_id) REFERENCES list (list_id), FOREIGN KEY (track_id) REFERENCES track (track_id));
CREATE TABLE staff (
    staff_id INTEGER PRIMARY KEY, name VARCHAR(40) NOT NULL, country VARCHAR(40) NOT NULL, pay INTEGER NOT NULL,
    boss INTEGER, FOREIGN KEY (boss) REFERENCES staff (staff_id));
CREATE VIEW catalog AS SELECT track_id, title, name AS genre FROM track JOIN genre ON genre.genre_id = track.genre_id;
INSERT INTO genre VALUES (1, 'Jazz'), (2, 'Rock'), (3, 'Soul');
INSERT INTO track VALUES (1, 'Dust', 1, 10, 'Ito'), (2, 'Echo', 1, 30, NULL), (3, 'Fern', 2, 40, 'Ito'),
    (4, 'Gale', 2, 50, 'Roy'), (5, 'Haze', 3, 20, 'Roy'), (6, 'Iris', 3, 70, 'Ito');
INSERT INTO list VALUES (1, 'Road'), (2, 'Rain');
INSERT INTO entry VALUES (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6), (2, 2);
INSERT INTO staff VALUES (1, 'Ana', 'Brazil', 90, NULL);
INSERT INTO staff VALUES (2, 'Bo', 'Brazil', 60, 1), (3, 'Cy', 'Chile', 50, 1);
INSERT INTO staff VALUES (4, 'Di', 'Chile', 40, 2), (5, 'Ed', 'Peru', 30, 2);
"""
RIGHT, CAUTION, WRONG = "right", "right with a caution", "wrong"

CHILE = "FROM staff WHERE country = 'Chile'"
JAZZ = "FROM track t JOIN genre g ON g.genre_id = t.genre_id WHERE g.name = 'Jazz'"
LONG = "SELECT list_id FROM entry GROUP BY list_id HAVING count(*)"
RANKED = "SELECT title FROM (SELECT title, row_number() OVER (ORDER BY price DESC) AS n FROM track) AS r WHERE n = 1"
BELOW = (
    "WITH RECURSIVE team AS (SELECT staff_id, name FROM staff WHERE boss = 1 {} "
    "SELECT s.staff_id, s.name FROM staff s JOIN team ON s.boss = team.staff_id) SELECT name FROM team"
)
MARKS = {
    f"SELECT max(pay) {CHILE}": {
        f"SELECT pay {CHILE} ORDER BY pay DESC LIMIT 1": CAUTION,
        f"SELECT coalesce(max(pay), 0) {CHILE}": CAUTION,
        f"SELECT MAX(staff.pay) {CHILE} LIMIT 1;; -- done": RIGHT,
        f"SELECT pay {CHILE} LIMIT 1": WRONG,
        "SELECT max(pay) FROM staff WHERE staff_id > 2": WRONG,
    },
    f"SELECT pay {CHILE} ORDER BY pay DESC LIMIT 1": {f"SELECT max(pay) {CHILE}": CAUTION},
    f"SELECT count(*) {JAZZ}": {
        f"SELECT count(*) {JAZZ} GROUP BY g.name": CAUTION,
        "SELECT count(*) FROM track WHERE genre_id = 1": WRONG,
        "SELECT count(*) FROM track WHERE genre_id = (SELECT genre_id FROM genre WHERE name = 'Jazz')": CAUTION,
    },
    f"SELECT name FROM staff WHERE pay > (SELECT max(pay) {CHILE})": {
        f"SELECT name FROM staff s WHERE NOT EXISTS (SELECT 1 {CHILE} AND pay >= s.pay)": CAUTION,
        "SELECT name FROM staff WHERE pay > (SELECT pay FROM staff WHERE country = 'Peru') + 20": WRONG,
    },
    "SELECT genre_id, count(*) FROM track GROUP BY genre_id ORDER BY genre_id": {
        "SELECT genre_id, count(*) FROM track GROUP BY genre_id": WRONG,
        "SELECT count(*), genre_id FROM track GROUP BY 2 ORDER BY 2": RIGHT,
    },
    "SELECT name FROM staff ORDER BY staff_id LIMIT 1": {"SELECT name FROM staff LIMIT 1": WRONG},
    "SELECT name FROM genre UNION SELECT name FROM list ORDER BY name": {
        "SELECT name FROM genre UNION SELECT name FROM list": WRONG
    },
    "SELECT name FROM staff ORDER BY country, staff_id": {"SELECT name FROM staff ORDER BY country": WRONG},
    "SELECT name FROM staff WHERE country = 'Brazil'": {
        "SELECT name FROM staff WHERE country = 'Brazil' LIMIT 5": WRONG,
        "SELECT name FROM staff WHERE country = 'Brazil' ORDER BY country LIMIT 1000": WRONG,
        "SELECT name FROM staff WHERE country IN ('Brazil') ORDER BY name": RIGHT,
    },
    f"{LONG} > 5": {f"{LONG} >= 5": WRONG, f"{LONG} >= 6": RIGHT},
    "SELECT min(price) AS cheapest, max(price) AS dearest FROM track": {
        "SELECT max(price) AS cheapest, min(price) AS dearest FROM track": WRONG,
        "SELECT max(price) AS dearest, min(price) AS cheapest FROM track": RIGHT,
        "SELECT max(price) AS cheapest, min(price) AS other FROM track": CAUTION,
    },
    "SELECT title FROM track WHERE price = (SELECT max(price) FROM track)": {
        RANKED: CAUTION,
        "SELECT title FROM track ORDER BY price DESC LIMIT 1": CAUTION,
    },
    "SELECT title FROM track WHERE composer IS NULL": {"SELECT title FROM track WHERE price = 30": WRONG},
    "SELECT title FROM track t JOIN genre g ON g.genre_id = t.genre_id WHERE g.name = 'Soul'": {
        "SELECT title FROM catalog WHERE genre = 'Soul'": RIGHT,
        "SELECT title FROM catalog WHERE track_id IN (5, 6)": WRONG,
    },
    "SELECT name FROM staff WHERE boss IN (SELECT staff_id FROM staff WHERE pay > 80)": {
        "SELECT name FROM staff WHERE boss = (SELECT staff_id FROM staff WHERE pay > 80)": WRONG
    },
    BELOW.format("UNION ALL"): {BELOW.format("UNION"): RIGHT, "SELECT name FROM staff WHERE boss > 0": WRONG},
}


def lesson_on(db, solutions, folder, more=""):
    exercises = (f'[[exercises]]\nquestion = "Which?"\nsolution = {json.dumps(sql)}\n{more}\n' for sql in solutions)
    (folder / "marks.toml").write_text(f"database = {json.dumps(db.source)}\n{''.join(exercises)}")
    return wb.Lesson(folder / "marks.toml")


def marks_on(db, wanted, folder):
    """The marks that grading gives, laid out as `wanted` is."""
    rows = [("Ada", number, answer) for number, answers in enumerate(wanted.values(), 1) for answer in answers]
    grades = lesson_on(db, wanted, folder).grade(pd.DataFrame(rows, columns=["student", "exercise", "sql"]))
    marks = iter(CAUTION if row.caution else RIGHT if row.correct else WRONG for row in grades.itertuples())
    return {solution: {answer: next(marks) for answer in answers} for solution, answers in wanted.items()}
