import pytest

from tests.course.marks import MARKS, RIGHT, SCRIPT, WRONG, lesson_on, marks_on
from tests.database.conftest import make_on, mariadb, postgres  # noqa: F401
from tests.servers import PASSWORD
from workbench import Database

pytestmark = pytest.mark.slow

AUTHORS = """
CREATE TABLE author (author_id INTEGER PRIMARY KEY, name TEXT NOT NULL, born INTEGER NOT NULL);
INSERT INTO author VALUES (1, 'Ana', 1950), (2, 'Bo', 1961), (3, 'Cy', 1972);
"""
YOUNG = "SELECT name FROM author WHERE born > 1960"
CAUSES = {
    "SELECT name FROM author WHERE born::text >= '0' AND NOT born <= 1960": "",
    "SELECT name FROM author WHERE born >= 1960": "wrong condition",
    "DELETE FROM author": "invalid SQL",
}


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "mysql"])
def test_a_lesson_gives_the_same_marks_on_each_engine(engine, make_on, tmp_path):  # noqa: F811
    assert marks_on(make_on(engine, SCRIPT), MARKS, tmp_path) == MARKS


@pytest.mark.parametrize("engine", ["duckdb", "postgresql"])
def test_a_lesson_is_checked_on_its_own_engine(engine, make_on, tmp_path):  # noqa: F811
    lesson = lesson_on(make_on(engine, AUTHORS), [YOUNG], tmp_path)
    assert {answer: lesson.check(1, answer).cause for answer in CAUSES} == CAUSES


def test_a_table_is_found_however_it_is_reached(postgres, tmp_path):  # noqa: F811
    name = postgres.create(
        f"""
        {AUTHORS}
        CREATE SCHEMA cd; CREATE TABLE cd.poet AS SELECT * FROM author; CREATE TABLE cd.author AS SELECT * FROM author;
        CREATE VIEW poets AS SELECT * FROM cd.poet;
        CREATE SCHEMA locked; CREATE TABLE locked.critic AS SELECT * FROM author;
        CREATE VIEW critics AS SELECT * FROM locked.critic;
        CREATE ROLE pupil LOGIN PASSWORD '{PASSWORD}';
        GRANT USAGE ON SCHEMA cd TO pupil; GRANT SELECT ON ALL TABLES IN SCHEMA public, cd TO pupil;
        """
    )
    wanted = {
        f"SELECT {table}.name FROM {table} WHERE born > 1960": {f"SELECT name FROM {table} WHERE author_id > 1": WRONG}
        for table in ("cd.poet", "cd.author", "public.author", "poets", "critics")
    }
    wanted["SELECT name FROM cd.poet WHERE born > 1960"] = {"SELECT name FROM cd.poet WHERE born >= 1961": RIGHT}
    assert marks_on(Database(postgres.address(name, "pupil")), wanted, tmp_path) == wanted


def test_an_answer_that_could_not_be_tried_on_other_data_is_told_so(make_on, tmp_path):  # noqa: F811
    db = make_on("postgresql", AUTHORS)
    answer = "SELECT name FROM author WHERE author_id > (SELECT count(*) FROM pg_database WHERE datname = 'postgres')"
    feedback = lesson_on(db, [YOUNG], tmp_path).check(1, answer)
    assert feedback.correct
    assert "could not be tried" in feedback.caution
