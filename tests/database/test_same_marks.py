"""One lesson and the same answers on SQLite, PostgreSQL and MariaDB."""

import json

import pytest

import workbench as wb

STAFF = """
CREATE TABLE dept (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE);
CREATE TABLE emp (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, dept_id INTEGER NOT NULL, pay INTEGER NOT NULL,
    FOREIGN KEY (dept_id) REFERENCES dept (id));
INSERT INTO dept VALUES (1, 'Sales'), (2, 'Labs'), (3, 'Legal');
INSERT INTO emp VALUES (1, 'Ana', 1, 10), (2, 'Bo', 1, 20), (3, 'Cy', 1, 41), (4, 'Di', 2, 50), (5, 'Ed', 2, 70);
"""
JOINED = "FROM emp e JOIN dept d ON d.id = e.dept_id"
# Each solution, with answers and whether they are right.
EXERCISES = {
    f"SELECT e.name {JOINED} WHERE d.name = 'Sales'": {
        "select E.NAME from EMP e, Dept D where d.id = dept_id and D.name = 'Sales'": True,
        "SELECT name FROM emp WHERE dept_id = 1": False,
        f"SELECT e.name {JOINED} WHERE d.name <> 'Labs'": False,
    },
    "SELECT avg(pay) FROM emp WHERE dept_id = 1": {
        "SELECT sum(pay) * 1.0 / count(*) FROM emp WHERE dept_id = 1": True,
        "SELECT round(avg(pay), 4) FROM emp WHERE dept_id = 1": False,
    },
    f"SELECT d.name, count(*) {JOINED} GROUP BY d.name": {
        f"SELECT d.name, count(e.id) {JOINED} GROUP BY d.id": True,
        f"SELECT e.name, count(*) {JOINED} GROUP BY d.id": False,
    },
    "SELECT name FROM emp WHERE pay > 45 ORDER BY pay DESC": {
        "WITH paid AS (SELECT name, pay FROM emp WHERE NOT pay <= 45) SELECT name FROM paid ORDER BY pay DESC": True,
        "SELECT name FROM emp WHERE pay >= 45 ORDER BY pay DESC": False,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_a_lesson_gives_the_same_marks(engine, make_on, tmp_path):
    exercises = "".join(f'[[exercises]]\nquestion = "Which?"\nsolution = "{solution}"\n' for solution in EXERCISES)
    (tmp_path / "mine.toml").write_text(f"database = {json.dumps(make_on(engine, STAFF).source)}\n{exercises}")
    lesson = wb.Lesson(tmp_path / "mine.toml")
    marks = [{sql: bool(lesson.check(n, sql)) for sql in answers} for n, answers in enumerate(EXERCISES.values(), 1)]
    assert marks == list(EXERCISES.values())
