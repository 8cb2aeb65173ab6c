"""Made-up rows reach a server's tables however a query names them."""

import uuid

import pytest

import workbench as wb
from tests.servers import PASSWORD
from workbench.database.overlay import CannotOverlay, Overlay

TABLES = """
CREATE TABLE {0}dept (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE);
CREATE TABLE {0}{1} (id INT PRIMARY KEY, dept_id INT NOT NULL, pay INT NOT NULL,
    FOREIGN KEY (dept_id) REFERENCES {0}dept (id));
INSERT INTO {0}dept VALUES (1, 'Sales'), (2, 'Labs');
INSERT INTO {0}{1} VALUES (1, 1, 10), (2, 2, 90);
"""
VIEW = "CREATE VIEW {0} AS SELECT e.id, e.pay, d.name FROM {1} e JOIN {2} d ON d.id = e.dept_id;"


@pytest.fixture(scope="module", params=["postgres", "mariadb"])
def db(request):
    """Both namespaces have a `dept`."""
    server, other = request.getfixturevalue(request.param), f"hr_{uuid.uuid4().hex[:8]}"
    script = (
        f"{TABLES.format('', 'emp')} {TABLES.format(f'{other}.', 'temp_worker')} {VIEW.format('staff', 'emp', 'dept')} "
        f"{VIEW.format('temps', f'{other}.temp_worker', f'{other}.dept')}"
    )
    grant = f"GRANT SELECT ON {other}.* TO reader;" if request.param == "mariadb" else ""
    db = wb.Database(server.address(server.create(f"CREATE SCHEMA {other}; {grant} {script}"), "reader"))
    db.places = {"own": db.schema.table("emp").namespace, "other": other}
    return db


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT {own}.emp.id FROM {own}.emp WHERE {own}.emp.pay > 50",
        "SELECT id FROM staff WHERE name = 'Labs' AND pay > 50",
        "SELECT id FROM {other}.temp_worker WHERE pay > 50",
        "SELECT id FROM temps WHERE name = 'Labs' AND pay > 50",
        "WITH emp AS (SELECT * FROM emp WHERE pay > 50) SELECT id FROM emp JOIN {own}.emp AS whole USING (id)",
    ],
)
def test_a_query_that_is_right_by_luck_is_found_out(db, sql):
    gold = sql.format(**db.places)
    lucky = gold.replace("pay > 50", "id = 2")
    assert wb.judge(gold, lucky, db).correct
    assert wb.counterexample(gold, lucky, db, timeout=60) is not None


def test_a_table_elsewhere_comes_with_its_own_parent(db):
    worker = db.reaching("SELECT 1 FROM temps").schema.table("temp_worker")
    assert f"REFERENCES {db.places['other']}.dept" in worker.definition
    assert [key.parent for key in worker.foreign_keys] == ["dept"]


def test_a_query_within_the_schema_needs_no_other(db):
    assert db.reaching("SELECT * FROM staff") is db


def test_two_tables_of_one_name_are_refused_in_words(db):
    sql = "SELECT 1 FROM dept a, {other}.dept b".format(**db.places)
    with pytest.raises(CannotOverlay, match="dept has the name of another table"):
        Overlay(db.reaching(sql), {}).fetch(sql, 5, 9)


def test_a_view_that_may_not_be_looked_into_is_refused_in_words(mariadb):
    name = mariadb.create("CREATE TABLE t (n INT); CREATE VIEW v AS SELECT n FROM t")
    mariadb.run(f"REVOKE SHOW VIEW ON {name}.* FROM reader")
    db = wb.Database(mariadb.address(name, "reader"))
    assert "SHOW VIEW" in db.notes[0]
    with pytest.raises(CannotOverlay, match="how the view v is defined"):
        Overlay(db, {}).fetch("SELECT n FROM v", 5, 9)


def test_a_view_of_tables_that_may_not_be_read_takes_rows_itself(postgres):
    user = f"guest_{uuid.uuid4().hex[:8]}"
    name = postgres.create(
        f"{TABLES.format('', 'emp')} {VIEW.format('staff', 'emp', 'dept')} "
        f"CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON staff TO {user}"
    )
    db = wb.Database(postgres.address(name, user))
    assert wb.counterexample("SELECT id FROM staff WHERE pay > 50", "SELECT id FROM staff WHERE id = 2", db, timeout=60)
